//! TorchScript files, scripted or traced, read as data.
//!
//! Such a file is a zip of tensors and of code in a small subset of Python. The code is followed
//! once on a symbolic observation (see [`crate::tracing`]), which gives the network that it computes.

mod builtins;
mod heap;
mod interpreter;
mod operators;
mod package;
mod syntax;
mod tokens;
mod value;
mod views;

use crate::agent::Output;
use crate::archive::Archive;
use crate::input::{Coding, Input};
use crate::network::Network;
use crate::options::unused;
use crate::pickle::Pickle;
use crate::tracing::{Cell, Signal, Stop, Traced};
use crate::{Agent, Options};
use falter_core::{Entry, Error, Result, Warning, refuse};
use interpreter::{Interpreter, Script};
use package::{Code, Origin, Storages};
use std::collections::{BTreeMap, BTreeSet};
use value::Value;

/// Sizes of the observation up to this are tried, after those that the tensors suggest.
const MAX_TRIED_SIZE: usize = 4096;
/// The work, in the tracer's units, that may go into finding that size.
const MAX_SEARCH: usize = 1 << 27;
/// The methods with which exporters clear a policy's memory.
const RESETS: [&str; 2] = ["reset_memory", "reset"];

/// The folder of a zip's TorchScript module, if it holds one.
pub fn folder(archive: &Archive) -> Option<String> {
    archive.folder_of("constants.pkl")
}

pub fn read(archive: &mut Archive, folder: &str, options: &Options) -> Result<Agent> {
    if options.stochastic {
        refuse!(
            "--stochastic needs a distribution over actions, and a TorchScript file states none"
        );
    }
    crate::pickle::require_little_endian(archive, folder)?;
    let data = archive.read(&format!("{folder}data.pkl"))?;
    let data = Pickle::parse(&data).map_err(|cause| cause.at("data.pkl"))?;
    let constants = archive.read(&format!("{folder}constants.pkl"))?;
    let constants = Pickle::parse(&constants).map_err(|cause| cause.at("constants.pkl"))?;
    let (module, constants) = (data.root(), constants.root());
    let roots = [(Origin::Data, module), (Origin::Constants, constants)];
    let script = Script {
        code: Code::read(archive, folder)?,
        storages: Storages::read(archive, folder, &roots).map_err(refusal)?,
        module,
        constants,
    };

    let mut warnings = Vec::new();
    let (network, has_several_results) = trace(&script, options, &mut warnings).map_err(refusal)?;
    let input = Input::new(Entry::plain(network.inputs()), Coding::Plain);
    let output = Output::Unstated { argmax: false, noise: None };
    let mut agent = Agent::new("TorchScript", vec![input], network, output);
    agent.action_output = options.action_output.clone().filter(|_| has_several_results);
    if options.action_output.is_some() && !has_several_results {
        warnings.push(unused("--action-output", "its `forward` returns one tensor"));
    }
    agent.warnings = warnings;
    agent.use_named_statistics(options)?;
    Ok(agent)
}

fn refusal(stop: Stop) -> Error {
    let what = match stop {
        Stop::Beyond(what) => format!("with {what}"),
        Stop::Misfit(what) => format!("that takes no flat observation (it has {what})"),
        Stop::Damaged(cause) => return cause,
    };
    Error::input(format!(
        "falter cannot run TorchScript {what}. Export the policy to ONNX, or load it in Python and \
         pass `--agent py:module:factory`"
    ))
}

/// The network, and whether `forward` returns several tensors.
fn trace(
    script: &Script,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Traced<(Network, bool)> {
    let inspected = Interpreter::new(script);
    if ["__forward_hooks__", "__forward_pre_hooks__"].iter().any(|name| inspected.declares(name)) {
        return Err(Stop::beyond("hooks around `forward`"));
    }
    if !inspected.declares("forward") {
        return Err(Stop::beyond("no `forward`"));
    }
    // The policy's memory is whatever a call overwrites. With that made symbolic, the next call
    // takes the same path as every later one, since no branch may depend on a symbol.
    let (shape, memory) = input_shape(script)?;
    let (mut interpreter, result) = call_forward(script, &shape, &memory).1?;
    if interpreter.heap.overwritten.len() != memory.len() {
        return Err(Stop::beyond("memory that is kept in changing places"));
    }
    let results = result.items().unwrap_or_else(|| vec![result]);
    let action = interpreter.heap.read(&action_among(&results, options)?);
    let next_state: Vec<Cell> = interpreter.heap.overwritten.values().copied().collect();
    let recurrent = std::mem::take(&mut interpreter.recurrent_state);
    let first_state = first_state(script, &memory, &recurrent, warnings)?;
    Ok((interpreter.tracer.finish(&action, &next_state, first_state)?, results.len() > 1))
}

type Called<'a> = (Interpreter<'a>, Value<'a>);

/// Calls `forward` with the numbers at the addresses in `memory` as the network's state. It also
/// gives the work that this took.
fn call_forward<'a>(
    script: &'a Script<'a>,
    shape: &[usize],
    memory: &[usize],
) -> (usize, Traced<Called<'a>>) {
    let mut interpreter = Interpreter::new(script);
    let mut call = || {
        let state = interpreter.tracer.state(vec![memory.len()])?;
        interpreter.heap.write(memory, &state.items);
        let observation = interpreter.tracer.input(shape.to_vec())?;
        interpreter.tracer.spend(observation.len())?;
        let observation = interpreter.made(&observation);
        interpreter.call_method("forward", vec![observation])
    };
    let result = call();
    (interpreter.tracer.work(), result.map(|result| (interpreter, result)))
}

/// The file does not state its input's shape, so this finds one with which its code runs to the
/// end. It also gives the addresses that the code then overwrites.
fn input_shape(script: &Script) -> Traced<(Vec<usize>, Vec<usize>)> {
    // A single number broadcasts to fit any size, so that is tried last.
    let sizes = script.storages.lengths().into_iter().filter(|&size| size > 1);
    let mut spent = 0;
    // The attempt that got furthest says best what is wrong.
    let mut furthest = (0, Stop::misfit("no layer"));
    for size in sizes.chain(2..=MAX_TRIED_SIZE).chain([1]) {
        for shape in [vec![1, size], vec![size]] {
            let (work, called) = call_forward(script, &shape, &[]);
            match called {
                Ok((interpreter, _)) => {
                    return Ok((shape, interpreter.heap.overwritten.into_keys().collect()));
                }
                Err(Stop::Misfit(_)) if work.saturating_sub(8 * size) <= furthest.0 => {}
                Err(misfit @ Stop::Misfit(_)) => furthest = (work.saturating_sub(8 * size), misfit),
                Err(other) => return Err(other),
            }
            spent += work;
        }
        if spent > MAX_SEARCH {
            break;
        }
    }
    Err(furthest.1)
}

fn action_among(results: &[Value], options: &Options) -> Traced<package::Addresses> {
    let named = options.action_output.as_ref().and_then(|index| index.parse::<usize>().ok());
    let chosen =
        if let [only] = results { Some(only) } else { named.and_then(|index| results.get(index)) };
    let Some(chosen) = chosen else {
        return Err(Stop::Damaged(Error::input(format!(
            "its `forward` returns {} values. Say which is the action with --action-output, counting from 0",
            results.len()
        ))));
    };
    chosen.tensor().ok_or_else(|| Stop::beyond("a `forward` that does not return a tensor"))
}

/// What the addresses in `memory` hold when an episode begins: what the module's own method for
/// resetting leaves there, or else what is stored.
fn first_state(
    script: &Script,
    memory: &[usize],
    recurrent: &[Cell],
    warnings: &mut Vec<Warning>,
) -> Traced<Vec<f32>> {
    let mut reset = BTreeMap::new();
    for method in RESETS.into_iter().filter(|_| !memory.is_empty()) {
        let mut interpreter = Interpreter::new(script);
        // A method that needs arguments, such as which episodes have ended, is passed over.
        if interpreter.declares(method) && interpreter.call_method(method, Vec::new()).is_ok() {
            reset.append(&mut interpreter.heap.overwritten);
        }
    }
    let recurrent: BTreeSet<usize> = recurrent.iter().filter_map(Cell::place_in_state).collect();
    let mut was_left_over = false;
    let mut first = Vec::new();
    for (place, address) in memory.iter().enumerate() {
        let stored = script.storages.numbers[*address];
        first.push(match reset.get(address) {
            Some(&cell) => cell,
            // Tracing runs the module, and saves its state as that left it.
            None if recurrent.contains(&place) => {
                was_left_over |= stored != 0.0;
                Cell::Known(0.0)
            }
            None => Cell::Known(stored),
        });
    }
    if was_left_over {
        let message = "the file was saved with something in its LSTM's or GRU's memory, and has no \
                       method that resets it. Each episode starts that memory at zero";
        warnings.push(Warning::new("memory-cleared", message));
    }
    let first = Signal::new(vec![first.len()], first).known().unwrap_or_default();
    Ok(first.into_iter().map(|value| value as f32).collect())
}
