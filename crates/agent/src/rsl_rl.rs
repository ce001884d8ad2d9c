//! The `model_N.pt` checkpoints of rsl_rl, which legged_gym, Isaac Lab and mjlab train with.
//!
//! A checkpoint holds weights and no code. Its keys say which of rsl_rl's networks they belong to,
//! and any key that this does not account for is refused. The activation is not in the file.

use crate::agent::Output;
use crate::head::Noise;
use crate::input::{Coding, Input};
use crate::network::{Network, Operation};
use crate::options::{not_normalised, unused};
use crate::pickle::StateDict;
use crate::tracing::{Recurrence, RecurrentWeights, Signal, Stop, Traced, Tracer};
use crate::yaml::Yaml;
use crate::{Agent, Options, unsupported};
use falter_core::{Entry, Error, Result, Warning, refuse, text};
use falter_nn::Activation;
use std::path::Path;

/// What `EmpiricalNormalization` adds to the standard deviation.
const EPSILON: f64 = 0.01;
/// The training settings that Isaac Lab and mjlab save in a run's folder.
const SETTINGS_FILE: &str = "params/agent.yaml";

/// The activations by rsl_rl's names for them, and then by other usual names.
const ACTIVATIONS: [(&str, Option<Activation>); 15] = [
    ("elu", Some(Activation::Elu(1.0))),
    ("selu", Some(Activation::Selu)),
    ("relu", Some(Activation::Relu)),
    ("crelu", Some(Activation::Elu(1.0))),
    ("lrelu", Some(Activation::LeakyRelu(0.01))),
    ("tanh", Some(Activation::Tanh)),
    ("sigmoid", Some(Activation::Sigmoid)),
    ("softplus", Some(Activation::Softplus)),
    ("gelu", Some(Activation::Gelu)),
    ("swish", Some(Activation::Silu)),
    ("mish", Some(Activation::Mish)),
    ("identity", None),
    ("celu", Some(Activation::Elu(1.0))),
    ("leakyrelu", Some(Activation::LeakyRelu(0.01))),
    ("silu", Some(Activation::Silu)),
];

/// Where one version and kind of rsl_rl's policies keeps the acting network.
struct Layout {
    /// The checkpoint's entry that holds the policy's `state_dict`.
    entry: &'static str,
    /// These three are modules in that.
    normaliser: &'static str,
    memory: &'static str,
    layers: &'static str,
    /// The section and the key of the settings that name the activation.
    section: &'static str,
}

const LAYOUTS: [Layout; 4] = [
    // Up to version 3.
    Layout {
        entry: "model_state_dict",
        normaliser: "actor_obs_normalizer",
        memory: "memory_a.rnn",
        layers: "actor",
        section: "policy",
    },
    Layout {
        entry: "model_state_dict",
        normaliser: "student_obs_normalizer",
        memory: "memory_s.rnn",
        layers: "student",
        section: "policy",
    },
    // From version 4.
    Layout {
        entry: "actor_state_dict",
        normaliser: "obs_normalizer",
        memory: "rnn.rnn",
        layers: "mlp",
        section: "actor",
    },
    Layout {
        entry: "student_state_dict",
        normaliser: "obs_normalizer",
        memory: "rnn.rnn",
        layers: "mlp",
        section: "student",
    },
];

/// Critics, teachers and their parts take no part in acting.
fn may_act(name: &str) -> bool {
    !["critic", "memory_c.", "teacher", "memory_t."].iter().any(|start| name.starts_with(start))
}

/// The agent, or `None` for a checkpoint of another kind.
pub fn read(bytes: &[u8], path: &Path, options: &Options) -> Result<Option<Agent>> {
    let mut found = None;
    let mut has_an_entry = false;
    for layout in &LAYOUTS {
        let weights = StateDict::read_entry(bytes, layout.entry, may_act)?;
        has_an_entry |= weights.is_some();
        let first_layer = format!("{}.0.weight", layout.layers);
        if let Some(weights) = weights.filter(|weights| weights.tensors.contains_key(&first_layer))
        {
            found = Some((layout, weights));
            break;
        }
    }
    let Some((layout, mut weights)) = found else {
        return if has_an_entry {
            Err(needs_export("an actor that is not rsl_rl's MLP"))
        } else {
            Ok(None)
        };
    };
    // Version 2 keeps the normaliser beside the policy.
    if let Some(statistics) = StateDict::read_entry(bytes, "obs_norm_state_dict", |_| true)? {
        let renamed = |(name, tensor)| (format!("{}.{name}", layout.normaliser), tensor);
        weights.tensors.extend(statistics.tensors.into_iter().map(renamed));
    }

    let settings_path = path.with_file_name(SETTINGS_FILE);
    let settings = settings_path.is_file().then(|| Yaml::read(&settings_path)).transpose()?;
    let settings =
        settings.as_ref().and_then(|all| all.get(layout.section)).cloned().unwrap_or_default();
    let mut warnings = Vec::new();
    let (name, activation) = activation(options, &settings, &mut warnings)?;

    let mut builder = Builder { weights, layout, tracer: Tracer::new(), state: Vec::new() };
    builder
        .tracer
        .allow_for(builder.weights.tensors.values().map(|tensor| tensor.values.len()).sum());
    let deviations = builder.take_log_deviations();
    let has_normaliser = builder.has(&format!("{}._mean", layout.normaliser));
    let network = builder.build(activation, deviations.is_some(), &settings, options.no_normalize);
    let network = network.map_err(|stop| match stop {
        Stop::Beyond(what) | Stop::Misfit(what) => needs_export(&what),
        Stop::Damaged(cause) => cause,
    })?;
    if options.stochastic && deviations.is_none() {
        return Err(unsupported("this checkpoint's distribution with --stochastic"));
    }
    if options.no_normalize && options.vecnormalize.is_none() {
        let has_none = || unused("--no-normalize", "the checkpoint has no normaliser");
        warnings.push(if has_normaliser { not_normalised() } else { has_none() });
    }

    let input = Input::new(Entry::plain(network.inputs()), Coding::Plain);
    let noise = deviations.filter(|_| options.stochastic).map(Noise::Fixed);
    let output = Output::Unstated { argmax: false, noise };
    let mut agent = Agent::new("rsl_rl checkpoint", vec![input], network, output);
    agent.activation = Some(name);
    agent.warnings = warnings;
    agent.use_named_statistics(options)?;
    Ok(Some(agent))
}

fn needs_export(what: &str) -> Error {
    Error::input(format!(
        "falter cannot run a checkpoint with {what}, since it holds no code. Give the policy's \
         TorchScript or ONNX export instead"
    ))
}

/// The activation that the user names, or else the run's settings, or else rsl_rl's default.
fn activation(
    options: &Options,
    settings: &Yaml,
    warnings: &mut Vec<Warning>,
) -> Result<(&'static str, Option<Activation>)> {
    let saved = settings.get("activation").and_then(Yaml::text);
    let Some(name) = options.activation.as_deref().or(saved) else {
        let message = format!(
            "a checkpoint does not say which activation it was trained with, and there is none in \
             a {SETTINGS_FILE} beside it. ELU, rsl_rl's default, is assumed; --activation confirms \
             or changes it"
        );
        warnings.push(Warning::new("activation-assumed", message));
        return Ok(ACTIVATIONS[0]);
    };
    let plain = name.to_lowercase().replace(['_', '-'], "");
    match ACTIVATIONS.into_iter().find(|(known, _)| *known == plain) {
        Some(found) => Ok(found),
        None => refuse!("{}", text::unknown("activation", name, &ACTIVATIONS.map(|known| known.0))),
    }
}

struct Builder {
    /// Those not yet used.
    weights: StateDict,
    layout: &'static Layout,
    tracer: Tracer,
    /// Each recurrent layer's next state.
    state: Vec<Signal>,
}

impl Builder {
    fn has(&self, name: &str) -> bool {
        self.weights.tensors.contains_key(name)
    }

    fn take(&mut self, name: &str) -> Option<Signal> {
        self.weights.tensors.remove(name).as_ref().map(Signal::of_tensor)
    }

    fn require(&mut self, name: &str) -> Traced<Signal> {
        self.take(name)
            .ok_or_else(|| Error::input(format!("the checkpoint has no `{name}`")).into())
    }

    /// Those of a Gaussian policy whose deviations do not depend on the observation.
    fn take_log_deviations(&mut self) -> Option<Vec<f32>> {
        let names = ["std", "log_std", "distribution.std_param", "distribution.log_std_param"];
        names.into_iter().find_map(|name| {
            let values = self.weights.tensors.remove(name)?.values.into_iter();
            let log =
                |value: f64| if name.contains("log") { value } else { libm::log(value.abs()) };
            Some(values.map(|value| log(value) as f32).collect())
        })
    }

    fn build(
        mut self,
        activation: Option<Activation>,
        has_deviations: bool,
        settings: &Yaml,
        no_normalize: bool,
    ) -> Traced<Network> {
        let Layout { normaliser, memory, layers, .. } = self.layout;
        let first = [format!("{memory}.weight_ih_l0"), format!("{layers}.0.weight")];
        let first = first.iter().find_map(|name| self.weights.tensors.get(name));
        let inputs = first.and_then(|weights| weights.shape.last()).copied().unwrap_or(0);
        let mut x = self.tracer.input(vec![1, inputs])?;
        let states = self.declare_state()?;

        if let Some(mean) = self.take(&format!("{normaliser}._mean")) {
            let deviation = self.require(&format!("{normaliser}._std"))?;
            self.take(&format!("{normaliser}._var"));
            self.take(&format!("{normaliser}.count"));
            if !no_normalize {
                let spread = self.tracer.with_number(Operation::Add, &deviation, EPSILON)?;
                x = self.tracer.combine(Operation::Subtract, &x, &mean)?;
                x = self.tracer.combine(Operation::Divide, &x, &spread)?;
            }
        }
        for (index, (kind, state)) in states.into_iter().enumerate() {
            x = self.recurrent_layer(index, kind, state, &x)?;
        }
        let (outputs, is_followed) = self.dense_layers(x, activation)?;
        let action = self.deterministic_action(outputs, is_followed, has_deviations, settings)?;
        if let Some(name) = self.weights.tensors.keys().next() {
            return Err(Stop::beyond(format!("the extra weights `{name}`")));
        }
        let next_state: Vec<_> =
            self.state.iter().flat_map(|part| part.items.iter().copied()).collect();
        self.tracer.finish(&action, &next_state, vec![0.0; next_state.len()])
    }

    /// Each recurrent layer's kind and state. An LSTM has four gates, and a GRU three.
    fn declare_state(&mut self) -> Traced<Vec<(Recurrence, Vec<Signal>)>> {
        let mut layers = Vec::new();
        let memory = self.layout.memory;
        while let Some(weights) =
            self.weights.tensors.get(&format!("{memory}.weight_hh_l{}", layers.len()))
        {
            let (kind, parts, width) = match weights.shape[..] {
                [rows, width] if rows == 4 * width => (Recurrence::Lstm, 2, width),
                [rows, width] if rows == 3 * width => {
                    (Recurrence::Gru { resets_first: false }, 1, width)
                }
                _ => return Err(Stop::beyond("a memory that is neither an LSTM nor a GRU")),
            };
            let state = (0..parts).map(|_| self.tracer.state(vec![1, width]));
            layers.push((kind, state.collect::<Traced<_>>()?));
        }
        Ok(layers)
    }

    fn recurrent_layer(
        &mut self,
        index: usize,
        kind: Recurrence,
        mut state: Vec<Signal>,
        x: &Signal,
    ) -> Traced<Signal> {
        let memory = self.layout.memory;
        let weights = RecurrentWeights {
            input: self.require(&format!("{memory}.weight_ih_l{index}"))?,
            hidden: self.require(&format!("{memory}.weight_hh_l{index}"))?,
            input_bias: self.take(&format!("{memory}.bias_ih_l{index}")),
            hidden_bias: self.take(&format!("{memory}.bias_hh_l{index}")),
        };
        let output = self.tracer.recur(kind, &weights, &x.unsqueeze(0)?, &mut state)?;
        self.state.extend(state);
        output.select(0, 0)
    }

    /// The outputs of the last dense layer, and whether a module with no weights follows it.
    fn dense_layers(
        &mut self,
        mut x: Signal,
        activation: Option<Activation>,
    ) -> Traced<(Signal, bool)> {
        let layers = self.layout.layers;
        let mut index = 0;
        while let Some(weights) = self.take(&format!("{layers}.{index}.weight")) {
            if let Some(activation) = activation.filter(|_| index > 0) {
                x = self.tracer.activate(activation, &x)?;
            }
            let bias = self.take(&format!("{layers}.{index}.bias"));
            x = self.tracer.dense(&x, &weights, true, bias.as_ref())?;
            index += 2;
        }
        let has_module = |index| self.weights.modules.contains(&format!("{layers}.{index}"));
        if has_module(index) {
            return Err(Stop::beyond(format!("the unknown layer `{layers}.{index}`")));
        }
        Ok((x, has_module(index - 1)))
    }

    /// Where the network gives its own deviations, it ends in an `Unflatten` into means and those.
    fn deterministic_action(
        &mut self,
        outputs: Signal,
        is_followed: bool,
        has_deviations: bool,
        settings: &Yaml,
    ) -> Traced<Signal> {
        if !is_followed {
            return Ok(outputs);
        }
        let means = || outputs.reshape(&[2, -1])?.select(0, 0);
        if let Some(scale) = self.take("distribution.range_scale") {
            let offset = self.require("distribution.range_offset")?;
            let squashed = self.tracer.activate(Activation::Tanh, &means()?)?;
            return self.tracer.affine(&squashed, Some(&scale), Some(&offset));
        }
        let distribution = settings.get("distribution_cfg").map(Yaml::words).unwrap_or_default();
        let is_gaussian = self.layout.entry == "model_state_dict"
            || distribution.contains("HeteroscedasticGaussianDistribution");
        if is_gaussian && !has_deviations {
            return means();
        }
        Err(Stop::beyond("a last layer or a distribution that it does not name"))
    }
}
