//! Which of the shared flags each command takes, and shows in its help.

use clap::Arg;

pub const RUN_ONLY: &[&str] = &["scenarios", "random"];
pub const HUNT_ONLY: &[&str] = &[
    "budget",
    "time",
    "history",
    "strategy",
    "surrogate",
    "batch",
    "min_progress",
    "seed_progress",
    "predictions",
];
pub const NOT_FOR_STUDY: &[&str] =
    &["scenarios", "random", "time", "repeats", "trajectories", "fail_on_failure"];
/// A study takes these, but has plurals for the first two, and never runs set-up checks.
pub const IDLE_IN_STUDY: &[&str] = &["strategy", "surrogate", "no_checks", "resume"];
const FOR_SURROGATE: &[&str] =
    &["config", "env", "history", "surrogate", "min_progress", "seed", "threads", "out", "json"];
pub const FOR_DEMO: &[&str] =
    &["budget", "time", "strategy", "surrogate", "seed", "threads", "out", "json"];
/// What `surrogate tune` chooses itself.
pub const TUNED: &[&str] =
    &["layers", "width", "oversample", "undersample", "class_weights", "augment"];
pub const FOR_RESUME: &[&str] =
    &["dir", "agent", "threads", "workers", "ray", "episode_timeout", "json"];
pub const NOT_FOR_RISK: &[&str] = &[
    "scenarios",
    "random",
    "time",
    "repeats",
    "surrogate",
    "batch",
    "seed_progress",
    "predictions",
];
pub const NOT_FOR_COMPARE: &[&str] = &["random", "time", "repeats"];
/// What a command that starts from a run or a suite has no use for.
pub const NOT_FROM_A_RUN: &[&str] = &[
    "scenarios",
    "random",
    "time",
    "history",
    "strategy",
    "surrogate",
    "batch",
    "min_progress",
    "seed_progress",
    "predictions",
    "repeats",
    "resume",
    "trajectories",
    "fail_on_failure",
];
const FROM_A_RUN: &[&str] = &[
    "dir",
    "env",
    "agent",
    "vecnormalize",
    "seed",
    "threads",
    "workers",
    "ray",
    "episode_timeout",
    "json",
];
pub const SHRINK_BUDGET: &str =
    "The most episodes to spend on shrinking [default: 300 for each kind]";
pub const FOR_INIT: &[&str] = &["env", "agent", "config", "json"];
pub const FOR_INSPECT: &[&str] = &[
    "name",
    "observations",
    "json",
    "seed",
    "stochastic",
    "vecnormalize",
    "no_normalize",
    "wrapped",
    "observation_keys",
];

pub fn hiding(names: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| if names.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }
}

pub fn showing(names: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| if names.contains(&flag.get_id().as_str()) { flag } else { flag.hide(true) }
}

/// The test is that of the run. `budget` and `out` are those flags' help, and hide them if empty.
pub fn from_a_run(budget: &'static str, out: &'static str) -> impl Fn(Arg) -> Arg {
    move |flag| match (flag.get_id().as_str(), flag.get_help_heading()) {
        ("budget", _) => flag.help(budget).hide(budget.is_empty()),
        ("out", _) => flag.help(out).hide(out.is_empty()),
        ("config", _) => flag.help("A file whose settings replace the stored ones"),
        (_, Some("Suite" | "Replay")) => flag,
        _ => showing(FROM_A_RUN)(flag),
    }
}

pub fn for_surrogates(hidden: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| match flag.get_help_heading() {
        Some("Training" | "Tuning") => hiding(hidden)(flag),
        _ => showing(FOR_SURROGATE)(flag),
    }
}
