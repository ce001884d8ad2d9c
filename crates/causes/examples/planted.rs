//! Scores the search on planted tasks, far more quickly than the Python benchmark does.
//!
//! cargo run --release -p falter-causes --example planted -- BUDGET FIRST_LAYOUT LAYOUTS [FAMILY...]

#[path = "../tests/planted/mod.rs"]
mod planted;

use planted::{FAMILIES, Task, hunt};
use std::time::Instant;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number =
        |place: usize, usual| arguments.get(place).map_or(usual, |own| own.parse().unwrap());
    let budget = number(0, 1000) as usize;
    let layouts = number(1, 0)..number(1, 0) + number(2, 8);
    let chosen = arguments.get(3..).unwrap_or_default();
    println!("family   found  named  wrong  checked  first failure  ms an episode");
    let mut all = [0.0; 4];
    for family in
        FAMILIES.iter().filter(|own| chosen.is_empty() || chosen.contains(&own.to_string()))
    {
        let started = Instant::now();
        let [mut planted, mut found, mut named, mut reported, mut checked] = [0; 5];
        let mut firsts = Vec::new();
        for layout in layouts.clone() {
            let mut task = Task::new(family, layout);
            let (episodes, causes) = hunt(&task.space.clone(), &mut task, budget, layout);
            planted += task.causes.len();
            found += task.found(&episodes);
            named += task.named(&causes);
            reported += causes.len();
            checked += causes.iter().filter(|cause| cause.checked).count();
            firsts.push(episodes.iter().position(|own| own.rollout.failed()).unwrap_or(budget) + 1);
            if !chosen.is_empty() && layouts.end - layouts.start <= 8 {
                let fields: Vec<_> = task.causes.iter().map(|cause| &cause.fields).collect();
                println!(
                    "layout {layout}: found {} and named {} of {fields:?}",
                    task.found(&episodes),
                    task.named(&causes)
                );
                for cause in &causes {
                    println!(
                        "    {} {:?}",
                        cause.text,
                        cause.rate.map(|own| (own.failures(), own.episodes))
                    );
                }
            }
        }
        firsts.sort_unstable();
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        println!(
            "{family:8} {:4.0}% {:5.0}% {:3}/{reported:<3} {:5.0}% {:14} {:14.2}",
            percent(found, planted),
            percent(named, planted),
            reported - named,
            percent(checked, reported),
            firsts[firsts.len() / 2],
            1e3 * started.elapsed().as_secs_f64() / (budget * firsts.len()) as f64,
        );
        for (sum, own) in all.iter_mut().zip([planted, found, named, reported]) {
            *sum += own as f64;
        }
    }
    println!(
        "ALL found {:.1} named {:.1} wrong {:.1}",
        100.0 * all[1] / all[0],
        100.0 * all[2] / all[0],
        100.0 * (1.0 - all[2] / all[3])
    );
}
