//! The tolerances of one agent or two, and the gates on them.

use super::Depth;
use super::wording::{fails_at, held, nominal_of, shown};
use crate::findings::{Evidence, Gate, RunFindings, Totals, quoted};
use falter_core::text::counted;
use falter_report::Table;
use falter_triage::tolerance::{Measured, Requirements, Tolerance, Tolerances, Tried};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const ONE_AT_A_TIME: &str =
    "Each field was moved alone. Fields that fail only together are for `falter hunt` to find.";

#[derive(Serialize, Deserialize)]
pub struct Limits {
    /// By name. It is empty where nominal does not hold.
    tolerances: Map<String, Value>,
    /// The same for the agent of `--against`.
    against_tolerances: Option<Map<String, Value>>,
    nominal_holds: bool,
    depth: Depth,
    pub requirements: Requirements,
    is_robot: bool,
    /// Whether the episodes that chose the failure rule already showed that nominal fails.
    pub is_hopeless: bool,
    /// For each agent, every value that was tried.
    pub evidence: Vec<Tolerances>,
}

impl Limits {
    pub(super) fn new(
        evidence: Vec<Tolerances>,
        requirements: Requirements,
        depth: Depth,
        is_robot: bool,
    ) -> Self {
        let by_name = |agent: &Tolerances| -> Map<String, Value> {
            agent.fields.iter().map(|field| (field.name.clone(), json!(field.tolerance))).collect()
        };
        Self {
            tolerances: by_name(&evidence[0]),
            against_tolerances: evidence.get(1).map(by_name),
            nominal_holds: evidence[0].nominal.passed(),
            depth,
            requirements,
            is_robot,
            is_hopeless: false,
            evidence,
        }
    }

    /// Both are on the tested agent, and not on that of `--against`.
    pub fn gates(&self, totals: &Totals) -> Vec<Gate> {
        let Tolerances { nominal, fields } = &self.evidence[0];
        let (runs, errors) = (nominal.runs as u64, nominal.errors as u64);
        let mut gates = vec![if self.is_hopeless {
            Gate::new("nominal", Some("the agent does badly there".into()), totals.evidence())
        } else {
            let breach = (nominal.failures > 0).then(|| failed_share(nominal));
            Gate::new("nominal", breach, Evidence { episodes: runs, errors, unjudged: 0 })
        }];
        if !self.requirements.is_empty() {
            let mut shortfalls = self.requirements.shortfalls(fields);
            // Seeds other than the search's own are evidence too.
            if totals.nominal.as_ref().is_some_and(|undisturbed| undisturbed.failures > 0) {
                shortfalls.push("some seeds fail with no disturbance".into());
            }
            let breach = (!shortfalls.is_empty()).then(|| shortfalls.join("; "));
            gates.push(Gate::new("require", breach, totals.evidence()));
        }
        gates
    }

    pub fn headline(&self) -> String {
        let Tolerances { nominal, fields } = &self.evidence[0];
        let limited = fields.iter().filter(|field| !field.limits().is_empty()).count();
        let all = counted(fields.len() as u64, "field");
        match () {
            () if nominal.failures > 0 || self.is_hopeless => {
                "The agent fails at nominal, so it has no tolerances".into()
            }
            () if !self.nominal_holds => {
                "Nominal episodes gave no verdict, so there are no tolerances".into()
            }
            () if limited == 0 => format!("The agent held wherever it was tried, in {all}"),
            () => format!("The agent has a limit in {limited} of {all}"),
        }
    }

    /// Each field with its tolerance for each agent, which lacks one if it fails at nominal.
    pub fn rows(&self) -> Vec<(&Measured, Vec<Option<&Measured>>)> {
        let listed = self.evidence.iter().map(|agent| &agent.fields).find(|all| !all.is_empty());
        let row = |(place, field)| {
            (field, self.evidence.iter().map(|agent| agent.fields.get(place)).collect())
        };
        listed.into_iter().flatten().enumerate().map(row).collect()
    }

    fn table(&self) -> Table {
        let columns = ["Field", "Nominal", "Holds", "Fails at", "The other holds", "and fails at"];
        let line = |(field, of_agents): (&Measured, Vec<Option<&Measured>>)| {
            let mut cells = vec![field.name.clone(), shown(nominal_of(field))];
            for own in of_agents {
                cells.extend(own.map_or(["nowhere".into(), "nominal".into()], |own| {
                    [held(own), fails_at(own).unwrap_or("-".into())]
                }));
            }
            cells
        };
        Table::new(&columns[..2 + 2 * self.evidence.len()], self.rows().into_iter().map(line))
    }

    /// What the tolerances mean, and what stands out in them.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if !self.nominal_holds {
            remarks.push(match self.is_robot {
                true => "Its wiring is the likeliest reason; `falter diagnose` looks for the mistake.",
                false => "Check the agent, the failure rule and each field's `nominal` value.",
            }.to_string());
        }
        if let [own, other] = &self.evidence[..] {
            remarks.extend(comparison(own, other));
        }
        let rows = self.rows();
        if rows.is_empty() {
            return remarks;
        }
        let counts = || rows.iter().flat_map(|(_, all)| all).flatten().map(|field| field.repeats);
        let (least, most) = (counts().min().unwrap_or(1), counts().max().unwrap_or(1));
        remarks.push(match (least, most) {
            (1, 1) => "A value holds if its one episode passes.".into(),
            _ if least == most => format!("A value holds if all of its {most} episodes pass."),
            _ => format!(
                "A value holds if all of its episodes pass: {least} to {most}, as far as seeds, \
                 directions and times matter."
            ),
        });
        if self.depth != Depth::Sweep {
            remarks.push(
                "Values inside a tolerance were sampled; `--depth sweep` tries them all.".into(),
            );
        }
        remarks.push(ONE_AT_A_TIME.into());
        remarks
    }
}

fn failed_share(tried: &Tried) -> String {
    format!("{} of {} failed", tried.failures, counted(tried.runs as u64, "episode"))
}

fn comparison(own: &Tolerances, other: &Tolerances) -> Vec<String> {
    if !other.nominal.passed() {
        return vec!["The other agent does not hold at nominal, so it has no tolerances.".into()];
    }
    let sentence = |how: &str, first: &Tolerances, second: &Tolerances| {
        let pairs = first.fields.iter().zip(&second.fields);
        let names: Vec<&str> = pairs
            .filter(|(first, second)| fails_within(&first.tolerance, &second.tolerance))
            .map(|(field, _)| field.name.as_str())
            .collect();
        (!names.is_empty())
            .then(|| format!("The agent takes {how} than the other of: {}.", names.join(", ")))
    };
    [sentence("less", own, other), sentence("more", other, own)].into_iter().flatten().collect()
}

/// Whether the first was seen not to hold somewhere that the second holds.
fn fails_within(first: &Tolerance, second: &Tolerance) -> bool {
    match (first, second) {
        (
            Tolerance::Interval { fails_below, fails_above, .. },
            Tolerance::Interval { low, high, .. },
        ) => (fails_below.iter().chain(fails_above))
            .any(|value| (low.as_f64()..=high.as_f64()).contains(&value.as_f64())),
        (Tolerance::Options { fails, .. }, Tolerance::Options { holds, .. }) => {
            fails.iter().any(|option| holds.contains(option))
        }
        _ => false,
    }
}

impl RunFindings for Limits {
    fn text(&self, totals: &Totals) -> String {
        let mut text = format!("{}.\n", self.headline());
        if !self.rows().is_empty() {
            text += &format!("\n{}\n\n", self.table().text());
        }
        text.extend(self.remarks().into_iter().map(|remark| remark + "\n"));
        totals.around(&text)
    }

    fn next_step(&self, totals: &Totals) -> Option<String> {
        let Tolerances { nominal, fields } = &self.evidence[0];
        let mut unpassed = fields.iter().flat_map(Measured::limits).chain([nominal]);
        let episode = unpassed.find(|tried| tried.failures > 0)?.episode?;
        Some(format!(
            "Watch a failure:    falter watch {} --episode {episode}",
            quoted(&totals.out)
        ))
    }
}
