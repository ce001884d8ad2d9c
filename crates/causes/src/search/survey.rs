//! What is known before a batch: where the causes lie, and how often everything else fails.

use super::axes::Axes;
use super::candidate::{Candidate, Territory};
use super::check::Count;
use super::memory::{Memory, Sample};

/// Failures are common if more than this share of scenarios outside the known causes fail.
const COMMON: f64 = 0.12;
/// No background is trusted to fail less often than this, since unknown causes may lie in it.
const LEAST_BACKGROUND: f64 = 0.03;

pub struct Survey<'a> {
    pub axes: &'a Axes,
    pub memory: &'a Memory,
    territories: Vec<Territory>,
    /// For each sample, a bit for each territory whose zone holds it, and the same for the halos.
    places: Vec<(u64, u64)>,
    controls: Vec<u64>,
    /// The controls that lie outside every cause.
    pub background: Count,
    pub nominal: Count,
    /// The standard deviation of the overall margin's noise, or 0 if it hardly has any.
    pub noise: f64,
    /// How often the middle of a cause fails, going by those found so far.
    pub certainty: f64,
    /// For each channel, the margin at which episodes seem to begin failing.
    thresholds: Vec<Option<f64>>,
}

impl<'a> Survey<'a> {
    /// `controls` are samples' ids. There are at most 64 candidates.
    pub fn new(
        axes: &'a Axes,
        memory: &'a Memory,
        candidates: &[Candidate],
        controls: &[u64],
        nominal: Count,
        noise: f64,
    ) -> Self {
        let territories: Vec<Territory> =
            candidates.iter().map(|own| own.territory(axes)).collect();
        let place = |sample: &Sample| {
            let mut bits = (0, 0);
            for (bit, territory) in territories.iter().enumerate() {
                if territory.is_near(&sample.point, axes) {
                    bits.0 |= u64::from(territory.holds(&sample.point, axes)) << bit;
                    bits.1 |= 1 << bit;
                }
            }
            bits
        };
        let certainties: f64 = candidates.iter().map(|candidate| candidate.certainty).sum();
        let mut background = Count::default();
        for control in controls.iter().filter_map(|&id| memory.get(id)) {
            if place(control).0 == 0 {
                background.add(control.failed);
            }
        }
        Self {
            places: memory.samples.iter().map(place).collect(),
            thresholds: (0..memory.channels()).map(|channel| threshold(memory, channel)).collect(),
            controls: controls.to_vec(),
            axes,
            memory,
            territories,
            background,
            nominal,
            noise,
            certainty: (certainties + 1.0) / (candidates.len() + 1) as f64,
        }
    }

    pub fn threshold(&self, channel: usize) -> Option<f64> {
        self.thresholds.get(channel).copied().flatten()
    }

    /// Under noise, the margin below which a pass would often have failed with other luck.
    pub fn near_miss_level(&self) -> Option<f64> {
        let margins = |failed: bool| {
            let samples = self.memory.samples.iter().filter(|sample| sample.failed == failed);
            let mut margins: Vec<f64> = samples.filter_map(|sample| sample.margin(0)).collect();
            margins.sort_by(f64::total_cmp);
            margins
        };
        let passes = margins(false);
        let edge = margins(true).last()?.min(*passes.first()?);
        let level = edge + 1.5 * self.noise;
        // The level must be one that few other scenarios reach.
        (self.noise > 0.0).then(|| level.min(passes[passes.len() / 4]))
    }

    pub fn is_control(&self, id: u64) -> bool {
        self.controls.binary_search(&id).is_ok()
    }

    pub fn is_in_a_cause(&self, point: &[f64]) -> bool {
        self.territories.iter().any(|territory| territory.holds(point, self.axes))
    }

    pub fn is_near_a_cause(&self, point: &[f64]) -> bool {
        self.territories.iter().any(|territory| territory.is_near(point, self.axes))
    }

    /// Whether the point lies in a cause other than the candidate with this id.
    pub fn is_in_another(&self, id: u32, point: &[f64]) -> bool {
        self.territories.iter().any(|other| other.id != id && other.holds(point, self.axes))
    }

    pub fn is_near_another(&self, id: u32, point: &[f64]) -> bool {
        self.territories.iter().any(|other| other.id != id && other.is_near(point, self.axes))
    }

    /// The samples that lie near no cause.
    pub fn unexplained(&self) -> impl Iterator<Item = &'a Sample> {
        let placed = self.memory.samples.iter().zip(&self.places);
        placed.filter(|(_, (_, near))| *near == 0).map(|(sample, _)| sample)
    }

    /// The samples that bear on a candidate: those that no other cause may have decided.
    pub fn evidence(&self, id: u32) -> impl Iterator<Item = &'a Sample> {
        let own = self.territories.iter().position(|territory| territory.id == id);
        let others = !own.map_or(0, |bit| 1 << bit);
        let placed = self.memory.samples.iter().zip(&self.places);
        let bears = move |(sample, (inside, near)): &(&Sample, &(u64, u64))| {
            others & if sample.failed { near } else { inside } == 0
        };
        placed.filter(bears).map(|(sample, _)| sample)
    }

    /// How often scenarios outside every cause fail.
    pub fn background_rate(&self) -> f64 {
        let Count { failures, episodes } = self.background;
        (f64::from(failures) / (f64::from(episodes) + 2.0)).max(LEAST_BACKGROUND)
    }

    pub fn are_failures_common(&self) -> bool {
        self.background.failures >= 2 && self.background_rate() > COMMON
    }

    /// Whether to work outwards from nominal: to hold the axes that are not in question at their
    /// nominal values, where otherwise they are drawn afresh.
    pub fn works_from_nominal(&self) -> bool {
        let is_safe = 2 * self.nominal.failures < self.nominal.episodes;
        is_safe && (self.axes.favours_nominal || self.are_failures_common())
    }

    /// How often a scenario would fail if the cause in question were absent.
    pub fn chance_of_failing(&self, is_otherwise_nominal: bool) -> f64 {
        match is_otherwise_nominal && self.nominal.failures == 0 {
            true => LEAST_BACKGROUND,
            false => self.background_rate(),
        }
    }
}

/// The highest margin of a failure that is below every pass's. Before any failure it is 0 if the
/// margins are all above that, as a distance to a rule's threshold is.
fn threshold(memory: &Memory, channel: usize) -> Option<f64> {
    let margins = |failed: bool| {
        let samples = memory.samples.iter().filter(move |sample| sample.failed == failed);
        samples.filter_map(|sample| sample.margin(channel))
    };
    let nearest_pass = margins(false).fold(f64::INFINITY, f64::min);
    let highest = margins(true).filter(|&margin| margin < nearest_pass).reduce(f64::max);
    match highest {
        Some(margin) if margin > 0.0 || nearest_pass < 0.0 => Some(margin),
        _ => (nearest_pass >= 0.0).then_some(0.0),
    }
}
