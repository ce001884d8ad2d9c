//! `surrogate fit`: trains one surrogate, scores it and saves it.

use super::learner::{Learning, Prepared, describe, has_layers, idle_flags};
use super::settings::{Training, Tunable};
use crate::command::Command;
use crate::engine::{Destination, SAVED_SURROGATE, StoredSpec};
use crate::findings::{Answer, quoted};
use crate::session::Context;
use crate::spec::{Out, Parts, Setting, parts};
use falter_core::Result;
use falter_core::files::write_whole;
use falter_core::text::grouped;
use falter_report::{Document, Findings, Footer, Kept, Mark, Plot, Table};
use falter_search::fitting::{Fitted, Recipe, Scores};
use falter_stats::{Curves, Metrics};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub struct FitSurrogate;

parts! {
    pub struct Options {
        learning: Learning,
        out: Out,
        training: Training,
        tunable: Tunable,
    }
}

impl Command for FitSurrogate {
    const NAME: &str = "fit";
    const WORDS: &[&str] = &["surrogate", "fit"];
    const ABOUT: &str = "Train one surrogate on a history, score it and save it";
    const RESULT_FILES: &[&str] = &[Fit::FILE];
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        idle_flags(&Options::settings())
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        Ok(Answer::of(&Fit::perform(&options, context)?))
    }

    fn page(folder: &Path) -> Option<Result<Document>> {
        Fit::stored_page(folder)
    }
}

#[derive(Serialize, Deserialize)]
struct Fit {
    surrogate: String,
    description: String,
    seed: u64,
    min_progress: f64,
    recipe: Recipe,
    /// The training part before resampling, the validation part and the test part.
    parts: [Part; 3],
    #[serde(flatten)]
    scores: Scores,
    /// On the test part.
    curves: Curves,
    saved: Option<String>,
    #[serde(flatten)]
    footer: Footer,
}

#[derive(Serialize, Deserialize)]
struct Part {
    episodes: u64,
    failures: u64,
}

impl Kept for Fit {
    const FILE: &str = "fit.json";
    const FORMAT: u64 = 1;
}

impl Fit {
    fn perform(options: &Options, context: &Context) -> Result<Self> {
        let destination = Destination::unused(&options.out, context)?;
        let Prepared { setup, dataset, name, learner } =
            options.learning.prepare("trees", context)?;
        let recipe = options.tunable.applied_to(options.training.recipe(&learner));
        let seed = options.learning.seed.value();
        let space = &setup.space;
        let parts = dataset.split(seed);
        let (fitted, scores) =
            setup.pool.install(|| Fitted::train(space, &parts, &recipe, &learner, seed))?;
        let out = destination.folder("surrogate")?;
        let file = out.join(SAVED_SURROGATE);
        let saved = fitted.to_json(space).map(|json| write_whole(&file, json)).transpose()?;
        Self {
            surrogate: name.into(),
            description: describe(&recipe, has_layers(&learner)),
            seed,
            min_progress: options.learning.history.min_progress(),
            parts: [&parts.train, &parts.validation, &parts.test].map(|rows| Part {
                episodes: rows.len() as u64,
                failures: rows.iter().filter(|row| row.failed).count() as u64,
            }),
            curves: fitted.curves(space, &parts.test)?,
            saved: saved.map(|()| file.display().to_string()),
            footer: Footer::new(context.started, &out, context.warnings()),
            recipe,
            scores,
        }
        .publish()
    }

    fn metrics(&self) -> Table {
        let values = self.scores.validation.values().into_iter().zip(self.scores.test.values());
        let row = |(name, (validation, test)): (&&str, (f64, f64))| {
            vec![name.to_string(), format!("{validation:.3}"), format!("{test:.3}")]
        };
        Table::new(&["Metric", "Validation", "Test"], Metrics::NAMES.iter().zip(values).map(row))
    }

    fn method(&self) -> String {
        let [train, validation, test] = self
            .parts
            .each_ref()
            .map(|part| format!("{} ({} failed)", grouped(part.episodes), grouped(part.failures)));
        let encoding = format!("{:?}", self.recipe.encoding).to_lowercase();
        format!(
            "Fitted {} ({}) on the {encoding} encoding.\nEpisodes: {train} to train, {validation} to validate and {test} to test.",
            self.surrogate, self.description
        )
    }
}

impl Findings for Fit {
    fn footer(&self) -> &Footer {
        &self.footer
    }

    fn text(&self) -> String {
        format!("{}\n\n{}\n", self.method(), self.metrics().text())
    }

    fn printout(&self) -> String {
        let advice = self.saved.as_ref().map_or_else(
            || "A classifier in Python is not saved, since loading one would run code.".into(),
            |saved| {
                format!("Hunt with it:    falter hunt --surrogate {}", quoted(Path::new(saved)))
            },
        );
        format!("{}\nOpen the report: {}\n{advice}", self.text(), self.footer.report)
    }

    fn tables(&self) -> Vec<(&'static str, Table)> {
        vec![("metrics", self.metrics())]
    }

    fn page(&self) -> Document {
        let curves = &self.curves;
        let diagonal = [[0.0; 2], [1.0; 2]];
        let base_rate = self.parts[2].failures as f64 / self.parts[2].episodes as f64;
        let bins = || curves.reliability.iter().map(|&[probability, rate, _]| [probability, rate]);
        let mut plots = vec![
            Plot::new("ROC", "False positive rate", "True positive rate")
                .with("chance", Mark::Guide, diagonal)
                .with("", Mark::Line, curves.roc.clone()),
            Plot::new("Precision and recall", "Recall", "Precision")
                .with("chance", Mark::Guide, [[0.0, base_rate], [1.0, base_rate]])
                .with("", Mark::Line, curves.precision_recall.clone()),
            Plot::new("Reliability", "Predicted probability", "Failure rate")
                .with("calibrated", Mark::Guide, diagonal)
                .with("", Mark::Line, bins())
                .with("", Mark::Dots, bins()),
        ];
        if !self.scores.losses.is_empty() {
            let losses =
                self.scores.losses.iter().zip(1..).map(|(&loss, epoch)| [f64::from(epoch), loss]);
            plots.push(Plot::new("Early stopping", "Epoch", "Validation loss").with(
                "",
                Mark::Line,
                losses,
            ));
        }
        let mut page = Document::new(
            format!("A surrogate, with seed {}", self.seed),
            format!("{} has a test AUC of {:.3}", self.surrogate, self.scores.test.auc),
        );
        page.text(self.method())
            .table(self.metrics())
            .aside("Accuracy, precision, recall and F1 count a probability of 0.5 or more as a failure. A search only ranks, so AUC and average precision matter most.")
            .heading("On the test part")
            .plots(plots);
        page
    }
}
