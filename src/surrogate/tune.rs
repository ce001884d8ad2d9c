//! Ranks a surrogate's settings by validation AUC.

use super::settings::TuneMethod;
use super::{FitSettings, TuneSettings, describe, has_layers, prepare};
use crate::findings::{Findings, Footer};
use crate::journal::Journal;
use crate::method::Ground;
use crate::settings::check_count;
use crate::spread::Spread;
use crate::{Host, Kept, Settings, config, folder};
use falter_core::Result;
use falter_report::{Document, Mark, Plot, Table};
use falter_search::fitting::{Fitted, Learner, Parts, Recipe, Scores};
use falter_search::tuning::Choices;
use falter_stats::{Interval, five_numbers, student};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The published seeds are 21 to 25.
const FIRST_SEED: u64 = 21;
const FITS: usize = 5;
const TRIALS: usize = 40;
const PRINTED: usize = 10;

/// One recipe, fitted with each seed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub recipe: Recipe,
    pub validation_auc: Interval,
    pub test_auc: Interval,
    pub fits: Vec<Scores>,
}

/// Fits recipes on the same splits.
pub struct Scoring<'a> {
    ground: &'a Ground<'a>,
    journal: &'a Journal,
    splits: Vec<(u64, Parts)>,
}

impl<'a> Scoring<'a> {
    pub fn new(ground: &'a Ground<'a>, journal: &'a Journal, fits: Option<usize>) -> Result<Self> {
        let (dataset, first) = (ground.dataset()?, ground.settings.seed.unwrap_or(FIRST_SEED));
        let seeds = (0..fits.unwrap_or(FITS) as u64).map(|offset| first.wrapping_add(offset));
        Ok(Self {
            ground,
            journal,
            splits: seeds.map(|seed| (seed, dataset.split(seed))).collect(),
        })
    }

    /// `name` tells the learner from others in the journal.
    pub fn score(
        &self,
        name: &str,
        learner: &Learner,
        recipes: &[Recipe],
        spread: &mut Spread,
    ) -> Result<Vec<Setting>> {
        let jobs: Vec<_> = recipes
            .iter()
            .flat_map(|recipe| self.splits.iter().map(move |split| (recipe, split)))
            .collect();
        let fits = spread.map("fits", &jobs, |&(recipe, (seed, parts)), _| {
            let fit = || Ok(Fitted::train(self.ground.space, parts, recipe, learner, *seed)?.1);
            // Only a forest is fitted in parallel. A network's job would wait for the pool in vain.
            let fit = || if has_layers(learner) { fit() } else { self.ground.pool.install(fit) };
            self.journal.piece(&json!(["fit", name, recipe, seed]).to_string(), fit)
        })?;
        let setting = |(recipe, fits): (&Recipe, &[Scores])| {
            let interval = |auc: fn(&Scores) -> f64| {
                let Interval { mean, low, high } =
                    student(&fits.iter().map(auc).collect::<Vec<_>>());
                Interval { mean, low: low.max(0.0), high: high.min(1.0) }
            };
            Setting {
                name: describe(recipe, has_layers(learner)),
                recipe: recipe.clone(),
                validation_auc: interval(|fit| fit.validation.auc),
                test_auc: interval(|fit| fit.test.auc),
                fits: fits.to_vec(),
            }
        };
        Ok(recipes.iter().zip(fits.chunks(self.splits.len())).map(setting).collect())
    }
}

impl Setting {
    pub(crate) fn rank(settings: &mut [Self]) {
        settings.sort_by(|a, b| b.validation_auc.mean.total_cmp(&a.validation_auc.mean));
    }

    pub(crate) fn table(settings: &[Self]) -> Table {
        let cells = |auc: Interval| {
            [format!("{:.3}", auc.mean), format!("{:.3} to {:.3}", auc.low, auc.high)]
        };
        let row = |(setting, rank): (&Self, u32)| {
            [
                [rank.to_string(), setting.name.clone()],
                cells(setting.validation_auc),
                cells(setting.test_auc),
            ]
            .concat()
        };
        Table::new(
            &["Rank", "Setting", "Validation AUC", "95% interval", "Test AUC", "95% interval"],
            settings.iter().zip(1..).map(row),
        )
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tuning {
    surrogate: String,
    /// The best first.
    settings: Vec<Setting>,
    #[serde(flatten)]
    footer: Footer,
}

impl Kept for Tuning {
    const FILE: &str = "tune.json";
    const FORMAT: u64 = 1;
}

impl Tuning {
    pub fn run(
        settings: &Settings,
        training: &FitSettings,
        tuning: &TuneSettings,
        host: &dyn Host,
    ) -> Result<Self> {
        check_count("trials", tuning.trials, 1..=10_000)?;
        check_count("fits", tuning.fits, 2..=1000)?;
        let (inputs, name, learner) = prepare(settings, "bnn", host)?;
        let choices = Choices {
            base: training.recipe(&learner)?,
            has_layers: has_layers(&learner),
            undersampling: tuning.try_undersampling,
        };
        let ground = inputs.ground();
        ground.dataset()?;
        host.warn(&inputs.warnings);
        let plan =
            inputs.plan("tune", [config::stated(training)?, config::stated(tuning)?], host)?;
        let out = folder::for_journal(settings.out.as_deref(), "tune")?;
        let journal = Journal::open(&out, &plan)?;
        let threads = if matches!(learner, Learner::Foreign(_)) {
            1
        } else {
            inputs.pool.current_num_threads()
        };
        let (scoring, mut spread) =
            (Scoring::new(&ground, &journal, tuning.fits)?, Spread { threads, host, runner: None });
        let mut ranked: Vec<Setting> = Vec::new();
        let searched = if tuning.method == Some(TuneMethod::Bayesian) {
            choices.optimise(
                tuning.trials.unwrap_or(TRIALS),
                settings.seed.unwrap_or(0),
                |recipe| {
                    if let Some(known) = ranked.iter().find(|setting| setting.recipe == recipe) {
                        return Ok(known.validation_auc.mean);
                    }
                    ranked.extend(scoring.score(name, &learner, &[recipe], &mut spread)?);
                    Ok(ranked[ranked.len() - 1].validation_auc.mean)
                },
            )
        } else {
            scoring.score(name, &learner, &choices.grid(), &mut spread).map(|all| ranked = all)
        };
        searched.inspect_err(|_| host.say(&folder::how_to_resume(&out)))?;
        Setting::rank(&mut ranked);
        Self {
            surrogate: name.into(),
            settings: ranked,
            footer: Footer::new(inputs.started, &out, inputs.warnings.clone()),
        }
        .publish()
    }

    fn best(&self) -> &[Setting] {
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
            Setting::table(self.best()).text(),
            self.headline(),
            self.footer.seconds
        )
    }

    fn tables(&self) -> Vec<(&'static str, Table)> {
        vec![("ranking", Setting::table(&self.settings))]
    }

    fn page(&self) -> Document {
        let add_box = |plot: Plot, (setting, rank): (&Setting, u32)| {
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
            .table(Setting::table(&self.settings));
        page
    }
}
