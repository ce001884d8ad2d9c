//! A study of search methods.

use super::design::{Design, Methods, StudyName};
use super::hunts::Hunts;
use super::page::Study;
use super::published::Stages;
use crate::engine::{Destination, Engine, Method, Need, Setup, Spread};
use crate::session::Context;
use crate::spec::{Budget, Machine, Out, Search, Seed, Test, check_count};
use falter_core::{Result, Warning, refuse, text};
use falter_report::{Findings, Footer};
use falter_study::Contest;
use serde_json::Value;

const BUDGET: u64 = 50;
const RUNS: usize = 20;
const PUBLISHED_RUNS: usize = 50;

pub struct Contestants<'a> {
    pub design: &'a Design,
    pub methods: &'a Methods,
    pub test: &'a Test,
    pub budget: &'a Budget,
    pub search: &'a Search,
    pub seed: &'a Seed,
}

impl Contestants<'_> {
    pub fn play(&self, machine: &Machine, out: &Out, context: &Context) -> Result<Study> {
        let Self { design, test, search, .. } = *self;
        check_count("runs", design.runs, 2..=10_000)?;
        let is_published = design.name() == StudyName::Surrogates;
        if is_published && search.history.history.is_none() {
            refuse!(
                "`study surrogates` needs the agent's training episodes; give them with --history"
            );
        }
        let budget = self.budget.budget.unwrap_or(BUDGET);
        let runs = design.runs.unwrap_or(if is_published { PUBLISHED_RUNS } else { RUNS });
        let destination = Destination::of_journal(out, context)?;
        let mut setup = Setup::new(&test.env, &machine.threads, context)?;
        setup.read_history(&search.history, context)?;
        let mut methods = self.methods.list(design.name(), &setup.inputs(search), context.host)?;
        // The other studies are about the search for kinds.
        if design.name() == StudyName::Strategies {
            let as_in_a_hunt = |method: Method| method.seeking_causes(test, context);
            methods = methods.into_iter().map(as_in_a_hunt).collect::<Result<_>>()?;
        }
        self.warn_of_unused(&methods, context);

        let mut engine = Engine::new(test, &machine.workers, setup, context)?;
        engine.measure_nominal(Need::Rule, u64::MAX)?;
        let Engine { setup, testbed, .. } = engine;
        let mut identity = testbed.identity;
        setup.identify_history(&mut identity);
        identity.add_surrogates(search.surrogate.surrogate.iter().chain(&self.methods.surrogates));
        let is_serial = methods.iter().any(Method::calls_python);
        let threads = if is_serial { 1 } else { setup.pool.current_num_threads() };
        let mut spread = Spread { threads, host: context.host, runner: Some(testbed.runner) };
        let inputs = setup.inputs(search);
        let (folder, (stages, played)) =
            destination.with_journal("study", &identity, context, |journal| {
                let signals = positions(&identity.environment);
                let hunts = Hunts {
                    inputs: &inputs,
                    journal,
                    budget,
                    first_seed: self.seed.value(),
                    signals,
                };
                let stages = match is_published {
                    true => Stages::run(&hunts, self.seed, !self.methods.no_grid, &mut spread)?,
                    false => Stages::default(),
                };
                Ok((stages, hunts.play(&methods, runs, &mut spread)?))
            })?;

        if let errors @ 1.. = played.iter().map(|run| run.errors).sum() {
            let errors = text::counted(errors, "episode");
            context.warn(Warning::new(
                "episode-errors",
                format!("{errors} ended in an error, and counted as no failure"),
            ));
        }
        let entries: Vec<_> =
            methods.iter().map(|method| &method.name[..]).zip(played.chunks(runs)).collect();
        let contest = |entries| setup.pool.install(|| Contest::new(entries, budget));
        Study {
            study: design.name(),
            environment: identity.environment,
            agent: identity.agents.swap_remove(0),
            budget,
            runs,
            first_seed: self.seed.value(),
            contest: contest(&entries),
            published_pair: is_published.then(|| contest(&entries[1..3])),
            stages,
            footer: Footer::new(context.started, &folder, context.warnings()),
        }
        .publish()
    }

    fn warn_of_unused(&self, methods: &[Method], context: &Context) {
        Method::warn_of_unused(methods, context);
        if self.design.name() != StudyName::Surrogates {
            context.warn_unused(|key| key == "no_grid", "outside `study surrogates`");
        }
        if !self.methods.strategies.is_empty() {
            context.warn_unused(|key| key == "strategy", "beside --strategies");
        }
        if !self.methods.surrogates.is_empty() {
            context.warn_unused(|key| key == "surrogate", "beside --surrogates");
        }
    }
}

/// Where a state has a position in the plane, that is what trajectories are compared by.
fn positions(environment: &Value) -> Vec<usize> {
    let place =
        |name: &str| environment["state_names"].as_array()?.iter().position(|own| own == name);
    place("x").zip(place("y")).map_or(Vec::new(), |(x, y)| vec![x, y])
}
