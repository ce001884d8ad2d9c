//! What a study of search methods found, with its tables and report.

use super::design::StudyName;
use super::published::{COMPARED, Stages, test_values};
use crate::commands::surrogate::Scored;
use falter_core::text::counted;
use falter_report::{Document, Findings, Footer, Kept, Plot, Table};
use falter_stats::{Metrics, five_numbers, mean};
use falter_study::{Contest, MEASURES, Pair, comparisons};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Study {
    pub study: StudyName,
    pub environment: Value,
    pub agent: Value,
    pub budget: u64,
    pub runs: usize,
    pub first_seed: u64,
    #[serde(flatten)]
    pub contest: Contest,
    /// The two published methods pooled alone, since diversity depends on the pool.
    pub published_pair: Option<Contest>,
    #[serde(flatten)]
    pub stages: Stages,
    #[serde(flatten)]
    pub footer: Footer,
}

impl Kept for Study {
    const FILE: &str = "study.json";
    const FORMAT: u64 = 1;
}

impl Stages {
    fn classifier_table(&self) -> Table {
        let row = |setting: &Scored| {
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
        let row = |((setting, found), rank): ((&Scored, &f64), u32)| {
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
                let add = |plot: Plot, setting: &Scored| {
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
                .table(Scored::table(&self.grid));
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
        let Self { contest, stages, .. } = self;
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
                ("grid", Scored::table(&stages.grid)),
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
