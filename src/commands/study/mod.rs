//! `study`: methods side by side, at equal budgets, over many seeds; and the published experiments.

mod coverage;
mod design;
mod hunts;
mod methods;
mod page;
mod published;

use super::coverage::ActiveThreshold;
use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::Context;
use crate::spec::{
    Budget, Checks, Machine, Out, Parts, Resume, Search, Seed, Setting, Table, Test, parts,
};
use design::{Design, Methods, StudyName};
use falter_core::Result;
use falter_report::{Document, Findings, Kept};
use falter_sim::registry;
use falter_study::coverage::CoverageStudy;
use page::Study;
use std::path::Path;

pub struct RunStudy;

parts! {
    pub struct Options {
        design: Design,
        methods: Methods,
        test: Test,
        budget: Budget,
        search: Search,
        seed: Seed,
        machine: Machine,
        out: Out,
        threshold: ActiveThreshold,
    }
}

impl Command for RunStudy {
    const NAME: &str = "study";
    const ABOUT: &str = "Compare strategies and surrogates over many seeds, with statistics";
    const RESULT_FILES: &[&str] = &[Study::FILE, CoverageStudy::FILE, falter_store::journal::FILE];
    type Options = Options;

    /// A study goes on whenever its folder is named again, so it takes `--resume` as said.
    fn settings() -> Vec<Setting> {
        [Options::settings(), Resume::settings()].concat()
    }

    /// It has plurals for `--strategy` and `--surrogate`, and never runs set-up checks.
    fn hidden() -> Vec<Setting> {
        let singulars =
            [crate::spec::StrategyName::settings(), crate::spec::SurrogateName::settings()];
        [singulars.concat(), Checks::settings(), Resume::settings()].concat()
    }

    fn assumed(stated: &Table) -> Table {
        let is_of_coverage =
            Design::take(stated).is_ok_and(|design| design.name() == StudyName::Coverage);
        let env = ("env".to_string(), registry::COVERAGE_STUDY.name.into());
        is_of_coverage.then_some(env).into_iter().collect()
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { design, methods, test, budget, search, seed, machine, out, threshold } =
            &options;
        if design.name() == StudyName::Coverage {
            let mut idle = [Test::settings(), Search::settings(), Methods::settings()].concat();
            idle.retain(|setting| setting.key != "env");
            context.ignore(&idle, "for `study coverage`, which trains its own agents");
            let stages = coverage::Stages { design, budget, seed, threshold };
            return Ok(Answer::of(&stages.play(
                test.env.name()?,
                &machine.threads,
                out,
                context,
            )?));
        }
        context.ignore(&ActiveThreshold::settings(), "outside `study coverage`");
        let contest = methods::Contestants { design, methods, test, budget, search, seed };
        Ok(Answer::of(&contest.play(machine, out, context)?))
    }

    fn page(folder: &Path) -> Option<Result<Document>> {
        Study::stored_page(folder).or_else(|| CoverageStudy::stored_page(folder))
    }
}
