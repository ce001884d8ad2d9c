//! ONNX files. A graph runs natively if it can be traced, and is otherwise left to `onnxruntime`.

mod graph;
mod operators;
mod outline;
mod rearranging;
mod recurrent;
mod trace;
mod weights;
mod wiring;

pub use wiring::{Feedback, Wiring};

use crate::agent::Output;
use crate::input::{Coding, Input};
use crate::load::Loaded;
use crate::tracing::Stop;
use crate::{Agent, Options, sha256};
use falter_core::{Error, Result, refuse};
use graph::{Graph, only_reshapes, operator};
use rten_onnx::onnx::ModelProto;
use std::collections::BTreeMap;
use std::path::Path;
use trace::TracedGraph;
use weights::Weights;

/// The operators that release 0.1.0 ran natively, where they formed a chain.
const RELEASED_OPERATORS: &str = "Constant Identity Dropout Flatten Cast Reshape Concat ArgMax \
    Softmax LogSoftmax ReduceLogSumExp Gemm MatMul Add Sub Mul Div Clip Relu Tanh Sigmoid LeakyRelu \
    Elu Selu Gelu Mish Softplus Softsign HardSwish";

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::input(format!("the ONNX file is truncated or damaged ({why})"))
}

fn parse(bytes: &[u8]) -> Result<ModelProto> {
    outline::check(bytes)?;
    ModelProto::parse_buf(bytes).map_err(damaged)
}

/// The keys and values that the exporter attached to the model.
pub fn metadata(bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    let entries = parse(bytes)?.metadata_props.into_iter();
    Ok(entries.filter_map(|entry| Some((entry.key?, entry.value.unwrap_or_default()))).collect())
}

/// The agent, and the SHA-256 of each file of external weights.
pub fn read(bytes: &[u8], path: &Path, options: &Options) -> Result<(Loaded, Vec<String>)> {
    let model = parse(bytes)?;
    let proto = model.graph.as_ref().ok_or_else(|| damaged("it has no graph"))?;
    let mut standard = model
        .opset_import
        .iter()
        .filter(|set| matches!(set.domain.as_deref(), None | Some("" | "ai.onnx")));
    let graph = Graph::new(proto, standard.find_map(|set| set.version).unwrap_or(i64::MAX));
    let mut warnings = Vec::new();
    let wiring = Wiring::find(&graph, options, &mut warnings)?;
    if options.stochastic {
        refuse!("--stochastic needs a distribution over actions, and an ONNX graph states none");
    }
    let mut weights = Weights::open(proto, path)?;
    let external = weights.external_files().map(sha256).collect();

    let reason = match trace::trace(&graph, &mut weights, &wiring) {
        Ok(traced) if options.released && !was_native(&graph, &wiring, &traced) => {
            "more than a chain of dense layers, and this run was begun by release 0.1.0".into()
        }
        Ok(TracedGraph { network, mut entries, argmax }) => {
            let read =
                entries.iter().filter_map(|entry| Some((entry.key.clone()?, Some(entry.size))));
            let wiring = Wiring { observed: read.collect(), ..wiring };
            let input_name = if let [only] = &mut entries[..] { only.key.take() } else { None };
            let inputs = entries.into_iter().map(|entry| Input::new(entry, Coding::Plain));
            let output = Output::Unstated { argmax, noise: None };
            let mut agent = Agent::new("ONNX", inputs.collect(), network, output);
            agent.input_name = input_name;
            let is_a_choice = graph.outputs.len() > 1 + wiring.memory.len();
            agent.action_output = is_a_choice.then(|| wiring.action.clone());
            agent.wiring = Some(wiring);
            agent.warnings = warnings;
            agent.use_named_statistics(options)?;
            return Ok((Loaded::Native(Box::new(agent)), external));
        }
        Err(Stop::Damaged(cause)) => return Err(cause),
        Err(Stop::Beyond(reason) | Stop::Misfit(reason)) => reason,
    };
    if options.vecnormalize.is_some() {
        refuse!("--vecnormalize works for natively run agents only, and this one has {reason}");
    }
    let ending = graph.last_but(&wiring.action, only_reshapes).map(operator);
    let ends_in_tanh = ending == Some("Tanh");
    let ends_in_sigmoid = ending == Some("Sigmoid");
    let loaded = Loaded::Graph { reason, ends_in_tanh, ends_in_sigmoid, wiring, warnings };
    Ok((loaded, external))
}

/// The two runtimes differ in their last bits, so a run goes on in the one that it began in.
fn was_native(graph: &Graph, wiring: &Wiring, traced: &TracedGraph) -> bool {
    let nodes = graph.nodes_of(&graph.ancestry(&[&wiring.action], |_| true));
    let has_silu = traced.network.describe().iter().any(|name| name == "Silu");
    let is_released = |name: &str| RELEASED_OPERATORS.split_whitespace().any(|own| own == name);
    traced.network.is_chain() && !has_silu && nodes.iter().all(|node| is_released(operator(node)))
}
