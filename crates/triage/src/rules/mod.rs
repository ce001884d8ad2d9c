//! A few short rules that hold in most failures, and in few other scenarios.
//!
//! A set of rules is worth the share of failures that it covers, less a price for the share of all
//! scenarios that it covers. Each rule comes from a beam search, and is then sought again beside the others.

mod conditions;
mod pruning;
mod regions;

pub use conditions::{Condition, Operator};

use conditions::Candidate;
use falter_causes::Region;
use falter_core::Space;
use falter_core::space::Column;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MAX_RULES: usize = 5;
const MAX_CONDITIONS: usize = 5;
const BEAM: usize = 12;
/// Weighted failures are resampled to this many of equal weight.
const FAILURES: usize = 4096;
/// The share of failures that a condition must be worth, and that a rule must.
const LEAST_CONDITION_GAIN: f64 = 0.004;
const LEAST_RULE_GAIN: f64 = 0.012;
/// The price is this over the base rate's root, and a whole rule's least lift is a multiple of it.
const PRICE: f64 = 0.3;
const LIFT_OVER_PRICE: f64 = 2.2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub text: String,
    pub conditions: Vec<Condition>,
    /// The share of random scenarios that it holds in.
    pub prevalence: f64,
}

impl Rule {
    /// The rule that holds where a region does. `None` if that reads what no column has.
    pub fn of_region(region: &Region, evidence: &Evidence) -> Option<Self> {
        let conditions = regions::conditions_of(region, evidence.columns, evidence.space)?;
        let mut rule = Self { text: region.text(evidence.space), conditions, prevalence: 0.0 };
        let covered = evidence.background.iter().filter(|row| rule.holds(row)).count();
        rule.prevalence = covered as f64 / evidence.background.len() as f64;
        Some(rule)
    }

    /// The region of a rule that [`learn`] gave.
    pub fn region(&self, evidence: &Evidence) -> Region {
        regions::region_of(&self.conditions, evidence.columns, evidence.background, evidence.space)
    }

    /// `row` has a value for each column.
    pub fn holds(&self, row: &[f64]) -> bool {
        self.conditions.iter().all(|condition| condition.holds(row))
    }
}

/// A scenario is a row, with a value for each column.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub space: &'a Space,
    pub columns: &'a [Column],
    /// Failures, with their sampling weights.
    pub failures: &'a [(Vec<f64>, f64)],
    /// Random scenarios, which need not have been run.
    pub background: &'a [Vec<f64>],
    pub base_rate: f64,
}

/// Some failures and some random scenarios, one bit each.
type Cover = [Vec<u64>; 2];

#[derive(Clone)]
struct Draft {
    candidates: Vec<usize>,
    cover: Cover,
    worth: f64,
}

struct Search {
    candidates: Vec<Candidate>,
    everything: Cover,
    totals: [f64; 2],
    /// A scenario is worth covering where it fails this many times as often as the base rate.
    price: f64,
    /// A whole rule must reach this many times the base rate.
    least_lift: f64,
    condition_price: f64,
}

fn both(a: &Cover, b: &Cover, join: fn(u64, u64) -> u64) -> Cover {
    [0, 1].map(|side| a[side].iter().zip(&b[side]).map(|(&a, &b)| join(a, b)).collect())
}

fn better(a: Draft, b: Draft) -> Draft {
    if b.worth > a.worth { b } else { a }
}

impl Search {
    /// What a rule adds to those that leave `open` uncovered. The rule is `cover` and `more`.
    /// It pays the share `charge` of the price of its breadth.
    fn worth(&self, [cover, more, open]: [&Cover; 3], conditions: usize, charge: f64) -> f64 {
        let shares = |side: usize| {
            let (mut all, mut new) = (0, 0);
            falter_nn::vectorised(
                #[inline(always)]
                || {
                    for (a, (b, open)) in cover[side].iter().zip(more[side].iter().zip(&open[side]))
                    {
                        all += u64::from((a & b).count_ones());
                        new += u64::from((a & b & open).count_ones());
                    }
                },
            );
            (all as f64 / self.totals[side], new as f64 / self.totals[side])
        };
        let ((failures, new_failures), (mass, new_mass)) = (shares(0), shares(1));
        new_failures
            - charge * self.price * new_mass
            - (charge * self.least_lift * mass - failures).max(0.0)
            - self.condition_price * conditions as f64
    }

    fn left_open(&self, rules: &[Draft]) -> Cover {
        rules
            .iter()
            .fold(self.everything.clone(), |open, rule| both(&open, &rule.cover, |a, b| a & !b))
    }

    fn best_rule(&self, others: &[Draft]) -> Option<Draft> {
        let open = self.left_open(others);
        // At the full price, a beam fills with narrow drafts before a broad one has its conditions.
        // So a second beam pays more of the price with each condition.
        let rising = |length: usize| (length as f64 / (MAX_CONDITIONS - 1) as f64).min(1.0);
        let found = [self.beam_search(&open, |_| 1.0), self.beam_search(&open, rising)];
        found.into_iter().flatten().reduce(better)
    }

    fn beam_search(&self, open: &Cover, charge_at: impl Fn(usize) -> f64) -> Option<Draft> {
        let mut beam =
            vec![Draft { candidates: Vec::new(), cover: self.everything.clone(), worth: 0.0 }];
        let mut best: Option<Draft> = None;
        for length in 1..=MAX_CONDITIONS {
            let charge = charge_at(length);
            let steps = (0..beam.len() * self.candidates.len()).into_par_iter().map(|number| {
                let (draft, candidate) =
                    (number / self.candidates.len(), number % self.candidates.len());
                (
                    self.worth(
                        [&beam[draft].cover, &self.candidates[candidate].cover, open],
                        length,
                        charge,
                    ),
                    draft,
                    candidate,
                )
            });
            let mut steps: Vec<_> = steps.collect();
            steps.sort_by(|a, b| b.0.total_cmp(&a.0));
            // Drafts that differ only in their thresholds would crowd out other ideas.
            let (mut next, mut ideas): (Vec<Draft>, Vec<Vec<_>>) = Default::default();
            for (worth, draft, candidate) in steps {
                let candidates = [&beam[draft].candidates[..], &[candidate]].concat();
                let mut idea: Vec<_> =
                    candidates.iter().map(|&one| self.candidates[one].idea()).collect();
                idea.sort_unstable();
                if idea.windows(2).all(|pair| pair[0] != pair[1]) && !ideas.contains(&idea) {
                    let cover =
                        both(&beam[draft].cover, &self.candidates[candidate].cover, |a, b| a & b);
                    next.push(self.polished(Draft { candidates, cover, worth }, open, charge));
                    ideas.push(idea);
                }
                if next.len() == BEAM {
                    break;
                }
            }
            let in_full = |draft: &Draft| Draft {
                worth: self.worth([&draft.cover, &draft.cover, open], length, 1.0),
                ..draft.clone()
            };
            best = best.into_iter().chain(next.iter().map(in_full)).reduce(better);
            beam = next;
        }
        best
    }

    /// Moves each threshold to its best place, given the other conditions.
    fn polished(&self, mut draft: Draft, open: &Cover, charge: f64) -> Draft {
        for place in 0..draft.candidates.len() {
            let others = draft.candidates.iter().enumerate().filter(|(other, _)| *other != place);
            let rest = others.fold(self.everything.clone(), |cover, (_, &one)| {
                both(&cover, &self.candidates[one].cover, |a, b| a & b)
            });
            let idea = self.candidates[draft.candidates[place]].idea();
            for (number, candidate) in
                self.candidates.iter().enumerate().filter(|(_, one)| one.idea() == idea)
            {
                let worth =
                    self.worth([&rest, &candidate.cover, open], draft.candidates.len(), charge);
                if worth > draft.worth {
                    (draft.candidates[place], draft.worth) = (number, worth);
                    draft.cover = both(&rest, &candidate.cover, |a, b| a & b);
                }
            }
        }
        draft
    }
}

/// A systematic resample, and the number of equal failures that would say as much.
fn resampled(failures: &[(Vec<f64>, f64)]) -> (Vec<&[f64]>, f64) {
    let totals = falter_core::Rng::totals(failures.iter().map(|failure| failure.1));
    let total = totals[totals.len() - 1];
    let pick = |number: usize| {
        let point = (number as f64 + 0.5) / FAILURES as f64 * total;
        &failures[totals.partition_point(|&below| below < point)].0[..]
    };
    let squares: f64 = failures.iter().map(|failure| failure.1 * failure.1).sum();
    ((0..FAILURES).map(pick).collect(), total * total / squares)
}

/// On the current rayon pool. The rule that adds most comes first.
pub fn learn(evidence: &Evidence) -> Vec<Rule> {
    let Evidence { space, columns, failures, background, base_rate } = *evidence;
    if failures.is_empty() || background.is_empty() {
        return Vec::new();
    }
    let (failing, effective) = resampled(failures);
    let random: Vec<_> = background.iter().map(Vec::as_slice).collect();
    let rows = [&failing[..], &random];
    // The rarer failures are, the tighter a rule must be to tell anything.
    let price = (PRICE / base_rate.max(1e-7).sqrt()).max(1.05);
    let search = Search {
        candidates: conditions::candidates(columns, rows),
        everything: rows.map(|rows| conditions::set_of(rows, |_| true)),
        totals: rows.map(|rows| rows.len() as f64),
        least_lift: (LIFT_OVER_PRICE * price).min(0.5 + 0.5 / base_rate),
        condition_price: LEAST_CONDITION_GAIN.max(0.5 / effective),
        price,
    };
    let mut rules: Vec<Draft> = Vec::new();
    while let Some(rule) = (rules.len() < MAX_RULES).then(|| search.best_rule(&rules)).flatten()
        && rule.worth > LEAST_RULE_GAIN.max(1.0 / effective).min(0.2)
    {
        rules.push(rule);
    }
    for _ in 0..if rules.len() > 1 { rules.len() } else { 0 } {
        let old = rules.remove(0);
        let open = search.left_open(&rules);
        let to_beat = search.worth([&old.cover, &old.cover, &open], old.candidates.len(), 1.0);
        rules.push(search.best_rule(&rules).filter(|new| new.worth > to_beat).unwrap_or(old));
    }
    let mut finished: Vec<Rule> = Vec::new();
    for draft in &rules {
        let conditions =
            draft.candidates.iter().map(|&one| search.candidates[one].condition.clone());
        // Each rule is judged where the earlier ones leave off, so that it gains nothing from theirs.
        let is_open = |row: &[f64]| !finished.iter().any(|rule| rule.holds(row));
        let open_failures: Vec<_> =
            failures.iter().filter(|(row, _)| is_open(row)).cloned().collect();
        let open_rows: Vec<_> = background.iter().filter(|row| is_open(row)).cloned().collect();
        let needed = pruning::needed(
            conditions.collect(),
            &open_failures,
            &open_rows,
            search.candidates.len(),
        );
        if !needed.is_empty() {
            let region = regions::region_of(&needed, columns, background, space);
            finished.extend(Rule::of_region(&region, evidence));
        }
    }
    finished
}
