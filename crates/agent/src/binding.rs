//! Fits an agent to an environment's observations and actions, or says why it does not fit.

use crate::agent::Output;
use crate::head::{Head, Reading};
use crate::input::{Coding, Input};
use crate::options::{as_released, unused};
use crate::wrappers::Wrapping;
use crate::{Agent, Options, Policy};
use falter_core::{ActionSpace, Entry, Interface, Result, Warning, refuse, text};
use falter_nn::Activation;

/// What Stable-Baselines3's HER joined before it had dict observations.
pub const GOAL_KEYS: [&str; 2] = ["observation", "desired_goal"];

impl Agent {
    pub fn bind(
        &self,
        env: &Interface,
        options: &Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Policy> {
        let mut seen = env.observation.clone();
        let wrapping =
            Wrapping::new(&self.wrappers, &mut seen, env.action.size(), options.time_limit);
        let Some(inputs) = self.locate_inputs(&seen, options, warnings)? else {
            let advice = match self.wrappers[..] {
                [] => "",
                _ => ". If it already has the wrappers of the agent's config.yml, pass --wrapped",
            };
            refuse!(
                "the agent observes {}, but the environment gives {}{advice}",
                Entry::describe(&self.entries),
                Entry::describe(&env.observation)
            );
        };
        let head = self.head_for(&env.action, options, warnings)?;
        head.check(self.network.outputs())?;
        let observation_size = env.observation.iter().map(|entry| entry.size).sum();
        Ok(Policy {
            observation_size,
            wrapping,
            inputs,
            frames: self.frames,
            network: self.network.clone(),
            head,
        })
    }

    /// The policy for observations in the agent's own layout, with no environment.
    pub fn standalone(&self) -> Result<Policy> {
        let outputs = self.network.outputs();
        let action = match &self.output {
            Output::Stated(head) => head.space.clone(),
            Output::Unstated { argmax: true, .. } => ActionSpace::Discrete(outputs),
            Output::Unstated { .. } => ActionSpace::symmetric(outputs, f32::MAX),
        };
        self.bind(
            &Interface { observation: self.entries(), action },
            &Options::default(),
            &mut Vec::new(),
        )
    }

    /// The inputs with their places in the flat observation. `None` if they do not fit it.
    fn locate_inputs(
        &self,
        given: &[Entry],
        options: &Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Vec<Input>>> {
        let is_dict = given.iter().any(|entry| entry.key.is_some());
        let mut inputs = match &self.inputs[..] {
            [flat] if is_dict && flat.entry.key.is_none() => {
                let namesake =
                    self.input_name.as_ref().map(|name| Entry::keyed(name, flat.entry.size));
                match namesake
                    .filter(|entry| given.contains(entry) && options.observation_keys.is_empty())
                {
                    Some(entry) => vec![Input::new(entry, flat.coding.clone())],
                    None => split(flat, given, options, warnings)?,
                }
            }
            all => {
                options.warn_of_unused_keys(warnings);
                all.to_vec()
            }
        };
        let total = |entries: &[Entry]| entries.iter().map(|entry| entry.size).sum::<usize>();
        // A flat observation for an agent that takes a dict has no known order.
        let mut fits =
            is_dict || matches!(&self.inputs[..], [only] if only.entry.size == total(given));
        for input in inputs.iter_mut().filter(|_| is_dict) {
            match given.iter().position(|entry| *entry == input.entry) {
                Some(index) => input.offset = total(&given[..index]),
                None => fits = false,
            }
        }
        Ok(fits.then_some(inputs))
    }

    fn head_for(
        &self,
        space: &ActionSpace,
        options: &Options,
        warnings: &mut Vec<Warning>,
    ) -> Result<Head> {
        let is_box = |space: &ActionSpace| matches!(space, ActionSpace::Box { .. });
        match &self.output {
            Output::Stated(head) if head.space == *space => Ok(head.clone()),
            Output::Stated(head)
                if is_box(&head.space) && is_box(space) && head.space.size() == space.size() =>
            {
                let message = format!(
                    "the agent was trained to act in {}, and does so here, but the environment takes {space}",
                    head.space
                );
                warnings.push(Warning::new("action-bounds-differ", message));
                Ok(head.clone())
            }
            Output::Stated(head) => {
                refuse!("the agent acts in {}, but the environment takes {space}", head.space)
            }
            Output::Unstated { argmax: true, .. } if !matches!(space, ActionSpace::Discrete(_)) => {
                refuse!("the agent picks one discrete action, but the environment takes {space}")
            }
            Output::Unstated { noise, .. } => {
                let ends_in = |activation| self.network.ends_in(activation);
                let reading = if options.rescales(ends_in(Activation::Tanh), space, warnings)? {
                    Reading::Rescaled
                } else if options.reads_probabilities(ends_in(Activation::Sigmoid), space, warnings)
                {
                    Reading::Probabilities
                } else {
                    Reading::Direct
                };
                Ok(Head { space: space.clone(), reading, noise: noise.clone() })
            }
        }
    }
}

impl Options {
    /// Whether a network's outputs are to be stretched from ±1 to the bounds of `space`.
    pub fn rescales(
        &self,
        ends_in_tanh: bool,
        space: &ActionSpace,
        warnings: &mut Vec<Warning>,
    ) -> Result<bool> {
        let bounded = matches!(space, ActionSpace::Box { low, high }
            if low.iter().chain(high).all(|bound| bound.abs() < f32::MAX));
        match self.rescale_actions {
            Some(true) if !bounded => {
                refuse!("--rescale-actions needs bounded real actions, not {space}")
            }
            Some(false) if !matches!(space, ActionSpace::Box { .. }) => {
                warnings.push(unused("--rescale-actions", "the actions are not real numbers"));
                Ok(false)
            }
            Some(choice) => Ok(choice),
            None if ends_in_tanh
                && bounded
                && *space != ActionSpace::symmetric(space.size(), 1.0) =>
            {
                let message = format!(
                    "the graph ends in tanh, so its outputs are stretched from ±1 to {space}. \
                     Set --rescale-actions to true to confirm that, or to false to use them as they are"
                );
                warnings.push(Warning::new("actions-rescaled", message));
                Ok(true)
            }
            None => Ok(false),
        }
    }

    /// Whether a network's outputs are the probabilities of binary actions, and not their logits.
    pub fn reads_probabilities(
        &self,
        ends_in_sigmoid: bool,
        space: &ActionSpace,
        warnings: &mut Vec<Warning>,
    ) -> bool {
        let are_probabilities = ends_in_sigmoid && matches!(space, ActionSpace::MultiBinary(_));
        if are_probabilities && self.released {
            warnings.push(as_released("the graph's probabilities are read as logits"));
        }
        are_probabilities && !self.released
    }

    /// For an agent and an environment between which no entries are joined.
    pub(crate) fn warn_of_unused_keys(&self, warnings: &mut Vec<Warning>) {
        if !self.observation_keys.is_empty() {
            let reason =
                "it is for an agent with one flat input in an environment with dict observations";
            warnings.push(unused("--observation-keys", reason));
        }
    }

    /// The entries of a dict observation that a flat input of `size` numbers joins, in order.
    pub(crate) fn joined_entries(
        &self,
        size: usize,
        given: &[Entry],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Entry>> {
        let keys: Vec<&str> = given.iter().filter_map(|entry| entry.key.as_deref()).collect();
        let find =
            |key: &str| given.iter().find(|entry| entry.key.as_deref() == Some(key)).cloned();
        let fits =
            |entries: &Vec<Entry>| entries.iter().map(|entry| entry.size).sum::<usize>() == size;
        let mut named = Vec::new();
        for key in &self.observation_keys {
            match find(key) {
                Some(entry) => named.push(entry),
                None => refuse!("--observation-keys: {}", text::unknown("key", key, &keys)),
            }
        }
        let usual = [Some(given.to_vec()), GOAL_KEYS.into_iter().map(find).collect()];
        let orders =
            if named.is_empty() { usual.into_iter().flatten().collect() } else { vec![named] };
        let Some(entries) = orders.into_iter().find(fits) else {
            refuse!(
                "the agent observes {size} numbers, but the environment gives {}. If it takes some \
                 of these joined, name them with --observation-keys",
                Entry::describe(given)
            );
        };
        if self.observation_keys.is_empty() && given.len() > 1 {
            let message = format!(
                "the agent takes a flat input, and is given {} in that order. --observation-keys \
                 confirms or changes it",
                Entry::describe(&entries)
            );
            warnings.push(Warning::new("observation-order", message));
        }
        Ok(entries)
    }
}

/// One flat input as several, each reading an entry of a dict observation.
fn split(
    flat: &Input,
    given: &[Entry],
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Input>> {
    let mut first = 0;
    let part = |entry: Entry| {
        let span = first..first + entry.size;
        first = span.end;
        let coding = match &flat.coding {
            Coding::Plain => Coding::Plain,
            Coding::OneHot(counts) => Coding::OneHot(counts[span].to_vec()),
            Coding::Normalised { mean, spread, clip } => Coding::Normalised {
                mean: mean[span.clone()].to_vec(),
                spread: spread[span].to_vec(),
                clip: *clip,
            },
        };
        Input::new(entry, coding)
    };
    Ok(options.joined_entries(flat.entry.size, given, warnings)?.into_iter().map(part).collect())
}
