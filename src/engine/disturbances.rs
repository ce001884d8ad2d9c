//! Resolves a test's disturbances, signals and rules against its environment, before any episode.

use crate::session::Context;
use crate::spec::{EnvSettings, Parts, Resolved, Test, Workers};
use falter_core::{FailureRule, Result, Space, text};
use falter_disturb::{Offer, Plan};
use falter_sim::Environment;
use serde_json::json;

/// What acts or watches at each step of a test's episodes.
#[derive(Clone)]
pub struct Disturbances {
    pub resolved: Resolved,
    pub plan: Plan,
    test: Test,
}

impl Disturbances {
    /// The test's space, and its disturbances unless it has no disturbance, curve, signal or rule.
    /// An environment in Python is made once to ask it, unless a stored test has the answers.
    pub(super) fn resolve(env: &EnvSettings, context: &Context) -> Result<(Space, Option<Self>)> {
        let mut test = Test { env: env.clone(), ..Test::take(&context.spec().merged())? };
        let own_space = env.own_space()?;
        let request = env.disturb.clone().unwrap_or_default();
        let stored = EnvSettings::take(&context.spec().merged())?.resolved.or(env.resolved.clone());
        let is_plain = request.is_empty()
            && test.episode.signals.is_empty()
            && test.episode.rules.is_empty()
            && own_space.fields().iter().all(|field| field.curve.is_none());
        if is_plain && stored.is_none() {
            return Ok((env.declared_space()?, None));
        }
        let resolved = match stored {
            Some(stored) if stored.request == request => stored,
            // What was measured still holds where only the choice of disturbances has changed.
            stored => {
                let offer = offer_of(&test, &own_space, context)?;
                let mut setup =
                    context.heeding(|warnings| request.resolve(offer, &own_space, warnings))?;
                let stored = stored.unwrap_or_default();
                setup.scales.clone_from(&stored.setup.scales);
                Resolved { request, setup, ..stored }
            }
        };
        test.env.resolved = Some(resolved.clone());
        let space = test.env.declared_space()?;
        let disturbances = Self::new(test, resolved, &space, context)?;
        Ok((space, Some(disturbances)))
    }

    /// Also keeps `resolved` among the settings that the command stores.
    fn new(test: Test, resolved: Resolved, space: &Space, context: &Context) -> Result<Self> {
        let plan = Plan::new(&resolved.setup, space, &test.episode.signals, &test.episode.rules)?;
        context.settle(Resolved::KEY, json!(resolved));
        Ok(Self { resolved, plan, test })
    }

    /// The same with what nominal episodes have shown.
    pub(super) fn with(
        &self,
        resolved: Resolved,
        space: &Space,
        context: &Context,
    ) -> Result<Self> {
        Self::new(self.test.clone(), resolved, space, context)
    }

    pub(super) fn env_name(&self) -> &str {
        self.test.env.name().unwrap_or_default()
    }

    /// Whether the user has said what a failure is, in any way.
    pub(super) fn is_judged_by_user(&self, context: &Context) -> Result<bool> {
        Ok(self.test.episode.failure_rule()?.has_condition()
            || !self.test.episode.rules.is_empty()
            || context.host.objects().iter().any(|name| name == "failure"))
    }

    /// The user's `[failure]` table, with the chosen conditions where it has none.
    pub(super) fn failure_rule(&self, context: &Context) -> Result<FailureRule> {
        let mut table = self.test.episode.failure.clone();
        let chosen = self.resolved.nominal.as_ref().and_then(|nominal| nominal.chosen_rule.clone());
        if !self.is_judged_by_user(context)? {
            table.extend(chosen.unwrap_or_default());
        }
        text::from_table(&table.into())
    }
}

/// What the test's environment has that can be disturbed or watched.
pub fn offer_of(test: &Test, own_space: &Space, context: &Context) -> Result<Offer> {
    match test.env.native()? {
        Some(native) => Ok(native_offer(native)),
        None => context.host.offer(test, &Workers::take(&context.spec().merged())?, own_space),
    }
}

fn native_offer(native: &Environment) -> Offer {
    Offer {
        seconds_per_step: native.seconds_per_step,
        max_steps: Some(native.max_steps.into()),
        signals: native.state_names.iter().map(ToString::to_string).collect(),
        ..Offer::of_interface(&(native.interface)())
    }
}
