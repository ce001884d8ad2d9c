//! Picks the few failures of a run that stand for the rest: one of each kind, and one of each cause.

use crate::findings::Causes;
use falter_causes::{Attribution, Region};
use falter_core::{Episode, Result, Space};
use falter_store::Reader;
use falter_triage::complexity;
use std::collections::{HashMap, HashSet};

pub struct Exemplar {
    pub episode: Episode,
    /// The id of the cause that it stands for. `None` if it stands for its kind alone.
    pub cause: Option<usize>,
}

/// The best failure so far of one kind and one cause.
struct Entry {
    episode: Episode,
    cause: Option<usize>,
    /// Whether it meets the conditions of another cause too, or not quite those of its own.
    is_mixed: bool,
    complexity: f64,
}

impl Entry {
    fn kind(&self) -> &Option<String> {
        &self.episode.rollout.kind
    }
}

/// They are in the order that their kinds were found. A cause's failure stands for its kind too.
pub fn exemplars(run: &Reader, space: &Space) -> Result<Vec<Exemplar>> {
    let (causes, regions): (Vec<_>, Vec<_>) = Causes::regions_in(run, space)?.into_iter().unzip();
    let entries = best_failures(run, space, &Attribution::new(&causes, space)?, &regions)?;
    let best = |wanted: &dyn Fn(&Entry) -> bool, rank: &dyn Fn(&Entry) -> [bool; 2]| {
        let places = (0..entries.len()).filter(|&place| wanted(&entries[place]));
        places.min_by(|&a, &b| {
            let [a, b] = [&entries[a], &entries[b]];
            rank(a).cmp(&rank(b)).then(a.complexity.total_cmp(&b.complexity))
        })
    };

    let mut chosen = HashMap::new();
    let mut kinds = HashSet::new();
    for cause in &causes {
        let is_its = |entry: &Entry| entry.cause == Some(cause.id);
        if let Some(place) = best(&is_its, &|entry| [entry.is_mixed, kinds.contains(entry.kind())])
        {
            kinds.insert(entries[place].kind());
            chosen.insert(place, Some(cause.id));
        }
    }
    let mut of_kinds: HashMap<_, usize> = HashMap::new();
    for (place, entry) in entries.iter().enumerate().filter(|(_, own)| !kinds.contains(own.kind()))
    {
        let simplest = of_kinds.entry(entry.kind()).or_insert(place);
        if entry.complexity < entries[*simplest].complexity {
            *simplest = place;
        }
    }
    chosen.extend(of_kinds.into_values().map(|place| (place, None)));

    let exemplar = |(place, entry): (usize, Entry)| {
        Some(Exemplar { cause: *chosen.get(&place)?, episode: entry.episode })
    };
    Ok(entries.into_iter().enumerate().filter_map(exemplar).collect())
}

fn best_failures(
    run: &Reader,
    space: &Space,
    attribution: &Attribution,
    regions: &[Region],
) -> Result<Vec<Entry>> {
    let mut places = HashMap::new();
    let mut entries: Vec<Entry> = Vec::new();
    run.for_each(true, |record| {
        if record.agent != 0 {
            return Ok(());
        }
        let episode = record.into_episode(space)?;
        let (scenario, start) = (&episode.trial.scenario, &episode.rollout.start);
        let met = regions.iter().filter(|region| region.holds(space, scenario, start)).count();
        let cause = attribution.cause_of(scenario, start);
        let new = Entry {
            cause,
            is_mixed: cause.is_some() && met != 1,
            complexity: complexity(space, scenario),
            episode,
        };
        let place = *places.entry((new.kind().clone(), cause)).or_insert(entries.len());
        match entries.get_mut(place) {
            Some(old) if (new.is_mixed, new.complexity) < (old.is_mixed, old.complexity) => {
                *old = new
            }
            Some(_) => {}
            None => entries.push(new),
        }
        Ok(())
    })?;
    Ok(entries)
}
