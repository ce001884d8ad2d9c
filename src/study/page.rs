//! A study's tables and report.

use super::Study;
use super::contest::{Contest, MEASURES, Measure, Pair, Standing};
use super::published::{COMPARED, Stages, test_values};
use crate::findings::{Findings, Footer};
use crate::surrogate::Setting;
use falter_core::text::counted;
use falter_report::{Document, Mark, Plot, Table, p_value};
use falter_stats::{Metrics, five_numbers, mean};

fn comparisons<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Table {
    let row = |pair: &Pair| {
        let names = [&pair.measure, &pair.first, &pair.second].map(String::clone);
        let p_values = [pair.test.p_value, pair.p_holm, pair.test.p_greater].map(p_value);
        [&names[..], &[format!("{:.3}", pair.test.a12)], &p_values].concat()
    };
    Table::new(
        &["Measure", "Method", "Against", "A12", "p", "p (Holm)", "p (one-sided)"],
        pairs.into_iter().map(row),
    )
}

impl Contest {
    fn results(&self) -> Table {
        let cell =
            |measure: &Measure| format!("{:.2} ± {:.2}", measure.interval.mean, measure.deviation);
        let row = |method: &Standing| {
            [method.name.clone()].into_iter().chain(method.measures.iter().map(cell)).collect()
        };
        Table::new(&[&["Method"][..], &MEASURES].concat(), self.methods.iter().map(row))
    }

    fn intervals(&self) -> Table {
        let rows = self.methods.iter().flat_map(|method| {
            method.measures.iter().map(|Measure { name, interval, deviation, .. }| {
                let numbers = [interval.mean, *deviation, interval.low, interval.high]
                    .map(|number| format!("{number:.2}"));
                [&[method.name.clone(), name.clone()][..], &numbers].concat()
            })
        });
        Table::new(&["Method", "Measure", "Mean", "SD", "95% low", "95% high"], rows)
    }

    fn runs(&self, first_seed: u64) -> Table {
        let rows = self.methods.iter().flat_map(|method| {
            (0..method.measures.first().map_or(0, |measure| measure.values.len())).map(move |run| {
                let values = method
                    .measures
                    .iter()
                    .map(|measure| ((measure.values[run] * 100.0).round() / 100.0).to_string());
                [method.name.clone(), first_seed.wrapping_add(run as u64).to_string()]
                    .into_iter()
                    .chain(values)
                    .collect()
            })
        });
        Table::new(&[&["Method", "Seed"][..], &MEASURES].concat(), rows)
    }

    fn boxes(&self) -> impl Iterator<Item = Plot> {
        MEASURES.iter().enumerate().map(|(index, name)| {
            let add = |plot: Plot, method: &Standing| {
                plot.with_box(&method.name, five_numbers(&method.measures[index].values))
            };
            self.methods
                .iter()
                .fold(Plot::new(name, if index < 2 { "In a run" } else { "Percent" }, ""), add)
        })
    }

    fn curves(&self) -> [Plot; 2] {
        [0, 1].map(|index| {
            let add = |plot: Plot, method: &Standing| {
                plot.with(
                    &method.name,
                    Mark::Line,
                    method.discovery.iter().map(|point| [point[0], point[1 + index]]),
                )
            };
            self.methods.iter().fold(Plot::new("", "Episodes", MEASURES[index]), add)
        })
    }
}

impl Stages {
    fn classifier_table(&self) -> Table {
        let row = |setting: &Setting| {
            let means = (0..Metrics::NAMES.len())
                .map(|metric| format!("{:.3}", mean(&test_values(setting, metric))));
            [setting.name.clone()].into_iter().chain(means).collect()
        };
        Table::new(
            &[&["Surrogate"][..], &Metrics::NAMES].concat(),
            self.classifiers.iter().map(row),
        )
    }

    fn shortlist_table(&self) -> Table {
        let row = |((setting, found), rank): ((&Setting, &f64), u32)| {
            vec![
                rank.to_string(),
                setting.name.clone(),
                format!("{:.3}", setting.validation_auc.mean),
                format!("{found:.1}"),
            ]
        };
        Table::new(
            &["Rank", "Setting", "Validation AUC", "Failures"],
            self.grid.iter().zip(&self.shortlist).zip(1..).map(row),
        )
    }

    fn show(&self, page: &mut Document) {
        if !self.classifiers.is_empty() {
            let boxes = (0..COMPARED).map(|metric| {
                let add = |plot: Plot, setting: &Setting| {
                    plot.with_box(&setting.name, five_numbers(&test_values(setting, metric)))
                };
                self.classifiers
                    .iter()
                    .fold(Plot::new(Metrics::NAMES[metric], "On the test part", ""), add)
            });
            page.heading("The surrogates as classifiers")
                .table(self.classifier_table())
                .plots(boxes)
                .table(comparisons(&self.classifier_comparisons));
        }
        if !self.grid.is_empty() {
            page.heading("The grid's best ten, under the GA")
                .table(self.shortlist_table())
                .heading("The whole grid")
                .table(Setting::table(&self.grid));
        }
    }
}

impl Study {
    fn headline(&self) -> String {
        format!(
            "{} methods, each with {} runs of {}",
            self.contest.methods.len(),
            self.runs,
            counted(self.budget, "episode")
        )
    }
}

impl Findings for Study {
    fn footer(&self) -> &Footer {
        &self.footer
    }

    fn text(&self) -> String {
        // The terminal has each method against random, and the last against all.
        let [random, last] = [self.contest.methods.first(), self.contest.methods.last()]
            .map(|method| method.map(|method| &method.name));
        let is_printed = |pair: &&Pair| {
            MEASURES[..2].contains(&pair.measure.as_str())
                && (Some(&pair.first) == last || Some(&pair.second) == random)
        };
        let mut tables = Vec::new();
        tables.extend((!self.stages.shortlist.is_empty()).then(|| self.stages.shortlist_table()));
        tables
            .extend((!self.stages.classifiers.is_empty()).then(|| self.stages.classifier_table()));
        tables.extend([
            self.contest.results(),
            comparisons(self.contest.comparisons.iter().filter(is_printed)),
        ]);
        let tables: Vec<_> = tables.iter().map(Table::text).collect();
        format!(
            "{}\n\nCompared {}, in {:.1} s. The tables are in {}.",
            tables.join("\n\n"),
            self.headline(),
            self.footer.seconds,
            self.footer.out
        )
    }

    fn tables(&self) -> Vec<(&'static str, Table)> {
        let (contest, stages) = (&self.contest, &self.stages);
        let mut tables = vec![
            ("results", contest.results()),
            ("intervals", contest.intervals()),
            ("comparisons", comparisons(&contest.comparisons)),
            ("runs", contest.runs(self.first_seed)),
        ];
        if let Some(pair) = &self.published_pair {
            tables.extend([
                ("published-pair", pair.results()),
                ("published-pair-comparisons", comparisons(&pair.comparisons)),
                ("classifiers", stages.classifier_table()),
                ("classifier-comparisons", comparisons(&stages.classifier_comparisons)),
            ]);
        }
        if !stages.grid.is_empty() {
            tables.extend([
                ("grid", Setting::table(&stages.grid)),
                ("shortlist", stages.shortlist_table()),
            ]);
        }
        tables
    }

    fn page(&self) -> Document {
        let [agent, environment] = [&self.agent, &self.environment]
            .map(|facts| facts["name"].as_str().unwrap_or_default());
        let mut page = Document::new(format!("{agent} in {environment}"), self.headline());
        for warning in &self.footer.warnings {
            page.notice(format!("Warning: {}", warning.message));
        }
        page.table(self.contest.results())
            .aside("Means ± standard deviations. Coverage and entropy are percentages, over clusters of all these methods' failures with one seed, so they hold for this company only.")
            .heading("Discovery")
            .plots(self.contest.curves())
            .heading("Spread over the runs")
            .aside("A box holds the middle half and the median. Its whiskers reach the extremes.")
            .plots(self.contest.boxes())
            .heading("Comparisons")
            .aside("A12 is how often a run of the method beats one of the other; 0.5 is a draw. p is from the Mann-Whitney test, and Holm's correction is over each measure's pairs.")
            .table(comparisons(&self.contest.comparisons))
            .heading("Bootstrap intervals of the means")
            .table(self.contest.intervals());
        if let Some(pair) = &self.published_pair {
            page.heading("The two published methods, pooled alone")
                .table(pair.results())
                .table(comparisons(&pair.comparisons));
        }
        self.stages.show(&mut page);
        page
    }
}
