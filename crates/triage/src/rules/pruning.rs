//! Drops the conditions that chance alone could have suggested.

use super::conditions::Condition;

/// A condition must raise the log-likelihood by this much more than the logarithm of the number of
/// conditions that it was chosen from, which is about what the best of so many gains by chance.
const MARGIN: f64 = 1.5;

/// The conditions that each set the failures apart, among the scenarios that meet the others.
/// `candidates` is how many conditions these were chosen from.
pub fn needed(
    mut conditions: Vec<Condition>,
    failures: &[(Vec<f64>, f64)],
    background: &[Vec<f64>],
    candidates: usize,
) -> Vec<Condition> {
    let least = libm::log(candidates.max(1) as f64) + MARGIN;
    loop {
        let gains = (0..conditions.len())
            .map(|place| (gain(&conditions, place, failures, background), place));
        match gains.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((gain, weakest)) if gain < least => conditions.remove(weakest),
            _ => return conditions,
        };
    }
}

/// The log-likelihood ratio for failures meeting one condition more often than random scenarios do,
/// where both meet the other conditions: n × KL(their share ‖ that of random scenarios).
fn gain(
    conditions: &[Condition],
    place: usize,
    failures: &[(Vec<f64>, f64)],
    background: &[Vec<f64>],
) -> f64 {
    let meets_others = |row: &[f64]| {
        conditions
            .iter()
            .enumerate()
            .all(|(other, condition)| other == place || condition.holds(row))
    };
    let mut weight = 0.0;
    let mut weight_within = 0.0;
    let mut squares = 0.0;
    for (row, own) in failures.iter().filter(|(row, _)| meets_others(row)) {
        weight += own;
        squares += own * own;
        weight_within += if conditions[place].holds(row) { *own } else { 0.0 };
    }
    let others: Vec<_> = background.iter().filter(|row| meets_others(row)).collect();
    let within = others.iter().filter(|row| conditions[place].holds(row)).count();
    // Half a scenario on each side keeps the share away from 0 and 1.
    let expected = (within as f64 + 0.5) / (others.len() as f64 + 1.0);
    let found = weight_within / weight;
    if weight == 0.0 || found <= expected {
        return 0.0;
    }
    let term = |own: f64, usual: f64| if own > 0.0 { own * libm::log(own / usual) } else { 0.0 };
    // Kish's count: so many failures of equal weight would say as much.
    let count = weight * weight / squares;
    count * (term(found, expected) + term(1.0 - found, 1.0 - expected))
}
