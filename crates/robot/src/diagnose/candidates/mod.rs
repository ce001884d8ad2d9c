//! The changes that undo the usual mistakes of wiring.

mod actuation;
mod frames;
mod joints;
mod terms;

use super::{Concern, Subject};
use crate::RobotTable;
use crate::term::Term;

/// How often a change is the answer. The usual ones are tried first, and win a close call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rarity {
    Usual,
    Occasional,
    Rare,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub key: &'static str,
    /// What to do, as a clause in the imperative.
    pub change: String,
    pub table: RobotTable,
    pub rarity: Rarity,
}

/// Collects the candidates for one subject.
struct Proposals<'a> {
    subject: &'a Subject<'a>,
    list: Vec<Candidate>,
}

impl Proposals<'_> {
    fn add(
        &mut self,
        key: &'static str,
        rarity: Rarity,
        change: String,
        edit: impl FnOnce(&mut RobotTable),
    ) {
        let mut table = self.subject.table.clone();
        edit(&mut table);
        self.list.push(Candidate { key, change, table, rarity });
    }

    fn terms(&self) -> Vec<Term> {
        self.subject.table.observation.clone().unwrap_or_default()
    }

    fn add_to_terms(&mut self, rarity: Rarity, change: String, edit: impl FnOnce(&mut Vec<Term>)) {
        self.add("observation", rarity, change, |table| {
            edit(table.observation.get_or_insert_default())
        });
    }
}

/// Every change that leaves a valid table which fits the policy, in the order to try them in.
pub fn all(subject: &Subject, concerns: &[Concern]) -> Vec<Candidate> {
    let mut proposals = Proposals { subject, list: Vec::new() };
    if subject.sizes_fit() {
        actuation::propose(&mut proposals);
        joints::propose(&mut proposals);
        frames::propose(&mut proposals);
        terms::propose(&mut proposals);
    } else {
        terms::propose_sizes(&mut proposals);
    }
    let mut list = proposals.list;
    list.sort_by_cached_key(|candidate| (candidate.rarity, !answers(candidate, subject, concerns)));
    // Two tables that differ only in how they are written resolve to the same wiring.
    let identity = |subject: &Subject| format!("{:?}", subject.wiring);
    let mut seen = std::collections::HashSet::from([identity(subject)]);
    list.retain(|candidate| {
        let changed = Subject::new(&candidate.table, subject.scene, subject.policy);
        changed.is_ok_and(|changed| changed.sizes_fit() && seen.insert(identity(&changed)))
    });
    list
}

/// Whether it changes something that a check found odd.
fn answers(candidate: &Candidate, subject: &Subject, concerns: &[Concern]) -> bool {
    let term = |table: &RobotTable, place: usize| table.observation.as_ref()?.get(place).cloned();
    concerns.iter().any(|concern| {
        let changes_term = |place| term(&candidate.table, place) != term(&subject.table, place);
        concern.key == candidate.key && concern.term.is_none_or(changes_term)
    })
}
