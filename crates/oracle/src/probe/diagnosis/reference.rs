//! A reference trainer of the critic, whose parts can each be made wrong.
//!
//! It has a table of values, and its targets are TD(λ) returns over a long walk of the world. They
//! are linear in the values, so the walk is summed once into a matrix, which is then iterated.

use crate::probe::world::{GAMMA, Position, World};
use falter_core::{Rng, Stream};

const WALK_STEPS: usize = 1536;
/// The share of the way to its target that a value moves in one sweep.
const DAMPING: f64 = 0.4;
/// A real trainer may not have settled, so every sweep between these is a possible result.
const SWEEPS: [usize; 4] = [16, 30, 60, 120];
/// The most states that a probe of the critic has.
const MAX_STATES: usize = 9;

/// A target, as weights on each state's value, and then on these three.
type Row = [f64; MAX_STATES + 3];
const REWARD: usize = MAX_STATES;
const ENTROPY: usize = MAX_STATES + 1;
const BATCH_VALUE: usize = MAX_STATES + 2;

/// The ways in which correct trainers differ.
#[derive(Clone, Copy)]
pub struct Layout {
    pub lambda: f64,
    pub rollout: usize,
    /// Whether each step's next observation is stored. If not, the next value is the following
    /// row's, and a time-out adds the final observation's value to its reward.
    pub stores_next: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Return,
    Advantage,
    Zero,
    MeanOfAll,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bootstrap {
    Next,
    Nothing,
    Own,
    BatchMean,
    BatchMax,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Right,
    Missing,
    Inverted,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TraceStop {
    AtAnyEnd,
    AtTermination,
    Never,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Timeout {
    Right,
    Terminal,
    FromReset,
    FromLastState,
    Undiscounted,
    /// Code of its own discounts it rightly, whatever the other steps get.
    OwnDiscount,
    LosesReward,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RolloutEnd {
    Right,
    Terminal,
    Stale,
    Unmasked,
}

/// How a trainer builds its targets.
#[derive(Clone, Copy)]
pub struct Rules {
    pub target: Target,
    pub subtracts_own_value: bool,
    pub reward: fn(f64) -> f64,
    pub reward_scale: f64,
    /// How many steps ahead a step's reward is read.
    pub reward_shift: isize,
    /// Whether a step is stored with the observation that followed it.
    pub stores_later_observation: bool,
    pub discount: f64,
    pub bootstrap: Bootstrap,
    pub mask: Mask,
    /// How many steps ahead a step's flags are read, within a rollout and at its last step.
    pub flag_shifts: [isize; 2],
    /// The weight on the next step's advantage, from γ and λ.
    pub carry: fn(f64, f64) -> f64,
    pub trace_stop: TraceStop,
    pub timeout: Timeout,
    pub rollout_end: RolloutEnd,
    pub trains_on_resets: bool,
    /// Whether the entropy term lowers the values, as it does once a policy has collapsed.
    pub entropy_costs: bool,
}

impl Rules {
    pub const RIGHT: Self = Self {
        target: Target::Return,
        subtracts_own_value: true,
        reward: |reward| reward,
        reward_scale: 1.0,
        reward_shift: 0,
        stores_later_observation: false,
        discount: GAMMA,
        bootstrap: Bootstrap::Next,
        mask: Mask::Right,
        flag_shifts: [0; 2],
        carry: |gamma, lambda| gamma * lambda,
        trace_stop: TraceStop::AtAnyEnd,
        timeout: Timeout::Right,
        rollout_end: RolloutEnd::Right,
        trains_on_resets: false,
        entropy_costs: false,
    };
}

#[derive(Clone, Copy)]
struct Step {
    state: usize,
    reward: f64,
    next: usize,
    terminated: bool,
    truncated: bool,
}

/// What a trainer may have learned.
pub struct Outlook {
    /// The values after more and more training.
    pub values: Vec<Vec<f64>>,
    /// What a bonus of 1 for each step's entropy adds to each value.
    pub entropy_steps: Vec<f64>,
}

impl Outlook {
    /// Whether some value is still on the move at the end, and so has no limit.
    pub fn runs_away(&self) -> bool {
        let [.., before, last] = &self.values[..] else { return false };
        before.iter().zip(last).any(|(before, last)| (last - before).abs() > 2.0)
    }
}

pub struct Reference {
    states: usize,
    steps: Vec<Step>,
    /// The same, with a step after each end that only resets.
    steps_with_resets: Vec<Step>,
}

impl Reference {
    pub fn new(world: &World) -> Self {
        let action = &world.extreme_actions()[0];
        let mut rng = Rng::new(0, Stream::Tasks, 2);
        let mut position = Position::default();
        position.reset(world, &mut rng);
        let (mut steps, mut steps_with_resets) = (Vec::new(), Vec::new());
        while steps.len() < WALK_STEPS {
            let state = world.look_alike(position.state);
            let paid = position.step(world, action);
            let next = world.look_alike(position.state);
            let (terminated, truncated) = (paid.terminated, paid.truncated);
            let step = Step { state, reward: paid.reward, next, terminated, truncated };
            steps.push(step);
            steps_with_resets.push(step);
            if terminated || truncated {
                position.reset(world, &mut rng);
                let start = world.look_alike(position.state);
                steps_with_resets.push(Step {
                    state: next,
                    reward: 0.0,
                    next: start,
                    terminated: false,
                    truncated: false,
                });
            }
        }
        Self { states: world.observations.len(), steps, steps_with_resets }
    }

    /// A state that these rules never train on keeps the value that it has in `untrained`.
    pub fn outlook(&self, rules: &Rules, layout: Layout, untrained: &[f64]) -> Outlook {
        let steps = if rules.trains_on_resets { &self.steps_with_resets } else { &self.steps };
        let targets = mean_targets(steps, rules, layout);
        let mut arrivals = vec![0.0; self.states];
        steps.iter().for_each(|step| arrivals[step.next] += 1.0 / steps.len() as f64);
        let sweep = |values: &mut Vec<f64>, source: usize| {
            let reached = values.iter().zip(&arrivals).filter(|&(_, &share)| share > 0.0);
            let batch_value = match rules.bootstrap {
                Bootstrap::BatchMax => reached.map(|(&value, _)| value).fold(f64::MIN, f64::max),
                _ => reached.map(|(value, share)| value * share).sum(),
            };
            let before = values.clone();
            for (value, row) in values.iter_mut().zip(&targets) {
                let Some(row) = row else { continue };
                let later: f64 =
                    row.iter().zip(&before).map(|(weight, value)| weight * value).sum();
                let target = row[source] + later + row[BATCH_VALUE] * batch_value;
                *value += DAMPING * (target - *value);
            }
        };
        let start = |(&value, row): (&f64, &Option<Row>)| if row.is_some() { 0.0 } else { value };
        let mut values: Vec<f64> = untrained.iter().zip(&targets).map(start).collect();
        let mut outlook = Outlook { values: Vec::new(), entropy_steps: vec![0.0; self.states] };
        for done in 1..=SWEEPS[SWEEPS.len() - 1] {
            sweep(&mut values, REWARD);
            sweep(&mut outlook.entropy_steps, ENTROPY);
            if SWEEPS.contains(&done) {
                outlook.values.push(values.clone());
            }
        }
        outlook
    }
}

/// The mean target of each state that is trained on.
fn mean_targets(steps: &[Step], rules: &Rules, layout: Layout) -> [Option<Row>; MAX_STATES] {
    let mut sums = [(Row::default(), 0.0); MAX_STATES];
    let mut advantage = Row::default();
    for time in (1..steps.len() - 2).rev() {
        let (state, error, carry) = td_error(steps, time, rules, layout);
        advantage = std::array::from_fn(|place| error[place] + carry * advantage[place]);
        let mut target = if rules.target == Target::Zero { Row::default() } else { advantage };
        if matches!(rules.target, Target::Return | Target::MeanOfAll) {
            target[state] += 1.0;
        }
        let (sum, count) = &mut sums[if rules.target == Target::MeanOfAll { 0 } else { state }];
        *sum = std::array::from_fn(|place| sum[place] + target[place]);
        *count += 1.0;
    }
    let means = sums.map(|(sum, count)| (count > 0.0).then(|| sum.map(|weight| weight / count)));
    if rules.target == Target::MeanOfAll { [means[0]; MAX_STATES] } else { means }
}

/// The state that a step is stored with, its TD error, and the weight on the next step's advantage.
fn td_error(steps: &[Step], time: usize, rules: &Rules, layout: Layout) -> (usize, Row, f64) {
    let ahead = |shift: isize| steps[time.wrapping_add_signed(shift)];
    let stored_state =
        |shift: isize| ahead(shift + isize::from(rules.stores_later_observation)).state;
    let (step, state, following) = (ahead(0), stored_state(0), stored_state(1));
    let ends_rollout = (time + 1).is_multiple_of(layout.rollout);
    let rollout_end = if ends_rollout { rules.rollout_end } else { RolloutEnd::Right };
    let flags = ahead(rules.flag_shifts[usize::from(ends_rollout)]);
    let has_ended = flags.terminated || flags.truncated;

    let mut error = Row::default();
    error[state] -= f64::from(rules.subtracts_own_value);
    if !(step.truncated && rules.timeout == Timeout::LosesReward) {
        error[REWARD] = rules.reward_scale * (rules.reward)(ahead(rules.reward_shift).reward);
    }
    let mut look_on = |next: usize, weight: f64| {
        let place = match rules.bootstrap {
            Bootstrap::Next => next,
            Bootstrap::Nothing => return,
            Bootstrap::Own => state,
            Bootstrap::BatchMean | Bootstrap::BatchMax => BATCH_VALUE,
        };
        error[place] += weight;
        error[ENTROPY] += weight;
    };
    let (final_state, final_weight) = match rules.timeout {
        Timeout::Right | Timeout::LosesReward => (step.next, rules.discount),
        Timeout::Terminal => (step.next, 0.0),
        Timeout::FromReset => (following, rules.discount),
        Timeout::FromLastState => (state, rules.discount),
        Timeout::Undiscounted => (step.next, 1.0),
        Timeout::OwnDiscount => (step.next, GAMMA),
    };
    let stops_at_timeouts = !layout.stores_next || rules.timeout == Timeout::Terminal;
    let is_flagged = flags.terminated || (flags.truncated && stops_at_timeouts);
    let is_masked = match (rules.mask, rollout_end) {
        (_, RolloutEnd::Terminal) => true,
        (Mask::Missing, _) | (_, RolloutEnd::Unmasked) => false,
        (Mask::Inverted, _) => !is_flagged,
        (Mask::Right, _) => is_flagged,
    };
    if step.truncated && !layout.stores_next {
        look_on(final_state, final_weight);
    }
    if !is_masked {
        if rollout_end == RolloutEnd::Stale {
            look_on(state, rules.discount);
        } else if !layout.stores_next {
            look_on(following, rules.discount);
        } else if step.truncated && !stops_at_timeouts {
            look_on(final_state, final_weight);
        } else {
            look_on(step.next, rules.discount);
        }
    }

    let is_cut = match rules.trace_stop {
        TraceStop::AtAnyEnd => has_ended != (rules.mask == Mask::Inverted),
        TraceStop::AtTermination => flags.terminated,
        TraceStop::Never => false,
    };
    (state, error, if is_cut || ends_rollout { 0.0 } else { (rules.carry)(GAMMA, layout.lambda) })
}

/// The discounted number of steps that follow each state.
pub fn true_entropy_steps(world: &World) -> Vec<f64> {
    let layout = Layout { lambda: 0.0, rollout: WALK_STEPS, stores_next: true };
    let zeros = vec![0.0; world.observations.len()];
    Reference::new(world).outlook(&Rules::RIGHT, layout, &zeros).entropy_steps
}

/// What entropy may add to each value, where it adds up to `allowance` a step. A Q value holds the
/// bonus of later steps, and a soft V its own step's too.
pub fn entropy_bonuses(steps: &[f64], allowance: f64) -> impl Iterator<Item = Vec<f64>> {
    /// The bonuses that are tried lie about this far apart.
    const SPACING: f64 = 0.005;
    let count = (allowance.abs() / SPACING).ceil().min(400.0) as u32;
    (1..=count).flat_map(move |place| {
        let bonus = allowance * f64::from(place) / f64::from(count);
        [0.0, 1.0].map(|own| steps.iter().map(|later| bonus * (later + own)).collect())
    })
}
