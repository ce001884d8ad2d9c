//! `demo`: a hunt on the bundled agent, with its causes and its report.

use super::{hunt, report};
use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::{Answer, quoted};
use crate::session::{Config, Context, Invocation};
use crate::spec::{
    DEMO_AGENT, Effort, Out, Parts, Seed, Setting, StrategyName, SurrogateName, Table, Threads,
    parts, shared_settings, without,
};
use falter_core::Result;
use falter_core::text::grouped;
use falter_sim::registry;
use std::path::{Path, PathBuf};

/// Episodes for the hunt.
const BUDGET: u64 = 1000;
/// Episodes for learning and checking the causes.
const EXPLANATION_BUDGET: u64 = 4000;

pub struct Demo;

parts! {
    pub struct Options {
        effort: Effort,
        seed: Seed,
        threads: Threads,
    }
}

impl Command for Demo {
    const NAME: &str = "demo";
    const ABOUT: &str = "Hunt for the bundled agent's failures, and write the report";
    type Options = Options;

    fn settings() -> Vec<Setting> {
        hunt::Hunt::settings()
    }

    fn hidden() -> Vec<Setting> {
        let shown = [
            Options::settings(),
            StrategyName::settings(),
            SurrogateName::settings(),
            Out::settings(),
        ];
        without(shared_settings(), &shown.concat())
    }

    /// A `falter.toml` in this folder describes the user's own test.
    fn file(config: &Config, _: &Table) -> Option<PathBuf> {
        config.named()
    }

    fn run(
        Options { effort, seed, threads }: Options,
        _: Option<StoredSpec>,
        context: &Context,
    ) -> Result<Answer> {
        context.warn_unused(|key| key == "env" || key == "agent", "for `demo`, which has its own");
        let mut given = context.spec().merged();
        given.insert("env".into(), registry::DEMO.name.into());
        given.insert("agent".into(), DEMO_AGENT.into());
        if effort.time.is_none() {
            given.insert("budget".into(), effort.budget.unwrap_or(BUDGET).into());
        }
        let session = context.session;
        context.host.say(&format!(
            "Hunting for failures of falter's own agent in {}.",
            registry::DEMO.name
        ));
        let mut answer = session.invoke("hunt", Invocation { given, ..context.inner_call() })?;

        let folder = answer.data["out"].as_str().unwrap_or_default().to_string();
        let given = Table::from_iter([
            ("source".into(), folder.as_str().into()),
            ("budget".into(), EXPLANATION_BUDGET.into()),
            ("seed".into(), seed.seed.into()),
            ("threads".into(), threads.threads.into()),
        ]);
        let explained = session.invoke("explain", Invocation { given, ..Invocation::default() })?;
        answer.text += &format!(
            "\nThe demo then ran `falter explain`, with a budget of {} episodes.\n\n{}",
            grouped(EXPLANATION_BUDGET),
            explained.text
        );

        let folder = Path::new(&folder);
        let report = report::write(folder, None, session)?.display().to_string();
        answer.printout = format!(
            "{}\nOpen the report:    {report}\nList the failures:  falter export {} --failures",
            answer.text,
            quoted(folder)
        );
        answer.data["report"] = report.into();
        Ok(answer)
    }
}
