//! What the user asked for: merged once, checked once, and handed to a command as typed parts.

mod catalogue;
mod common;
mod edition;
mod layers;
mod limits;
mod other_agent;
mod part;
mod resolved;
mod robot;
mod search;
mod shared;
mod test;
mod trainer;

pub use catalogue::{Catalogue, DEFAULT_FILE};
pub use common::{
    Budget, Checks, Effort, FailOnFailure, GivenScenarios, Json, Machine, Out, Repeats, Resume,
    RunFolder, Scenarios, Seed, SourceRun, Storing, Threads, Trajectories, Workers,
};
pub use edition::Edition;
pub use layers::{Layer, Spec};
pub use limits::check_count;
pub use other_agent::OtherAgent;
pub(crate) use part::parts;
pub use part::{Part, Parts, PathUse, Role, Setting, Table, stated, without};
pub use resolved::{Nominal, Resolved};
pub use robot::{DeployConfig, implied_by_deploy, scene_of};
pub use search::{History, Search, StrategyName, SurrogateName};
pub use shared::shared_settings;
pub use test::{AgentSettings, DEMO_AGENT, EnvSettings, Test, Timeout, is_python_name};
pub use trainer::{CheckSettings, Oracle};
