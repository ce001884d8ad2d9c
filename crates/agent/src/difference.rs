//! Whether two agents are the same policy, and if not, what one has that the other lacks.
//!
//! Each explanation is tried out: the agents are run again with the difference made up for, and the
//! message says whether they then agree.

use crate::Scaling;
use falter_core::{Result, Rng, Stream, refuse};
use serde::Serialize;

/// Actions agree within this share of their size, or of the observations' reach if that is larger.
const TOLERANCE: f64 = 1e-4;
/// How many standard deviations the made-up episodes span. The wide ones bring out clips.
const REACHES: [f64; 8] = [1.0, 1.0, 1.0, 1.0, 0.1, 10.0, 30.0, 300.0];
const STEPS: usize = 25;

/// Observations or actions, by episode and by step.
pub type Episodes = Vec<Vec<Vec<f64>>>;

/// One of the two agents. Only `play` is known of one that does not run natively.
pub struct Contender<'a> {
    pub name: &'a str,
    /// Its actions, with a fresh memory in each episode.
    pub play: &'a dyn Fn(&Episodes) -> Result<Episodes>,
    pub scaling: Option<Scaling>,
    pub layers: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct Difference {
    pub same: bool,
    pub largest_difference: f64,
    /// Where that is, counting from 0.
    pub episode: usize,
    pub step: usize,
    pub action: usize,
    pub steps_compared: usize,
    pub explanations: Vec<Explanation>,
    /// Whether the explanations account for all of the difference.
    pub explained: bool,
}

#[derive(Serialize)]
pub struct Explanation {
    pub code: &'static str,
    pub message: String,
}

/// The observations that both agents are given.
pub struct Probes {
    episodes: Episodes,
    reaches: Vec<f64>,
}

impl Probes {
    /// One episode of the user's own.
    pub fn given(observations: Vec<Vec<f64>>) -> Self {
        Self { episodes: vec![observations], reaches: vec![1.0] }
    }

    /// Random observations around those of training, as far as a normaliser tells of them.
    pub fn random(around: &Scaling, seed: u64) -> Self {
        let mut rng = Rng::new(seed, Stream::Checks, 0);
        let mut observation = |reach: f64| {
            let moments = around.mean.iter().zip(&around.spread);
            moments.map(|(mean, spread)| mean + reach * spread * rng.normal()).collect()
        };
        let episodes = REACHES.map(|reach| (0..STEPS).map(|_| observation(reach)).collect());
        Self { episodes: episodes.into(), reaches: REACHES.into() }
    }

    /// Every pair of numbers in the two agents' actions.
    fn pairs(&self, first: &Episodes, second: &Episodes) -> Vec<Pair> {
        let mut pairs = Vec::new();
        for (episode, (first, second)) in first.iter().zip(second).enumerate() {
            let reach = self.reaches[episode].max(1.0);
            for (step, (first, second)) in first.iter().zip(second).enumerate() {
                let size = first.iter().chain(second).fold(reach, |size, x| size.max(x.abs()));
                for (action, (&first, &second)) in first.iter().zip(second).enumerate() {
                    let values = [first, second];
                    let is_wide = reach > 1.0;
                    pairs.push(Pair {
                        episode,
                        step,
                        action,
                        values,
                        allowed: TOLERANCE * size,
                        is_wide,
                    });
                }
            }
        }
        pairs
    }
}

#[derive(Clone, Copy)]
struct Pair {
    episode: usize,
    step: usize,
    action: usize,
    values: [f64; 2],
    allowed: f64,
    is_wide: bool,
}

impl Pair {
    fn gap(&self) -> f64 {
        (self.values[0] - self.values[1]).abs()
    }

    fn agrees(&self) -> bool {
        self.gap() <= self.allowed
    }
}

pub fn compare(agents: [&Contender; 2], probes: &Probes) -> Result<Difference> {
    let actions = [(agents[0].play)(&probes.episodes)?, (agents[1].play)(&probes.episodes)?];
    let [first, second] =
        actions.each_ref().map(|all| all.iter().flatten().next().map_or(0, Vec::len));
    if first != second {
        let [one, other] = agents.map(|agent| agent.name);
        refuse!("an action of {one} has {first} numbers, and one of {other} has {second}");
    }
    let pairs = probes.pairs(&actions[0], &actions[1]);
    let same = pairs.iter().all(Pair::agrees);
    // Rounding grows with the observations, so the wide ones count only where they alone differ.
    let counts_wide = !same && pairs.iter().all(|pair| pair.is_wide || pair.agrees());
    let counted = pairs.iter().filter(|pair| pair.is_wide == counts_wide);
    let Some(worst) = counted.max_by(|a, b| a.gap().total_cmp(&b.gap())) else {
        refuse!("there are no observations to compare the agents on");
    };
    let (explanations, explained) =
        if same { (Vec::new(), true) } else { explain(agents, probes, actions, &pairs)? };
    Ok(Difference {
        same,
        largest_difference: worst.gap(),
        episode: worst.episode,
        step: worst.step,
        action: worst.action,
        steps_compared: probes.episodes.iter().map(Vec::len).sum(),
        explanations,
        explained,
    })
}

/// What differs, and whether the agents agree once that is made up for.
fn explain(
    agents: [&Contender; 2],
    probes: &Probes,
    mut actions: [Episodes; 2],
    pairs: &[Pair],
) -> Result<(Vec<Explanation>, bool)> {
    let names = agents.map(|agent| agent.name);
    // One file may have its normaliser folded into its first layer, so this is tried first.
    if let Some(explanations) = action_differences(pairs, names) {
        return Ok((explanations, true));
    }
    let mut explanations = Vec::new();
    let mut pairs = pairs.to_vec();
    let size = probes.episodes.iter().flatten().next().map_or(0, Vec::len);
    let scalings = agents.map(|agent| agent.scaling.clone().unwrap_or(Scaling::identity(size)));
    if let Some((lacking, explanation)) = scaling_difference(&scalings, names) {
        let (own, wanted) = (&scalings[lacking], &scalings[1 - lacking]);
        let disguised = |episode: &Vec<Vec<f64>>| {
            episode.iter().map(|observation| own.undo(&wanted.apply(observation))).collect()
        };
        actions[lacking] =
            (agents[lacking].play)(&probes.episodes.iter().map(disguised).collect())?;
        let corrected = probes.pairs(&actions[0], &actions[1]);
        if let Some(rest) = action_differences(&corrected, names) {
            return Ok(([explanation].into_iter().chain(rest).collect(), true));
        }
        // An agent that cannot be looked into may well have a normaliser.
        if agents.iter().all(|agent| agent.scaling.is_some()) {
            explanations.push(explanation);
            pairs = corrected;
        }
    }
    explanations.push(other_difference(agents, &pairs));
    Ok((explanations, false))
}

/// Which agent to correct, and how its treatment of the observations differs from the other's.
fn scaling_difference(scalings: &[Scaling; 2], names: [&str; 2]) -> Option<(usize, Explanation)> {
    let close = |a: &f64, b: &f64| a == b || (a - b).abs() <= 1e-5 * a.abs().min(b.abs()).max(1e-3);
    let differ = |part: fn(&Scaling) -> &Vec<f64>| {
        part(&scalings[0]).iter().zip(part(&scalings[1])).any(|(a, b)| !close(a, b))
    };
    let only_lacks = |has: fn(&Scaling) -> bool| {
        (0..2).find(|&side| !has(&scalings[side]) && has(&scalings[1 - side]))
    };
    let reach = |side: usize| scalings[side].high.iter().copied().fold(f64::INFINITY, f64::min);
    let looser = usize::from(reach(1) > reach(0) || !scalings[1].clips());
    let (side, code, what) = if let Some(side) = only_lacks(Scaling::shifts) {
        (side, "missing-normaliser", "lacks the observation normaliser of".into())
    } else if scalings[0].shifts() && (differ(|own| &own.mean) || differ(|own| &own.spread)) {
        (looser, "different-normaliser", "has a normaliser with other statistics than".into())
    } else if differ(|own| &own.spread) {
        let side = only_lacks(Scaling::scales).unwrap_or(looser);
        (side, "missing-observation-scale", "lacks the observation scale of".into())
    } else if differ(|own| &own.low) || differ(|own| &own.high) {
        let clip = &scalings[1 - looser];
        let bounds = format!("{} to {}", listed(&clip.low), listed(&clip.high));
        (
            looser,
            "missing-observation-clip",
            format!("lacks the observation clip, from {bounds}, of"),
        )
    } else {
        return None;
    };
    Some((
        side,
        Explanation { code, message: format!("{} {what} {}", names[side], names[1 - side]) },
    ))
}

/// How one agent's actions follow from the other's, if they do by a tanh, a scale and a clip.
fn action_differences(pairs: &[Pair], names: [&str; 2]) -> Option<Vec<Explanation>> {
    if pairs.iter().all(Pair::agrees) {
        return Some(Vec::new());
    }
    let actions = pairs.iter().map(|pair| pair.action + 1).max()?;
    let attempts = [(1, false), (0, false), (1, true), (0, true)];
    attempts.into_iter().find_map(|(raw, squashes)| {
        let fit = |action| {
            let own = pairs.iter().filter(|pair| pair.action == action);
            let before = |value: f64| if squashes { libm::tanh(value) } else { value };
            let points = own.map(|pair| (before(pair.values[raw]), pair.values[1 - raw], *pair));
            Line::through(&points.collect::<Vec<_>>())
        };
        let lines: Vec<Line> = (0..actions).map(fit).collect::<Option<_>>()?;
        let all = |part: fn(&Line) -> f64| listed(&lines.iter().map(part).collect::<Vec<_>>());
        let (lacking, having) = (names[raw], names[1 - raw]);
        let mut found = Vec::new();
        if squashes {
            let message = format!("{lacking} lacks the tanh that ends {having}");
            found.push(Explanation { code: "missing-tanh", message });
        }
        let is_shifted = lines.iter().any(|line| line.offset.abs() > 1e-3);
        if is_shifted || lines.iter().any(|line| (line.scale - 1.0).abs() > 1e-4) {
            let offset = if is_shifted { format!(", plus {}", all(|line| line.offset)) } else { String::new() };
            let message = format!(
                "{lacking} lacks an action scale: the actions of {having} are its own times {}{offset}",
                all(|line| line.scale)
            );
            found.push(Explanation { code: "missing-action-scale", message });
        }
        if lines.iter().any(|line| line.is_clipped) {
            let bounds = format!("{} to {}", all(|line| line.low), all(|line| line.high));
            let message = format!("{lacking} lacks the action clip, from {bounds}, of {having}");
            found.push(Explanation { code: "missing-action-clip", message });
        }
        Some(found).filter(|found| !found.is_empty())
    })
}

/// y = clip(scale · x + offset, low, high), where `low` and `high` are the extremes that were seen.
struct Line {
    scale: f64,
    offset: f64,
    low: f64,
    high: f64,
    is_clipped: bool,
}

impl Line {
    /// The line that every point lies on, if there is one.
    fn through(points: &[(f64, f64, Pair)]) -> Option<Self> {
        let low = points.iter().map(|point| point.1).fold(f64::INFINITY, f64::min);
        let high = points.iter().map(|point| point.1).fold(f64::NEG_INFINITY, f64::max);
        let inside: Vec<_> =
            points.iter().filter(|(_, y, pair)| low < *y && *y < high && !pair.is_wide).collect();
        // Any two points lie on a line, so with few of them only a plain clip is considered.
        let (scale, offset) = if inside.len() < 4 { (1.0, 0.0) } else { least_squares(&inside) };
        let on_line = |x: f64| scale * x + offset;
        let is_near = |value: f64, y: f64, pair: &Pair| (value - y).abs() <= pair.allowed;
        let fits =
            points.iter().all(|(x, y, pair)| is_near(on_line(*x).clamp(low, high), *y, pair));
        let is_clipped = points.iter().any(|(x, y, pair)| !is_near(on_line(*x), *y, pair));
        (fits && scale.abs() > 1e-6).then_some(Self { scale, offset, low, high, is_clipped })
    }
}

fn least_squares(points: &[&(f64, f64, Pair)]) -> (f64, f64) {
    let count = points.len() as f64;
    let mean_x = points.iter().map(|point| point.0).sum::<f64>() / count;
    let mean_y = points.iter().map(|point| point.1).sum::<f64>() / count;
    let covariance: f64 = points.iter().map(|(x, y, _)| (x - mean_x) * (y - mean_y)).sum();
    let variance: f64 = points.iter().map(|(x, ..)| (x - mean_x).powi(2)).sum();
    let scale = covariance / variance;
    (scale, mean_y - scale * mean_x)
}

/// What can still be said where no correction makes the agents agree.
fn other_difference(agents: [&Contender; 2], pairs: &[Pair]) -> Explanation {
    let has_later_steps = pairs.iter().any(|pair| pair.step > 0);
    if has_later_steps && pairs.iter().all(|pair| pair.step > 0 || pair.agrees()) {
        let message =
            "they agree on each episode's first step and then part, so their memories differ";
        return Explanation { code: "different-memory", message: message.into() };
    }
    let is_scaling =
        |name: &&String| ["Add", "Subtract", "Multiply", "Divide"].contains(&name.as_str());
    let layers = agents.map(|agent| {
        let names = agent.layers.as_ref()?.iter().filter(|name| !is_scaling(name));
        Some(names.cloned().collect::<Vec<_>>().join(", "))
    });
    match layers {
        [Some(first), Some(second)] if first != second => {
            let [one, other] = agents.map(|agent| agent.name);
            let message = format!("their layers differ: {one} has {first}; {other} has {second}");
            Explanation { code: "different-layers", message }
        }
        _ => {
            let message = "their weights seem to differ, as those of two checkpoints do";
            Explanation { code: "different-weights", message: message.into() }
        }
    }
}

/// One number where all are alike, and else a list.
fn listed(values: &[f64]) -> String {
    let mut shown: Vec<String> =
        values.iter().map(|value| format!("{}", (value * 1e3).round() / 1e3 + 0.0)).collect();
    if shown.iter().all(|one| *one == shown[0]) {
        return shown.pop().unwrap_or_default();
    }
    format!("[{}]", shown.join(", "))
}
