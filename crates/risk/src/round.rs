//! Draws one round of scenarios, and weighs each by the density of the whole round.
//!
//! weight = episodes / (plain + shaped × the shapes' density + ranked × the ranking's density)
//!
//! This is the balance heuristic of multiple importance sampling (Veach and Guibas, 1995).

use crate::mixture::Mixture;
use crate::point::Point;
use crate::ranking::{Ranking, Scorer, TILTS, tilted_density};
use falter_core::{Result, Rng, Runner, Scenario, Space};

/// A constraint's acceptance is measured on this many accepted draws for each episode.
pub const MEASURED_PER_EPISODE: usize = 4;

/// How a round is to be drawn.
pub struct Recipe<'a> {
    pub size: usize,
    pub mixture: Mixture,
    /// The share of the round that comes from the mixture.
    pub shaped_share: f64,
    pub ranked: Option<Ranked<'a>>,
    /// The share of the space's own unconstrained draws that meet its constraints.
    pub plain_acceptance: f64,
}

pub struct Ranked<'a> {
    pub scorer: Scorer<'a>,
    /// The share of the round under each of [`TILTS`].
    pub shares: [f64; 2],
    /// Random scenarios that are ranked for each one that is run.
    pub candidates: usize,
}

pub struct Draw {
    pub point: Point,
    pub weight: f64,
    pub is_plain: bool,
    /// Where the round's surrogate placed it, before it was run.
    pub place: Option<f64>,
}

pub struct Round {
    pub draws: Vec<Draw>,
    /// The weights that the round would have given to the points that it was asked about.
    pub probed_weights: Vec<f64>,
    /// How many scenarios the surrogate scored.
    pub scored: usize,
}

impl Ranked<'_> {
    fn density(&self, place: f64) -> f64 {
        let parts = self.shares.iter().zip(TILTS);
        let sum: f64 =
            parts.map(|(share, tilt)| share * tilted_density(place, tilt, self.candidates)).sum();
        sum / self.shares.iter().sum::<f64>()
    }
}

impl Recipe<'_> {
    pub fn draw(
        &self,
        probes: &[&Point],
        space: &Space,
        rng: &mut Rng,
        runner: &mut dyn Runner,
    ) -> Result<Round> {
        let count_of = |share: f64| (share * self.size as f64) as usize;
        let wanted = count_of(self.shaped_share);
        let shaped = self.mixture.draw(wanted, MEASURED_PER_EPISODE * wanted, space, rng)?;
        let shaped_count = shaped.points.len();
        let ranked_count = self.ranked.as_ref().map_or(0, |own| count_of(own.shares.iter().sum()));
        let ranked = self.ranked.as_ref().filter(|_| ranked_count > 0);
        let plain_count = self.size - shaped_count - ranked_count;

        let mut points = shaped.points;
        for _ in 0..plain_count {
            points.push(Point::of(space.sample(rng)?, space, rng));
        }
        let mut places = vec![None; self.size + probes.len()];
        let mut mean_density = 1.0;
        let mut scored = 0;
        if let Some(ranked) = ranked {
            let pool_size = ranked_count * ranked.candidates;
            let reference_size = (pool_size / 8).max(4 * ranked.candidates);
            let ranking = Ranking::new(ranked.scorer, reference_size, rng, runner)?;
            let others: Vec<&Scenario> =
                points.iter().chain(probes.iter().copied()).map(|point| &point.scenario).collect();
            let mut known = ranking.places(&others, runner)?;
            scored = pool_size + reference_size + known.len();
            let picks =
                ranking.pick(ranked_count, pool_size, |own| ranked.density(own), rng, runner)?;
            known.splice(points.len()..points.len(), picks.chosen.iter().map(|(_, place)| *place));
            places = known.into_iter().map(Some).collect();
            points.extend(picks.chosen.into_iter().map(|(own, _)| Point::of(own, space, rng)));
            mean_density = picks.mean_density;
        }

        let weigh = |point: &Point, place: Option<f64>| {
            let mut episodes = plain_count as f64;
            if shaped_count > 0 {
                let density = self.mixture.density(point) * self.plain_acceptance / shaped.share;
                episodes += shaped_count as f64 * density;
            }
            if let Some((ranked, place)) = ranked.zip(place) {
                episodes += ranked_count as f64 * ranked.density(place);
            }
            self.size as f64 / episodes
        };
        let probed = probes.iter().zip(&places[self.size..]);
        let probed_weights = probed.map(|(point, &place)| weigh(point, place)).collect();
        let plain = shaped_count..shaped_count + plain_count;
        let draw = |(number, (point, place)): (usize, (Point, Option<f64>))| {
            let correction = if number >= plain.end { mean_density } else { 1.0 };
            let weight = correction * weigh(&point, place);
            Draw { point, weight, is_plain: plain.contains(&number), place }
        };
        let mut draws: Vec<Draw> = points.into_iter().zip(places).enumerate().map(draw).collect();
        rng.shuffle(&mut draws);
        Ok(Round { draws, probed_weights, scored })
    }
}
