//! What the user asked for under `[disturb]` or with `--disturb`, and which disturbances that is.

mod entry;
mod fields;

use crate::catalogue::{BuiltIn, NONE};
use crate::setup::in_entry;
use crate::{Disturbance, Offer, Setup};
use entry::{Entry, Source};
use falter_core::space::Domain;
use falter_core::{Error, Result, Space, Warning, refuse, text};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

/// The name that stands for every disturbance that applies.
const ALL: &str = "all";

/// Disturbances that only some environments have, so that naming one elsewhere gets a reason.
const PHYSICAL: [&str; 8] = [
    "push",
    "friction",
    "payload",
    "mass_scale",
    "com_shift",
    "motor_strength",
    "joint_damping",
    "slope",
];

/// Each name with its entry: a table, a fixed value, `true` for the defaults, or `false` for none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Request(Map<String, Value>);

/// Settings that are tables are merged entry by entry, and lists replace what lies under them. So
/// plain names are written as a list, which means those alone, and `all` as a table, which keeps
/// the ranges that a file gives.
impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.takes_all() || self.0.values().any(|entry| *entry != true) {
            return self.0.serialize(serializer);
        }
        serializer.collect_seq(self.0.keys())
    }
}

/// Reads `"all"`, names with commas between them, a list of names, or a table.
impl TryFrom<Value> for Request {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        let lists = match value {
            Value::Object(entries) => return Ok(Self(entries)),
            Value::Array(lists) => lists,
            list => vec![list],
        };
        let mut entries = Map::new();
        for list in &lists {
            let Some(list) = list.as_str() else {
                refuse!(
                    "expected \"all\", names of disturbances or a table, not {}",
                    text::brief(list)
                );
            };
            entries.extend(Self::from(list).0);
        }
        Ok(Self(entries))
    }
}

impl From<&str> for Request {
    fn from(list: &str) -> Self {
        let names = list.split(',').map(str::trim).filter(|name| !["", NONE].contains(name));
        Self(names.map(|name| (name.to_string(), true.into())).collect())
    }
}

/// The names of the disturbances that `all` would take, if the space had none of them already.
pub fn applicable(offer: &Offer) -> Vec<&str> {
    let applies = |built_in: &BuiltIn| {
        let offered = built_in.entries(offer).and_then(|entries| built_in.offered(offer, &entries));
        offered.is_ok() && !offer.disturbances.contains_key(built_in.name())
    };
    let mut names: Vec<&str> =
        BuiltIn::ALL.into_iter().filter(applies).map(BuiltIn::name).collect();
    names.extend(offer.disturbances.keys().map(String::as_str));
    names
}

impl Request {
    /// The setup's numbers, each reaching `factor` times as far from nominal. It has no choices.
    pub fn reaching(setup: &Setup, factor: f64) -> Self {
        let widened = |disturbance: &Disturbance| {
            let nominal = disturbance.off.as_f64()?;
            let bound = |key: &str| {
                let distance = disturbance.field.get(key)?.as_f64()? - nominal;
                Some(disturbance.within_limits(text::rounded(nominal + factor * distance, 9)))
            };
            Some((disturbance.name.clone(), json!({"low": bound("low")?, "high": bound("high")?})))
        };
        Self(setup.disturbances.iter().filter_map(widened).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(|entry| *entry == false)
    }

    /// The entries that name the user's own code with `use`.
    pub fn own_code(&self) -> Map<String, Value> {
        let with_code = self
            .0
            .iter()
            .filter_map(|(name, entry)| Some((name.clone(), entry.get("use")?.clone())));
        with_code.collect()
    }

    fn takes_all(&self) -> bool {
        text::lookup(&self.0, ALL).is_some_and(|entry| *entry != false)
    }

    /// Fills in every default for an environment, whose own fields are those of `space`.
    pub fn resolve(
        &self,
        offer: Offer,
        space: &Space,
        warnings: &mut Vec<Warning>,
    ) -> Result<Setup> {
        let own_fields: Vec<String> = space
            .fields()
            .iter()
            .filter(|field| field.domain != Domain::Seed)
            .map(|field| text::fold(&field.name))
            .collect();
        let mut entries = self.stated_entries(&offer)?;
        for entry in &entries {
            if let Some(name) =
                entry.field_names().into_iter().find(|name| own_fields.contains(name))
            {
                let cause = Error::input(format!(
                    "the space already has a field `{name}`; rename or drop one"
                ));
                return Err(in_entry(&entry.name, cause));
            }
        }
        if self.takes_all() {
            for name in
                applicable(&offer).into_iter().filter(|name| text::lookup(&self.0, name).is_none())
            {
                let entry =
                    Entry::new(name, &true.into(), &offer).map_err(|e| in_entry(name, e))?;
                match entry.field_names().into_iter().find(|name| own_fields.contains(name)) {
                    None => entries.push(entry),
                    Some(taken) => warnings.push(Warning::new(
                        "disturbance-skipped",
                        format!("`all` leaves out the disturbance `{name}`, since the space already has a field `{taken}`"),
                    )),
                }
            }
            let order = applicable(&offer);
            entries.sort_by_key(|entry| {
                order.iter().position(|name| *name == entry.name).unwrap_or(order.len())
            });
        }
        self.check_details(&entries, &offer)?;
        let count = entries.len();
        let resolve = |entry: Entry| {
            let name = entry.name.clone();
            entry.resolve(&self.0, &offer, count).map_err(|cause| in_entry(&name, cause))
        };
        let disturbances: Vec<Disturbance> =
            entries.into_iter().map(resolve).collect::<Result<_>>()?;
        Ok(Setup { offer, disturbances, scales: None })
    }

    /// The entries that name a disturbance, and not a detail of one.
    fn stated_entries(&self, offer: &Offer) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for (written, stated) in &self.0 {
            let is_own = stated.get("use").is_some();
            let name = if is_own { written.clone() } else { text::fold(written) };
            if !is_own && (name == ALL || owner_of_detail(&name, offer).is_some()) {
                continue;
            }
            if !is_own && Source::of(&name, offer).is_none() {
                return Err(not_offered(written, offer));
            }
            if entries.iter().any(|entry| entry.name == name) {
                refuse!("[disturb]: `{name}` is given twice");
            }
            if *stated != false {
                entries.push(Entry::new(&name, stated, offer).map_err(|e| in_entry(&name, e))?);
            }
        }
        Ok(entries)
    }

    /// Refuses a detail, such as a push's time, without its disturbance.
    fn check_details(&self, entries: &[Entry], offer: &Offer) -> Result<()> {
        for name in self.0.keys() {
            if let Some(owner) = owner_of_detail(&text::fold(name), offer)
                && entries.iter().all(|entry| entry.name != owner)
            {
                refuse!("[disturb]: `{name}` does nothing without `{owner}`; add that too");
            }
        }
        Ok(())
    }
}

fn owner_of_detail<'a>(name: &str, offer: &'a Offer) -> Option<&'a str> {
    let owner =
        offer.disturbances.iter().find(|(_, offered)| offered["details"].get(name).is_some());
    owner.map(|(owner, _)| owner.as_str())
}

fn not_offered(name: &str, offer: &Offer) -> Error {
    let folded = text::fold(name);
    let mut known = applicable(offer);
    let reason = match offer.refusals.get(&folded).and_then(Value::as_str) {
        None if PHYSICAL.contains(&folded.as_str()) => Some("it holds no MuJoCo model"),
        reason => reason,
    };
    if let Some(reason) = reason {
        return Error::input(format!(
            "the disturbance `{name}` does not apply to this environment: {reason}. These do: {}",
            known.join(", ")
        ));
    }
    let details = offer.disturbances.values().filter_map(|offered| offered["details"].as_object());
    known.extend(details.flat_map(|details| details.keys().map(String::as_str)));
    known.push(ALL);
    Error::input(text::unknown("disturbance", name, &known))
}
