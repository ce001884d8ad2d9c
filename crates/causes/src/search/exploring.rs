//! Episodes that look for a failure, or for a slope that leads to one, away from what is known.

use super::axes::{Axes, Scale};
use super::basin::Ceilings;
use super::check::Count;
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use super::zone::Zone;
use falter_core::{Result, Rng, Scenario, space};
use serde::{Deserialize, Serialize};

/// A sweep tries at most this many options of a choice. Finding a cause's edges tries the others.
const SWEPT_OPTIONS: usize = 6;

#[derive(Default, Serialize, Deserialize)]
pub struct Explorer {
    /// The ids of the latest controls.
    pub controls: Vec<u64>,
    pub nominal: Count,
    pub bold: Count,
    /// The logarithm of the factor by which bold episodes put fewer axes at their ends than at first.
    caution: f64,
    /// The axes and positions that the sweep has yet to try. `None` before it begins.
    sweep: Option<Vec<(usize, f64)>>,
    turn: usize,
}

impl Explorer {
    pub fn learn_control(&mut self, id: u64) {
        const MOST_CONTROLS: usize = 400;
        self.controls.push(id);
        if self.controls.len() > MOST_CONTROLS {
            self.controls.remove(0);
        }
    }

    /// A bold episode tells most when few of its extremes are needed, so it aims to fail one time
    /// in four.
    pub fn learn_bold(&mut self, failed: bool) {
        self.bold.add(failed);
        self.caution = (self.caution + if failed { 0.15 } else { -0.05 }).clamp(-0.7, 3.0);
    }

    pub fn propose_nominal(&self, axes: &Axes, proposer: &mut Proposer) -> Result<()> {
        let drawn = axes.space.sample(&mut proposer.rng)?;
        if let Some(scenario) = axes.scenario(&axes.nominal, &drawn)?.filter(|_| axes.settable > 0)
        {
            proposer.push(Proposal::fresh(scenario, Role::Nominal));
        }
        Ok(())
    }

    pub fn propose_control(&self, survey: &Survey, proposer: &mut Proposer) -> Result<()> {
        let outside = proposer.draw(&Zone::default(), |point| !survey.is_in_a_cause(point))?;
        let proposal = match outside {
            Some(scenario) => Proposal::fresh(scenario, Role::Control),
            None => Proposal::fresh(survey.axes.space.sample(&mut proposer.rng)?, Role::Other),
        };
        proposer.push(proposal);
        Ok(())
    }

    pub fn is_sweeping(&self) -> bool {
        self.sweep.as_ref().is_some_and(|left| !left.is_empty())
    }

    /// Where one field may be enough to fail, it tries each alone at its extremes, with the rest
    /// nominal. `budget` is how many episodes are left.
    pub fn propose_sweep(
        &mut self,
        count: usize,
        budget: usize,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let axes = survey.axes;
        let until = proposer.proposals.len() + count;
        if self.sweep.is_none() && survey.works_from_nominal() {
            let mut stops = extremes(axes, &mut proposer.rng);
            stops.truncate(budget / 4);
            stops.reverse();
            self.sweep = Some(stops);
            self.propose_nominal(axes, proposer)?;
            self.propose_nominal(axes, proposer)?;
        }

        while proposer.proposals.len() < until
            && let Some((axis, position)) = self.sweep.as_mut().and_then(Vec::pop)
        {
            let drawn = axes.space.sample(&mut proposer.rng)?;
            let mut point = axes.nominal_like(&axes.point(&drawn, &[]));
            point[axis] = position;
            if let Some(scenario) = axes.scenario(&point, &drawn)?
                && !survey.is_near_a_cause(&point)
            {
                proposer.push(Proposal::fresh(scenario, Role::Sweep(axis)));
            }
        }
        Ok(())
    }

    /// Proposes one episode, of each sort in turn.
    pub fn propose(
        &mut self,
        survey: &Survey,
        ceilings: &Ceilings,
        past_failures: &[Scenario],
        proposer: &mut Proposer,
    ) -> Result<()> {
        self.turn += 1;
        let rng = &mut proposer.rng;
        let found = match self.turn % 6 {
            _ if survey.axes.settable == 0 || survey.axes.has_features() => None,
            1 | 4 if survey.axes.favours_nominal && self.nominal.episodes == 0 => None,
            1 | 4 => self.bold(survey, rng)?.map(|scenario| (scenario, Role::Bold)),
            2 if !past_failures.is_empty() => {
                recalled(past_failures, survey, rng).map(|scenario| (scenario, Role::Other))
            }
            2 | 3 | 5 if !ceilings.is_empty() && !survey.works_from_nominal() => {
                in_the_open(survey, ceilings, rng)?.map(|scenario| (scenario, Role::Other))
            }
            _ => None,
        };
        match found {
            Some((scenario, role)) => proposer.push(Proposal::fresh(scenario, role)),
            None => self.propose_control(survey, proposer)?,
        }
        Ok(())
    }

    /// A scenario with some axes as far out as they can go without nearing a known cause.
    fn bold(&self, survey: &Survey, rng: &mut Rng) -> Result<Option<Scenario>> {
        let axes = survey.axes;
        let from_nominal = survey.works_from_nominal();
        let usual = if from_nominal { 3.0 } else { axes.settable as f64 };
        let count = (usual * libm::exp(-self.caution) + rng.unit()).max(2.0) as usize;
        for attempt in 0..12 {
            let drawn = axes.space.sample(rng)?;
            let mut point = axes.point(&drawn, &[]);
            if from_nominal {
                point = axes.nominal_like(&point);
            }
            let mut chosen: Vec<usize> = (0..axes.settable).collect();
            // Under constraints, a scenario with fewer extremes is more likely to be valid.
            for &mut place in rng.choose(&mut chosen, count.min(axes.settable) >> (attempt / 4)) {
                let axis = &axes.list[place];
                let from = point[place];
                let end = match axis.range() {
                    _ if !from_nominal && axis.range().is_none() => continue,
                    Some(range) if !range.wraps && from_nominal => f64::from(rng.unit() > from),
                    Some(range) if !range.wraps => rng.below(2) as f64,
                    _ => axis.evenly(rng),
                };
                let shares: &[f64] =
                    if axis.range().is_some() { &[1.0, 0.7, 0.45, 0.25] } else { &[1.0] };
                for share in shares.iter().chain(&[0.0]) {
                    point[place] = axis.snap(from + share * (end - from));
                    if !survey.is_near_a_cause(&point) {
                        break;
                    }
                }
            }
            let is_new = !survey.is_near_a_cause(&point)
                && !survey.memory.samples.iter().any(|sample| sample.point == point);
            if is_new && let Some(scenario) = axes.scenario(&point, &drawn)? {
                return Ok(Some(scenario));
            }
        }
        Ok(None)
    }
}

/// Each axis with each position at which it is farthest from nominal. Numbers come first.
fn extremes(axes: &Axes, rng: &mut Rng) -> Vec<(usize, f64)> {
    let mut numbers = Vec::new();
    let mut options = Vec::new();
    for (place, axis) in axes.list[..axes.settable].iter().enumerate() {
        let nominal = axes.nominal[place];
        // A disturbance with details, such as a push, may be harmless at one time and not at another.
        let name = axis.quantity.field(&axes.space).map(|field| &field.name);
        let has_details = axes.space.fields().iter().any(|field| matches!(&field.role, space::Role::Detail { of, shortest: None } if Some(of) == name));
        match &axis.scale {
            _ if axes.is_a_detail(place) => {}
            Scale::Number(_) if has_details && nominal == 0.0 => numbers.extend([(place, 1.0); 3]),
            Scale::Number(range) if range.wraps => numbers.push((place, axis.snap(nominal + 0.5))),
            Scale::Number(_) => {
                let ends = [0.0, 1.0].into_iter().filter(|end| (end - nominal).abs() > 0.02);
                numbers.extend(ends.map(|end| (place, end)));
            }
            &Scale::Options(count) => {
                let all = (0..count).map(|option| (place, option as f64));
                let mut others: Vec<_> = all.filter(|(_, option)| *option != nominal).collect();
                options.extend_from_slice(rng.choose(&mut others, SWEPT_OPTIONS));
            }
        }
    }
    rng.shuffle(&mut numbers);
    rng.shuffle(&mut options);
    [numbers, options].concat()
}

/// A failure from the history that no cause explains, and that has not been run.
fn recalled(past_failures: &[Scenario], survey: &Survey, rng: &mut Rng) -> Option<Scenario> {
    let is_new = |scenario: &&Scenario| {
        !survey.is_near_a_cause(&survey.axes.point(scenario, &[]))
            && !survey.memory.samples.iter().any(|sample| sample.scenario == **scenario)
    };
    (0..16).map(|_| rng.pick(past_failures)).find(is_new).cloned()
}

/// Of a few random scenarios, the one under the highest ceiling. The known basins hide least there.
fn in_the_open(survey: &Survey, ceilings: &Ceilings, rng: &mut Rng) -> Result<Option<Scenario>> {
    let axes = survey.axes;
    let mut best: Option<(Scenario, f64)> = None;
    let mut scenario = axes.space.nominal();
    for _ in 0..1 << (1 + rng.below(5)) {
        for field in axes.space.fields() {
            field.domain.sample(&mut scenario.0[field.slots.clone()], rng);
        }
        let point = axes.point(&scenario, &[]);
        let height = ceilings.at(&point, axes);
        if best.as_ref().is_none_or(|(_, highest)| height > *highest)
            && !survey.is_near_a_cause(&point)
            && axes.space.allows(&scenario)?
        {
            best = Some((scenario.clone(), height));
        }
    }
    Ok(best.map(|(scenario, _)| scenario))
}
