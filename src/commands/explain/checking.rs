//! Judges rules on episodes that they were not learned from, and gives each its figures.
//!
//! The risk is the sum of its parts: each rule's prevalence times its failure rate, and what fails
//! outside every rule. A rule's share is thus always its prevalence times its lift.

use super::explanation::Checked;
use crate::findings::Risk;
use falter_core::{Rate, Result, Verdict};
use falter_triage::Estimator;
use falter_triage::rules::Rule;

/// A rule that is not confirmed, but fails this many times as often as the rest, may only have
/// lacked episodes.
const PROMISING_LIFT: f64 = 2.0;

/// A rule, with fresh random scenarios that it holds in.
pub struct Candidate {
    pub rule: Rule,
    /// The id of the run's cause that it is.
    pub cause: Option<usize>,
    /// Each episode that had a verdict: its row, and whether it failed.
    pub episodes: Vec<(Vec<f64>, bool)>,
}

/// An episode that was drawn with a known weight, after the rules were learned.
pub struct Sampled {
    pub row: Vec<f64>,
    pub weight: Option<f64>,
    pub verdict: Verdict,
}

pub struct Judgement {
    pub risk: Risk,
    pub rules: Vec<Checked>,
    /// How many rules a larger budget might have confirmed.
    pub in_doubt: u64,
}

impl Candidate {
    /// The share of its episodes that failed outside the earlier rules, and their failure rate there.
    fn beyond(&self, earlier: &[Candidate]) -> (Option<Rate>, Option<Rate>) {
        let is_new =
            |(row, _): &&(Vec<f64>, bool)| !earlier.iter().any(|other| other.rule.holds(row));
        let new = self.episodes.iter().filter(is_new).count() as u64;
        let failed =
            self.episodes.iter().filter(is_new).filter(|(_, failed)| *failed).count() as u64;
        (Rate::of(failed, self.episodes.len() as u64), Rate::of(failed, new))
    }

    fn failures(&self) -> u64 {
        self.episodes.iter().filter(|(_, failed)| *failed).count() as u64
    }

    /// The probability that a random scenario meets the rule and fails.
    fn risk(&self) -> f64 {
        self.rule.prevalence * self.failures() as f64 / self.episodes.len().max(1) as f64
    }
}

/// The probability that a random scenario fails and meets none of the rules.
fn risk_outside(candidates: &[Candidate], sampled: &[Sampled]) -> Option<Rate> {
    let mut estimator = Estimator::default();
    for Sampled { row, weight, verdict } in sampled {
        let is_covered =
            *verdict == Verdict::Fail && candidates.iter().any(|one| one.rule.holds(row));
        estimator.add(*weight, if is_covered { Verdict::Pass } else { *verdict });
    }
    estimator.estimate().map(|estimate| estimate.rate)
}

/// `overall` has seen every sampled episode, and `open_share` of random scenarios meet no candidate.
pub fn judge(
    mut candidates: Vec<Candidate>,
    sampled: &[Sampled],
    overall: &Estimator,
    open_share: f64,
) -> Result<Judgement> {
    let overall = Risk::of(overall)?;
    let elsewhere = risk_outside(&candidates, sampled);
    let to_beat = elsewhere.map_or(overall.high, |rate| overall.high.min(rate.high / open_share));
    let usual = elsewhere
        .map_or(overall.estimate, |rate| overall.estimate.min(rate.probability / open_share));
    candidates.sort_by(|a, b| b.risk().total_cmp(&a.risk()));
    let mut confirmed = Vec::new();
    let mut in_doubt = 0;
    for candidate in candidates {
        match candidate.beyond(&confirmed).1 {
            Some(rate) if rate.low > to_beat => confirmed.push(candidate),
            Some(rate) => in_doubt += u64::from(rate.probability > PROMISING_LIFT * usual),
            None => in_doubt += u64::from(candidate.episodes.is_empty()),
        }
    }
    let Some(outside) = risk_outside(&confirmed, sampled).filter(|_| !confirmed.is_empty()) else {
        return Ok(Judgement { risk: overall, rules: Vec::new(), in_doubt });
    };

    let part = |(place, candidate): (usize, &Candidate)| {
        let rate = candidate.beyond(&confirmed[..place]).0?;
        let scale = candidate.rule.prevalence;
        Some(Rate {
            probability: scale * rate.probability,
            low: scale * rate.low,
            high: scale * rate.high,
        })
    };
    let parts: Vec<Rate> = confirmed.iter().enumerate().filter_map(part).collect();
    let risk = risk_of_parts(parts.iter().copied().chain([outside]), &confirmed, sampled);
    let checked = |(candidate, added): (Candidate, &Rate)| {
        let episodes = candidate.episodes.len() as u64;
        let failure_rate = Rate::of(candidate.failures(), episodes);
        Checked {
            cause: candidate.cause,
            share: Some((candidate.risk() / risk.estimate).min(1.0)),
            added_share: Some(added.probability / risk.estimate),
            episodes,
            failures: candidate.failures(),
            failure_rate,
            lift: failure_rate.map(|rate| rate.probability / risk.estimate),
            rule: candidate.rule,
        }
    };
    let rules = confirmed.into_iter().zip(&parts).map(checked).collect();
    Ok(Judgement { risk, rules, in_doubt })
}

/// The sum of independent estimates. Their distances to each end of their intervals add as standard
/// errors do (Zou and Donner, 2008).
fn risk_of_parts(
    parts: impl Iterator<Item = Rate> + Clone,
    rules: &[Candidate],
    sampled: &[Sampled],
) -> Risk {
    let estimate = parts.clone().map(|part| part.probability).sum::<f64>().min(1.0);
    let reach = |distance: fn(Rate) -> f64| {
        parts.clone().map(|part| distance(part).powi(2)).sum::<f64>().sqrt()
    };
    let low = (estimate - reach(|part| part.probability - part.low)).max(0.0);
    let high = (estimate + reach(|part| part.high - part.probability)).min(1.0);
    let sampled_failures = sampled.iter().filter(|one| one.verdict == Verdict::Fail).count() as u64;
    Risk::of_interval(
        Rate { probability: estimate, low, high },
        (sampled.len() + rules.iter().map(|rule| rule.episodes.len()).sum::<usize>()) as u64,
        sampled_failures + rules.iter().map(Candidate::failures).sum::<u64>(),
    )
}
