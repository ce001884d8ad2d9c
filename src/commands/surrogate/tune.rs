//! `surrogate tune`: ranks a surrogate's settings by validation AUC.

use super::learner::{Learning, Prepared, has_layers, idle_flags};
use super::scoring::{Scored, Scoring};
use super::settings::{Training, TuneMethod, TuneSettings};
use crate::command::Command;
use crate::engine::{Destination, Identity, Spread, StoredSpec};
use crate::findings::Answer;
use crate::session::Context;
use crate::spec::{Out, Parts, Setting, parts};
use falter_core::Result;
use falter_report::{Document, Findings, Footer, Kept, Mark, Plot, Table};
use falter_search::fitting::Learner;
use falter_search::tuning::Choices;
use falter_stats::five_numbers;
use serde::{Deserialize, Serialize};
use std::path::Path;

const TRIALS: usize = 40;
const PRINTED: usize = 10;

pub struct TuneSurrogate;

parts! {
    pub struct Options {
        learning: Learning,
        out: Out,
        training: Training,
        tuning: TuneSettings,
    }
}

impl Command for TuneSurrogate {
    const NAME: &str = "tune";
    const WORDS: &[&str] = &["surrogate", "tune"];
    const ABOUT: &str = "Rank a surrogate's settings by validation AUC [default surrogate: bnn]";
    const RESULT_FILES: &[&str] = &[Tuning::FILE];
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        idle_flags(&Options::settings())
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        Ok(Answer::of(&Tuning::perform(&options, context)?))
    }

    fn page(folder: &Path) -> Option<Result<Document>> {
        Tuning::stored_page(folder)
    }
}

#[derive(Serialize, Deserialize)]
struct Tuning {
    surrogate: String,
    /// The best first.
    settings: Vec<Scored>,
    #[serde(flatten)]
    footer: Footer,
}

impl Kept for Tuning {
    const FILE: &str = "tune.json";
    const FORMAT: u64 = 1;
}

impl Tuning {
    fn perform(
        Options { learning, out, training, tuning }: &Options,
        context: &Context,
    ) -> Result<Self> {
        let is_bayesian = tuning.method == Some(TuneMethod::Bayesian);
        let idle_key = if is_bayesian { "learning_rate" } else { "trials" };
        context.warn_unused(|key| key == idle_key, "with this --method");
        let destination = Destination::of_journal(out, context)?;
        let Prepared { setup, dataset, name, learner } = learning.prepare("bnn", context)?;
        let choices = Choices {
            base: training.recipe(&learner),
            has_layers: has_layers(&learner),
            undersampling: tuning.try_undersampling,
        };
        let mut identity = Identity { objects: context.host.objects(), ..Identity::default() };
        setup.identify_history(&mut identity);
        let is_in_python = matches!(learner, Learner::Foreign(_));
        let threads = if is_in_python { 1 } else { setup.pool.current_num_threads() };
        let mut spread = Spread { threads, host: context.host, runner: None };

        let (folder, mut ranked) =
            destination.with_journal("tune", &identity, context, |journal| {
                let scoring = Scoring::new(
                    &setup.space,
                    &setup.pool,
                    &dataset,
                    &learning.seed,
                    tuning.fits,
                    journal,
                );
                if !is_bayesian {
                    return scoring.score(name, &learner, &choices.grid(), &mut spread);
                }
                let mut tried: Vec<Scored> = Vec::new();
                choices.optimise(
                    tuning.trials.unwrap_or(TRIALS),
                    learning.seed.value(),
                    |recipe| {
                        if let Some(known) = tried.iter().find(|scored| scored.recipe == recipe) {
                            return Ok(known.validation_auc.mean);
                        }
                        tried.extend(scoring.score(name, &learner, &[recipe], &mut spread)?);
                        Ok(tried[tried.len() - 1].validation_auc.mean)
                    },
                )?;
                Ok(tried)
            })?;
        Scored::rank(&mut ranked);
        let footer = Footer::new(context.started, &folder, context.warnings());
        Self { surrogate: name.into(), settings: ranked, footer }.publish()
    }

    fn best(&self) -> &[Scored] {
        &self.settings[..self.settings.len().min(PRINTED)]
    }

    fn headline(&self) -> String {
        let fits: usize = self.settings.iter().map(|setting| setting.fits.len()).sum();
        format!("Ranked {} settings of {} by {fits} fits", self.settings.len(), self.surrogate)
    }
}

impl Findings for Tuning {
    fn footer(&self) -> &Footer {
        &self.footer
    }

    fn text(&self) -> String {
        format!(
            "{}\n\n{}, in {:.1} s.",
            Scored::table(self.best()).text(),
            self.headline(),
            self.footer.seconds
        )
    }

    fn tables(&self) -> Vec<(&'static str, Table)> {
        vec![("ranking", Scored::table(&self.settings))]
    }

    fn page(&self) -> Document {
        let add_box = |plot: Plot, (setting, rank): (&Scored, u32)| {
            plot.with_box(
                rank,
                five_numbers(
                    &setting.fits.iter().map(|fit| fit.validation.auc).collect::<Vec<_>>(),
                ),
            )
        };
        let both = self
            .settings
            .iter()
            .map(|setting| [setting.validation_auc.mean, setting.test_auc.mean]);
        let mut page = Document::new("A search for a surrogate's settings", self.headline());
        page.aside("Intervals are Student's, over the seeds. Where they overlap, the order says little. The test part plays no part in it.")
            .plots([
                self.best().iter().zip(1..).fold(Plot::new("The best settings", "Validation AUC", "Rank"), add_box),
                Plot::new("Every setting", "Validation AUC", "Test AUC").with("", Mark::Dots, both),
            ])
            .table(Scored::table(&self.settings));
        page
    }
}
