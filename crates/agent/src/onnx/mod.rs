//! ONNX files. A chain of dense layers runs natively; any other graph is left to `onnxruntime`.

mod chain;
mod graph;
mod outline;

use crate::load::{Loaded, Output};
use crate::network::Network;
use crate::{Agent, Options, sb3};
use chain::Stop;
use falter_core::{Error, Result, refuse};
use graph::Graph;
use rten_onnx::onnx::ModelProto;
use std::path::Path;

pub fn read(bytes: &[u8], path: &Path, options: &Options) -> Result<Loaded> {
    let damaged = |why: &dyn std::fmt::Display| {
        Error::input(format!("the ONNX file is truncated or damaged ({why})"))
    };
    outline::check(bytes)?;
    let model = ModelProto::parse_buf(bytes).map_err(|cause| damaged(&cause))?;
    let proto = model.graph.as_ref().ok_or_else(|| damaged(&"it has no graph"))?;
    let graph = Graph::new(proto, path);
    let output = graph.action_output().ok_or_else(|| damaged(&"it has no output"))?;
    if options.stochastic {
        refuse!("--stochastic needs a distribution over actions, and an ONNX graph states none");
    }
    let mut chain = match chain::trace(&graph, output) {
        Ok(chain) => chain,
        Err(Stop::Damaged(cause)) => return Err(cause),
        Err(Stop::Beyond(reason)) if options.vecnormalize.is_some() => {
            refuse!("--vecnormalize works for natively run agents only, and this one has {reason}")
        }
        Err(Stop::Beyond(reason)) => {
            return Ok(Loaded::Graph {
                reason,
                ends_in_tanh: chain::comes_from_tanh(&graph, output),
            });
        }
    };
    let statistics = options.vecnormalize.clone().filter(|_| !options.no_normalize);
    if let Some(statistics) = &statistics {
        sb3::vecnormalize::apply(statistics, &mut chain.inputs)?;
    }
    let network = Network::new(chain.inputs.iter().map(|input| input.width()).sum(), chain.stages)?;
    Ok(Loaded::Native(Box::new(Agent {
        format: "ONNX".into(),
        algorithm: "not stated".into(),
        inputs: chain.inputs,
        frames: 1,
        network,
        output: Output::Unstated { argmax: chain.argmax },
        statistics,
        warnings: Vec::new(),
    })))
}
