//! Hill climbing with restarts.

use super::search::{LEAST_GAIN, Search};
use falter_core::Result;

const NEIGHBOURS: usize = 49;
const IDLE_MOVES: usize = 20;

impl Search<'_> {
    pub fn climb(&mut self) -> Result<()> {
        while let Some(mut current) = self.fresh(1)?.pop() {
            let mut idle = 0;
            while idle < IDLE_MOVES && self.left > 0 {
                let (before, mutants) = (
                    current.fitness,
                    self.mutants(std::slice::from_ref(&current.scenario), NEIGHBOURS)?,
                );
                for neighbour in self.evaluate(mutants)? {
                    if neighbour.fitness > current.fitness {
                        current = neighbour;
                    }
                }
                idle = if current.fitness - before < LEAST_GAIN { idle + 1 } else { 0 };
            }
        }
        Ok(())
    }
}
