//! The `[disturb]` table of a new file: what applies, with ranges that suit the agent.

use crate::engine::{Engine, Need, Pace, Setup, offer_of};
use crate::session::Context;
use crate::spec::{Machine, Parts, Resolved, Test};
use falter_core::{Error, Result, Warning, text};
use falter_disturb::{Disturbance, Request};
use falter_triage::tolerance::{Depth, Tolerance, ToleranceSearch, ToleranceSettings};
use serde_json::{Map, Value};

/// The agent is tried this many times as far from nominal as the default ranges reach.
const FARTHEST: f64 = 4.0;
/// A range ends this many times as far from nominal as where the agent broke.
const A_LITTLE_PAST: f64 = 1.25;
const SEEDS: usize = 2;
const MAX_EPISODES: u64 = 1000;

const UNKNOWN: &str = "\
# Delay, noise, pushes and more, with no code. `falter init --env E --agent A` lists those that apply.
[disturb]
# all = true
";
const LISTED: &str = "# The disturbances that apply, with their default ranges.\n";
const MEASURED: &str = "\
# The disturbances that apply. Each range reaches a little past where this agent broke under that
# one alone. `nominal_share` is how often a random scenario leaves it off; for `falter risk`, set
# these to what your agent will meet. Delete those that you do not want.
";

pub struct Section {
    pub text: String,
    listed: Vec<Listed>,
}

/// A disturbance that applies.
struct Listed {
    name: String,
    entry: Value,
    /// Where the agent broke, or how far it held. Empty where it was not tried.
    remark: String,
}

impl Section {
    pub fn entries(&self) -> Map<String, Value> {
        self.listed.iter().map(|one| (one.name.clone(), one.entry.clone())).collect()
    }

    /// For the terminal.
    pub fn summary(&self) -> String {
        let Some(width) = self.listed.iter().map(|one| one.name.len()).max() else {
            return String::new();
        };
        let line = |one: &Listed| {
            format!("  {:width$}  {}", one.name, one.remark).trim_end().to_string() + "\n"
        };
        format!("These disturbances apply:\n{}\n", self.listed.iter().map(line).collect::<String>())
    }
}

/// Making the environment or loading the agent may fail, as it does before either is written. The
/// file is of use all the same, so that is only a warning.
pub fn section(mut test: Test, context: &Context) -> Result<Section> {
    let unknown = Section { text: UNKNOWN.into(), listed: Vec::new() };
    let request = test.env.disturb.clone().unwrap_or_else(|| "all".into());
    if test.env.env.is_none() || request.is_empty() {
        return Ok(unknown);
    }
    let offered = test.env.own_space().and_then(|space| {
        context.host.add_module_folder(None);
        Ok((offer_of(&test, &space, context)?, space))
    });
    let Some((offer, own_space)) = or_warn(offered, "the disturbances are not listed", context)?
    else {
        return Ok(unknown);
    };
    let defaults =
        context.heeding(|warnings| request.resolve(offer.clone(), &own_space, warnings))?;
    let mut tolerances = None;
    if test.agent.agent.is_some() {
        let request = Request::reaching(&defaults, FARTHEST);
        let setup = request.resolve(offer, &own_space, &mut Vec::new())?;
        test.env.disturb = Some(request.clone());
        test.env.resolved = Some(Resolved { request, setup, ..Resolved::default() });
        tolerances =
            or_warn(measure(&test, context), "the ranges are not fitted to the agent", context)?;
    }

    let describe = |disturbance: &Disturbance| {
        let tolerance = tolerances.iter().flatten().find(|(name, _)| *name == disturbance.name);
        listed(disturbance, tolerance.map(|(_, tolerance)| tolerance))
    };
    let listed: Vec<Listed> = defaults.disturbances.iter().map(describe).collect();
    // With no agent to fit them to, they are only offered.
    let (heading, prefix) = if tolerances.is_some() { (MEASURED, "") } else { (LISTED, "# ") };
    let mut text = format!("{heading}[disturb]\n");
    for (disturbance, one) in defaults.disturbances.iter().zip(&listed) {
        let comment =
            [disturbance.about.as_str(), &one.remark].into_iter().filter(|part| !part.is_empty());
        let comment = comment.collect::<Vec<_>>().join("; ").replace(char::is_control, " ");
        let key = toml_edit::Key::new(&one.name);
        text += &format!(
            "{prefix}{key} = {}  # {comment}\n",
            crate::input::toml_file::to_inline(one.entry.clone())
        );
    }
    Ok(Section { text, listed })
}

fn or_warn<T>(outcome: Result<T>, consequence: &str, context: &Context) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Error::Input(cause) | Error::Broken(cause)) => {
            context
                .warn(Warning::new("disturbances-unmeasured", format!("{consequence}: {cause}")));
            Ok(None)
        }
        Err(other) => Err(other),
    }
}

/// Each number's tolerance, by name.
fn measure(test: &Test, context: &Context) -> Result<Vec<(String, Tolerance)>> {
    let machine = Machine::take(&context.spec().merged())?;
    let setup = Setup::new(&test.env, &machine.threads, context)?;
    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    engine.measure_nominal(Need::Rule, u64::MAX)?;
    let settings =
        ToleranceSettings { repeats: Some(SEEDS), depth: Depth::Quick, ..Default::default() };
    let mut search = ToleranceSearch::new(&engine.setup.space, 1, &settings)?;
    engine.play(&mut search, Pace::episodes(MAX_EPISODES).with_verdicts(), None)?;
    let found = search.tolerances(0);
    if !found.nominal.passed() {
        return Err(Error::input("it already fails at nominal, with no disturbance"));
    }
    Ok(found.fields.into_iter().map(|field| (field.name, field.tolerance)).collect())
}

/// On a side where the agent never broke, the range stays the default one.
fn listed(disturbance: &Disturbance, tolerance: Option<&Tolerance>) -> Listed {
    let name = disturbance.name.clone();
    let (Some(nominal), true) = (disturbance.off.as_f64(), disturbance.field.contains_key("low"))
    else {
        return Listed { name, entry: true.into(), remark: String::new() };
    };
    let mut entry: Map<String, Value> = disturbance.field.clone();
    entry.retain(|key, _| ["low", "high", "nominal_share"].contains(&key.as_str()));
    let mut remark = String::new();
    if let Some(Tolerance::Interval { low, high, fails_below, fails_above, .. }) = tolerance {
        let mut broke_at = Vec::new();
        for (key, failing) in [("low", fails_below), ("high", fails_above)] {
            let Some(failing) = failing.as_ref().and_then(Value::as_f64) else { continue };
            broke_at.push(failing.to_string());
            entry.insert(key.into(), past(nominal, failing, disturbance));
        }
        remark = match &broke_at[..] {
            [] => format!("held from {low} to {high}"),
            values => format!("broke at {}", values.join(" and ")),
        };
    }
    Listed { name, entry: entry.into(), remark }
}

/// A round value a little past the one that failed, within what the disturbance can be.
fn past(nominal: f64, failing: f64, disturbance: &Disturbance) -> Value {
    let distance = failing - nominal;
    if disturbance.field.get("type").is_some_and(|kind| kind == "integer") {
        let steps = (A_LITTLE_PAST * distance.abs()).ceil().copysign(distance);
        return (disturbance.within_limits(nominal + steps) as i64).into();
    }
    let decimals = 1 - distance.abs().log10().floor() as i32;
    disturbance.within_limits(text::rounded(nominal + A_LITTLE_PAST * distance, decimals)).into()
}
