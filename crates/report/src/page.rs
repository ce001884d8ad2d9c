//! Gathers what the page shows, in one pass over the run.

use crate::Document;
use crate::figure::{Figure, short};
use crate::plot::{Layout, Mark, Plot};
use falter_core::{Result, Space, Verdict, Warning};
use falter_sim::{Environment, registry};
use falter_store::{Reader, Record, Tally};
use serde::Serialize;
use serde_json::{Map, Value};

const LOWEST_SHOWN: usize = 12;

#[derive(Serialize)]
pub struct Page {
    lead: Document,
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
    discovery: Layout,
    /// Whether the figures are drawings, and not signals.
    drawn: bool,
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    title: String,
    count: Option<u64>,
    index: u64,
    seed: u64,
    steps: u64,
    total_reward: String,
    scenario: Vec<(String, String)>,
    figure: Option<Figure>,
}

pub fn gather(run: &Reader, max_cards: usize, lead: Document) -> Result<Page> {
    let (environment, settings): (Value, Map<String, Value>) =
        (run.fact("environment")?, run.fact("settings")?);
    let native = environment["name"].as_str().and_then(registry::find).map(|native| {
        let adjustments =
            settings.get("space").and_then(Value::as_object).cloned().unwrap_or_default();
        (native.space)().adjusted(&adjustments).map(|space| (native, space))
    });
    let native = native.transpose()?;
    let (mut tally, mut discoveries) = (Tally::default(), Vec::new());
    let (mut firsts, mut lowest): (Vec<Record>, Vec<Record>) = Default::default();
    run.for_each(false, |record| {
        if tally.add(record.purpose, &record.rollout) {
            discoveries.push(record.index);
            firsts.extend((firsts.len() < max_cards).then_some(record));
        } else if record.rollout.verdict == Verdict::Unjudged
            && lowest.iter().all(|other| other.scenario != record.scenario)
        {
            lowest.insert(
                lowest.partition_point(|other| {
                    other.rollout.total_reward <= record.rollout.total_reward
                }),
                record,
            );
            lowest.truncate(LOWEST_SHOWN);
        }
        Ok(())
    })?;
    let judged = tally.unjudged == 0 || tally.failures > 0;
    let shown = if judged { firsts } else { lowest };
    let mut cards: Vec<Card> = shown
        .into_iter()
        .map(|record| card(record, &tally, native.as_ref()))
        .collect::<Result<_>>()?;
    cards.sort_by_key(|card| std::cmp::Reverse(card.count));
    Ok(Page {
        lead,
        environment,
        agents: run.fact("agents")?,
        settings: entries(&settings),
        warnings: run.fact("warnings")?,
        finished: !run.fact::<Value>("summary")?.is_null(),
        episodes: tally.episodes,
        failures: tally.failures,
        kinds: tally.kinds.len() as u64,
        errors: tally.errors,
        judged,
        failure_rate: tally.failure_rate().map(|rate| rate.to_string()),
        mean_return: tally.mean_return().map(short),
        outcomes: Tally::ranked(&tally.outcomes)
            .into_iter()
            .take(8)
            .map(|(name, count)| (name.into(), count))
            .collect(),
        first_error: tally.first_error,
        discovery: discovery(&discoveries, tally.episodes).layout(),
        drawn: native.is_some(),
        cards,
    })
}

fn card(record: Record, tally: &Tally, native: Option<&(&Environment, Space)>) -> Result<Card> {
    let Record { index, seed, scenario, rollout, .. } = record;
    let figure = match (&rollout.trajectory, native) {
        (Some(trajectory), Some((native, space)))
            if trajectory.width() == native.state_names.len() =>
        {
            Some(Figure::of_drawing(&(native.draw)(&space.parse(&scenario)?, trajectory)))
        }
        (Some(trajectory), _) if trajectory.width() > 0 => Some(Figure::of_signals(trajectory)),
        _ => None,
    };
    Ok(Card {
        count: rollout.kind.as_ref().and_then(|kind| tally.kinds.get(kind).copied()),
        title: rollout.kind.unwrap_or_else(|| format!("Return {}", short(rollout.total_reward))),
        index,
        seed,
        steps: rollout.steps,
        total_reward: short(rollout.total_reward),
        scenario: scenario.as_object().map(entries).unwrap_or_default(),
        figure,
    })
}

fn entries(table: &Map<String, Value>) -> Vec<(String, String)> {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    table.iter().map(|(name, value)| (name.clone(), shown(value))).collect()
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
