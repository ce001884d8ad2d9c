//! A plan in one episode. Native and Python environments both step through this.

use crate::actions::ActionDisturber;
use crate::formula::Inputs;
use crate::observations::ObservationDisturber;
use crate::schedule::Schedule;
use crate::signals::Monitor;
use crate::{Measurement, Plan};
use falter_core::{Rollout, Scenario, StepHook, Trajectory, Transition};
use serde_json::{Map, Value, json};

pub struct Playthrough<'a> {
    plan: &'a Plan,
    observations: Option<ObservationDisturber<'a>>,
    actions: Option<ActionDisturber<'a>>,
    /// The fields that Python applies and that change during this episode.
    external: Vec<(&'a str, Schedule)>,
    monitor: Monitor<'a>,
    measurement: Option<Box<Measurement>>,
    /// What the agent chose at this step and at the one before.
    action: Vec<f64>,
    previous_action: Vec<f64>,
    /// A native action in double precision, while it is disturbed.
    widened_action: Vec<f64>,
    /// Each is counted apart, so that a caller may leave out the calls that it has no need of.
    observations_seen: u64,
    actions_seen: u64,
    steps_watched: u64,
}

impl<'a> Playthrough<'a> {
    pub fn new(plan: &'a Plan, scenario: &Scenario, seed: u64) -> Self {
        let external = plan
            .fields
            .iter()
            .filter(|field| field.built_in.is_none() && field.timing.varies_in_time());
        Self {
            plan,
            observations: ObservationDisturber::new(plan, scenario, seed),
            actions: ActionDisturber::new(plan, scenario, seed),
            external: external
                .filter_map(|field| Some((field.name.as_str(), field.timing.schedule(scenario)?)))
                .collect(),
            monitor: Monitor::new(&plan.signals),
            measurement: plan.measures.then(Box::default),
            action: Vec::new(),
            previous_action: Vec::new(),
            widened_action: Vec::new(),
            observations_seen: 0,
            actions_seen: 0,
            steps_watched: 0,
        }
    }

    pub fn changes_observations(&self) -> bool {
        self.observations.is_some()
    }

    pub fn changes_actions(&self) -> bool {
        self.actions.is_some()
    }

    pub fn is_measuring(&self) -> bool {
        self.measurement.is_some()
    }

    /// Whether `watch` needs [`Self::disturb_action`] to have been called for the step.
    pub fn reads_actions(&self) -> bool {
        self.plan.signals.reads_actions || self.is_measuring()
    }

    /// Whether `watch` does anything.
    pub fn watches(&self) -> bool {
        !self.plan.signals.names.is_empty() || self.is_measuring()
    }

    /// The value after that many steps of each field that Python applies and that varies in time.
    /// It is `None` outside the field's window.
    pub fn external_values(&self, step: u64) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.external.iter().map(move |(name, schedule)| (*name, schedule.at(step)))
    }

    /// Turns the agent's action into the one that the environment gets.
    pub fn disturb_action(&mut self, action: &mut [f64]) {
        if self.reads_actions() {
            std::mem::swap(&mut self.action, &mut self.previous_action);
            self.action.clear();
            self.action.extend_from_slice(action);
            if self.actions_seen == 0 {
                self.previous_action.clone_from(&self.action);
            }
        }
        if let Some(disturber) = &mut self.actions {
            disturber.apply(self.actions_seen, action);
        }
        self.actions_seen += 1;
    }

    /// Adds the rules' results to an episode's notes, and the measurement if one was asked for.
    pub fn note(&mut self, notes: &mut Map<String, Value>) {
        self.monitor.judge(notes);
        if let Some(measurement) = &self.measurement {
            notes.insert(Measurement::NOTE.into(), json!(measurement));
        }
    }
}

impl StepHook for Playthrough<'_> {
    fn change_observation(&mut self, observation: &mut [f64]) {
        if let Some(measurement) = &mut self.measurement {
            measurement.add_observation(observation);
        }
        if let Some(disturber) = &mut self.observations {
            disturber.apply(self.observations_seen, observation);
        }
        self.observations_seen += 1;
    }

    fn change_action(&mut self, action: &mut [f32]) {
        if !self.changes_actions() && !self.reads_actions() {
            return;
        }
        let mut widened = std::mem::take(&mut self.widened_action);
        widened.clear();
        widened.extend(action.iter().map(|&value| f64::from(value)));
        self.disturb_action(&mut widened);
        action.iter_mut().zip(&widened).for_each(|(narrow, &wide)| *narrow = wide as f32);
        self.widened_action = widened;
    }

    fn reads_observations(&self) -> bool {
        self.plan.signals.reads_observations
    }

    fn watch(&mut self, transition: &Transition) {
        self.steps_watched += 1;
        if let Some(measurement) = &mut self.measurement {
            measurement.add_step(&self.action, transition.reward);
        }
        self.monitor.add(&Inputs {
            transition,
            action: &self.action,
            previous_action: &self.previous_action,
            action_entries: &self.plan.action_entries,
            step: self.steps_watched,
        });
    }

    fn finish(&mut self, rollout: &mut Rollout) {
        self.note(&mut rollout.notes);
    }

    fn signals(&self) -> Option<Trajectory> {
        self.monitor.record()
    }
}
