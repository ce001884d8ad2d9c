//! Plays a few episodes with every disturbance off. They give the scale of noise, show whether the
//! agent already fails, and give a failure rule to a test that has none.

use super::campaign::NOMINAL_NOTE;
use super::disturbances::Disturbances;
use super::player::Engine;
use crate::spec::{Nominal, Resolved, Table};
use falter_core::text::counted;
use falter_core::{
    Error, FailureRule, Purpose, Result, Rng, Rollout, Stream, Trial, Verdict, Warning,
};
use falter_disturb::{Baseline, Measurement, NominalEpisode, Scales};
use std::sync::Arc;

const EPISODES: u64 = 10;
/// They take at most one episode in this many of a budget.
const BUDGET_SHARE: u64 = 4;
/// The same for every run, so that an agent's scales do not depend on `--seed`.
const SEED: u64 = 0;
/// After this many errors and nothing else, the rest are not tried.
const ERRORS_AT_START: usize = 3;

/// What nominal episodes are played for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Only the standard deviations that size some disturbances.
    Scales,
    /// Those, and a failure rule where the user has given none.
    Rule,
    /// Those, and in any case whether the agent already fails.
    Verdicts,
}

impl Engine<'_> {
    /// Plays the nominal episodes that the test still needs, which may be none, and readies the
    /// runner with what they show. `budget` is the command's whole one.
    pub fn measure_nominal(&mut self, need: Need, budget: u64) -> Result<Vec<(Trial, Rollout)>> {
        let Some(disturbances) = &self.setup.disturbances else { return Ok(Vec::new()) };
        let resolved = &disturbances.resolved;
        let lacks_scales = resolved.setup.needs_scales() && resolved.setup.scales.is_none();
        let lacks_baseline = self.wants_baseline(need)? && resolved.nominal.is_none();
        if lacks_scales || lacks_baseline {
            self.measure_nominal_anew(need, budget)
        } else {
            Ok(Vec::new())
        }
    }

    /// A native environment judges itself, and its own fields have no one usual value.
    fn wants_baseline(&self, need: Need) -> Result<bool> {
        let is_wanted = match (&self.setup.disturbances, need) {
            (None, _) | (_, Need::Scales) => false,
            (Some(disturbances), Need::Rule) => !disturbances.is_judged_by_user(self.context)?,
            (Some(_), Need::Verdicts) => true,
        };
        Ok(is_wanted && self.setup.space.has_disturbances() && !self.testbed.has_native_environment)
    }

    /// How many nominal episodes the test has taken, in this call or before it was resumed.
    pub fn nominal_episodes(&self) -> u64 {
        self.setup.disturbances.as_ref().map_or(0, |all| all.resolved.episodes_played)
    }

    /// For a run that was stopped before it had stored them.
    pub(super) fn forget_nominal(&mut self) {
        if let Some(disturbances) = &mut self.setup.disturbances {
            disturbances.resolved.setup.scales = None;
            disturbances.resolved.nominal = None;
        }
    }

    fn measure_nominal_anew(&mut self, need: Need, budget: u64) -> Result<Vec<(Trial, Rollout)>> {
        let Some(before) = self.setup.disturbances.clone() else { return Ok(Vec::new()) };
        let trials = self.nominal_trials((budget / BUDGET_SHARE).clamp(1, EPISODES))?;
        let mut rollouts = self.play_measuring(&before, &trials)?;
        let measurements: Vec<Option<Measurement>> =
            rollouts.iter_mut().map(Measurement::take).collect();
        let episodes: Vec<NominalEpisode> = rollouts
            .iter()
            .zip(&measurements)
            .filter(|(rollout, _)| rollout.verdict != Verdict::Error)
            .filter_map(|(rollout, measurement)| {
                Some(NominalEpisode { rollout, measurement: measurement.as_ref()? })
            })
            .collect();
        if episodes.is_empty() {
            return Err(Error::every_episode_broke(
                rollouts[0].error.as_deref().unwrap_or_default(),
            ));
        }

        let mut resolved =
            Resolved { episodes_played: rollouts.len() as u64, ..before.resolved.clone() };
        if resolved.setup.needs_scales() && resolved.setup.scales.is_none() {
            resolved.setup.scales =
                Some(Scales::of(episodes.iter().map(|episode| episode.measurement)));
            self.context.warn_all(resolved.setup.unscaled_entries());
        }
        let mut trouble = None;
        let has_new_baseline = self.wants_baseline(need)? && resolved.nominal.is_none();
        if has_new_baseline {
            let total: f64 = episodes.iter().map(|episode| episode.rollout.total_reward).sum();
            let mut nominal = Nominal {
                episodes: episodes.len() as u64,
                mean_return: total / episodes.len() as f64,
                ..Nominal::default()
            };
            if let Some(baseline) = Baseline::of(&episodes, &resolved.setup.offer) {
                nominal.chosen_rule = Some(conditions(&baseline.rule));
                nominal.explanation = Some(baseline.explanation);
                trouble = baseline.trouble;
            }
            trouble = trouble.or_else(|| lagging(&episodes));
            resolved.nominal = Some(nominal);
        }

        let mut after = before.with(resolved, &self.setup.space, self.context)?;
        self.testbed.equip(&after, self.context)?;
        self.judge_again(&trials, &mut rollouts);
        let mut resolved = after.resolved.clone();
        if let Some(nominal) = resolved.nominal.as_mut().filter(|_| has_new_baseline) {
            nominal.failures = rollouts.iter().filter(|rollout| rollout.failed()).count() as u64;
            nominal.trouble = complaint(nominal, trouble, after.env_name());
            self.context.warn_all(
                nominal.trouble.iter().map(|text| Warning::new("fails-at-nominal", text)),
            );
            after = after.with(resolved, &self.setup.space, self.context)?;
        }
        self.setup.disturbances = Some(after);
        Ok(trials.into_iter().zip(rollouts).collect())
    }

    /// The environment's own fields are nominal too, unless constraints forbid that. A native
    /// environment's are drawn, since they hold its start, which a seed would draw elsewhere.
    fn nominal_trials(&self, count: u64) -> Result<Vec<Trial>> {
        let space = &self.setup.space;
        let nominal = space.undisturbed(&space.nominal());
        let draws_own_fields = self.testbed.has_native_environment || !space.allows(&nominal)?;
        let trial = |number: u64| {
            let mut scenario = nominal.clone();
            if draws_own_fields {
                scenario = space.undisturbed(&space.sample(&mut Rng::new(
                    SEED,
                    Stream::Checks,
                    1 + number,
                ))?);
            }
            if let Some(slot) = space.seed_slot() {
                scenario.0[slot] = number as f64;
            }
            Ok(Trial::new(scenario, number, Purpose::Check))
        };
        (0..count).map(trial).collect()
    }

    fn play_measuring(
        &mut self,
        disturbances: &Disturbances,
        trials: &[Trial],
    ) -> Result<Vec<Rollout>> {
        let runner = &mut self.testbed.runner;
        let rule = disturbances.failure_rule(self.context)?;
        runner.equip(&rule, Arc::new(disturbances.plan.clone().measuring()))?;
        // Played alone, the first one refuses a signal or an agent that does not fit.
        let mut rollouts: Vec<Rollout> = Vec::new();
        for trial in trials.iter().take(ERRORS_AT_START) {
            rollouts.extend(runner.run_in_turn(&[(trial.clone(), false)])?);
            if rollouts.iter().any(|rollout| rollout.verdict != Verdict::Error) {
                rollouts.extend(runner.run(&trials[rollouts.len()..])?);
                break;
            }
        }
        Ok(rollouts)
    }

    /// Gives the episodes their verdicts under a rule that was chosen from them, and marks them.
    fn judge_again(&self, trials: &[Trial], rollouts: &mut [Rollout]) {
        for (trial, rollout) in trials.iter().zip(rollouts) {
            if let Some(judge) = self.testbed.runner.judge()
                && rollout.verdict == Verdict::Unjudged
                && judge.has_condition()
            {
                // With no rule, the margin was the return, unless the user's function gave another.
                rollout.margin.take_if(|margin| *margin == rollout.total_reward);
                judge.judge(&self.setup.space, trial, rollout);
            }
            rollout.notes.insert(NOMINAL_NOTE.into(), true.into());
        }
    }
}

/// A robot that marks time seldom falls, and must not pass for a safe one.
fn lagging(episodes: &[NominalEpisode]) -> Option<String> {
    let lags = |episode: &NominalEpisode| {
        let info = &episode.rollout.info;
        info.get("walks").is_some_and(|walks| walks == false) && !episode.rollout.failed()
    };
    episodes.iter().all(lags).then(|| "it covers under half of the commanded distance".into())
}

fn conditions(rule: &FailureRule) -> Table {
    let mut table = Table::new();
    table.extend(rule.return_below.map(|bound| ("return_below".into(), bound.into())));
    table.extend(rule.terminated.then(|| ("terminated".into(), true.into())));
    table
}

/// Says that the agent fails with no disturbance, where it does. `sign` is any sign of that other
/// than the episodes' verdicts.
fn complaint(nominal: &Nominal, sign: Option<String>, env: &str) -> Option<String> {
    let in_episodes =
        format!("{} of {} failed", nominal.failures, counted(nominal.episodes, "episode"));
    let evidence = sign.or((nominal.failures > 0).then_some(in_episodes))?;
    let advice = if env.starts_with("mujoco:") {
        "Its wiring is the likeliest reason; `falter diagnose` looks for the mistake"
    } else {
        "Not every failure is then due to a disturbance; check that the agent is the right one for this environment"
    };
    Some(format!("The agent already fails at nominal, with no disturbance: {evidence}. {advice}."))
}
