//! One search of the surrogate: its budget, its starting points and the best that it has seen.

use super::{Published, mutation};
use falter_core::{Result, Rng, Scenario};

/// A gain in predicted probability below this is no progress.
pub const LEAST_GAIN: f64 = 0.005;

#[derive(Clone)]
pub struct Individual {
    pub scenario: Scenario,
    /// The predicted probability of failure.
    pub fitness: f64,
}

pub struct Search<'a> {
    pub settings: &'a Published,
    pub rng: Rng,
    pub best: Individual,
    /// Predictions that may still be made.
    pub left: usize,
    seeds: Vec<&'a Scenario>,
}

impl<'a> Search<'a> {
    pub fn new(settings: &'a Published, mut rng: Rng) -> Self {
        let seeds =
            settings.failures.as_ref().map(|failures| failures.drawn(&mut rng)).unwrap_or_default();
        let best = Individual { scenario: settings.space.nominal(), fitness: f64::NEG_INFINITY };
        Self { settings, rng, best, left: settings.predictions, seeds }
    }

    /// Scores as many of the scenarios as the budget allows.
    pub fn evaluate(&mut self, mut scenarios: Vec<Scenario>) -> Result<Vec<Individual>> {
        scenarios.truncate(self.left);
        self.left -= scenarios.len();
        let fitnesses = self.settings.fitted.probabilities(&self.settings.space, &scenarios)?;
        let scored: Vec<_> = scenarios
            .into_iter()
            .zip(fitnesses)
            .map(|(scenario, fitness)| Individual { scenario, fitness })
            .collect();
        for individual in &scored {
            if individual.fitness > self.best.fitness {
                self.best = individual.clone();
            }
        }
        Ok(scored)
    }

    /// Scored starting points: training failures while there are any, and else random scenarios.
    pub fn fresh(&mut self, count: usize) -> Result<Vec<Individual>> {
        let start = |_| {
            self.seeds.pop().cloned().map_or_else(|| self.settings.space.sample(&mut self.rng), Ok)
        };
        let scenarios = (0..count).map(start).collect::<Result<_>>()?;
        self.evaluate(scenarios)
    }

    /// `copies` mutants of each scenario. An invalid mutation is dropped, which leaves the scenario as
    /// it was. With saliency, each scenario's gradient costs one prediction.
    pub fn mutants(&mut self, scenarios: &[Scenario], copies: usize) -> Result<Vec<Scenario>> {
        let Published { space, fitted, saliency, .. } = self.settings;
        let gradients =
            saliency.then(|| mutation::gradients(space, fitted, scenarios)).transpose()?;
        self.left = self.left.saturating_sub(gradients.as_ref().map_or(0, Vec::len));
        let mut mutants = Vec::new();
        for (index, scenario) in scenarios.iter().enumerate() {
            for _ in 0..copies {
                let gradient = gradients.as_ref().map(|gradients| &gradients[index][..]);
                let mutant = mutation::mutate(space, scenario, gradient, &mut self.rng);
                mutants.push(if space.allows(&mutant)? { mutant } else { scenario.clone() });
            }
        }
        Ok(mutants)
    }

    pub fn sample(&mut self) -> Result<()> {
        while self.left > 0 {
            self.fresh(self.left.min(256))?;
        }
        Ok(())
    }
}
