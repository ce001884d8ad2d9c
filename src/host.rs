//! What the program around falter provides: Ctrl-C, and anything that needs Python.

use crate::flat_settings::Settings;
use crate::spec::{AgentSettings, CheckSettings, Edition, Search, Test, Workers};
use falter_agent::Loaded;
use falter_core::{Error, Judge, PastEpisode, Result, Runner, Space, Strategy, Warning};
use falter_disturb::Offer;
use falter_oracle::Trainers;
use falter_robot::diagnose::{Bench, PolicyFacts};
use falter_robot::{RobotTable, Scene};
use falter_search::fitting::Dataset;
use falter_search::surrogate::Classifier;
use falter_sim::Environment;
use rayon::ThreadPool;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A test in which the environment, the agent or a function is in Python.
pub struct Hosted<'a> {
    pub test: &'a Test,
    pub workers: &'a Workers,
    pub edition: Edition,
    /// Whether passes keep their trajectories, as failures always do.
    pub records_passes: bool,
    /// Whether the environment must be made ready to render.
    pub is_filmed: bool,
    pub space: &'a Space,
    pub judge: Judge,
    pub native: Option<&'static Environment>,
    /// The agent, where it is a file.
    pub agent: Option<Loaded>,
    /// The settings in the form that version 0.1 gave them.
    pub settings: &'a Settings,
}

pub struct Connection {
    pub runner: Box<dyn Runner>,
    pub environment_version: String,
    /// What the environment itself states as its version.
    pub environment_revision: Option<String>,
}

/// A robot's scene, compiled in this process.
pub struct OpenRobot {
    pub scene: Scene,
    pub policy: PolicyFacts,
    pub bench: Box<dyn Bench>,
}

/// The content of an MP4 or a GIF.
pub struct EncodedClip {
    pub content: Vec<u8>,
    pub frames: u64,
    pub seconds: f64,
}

/// What every strategy in a hunt or a study is given.
pub struct SearchInputs<'a> {
    pub space: &'a Space,
    pub history: &'a [PastEpisode],
    pub search: &'a Search,
    pub pool: &'a Arc<ThreadPool>,
    /// The settings in the form that version 0.1 gave them.
    pub settings: &'a Settings,
}

impl SearchInputs<'_> {
    /// The part of the history that a surrogate is fitted on.
    pub fn dataset(&self) -> Result<Dataset> {
        Dataset::new(self.space, self.history, self.search.history.min_progress())
    }
}

/// Makes a user's strategy for one run.
pub trait StrategyMaker: Send + Sync {
    fn make(&self, inputs: &SearchInputs, seed: u64) -> Result<Box<dyn Strategy>>;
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

    /// The folder in which objects were saved as files for this call. It is deleted afterwards.
    fn scratch_folder(&self) -> Option<PathBuf> {
        None
    }

    /// Adds the constraints that the user gave as functions.
    fn constrain(&self, _space: &mut Space) {}

    fn connect(&self, test: Hosted, warnings: &mut Vec<Warning>) -> Result<Connection>;

    /// Makes the test's Python environment once, with no agent, and says what it has to disturb.
    fn offer(&self, test: &Test, _workers: &Workers, _own_space: &Space) -> Result<Offer> {
        Err(needs_python(&format!("`{}`", test.env.name()?)))
    }

    /// Compiles a scene. Without an agent, its bench cannot play.
    fn open_robot(
        &self,
        scene: &Path,
        _table: &RobotTable,
        _agent: Option<&AgentSettings>,
    ) -> Result<OpenRobot> {
        Err(needs_python(&format!("`{}{}`", falter_robot::PREFIX, scene.display())))
    }

    /// Describes an agent that only Python can run, with its `actions` on the observations.
    fn inspect_agent(
        &self,
        agent: &AgentSettings,
        seed: u64,
        observations: &[Value],
    ) -> Result<Value> {
        let settings = Settings { seed: Some(seed), ..Settings::from_parts(agent)? };
        self.inspect(&settings, observations)
    }

    /// The same, in the form of version 0.1. A host needs only one of the two.
    fn inspect(&self, settings: &Settings, _observations: &[Value]) -> Result<Value> {
        let name = settings.agent.as_deref().unwrap_or_default();
        Err(needs_python(&format!("running `{name}`")))
    }

    /// Such an agent's actions on each episode's observations in turn.
    fn play_agent(
        &self,
        agent: &AgentSettings,
        _seed: u64,
        _episodes: &[Vec<Value>],
    ) -> Result<Vec<Vec<Value>>> {
        Err(needs_python(&format!("running `{}`", agent.name()?)))
    }

    /// Says what to install, unless clips with this ending can be written.
    fn require_clip_format(&self, _ending: &str) -> Result<()> {
        Err(needs_python("`watch`"))
    }

    fn encode_clip(&self, _clip: &Value) -> Result<EncodedClip> {
        Err(needs_python("`watch`"))
    }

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

    fn connect(&self, hosted: Hosted, _: &mut Vec<Warning>) -> Result<Connection> {
        let env = hosted.test.env.name()?;
        let agent = hosted.test.agent.name()?;
        Err(needs_python(&match (hosted.native, hosted.agent) {
            (None, _) => format!("`{env}`"),
            (_, None) => format!("`{agent}`"),
            (_, Some(Loaded::Graph { reason, .. })) => {
                format!("{agent}: {reason}, so it runs in onnxruntime, which")
            }
            _ => "--ray".into(),
        }))
    }
}
