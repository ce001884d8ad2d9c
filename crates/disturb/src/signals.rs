//! Computes the named signals at each step, and judges them by the rules at the end.

use crate::formula::{Compiler, Inputs, Node};
use crate::rules::Robustness;
use crate::{InfoEntry, Offer, Rule};
use falter_core::{Recorder, Result, RuleResults, Trajectory};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The `[signals]` and `[rules]` tables, compiled for an environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Signals {
    pub names: Vec<String>,
    formulas: Vec<Node>,
    pub rules: Vec<Rule>,
    pub reads_observations: bool,
    pub reads_actions: bool,
    pub info: Vec<InfoEntry>,
    /// The environment's own signals that are read, each with its position among all of those.
    pub supplied: Vec<(usize, String)>,
}

impl Signals {
    pub fn compile(
        offer: &Offer,
        declared: &Map<String, Value>,
        rules: &Map<String, Value>,
    ) -> Result<Self> {
        let mut compiler = Compiler::new(offer, declared);
        let mut signals = Self::default();
        for name in declared.keys() {
            signals.locate(name, &mut compiler).map_err(|e| e.at(format!("[signals] `{name}`")))?;
        }
        for (name, entry) in rules {
            let rule = Rule::declared(name, entry, offer.max_steps, |signal| {
                signals.locate(signal, &mut compiler)
            });
            signals.rules.push(rule.map_err(|e| e.at(format!("[rules] `{name}`")))?);
        }
        for name in &offer.plotted_signals {
            signals.locate(name, &mut compiler)?;
        }
        let named = |position: usize| (position, offer.signals[position].clone());
        Ok(Self {
            reads_observations: compiler.reads_observations,
            reads_actions: compiler.reads_actions,
            supplied: compiler.supplied.into_iter().map(named).collect(),
            info: compiler.info,
            ..signals
        })
    }

    /// The position of a signal, which is added if it is new. A rule's own formula is its name.
    fn locate(&mut self, name: &str, compiler: &mut Compiler) -> Result<usize> {
        if let Some(position) = self.names.iter().position(|known| known == name) {
            return Ok(position);
        }
        self.formulas.push(compiler.signal(name)?);
        self.names.push(name.into());
        Ok(self.names.len() - 1)
    }
}

/// The signals of one episode.
pub(crate) struct Monitor<'a> {
    signals: &'a Signals,
    /// A row of all the signals for each step.
    values: Vec<f64>,
    /// One for each rule, once the episode is judged.
    results: Vec<Robustness>,
}

impl<'a> Monitor<'a> {
    pub fn new(signals: &'a Signals) -> Self {
        Self { signals, values: Vec::with_capacity(32 * signals.names.len()), results: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, inputs: &Inputs) {
        self.values.extend(self.signals.formulas.iter().map(|formula| formula.value(inputs)));
    }

    /// Notes which rules broke, each rule's margin, and when each broken one broke.
    pub fn judge(&mut self, notes: &mut Map<String, Value>) {
        let width = self.signals.names.len().max(1);
        let mut broken = Vec::new();
        let mut margins = Map::with_capacity(self.signals.rules.len());
        let mut broken_at = Map::new();
        for rule in &self.signals.rules {
            let result =
                rule.robustness(self.values.chunks_exact(width).map(|row| row[rule.signal]));
            // JSON has no infinity or NaN, so such a margin becomes null.
            margins.insert(rule.name.clone(), result.margin.into());
            if let Some(step) = result.broken_at {
                broken.push(Value::from(rule.name.as_str()));
                broken_at.insert(rule.name.clone(), step.into());
            }
            self.results.push(result);
        }
        notes.insert(RuleResults::BROKEN.into(), broken.into());
        notes.insert(RuleResults::MARGINS.into(), margins.into());
        if !broken_at.is_empty() {
            notes.insert(RuleResults::BROKEN_AT.into(), broken_at.into());
        }
    }

    /// An evenly thinned record. It also keeps the steps that decided each rule, so that a plot
    /// never shows a signal inside its bounds where it left them.
    pub fn record(&self) -> Option<Trajectory> {
        if self.values.is_empty() {
            return None;
        }
        let width = self.signals.names.len();
        let length = self.values.len() / width;
        let evenly = (1..=length).step_by(length.div_ceil(Recorder::MAX_STATES)).chain([length]);
        let decisive = self
            .results
            .iter()
            .flat_map(|result| [result.broken_at, result.decisive_step])
            .flatten();
        let mut steps: Vec<u32> =
            evenly.map(|step| step as u32).chain(decisive.map(|step| step as u32)).collect();
        steps.sort_unstable();
        steps.dedup();
        let mut values = Vec::with_capacity(steps.len() * width);
        for &step in &steps {
            let row = &self.values[(step as usize - 1) * width..][..width];
            values.extend(row.iter().map(|&value| value as f32));
        }
        Some(Trajectory::new(steps, values))
    }
}
