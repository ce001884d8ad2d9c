//! The wrappers that stood between the environment and an agent in training, where they only change
//! what the agent sees and how its actions are passed on. They run as part of the agent, so the
//! environment is the plain one.

use falter_core::{Entry, Result, refuse};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The entry of a dict observation that these wrappers change.
const WRAPPED_KEY: &str = "observation";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wrapper {
    /// Appends the share of the episode that is left. `steps` is the episode's length where the
    /// environment states none. In test mode the share is always 1.
    TimeFeature { steps: u64, test_mode: bool },
    /// Replaces the observation by the last few, followed by as many actions. Both are oldest
    /// first, and zero before the episode began.
    History { horizon: usize },
    /// Passes on a running mean of the actions, in which the past has this weight.
    ActionSmoothing { coefficient: f32 },
}

impl Wrapper {
    /// The size of what the agent sees, where it is given `size` numbers.
    fn wrapped_size(&self, size: usize, actions: usize) -> usize {
        match self {
            Self::TimeFeature { .. } => size + 1,
            Self::History { horizon } => horizon * (size + actions),
            Self::ActionSmoothing { .. } => size,
        }
    }

    fn unwrapped_size(&self, size: usize, actions: usize) -> Option<usize> {
        let inner = match self {
            Self::TimeFeature { .. } => size.checked_sub(1)?,
            Self::History { horizon } => (size / horizon).checked_sub(actions)?,
            Self::ActionSmoothing { .. } => size,
        };
        (inner > 0 && self.wrapped_size(inner, actions) == size).then_some(inner)
    }

    pub fn describe(&self) -> String {
        match self {
            Self::TimeFeature { test_mode: true, .. } => "TimeFeatureWrapper (test mode)".into(),
            Self::TimeFeature { .. } => "TimeFeatureWrapper".into(),
            Self::History { horizon } => format!("HistoryWrapper ({horizon} steps)"),
            Self::ActionSmoothing { coefficient } => {
                format!("ActionSmoothingWrapper ({coefficient})")
            }
        }
    }
}

fn wrapped_entry(entries: &[Entry]) -> Option<usize> {
    entries.iter().position(|entry| entry.key.as_deref().is_none_or(|key| key == WRAPPED_KEY))
}

/// What the environment must give for the agent to see these entries through the wrappers.
pub fn unwrapped(
    wrappers: &[Wrapper],
    mut entries: Vec<Entry>,
    actions: usize,
) -> Result<Vec<Entry>> {
    for wrapper in wrappers.iter().rev() {
        let entry = wrapped_entry(&entries).map(|index| &mut entries[index]);
        match entry.map(|entry| (wrapper.unwrapped_size(entry.size, actions), entry)) {
            Some((Some(size), entry)) => entry.size = size,
            _ => refuse!(
                "the agent's observation does not fit the {} of its config.yml",
                wrapper.describe()
            ),
        }
    }
    Ok(entries)
}

/// Wrappers fitted to an environment, innermost first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wrapping {
    wrappers: Vec<Wrapper>,
    /// Where the entry that they change lies in the environment's flat observation.
    span: Range<usize>,
    actions: usize,
}

/// What the wrappers remember of one episode.
#[derive(Default)]
pub struct Past {
    steps: u64,
    /// For each wrapper, the observations and the actions that it keeps.
    observations: Vec<Vec<f64>>,
    actions: Vec<Vec<f64>>,
}

impl Wrapping {
    /// It changes `entries` from what the environment gives to what the agent sees.
    pub fn new(
        wrappers: &[Wrapper],
        entries: &mut [Entry],
        actions: usize,
        time_limit: Option<u64>,
    ) -> Self {
        let Some(index) = wrapped_entry(entries).filter(|_| !wrappers.is_empty()) else {
            return Self::default();
        };
        let start: usize = entries[..index].iter().map(|entry| entry.size).sum();
        let span = start..start + entries[index].size;
        let mut wrappers = wrappers.to_vec();
        for wrapper in &mut wrappers {
            entries[index].size = wrapper.wrapped_size(entries[index].size, actions);
            if let Wrapper::TimeFeature { steps, .. } = wrapper {
                *steps = time_limit.unwrap_or(*steps);
            }
        }
        Self { wrappers, span, actions }
    }

    pub fn is_empty(&self) -> bool {
        self.wrappers.is_empty()
    }

    pub fn begin(&self) -> Past {
        let nothing = vec![Vec::new(); self.wrappers.len()];
        Past { steps: 0, observations: nothing.clone(), actions: nothing }
    }

    /// What the agent sees of the environment's observation.
    pub fn observe(&self, observation: &[f64], past: &mut Past) -> Vec<f64> {
        let mut seen = observation[self.span.clone()].to_vec();
        for (index, wrapper) in self.wrappers.iter().enumerate() {
            match *wrapper {
                Wrapper::TimeFeature { test_mode: true, .. } => seen.push(1.0),
                Wrapper::TimeFeature { steps, .. } => {
                    seen.push(1.0 - past.steps as f64 / steps as f64)
                }
                Wrapper::History { horizon } => {
                    push_newest(&mut past.observations[index], &seen, horizon);
                    past.actions[index].resize(horizon * self.actions, 0.0);
                    seen = [&past.observations[index][..], &past.actions[index]].concat();
                }
                Wrapper::ActionSmoothing { .. } => {}
            }
        }
        [&observation[..self.span.start], &seen, &observation[self.span.end..]].concat()
    }

    /// Changes the agent's action into the one that reaches the environment.
    pub fn pass_on(&self, action: &mut [f32], past: &mut Past) {
        past.steps += 1;
        for (wrapper, kept) in self.wrappers.iter().zip(&mut past.actions).rev() {
            match *wrapper {
                Wrapper::TimeFeature { .. } => {}
                Wrapper::History { horizon } => {
                    let newest: Vec<f64> = action.iter().map(|&value| value.into()).collect();
                    push_newest(kept, &newest, horizon);
                }
                Wrapper::ActionSmoothing { coefficient } => {
                    kept.resize(action.len(), 0.0);
                    for (value, mean) in action.iter_mut().zip(kept) {
                        *value = coefficient * *mean as f32 + (1.0 - coefficient) * *value;
                        *mean = (*value).into();
                    }
                }
            }
        }
    }
}

/// Drops the oldest of `horizon` entries, and appends `newest`.
fn push_newest(history: &mut Vec<f64>, newest: &[f64], horizon: usize) {
    history.resize(horizon * newest.len(), 0.0);
    history.drain(..newest.len());
    history.extend(newest);
}
