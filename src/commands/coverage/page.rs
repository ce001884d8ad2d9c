//! A run's coverage, for the terminal and the report.

use crate::findings::{RunFindings, Totals};
use falter_core::text::{counted, percent};
use falter_coverage::{EARLY, MARKS, Neuron, Scores, Worth};
use falter_report::{Cell, Document, Mark, Plot, Table, short};
use falter_stats::Interval;
use serde::{Deserialize, Serialize};

/// A measure is called telling where its AUC's whole interval lies this far from chance.
const TELLING: f64 = 0.1;
/// The most measures whose failures and passes are drawn.
const DRAWN: usize = 2;

#[derive(Serialize, Deserialize)]
pub struct Measured {
    #[serde(flatten)]
    pub scores: Scores,
    /// For each layer: its neurons, those never active, and those that are dormant.
    pub widths: Vec<usize>,
    pub dead: Vec<usize>,
    pub dormant: Option<Vec<usize>>,
    pub invalid_steps: u64,
    pub worth: Vec<Worth>,
}

/// What only the report shows.
#[derive(Serialize, Deserialize)]
pub struct Details {
    pub neurons: Vec<Vec<Neuron>>,
    pub growth: Vec<(u64, Vec<f64>)>,
    pub activity: Vec<(u64, Vec<f64>)>,
}

fn label(measure: &str) -> String {
    match measure.split_once('_') {
        Some((name @ ("nlc" | "cnlc"), layer)) => {
            format!("{} of layer {layer}", name.to_uppercase())
        }
        Some(("scaled", _)) => "Scaled NC".into(),
        Some(_) => "Sign-sign".into(),
        None if measure == "dormant" => "Dormant ratio".into(),
        None if measure == "deficit" => "Return deficit".into(),
        None => measure.to_uppercase(),
    }
}

/// How far from chance an AUC surely is.
fn strength(auc: Option<Interval>) -> f64 {
    auc.map_or(-1.0, |auc| (auc.low - 0.5).max(0.5 - auc.high))
}

fn auc_cell(auc: Option<Interval>) -> String {
    auc.map_or("–".into(), |auc| format!("{:.2} ({:.2} to {:.2})", auc.mean, auc.low, auc.high))
}

impl Measured {
    fn layer_name(&self, layer: usize) -> String {
        if layer + 1 == self.widths.len() {
            "Output".into()
        } else {
            format!("Layer {}", layer + 1)
        }
    }

    fn headline(&self) -> String {
        let dead: usize = self.dead.iter().sum();
        let all: usize = self.widths.iter().sum();
        let dormant = self
            .dormant
            .as_ref()
            .map(|counts| format!(" and {} are dormant", counts.iter().sum::<usize>()));
        format!(
            "Of {}, {dead} never fired{}",
            counted(all as u64, "neuron"),
            dormant.unwrap_or_default()
        )
    }

    fn layers(&self) -> Table {
        let Scores { nc, cnc, nlc, cnlc, .. } = &self.scores;
        let row = |name: String, shares: [f64; 2], of: &dyn Fn(&[usize]) -> usize| {
            let counts = [Some(&self.widths), Some(&self.dead), self.dormant.as_ref()];
            let [width, dead, dormant] =
                counts.map(|counts| counts.map_or("–".into(), |counts| of(counts).to_string()));
            vec![name, width, percent(shares[0]), percent(shares[1]), dead, dormant]
        };
        let rows = (0..self.widths.len()).map(|layer| {
            row(self.layer_name(layer), [nlc[layer], cnlc[layer]], &|counts| counts[layer])
        });
        let all = row("All".into(), [*nc, *cnc], &|counts| counts.iter().sum());
        let columns =
            ["", "Neurons", "Active in a step (NC)", "Ever active (CNC)", "Dead", "Dormant"];
        Table::new(&columns, rows.chain([all]))
    }

    /// `None` where only the usual ones were measured.
    fn criteria(&self) -> Option<Table> {
        let row = |(name, value): (&String, &Option<f64>)| {
            let is_bounded = self.scores.approximate.contains(name);
            let shown = match (name.as_str(), *value) {
                (_, None) => "–".into(),
                ("tknp", Some(count)) => {
                    format!(
                        "{}{}",
                        if is_bounded { "about " } else { "" },
                        counted(count as u64, "pattern")
                    )
                }
                ("lsa" | "dsa", Some(mean)) => format!("{} on average", short(mean)),
                (_, Some(share)) => {
                    format!("{}{}", if is_bounded { "at least " } else { "" }, percent(share))
                }
            };
            vec![label(name), shown]
        };
        let criteria = &self.scores.criteria;
        (criteria.len() > 1)
            .then(|| Table::new(&["Criterion", "Over the run"], criteria.iter().map(row)))
    }

    /// From the measure that best tells failures from passes at equal length.
    fn ranked(&self) -> Vec<&Worth> {
        let mut ranked: Vec<_> = self.worth.iter().collect();
        ranked
            .sort_by(|a, b| strength(b.auc_equal_length).total_cmp(&strength(a.auc_equal_length)));
        ranked
    }

    fn use_of_it(&self) -> String {
        let best = |auc: fn(&Worth) -> Option<Interval>| {
            let best =
                self.worth.iter().max_by(|a, b| strength(auc(a)).total_cmp(&strength(auc(b))));
            match best.filter(|best| strength(auc(best)) >= TELLING) {
                Some(best) => {
                    format!("{} does, with AUC {}", label(&best.measure), auc_cell(auc(best)))
                }
                None => "none clearly does".into(),
            }
        };
        if self.worth.iter().all(|one| one.auc_whole.is_none()) {
            return "There are too few failures or passes to say whether coverage tells them apart.".into();
        }
        format!(
            "Does a measure tell failures from passes? At equal length, {}. In the first {} steps, {}.",
            best(|one| one.auc_equal_length),
            MARKS[EARLY],
            best(|one| one.auc_early)
        )
    }

    fn tables_text(&self) -> String {
        let criteria =
            self.criteria().map_or(String::new(), |table| format!("{}\n\n", table.text()));
        format!(
            "{}.\n{}\n\n{criteria}{}\n",
            self.headline(),
            self.layers().text(),
            self.use_of_it()
        )
    }

    fn add_neurons(&self, details: &Details, page: &mut Document) {
        page.heading("Neurons").table(self.layers()).aside(
            "Each square is a neuron, and is stronger in colour the more it is used. A cross marks a \
             dead one, which was never active; a ring a dormant one, whose output is tiny beside its \
             layer's; and an exclamation mark one that was active only in failures.",
        );
        for (layer, neurons) in details.neurons.iter().enumerate() {
            let cell = |(number, neuron): (usize, &Neuron)| {
                let (sign, state) = match neuron {
                    Neuron { dead: true, .. } => ("×", ", dead"),
                    Neuron { only_in_failures: true, .. } => ("!", ", active only in failures"),
                    Neuron { dormant: true, .. } => ("○", ", dormant"),
                    _ => ("", ""),
                };
                let title = format!(
                    "Neuron {number}: {:.2} of the layer's mean |output|{state}",
                    neuron.usage
                );
                Cell { strength: (neuron.usage / 3.0).min(1.0).sqrt(), sign, title }
            };
            page.grid(self.layer_name(layer), neurons.iter().enumerate().map(cell));
        }
    }

    fn add_worth(&self, page: &mut Document) {
        let row = |one: &&Worth| {
            let correlation =
                one.correlation.map(|both| format!("{:.2}, {:.2}", both.pearson, both.spearman));
            let aucs = [one.auc_equal_length, one.auc_early, one.auc_whole].map(auc_cell);
            [&[label(&one.measure)][..], &aucs, &[correlation.unwrap_or("–".into())]].concat()
        };
        let ranked = self.ranked();
        let early = format!("AUC, first {} steps", MARKS[EARLY]);
        let columns = [
            "Measure",
            "AUC, equal length",
            &early,
            "AUC, whole episode",
            "With return (Pearson, Spearman)",
        ];
        page.heading("Failing against passing episodes").text(self.use_of_it()).aside(
            "An AUC is the chance that a failure has the higher value, beside a pass, with its 95% interval. \
             0.5 is chance, and 0 is as telling as 1. A longer episode covers more, so the whole-episode \
             column may only reflect length.",
        );
        page.table(Table::new(&columns, ranked.iter().map(row)));
        for one in ranked.iter().take(DRAWN) {
            let Some([failing, passing]) = one.boxes else { continue };
            let name = label(&one.measure);
            let line = |side: usize| one.by_step.iter().map(move |point| [point[0], point[side]]);
            page.plots([
                Plot::new(format!("{name}, by step"), "Steps so far", "Mean")
                    .with("Passes", Mark::Line, line(2))
                    .with("Failures", Mark::Line, line(1)),
                Plot::new(format!("{name}, whole episodes"), &name, "")
                    .with_box("Passes", passing)
                    .with_box("Failures", failing),
            ]);
        }
    }

    fn add_time(&self, details: &Details, episodes: u64, page: &mut Document) {
        let by_layer = |title, up, points: &[(u64, Vec<f64>)]| {
            (0..self.widths.len()).fold(Plot::new(title, "Episodes", up), |plot, layer| {
                let points = points.iter().map(|(at, shares)| [*at as f64, 100.0 * shares[layer]]);
                plot.with(self.layer_name(layer), Mark::Line, points)
            })
        };
        let mut stairs = Vec::new();
        let mut before = vec![0.0; self.widths.len()];
        for (at, shares) in
            details.growth.iter().cloned().chain([(episodes, self.scores.cnlc.clone())])
        {
            stairs.extend([(at, std::mem::replace(&mut before, shares.clone())), (at, shares)]);
        }
        page.heading("Coverage over time").plots([
            by_layer("Ever active (CNLC)", "%", &stairs),
            by_layer("Active in a step (NLC)", "%", &details.activity),
        ]);
        if let Some(table) = self.criteria() {
            page.table(table);
        }
    }

    /// The totals come last, since they say least.
    pub fn add_sections(&self, details: &Details, episodes: u64, page: &mut Document) {
        page.set_headline(self.headline());
        self.add_worth(page);
        self.add_neurons(details, page);
        self.add_time(details, episodes, page);
    }
}

impl RunFindings for Measured {
    fn text(&self, totals: &Totals) -> String {
        format!("{}\n{}", totals.around(&totals.failures_text()), self.tables_text())
    }

    fn next_step(&self, _: &Totals) -> Option<String> {
        None
    }
}
