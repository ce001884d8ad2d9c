//! A test's disturbances, curves, signals and rules, checked and ready to be played.

use crate::catalogue::BuiltIn;
use crate::noise::Noise;
use crate::schedule::{History, Schedule, Timing, field_named};
use crate::setup::Window;
use crate::signals::Signals;
use crate::{ActionEntry, Disturbance, InfoEntry, Playthrough, Rule, Setup};
use falter_core::space::{Curve, Domain, Role};
use falter_core::{Error, Hooks, Result, Scenario, Space, StepHook, Trial, refuse};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// It is sent whole to the workers of a Python environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The disturbances, and then the user's own fields that are curves.
    pub(crate) fields: Vec<Timed>,
    pub(crate) action_entries: Vec<ActionEntry>,
    pub(crate) action_noise_units: Vec<f64>,
    pub(crate) observation_scales: Vec<f64>,
    pub(crate) signals: Signals,
    /// Whether each episode is to bring back a [`crate::Measurement`].
    pub(crate) measures: bool,
    seconds_per_step: f64,
}

/// A field that acts during an episode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Timed {
    pub name: String,
    pub timing: Timing,
    /// `None` where Python applies it.
    pub built_in: Option<BuiltIn>,
    /// The entries of the observation or the action that it acts on.
    entries: Vec<usize>,
    /// For a choice of an entry, the one that each option names.
    options: Vec<Option<usize>>,
    /// For one that acts once, the slot that holds the time in seconds.
    moment: Option<usize>,
    /// Its value when it is off, as JSON text, since the packed form cannot hold any JSON value.
    off: String,
}

/// A field that Python applies.
#[derive(Serialize)]
pub struct External<'a> {
    pub name: &'a str,
    /// Null for one of the user's own fields.
    pub off: Value,
    pub is_curve: bool,
}

/// The steps in which a field acted: from the one after `from` steps up to the one that ends at `to`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Activity {
    pub name: String,
    pub from: u64,
    /// The same as `from` for one that acts once.
    pub to: u64,
}

impl Plan {
    /// `space` is the one that the setup has extended. `signals` and `rules` are the user's tables.
    pub fn new(
        setup: &Setup,
        space: &Space,
        signals: &Map<String, Value>,
        rules: &Map<String, Value>,
    ) -> Result<Self> {
        let offer = &setup.offer;
        let mut fields: Vec<Timed> = setup
            .disturbances
            .iter()
            .map(|one| Timed::of_disturbance(one, setup, space))
            .collect::<Result<_>>()?;
        for field in
            space.fields().iter().filter(|field| field.role == Role::Own && field.curve.is_some())
        {
            if field.curve == Some(Curve::Even) && offer.max_steps.is_none() {
                refuse!(
                    "[space] field `{}`: the episode has no step limit to spread a curve over; list \
                     the steps, as `curve = [0, 50, 100]`, or give --max-steps",
                    field.name
                );
            }
            fields.push(Timed {
                name: field.name.clone(),
                timing: Timing::new(field, &Window::default(), space, offer.max_steps)?,
                built_in: None,
                entries: Vec::new(),
                options: Vec::new(),
                moment: None,
                off: Value::Null.to_string(),
            });
        }
        let mut scales = setup.scales.clone().unwrap_or_default();
        scales.observation.resize(offer.observation_size(), 0.0);
        scales.action.resize(offer.action_entries.len(), 0.0);
        let noise_unit =
            |(entry, deviation): (&ActionEntry, f64)| entry.half_range().unwrap_or(deviation);
        Ok(Self {
            fields,
            action_entries: offer.action_entries.clone(),
            action_noise_units: offer
                .action_entries
                .iter()
                .zip(scales.action)
                .map(noise_unit)
                .collect(),
            observation_scales: scales.observation,
            signals: Signals::compile(offer, signals, rules)?,
            measures: false,
            seconds_per_step: offer.seconds_per_step.unwrap_or(1.0),
        })
    }

    /// The inverse of [`Hooks::pack`].
    pub fn unpack(packed: &[u8]) -> Result<Self> {
        postcard::from_bytes(packed).map_err(Error::input)
    }

    /// The same plan, with each episode noting a [`crate::Measurement`].
    pub fn measuring(self) -> Self {
        Self { measures: true, ..self }
    }

    /// The names of the columns of an episode's recorded signals.
    pub fn signal_names(&self) -> &[String] {
        &self.signals.names
    }

    pub fn rules(&self) -> &[Rule] {
        &self.signals.rules
    }

    /// The entries of `info` that [`Playthrough::watch`] needs, in order.
    pub fn info_entries(&self) -> &[InfoEntry] {
        &self.signals.info
    }

    /// The environment's own signals that [`Playthrough::watch`] needs, each with its position.
    pub fn supplied_signals(&self) -> &[(usize, String)] {
        &self.signals.supplied
    }

    pub fn external(&self) -> impl Iterator<Item = External<'_>> {
        self.fields.iter().filter(|field| field.built_in.is_none()).map(|field| External {
            name: &field.name,
            off: serde_json::from_str(&field.off).unwrap_or_default(),
            is_curve: field.timing.is_curve(),
        })
    }

    pub fn observation_size(&self) -> usize {
        self.observation_scales.len()
    }

    pub fn action_size(&self) -> usize {
        self.action_entries.len()
    }

    /// When each disturbance that is not off acted, in an episode of that many steps.
    pub fn activity(&self, scenario: &Scenario, steps: u64) -> Vec<Activity> {
        let of_field = |field: &Timed| {
            let window = field.timing.schedule(scenario)?.window;
            let (from, to) = match field.moment {
                Some(slot) => {
                    let step = (scenario.0[slot] / self.seconds_per_step).round() as u64;
                    (step, step)
                }
                None if window.is_empty() => return None,
                None => (window.start, window.end.min(steps)),
            };
            (from < steps).then(|| Activity { name: field.name.clone(), from, to })
        };
        self.fields.iter().filter_map(of_field).collect()
    }

    /// A ready-made disturbance, if the test has it and the scenario does not leave it off.
    pub(crate) fn active(&self, built_in: BuiltIn, scenario: &Scenario) -> Option<Active<'_>> {
        let field = self.fields.iter().find(|field| field.built_in == Some(built_in))?;
        let schedule = field.timing.schedule(scenario)?;
        Some(Active { built_in, schedule, entries: &field.entries, options: &field.options })
    }
}

impl Hooks for Plan {
    fn begin(&self, trial: &Trial) -> Box<dyn StepHook + '_> {
        Box::new(Playthrough::new(self, &trial.scenario, trial.seed))
    }

    fn pack(&self) -> Result<Vec<u8>> {
        postcard::to_allocvec(self).map_err(Error::input)
    }
}

impl Timed {
    fn of_disturbance(disturbance: &Disturbance, setup: &Setup, space: &Space) -> Result<Self> {
        let field = field_named(space, &disturbance.name)?;
        let built_in = disturbance.built_in();
        let possible =
            built_in.and_then(|built_in| built_in.entries(&setup.offer).ok()).unwrap_or_default();
        let entries = disturbance.on.clone().unwrap_or_else(|| possible.clone());
        let options: Vec<Option<usize>> = match &field.domain {
            Domain::Choice { options, .. } if built_in.is_some() => {
                options.iter().map(|option| Some(option.as_u64()? as usize)).collect()
            }
            _ => Vec::new(),
        };
        // A suite is a file that people edit.
        let mut named = entries.iter().chain(options.iter().flatten());
        if let Some(entry) = named.find(|entry| possible.binary_search(entry).is_err()) {
            refuse!("the disturbance `{}` cannot act on entry {entry}", disturbance.name);
        }
        let moment =
            disturbance.moment.as_ref().map(|name| field_named(space, name)).transpose()?;
        Ok(Self {
            name: disturbance.name.clone(),
            timing: Timing::new(field, &disturbance.window, space, setup.offer.max_steps)?,
            built_in,
            entries,
            options,
            moment: moment.map(|detail| detail.slots.start),
            off: match (&field.role, &field.curve) {
                (Role::Disturbance { off }, None) => json!(field.domain.show(off)).to_string(),
                _ => disturbance.off.to_string(),
            },
        })
    }
}

/// A ready-made disturbance in one episode.
pub(crate) struct Active<'a> {
    built_in: BuiltIn,
    pub schedule: Schedule,
    pub entries: &'a [usize],
    options: &'a [Option<usize>],
}

impl Active<'_> {
    /// Each has a stream of its own, so that changing one leaves the draws of the others as they were.
    pub fn with_noise(self, seed: u64) -> (Self, Noise) {
        let noise = Noise::new(seed, self.built_in as u64);
        (self, noise)
    }

    pub fn with_history(self) -> (Self, History) {
        let history = History::for_delays_up_to(self.schedule.peak());
        (self, history)
    }

    /// Copies the entries that it acts on.
    pub fn copy(&self, from: &[f64], to: &mut [f64]) {
        if self.entries.len() == to.len() {
            to.copy_from_slice(from);
        } else {
            self.entries.iter().for_each(|&entry| to[entry] = from[entry]);
        }
    }

    /// For a choice of an entry, the one that is chosen at this step.
    pub fn chosen_entry(&self, step: u64) -> Option<usize> {
        *self.options.get(self.schedule.at(step)? as usize)?
    }
}
