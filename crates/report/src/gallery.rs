//! One card for each kind of failure, or for each of the lowest returns.

use crate::Robot;
use crate::figure::{Figure, short};
use crate::timeline::Timeline;
use falter_core::{Result, Space, Trajectory, Verdict};
use falter_disturb::Plan;
use falter_sim::Environment;
use falter_store::{Record, Tally};
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::HashMap;

const LOWEST_SHOWN: usize = 12;
/// The cards stop at about this many bytes, so that a page stays small enough to pass around.
const MAX_BYTES: usize = 3_200_000;
const MARKUP_BYTES: usize = 900;
const MAX_LETTERS: usize = 400;

#[derive(Serialize)]
pub struct Card {
    title: String,
    count: Option<u64>,
    avoidable: bool,
    index: u64,
    seed: u64,
    steps: u64,
    total_reward: String,
    scenario: Vec<(String, String)>,
    figure: Option<Figure>,
    timeline: Option<Timeline>,
}

#[derive(Default)]
pub struct Gallery {
    most: usize,
    firsts: Vec<Record>,
    places: HashMap<String, usize>,
    lowest: Vec<Record>,
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_LETTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

pub fn entries(table: &Map<String, Value>) -> Vec<(String, String)> {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    table.iter().map(|(name, value)| (name.clone(), shown(value))).collect()
}

impl Gallery {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    /// A kind is shown by its first failure, or by its first avoidable one that can be drawn.
    pub fn add(&mut self, record: Record) {
        if let Some(kind) = &record.rollout.kind {
            let is_telling =
                record.avoidable() == Some(true) && record.rollout.trajectory.is_some();
            match self.places.get(kind) {
                Some(&place) if is_telling && self.firsts[place].avoidable() != Some(true) => {
                    self.firsts[place] = record
                }
                None if self.firsts.len() < self.most => {
                    self.places.insert(kind.clone(), self.firsts.len());
                    self.firsts.push(record);
                }
                _ => {}
            }
        } else if record.rollout.verdict == Verdict::Unjudged
            && self.lowest.iter().all(|other| other.scenario != record.scenario)
        {
            let place = self
                .lowest
                .partition_point(|other| other.rollout.total_reward <= record.rollout.total_reward);
            self.lowest.insert(place, record);
            self.lowest.truncate(LOWEST_SHOWN);
        }
    }

    /// The avoidable kinds first, and then the commonest.
    pub fn cards(
        self,
        tally: &Tally,
        space: &Space,
        native: Option<&Environment>,
        robot: Option<&Robot>,
        plan: Option<&Plan>,
    ) -> Result<Vec<Card>> {
        let count = |record: &Record| {
            record.rollout.kind.as_ref().and_then(|kind| tally.kinds.get(kind).copied())
        };
        let mut shown = if tally.failures > 0 { self.firsts } else { self.lowest };
        shown.sort_by_key(|record| {
            std::cmp::Reverse((record.avoidable() == Some(true), count(record)))
        });
        let (mut cards, mut bytes) = (Vec::new(), 0);
        for record in &shown {
            let Record { index, seed, ref scenario, ref rollout, .. } = *record;
            let figure = match (&rollout.trajectory, native) {
                (Some(trajectory), Some(native))
                    if trajectory.width() == native.state_names.len() =>
                {
                    let scenario = space.parse(scenario)?;
                    Some(Figure::of_drawings(trajectory, |states| (native.draw)(&scenario, states)))
                }
                (Some(trajectory), _) if robot.is_some() => {
                    // The time line has its signals, with their rules.
                    let poses = Trajectory { signals: None, ..trajectory.clone() };
                    robot.and_then(|robot| robot.playback(&poses))
                }
                (Some(trajectory), _) if trajectory.width() > 0 => {
                    Some(Figure::of_signals(trajectory))
                }
                _ => None,
            };
            let timeline = match plan {
                Some(plan) => Timeline::new(plan, &space.parse(scenario)?, rollout),
                None => None,
            };
            let fields = scenario.as_object().map(entries).unwrap_or_default();
            let card = Card {
                title: rollout.kind.as_deref().map_or_else(
                    || format!("Return {}", short(rollout.total_reward)),
                    |kind| shortened(&falter_core::kind::in_words(kind)),
                ),
                count: count(record),
                avoidable: record.avoidable() == Some(true),
                steps: rollout.steps,
                total_reward: short(rollout.total_reward),
                scenario: fields
                    .into_iter()
                    .map(|(name, value)| (name, shortened(&value)))
                    .collect(),
                index,
                seed,
                figure,
                timeline,
            };
            // Escaping makes a letter up to six bytes, and a list item has its tags.
            let escaped = |text: &String| {
                text.len() + 5 * text.matches(['<', '>', '&', '"', '\'', '/']).count() + 10
            };
            let texts =
                card.scenario.iter().flat_map(|(name, value)| [name, value]).chain([&card.title]);
            bytes += MARKUP_BYTES
                + texts.map(escaped).sum::<usize>()
                + card.figure.as_ref().map_or(0, Figure::bytes)
                + card.timeline.as_ref().map_or(0, Timeline::bytes);
            if bytes > MAX_BYTES {
                break;
            }
            cards.push(card);
        }
        Ok(cards)
    }
}
