//! How far from nominal an agent holds, one field at a time.
//!
//! Each field gives one or more [`Axis`], and each axis a [`walk::Walk`] for each way that it can
//! move. Every batch takes the next few episodes of every walk. A walk reads only the episodes of
//! its own axis, so a field's tolerance does not depend on which other fields are measured.

mod axis;
mod layout;
mod requirement;
mod result;
mod variants;
mod walk;

pub use requirement::{Requirement, Requirements};
pub use result::{Measured, Tolerance, Tolerances, Tried};

use axis::Axis;
use falter_core::{
    Episode, Purpose, Request, Result, Runner, Scenario, Space, Strategy, Trial, episode_seed,
    refuse,
};
use walk::{Outcome, Probe};

const USUAL_REPEATS: usize = 5;
/// If this many seeds give the very same nominal episode, the seed is taken to change nothing,
/// until a field's own episodes show otherwise.
const SEEDS_TO_COMPARE: usize = 3;

/// How closely the values between nominal and a limit are looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Depth {
    /// Finds a limit, and stops.
    Quick,
    /// Then looks for nearer failures, with up to a fifth of a sweep's episodes.
    #[default]
    Normal,
    /// Tries every value up to the limit with every seed.
    Sweep,
}

#[derive(Clone, Default)]
pub struct ToleranceSettings {
    pub seed: u64,
    /// The seeds that a value must pass. With `None` they are five, or one where the seed changes
    /// nothing.
    pub repeats: Option<usize>,
    pub depth: Depth,
    pub requirements: Requirements,
}

pub struct ToleranceSearch {
    space: Space,
    seeds: Vec<u64>,
    may_skip_seeds: bool,
    agents: Vec<AgentSearch>,
    /// The last batch: each trial's agent, and what it was for.
    asked: Vec<(usize, Asked)>,
    /// How many axes had a part in it, over both agents.
    busy_axes: usize,
}

#[derive(Clone)]
struct AgentSearch {
    /// One for each seed so far.
    nominal: Vec<Outcome>,
    axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
enum Asked {
    Nominal { repeat: usize },
    Moved { axis: usize, walk: usize, probe: Probe },
}

impl ToleranceSearch {
    /// Refuses a space that has no nominal scenario, or nothing to move.
    pub fn new(space: &Space, agents: usize, settings: &ToleranceSettings) -> Result<Self> {
        if let Some(constraint) = space.broken_constraint(&space.nominal())? {
            refuse!(
                "tolerances are measured from the nominal scenario, and that breaks the constraint \
                 `{constraint}`; give the fields other `nominal` values under [space]"
            );
        }
        let repeats = settings.repeats.unwrap_or(USUAL_REPEATS);
        let axes = layout::axes(space, repeats, settings)?;
        if axes.is_empty() {
            refuse!(
                "no field can be moved from nominal. Give --disturb all, or declare fields under \
                 [disturb] or [space] in falter.toml"
            );
        }
        Ok(Self {
            space: space.clone(),
            seeds: (0..repeats as u64).map(|repeat| episode_seed(settings.seed, repeat)).collect(),
            may_skip_seeds: settings.repeats.is_none(),
            agents: vec![AgentSearch { nominal: Vec::new(), axes }; agents],
            asked: Vec::new(),
            busy_axes: 0,
        })
    }

    /// Plays no episode with an agent that is already known not to hold at nominal.
    pub fn leave_out(&mut self, agent: usize) {
        self.agents[agent].axes.clear();
    }

    /// What the episodes so far show of one agent.
    pub fn tolerances(&self, agent: usize) -> Tolerances {
        let search = &self.agents[agent];
        let ignores_seed = self.ignores_seed_at_nominal(search);
        let nominal = Tried::of(self.space.to_json(&self.space.nominal()), &search.nominal);
        let axes = if search.holds_at_nominal() { &search.axes[..] } else { &[] };
        let fields = axes.iter().map(|axis| axis.measured(ignores_seed)).collect();
        Tolerances { nominal, fields }
    }

    fn ignores_seed_at_nominal(&self, search: &AgentSearch) -> bool {
        self.may_skip_seeds && Outcome::are_alike(&search.nominal)
    }

    fn next_of(&self, search: &AgentSearch) -> Vec<Asked> {
        if search.axes.is_empty() {
            return Vec::new();
        }
        let seeds = match self.ignores_seed_at_nominal(search) {
            true => SEEDS_TO_COMPARE,
            false => self.seeds.len(),
        };
        if search.nominal.len() < seeds {
            return (search.nominal.len()..seeds).map(|repeat| Asked::Nominal { repeat }).collect();
        }
        if !search.holds_at_nominal() {
            return Vec::new();
        }
        let ignores_seed = self.ignores_seed_at_nominal(search);
        let mut asked = Vec::new();
        for (number, axis) in search.axes.iter().enumerate() {
            let probes = axis.next_probes(ignores_seed).into_iter();
            asked.extend(probes.map(|(walk, probe)| Asked::Moved { axis: number, walk, probe }));
        }
        asked
    }

    fn trial(&self, agent: usize, asked: Asked) -> Result<Trial> {
        let (mut scenario, repeat): (Scenario, usize) = match asked {
            Asked::Nominal { repeat } => (self.space.nominal(), repeat),
            Asked::Moved { axis, walk, probe } => {
                let scenario = self.agents[agent].axes[axis].scenario(&self.space, walk, probe)?;
                (scenario, probe.variant % self.seeds.len())
            }
        };
        let seed = self.seeds[repeat];
        if let Some(slot) = self.space.seed_slot() {
            scenario.0[slot] = seed as f64;
        }
        Ok(Trial { agent: agent as u32, ..Trial::new(scenario, seed, Purpose::Search) })
    }
}

impl Asked {
    fn axis(&self) -> Option<usize> {
        match self {
            Self::Nominal { .. } => None,
            Self::Moved { axis, .. } => Some(*axis),
        }
    }
}

impl AgentSearch {
    fn holds_at_nominal(&self) -> bool {
        !self.nominal.is_empty() && self.nominal.iter().all(Outcome::passed)
    }
}

impl Strategy for ToleranceSearch {
    fn ask(&mut self, request: &Request, _: &mut dyn Runner) -> Result<Vec<Trial>> {
        let mut asked = Vec::new();
        self.busy_axes = 0;
        for (agent, search) in self.agents.iter().enumerate() {
            let own = self.next_of(search);
            self.busy_axes += match own.first() {
                Some(Asked::Nominal { .. }) => search.axes.len(),
                _ => own.chunk_by(|one, next| one.axis() == next.axis()).count(),
            };
            asked.extend(own.into_iter().map(|one| (agent, one)));
        }
        asked.truncate(request.limit);
        self.asked = asked;
        self.asked.iter().map(|&(agent, asked)| self.trial(agent, asked)).collect()
    }

    /// Episodes that it did not ask for, such as the set-up checks, are passed over.
    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        for ((agent, asked), episode) in std::mem::take(&mut self.asked).into_iter().zip(episodes) {
            let search = &mut self.agents[agent];
            let outcome = Outcome::of(episode);
            match asked {
                Asked::Nominal { .. } => search.nominal.push(outcome),
                Asked::Moved { axis, walk, probe } => {
                    search.axes[axis].walks[walk].record(probe, outcome);
                }
            }
        }
        Ok(())
    }

    fn learns_by_asking(&self) -> bool {
        true
    }

    /// The share of the axes that are done.
    fn progress(&self) -> Option<f64> {
        let axes: usize = self.agents.iter().map(|search| search.axes.len()).sum();
        Some(1.0 - self.busy_axes as f64 / axes as f64)
    }
}
