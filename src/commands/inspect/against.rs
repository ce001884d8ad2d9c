//! `inspect A --against B`: is the export the same policy?

use super::acting::{flat_observation, layout_of};
use crate::engine::load_agent;
use crate::session::Context;
use crate::spec::{AgentSettings, Edition};
use falter_agent::difference::{self, Contender, Difference, Episodes, Probes};
use falter_agent::{Agent, Loaded, Policy, Scaling, Workspace};
use falter_core::{ActionSpace, Entry, Error, Interface, Result, Warning, episode_seed, refuse};
use serde_json::{Map, Value, json};

/// An agent that is to be compared. `agent` is `None` where only Python can run it.
struct Side<'a> {
    settings: &'a AgentSettings,
    name: &'a str,
    agent: Option<Box<Agent>>,
    /// The size of its flat observation, if its file says.
    size: Option<usize>,
    warnings: Vec<Warning>,
}

impl<'a> Side<'a> {
    fn load(settings: &'a AgentSettings) -> Result<Self> {
        let loaded = load_agent(settings, Edition::CURRENT)?.map(|(loaded, _)| loaded);
        let warnings = loaded.as_ref().map_or(Vec::new(), |loaded| loaded.warnings().to_vec());
        let (size, agent) = match loaded {
            Some(Loaded::Native(agent)) => (Some(total(&agent.entries())), Some(agent)),
            Some(Loaded::Graph { wiring, .. }) => {
                (wiring.observed.iter().map(|input| input.1).sum(), None)
            }
            None => (None, None),
        };
        Ok(Self { settings, name: settings.name()?, agent, size, warnings })
    }

    /// It picks one of the other agent's discrete actions where it only has scores for them.
    fn policy(
        &mut self,
        layout: &[Entry],
        discrete: Option<&ActionSpace>,
    ) -> Result<Option<Policy>> {
        let Some(agent) = &self.agent else { return Ok(None) };
        let own = agent.standalone()?.action_space().clone();
        let interface =
            Interface { observation: layout.to_vec(), action: discrete.cloned().unwrap_or(own) };
        let options = self.settings.options(Edition::CURRENT);
        let policy = agent.bind(&interface, &options, &mut self.warnings);
        policy.map(Some).map_err(|cause| cause.at(self.name))
    }
}

fn total(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.size).sum()
}

/// `observations`, if there are any, are one episode. Otherwise both agents are given random ones.
pub fn compare(
    agents: [&AgentSettings; 2],
    observations: &[Value],
    seed: u64,
    context: &Context,
) -> Result<Difference> {
    let mut sides = [Side::load(agents[0])?, Side::load(agents[1])?];
    let layout = layout(&sides, observations)?;
    let natives = || sides.iter().filter_map(|side| side.agent.as_deref());
    let spaces = natives().map(|agent| Ok(agent.standalone()?.action_space().clone()));
    let spaces: Vec<ActionSpace> = spaces.collect::<Result<_>>()?;
    let discrete = spaces.iter().find(|space| !matches!(space, ActionSpace::Box { .. }));
    // A scaling is in the order of the agent's own entries.
    let scaling = |agent: &Agent| {
        let entries = agent.entries();
        let is_in_order =
            entries == layout || (entries.len() == 1 && total(&entries) == total(&layout));
        agent.scaling().filter(|_| is_in_order)
    };
    let probes = if observations.is_empty() {
        let known = natives().filter_map(scaling).max_by_key(|own| (own.shifts(), own.scales()));
        Probes::random(&known.unwrap_or(Scaling::identity(total(&layout))), seed)
    } else {
        let flat = (1..).zip(observations).map(|(number, observation)| {
            flat_observation(observation, &layout)
                .map_err(|cause| cause.at(format!("observation {number}")))
        });
        Probes::given(flat.collect::<Result<_>>()?)
    };

    let policies = [sides[0].policy(&layout, discrete)?, sides[1].policy(&layout, discrete)?];
    warn_of_both(&sides, context);
    let players = [0, 1].map(|index| {
        let (side, policy, layout) = (&sides[index], &policies[index], &layout);
        move |episodes: &Episodes| {
            let actions = match policy {
                Some(policy) => play_natively(policy, episodes, seed),
                None => play_in_python(side.settings, layout, episodes, seed, context)?,
            };
            if actions.iter().flatten().flatten().any(|value| !value.is_finite()) {
                refuse!("an action of {} is not a number. Give it real observations with --observations", side.name);
            }
            Ok(actions)
        }
    });
    let contenders = [0, 1].map(|index| Contender {
        name: sides[index].name,
        play: &players[index],
        scaling: sides[index].agent.as_deref().and_then(scaling),
        layers: sides[index].agent.as_deref().map(Agent::layers),
    });
    difference::compare(contenders.each_ref(), &probes)
}

/// The entries of the observations that both agents are given.
fn layout(sides: &[Side; 2], observations: &[Value]) -> Result<Vec<Entry>> {
    let mut entries = sides.iter().filter_map(|side| Some(side.agent.as_ref()?.entries()));
    let keyed = entries.find(|entries| entries.iter().any(|entry| entry.key.is_some()));
    match (observations.first(), keyed, sides.each_ref().map(|side| side.size)) {
        (Some(first @ Value::Object(_)), ..) | (Some(first), None, _) => layout_of(first),
        (_, Some(keyed), _) => Ok(keyed),
        (None, None, [Some(first), Some(second)]) if first != second => {
            refuse!("{} observes {first} numbers, and {} observes {second}", sides[0].name, sides[1].name)
        }
        (None, None, [first, second]) => first.or(second).map(|size| vec![Entry::plain(size)]).ok_or_else(|| {
            Error::input("neither agent states what it observes, so give observations with --observations")
        }),
    }
}

/// The agents share their options, so one is unused only if neither agent has a use for it.
fn warn_of_both(sides: &[Side; 2], context: &Context) {
    let flag = |warning: &Warning| {
        (warning.code == "setting-unused")
            .then(|| warning.message.split(' ').next().map(String::from))
    };
    for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
        for warning in &side.warnings {
            if flag(warning).is_none()
                || other.warnings.iter().any(|own| flag(own) == flag(warning))
            {
                context.warn(Warning::new(
                    &warning.code,
                    format!("{}: {}", side.name, warning.message),
                ));
            }
        }
    }
}

fn play_natively(policy: &Policy, episodes: &Episodes, seed: u64) -> Episodes {
    let mut workspace = Workspace::default();
    let mut action = vec![0.0; policy.action_size()];
    let play = |(index, episode): (u64, &Vec<Vec<f64>>)| {
        let mut memory = [policy.begin(episode_seed(seed, index))];
        let act = |observation: &Vec<f64>| {
            policy.act(observation, &mut memory, &mut action, &mut workspace);
            action.iter().map(|&value| f64::from(value)).collect()
        };
        episode.iter().map(act).collect()
    };
    (0..).zip(episodes).map(play).collect()
}

fn play_in_python(
    agent: &AgentSettings,
    layout: &[Entry],
    episodes: &Episodes,
    seed: u64,
    context: &Context,
) -> Result<Episodes> {
    let structured = |mut flat: &[f64]| {
        let mut entries = Map::new();
        for entry in layout {
            let Some(key) = &entry.key else { return json!(flat) };
            entries.insert(key.clone(), json!(flat.split_off(..entry.size)));
        }
        entries.into()
    };
    let episodes: Vec<Vec<Value>> = episodes
        .iter()
        .map(|episode| episode.iter().map(|flat| structured(flat)).collect())
        .collect();
    let actions = context.host.play_agent(agent, seed, &episodes)?;
    actions.iter().map(|episode| episode.iter().map(super::acting::flatten).collect()).collect()
}

pub fn text(difference: &Difference, names: [&str; 2]) -> String {
    let Difference { largest_difference, episode, step, action, steps_compared, .. } = difference;
    let [first, second] = names;
    if difference.same {
        return format!(
            "{first} and {second} are the same policy: over {steps_compared} steps, the largest \
             difference between their actions is {largest_difference:.1e}."
        );
    }
    let mut lines = vec![format!(
        "{first} and {second} differ: over {steps_compared} steps, the largest difference between \
         their actions is {largest_difference:.4} (episode {episode}, step {step}, action {action})."
    )];
    lines.extend(difference.explanations.iter().map(|one| format!("  - {}", one.message)));
    if difference.explained {
        lines.push("With that made up for, they agree.".into());
    }
    lines.join("\n")
}
