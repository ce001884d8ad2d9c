//! Gathers what a run's page shows, in one pass over the run.

use crate::figure::short;
use crate::gallery::{Card, Gallery, entries, shortened};
use crate::map::Sample;
use crate::plot::{Layout, Mark, Plot};
use crate::{Document, FloorFriction, PageOptions, Robot};
use falter_core::{Result, Space, Warning};
use falter_sim::registry;
use falter_store::{Reader, Tally};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The most numbers of a first observation that are kept.
const OBSERVED: usize = 16;

#[derive(Serialize)]
pub struct Page {
    lead: Document,
    folder: String,
    has_script: bool,
    environment: Value,
    agents: Vec<Value>,
    settings: Vec<(String, String)>,
    warnings: Vec<Warning>,
    finished: bool,
    episodes: u64,
    failures: u64,
    kinds: u64,
    errors: u64,
    judged: bool,
    failure_rate: Option<String>,
    mean_return: Option<String>,
    outcomes: Vec<(String, u64)>,
    first_error: Option<(u64, String)>,
    /// How many failures another agent was tried on, and how many it passed.
    avoidable: [u64; 2],
    discovery: Layout,
    /// As JSON.
    map: Option<String>,
    /// Whether the figures are drawings, and not signals.
    drawn: bool,
    cards: Vec<Card>,
    /// The coefficient that the disturbance `friction` multiplies.
    floor_friction: Option<String>,
}

/// Of a comparison, it shows the new agent's episodes.
pub fn gather(
    run: &Reader,
    PageOptions { cards, lead, folder, has_script }: PageOptions,
) -> Result<Page> {
    let (environment, settings): (Value, Map<String, Value>) =
        (run.fact("environment")?, run.fact("settings")?);
    let native = environment["name"].as_str().and_then(registry::find);
    let table =
        |key: &str| settings.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    let declared = table("space");
    let space = native.map_or_else(
        || Space::declared(&declared),
        |native| (native.space)().adjusted(&declared),
    )?;
    let resolved =
        settings.get("resolved").cloned().map(falter_core::text::from_stored).transpose()?;
    let disturbances: Option<falter_disturb::Setup> = resolved;
    let space = match &disturbances {
        Some(disturbances) => disturbances.extend(space)?,
        None => space,
    };
    let plan = disturbances
        .map(|all| falter_disturb::Plan::new(&all, &space, &table("signals"), &table("rules")))
        .transpose()?;
    let (mut tally, mut discoveries, mut avoidable) = (Tally::default(), Vec::new(), [0; 2]);
    let (mut gallery, mut sample, columns) =
        (Gallery::new(cards), Sample::new(), space.columns(OBSERVED));
    run.for_each(false, |record| {
        if record.agent == 0 {
            discoveries.extend(
                Some(tally.episodes).filter(|_| tally.add(record.purpose, &record.rollout)),
            );
            avoidable[0] += u64::from(record.avoidable().is_some());
            avoidable[1] += u64::from(record.avoidable() == Some(true));
            sample.add(&space, &columns, &record)?;
            gallery.add(record);
        }
        Ok(())
    })?;
    let outcomes = Tally::ranked(&tally.outcomes).into_iter().take(8);
    Ok(Page {
        agents: run.fact("agents")?,
        settings: entries(&settings),
        warnings: run.fact("warnings")?,
        finished: !run.fact::<Value>("summary")?.is_null(),
        episodes: tally.episodes,
        failures: tally.failures,
        kinds: tally.kinds.len() as u64,
        errors: tally.errors,
        judged: tally.unjudged == 0 || tally.failures > 0,
        failure_rate: tally.failure_rate().map(|rate| rate.to_string()),
        mean_return: tally.mean_return().map(short),
        outcomes: outcomes.map(|(name, count)| (shortened(name), count)).collect(),
        discovery: discovery(&discoveries, tally.episodes).layout(),
        map: sample.map(&columns).filter(|_| has_script).map(|map| json!(map).to_string()),
        drawn: native.is_some(),
        cards: gallery.cards(
            &tally,
            &space,
            native,
            Robot::of(run, &space)?.as_ref(),
            plan.as_ref(),
        )?,
        floor_friction: FloorFriction::of(run, &space)?.map(|floor| floor.times(1.0)),
        first_error: tally.first_error,
        environment,
        avoidable,
        lead,
        folder,
        has_script,
    })
}

/// Kinds found against episodes run. `firsts` holds the index of each kind's first failure.
fn discovery(firsts: &[u64], episodes: u64) -> Plot {
    // More steps than this cannot be told apart.
    let (stride, mut points) = (firsts.len().div_ceil(400).max(1), vec![[0.0; 2]]);
    for found in (0..firsts.len()).rev().step_by(stride).rev() {
        let (episode, before) = ((firsts[found] + 1) as f64, points[points.len() - 1][1]);
        points.extend([[episode, before], [episode, (found + 1) as f64]]);
    }
    points.push([episodes as f64, firsts.len() as f64]);
    Plot::new("", "Episodes", "Kinds").with("", Mark::Line, points)
}
