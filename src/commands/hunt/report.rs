//! The section of a hunt's report that gives its causes, each drawn over its own fields.

use crate::findings::{Causes, RunSummary, quoted};
use crate::spec::{EnvSettings, Parts};
use falter_causes::{Bound, Region, Test};
use falter_core::space::{Domain, Field};
use falter_core::{Episode, Result, Space, Thinned, Verdict};
use falter_report::{Document, FloorFriction, Mark, Panel, Plot, Robot, Table};
use falter_store::Reader;

/// How many of a run's failures are read, and how many of its passes.
const READ: usize = 4000;
/// How many dots of one colour a plot has.
const DOTS: usize = 250;
/// A plot reaches this many of a range's widths beyond it.
const SURROUNDINGS: f64 = 2.0;
const UNEXPLAINED_SHOWN: usize = 8;

/// False if the run has no failures, or sought no causes.
pub fn add_causes(run: &Reader, page: &mut Document) -> Result<bool> {
    let Some(RunSummary { totals, own: found }) = RunSummary::<Causes>::of_finished(run)? else {
        return Ok(false);
    };
    if !found.sought_causes || totals.failures == 0 {
        return Ok(false);
    }
    let space = EnvSettings::take(&run.fact("settings")?)?.declared_space()?;
    let regions: Vec<Region> =
        found.causes.iter().map(|cause| cause.region(&space)).collect::<Result<_>>()?;
    let episodes = some_episodes(run, &space)?;
    let replay = |index: u64| format!("falter replay {} --episode {index}", quoted(run.folder()));

    let robot = Robot::of(run, &space)?;
    let playback =
        |index: u64| robot.as_ref()?.playback(&run.episode(index).ok()?.rollout.trajectory?);
    let floor = FloorFriction::of(run, &space)?;

    if !found.causes.is_empty() {
        page.set_headline(found.headline());
        page.heading("The agent fails when").aside(
            "Each plot shows the episodes near a cause that meet its other conditions and no other \
             cause. The dashed lines are its ranges.",
        );
    }
    page.panels(found.causes.iter().zip(&regions).map(|(cause, region)| {
        let is_elsewhere = |episode: &Episode| {
            regions.iter().any(|other| other != region && holds(other, episode, &space))
        };
        let own: Vec<&Episode> = episodes.iter().filter(|episode| !is_elsewhere(episode)).collect();
        Panel {
            title: format!("{}. {}", cause.id, cause.text),
            text: Causes::evidence(cause) + &coefficients(region, floor, &space),
            playback: cause.example.and_then(playback),
            command: cause.example.map(replay),
            episode: cause.example,
            plots: plots(region, &own, &space),
        }
    }));

    let heading = if found.causes.is_empty() { "Causes" } else { "Outside the causes" };
    page.heading(heading).text(found.remainder(&totals));
    let unexplained = episodes.iter().filter(|episode| {
        episode.rollout.failed()
            && episode.rollout.notes.get(Causes::NOTE).is_none_or(|id| id.is_null())
    });
    let mut unexplained: Vec<&Episode> = unexplained.collect();
    if !unexplained.is_empty() {
        let nominal = space.nominal();
        unexplained
            .sort_by_cached_key(|own| space.distance(&own.trial.scenario, &nominal).to_bits());
        let row = |own: &&Episode| vec![off_nominal(own, &space), replay(own.index)];
        let rows = unexplained.iter().take(UNEXPLAINED_SHOWN).map(row);
        page.table(Table::new(&["Unexplained failures, the simplest first", "Replay"], rows));
    }
    Ok(true)
}

/// A sentence that turns a cause's range of the multiplier `friction` into coefficients.
fn coefficients(region: &Region, floor: Option<FloorFriction>, space: &Space) -> String {
    let bound = region.bounds.iter().find(|bound| bound.quantity.name(space) == "friction");
    match (floor, bound.map(|bound| &bound.test)) {
        (Some(floor), Some(&Test::Within { low, high, .. })) => {
            format!(
                " The coefficient of friction is then {} to {}.",
                floor.times(low),
                floor.times(high)
            )
        }
        _ => String::new(),
    }
}

fn holds(region: &Region, episode: &Episode, space: &Space) -> bool {
    region.holds(space, &episode.trial.scenario, &episode.rollout.start)
}

/// An even sample of the failures, and one of the passes.
fn some_episodes(run: &Reader, space: &Space) -> Result<Vec<Episode>> {
    let mut failures = Thinned::new(READ);
    let mut passes = Thinned::new(READ);
    run.for_each(false, |record| match record.rollout.verdict {
        Verdict::Fail => failures.try_offer(|| record.into_episode(space)),
        Verdict::Pass => passes.try_offer(|| record.into_episode(space)),
        _ => Ok(()),
    })?;
    failures.items.append(&mut passes.items);
    Ok(failures.items)
}

/// The fields that are farthest from nominal, with their values.
fn off_nominal(episode: &Episode, space: &Space) -> String {
    const SHOWN: usize = 6;
    let scenario = &episode.trial.scenario;
    let nominal = space.nominal();
    let distance = |field: &Field| field.domain.distance(field.of(scenario), field.of(&nominal));
    let mut fields: Vec<_> = space.fields().iter().filter(|field| distance(field) > 0.0).collect();
    fields.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
    let entry = |field: &&Field| match &field.domain {
        Domain::Number(range) if !range.integer => {
            format!("{} = {}", field.name, falter_report::short(field.of(scenario)[0]))
        }
        domain => {
            format!("{} = {}", field.name, serde_json::json!(domain.show(field.of(scenario))))
        }
    };
    let mut entries: Vec<String> = fields.iter().take(SHOWN).map(entry).collect();
    entries.extend((fields.len() > SHOWN).then(|| format!("and {} more", fields.len() - SHOWN)));
    if entries.is_empty() { "every field at nominal".into() } else { entries.join(", ") }
}

/// The conditions two at a time. One that is left over goes with the first, or with the margin.
fn plots(region: &Region, episodes: &[&Episode], space: &Space) -> Vec<Plot> {
    let (ranges, choices): (Vec<&Bound>, Vec<&Bound>) =
        region.bounds.iter().partition(|bound| matches!(bound.test, Test::Within { .. }));
    // A plot can name options only up its side.
    let mut pairs: Vec<[Option<&Bound>; 2]> = Vec::new();
    for pair in ranges.chunks(2) {
        match *pair {
            [across, up] => pairs.push([Some(across), Some(up)]),
            [last] if ranges.len() > 1 => pairs.push([Some(ranges[0]), Some(last)]),
            [only] if choices.is_empty() => pairs.push([Some(only), None]),
            _ => {}
        }
    }
    pairs.extend(choices.iter().map(|&choice| [ranges.first().copied(), Some(choice)]));
    pairs.into_iter().take(3).map(|pair| plot(pair, region, episodes, space)).collect()
}

/// `None` stands for the margin.
fn plot(pair: [Option<&Bound>; 2], region: &Region, episodes: &[&Episode], space: &Space) -> Plot {
    let place = |episode: &Episode, bound: Option<&Bound>| {
        let Some(Bound { quantity, test }) = bound else { return episode.rollout.margin };
        let value = quantity.value(space, &episode.trial.scenario, &episode.rollout.start);
        match *test {
            Test::OneOf(_) => Some(-value),
            Test::Within { low, high, .. } => {
                let range = quantity.range(space);
                let is_near = range.is_none_or(|range| {
                    let [from, to, at] = [low, high, value].map(|own| range.position(own));
                    let reach = SURROUNDINGS * (to - from).max(0.05);
                    low > high
                        || region.bounds.len() == 1
                        || (from - reach..=to + reach).contains(&at)
                });
                is_near.then_some(value)
            }
        }
    };
    let others = region.bounds.iter().filter(|bound| !pair.contains(&Some(bound)));
    let others = Region { bounds: others.cloned().collect(), slant: None };
    let dots = |failed: bool| -> Vec<[f64; 2]> {
        let own = episodes
            .iter()
            .filter(|own| own.rollout.failed() == failed && holds(&others, own, space));
        let all: Vec<[f64; 2]> =
            own.filter_map(|own| Some([place(own, pair[0])?, place(own, pair[1])?])).collect();
        all.iter().step_by(all.len().div_ceil(DOTS).max(1)).copied().collect()
    };
    let passes = dots(false);
    let failures = dots(true);
    let outline = outline(pair, &[&passes[..], &failures].concat(), space);
    let [across, up] =
        pair.map(|bound| bound.map_or("margin".into(), |own| own.quantity.name(space)));
    Plot::new("", &across, &up)
        .with_rows(pair[1].map(|bound| bound.quantity.options(space)).unwrap_or_default())
        .with("passed", Mark::Dots, passes)
        .with("failed", Mark::Dots, failures)
        .with("", Mark::Guide, outline)
}

/// The cause's boxes in a plot, with a gap after each. Along the margin they span the dots.
fn outline(pair: [Option<&Bound>; 2], dots: &[[f64; 2]], space: &Space) -> Vec<[f64; 2]> {
    let spans = |axis: usize| -> Vec<[f64; 2]> {
        let values = || dots.iter().map(|dot| dot[axis]);
        let Some(Bound { quantity, test }) = pair[axis] else {
            let ends = values().reduce(f64::min).zip(values().reduce(f64::max));
            return ends.map(<[f64; 2]>::from).into_iter().collect();
        };
        match (test, quantity.range(space)) {
            (Test::OneOf(options), _) => {
                options.iter().map(|&row| [-(row as f64) - 0.4, 0.4 - row as f64]).collect()
            }
            (&Test::Within { low, high, .. }, Some(range)) if low > high => {
                vec![[range.low, high], [low, range.high]]
            }
            (&Test::Within { low, high, .. }, _) => vec![[low, high]],
        }
    };
    let mut points = Vec::new();
    for [left, right] in spans(0) {
        for [bottom, top] in spans(1) {
            points.extend([[left, bottom], [right, bottom], [right, top], [left, top]]);
            points.extend([[left, bottom], [f64::NAN; 2]]);
        }
    }
    points
}
