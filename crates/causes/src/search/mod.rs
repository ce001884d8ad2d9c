//! The search for causes.
//!
//! It finds a failure ([`exploring`], [`descent`]), isolates the few axes that the failure needs
//! ([`isolation`]), finds their ranges ([`edges`], [`fitting`]) and checks those on fresh episodes
//! ([`check`]). Then it looks where no known cause explains the margin ([`basin`]). All of these
//! go on at once, and [`inquiry`] shares each batch among them.

mod axes;
mod basin;
mod candidate;
mod check;
mod descent;
mod docket;
mod edges;
mod exploring;
mod fitting;
mod induction;
mod inquiry;
mod isolation;
mod local_model;
mod memory;
mod merging;
mod noise;
mod proposer;
mod prospector;
mod slant;
mod survey;
mod variety;
mod widening;
mod zone;

use crate::{Attribution, Cause, CheckedRate};
use axes::{Axes, extent};
use falter_core::{
    Episode, Error, PastEpisode, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy,
    Stream, Trial,
};
use falter_search::surrogate::{Classifier, Model};
use inquiry::{Budget, Inquiry};
use memory::Memory;
use merging::worth_listing;
use proposer::{Proposal, Proposer, Role};
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;
use variety::{Spent, Variety};

/// How many of the history's latest failures may be run again.
const PAST_FAILURES: usize = 256;
/// How many seeds show the range of each entry of the first observation.
const SURVEYED_SEEDS: usize = 256;
const LARGEST_BATCH: usize = 4096;

#[derive(Clone, Default)]
pub struct Settings {
    pub seed: u64,
    /// How many scenarios it may ask for, where that is fewer than a request's limit says. It
    /// checks its causes before they run out.
    pub budget: Option<u64>,
    /// Trials in a batch, in place of a number that grows with the hunt.
    pub batch: Option<usize>,
    /// Whether the environment or the user names the kinds of failure. They then keep a share of
    /// the budget.
    pub has_declared_kinds: bool,
    /// The surrogate of the searches for variety, unless there is a `classifier`.
    pub model: Model,
    pub classifier: Option<Arc<dyn Classifier>>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    inquiry: Inquiry,
    /// How many scenarios it has asked for.
    asked: u64,
    /// Where a scenario is only a seed, the range of each entry of the first observation.
    observed: Option<Vec<(f64, f64)>>,
    screened: u64,
    /// Under a time limit: scenarios asked for and seconds left, at an earlier batch and the latest.
    pace: Option<[(u64, f64); 2]>,
}

/// The default strategy of a hunt. It may also be told episodes that it did not ask for.
pub struct CauseSearch {
    settings: Settings,
    axes: Axes,
    memory: Memory,
    variety: Variety,
    past_failures: Vec<Scenario>,
    state: State,
}

impl CauseSearch {
    pub fn new(
        space: Space,
        history: &[PastEpisode],
        settings: Settings,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        let axes = Axes::new(space, &[])?;
        let latest = history.iter().rev().filter(|past| past.failed).take(PAST_FAILURES);
        Ok(Self {
            variety: Variety::new(&axes, history, &settings, &pool),
            past_failures: latest.map(|past| past.scenario.clone()).collect(),
            memory: Memory::default(),
            state: State::default(),
            settings,
            axes,
        })
    }

    /// The causes so far: those of fewer fields first, and then those with more failures.
    ///
    /// Their failures and examples are from the few thousand episodes that the search remembers.
    /// An [`Attribution`] counts those of a whole run.
    pub fn causes(&self) -> Vec<Cause> {
        let space = &self.axes.space;
        let survey = self.state.inquiry.survey(&self.axes, &self.memory);
        let mut findings = Vec::new();
        for candidate in worth_listing(self.state.inquiry.candidates(), &survey) {
            let (region, count) = candidate.finding(&survey);
            let rate =
                count.and_then(|own| CheckedRate::of(own.failures.into(), own.episodes.into()));
            let cause = Cause { checked: rate.is_some(), rate, ..Cause::new(0, &region, space) };
            findings.push((cause, region));
        }
        let failures = || self.memory.samples.iter().filter(|sample| sample.failed);
        findings.sort_by_cached_key(|(cause, region)| {
            let own = failures().filter(|own| region.holds(space, &own.scenario, &own.start));
            (!cause.checked, region.bounds.len(), std::cmp::Reverse(own.count()))
        });
        let numbered = findings
            .into_iter()
            .zip(1..)
            .map(|((cause, region), id)| (Cause { id, ..cause }, region));
        let mut attribution = Attribution::of_regions(numbered.collect(), space);
        for sample in failures() {
            attribution.add_failure(sample.index, &sample.scenario, &sample.start);
        }
        attribution.finish().0
    }

    /// How often the scenarios that were drawn outside every cause failed.
    pub fn background(&self) -> Option<CheckedRate> {
        let count = self.state.inquiry.survey(&self.axes, &self.memory).background;
        CheckedRate::of(count.failures.into(), count.episodes.into())
    }

    fn budget(&mut self, request: &Request) -> Budget {
        let asked = self.state.asked;
        let own = self.settings.budget.map_or(u64::MAX, |all| all.saturating_sub(asked).max(1));
        let mut left = own.min(request.limit as u64).min(u32::MAX.into());
        if let Some(time_left) = request.time_left {
            // Thinking takes time too, so the pace is that of whole batches over the latest part.
            let now = (asked, time_left.as_secs_f64());
            let [earlier, latest] = self.state.pace.get_or_insert([now; 2]);
            if asked > latest.0 + latest.0 / 4 {
                *earlier = std::mem::replace(latest, now);
            }
            if asked > earlier.0 && earlier.1 > now.1 {
                let each_second = (asked - earlier.0) as f64 / (earlier.1 - now.1);
                left = left.min((0.9 * each_second * now.1) as u64 + 1);
            }
        }
        Budget { total: (asked + left) as usize, left: left as usize }
    }

    /// Small batches learn most from each episode. They grow as each episode teaches less.
    fn batch_size(&self) -> usize {
        let spent = self.state.inquiry.spent as usize;
        let least = if spent < 48 && !self.memory.samples.iter().any(|sample| sample.failed) {
            4
        } else {
            8
        };
        let grown = (spent / 60).max(spent.saturating_sub(2000) / 15);
        self.settings.batch.unwrap_or(grown.clamp(least, LARGEST_BATCH))
    }

    /// Makes the entries of the first observation the axes, where no field can be set.
    fn survey_observations(&mut self, runner: &mut dyn Runner) -> Result<()> {
        let rng = Rng::new(self.settings.seed, Stream::Reference, 1);
        let starts = Proposer::new(&self.axes, runner, rng).screen(SURVEYED_SEEDS)?;
        self.state.screened += SURVEYED_SEEDS as u64;
        let entries = starts.iter().map(|(_, start)| start.len()).min().unwrap_or(0);
        let range = |entry: usize| extent(starts.iter().map(|(_, start)| start[entry].into()));
        self.state.observed = Some((0..entries).map(range).collect());
        self.use_observations()
    }

    fn use_observations(&mut self) -> Result<()> {
        if let Some(observed) = &self.state.observed {
            self.axes = Axes::new(self.axes.space.clone(), observed)?;
            self.memory.project(&self.axes);
        }
        Ok(())
    }

    fn next_batch(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let budget = self.budget(request);
        let size = self.batch_size().min(budget.left);
        let inquiry = &mut self.state.inquiry;
        let survey = inquiry.survey(&self.axes, &self.memory);
        let spare = budget.left.saturating_sub(inquiry.reserve(budget, &survey));
        if spare > 0
            && let Some(trials) = self.variety.ask(&Request { limit: spare, ..*request }, runner)?
        {
            return Ok(trials);
        }
        let rng = Rng::new(self.settings.seed, Stream::Search, request.first_index | 1 << 63);
        let mut proposer = Proposer::new(&self.axes, runner, rng);
        inquiry.plan(size, budget, &self.past_failures, &survey, &mut proposer)?;
        self.state.screened += proposer.screened as u64;
        self.variety.earn(size, self.state.asked, self.memory.judged > 0, &self.axes);

        let is_unconditioned = inquiry.candidates().is_empty();
        let trial = |(Proposal { scenario, role, source }, number)| {
            let is_random = role == Role::Control && is_unconditioned;
            let purpose = if is_random { Purpose::Random } else { Purpose::Search };
            let mut trial = self.axes.space.trial(scenario, self.settings.seed, number, purpose);
            if let Some((index, seed)) = source {
                trial.parent = Some(index);
                trial.seed = self.axes.space.seed_or(&trial.scenario, seed);
            }
            (trial, role)
        };
        let (trials, roles): (Vec<Trial>, _) =
            proposer.proposals.into_iter().zip(request.first_index..).map(trial).unzip();
        inquiry.expect(&trials, roles);
        Ok(trials)
    }
}

impl Strategy for CauseSearch {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        if self.axes.space.is_only_a_seed() && self.state.observed.is_none() {
            self.survey_observations(runner)?;
        }
        // Episodes that were told before the first request have not been taken in.
        self.state.inquiry.digest(&self.axes, &self.memory);
        let trials = self.next_batch(request, runner)?;
        self.state.asked += trials.len() as u64;
        Ok(trials)
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        self.memory.add(episodes, &self.axes);
        // While stored batches are told again, the checkpoint will say what came of them.
        if self.state.asked > 0 {
            self.state.inquiry.digest(&self.axes, &self.memory);
        }
        self.variety.tell(episodes, &self.axes)
    }

    fn checkpoint(&self) -> Value {
        json!({"search": self.state, "variety": self.variety.spent})
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        let damaged = |cause| Error::input(format!("the checkpoint is damaged: {cause}"));
        self.state = State::deserialize(&checkpoint["search"]).map_err(damaged)?;
        self.variety.spent = Spent::deserialize(&checkpoint["variety"]).map_err(damaged)?;
        self.use_observations()
    }

    fn screened(&self) -> u64 {
        self.state.screened + self.variety.spent.screened
    }
}
