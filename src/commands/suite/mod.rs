//! `suite`: saves failures as a regression suite.

mod file;

pub use file::{Case, Suite};

use super::shrink::{Reduction, ShrinkBudget, Shrinking, exemplars};
use crate::command::Command;
use crate::engine::{Engine, StoredSpec, Subject, keep_scratch_files, setting_differences};
use crate::findings::{Answer, Causes, RunSummary, quoted};
use crate::session::Context;
use crate::spec::{
    Catalogue, Checks, Machine, Part, Parts, Role, Seed, Setting, SourceRun, Table, Test, parts,
};
use clap::Args;
use falter_core::files::with_ending;
use falter_core::text::counted;
use falter_core::{Episode, Error, Result, Space, Warning, refuse};
use falter_store::Reader;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};

pub struct SaveSuite;

parts! {
    pub struct Options {
        source: SourceRun,
        file: SuiteFile,
        test: Test,
        budget: ShrinkBudget,
        machine: Machine,
        cases: CaseSettings,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteFile {
    /// The suite's file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Part for SuiteFile {
    const ROLE: Role = Role::Local;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Suite")]
struct CaseSettings {
    /// Save the failures as they were found, and run nothing
    #[arg(long)]
    no_shrink: bool,
    /// Mark every case as a known failure
    #[arg(long)]
    expected: bool,
    /// Add to the suite in --out the causes and kinds that it lacks
    #[arg(long)]
    append: bool,
}

impl Part for CaseSettings {}

impl Command for SaveSuite {
    const NAME: &str = "suite";
    const ABOUT: &str = "Save one shrunk failure of each cause and kind as a regression suite";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        [Seed::settings(), Checks::settings()].concat()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        StoredSpec::of_source(given, catalogue)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let source = options.source.path()?;
        let stored = stored.ok_or_else(|| Error::input("name the run to start from"))?;
        let path = options
            .file
            .out
            .as_deref()
            .ok_or_else(|| Error::input("name the suite's file, with --out"))?;
        if path.exists() && !options.cases.append {
            refuse!(
                "{} is already there, and is left as it is; choose another --out, or add to it with --append",
                path.display()
            );
        }
        let earlier = path.exists().then(|| Suite::read(path)).transpose()?;
        let mut suite = Suite::of_test(&stored, context.spec().merged());
        if let Some(earlier) = &earlier {
            require_same_test(earlier, &suite, path, context)?;
        }
        let run = Reader::open(source)?;
        let space = add_cases(&mut suite, &run, &stored, &options, context)?;

        let added = match earlier {
            Some(mut earlier) => {
                rename_causes(&mut earlier, &run, &space)?;
                earlier.append(suite, path)?
            }
            None if suite.cases.is_empty() => {
                refuse!("{} holds no failure to save", source.display())
            }
            None => {
                let beside = with_ending(path, ".files");
                keep_scratch_files(&mut suite.test, &beside, &beside, context)?;
                let count = suite.cases.len() as u64;
                suite.write(path).map(|()| count)?
            }
        };
        let data = json!({"cases": added, "out": path.to_string_lossy()});
        let text = format!("Saved {} in {}.\n", counted(added, "case"), path.display());
        let advice =
            format!("Run them on a new agent:  falter replay {} --agent NEW", quoted(path));
        Ok(Answer::new(data, text, &advice))
    }
}

/// Gives the suite the run's failures, which are shrunk first unless they already are.
/// Their space comes back.
fn add_cases(
    suite: &mut Suite,
    run: &Reader,
    stored: &StoredSpec,
    options: &Options,
    context: &Context,
) -> Result<Space> {
    let is_shrunk = stored.command == "shrink";
    let (space, episodes, flaky) = if options.cases.no_shrink || is_shrunk {
        context.warn_unused(|key| key == "budget", "where nothing is left to shrink");
        let summary = is_shrunk.then(|| RunSummary::<Shrinking>::of_finished(run)).transpose()?;
        let flaky = summary.flatten().map(|summary| summary.own.flaky).unwrap_or_default();
        let space = options.test.env.declared_space()?;
        let episodes = exemplars(run, &space)?.into_iter().map(|one| one.episode).collect();
        (space, episodes, flaky)
    } else {
        let mut engine = Engine::start(&options.test, &options.machine, context)?;
        let is_as_stored = engine.is_test_of(stored)?;
        let mut reduction = Reduction::new(run, &engine.setup.space, options.budget.budget)?;
        let pace = reduction.pace();
        let tally = engine.play(&mut reduction, pace, None)?;
        engine.warn_of_errors(&tally);
        suite.identify(&engine.testbed.identity);
        let (episodes, shrinking) = reduction.finish(is_as_stored, context)?;
        (engine.setup.space, episodes, shrinking.flaky)
    };
    let causes = Causes::of_run(run)?;
    let case = |episode: Episode| Case {
        cause: Causes::noted(&causes, &episode.rollout).map(|cause| cause.text.clone()),
        kind: episode.rollout.kind.unwrap_or_default(),
        scenario: space.to_json(&episode.trial.scenario),
        seed: episode.trial.seed.into(),
        expected: options.cases.expected,
        flaky: flaky.contains(&episode.index),
    };
    suite.cases = episodes.into_iter().map(case).collect();
    suite.cases.sort_by(|a, b| a.kind.cmp(&b.kind));
    Ok(space)
}

/// Two hunts word one cause with slightly different ranges. So this gives each earlier case the
/// run's words for the cause that it lies in, and `append` then sees which causes have a case.
fn rename_causes(earlier: &mut Suite, run: &Reader, space: &Space) -> Result<()> {
    let causes = Causes::regions_in(run, space)?;
    for case in &mut earlier.cases {
        let Ok(scenario) = space.parse(&case.scenario) else { continue };
        let own = causes.iter().find(|(_, region)| region.explains(space, &scenario, &[]));
        if let Some((cause, _)) = own {
            case.cause = Some(cause.text.clone());
        }
    }
    Ok(())
}

/// Refuses cases that would mean something else under the earlier suite's test. They may come from
/// another agent or another version of the environment, since a suite outlives both.
fn require_same_test(earlier: &Suite, new: &Suite, path: &Path, context: &Context) -> Result<()> {
    let before = earlier.stored_spec(path);
    let now = new.stored_spec(path);
    let settings = Test::settings();
    let mut keys = setting_differences(&settings, &before.settings, &now.settings);
    let [old_objects, new_objects] = [&before, &now].map(|spec| &spec.identity.objects);
    let in_one_only = |name: &&String| old_objects.contains(name) != new_objects.contains(name);
    let objects = old_objects.iter().chain(new_objects).filter(in_one_only).map(String::as_str);
    keys.extend(objects.filter(|name| *name != "agent" && *name != "margin"));
    // The first edition did not let `max_steps` lengthen an episode.
    if before.edition != now.edition && now.settings.contains_key("max_steps") {
        keys.push("edition");
    }
    if let Some(key) = keys.first() {
        refuse!(
            "{} has another `{key}` than this run, so their cases cannot share a suite",
            path.display()
        );
    }
    for difference in before.identity.differences(&now.identity, before.edition) {
        let text = format!("{} since {} was saved", difference.text, path.display());
        if difference.subject == Subject::Code {
            refuse!("{text}, so this run's cases cannot share it");
        }
        context.warn(Warning::new(difference.code(), text));
    }
    Ok(())
}
