//! Which episodes of a run, or which case of a suite, the user means.

use crate::commands::shrink::exemplars;
use crate::commands::suite::Suite;
use crate::engine::StoredSpec;
use crate::findings::Causes;
use crate::spec::{Catalogue, Part, Role};
use clap::Args;
use falter_core::kind::in_words;
use falter_core::text::counted;
use falter_core::{Episode, Error, Purpose, Result, Rollout, Space, Trial, refuse};
use falter_store::Reader;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The most episodes that are filmed for a report.
const MOST_FOR_REPORT: usize = 24;
/// A run with no causes may have hundreds of kinds, and this many of them are filmed.
const KINDS_FOR_REPORT: usize = 6;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// A run's folder, or a suite
    #[arg(value_name = "RUN", required = true)]
    source: Option<PathBuf>,
    /// Show the example of the cause with this number
    #[arg(long, value_name = "N")]
    cause: Option<u64>,
    /// Show the episode with this index
    #[arg(long, value_name = "INDEX")]
    episode: Option<u64>,
    /// Of a suite, show the case with this number, counted from 1 [default: 1]
    #[arg(long, value_name = "N")]
    case: Option<u64>,
}

impl Part for Selection {
    const ROLE: Role = Role::Argument;

    fn check(&self) -> Result<()> {
        if [self.cause, self.episode, self.case].iter().flatten().count() > 1 {
            refuse!("give only one of --cause, --episode and --case");
        }
        Ok(())
    }
}

/// An episode to show.
pub struct Chosen {
    /// Such as "episode 12" or "case 2".
    pub name: String,
    pub title: String,
    pub trial: Trial,
    /// Its index, and how it went, where it is of a run.
    pub stored: Option<(u64, Rollout)>,
}

impl Selection {
    pub fn source(&self) -> Result<&Path> {
        self.source.as_deref().ok_or_else(|| Error::input("name the run or the suite to watch"))
    }

    /// Whether it names a run, and nothing in it.
    pub fn is_whole_run(&self) -> Result<bool> {
        Ok(!self.is_of_suite()? && self.cause.or(self.episode).is_none())
    }

    pub fn is_of_suite(&self) -> Result<bool> {
        let source = self.source()?;
        Ok(source.is_file() && !source.ends_with(falter_store::FILE_NAME))
    }

    /// The test that the chosen episode was played in.
    pub fn stored_test(&self, catalogue: &Catalogue) -> Result<StoredSpec> {
        let source = self.source()?;
        if self.is_of_suite()? {
            return Ok(Suite::read(source)?.stored_spec(source));
        }
        let run = Reader::open(source)?;
        let mut stored = StoredSpec::of_run(&run, catalogue)?;
        let record = self.episode.map(|index| run.episode(index)).transpose()?;
        if record.is_some_and(|record| record.agent != 0) {
            for (own, other) in [("agent", "against"), ("vecnormalize", "against_vecnormalize")] {
                stored.settings.shift_remove(own);
                let value = stored.settings.shift_remove(other);
                stored.settings.extend(value.map(|value| (own.into(), value)));
            }
            stored.identity.agents.reverse();
            stored.identity.objects.retain(|name| name != "agent");
        }
        Ok(stored.test_alone())
    }

    /// At least one. Where it names a whole run, those that stand for its failures.
    pub fn episodes(&self, space: &Space) -> Result<Vec<Chosen>> {
        let source = self.source()?;
        let place = source.display();
        if self.is_of_suite()? {
            if self.cause.or(self.episode).is_some() {
                refuse!("{place} is a suite; choose one of its cases with --case N");
            }
            return Ok(vec![case_of(source, self.case.unwrap_or(1), space)?]);
        }
        if self.case.is_some() {
            refuse!("--case is for a suite, and {place} is a run; give --cause or --episode");
        }
        let run = Reader::open(source)?;
        let read = |index: u64| run.episode(index)?.into_episode(space);
        if let Some(index) = self.episode {
            return Ok(vec![Chosen::of(read(index)?, None)]);
        }
        let mut causes = Causes::of_run(&run)?;
        if let Some(id) = self.cause {
            let count = causes.len() as u64;
            causes.retain(|cause| cause.id as u64 == id);
            match causes.first() {
                None if count == 0 => refuse!(
                    "{place} lists no causes; give --episode. `falter export --failures` has the indices"
                ),
                None => refuse!("{place} has no cause {id}; it has {}", counted(count, "cause")),
                Some(cause) if cause.example.is_none() => refuse!("cause {id} has no example"),
                Some(_) => {}
            }
        }
        let mut chosen = Vec::new();
        for cause in causes.iter().take(MOST_FOR_REPORT) {
            let title = format!("Cause {}: {}", cause.id, cause.text);
            let example = cause.example.map(read).transpose()?;
            chosen.extend(example.map(|episode| Chosen::of(episode, Some(title))));
        }
        if chosen.is_empty() {
            let of_kinds = exemplars(&run, space)?.into_iter().take(KINDS_FOR_REPORT);
            chosen.extend(of_kinds.map(|exemplar| Chosen::of(exemplar.episode, None)));
        }
        if chosen.is_empty() {
            refuse!("{place} holds no failure; name an episode with --episode");
        }
        Ok(chosen)
    }
}

impl Chosen {
    fn of(Episode { index, trial, rollout }: Episode, title: Option<String>) -> Self {
        Self {
            name: format!("episode {index}"),
            title: title.unwrap_or(format!("Episode {index}")),
            // The stored test has been given this episode's agent as its only one.
            trial: Trial { agent: 0, ..trial },
            stored: Some((index, rollout)),
        }
    }
}

fn case_of(path: &Path, number: u64, space: &Space) -> Result<Chosen> {
    let cases = Suite::read(path)?.cases;
    let Some(case) = number.checked_sub(1).and_then(|place| cases.get(place as usize)) else {
        let count = counted(cases.len() as u64, "case");
        refuse!("{} has no case {number}; it has {count}, counted from 1", path.display());
    };
    let place = |cause: Error| cause.at(format!("{}: case {number}", path.display()));
    let scenario = space.parse(&case.scenario).map_err(place)?;
    Ok(Chosen {
        name: format!("case {number}"),
        title: format!("Case {number}: {}", case.cause.clone().unwrap_or(in_words(&case.kind))),
        trial: Trial::new(scenario, case.seed().map_err(place)?, Purpose::Given),
        stored: None,
    })
}
