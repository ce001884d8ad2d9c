//! The coverage study's tables and figures.

use super::{CoverageStudy, Outcome, Phase};
use falter_core::text::{counted, grouped};
use falter_report::{Document, Findings, Footer, Mark, Plot, Table};
use falter_sim::registry;
use falter_stats::{Correlation, mean};

/// A row's name, what the paper gives for Models A and B, and our figure.
type Line = (&'static str, [&'static str; 2], fn(&Outcome) -> Option<String>);

const LINES: [Line; 8] = [
    ("Mean CNC in training", ["95%", "86%"], |one| Some(whole(one.training.cumulative[0]))),
    ("Mean CNLC in training, by layer", ["97, 97, –, 90, 80%", "99, –, 88%"], |one| {
        let shares =
            one.training.cumulative[1..].iter().map(|share| format!("{:.0}", 100.0 * share));
        Some(shares.collect::<Vec<_>>().join(", ") + "%")
    }),
    ("Drop in testing, CNC and CNLC", ["45%, 42%", "30%, 25%"], |one| {
        Some(drops(&one.training.cumulative, &one.testing.as_ref()?.cumulative))
    }),
    ("The same, counting each test episode afresh", ["", ""], |one| {
        Some(drops(&one.training.cumulative, &one.testing.as_ref()?.within_an_episode))
    }),
    ("Test episodes, and their success rate", ["37,260, 42%", "74,240, 77%"], |one| {
        let testing = one.testing.as_ref()?;
        Some(format!("{}, {}", grouped(testing.episodes as u64), whole(testing.success_rate)))
    }),
    ("NC against return, Pearson and Spearman", ["-0.06, -0.07", "-0.56, -0.56"], |one| {
        one.training.correlations[0]
            .map(|both| format!("{:.2}, {:.2}", both.pearson, both.spearman))
    }),
    ("NLC against return, Pearson, over the layers", ["-0.36 to 0.02", "-0.62 to -0.12"], |one| {
        span(&one.training, |both| both.pearson)
    }),
    ("The same, Spearman", ["-0.38 to 0.06", "-0.65 to -0.04"], |one| {
        span(&one.training, |both| both.spearman)
    }),
];

fn whole(share: f64) -> String {
    format!("{:.0}%", (100.0 * share).round() + 0.0)
}

/// In points of coverage: for the whole network, and the mean over its layers.
fn drops(training: &[f64], testing: &[f64]) -> String {
    format!(
        "{}, {}",
        whole(training[0] - testing[0]),
        whole(mean(&training[1..]) - mean(&testing[1..]))
    )
}

fn span(phase: &Phase, of: fn(&Correlation) -> f64) -> Option<String> {
    let values = || phase.correlations[1..].iter().flatten().map(of);
    Some(format!("{:.2} to {:.2}", values().reduce(f64::min)?, values().reduce(f64::max)?))
}

fn part(place: usize) -> String {
    if place == 0 { "Network".into() } else { format!("Layer {place}") }
}

impl Outcome {
    fn phases(&self) -> impl Iterator<Item = (&'static str, &Phase)> {
        [("training", &self.training)]
            .into_iter()
            .chain(self.testing.iter().map(|phase| ("testing", phase)))
    }

    fn plots(&self) -> Vec<Plot> {
        let (places, mut boxes) = (
            0..self.training.boxes.len(),
            Plot::new("CNC and CNLC", "% covered so far in the stage", ""),
        );
        for place in places.clone() {
            for (name, phase) in self.phases() {
                boxes = boxes.with_box(
                    format!("{}, {name}", part(place)),
                    phase.boxes[place].map(|share| 100.0 * share),
                );
            }
        }
        let series = |phase: &Phase, column: usize, unit: f64| -> Vec<[f64; 2]> {
            phase.series.iter().map(|point| [point[0], unit * point[column]]).collect()
        };
        let both = |title, up, column, unit| {
            let plot = Plot::new(title, "Training episode", up);
            self.phases().fold(plot, |plot, (name, phase)| {
                plot.with(name, Mark::Line, series(phase, column, unit))
            })
        };
        let by_layer = |(name, phase): (&str, &Phase)| {
            let plot = Plot::new(format!("NLC in {name}"), "Training episode", "%");
            places.clone().skip(1).fold(plot, |plot, place| {
                plot.with(part(place), Mark::Line, series(phase, 2 + place, 100.0))
            })
        };
        let first = [boxes, both("Return", "Return", 1, 1.0), both("NC", "%", 2, 100.0)];
        first.into_iter().chain(self.phases().map(by_layer)).collect()
    }
}

impl CoverageStudy {
    fn results(&self) -> Table {
        let is_published = self.environment == registry::COVERAGE_STUDY.name;
        let row = |(name, published, ours): &Line| {
            let cells = self.models.iter().zip(published).flat_map(|(one, published)| {
                [ours(one).unwrap_or("–".into())]
                    .into_iter()
                    .chain(is_published.then(|| published.to_string()))
            });
            [name.to_string()].into_iter().chain(cells).collect()
        };
        let columns: &[_] = match is_published {
            true => &["", "Model A", "A, published", "Model B", "B, published"],
            false => &["", "Model A", "Model B"],
        };
        Table::new(columns, LINES.iter().map(row))
    }

    fn layers(&self) -> Table {
        let mut rows = Vec::new();
        for one in &self.models {
            for (name, phase) in one.phases() {
                rows.extend(phase.correlations.iter().enumerate().map(|(place, both)| {
                    let numbers = [
                        Some(phase.cumulative[place]),
                        Some(phase.within_an_episode[place]),
                        both.map(|both| both.pearson),
                        both.map(|both| both.spearman),
                    ];
                    let numbers = numbers
                        .map(|number| number.map_or("–".into(), |number| format!("{number:.3}")));
                    [&[format!("{:?}", one.model), name.into(), part(place)][..], &numbers].concat()
                }));
            }
        }
        Table::new(
            &[
                "Model",
                "Phase",
                "Part",
                "Covered so far",
                "Covered in an episode",
                "Pearson",
                "Spearman",
            ],
            rows,
        )
    }

    fn headline(&self) -> String {
        let (stages, episodes) =
            (counted(self.stages as u64, "stage"), counted(self.episodes as u64, "episode"));
        format!("Neuron coverage of two DQNs on {}, over {stages} of {episodes}", self.environment)
    }
}

impl Findings for CoverageStudy {
    fn footer(&self) -> &Footer {
        &self.footer
    }

    fn text(&self) -> String {
        format!(
            "{}, in {:.0} s.\n\n{}\n",
            self.headline(),
            self.footer.seconds,
            self.results().text()
        )
    }

    fn tables(&self) -> Vec<(&'static str, Table)> {
        vec![("results", self.results()), ("layers", self.layers())]
    }

    fn page(&self) -> Document {
        let mut page = Document::new("The study of Trujillo et al. (2020)", self.headline());
        page.table(self.results())
            .aside("Drops are in points of coverage. Correlations are over training episodes.");
        for one in &self.models {
            page.heading(format!("Model {:?}", one.model))
                .aside("Each series is a mean over the stages.")
                .plots(one.plots());
        }
        page.heading("By layer")
            .aside("The correlations are of an episode's NC or NLC with its return.")
            .table(self.layers());
        page
    }
}
