//! Shrinks many failures side by side. Each batch asks one question of every one that is not yet done.

use crate::engine::Pace;
use crate::findings::{RunFindings, Totals, quoted};
use crate::session::Context;
use falter_core::text::counted;
use falter_core::{
    Episode, Purpose, Request, Result, Runner, Scenario, Space, Strategy, Trial, Warning,
};
use falter_store::Reader;
use falter_triage::{Shrinker, complexity};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, VecDeque};

const TRIALS_A_KIND: u64 = 300;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shrinking {
    /// The run whose episodes each result's `parent` is an index of.
    pub source: String,
    /// The episodes spent, none of which is kept.
    pub trials: u64,
    pub simplified: u64,
    /// Kinds for which the budget ran out.
    pub unfinished: u64,
    /// The results whose source did not fail in the same way again. They are kept as they were.
    pub flaky: Vec<u64>,
}

impl Shrinking {
    pub fn sentence(&self, kinds: u64) -> String {
        format!(
            "Kept one failure of each of {}, and simplified {} of them in {}.\n",
            counted(kinds, "kind"),
            self.simplified,
            counted(self.trials, "episode")
        )
    }
}

impl RunFindings for Shrinking {
    fn text(&self, totals: &Totals) -> String {
        self.sentence(totals.kinds)
    }

    fn next_step(&self, totals: &Totals) -> Option<String> {
        Some(format!("Save a suite:       falter suite {} --out suite.toml", quoted(&totals.out)))
    }
}

/// The simplest stored failure of each kind, in the order that the kinds were found.
pub fn exemplars(run: &Reader, space: &Space) -> Result<Vec<Episode>> {
    let mut places = HashMap::new();
    let mut simplest: Vec<(f64, Episode)> = Vec::new();
    run.for_each(true, |record| {
        if record.agent == 0 {
            let episode = record.into_episode(space)?;
            let own = complexity(space, &episode.trial.scenario);
            let place = *places.entry(episode.rollout.kind.clone()).or_insert(simplest.len());
            match simplest.get_mut(place) {
                Some(entry) if own < entry.0 => *entry = (own, episode),
                Some(_) => {}
                None => simplest.push((own, episode)),
            }
        }
        Ok(())
    })?;
    Ok(simplest.into_iter().map(|(_, episode)| episode).collect())
}

/// One failure as it is being shrunk.
struct Subject {
    source: Episode,
    /// The simplest episode so far that fails alike. `None` until the source has failed again.
    simplest: Option<Episode>,
    shrinker: Shrinker,
}

pub struct Reduction {
    space: Space,
    budget: u64,
    subjects: Vec<Subject>,
    /// The scenarios to try next, each with the place of its subject.
    questions: VecDeque<(usize, Scenario)>,
    /// The subjects of the batch in flight.
    asked: Vec<usize>,
    shrinking: Shrinking,
}

impl Reduction {
    pub fn new(run: &Reader, space: &Space, budget: Option<u64>) -> Result<Self> {
        let sources = exemplars(run, space)?;
        let subject = |source: Episode| {
            let shrinker = Shrinker::new(source.trial.scenario.clone());
            Subject { source, simplest: None, shrinker }
        };
        Ok(Self {
            space: space.clone(),
            budget: budget.unwrap_or(TRIALS_A_KIND * sources.len() as u64),
            // The first question is whether the source fails again.
            questions: sources
                .iter()
                .map(|source| source.trial.scenario.clone())
                .enumerate()
                .collect(),
            subjects: sources.into_iter().map(subject).collect(),
            asked: Vec::new(),
            shrinking: Shrinking {
                source: run.folder().to_string_lossy().into(),
                ..Shrinking::default()
            },
        })
    }

    pub fn pace(&self) -> Pace {
        Pace::episodes(self.budget).with_verdicts()
    }

    /// The results, numbered from 0. `is_as_stored` says that the test is that of their run.
    pub fn finish(self, is_as_stored: bool, context: &Context) -> (Vec<Episode>, Shrinking) {
        let mut shrinking = Shrinking { unfinished: self.questions.len() as u64, ..self.shrinking };
        let mut results = Vec::new();
        for (Subject { source, simplest, .. }, index) in self.subjects.into_iter().zip(0..) {
            let Episode { trial, rollout, .. } = simplest.unwrap_or_else(|| source.clone());
            shrinking.simplified += u64::from(trial.scenario != source.trial.scenario);
            let trial = Trial::new(trial.scenario, source.trial.seed, Purpose::Shrunk);
            results.push(Episode {
                index,
                trial: Trial { parent: Some(source.index), ..trial },
                rollout,
            });
        }
        let warn = |code, count: u64, words: &str| {
            if count > 0 {
                context.warn(Warning::new(code, format!("{} {words}", counted(count, "failure"))));
            }
        };
        let gone = shrinking.flaky.len() as u64;
        if is_as_stored {
            warn("flaky", gone, "did not fail in the same way again: flaky, and kept as found");
        } else {
            warn(
                "not-reproduced",
                gone,
                "did not come back with this agent and test: kept as found",
            );
            shrinking.flaky.clear();
        }
        warn("budget-spent", shrinking.unfinished, "may shrink further with a larger --budget");
        (results, shrinking)
    }
}

impl Strategy for Reduction {
    fn ask(&mut self, request: &Request, _: &mut dyn Runner) -> Result<Vec<Trial>> {
        let count = request.limit.min(self.questions.len());
        let (places, scenarios): (Vec<_>, Vec<_>) = self.questions.drain(..count).unzip();
        self.asked = places;
        let seeds = self.asked.iter().map(|&place| self.subjects[place].source.trial.seed);
        Ok(scenarios
            .into_iter()
            .zip(seeds)
            .map(|(one, seed)| Trial::new(one, seed, Purpose::Shrunk))
            .collect())
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        self.shrinking.trials += episodes.len() as u64;
        for (&place, episode) in self.asked.iter().zip(episodes) {
            let subject = &mut self.subjects[place];
            let fails_alike =
                episode.rollout.failed() && episode.rollout.kind == subject.source.rollout.kind;
            subject.shrinker.answer(&episode.trial.scenario, fails_alike);
            if fails_alike {
                subject.simplest = Some(episode.clone());
            }
            if subject.simplest.is_none() {
                self.shrinking.flaky.push(place as u64);
            } else if let Some(question) = subject.shrinker.question(&self.space)? {
                self.questions.push_back((place, question));
            }
        }
        Ok(())
    }

    fn learns_by_asking(&self) -> bool {
        true
    }
}
