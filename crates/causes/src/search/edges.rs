//! The episodes that find where a candidate ends. Each goes beyond one end of its box, from the
//! middle of the others, with a step that doubles while it fails and halves once it has passed.

use super::axes::Scale;
use super::candidate::Candidate;
use super::fitting::Evidence;
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use super::zone::{Extent, Limit, SAME, Zone};
use falter_core::{Result, Rng};

/// How many episodes a candidate may spend on each of its limits before it is checked.
const PROBES_PER_LIMIT: usize = 9;
const MOST_OPTIONS_TRIED: usize = 24;

/// A position to try on one axis, and how much is unknown there.
struct Probe {
    axis: usize,
    position: f64,
    doubt: f64,
}

impl Candidate {
    /// Proposes up to `count` episodes at its least certain edges, or notes that it has its edges.
    pub fn probe_edges(
        &mut self,
        count: usize,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let allowance = PROBES_PER_LIMIT * self.tight.0.len();
        let options = self.tight.0.iter().map(|limit| match survey.axes.list[limit.axis].scale {
            Scale::Options(count) => count.min(MOST_OPTIONS_TRIED),
            Scale::Number(_) => 0,
        });
        let allowance = allowance.max(options.sum());
        let allowance =
            if self.is_a_speck() && survey.certainty < 0.9 { allowance / 2 } else { allowance };
        let evidence = self.evidence(survey);
        let mut probes = Vec::new();
        for limit in &self.tight.0 {
            self.add_probes(limit, &evidence, &mut probes, &mut proposer.rng);
        }
        self.has_edges = probes.is_empty() || self.edge_probes >= allowance;
        probes.sort_by(|a, b| b.doubt.total_cmp(&a.doubt));
        for probe in probes.iter().take(if self.has_edges { 0 } else { count }) {
            self.edge_probes += 1;
            self.propose_probe(probe.axis, probe.position, survey, proposer)?;
        }
        Ok(())
    }

    fn add_probes(
        &self,
        limit: &Limit,
        evidence: &Evidence,
        probes: &mut Vec<Probe>,
        rng: &mut Rng,
    ) {
        let axes = evidence.axes;
        let axis = &axes.list[limit.axis];
        let Some(span) = limit.span() else {
            let others = self.tight.without(limit.axis);
            let Scale::Options(count) = axis.scale else { return };
            let is_untried = |option: &f64| {
                let tries =
                    evidence.within(&others).filter(|witness| witness.point[limit.axis] == *option);
                tries.count() < evidence.telling_passes
            };
            let untried = (0..count).map(|option| option as f64).filter(is_untried);
            let probe = |position| Probe { axis: limit.axis, position, doubt: 1.0 + rng.unit() };
            return probes.extend(untried.map(probe));
        };
        let width = span[1] - span[0];
        let precision = (0.3 * width)
            .min(0.03 * self.tight.0.len() as f64)
            .max(if self.is_chancy() { 0.08 } else { 0.004 });
        let gaps = evidence.gaps(&self.tight, limit);
        for (side, outwards) in [(0, -1.0), (1, 1.0)] {
            let gap = gaps[side].unwrap_or(1.0);
            let resolution = axis.resolution(span[side]);
            if limit.open_ends(axes)[side] || gap <= precision.max(1.5 * resolution) + SAME {
                continue;
            }
            let scatter = if self.is_chancy() { rng.between(0.6, 1.3) } else { 1.0 };
            let step = (0.5 * scatter * gap).min(scatter.min(1.0) * self.reach(width));
            let position = axis.moved(span[side], outwards * step, rng);
            probes.push(Probe { axis: limit.axis, position, doubt: gap.min(0.3) / precision });
        }
    }

    /// Proposes one episode that may widen its box, or show that a condition is needless.
    pub fn polish(&self, survey: &Survey, proposer: &mut Proposer) -> Result<()> {
        let axes = survey.axes;
        let rng = &mut proposer.rng;
        let limit = rng.pick(&self.zone.0);
        let axis = &axes.list[limit.axis];
        let tests_need = rng.chance(0.25) || limit.span().is_none();
        if let Some(plane) = self.plane.as_ref().filter(|_| !tests_need) {
            let is_at_edge = |point: &[f64]| (0.75..1.25).contains(&plane.depth(point));
            return self.propose_in(&plane.zone(1.2), is_at_edge, survey, proposer);
        }
        if !self.zone.is_settable(axes) {
            return self.propose_in(&self.territory(axes).halo, |_| true, survey, proposer);
        }
        let position = match limit.span().filter(|_| !tests_need) {
            Some(span) => {
                let open = limit.open_ends(axes);
                let side = if open[0] == open[1] { rng.below(2) } else { usize::from(open[0]) };
                let step = rng.between(-0.05, 0.3)
                    * (span[1] - span[0]).clamp(if self.is_chancy() { 0.2 } else { 0.02 }, 0.4);
                axis.moved(span[side], if side == 0 { -step } else { step }, rng)
            }
            None => {
                let width = limit.span().map_or(0.0, |[low, high]| high - low);
                axis.away_from(self.anchor[limit.axis], (width + 0.1).min(0.4), rng)
            }
        };
        self.propose_probe(limit.axis, position, survey, proposer)
    }

    fn propose_in(
        &self,
        zone: &Zone,
        is_wanted: impl Fn(&[f64]) -> bool,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let is_wanted = |point: &[f64]| is_wanted(point) && !survey.is_near_another(self.id, point);
        if let Some(scenario) = proposer.draw(zone, is_wanted)? {
            proposer.push(Proposal::fresh(scenario, Role::Edge(self.id)));
        }
        Ok(())
    }

    /// Proposes an episode at this position on one axis, and in the middle of its box on the rest.
    fn propose_probe(
        &self,
        axis: usize,
        position: f64,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        for attempt in 0..4 {
            let core = self.tight.core(if attempt < 2 { 0.4 } else { 0.0 }, survey.axes);
            let setting = |limit: &Limit| match &limit.extent {
                _ if limit.axis == axis => (axis, position),
                Extent::Span([low, high]) => (
                    limit.axis,
                    survey.axes.list[limit.axis].snap(proposer.rng.between(*low, *high)),
                ),
                Extent::Options(options) => (limit.axis, *proposer.rng.pick(options) as f64),
            };
            let settings: Vec<(usize, f64)> = core.0.iter().map(setting).collect();
            if self.propose_at(&settings, Role::Edge(self.id), survey, proposer)? {
                break;
            }
        }
        Ok(())
    }

    /// Proposes an episode with these positions on these axes, a new seed, and the other axes
    /// nominal or drawn away from the other causes. False if there seems to be no such scenario.
    pub fn propose_at(
        &self,
        settings: &[(usize, f64)],
        role: Role,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<bool> {
        let axes = survey.axes;
        for attempt in 0..40 {
            let drawn = axes.space.sample(&mut proposer.rng)?;
            let mut point = match attempt == 0 && survey.works_from_nominal() {
                true => axes.nominal_like(&axes.point(&drawn, &[])),
                false => axes.point(&drawn, &[]),
            };
            settings.iter().for_each(|&(axis, position)| point[axis] = position);
            if let Some(scenario) = axes.scenario(&point, &drawn)?
                && !survey.is_near_another(self.id, &axes.point(&scenario, &[]))
            {
                proposer.push(Proposal::fresh(scenario, role));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
