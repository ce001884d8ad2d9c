//! A check's report.

use super::check::Check;
use super::wording::{allowed, explain, is_in_doubt, number};
use falter_core::text::grouped;
use falter_oracle::lpea;
use falter_oracle::probe::{Finding, Reading};
use falter_report::{Document, Findings, Footer, Mark, Plot, Table};

/// V below this is drawn at it.
const FLOOR: f64 = 1e-6;

impl Findings for Check {
    fn footer(&self) -> &Footer {
        &self.footer
    }

    fn text(&self) -> String {
        self.printed()
    }

    fn page(&self) -> Document {
        let mut page = Document::new(
            format!("A check of {}, with seed {}", self.trainer, self.seed),
            self.headline(),
        );
        for warning in &self.footer.warnings {
            page.notice(format!("Warning: {}", warning.message));
        }
        match &self.lpea {
            Some(plan) => self.show_plants(plan, &mut page),
            None => self.show_probes(&mut page),
        }
        page
    }
}

impl Check {
    fn show_probes(&self, page: &mut Document) {
        let (doubted, held): (Vec<_>, Vec<_>) = self
            .probes
            .iter()
            .filter(|finding| !finding.attempts.is_empty())
            .partition(|finding| is_in_doubt(finding));
        for finding in &doubted {
            page.notice(explain(finding));
        }
        let readings = doubted.iter().chain(&held).flat_map(|finding| {
            finding.deciding_attempt().into_iter().flat_map(|attempt| &attempt.readings).map(
                |reading| {
                    let (expected, learned) = (number(reading.expected), number(reading.learned));
                    vec![
                        finding.name.clone(),
                        reading.name.clone(),
                        expected,
                        allowed(reading),
                        learned,
                    ]
                },
            )
        });
        page.table(self.probe_table())
            .heading("Learned against true values")
            .aside("Each dot is one reading of one training. A correct trainer's dots lie on the dashed line.")
            .plots(doubted.iter().chain(&held).map(|finding| learned_against_true(finding)))
            .heading("Readings")
            .aside("Those of the training that decided each probe.")
            .table(Table::new(&["Probe", "Reading", "True", "Allowed", "Learned"], readings));
    }

    fn show_plants(&self, plan: &lpea::Plan, page: &mut Document) {
        let design = &plan.design;
        page.text(format!(
            "Each plant has {} states and {} inputs, in {} time, and was trained for {} steps. {}",
            design.states,
            design.inputs,
            if design.continuous { "continuous" } else { "discrete" },
            grouped(plan.steps),
            self.early_stop().unwrap_or_default()
        ));
        let along = |levels: &[f64]| {
            levels
                .iter()
                .zip(0..)
                .map(|(&level, step)| [f64::from(step), level])
                .collect::<Vec<_>>()
        };
        let trajectories = |(controller, number): (&lpea::Controller, u32)| {
            let plot = Plot::new(format!("Plant {number}"), "Step", "V");
            let plot = controller
                .levels
                .iter()
                .fold(plot, |plot, levels| plot.with("learned", Mark::Line, along(levels)));
            plot.with("LQR", Mark::Guide, along(&controller.optimal_levels)).logarithmic(FLOOR)
        };
        page.table(self.plant_table(plan))
            .aside("The cost is the mean sum of ‖x‖² + ‖u‖² over an episode. LQR minimises it; the reward does not ask for that.")
            .heading("V along each plant's trajectories")
            .plots(self.plants.iter().zip(1..).filter(|(controller, _)| controller.diverged.is_none()).map(trajectories));
    }
}

fn learned_against_true(finding: &Finding) -> Plot {
    let readings = || finding.attempts.iter().flat_map(|attempt| &attempt.readings);
    let ends = [
        readings().map(|reading| reading.expected).fold(0.0, f64::min),
        readings().map(|reading| reading.expected).fold(1.0, f64::max),
    ];
    let dots = |is_wrong: bool| {
        let kept = readings().filter(move |reading| (reading.error() > 1.0) == is_wrong);
        kept.map(|&Reading { expected, learned, .. }| [expected, learned])
    };
    let plot = Plot::new(&finding.name, "True", "Learned")
        .with("", Mark::Guide, ends.map(|end| [end; 2]))
        .with("within bounds", Mark::Dots, dots(false));
    if dots(true).count() > 0 { plot.with("wrong", Mark::Dots, dots(true)) } else { plot }
}
