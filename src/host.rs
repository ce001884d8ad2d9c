//! What the program around falter provides: Ctrl-C, and anything that needs Python.

use crate::trainer::CheckSettings;
use crate::{Settings, StrategyMaker};
use falter_agent::Loaded;
use falter_core::{Error, Judge, Result, Runner, Space, Warning};
use falter_oracle::Trainers;
use falter_search::surrogate::Classifier;
use falter_sim::Environment;
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A test in which the environment, the agent or a function is in Python.
pub struct Hosted<'a> {
    pub settings: &'a Settings,
    pub space: &'a Space,
    pub judge: Judge,
    pub native: Option<&'static Environment>,
    /// The agent, where it is a file.
    pub agent: Option<Loaded>,
}

pub struct Connection {
    pub runner: Box<dyn Runner>,
    pub environment_version: String,
    /// What the environment itself states as its version.
    pub environment_revision: Option<String>,
}

pub trait Host {
    /// [`Error::Interrupted`] once the user has pressed Ctrl-C.
    fn poll(&self) -> Result<()>;

    /// Tells the user something at once.
    fn say(&self, message: &str) {
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "{message}");
    }

    fn warn(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.say(&format!("warning: {}", warning.message)));
    }

    /// Whether the user gave functions that must see each episode.
    fn has_functions(&self) -> bool {
        false
    }

    /// The arguments that the user gave as Python objects, which no file can keep.
    fn objects(&self) -> Vec<String> {
        Vec::new()
    }

    /// Adds the constraints that the user gave as functions.
    fn constrain(&self, _space: &mut Space) {}

    fn connect(&self, test: Hosted, warnings: &mut Vec<Warning>) -> Result<Connection>;

    /// Describes an agent that only Python can run, with its `actions` on the observations.
    fn inspect(&self, settings: &Settings, observations: &[Value]) -> Result<Value>;

    /// Lets Python modules be found in this folder, and in the current one.
    fn add_module_folder(&self, _folder: Option<&Path>) {}

    /// Lets them be found in a folder that a run or a suite recorded, after the current one.
    fn add_fallback_folder(&self, _folder: &Path) {}

    fn strategy(&self, name: &str) -> Result<Arc<dyn StrategyMaker>> {
        Err(needs_python(&format!("`{name}`")))
    }

    fn classifier(&self, name: &str) -> Result<Arc<dyn Classifier>> {
        Err(needs_python(&format!("`{name}`")))
    }

    /// Starts the workers that hold a trainer, and returns them with the table that it declares.
    fn trainers(
        &self,
        settings: &CheckSettings,
        _warnings: &mut Vec<Warning>,
    ) -> Result<(Box<dyn Trainers>, Value)> {
        Err(needs_python(&format!("`{}`", settings.trainer()?)))
    }
}

/// The plain binary, which has no Python.
#[derive(Default)]
pub struct Standalone {
    interrupted: Arc<AtomicBool>,
}

impl Standalone {
    pub fn catching_interrupts() -> Self {
        let host = Self::default();
        let interrupted = host.interrupted.clone();
        // If no handler can be set, Ctrl-C ends the process, and every stored batch survives that.
        let _ = ctrlc::set_handler(move || {
            if interrupted.swap(true, Ordering::Relaxed) {
                std::process::exit(Error::Interrupted.exit_status().into());
            }
        });
        host
    }
}

fn needs_python(what: &str) -> Error {
    Error::input(format!(
        "{what} needs falter's Python package. Run `pip install .` in falter's source folder, and \
         use the `falter` command that it installs"
    ))
}

impl Host for Standalone {
    fn poll(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn connect(&self, test: Hosted, _: &mut Vec<Warning>) -> Result<Connection> {
        let (env, agent) = (test.settings.env()?, test.settings.agent()?);
        Err(needs_python(&match (test.native, test.agent) {
            (None, _) => format!("`{env}`"),
            (_, None) => format!("`{agent}`"),
            (_, Some(Loaded::Graph { reason, .. })) => {
                format!("{agent}: {reason}, so it runs in onnxruntime, which")
            }
            _ if test.settings.ray.is_some() => "--ray".into(),
            _ => "`apply`".into(),
        }))
    }

    fn inspect(&self, settings: &Settings, _: &[Value]) -> Result<Value> {
        Err(needs_python(&format!("running `{}`", settings.agent()?)))
    }
}
