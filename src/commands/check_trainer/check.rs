//! One check of a trainer, by the probes or by LPEA.

use crate::engine::{Destination, Progress};
use crate::session::Context;
use crate::spec::{CheckSettings, Oracle, Out};
use falter_core::{Result, Warning};
use falter_oracle::probe::{self, Finding, PROBES};
use falter_oracle::{Declared, Method, Trainers, Verdict, lpea};
use falter_report::{Findings, Footer, Kept};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub verdict: Verdict,
    pub trainer: String,
    pub oracle: Oracle,
    pub seed: u64,
    pub declared: Declared,
    pub probes: Vec<Finding>,
    /// The worst error among the probes that no rerun cleared. Above 1 is wrong.
    pub suspicion: Option<f64>,
    pub lpea: Option<lpea::Plan>,
    pub plants: Vec<lpea::Controller>,
    #[serde(flatten)]
    pub footer: Footer,
}

impl Kept for Check {
    const FILE: &str = "check.json";
    const FORMAT: u64 = 1;
}

impl Check {
    pub(super) fn perform(settings: &CheckSettings, context: &Context) -> Result<Self> {
        let destination = Destination::unused(&Out { out: settings.out.clone() }, context)?;
        let (mut trainers, declared) =
            context.heeding(|warnings| context.host.trainers(settings, warnings))?;
        let trainer = settings.trainer()?.to_string();
        let declared = Declared::parse(&declared)
            .map_err(|cause| cause.at(format!("what {trainer} declares")))?;
        let mut check = Self {
            verdict: Verdict::Inconclusive,
            trainer,
            oracle: settings.oracle.unwrap_or_default(),
            seed: settings.seed.unwrap_or(0),
            declared,
            probes: Vec::new(),
            suspicion: None,
            lpea: None,
            plants: Vec::new(),
            footer: Footer::default(),
        };
        match check.oracle {
            Oracle::Probes => check.probe(settings, &mut *trainers)?,
            Oracle::Lpea => check.control_plants(settings, &mut *trainers)?,
        }
        drop(trainers);
        context.warn_all(std::mem::take(&mut check.footer.warnings));
        let out = destination.folder(&check.trainer)?;
        Self { footer: Footer::new(context.started, &out, context.warnings()), ..check }.publish()
    }

    fn probe(&mut self, settings: &CheckSettings, trainers: &mut dyn Trainers) -> Result<()> {
        self.declared.waive.extend(settings.waive.iter().cloned());
        let plan = probe::Plan {
            seed: self.seed,
            steps: settings.steps.map(|steps| steps as u64),
            declared: self.declared.clone(),
            only: settings.probes.clone(),
        };
        let bar = Progress::new();
        self.probes = probe::check(&plan, trainers, &mut |findings| {
            bar.set(
                findings.len() as f64 / PROBES.len() as f64,
                format!("{} of {} probes", findings.len(), PROBES.len()),
            );
        })?;
        self.verdict = probe::verdict(&self.probes);
        self.suspicion = Some(probe::suspicion(&self.probes));
        let of_value = &self.probes[probe::position("value")?];
        if of_value.reason == Some(probe::lacks(Method::Value)) && settings.probes.is_empty() {
            let message =
                "the agent has no `value` method, and many faults show only in the critic";
            self.footer.warnings.push(Warning::new("no-critic", message));
        }
        Ok(())
    }

    fn control_plants(
        &mut self,
        settings: &CheckSettings,
        trainers: &mut dyn Trainers,
    ) -> Result<()> {
        let plan = settings.lpea_plan(&self.declared);
        let bar = Progress::new();
        self.plants = lpea::check(&plan, trainers, &mut |done| {
            bar.set(done as f64 / plan.plants as f64, format!("{done} of {} plants", plan.plants));
        })?;
        self.verdict = plan.verdict(&self.plants).unwrap_or(Verdict::Inconclusive);
        self.lpea = Some(plan);
        Ok(())
    }
}
