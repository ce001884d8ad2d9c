//! Which of a graph's outputs is the action, and which carry its memory back to its inputs.

use super::graph::{End, Graph, only_reshapes, operand, operator};
use crate::options::{Options, as_released};
use falter_core::{Entry, Result, Warning, refuse, text};
use rten_onnx::onnx::NodeProto;
use serde::Serialize;

const MAX_ENDS: usize = 256;

/// The names that exporters give the action, best first. A graph that has both a sampled action
/// and the mean of its distribution is tested on the mean.
const ACTION_NAMES: [&str; 19] = [
    "action",
    "actions",
    "deterministic_continuous_actions",
    "deterministic_discrete_actions",
    "mu",
    "mus",
    "mean",
    "action_mean",
    "actions_mean",
    "mean_action",
    "mean_actions",
    "continuous_actions",
    "discrete_actions",
    "action_logits",
    "logits",
    "q_values",
    "action_probs",
    "probs",
    "policy",
];
/// A word in an output's name that shows it to be something other than the action.
const OTHER_WORDS: [&str; 14] = [
    "value",
    "values",
    "vf",
    "critic",
    "std",
    "stds",
    "logstd",
    "sigma",
    "sigmas",
    "log",
    "logp",
    "logprob",
    "neglogpacs",
    "entropy",
];
/// The words by which the names of a state's input and output differ, as in `h_in` and `h_out`.
const DIRECTIONS: [&str; 10] =
    ["in", "out", "input", "output", "prev", "next", "old", "new", "initial", "final"];

#[derive(Clone, Debug, Serialize)]
pub struct Wiring {
    pub action: String,
    pub memory: Vec<Feedback>,
    /// The other inputs, each with its size for one observation where that is fixed.
    pub observed: Vec<(String, Option<usize>)>,
}

/// An input that is zero in an episode's first step, and afterwards the last step's `output`.
#[derive(Clone, Debug, Serialize)]
pub struct Feedback {
    pub input: String,
    pub output: String,
    pub shape: Vec<usize>,
}

impl Wiring {
    pub fn find(graph: &Graph, options: &Options, warnings: &mut Vec<Warning>) -> Result<Self> {
        if graph.inputs.len().max(graph.outputs.len()) > MAX_ENDS {
            refuse!("the graph is over the limit of {MAX_ENDS} inputs or outputs");
        }
        let memory = memory(graph);
        let is_free = |output: &&End| memory.iter().all(|part| part.output != output.name);
        let candidates: Vec<&End> = graph.outputs.iter().filter(is_free).collect();
        let names: Vec<&str> = graph.outputs.iter().map(|output| output.name).collect();
        let Some(&first) = names.first() else {
            refuse!("the ONNX file is truncated or damaged (it has no output)")
        };
        let action = match (&options.action_output, likely_action(graph, &candidates)) {
            (Some(named), _) if names.contains(&named.as_str()) => named,
            (Some(named), _) => {
                refuse!("--action-output: {}", text::unknown("output", named, &names))
            }
            (None, likely) if options.released => {
                let named = names.iter().copied().find(|name| ["action", "actions"].contains(name));
                let then = named.unwrap_or(first);
                if likely != Some(then) {
                    warnings.push(as_released(&format!(
                        "the agent acts on its output `{then}`, which may not be its action"
                    )));
                }
                then
            }
            (None, Some(likely)) => likely,
            (None, None) => refuse!(
                "it is not clear which of its outputs ({}) is the action. Name it with --action-output",
                names.join(", ")
            ),
        };
        let observed =
            graph.inputs.iter().filter(|input| memory.iter().all(|part| part.input != input.name));
        let observed = observed.map(|input| (input.name.into(), size_for_one(input))).collect();
        Ok(Self { action: action.to_string(), memory, observed })
    }

    /// The entries of a dict observation to join for the graph's only input. There are none where
    /// the observation is flat, or where each input is named after an entry.
    pub fn joined_keys(
        &self,
        given: &[Entry],
        options: &Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<String>> {
        let keys: Vec<&str> = given.iter().filter_map(|entry| entry.key.as_deref()).collect();
        let names: Vec<&str> = self.observed.iter().map(|(name, _)| name.as_str()).collect();
        match self.observed[..] {
            _ if names.iter().all(|name| keys.contains(name)) => {}
            [(_, Some(size))] if !keys.is_empty() => {
                let joined = options.joined_entries(size, given, warnings)?;
                return Ok(joined.into_iter().filter_map(|entry| entry.key).collect());
            }
            [_] => {}
            _ => refuse!(
                "its inputs ({}) are not the observation's entries. Run it in Python, and pass \
                 `--agent py:module:factory`",
                names.join(", ")
            ),
        }
        options.warn_of_unused_keys(warnings);
        Ok(Vec::new())
    }
}

fn size_for_one(input: &End) -> Option<usize> {
    let shape = input.shape.as_ref()?;
    let mut sides = shape.iter().skip(usize::from(shape.len() > 1));
    sides.try_fold(1usize, |size, side| size.checked_mul((*side)?))
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn rank_as_action(name: &str) -> Option<usize> {
    // TensorFlow ends its names with ":0".
    let name = name.trim_end_matches(":0");
    ACTION_NAMES.iter().position(|usual| usual.eq_ignore_ascii_case(name))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// The output that is the action, by its name or else by its form. `None` where that is unclear.
fn likely_action<'a>(graph: &Graph<'a>, outputs: &[&End<'a>]) -> Option<&'a str> {
    let named =
        outputs.iter().filter_map(|output| Some((rank_as_action(output.name)?, output.name)));
    let may_act = |output: &&&End| {
        !words(output.name).iter().any(|word| OTHER_WORDS.contains(&word.as_str()))
    };
    let rest: Vec<&End> = outputs.iter().filter(may_act).copied().collect();
    // A critic's value and a log probability are single real numbers.
    let is_more_than_a_number = |output: &&&End| {
        !output.is_real
            || output.single_shape().is_none_or(|shape| shape.iter().any(|&side| side > 1))
    };
    let by_form = only(outputs.iter())
        .or(only(rest.iter()))
        .or(only(rest.iter().filter(is_more_than_a_number)))
        .map(|output| output.name);
    named
        .min()
        .map(|(_, name)| name)
        .or(by_form)
        .or_else(|| action_before_its_probability(graph, outputs))
}

/// The export in Stable-Baselines3's manual has three unnamed outputs: the action, the critic's
/// value and the action's log probability. Only the last of the others reads the action's layer.
fn action_before_its_probability<'a>(graph: &Graph<'a>, outputs: &[&End<'a>]) -> Option<&'a str> {
    let [action, value, probability] = outputs else { return None };
    let layer = graph.last_but(action.name, |node| !matches!(operator(node), "Gemm" | "MatMul"))?;
    let layer = layer.output.first()?.as_str();
    let reads_it = |output: &End<'a>| graph.ancestry(&[output.name], |_| true).contains(&layer);
    (reads_it(probability) && !reads_it(value)).then_some(action.name)
}

fn memory(graph: &Graph) -> Vec<Feedback> {
    let mut memory: Vec<Feedback> = Vec::new();
    let by_wiring = through_recurrent_nodes(graph);
    for input in &graph.inputs {
        let Some(shape) = input.single_shape() else { continue };
        let is_free = |output: &&End| {
            rank_as_action(output.name).is_none()
                && memory.iter().all(|part| part.output != output.name)
        };
        let free = || graph.outputs.iter().filter(is_free);
        let wired = only(free().filter(|output| by_wiring.contains(&(input.name, output.name))));
        let named = only(free().filter(|output| {
            names_one_state(input.name, output.name)
                && output.single_shape().is_none_or(|own| own == shape)
        }));
        if let Some(output) = wired.or(named) {
            memory.push(Feedback { input: input.name.into(), output: output.name.into(), shape });
        }
    }
    // Something must be left to observe, and something to act with.
    if memory.len() == graph.inputs.len().min(graph.outputs.len()) { Vec::new() } else { memory }
}

/// Whether two names are like `h_in` and `h_out`, `h0` and `hn`, or `state.1` and `state`.
fn names_one_state(input: &str, output: &str) -> bool {
    let stem = |name: &str| {
        let mut words = words(name.strip_suffix(".1").unwrap_or(name));
        words.retain(|word| !DIRECTIONS.contains(&word.as_str()));
        words.concat()
    };
    let (before, after) = (stem(input), stem(output));
    let is_numbered =
        before.strip_suffix('0').is_some_and(|state| after.strip_suffix('n') == Some(state));
    (before == after || is_numbered) && !before.is_empty() && !before.starts_with("obs")
}

/// Each input that an LSTM or a GRU starts from, with each output that holds the same state after.
fn through_recurrent_nodes<'a>(graph: &Graph<'a>) -> Vec<(&'a str, &'a str)> {
    fn moves_numbers(node: &NodeProto) -> bool {
        only_reshapes(node)
            || matches!(operator(node), "Slice" | "Split" | "Gather" | "Concat" | "Transpose")
    }
    let recurrent = graph.proto.node.iter().filter(|node| matches!(operator(node), "LSTM" | "GRU"));
    let recurrent: Vec<&NodeProto> = recurrent.take(MAX_ENDS).collect();
    let mut pairs = Vec::new();
    for output in graph.outputs.iter().filter(|_| !recurrent.is_empty()) {
        let held = graph.ancestry(&[output.name], moves_numbers);
        let mut starts = Vec::new();
        for node in &recurrent {
            // Inputs 5 and 6 are the first hidden and cell states, and outputs 1 and 2 the last.
            for (first, last) in [(5, 1), (6, 2)] {
                if node.output.get(last).is_some_and(|last| held.contains(&last.as_str())) {
                    starts.push(operand(node, first));
                }
            }
        }
        let sources = graph.ancestry(&starts, moves_numbers);
        let inputs = graph.inputs.iter().filter(|input| sources.contains(&input.name));
        pairs.extend(inputs.map(|input| (input.name, output.name)));
    }
    pairs
}
