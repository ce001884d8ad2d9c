//! One episode as it was played again, with all that its screen shows.

use falter_core::space::{Domain, Field, Role};
use falter_core::{Rollout, Scenario, Space, Trajectory, Trial, Verdict};
use falter_disturb::Plan;
use falter_report::short;
use falter_sim::{Drawing, Environment, Point};
use serde_json::{Value, json};

pub struct Take {
    pub title: String,
    pub trial: Trial,
    pub rollout: Rollout,
}

/// The same seed with every field at nominal. A native environment's own fields hold its start, so
/// they stay wherever a disturbance can be switched off instead.
pub fn nominal_beside(trial: &Trial, space: &Space, is_native: bool) -> Trial {
    let undisturbed = space.undisturbed(&trial.scenario);
    let mut nominal = space.undisturbed(&space.nominal());
    if let Some(slot) = space.seed_slot() {
        nominal.0[slot] = trial.scenario.0[slot];
    }
    let is_on = |field: &Field| {
        matches!(field.role, Role::Disturbance { .. })
            && field.of(&trial.scenario) != field.of(&undisturbed)
    };
    let keeps_own_fields =
        (is_native && space.fields().iter().any(is_on)) || !space.allows(&nominal).unwrap_or(false);
    Trial { scenario: if keeps_own_fields { undisturbed } else { nominal }, ..trial.clone() }
}

/// Such as "fails (fell) after 212 steps, with a return of 640".
pub fn ending(rollout: &Rollout) -> String {
    let how = match rollout.verdict {
        Verdict::Error => return format!("ends in an error after {} steps", rollout.steps),
        Verdict::Fail => format!("fails ({})", rollout.outcome),
        Verdict::Pass => "passes".into(),
        Verdict::Unjudged => "ends".into(),
    };
    let steps = falter_core::text::counted(rollout.steps, "step");
    format!("{how} after {steps}, with a return of {}", short(rollout.total_reward))
}

/// Whether two plays of one trial went alike, as far as a stored episode can tell.
pub fn is_same_episode(one: &Rollout, other: &Rollout) -> bool {
    let is_close = |a: f64, b: f64| {
        (a - b).abs() <= 1e-6 * a.abs().max(1.0) || !(a.is_finite() || b.is_finite())
    };
    (one.verdict, one.steps) == (other.verdict, other.steps)
        && is_close(one.total_reward, other.total_reward)
        && one.end_state.iter().zip(&other.end_state).all(|(&a, &b)| is_close(a, b))
}

impl Take {
    /// Each rule that broke, with the step at which it did.
    pub fn broken_rules(&self) -> Vec<(&str, u64)> {
        let steps = self.rollout.notes.get("broken_at").and_then(Value::as_object);
        let listed = steps.into_iter().flatten();
        listed.filter_map(|(rule, step)| Some((rule.as_str(), step.as_u64()?))).collect()
    }

    /// As `Captions` in `python/falter/_video/screen.py`.
    pub fn captions(&self, space: &Space, plan: Option<&Plan>) -> Value {
        let steps = self.rollout.steps;
        let scenario = &self.trial.scenario;
        let event = |text: String, first: u64, last: u64| json!({"text": text, "first": first, "last": last});
        let activity = plan.map(|plan| plan.activity(scenario, steps)).unwrap_or_default();
        let mut acting = Vec::new();
        for field in farthest_first(space, scenario) {
            let text = format!(
                "{} {}",
                field.name,
                in_brief(&json!(field.domain.show(field.of(scenario))))
            );
            match activity.iter().find(|one| one.name == field.name) {
                Some(during) => acting.push(event(text, during.from, during.to)),
                None if field.role == Role::Own && field.of(scenario) != field.domain.nominal() => {
                    acting.push(event(text, 0, steps));
                }
                None => {}
            }
        }
        let broke = |(rule, step)| event(format!("breaks {rule}"), step, steps);
        json!({
            "title": self.title,
            "steps": steps,
            "ending": ending(&self.rollout),
            "failed": matches!(self.rollout.verdict, Verdict::Fail | Verdict::Error),
            "acting": acting,
            "broken": self.broken_rules().into_iter().map(broke).collect::<Vec<_>>(),
        })
    }

    /// A drawing after each kept step, as `python/falter/_video/drawings.py` reads them. `None` if
    /// the episode left no trajectory.
    pub fn drawings(&self, native: &Environment) -> Option<Value> {
        let trajectory = self.rollout.trajectory.as_ref()?;
        let up_to = |states: usize| {
            let values = trajectory.values[..states * trajectory.width()].to_vec();
            let so_far = Trajectory::new(trajectory.steps[..states].to_vec(), values);
            (native.draw)(&self.trial.scenario, &so_far)
        };
        let drawings: Vec<Drawing> = (1..=trajectory.steps.len()).map(up_to).collect();
        let is_finite = |point: &&Point| point.iter().all(|value| value.is_finite());
        let [mut low, mut high] = drawings.last()?.frame;
        let shapes = drawings.iter().flat_map(|drawing| &drawing.shapes);
        for point in shapes.flat_map(|shape| &shape.points).filter(is_finite) {
            low = [0, 1].map(|axis| low[axis].min(point[axis]));
            high = [0, 1].map(|axis| high[axis].max(point[axis]));
        }
        let frame = |(step, drawing): (&u32, &Drawing)| {
            let shapes = drawing.shapes.iter().map(|shape| {
                let points: Vec<&Point> = shape.points.iter().filter(is_finite).collect();
                let role = format!("{:?}", shape.role).to_lowercase();
                json!({"role": role, "closed": shape.closed, "points": points})
            });
            json!({"step": step, "shapes": shapes.collect::<Value>()})
        };
        Some(json!({
            "corners": [low, high],
            "seconds_per_step": native.seconds_per_step,
            "frames": trajectory.steps.iter().zip(&drawings).map(frame).collect::<Value>(),
        }))
    }
}

/// The disturbances come before the environment's own fields, since a caption has little room.
fn farthest_first<'a>(space: &'a Space, scenario: &Scenario) -> Vec<&'a Field> {
    let mut fields: Vec<&Field> =
        space.fields().iter().filter(|field| field.domain != Domain::Seed).collect();
    fields.sort_by_cached_key(|field| {
        let distance = field.domain.distance(field.of(scenario), &field.domain.nominal());
        (field.role == Role::Own, std::cmp::Reverse(distance.to_bits()))
    });
    fields
}

fn in_brief(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Number(number) if number.is_f64() => short(number.as_f64().unwrap_or_default()),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(in_brief).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
