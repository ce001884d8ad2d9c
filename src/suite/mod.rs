//! Regression suites: `suite` saves failures, and `replay` runs them again.

mod file;
mod replay;

use file::Case;
pub use file::Suite;
pub use replay::{ReplaySettings, replay};

use crate::folder::quoted;
use crate::origin::Origin;
use crate::request::Answer;
use crate::triage::Rig;
use crate::triage::shrink::{exemplars, shrink_all};
use crate::{Group, Host, Settings, declared_space};
use clap::Args;
use falter_core::text::counted;
use falter_core::{Error, Result, refuse};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::Path;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Suite")]
pub struct SuiteSettings {
    /// Save the failures as they were found, and run nothing
    #[arg(long)]
    pub no_shrink: bool,
    /// Mark every case as a known failure
    #[arg(long)]
    pub expected: bool,
    /// Add to the suite in --out the kinds that it lacks
    #[arg(long)]
    pub append: bool,
}

impl Group for SuiteSettings {
    const PATHS: &[&str] = &[];
}

pub fn save(
    source: &Path,
    flags: &Settings,
    own: &SuiteSettings,
    host: &dyn Host,
) -> Result<Answer> {
    let path =
        flags.out.as_deref().ok_or_else(|| Error::input("name the suite's file, with --out"))?;
    if path.exists() && !own.append {
        refuse!(
            "{} is already there, and is left as it is; choose another --out, or add to it with --append",
            path.display()
        );
    }
    let (origin, earlier) =
        (Origin::open(source)?, path.exists().then(|| Suite::read(path)).transpose()?);
    let (mut suite, mut warnings) = (Suite::of_run(&origin, flags)?, Vec::new());
    let shrunk = origin.summary()?.and_then(|summary| summary.shrinking);
    let (space, episodes, flaky) = if own.no_shrink || shrunk.is_some() {
        let space = declared_space(&Settings::parse(&suite.test.clone().into())?)?;
        let episodes = exemplars(&origin, &space)?;
        (space, episodes, shrunk.unwrap_or_default().flaky)
    } else {
        let settings = origin.test(flags, host)?;
        let mut rig = Rig::of_run(&origin, &settings, flags, host)?;
        let (episodes, shrinking) = shrink_all(&origin, &mut rig, flags.budget)?;
        warnings = rig.finish()?;
        suite.record(&rig.testbed.environment, &rig.testbed.agents[0]);
        (rig.inputs.space, episodes, shrinking.flaky)
    };
    let case = |episode: falter_core::Episode| Case {
        kind: episode.rollout.kind.unwrap_or_default(),
        scenario: space.to_json(&episode.trial.scenario),
        seed: episode.trial.seed.into(),
        expected: own.expected,
        flaky: flaky.contains(&episode.index),
    };
    suite.cases = episodes.into_iter().map(case).collect();
    suite.cases.sort_by(|a, b| a.kind.cmp(&b.kind));
    let mut added = suite.cases.len() as u64;
    match earlier {
        Some(earlier) => added = earlier.append(suite, path)?,
        None if added == 0 => refuse!("{} holds no failure to save", source.display()),
        None => suite.write(path)?,
    }
    let text = format!("Saved {} in {}.\n", counted(added, "case"), path.display());
    Ok(Answer {
        data: json!({"cases": added, "out": path.to_string_lossy(), "warnings": warnings}),
        printout: format!(
            "{text}\nRun them on a new agent:  falter replay {} --agent NEW",
            quoted(path)
        ),
        text,
        holds: true,
    })
}
