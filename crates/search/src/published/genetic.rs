//! The genetic algorithm.

use super::search::{Individual, LEAST_GAIN, Search};
use falter_core::{Result, Rng, Scenario};

const POPULATION: usize = 50;
const ELITE: usize = 2;
const CROSSOVER: f64 = 0.75;
const CROSSOVER_TRIES: usize = 20;
/// After more idle generations than this, each replaces its worst few with fresh seeds.
const IDLE_GENERATIONS: usize = 10;
const RESEEDED: usize = 5;

fn best_of<'a>(pair: impl IntoIterator<Item = &'a Individual>) -> f64 {
    pair.into_iter().map(|individual| individual.fitness).fold(f64::MIN, f64::max)
}

impl Search<'_> {
    pub fn evolve(&mut self) -> Result<()> {
        let (mut population, mut idle) = (self.fresh(POPULATION)?, 0);
        while self.left > 0 {
            population.sort_by(|a, b| b.fitness.total_cmp(&a.fitness));
            if idle > IDLE_GENERATIONS {
                population.truncate(POPULATION - RESEEDED);
                population.extend(self.fresh(RESEEDED)?);
            }
            let before = self.best.fitness;
            population = self.next_generation(&population)?;
            idle = if self.best.fitness - before < LEAST_GAIN { idle + 1 } else { 0 };
        }
        Ok(())
    }

    fn next_generation(&mut self, population: &[Individual]) -> Result<Vec<Individual>> {
        let wheel =
            Rng::totals(population.iter().map(|individual| 1.0 / (2.0 - individual.fitness)));
        let parents: Vec<_> =
            (ELITE..POPULATION).map(|_| &population[self.rng.weighted(&wheel)]).collect();
        let mut children = Vec::new();
        for pair in parents.chunks(2) {
            children.extend(self.crossed([&pair[0].scenario, &pair[1].scenario])?);
        }
        let children = self.mutants(&children, 1)?;
        let mut next = population[..ELITE].to_vec();
        for (children, parents) in self.evaluate(children)?.chunks(2).zip(parents.chunks(2)) {
            if best_of(children) >= best_of(parents.iter().copied()) {
                next.extend_from_slice(children);
            } else {
                next.extend(parents.iter().copied().cloned());
            }
        }
        Ok(next)
    }

    /// Swaps the fields after a random one, where that gives two valid children.
    fn crossed(&mut self, parents: [&Scenario; 2]) -> Result<[Scenario; 2]> {
        let space = &self.settings.space;
        if space.fields().len() > 1 && self.rng.chance(CROSSOVER) {
            for _ in 0..CROSSOVER_TRIES {
                let cut = self.rng.pick(&space.fields()[1..]).slots.start;
                let children = [0, 1].map(|own| {
                    Scenario([&parents[own].0[..cut], &parents[1 - own].0[cut..]].concat())
                });
                if space.allows(&children[0])? && space.allows(&children[1])? {
                    return Ok(children);
                }
            }
        }
        Ok(parents.map(Scenario::clone))
    }
}
