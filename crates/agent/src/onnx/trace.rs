//! Traces the part of a graph that leads to its action and its memory.

use super::graph::{End, Graph, integer, only_reshapes, operand, operator};
use super::operators::{Evaluation, Value};
use super::weights::Weights;
use super::wiring::Wiring;
use crate::network::Network;
use crate::tracing::{Signal, Stop, Traced};
use falter_core::Entry;

pub struct TracedGraph {
    pub network: Network,
    /// The graph's inputs, in the order in which the network reads them.
    pub entries: Vec<Entry>,
    /// Whether the graph ends by taking the index of the best of the network's outputs.
    pub argmax: bool,
}

pub fn trace<'a>(
    graph: &Graph<'a>,
    weights: &mut Weights,
    wiring: &'a Wiring,
) -> Traced<TracedGraph> {
    let whole = trace_with(graph, weights, wiring, false);
    // A graph exported for a fixed batch of several observations is run on one at a time.
    let first_side = |end: &End| *end.shape.as_ref().filter(|shape| shape.len() > 1)?.first()?;
    let action = graph.outputs.iter().find(|output| output.name == wiring.action);
    let action_rows = action.and_then(|action| *action.shape.as_ref()?.first()?);
    let is_batched = action_rows
        .is_some_and(|rows| rows > 1 && graph.inputs.first().and_then(first_side) == Some(rows));
    if is_batched && wiring.memory.is_empty() {
        trace_with(graph, weights, wiring, true)
    } else {
        whole
    }
}

fn trace_with<'a>(
    graph: &Graph<'a>,
    weights: &mut Weights,
    wiring: &'a Wiring,
    one_of_a_batch: bool,
) -> Traced<TracedGraph> {
    let best =
        graph.last_but(&wiring.action, only_reshapes).filter(|node| operator(node) == "ArgMax");
    let output = best.map_or(wiring.action.as_str(), |node| operand(node, 0));
    let mut results = vec![output];
    results.extend(wiring.memory.iter().map(|part| part.output.as_str()));
    let needed = graph.ancestry(&results, |_| true);

    let mut evaluation = Evaluation::new(graph, weights);
    let mut entries = Vec::new();
    for input in
        needed.iter().filter_map(|name| graph.inputs.iter().find(|input| input.name == *name))
    {
        if wiring.memory.iter().all(|part| part.input != input.name) {
            let signal = evaluation.tracer.input(observed_shape(input, wiring, one_of_a_batch)?)?;
            entries.push(Entry::keyed(input.name, signal.len()));
            evaluation.set(input.name, Value { signal, is_whole: !input.is_real });
        }
    }
    for part in &wiring.memory {
        let signal = evaluation.tracer.state(part.shape.clone())?;
        evaluation.set(&part.input, Value { signal, is_whole: false });
    }
    for node in graph.nodes_of(&needed) {
        evaluation.run(node)?;
    }

    let mut scores = evaluation.get(output)?.signal;
    if let Some(node) = best {
        let axis = scores.axis(integer(node, "axis", 0))?;
        if scores.shape[axis] != scores.len() || integer(node, "select_last_index", 0) != 0 {
            return Err(Stop::beyond(
                "an `ArgMax` that picks several actions, or the last of equals",
            ));
        }
        scores = before_normalising(graph, &mut evaluation, output, axis)?;
    }
    let mut next_state = Vec::new();
    for part in &wiring.memory {
        let after = evaluation.get(&part.output)?.signal;
        next_state.extend(after.with_shape(part.shape.clone())?.items.iter());
    }
    let network = evaluation.tracer.finish(&scores, &next_state, vec![0.0; next_state.len()])?;
    Ok(TracedGraph { network, entries, argmax: best.is_some() })
}

fn observed_shape(input: &End, wiring: &Wiring, one_of_a_batch: bool) -> Traced<Vec<usize>> {
    let unfixed = || Stop::beyond(format!("an input `{}` of no fixed size", input.name));
    let declared = input.shape.as_ref().ok_or_else(unfixed)?;
    // The batch may vary, and so may the length of a recurrent network's sequence.
    let free_axes = if wiring.memory.is_empty() { 1 } else { 2 };
    if declared.last() == Some(&None) || declared.iter().skip(free_axes).any(Option::is_none) {
        return Err(unfixed());
    }
    let mut shape = input.single_shape().ok_or_else(unfixed)?;
    if one_of_a_batch && shape.len() > 1 {
        shape[0] = 1;
    }
    Ok(shape)
}

/// The scores before any softmax along `axis`. That keeps their order, and could only blur it.
fn before_normalising<'a>(
    graph: &Graph<'a>,
    evaluation: &mut Evaluation<'a, '_, '_>,
    mut scores: &'a str,
    axis: usize,
) -> Traced<Signal> {
    let shape = evaluation.get(scores)?.signal.shape;
    while let Some(node) = graph.producer(scores) {
        let keeps_order = match operator(node) {
            "Softmax" | "LogSoftmax" => {
                let signal = evaluation.get(scores)?.signal;
                evaluation.softmax_axes(node, &signal)?.contains(&axis)
            }
            // PyTorch's `Categorical` subtracts one number, the log of the sum, from every score.
            "Sub" => {
                let subtracted = evaluation.get(operand(node, 1))?.signal;
                subtracted.len() == 1 && !subtracted.is_known()
            }
            _ => false,
        };
        if !keeps_order || evaluation.get(operand(node, 0))?.signal.shape != shape {
            break;
        }
        scores = operand(node, 0);
    }
    Ok(evaluation.get(scores)?.signal)
}
