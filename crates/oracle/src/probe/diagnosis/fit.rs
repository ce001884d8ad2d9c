//! Finds the faults with which the reference trainer learns what the real one did.

use super::fault::Fault;
use super::flaws::{COMMON, FLAWS, Flaw, slack};
use super::reference::{Layout, Reference, Rules, entropy_bonuses};
use crate::probe::grading::{Gauge, ProbeTask, Variant};
use crate::probe::record::average;
use std::collections::BTreeSet;

/// A prediction may miss by this much, and by this share of its distance from the truth.
const TOLERANCE: f64 = 0.2;
const RELATIVE_TOLERANCE: f64 = 0.15;
/// The largest misfit of one fault, of two and of three. More faults fit more by chance.
const LIMITS: [f64; 3] = [1.0, 0.8, 0.7];
/// A misfit this far above the best is ruled out, even within the limit.
const LEAD: f64 = 0.35;
/// Where the reference runs away, a real trainer's values depend on its pace and its network, so
/// they need only be this much larger than the truth. That says little, and counts as a
/// middling fit.
const RUNAWAY_DISTANCE: f64 = 1.0;
const RUNAWAY_MISFIT: f64 = 0.5;
/// The most that the entropy term of a collapsed policy is taken to cost in a step.
const ENTROPY_COST: f64 = 4.0;
/// In a loop of two states, a rollout of even length always ends in the same one.
const ROLLOUTS: [usize; 9] = [3, 4, 5, 6, 7, 10, 11, 23, 127];
const LAMBDAS: [f64; 4] = [0.0, 0.5, 0.8, 0.95];

/// What a trainer learned in one probe of the critic.
pub struct Evidence {
    gauges: Vec<Gauge>,
    reference: Reference,
    /// The mean over trainings of each state's value.
    values: Vec<f64>,
    /// For each gauge, how far the trainings lie from their mean.
    scatter: Vec<f64>,
    has_failed: bool,
}

impl Evidence {
    pub fn new(task: &ProbeTask, trainings: &[Vec<f64>], has_failed: bool) -> Self {
        let mean = |state| average(trainings.iter().map(|values| values[state]));
        let values: Vec<f64> = (0..task.world.observations.len()).map(mean).collect();
        let scatter = |gauge: &Gauge| {
            average(trainings.iter().map(|own| (gauge.read(own) - gauge.read(&values)).abs()))
        };
        let scatter = task.gauges.iter().map(scatter).collect();
        let (gauges, reference) = (task.gauges.clone(), Reference::new(&task.world));
        Self { gauges, reference, values, scatter, has_failed }
    }

    fn has_grown(&self) -> bool {
        let excess = |gauge: &Gauge| gauge.read(&self.values).abs() - gauge.truth.expected.abs();
        self.gauges.iter().any(|gauge| excess(gauge) > RUNAWAY_DISTANCE)
    }

    /// The factor on the true readings that brings them nearest to the learned ones.
    fn scale(&self) -> f64 {
        let sum = |term: &dyn Fn(&Gauge) -> f64| self.gauges.iter().map(term).sum::<f64>();
        sum(&|gauge| gauge.truth.expected * gauge.read(&self.values))
            / sum(&|gauge| gauge.truth.expected.powi(2)).max(1e-9)
    }
}

/// The faults behind one probe's miss: those that every fit has, and those that only some have.
#[derive(Default)]
pub struct Explanation {
    pub faults: Vec<Fault>,
    pub suspects: Vec<Fault>,
}

/// Some flaws, in a trainer of some layout.
#[derive(Clone)]
struct Theory {
    flaws: Vec<Flaw>,
    layout: Layout,
}

impl Theory {
    fn has(&self, fault: Fault) -> bool {
        self.flaws.iter().any(|flaw| flaw.fault == fault)
    }
}

struct Fitting<'a> {
    evidence: &'a [Evidence],
    /// Whether a theory must also fit the probes that did not fail.
    is_strict: bool,
    layouts: Vec<Layout>,
    scale: f64,
    entropy_allowance: f64,
}

/// One explanation for each piece of evidence. Those of probes that did not fail are empty.
pub fn explain(evidence: &[Evidence], variant: &Variant) -> Vec<Explanation> {
    let mut explanations: Vec<_> = evidence.iter().map(|_| Explanation::default()).collect();
    let Some(first_failure) = evidence.iter().position(|piece| piece.has_failed) else {
        return explanations;
    };
    let mut fitting = Fitting {
        evidence,
        is_strict: true,
        layouts: layouts(variant),
        scale: evidence[0].scale(),
        entropy_allowance: variant.likely_entropy_allowance(),
    };
    let mut theories = fitting.simplest_theories();
    if theories.is_empty() {
        // No known fault accounts for everything, but one that looks the same where the trainer
        // failed is still a place to start.
        fitting.is_strict = false;
        theories = fitting.simplest_theories();
    }
    let blames: Vec<_> =
        theories.iter().map(|theory| fitting.blame(theory, first_failure)).collect();
    for (index, explanation) in explanations.iter_mut().enumerate() {
        let possible: BTreeSet<Fault> =
            blames.iter().flat_map(|blame| &blame[index]).copied().collect();
        let is_certain = |&fault: &Fault| {
            // Values that run away hold no trace of a second fault.
            let shows_it = |theory: &Theory| {
                theory.has(fault)
                    && (fault == Fault::ValuesRunAway || !theory.has(Fault::ValuesRunAway))
            };
            fitting.is_strict && theories.iter().all(shows_it)
        };
        let (faults, suspects): (Vec<_>, Vec<_>) = possible.into_iter().partition(is_certain);
        explanation.faults = faults;
        explanation.suspects = suspects;
    }
    explanations
}

fn layouts(variant: &Variant) -> Vec<Layout> {
    let lambdas = variant.declared.gae_lambda.map_or(LAMBDAS.to_vec(), |lambda| vec![lambda]);
    let mut layouts = Vec::new();
    for lambda in lambdas {
        for rollout in ROLLOUTS {
            layouts.extend([false, true].map(|stores_next| Layout {
                lambda,
                rollout,
                stores_next,
            }));
        }
    }
    layouts
}

impl Fitting<'_> {
    /// The theories that fit, of the fewest faults with which any does.
    fn simplest_theories(&self) -> Vec<Theory> {
        let mut sets: Vec<Vec<Flaw>> = FLAWS.iter().map(|&flaw| vec![flaw]).collect();
        for limit in LIMITS {
            let fits: Vec<_> =
                sets.iter().filter_map(|flaws| self.best_fit(flaws, limit)).collect();
            if let Some(best) = fits.iter().map(|fit| fit.0).reduce(f64::min) {
                return fits
                    .into_iter()
                    .filter(|fit| fit.0 <= best + LEAD)
                    .map(|fit| fit.1)
                    .collect();
            }
            sets = sets.iter().flat_map(|flaws| with_a_common_flaw(flaws)).collect();
        }
        Vec::new()
    }

    fn best_fit(&self, flaws: &[Flaw], limit: f64) -> Option<(f64, Theory)> {
        let failed_first = || {
            let having =
                |has_failed| self.evidence.iter().filter(move |one| one.has_failed == has_failed);
            having(true).chain(having(false).filter(|_| self.is_strict))
        };
        let fit = |&layout: &Layout| {
            let theory = Theory { flaws: flaws.to_vec(), layout };
            let worst = failed_first().try_fold(0.0, |worst: f64, piece| {
                Some(worst.max(self.misfit(&theory, piece))).filter(|&worst| worst <= limit)
            })?;
            // A fault that changes nothing where the trainer failed is not why it failed.
            let flawless = Theory { flaws: Vec::new(), layout };
            let explains =
                |piece| self.misfit(&theory, piece) < self.misfit(&flawless, piece) - LEAD;
            self.evidence
                .iter()
                .filter(|piece| piece.has_failed)
                .any(explains)
                .then_some((worst, theory))
        };
        self.layouts.iter().filter_map(fit).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// For each failed probe, the faults that the theory needs there. One that shows only in probes
    /// that were skipped goes to the first failure.
    fn blame(&self, theory: &Theory, first_failure: usize) -> Vec<Vec<Fault>> {
        let mut blamed = vec![Vec::new(); self.evidence.len()];
        for (place, flaw) in theory.flaws.iter().enumerate() {
            let mut without = theory.clone();
            without.flaws.remove(place);
            let is_needed = |&index: &usize| {
                let piece = &self.evidence[index];
                piece.has_failed && self.misfit(&without, piece) > self.misfit(theory, piece) + LEAD
            };
            let needing: Vec<_> = (0..self.evidence.len()).filter(is_needed).collect();
            for index in if needing.is_empty() { vec![first_failure] } else { needing } {
                blamed[index].push(flaw.fault);
            }
        }
        blamed
    }

    /// The worst miss of a theory's prediction, in units of what is allowed.
    fn misfit(&self, theory: &Theory, piece: &Evidence) -> f64 {
        let mut rules = Rules::RIGHT;
        theory.flaws.iter().for_each(|flaw| (flaw.change)(&mut rules, self.scale));
        let slack = theory.flaws.iter().map(|flaw| slack(flaw.fault)).fold(0.0, f64::max);
        let outlook = piece.reference.outlook(&rules, theory.layout, &piece.values);
        if outlook.runs_away() && piece.has_grown() {
            return RUNAWAY_MISFIT;
        }
        let allowance = match self.entropy_allowance {
            allowance if allowance > 0.0 && rules.entropy_costs => -ENTROPY_COST,
            allowance => allowance,
        };
        let range = |gauge: &Gauge| {
            let readings = || outlook.values.iter().map(|values| gauge.read(values));
            (readings().fold(f64::MAX, f64::min), readings().fold(f64::MIN, f64::max))
        };
        let ranges: Vec<_> = piece.gauges.iter().map(range).collect();
        let worst = |bonus: &[f64]| {
            let miss = |((gauge, &(low, high)), scatter): ((&Gauge, &(f64, f64)), &f64)| {
                let learned = gauge.read(&piece.values) - gauge.read(bonus);
                let predicted = learned.max(low).min(high);
                let relative = RELATIVE_TOLERANCE * (predicted - gauge.truth.expected).abs();
                (learned - predicted).abs() / (TOLERANCE + relative + slack + scatter)
            };
            piece.gauges.iter().zip(&ranges).zip(&piece.scatter).map(miss).fold(0.0, f64::max)
        };
        entropy_bonuses(&outlook.entropy_steps, allowance)
            .map(|bonus| worst(&bonus))
            .fold(worst(&vec![0.0; piece.values.len()]), f64::min)
    }
}

/// Each set with one more flaw, which is common and, so that no set comes twice, later in order.
fn with_a_common_flaw(flaws: &[Flaw]) -> impl Iterator<Item = Vec<Flaw>> {
    let is_new = move |flaw: &&Flaw| {
        COMMON.contains(&flaw.fault)
            && flaws.iter().all(|other| !COMMON.contains(&other.fault) || other.fault < flaw.fault)
    };
    FLAWS.iter().filter(is_new).map(move |&flaw| [flaws, &[flaw]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Declared;
    use crate::probe::PROBES;

    fn variant(lambda: f64) -> Variant {
        let declared = Declared { gae_lambda: Some(lambda), ..Declared::default() };
        Variant { continuous: false, declared }
    }

    /// Each probe of the critic, and what the reference learns in it.
    fn learned(rules: &Rules, layout: Layout) -> Vec<(ProbeTask, Vec<f64>)> {
        let tasks = PROBES.iter().map(|probe| (probe.make)(&variant(layout.lambda)));
        let learn = |task: ProbeTask| {
            let zeros = vec![0.0; task.world.observations.len()];
            let values =
                Reference::new(&task.world).outlook(rules, layout, &zeros).values.remove(3);
            (task, values)
        };
        tasks.filter(|task| !task.gauges.is_empty()).map(learn).collect()
    }

    #[test]
    fn a_flawless_reference_learns_the_closed_forms() {
        for (lambda, stores_next) in [(0.0, true), (0.7, false), (0.95, true)] {
            let layout = Layout { lambda, rollout: 127, stores_next };
            for (task, values) in learned(&Rules::RIGHT, layout) {
                for gauge in &task.gauges {
                    let miss = (gauge.read(&values) - gauge.truth.expected).abs();
                    assert!(miss < 0.06, "{} is off by {miss} at λ = {lambda}", gauge.truth.name);
                }
            }
        }
    }

    #[test]
    fn each_fault_leaves_a_signature_of_its_own() {
        // The rollout is not one of those that are fitted.
        let layout = Layout { lambda: 0.7, rollout: 8, stores_next: false };
        // The reference has no policy, and so no entropy of its own.
        for flaw in FLAWS.iter().filter(|flaw| flaw.fault != Fault::EntropySign) {
            let mut rules = Rules::RIGHT;
            (flaw.change)(&mut rules, 3.0);
            let piece = |(task, values): (ProbeTask, Vec<f64>)| {
                let is_wrong =
                    |gauge: &Gauge| (gauge.read(&values) - gauge.truth.expected).abs() > 0.18;
                let has_failed = task.gauges.iter().any(is_wrong);
                Evidence::new(&task, &[values], has_failed)
            };
            let evidence: Vec<_> = learned(&rules, layout).into_iter().map(piece).collect();
            let explanations = explain(&evidence, &variant(0.7));
            let named: BTreeSet<_> = explanations.iter().flat_map(|one| &one.faults).collect();
            // This fault moves the one value that it moves by little, so it may go unseen.
            let is_unseen = flaw.fault == Fault::WrongTraceWeight && named.is_empty();
            let listed: BTreeSet<_> = explanations.iter().flat_map(|one| &one.suspects).collect();
            // Cutting every rollout short lowers values much as a smaller discount does.
            let is_listed_with_its_twin = flaw.fault == Fault::RolloutEndTerminal
                && named.is_empty()
                && listed == BTreeSet::from([&flaw.fault, &Fault::WrongDiscount]);
            assert!(
                is_unseen || is_listed_with_its_twin || named == BTreeSet::from([&flaw.fault]),
                "{:?}: {named:?}, or {listed:?}",
                flaw.fault
            );
        }
    }
}
