//! What was understood of an agent file, before it is fitted to an environment.

use crate::head::{Head, Noise};
use crate::input::{Coding, Input};
use crate::network::{Network, Scaling};
use crate::options::not_normalised;
use crate::sb3::vecnormalize;
use crate::wrappers::Wrapper;
use crate::{Options, Wiring};
use falter_core::{Entry, Result, Warning};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) format: String,
    pub(crate) algorithm: String,
    /// What the environment must give. The wrappers turn that into the inputs' entries.
    pub(crate) entries: Vec<Entry>,
    pub(crate) wrappers: Vec<Wrapper>,
    pub(crate) inputs: Vec<Input>,
    /// The name of a graph's only input, which may be that of an entry of a dict observation.
    pub(crate) input_name: Option<String>,
    /// How to run the same graph in ONNX Runtime.
    pub(crate) wiring: Option<Wiring>,
    pub(crate) frames: usize,
    pub(crate) network: Network,
    pub(crate) output: Output,
    pub(crate) statistics: Option<PathBuf>,
    /// What was chosen where the file leaves a choice.
    pub(crate) action_output: Option<String>,
    pub(crate) activation: Option<&'static str>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug)]
pub(crate) enum Output {
    Stated(Head),
    /// The file does not state its action space. It may end by taking the best score.
    Unstated {
        argmax: bool,
        noise: Option<Noise>,
    },
}

impl Agent {
    pub(crate) fn new(format: &str, inputs: Vec<Input>, network: Network, output: Output) -> Self {
        Self {
            format: format.into(),
            algorithm: "not stated".into(),
            entries: inputs.iter().map(|input| input.entry.clone()).collect(),
            wrappers: Vec::new(),
            inputs,
            input_name: None,
            wiring: None,
            frames: 1,
            network,
            output,
            statistics: None,
            action_output: None,
            activation: None,
            warnings: Vec::new(),
        }
    }

    /// Normalises its observations by the file that `--vecnormalize` names, if any.
    pub(crate) fn use_named_statistics(&mut self, options: &Options) -> Result<()> {
        match &options.vecnormalize {
            Some(_) if options.no_normalize => self.warnings.push(not_normalised()),
            Some(path) => {
                vecnormalize::apply(path, &mut self.inputs)?;
                self.statistics = Some(path.clone());
            }
            None => {}
        }
        Ok(())
    }

    /// The observation that the agent takes.
    pub fn entries(&self) -> Vec<Entry> {
        self.entries.clone()
    }

    /// The file of observation statistics that it uses.
    pub fn statistics(&self) -> Option<&Path> {
        let normalised = |input: &Input| matches!(input.coding, Coding::Normalised { .. });
        self.statistics.as_deref().filter(|_| self.inputs.iter().any(normalised))
    }

    /// For an ONNX graph, how to run it in ONNX Runtime.
    pub fn wiring(&self) -> Option<&Wiring> {
        self.wiring.as_ref()
    }

    /// The names of its network's steps.
    pub fn layers(&self) -> Vec<String> {
        self.network.describe()
    }

    /// How it normalises, scales and clips each number of its flat observation. `None` if the
    /// numbers do not reach its network one for one.
    pub fn scaling(&self) -> Option<Scaling> {
        let size = self.entries.iter().map(|entry| entry.size).sum();
        if size != self.network.inputs() {
            return None;
        }
        let mut scaling = Scaling::identity(size);
        let mut start = 0;
        for input in &self.inputs {
            let span = start..start + input.entry.size;
            start = span.end;
            if let Coding::Normalised { mean, spread, clip } = &input.coding {
                scaling.mean[span.clone()].copy_from_slice(mean);
                scaling.spread[span.clone()].copy_from_slice(spread);
                scaling.low[span.clone()].fill(-clip);
                scaling.high[span].fill(*clip);
            }
        }
        Some(self.network.scaling_after(scaling))
    }

    /// Its scaling, if that holds the mean and the standard deviation of its training's observations.
    pub fn normaliser(&self) -> Option<Scaling> {
        self.scaling().filter(|scaling| scaling.shifts() && scaling.scales())
    }

    /// What changes how it runs, and is in neither its own file nor its statistics.
    pub(crate) fn settings_from_elsewhere(&self) -> Vec<String> {
        let mut settings: Vec<String> =
            self.wrappers.iter().map(|wrapper| json!(wrapper).to_string()).collect();
        settings.extend((self.frames > 1).then(|| format!("{} frames", self.frames)));
        settings.extend(self.activation.map(String::from));
        settings
    }

    pub fn describe(&self) -> Value {
        let (actions, output) = match &self.output {
            Output::Stated(head) => (head.space.to_string(), head.describe()),
            Output::Unstated { argmax, .. } => {
                let reading = if *argmax { "the best score" } else { "fitted to the action space" };
                ("the environment's".into(), reading.into())
            }
        };
        let statistics = self.statistics().map(|path| path.display().to_string());
        let widths = [&[self.network.inputs()], self.network.layer_widths()].concat();
        let mut description = json!({
            "format": self.format,
            "algorithm": self.algorithm,
            "observation": Entry::describe(&self.entries),
            "wrappers": self.wrappers.iter().map(Wrapper::describe).collect::<Vec<_>>(),
            "normalisation": statistics.or(self.normaliser().map(|_| "in the network".into())),
            "frame_stack": self.frames,
            "layers": self.network.describe(),
            "widths": widths,
            "action_space": actions,
            "output": output,
        });
        if let size @ 1.. = self.network.first_state().len() {
            description["memory"] = format!("{size} numbers, fresh in each episode").into();
        }
        if let Some(name) = &self.action_output {
            description["action_output"] = name.as_str().into();
        }
        description
    }
}
