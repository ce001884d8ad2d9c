//! How often the interval holds a known risk, and how far above it the upper end lies.
//!
//! cargo run --release -p falter-risk --example known_risks -- FIRST_LAYOUT LAYOUTS [FAMILY...]

#[path = "../tests/known/mod.rs"]
mod known;

use falter_risk::Prior;
use known::{FAMILIES, Task};
use std::time::Instant;

const BUDGET: usize = 5000;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number =
        |place: usize, usual| arguments.get(place).map_or(usual, |own| own.parse().unwrap());
    let layouts = number(0, 0)..number(0, 0) + number(1, 16);
    let chosen = arguments.get(2..).unwrap_or_default();
    println!("family       held  regions found  median high  mean estimate  seconds");
    for family in
        FAMILIES.into_iter().filter(|own| chosen.is_empty() || chosen.contains(&own.to_string()))
    {
        let started = Instant::now();
        let [mut held, mut planted, mut found] = [0; 3];
        let mut highs = Vec::new();
        let mut estimates = 0.0;
        for layout in layouts.clone() {
            let mut task = Task::new(family, layout);
            let truth = task.risk();
            let (episodes, assessment) = task.estimate(Prior::default(), BUDGET, layout);
            let rate = assessment.rate;
            let mut hits = vec![0; task.regions.len()];
            for episode in episodes.iter().filter(|own| own.rollout.failed()) {
                for (hit, margin) in hits.iter_mut().zip(task.margins(&episode.trial.scenario)) {
                    *hit += usize::from(margin < 0.0);
                }
            }
            let holds = (rate.low..=rate.high).contains(&truth);
            if !holds || (rate.high > 2.0 * truth && family != "flat") {
                let [low, estimate, high] =
                    [rate.low, rate.probability, rate.high].map(|own| own / truth);
                let causes = assessment.causes.len();
                eprintln!(
                    "  {family} {layout}, risk {truth:.0e}: {estimate:.2} ({low:.2} to {high:.2}) \
                     of it, {causes} causes, failures by region {hits:?}"
                );
            }
            held += usize::from(holds);
            planted += hits.len();
            found += hits.iter().filter(|&&hit| hit > 0).count();
            highs.push(rate.high / truth);
            estimates += rate.probability / truth;
        }
        let runs = highs.len();
        println!(
            "{family:11} {held:3}/{runs:<3} {found:8}/{planted:<4} {:11.2} {:14.3} {:8.2}",
            median(highs),
            estimates / runs as f64,
            started.elapsed().as_secs_f64() / runs as f64
        );
    }
}
