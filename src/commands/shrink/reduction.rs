//! Shrinks many failures side by side. Each batch asks one question of every one that is not yet done.

use super::exemplars::{Exemplar, exemplars};
use crate::engine::Pace;
use crate::findings::{Causes, RunFindings, Totals, quoted};
use crate::session::Context;
use falter_causes::{Attribution, Cause, Region};
use falter_core::text::counted;
use falter_core::{
    Episode, Purpose, Request, Result, Runner, Scenario, Space, Strategy, Trial, Warning,
};
use falter_store::Reader;
use falter_triage::Shrinker;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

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
    /// Those of the source, with their failures and examples among the results.
    #[serde(default)]
    pub causes: Vec<Cause>,
}

impl Shrinking {
    pub fn sentence(&self, kinds: u64) -> String {
        let causes = match self.causes.len() as u64 {
            0 => String::new(),
            count => format!(" and {}", counted(count, "cause")),
        };
        format!(
            "Kept one failure of each of {}{causes}, and simplified {} of them in {}.\n",
            counted(kinds, "kind"),
            self.simplified,
            counted(self.trials, "episode")
        )
    }
}

impl RunFindings for Shrinking {
    fn text(&self, totals: &Totals) -> String {
        let mut text = self.sentence(totals.kinds);
        for Cause { id, text: words, example, .. } in &self.causes {
            let Some(example) = example else { continue };
            text += &format!("{id:>3}. {}\n", words.replace(char::is_control, " "));
            text += &format!("     falter replay {} --episode {example}\n", quoted(&totals.out));
        }
        text
    }

    fn next_step(&self, totals: &Totals) -> Option<String> {
        Some(format!("Save a suite:       falter suite {} --out suite.toml", quoted(&totals.out)))
    }
}

/// One failure as it is being shrunk.
struct Subject {
    source: Episode,
    /// That of the cause that it stands for, which it must not leave.
    region: Option<Region>,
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
        let causes = Causes::regions_in(run, space)?;
        let subject = |Exemplar { episode: source, cause }| {
            let own = causes.iter().find(|(own, _)| Some(own.id) == cause);
            let shrinker = Shrinker::new(source.trial.scenario.clone());
            Subject {
                source,
                region: own.map(|(_, region)| region.clone()),
                simplest: None,
                shrinker,
            }
        };
        let subjects: Vec<_> = exemplars(run, space)?.into_iter().map(subject).collect();
        Ok(Self {
            space: space.clone(),
            budget: budget.unwrap_or(TRIALS_A_KIND * subjects.len() as u64),
            // The first question is whether the source fails again.
            questions: subjects
                .iter()
                .map(|own| own.source.trial.scenario.clone())
                .enumerate()
                .collect(),
            subjects,
            asked: Vec::new(),
            shrinking: Shrinking {
                source: run.folder().to_string_lossy().into(),
                causes: causes.into_iter().map(|(cause, _)| cause).collect(),
                ..Shrinking::default()
            },
        })
    }

    pub fn pace(&self) -> Pace {
        Pace::episodes(self.budget).with_verdicts()
    }

    /// The results, numbered from 0. `is_as_stored` says that the test is that of their run.
    pub fn finish(
        self,
        is_as_stored: bool,
        context: &Context,
    ) -> Result<(Vec<Episode>, Shrinking)> {
        let mut shrinking = Shrinking { unfinished: self.questions.len() as u64, ..self.shrinking };
        let mut attribution = Attribution::new(&shrinking.causes, &self.space)?;
        let mut results = Vec::new();
        for (Subject { source, simplest, .. }, index) in self.subjects.into_iter().zip(0..) {
            let Episode { trial, rollout, .. } = simplest.unwrap_or_else(|| source.clone());
            shrinking.simplified += u64::from(trial.scenario != source.trial.scenario);
            let trial = Trial::new(trial.scenario, source.trial.seed, Purpose::Shrunk);
            let trial = Trial { parent: Some(source.index), ..trial };
            let mut result = Episode { index, trial, rollout };
            result.rollout.notes.remove(Causes::NOTE);
            if let Some(id) = attribution.add(&result) {
                result.rollout.notes.insert(Causes::NOTE.into(), id.into());
            }
            results.push(result);
        }
        shrinking.causes = attribution.finish().0;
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
        Ok((results, shrinking))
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
            let Episode { trial, rollout, .. } = episode;
            let stays =
                |region: &Region| region.explains(&self.space, &trial.scenario, &rollout.start);
            let fails_alike = rollout.failed()
                && rollout.kind == subject.source.rollout.kind
                && subject.region.as_ref().is_none_or(stays);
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
