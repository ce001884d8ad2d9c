//! The sampler on tasks whose risk is known.

mod known;

use falter_causes::{Bound, Cause, Quantity, Region, Test};
use falter_core::{Episode, Purpose};
use falter_risk::{Prior, plain_bound};
use known::{FAMILIES, Task};

fn mean_of_failed_weights(episodes: &[Episode], is_kept: impl Fn(&Episode) -> bool) -> f64 {
    let failures = episodes.iter().filter(|own| own.rollout.failed() && is_kept(own));
    failures.map(|own| own.trial.weight.unwrap()).sum::<f64>() / episodes.len() as f64
}

/// Each family has a layout, and they go through the numbers of regions and the risks.
#[test]
fn intervals_hold_rare_risks_and_are_not_loose() {
    let mut held = 0;
    let mut tight = 0;
    for (family, number) in FAMILIES.into_iter().zip(0..) {
        let layout = 32 + 3 * number;
        let mut task = Task::new(family, layout);
        let (episodes, found) = task.estimate(Prior::default(), 5000, layout);
        assert_eq!(episodes.len(), 5000);
        let mean = mean_of_failed_weights(&episodes, |_| true);
        assert!((mean - found.rate.probability).abs() <= 1e-9 * mean, "{family}");
        let plain: Vec<_> =
            episodes.iter().filter(|own| own.trial.purpose == Purpose::Random).collect();
        let failures = plain.iter().filter(|own| own.rollout.failed()).count();
        assert!((task.risk()..0.05).contains(&plain_bound(failures as u64, plain.len() as u64)));
        held += usize::from((found.rate.low..found.rate.high).contains(&task.risk()));
        tight += usize::from(found.rate.high < 2.0 * task.risk());
    }
    assert!(held >= FAMILIES.len() - 2 && tight >= FAMILIES.len() - 3, "{held} and {tight}");
}

#[test]
fn each_cause_has_its_regions_share() {
    let mut task = Task::new("corners", 6);
    let (_, found) = task.estimate(Prior::default(), 4000, 0);
    let mut shares: Vec<f64> = task.regions.iter().map(|own| own.risk / task.risk()).collect();
    shares.sort_by(|a, b| b.total_cmp(a));
    assert!(found.causes.len() >= 3);
    for (cause, share) in found.causes.iter().zip(shares) {
        assert!((cause.part.share - share).abs() < 0.08, "{cause:?} should have {share}");
    }
    let named: f64 = found.causes.iter().map(|own| own.part.share).sum();
    assert!((named + found.unexplained.share - 1.0).abs() < 1e-9);
}

/// The weights of all episodes, passes too, have the mean 1 only if every density is right.
/// A budget under 100 has no search, so the shapes are those of the given causes alone.
#[test]
fn weights_are_exact_for_every_type_of_field_and_under_constraints() {
    let within = |slot, low, high| Bound {
        quantity: Quantity::Number(slot),
        test: Test::Within { low, high, open: None },
    };
    let one_of = |quantity, option| Bound { quantity, test: Test::OneOf(vec![option]) };
    for family in ["mixed", "constrained", "tails"] {
        let mut task = Task::new(family, 12);
        let choice = task.space.fields().len() - 2;
        let mut bounds = vec![within(0, 0.6, 0.9), within(1, 0.0, 0.8)];
        if family == "mixed" {
            bounds.push(one_of(Quantity::Choice(choice), 2));
            bounds.push(one_of(Quantity::Member(choice + 1), 1));
            bounds.push(one_of(Quantity::Member(choice + 2), 0));
        }
        let region = Region { bounds, slant: None };
        let causes = vec![Cause::new(1, &region, &task.space)];
        let mut sums = [0.0; 2];
        for seed in 0..60 {
            let prior = Prior { causes: causes.clone(), ..Prior::default() };
            for Episode { trial, .. } in task.estimate(prior, 99, seed).0 {
                let is_inside = region.holds(&task.space, &trial.scenario, &[]);
                sums[usize::from(is_inside)] += trial.weight.unwrap() / (60.0 * 99.0);
            }
        }
        let is_inside = |&number: &u64| {
            let scenario = falter_search::Random::scenario(&task.space, 0, number).unwrap();
            region.holds(&task.space, &scenario, &[])
        };
        let size = (0..200_000).filter(is_inside).count() as f64 / 2e5;
        assert!((sums[0] + sums[1] - 1.0).abs() < 0.04, "{family}: {sums:?}");
        assert!((sums[1] / size - 1.0).abs() < 0.1, "{family}: {sums:?} and {size}");
    }
}
