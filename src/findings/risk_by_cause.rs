//! What `risk` finds: the estimate, a bound that needs no search, and each cause's share.

use super::answer::quoted;
use super::gate::{Evidence, Gate};
use super::risk::{GATE, Risk};
use super::summary::{Plain, RunFindings, Totals};
use falter_core::text::{counted, percent};
use falter_core::{Purpose, Result, Verdict, Warning};
use falter_report::Table;
use falter_risk::{Assessment, CauseShare, Share, plain_bound};
use falter_store::Reader;
use serde::{Deserialize, Serialize};

/// A run of version 0.1 has only the `risk`.
#[derive(Serialize, Deserialize)]
pub struct RiskByCause {
    #[serde(flatten)]
    pub risk: Risk,
    /// An upper bound from the plain draws alone, which holds whatever the search missed.
    #[serde(default = "certainty")]
    pub high_if_missed: f64,
    #[serde(default)]
    pub plain_draws: PlainDraws,
    /// From the largest share down.
    #[serde(default)]
    pub causes: Vec<CauseShare>,
    /// How many of the run's failures no cause explains, and their part of the risk.
    #[serde(default)]
    pub unexplained: u64,
    #[serde(default)]
    pub unexplained_part: Option<Share>,
    #[serde(default)]
    pub sought_causes: bool,
}

fn certainty() -> f64 {
    1.0
}

/// The episodes that were drawn from the space's own distribution.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PlainDraws {
    pub episodes: u64,
    /// Those that did not pass, so an error counts too.
    pub failures: u64,
}

impl PlainDraws {
    pub fn of(run: &Reader) -> Result<Self> {
        let mut draws = Self::default();
        run.for_each(false, |record| {
            if record.purpose == Purpose::Random {
                draws.episodes += 1;
                draws.failures += u64::from(record.rollout.verdict != Verdict::Pass);
            }
            Ok(())
        })?;
        Ok(draws)
    }
}

impl RiskByCause {
    pub fn of(assessment: Assessment, plain_draws: PlainDraws, unexplained: u64) -> Self {
        let risk = Risk::of_assessment(&assessment);
        Self {
            high_if_missed: plain_bound(plain_draws.failures, plain_draws.episodes)
                .max(risk.highest()),
            risk,
            plain_draws,
            causes: assessment.causes,
            unexplained,
            unexplained_part: Some(assessment.unexplained),
            sought_causes: true,
        }
    }

    /// Of plain Monte Carlo, whose own interval needs no search, or of a run that version 0.1
    /// began, which has no plain draws.
    pub fn without_causes(risk: Risk, plain_draws: PlainDraws, totals: &Totals) -> Self {
        Self {
            high_if_missed: if plain_draws.episodes > 0 { risk.highest() } else { certainty() },
            risk,
            plain_draws,
            causes: Vec::new(),
            unexplained: totals.failures,
            unexplained_part: None,
            sought_causes: false,
        }
    }

    /// The gate of `--max-risk`, if there is a limit.
    pub fn gate(&self, totals: &Totals, is_strict: bool) -> Option<Gate> {
        let usual = self.risk.gate(totals)?;
        let most = self.risk.max_risk?;
        if !is_strict || !usual.holds || self.high_if_missed <= most {
            return Some(usual);
        }
        let breach = format!(
            "the estimate is under {}, but if the search missed a cause the risk may be up to {}. {}",
            percent(most),
            percent(self.high_if_missed),
            self.what_would_show(most)
        );
        Some(Gate::new(GATE, Some(breach), Evidence { errors: 0, ..totals.evidence() }))
    }

    /// The warning for a limit that holds by the estimate's bound alone.
    pub fn reliance_on_search(&self) -> Option<Warning> {
        let most = self.risk.max_risk.filter(|&most| self.high_if_missed > most)?;
        let message = format!(
            "the risk is within {} by the estimate, but if the search missed a cause it may be up \
             to {}. --strict fails the check in that case",
            percent(most),
            percent(self.high_if_missed)
        );
        Some(Warning::new("limit-rests-on-search", message))
    }

    fn what_would_show(&self, most: f64) -> String {
        // With no failure, n plain draws bound the risk by ln(40) / n.
        let fewest = (40f64.ln() / most).ceil() as u64;
        match fewest > self.plain_draws.episodes {
            true => {
                format!("Ruling that out takes --plain and at least {}", counted(fewest, "episode"))
            }
            false => "A larger budget or --plain would tell".into(),
        }
    }

    /// The two upper bounds. `None` where they are one.
    pub fn bounds_text(&self) -> Option<String> {
        let PlainDraws { episodes, failures } = self.plain_draws;
        (episodes > 0 && self.high_if_missed > self.risk.highest()).then(|| {
            format!(
                "Relying on the search, it is at most {}.\nWhatever the search missed, it is at \
                 most {}, from {} in {}.",
                percent(self.risk.high),
                percent(self.high_if_missed),
                counted(failures, "failure"),
                counted(episodes, "plain draw")
            )
        })
    }

    /// Each cause's share, and that of the failures with no cause.
    pub fn table(&self) -> Table {
        let row = |part: &Share, cause: String| {
            let (share, risk) = match part.risk {
                own if own.estimate == 0.0 => ("none".into(), "no counted failure".into()),
                own => (
                    match part.share {
                        ..0.005 => "<1%".into(),
                        share => format!("{:.0}%", 100.0 * share),
                    },
                    format!(
                        "{} ({} to {})",
                        percent(own.estimate),
                        percent(own.low),
                        percent(own.high)
                    ),
                ),
            };
            vec![share, risk, cause]
        };
        let named =
            |own: &CauseShare| row(&own.part, format!("{}. {}", own.cause.id, own.cause.text));
        let others = self.unexplained_part.iter().filter(|part| part.share > 0.0);
        let others = others.map(|part| row(part, "none that was found".into()));
        Table::new(
            &["Share", "Risk (95% interval)", "Cause"],
            self.causes.iter().map(named).chain(others),
        )
    }
}

impl RunFindings for RiskByCause {
    fn text(&self, totals: &Totals) -> String {
        let mut text = self.risk.paragraph(totals) + "\n";
        text.extend(self.bounds_text().map(|bounds| bounds + "\n"));
        if !self.causes.is_empty() {
            text += &format!("\n{}\n", self.table().text());
        }
        totals.around(&text)
    }

    fn next_step(&self, totals: &Totals) -> Option<String> {
        let Some(example) = self.causes.first().and_then(|largest| largest.cause.example) else {
            return Plain {}.next_step(totals);
        };
        let out = quoted(&totals.out);
        Some(format!("Replay the largest: falter replay {out} --episode {example}"))
    }
}
