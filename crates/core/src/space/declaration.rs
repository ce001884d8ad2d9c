//! Fields as users declare them, in `falter.toml` or in Python.

use super::{Curve, Distribution, Domain, Field, Range, Role, Space};
use crate::{Error, Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::f64::consts::PI;

const MAX_MEMBERS: u64 = 10_000;
const MAX_POINTS: usize = 64;
const MAX_MAGNITUDE: f64 = 1e15;
const TYPES: [&str; 7] = ["real", "integer", "angle", "vector", "choice", "subset", "seed"];

/// How a field's value reaches a Python environment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// Passed as `reset(options={name: value})`.
    #[default]
    Options,
    /// Passed to the function that makes the environment, which is made anew when the value
    /// changes.
    Constructor,
    /// Set on the environment before `reset`.
    Attribute,
    /// Set after `reset`, for what `reset` would overwrite.
    State,
    /// Left to the user's `apply` function.
    Function,
}

/// One entry of `[space]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Declaration {
    /// `real`, `integer`, `angle`, `vector`, `choice`, `subset` or `seed`. A real, a vector, a
    /// choice and a subset are recognised from their other keys.
    r#type: Option<String>,
    /// The lower bound, or a list of them for a vector. For a subset, the fewest members.
    low: Option<Value>,
    /// The upper bound, or a list of them for a vector. For a subset, the most members.
    high: Option<Value>,
    /// The field's ordinary value. By default it is the middle of the range, the first choice or
    /// the smallest subset.
    nominal: Option<Value>,
    /// Drawn values are rounded to this many decimal places.
    decimals: Option<u8>,
    /// How random scenarios draw the field: `uniform` (the default), `log-uniform`, `triangular`
    /// (with its peak at `nominal`) or `normal` (cut off at the bounds).
    distribution: Option<String>,
    /// The mean of a normal distribution. It is `nominal` by default.
    mean: Option<Value>,
    /// The standard deviation of a normal distribution.
    sd: Option<Value>,
    /// The options of a choice.
    choices: Option<Vec<Value>>,
    /// How often each option is drawn, relative to the others. They are equal by default.
    weights: Option<Vec<f64>>,
    /// The possible members of a subset, or their number.
    subset_of: Option<Value>,
    /// How the value reaches a Python environment. It is `options` by default.
    via: Option<Via>,
    /// The share of random scenarios in which a number is exactly nominal.
    nominal_share: Option<f64>,
    /// Makes a number vary in time. It is a count of evenly spread points, or a list of their
    /// steps.
    curve: Option<Value>,
}

impl Declaration {
    fn parse(value: &Value) -> Result<Self> {
        if !value.is_object() {
            refuse!("expected a table such as {{ low = 0, high = 1 }}, not {}", text::brief(value));
        }
        text::from_table(value)
    }

    fn domain(&self) -> Result<Domain> {
        let is_list = |bound: &Option<Value>| matches!(bound, Some(Value::Array(_)));
        let is_vector = is_list(&self.low) || is_list(&self.high);
        let implied = match () {
            () if self.choices.is_some() => "choice",
            () if self.subset_of.is_some() => "subset",
            () => "real",
        };
        let plain = match self.r#type.as_deref().map_or(implied.into(), text::fold).as_str() {
            "choice" => return self.choice(),
            "subset" => return self.subset(),
            "seed" => return Ok(Domain::Seed),
            "real" | "vector" => Range::real(f64::NAN, f64::NAN, f64::NAN),
            "integer" => Range::integer(f64::NAN, f64::NAN, f64::NAN),
            "angle" => Range::angle(-PI, PI, f64::NAN),
            other => refuse!("{}", text::unknown("type", other, &TYPES)),
        };
        if let Some((_, points)) = self.curve()? {
            return self.vector(&vec![plain; points]);
        }
        if !is_vector {
            return Ok(Domain::Number(self.range(&plain, 0, 1)?));
        }
        let length = |bound: &Option<Value>| bound.as_ref().and_then(Value::as_array).map(Vec::len);
        match length(&self.low).max(length(&self.high)) {
            Some(parts @ 1..) => self.vector(&vec![plain; parts]),
            _ => refuse!("`low` and `high` are empty"),
        }
    }

    /// Where the points of a curve lie, and how many there are.
    fn curve(&self) -> Result<Option<(Curve, usize)>> {
        let Some(declared) = &self.curve else { return Ok(None) };
        let steps = serde_json::from_value::<Vec<u64>>(declared.clone()).ok();
        let (curve, points) = match (declared.as_u64(), steps) {
            (Some(points), _) => (Curve::Even, points as usize),
            (_, Some(steps)) if steps.is_sorted_by(|earlier, later| earlier < later) => {
                let points = steps.len();
                (Curve::AtSteps(steps), points)
            }
            _ => refuse!("`curve` is a number of points, or their steps in rising order"),
        };
        if !(2..=MAX_POINTS).contains(&points) {
            refuse!("a curve has 2 to {MAX_POINTS} points, not {points}");
        }
        Ok(Some((curve, points)))
    }

    fn vector(&self, bases: &[Range]) -> Result<Domain> {
        let parts = bases.iter().enumerate().map(|(i, base)| self.range(base, i, bases.len()));
        Ok(Domain::Vector(parts.collect::<Result<_>>()?))
    }

    /// Part `index` of `parts`. What is not declared comes from `base`, where NaN means nothing.
    fn range(&self, base: &Range, index: usize, parts: usize) -> Result<Range> {
        let part = |key: &str, declared: &Option<Value>| {
            let number = match declared {
                None => return Ok(None),
                Some(Value::Array(all)) if all.len() == parts => text::number(&all[index]),
                Some(Value::Array(all)) => {
                    refuse!("`{key}` has {} numbers, not {parts}", all.len())
                }
                Some(single) => text::number(single),
            };
            number.map(Some).map_err(|e| e.at(format!("`{key}`")))
        };
        let low = part("low", &self.low)?.unwrap_or(base.low);
        let high = part("high", &self.high)?.unwrap_or(base.high);
        match () {
            () if low.is_nan() || high.is_nan() => refuse!("it needs `low` and `high`"),
            () if low > high => refuse!("`low` ({low}) is above `high` ({high})"),
            () if low.abs().max(high.abs()) > MAX_MAGNITUDE => refuse!("its bounds exceed ±1e15"),
            () if base.integer && (low.fract() != 0.0 || high.fract() != 0.0) => {
                refuse!("an integer's `low` and `high` are whole numbers")
            }
            () if self.decimals > Some(15) => refuse!("`decimals` is at most 15"),
            () => {}
        }
        let mut range = Range { low, high, decimals: self.decimals.or(base.decimals), ..*base };
        range.nominal_share = self.nominal_share.unwrap_or(base.nominal_share);
        if !(0.0..1.0).contains(&range.nominal_share) {
            refuse!("`nominal_share` is at least 0, and under 1");
        }
        // Part of a circle has two real ends.
        range.wraps &= base.nominal.is_nan() || high - low == base.high - base.low;
        let middle = if base.nominal.is_nan() { 0.5 * (low + high) } else { base.nominal };
        let inside = |key: &str, value: f64| match (low..=high).contains(&value) {
            true => Ok(value),
            false => Err(Error::input(format!("`{key}` ({value}) is outside {low} to {high}"))),
        };
        range.nominal =
            inside("nominal", part("nominal", &self.nominal)?.unwrap_or(range.snap(middle)))?;
        if range.integer && range.nominal.fract() != 0.0 {
            refuse!("an integer's `nominal` is a whole number");
        }
        let implied = if self.sd.is_some() || self.mean.is_some() { "normal" } else { "uniform" };
        range.distribution =
            match self.distribution.as_deref().map_or(implied.into(), text::fold).as_str() {
                "uniform" => Distribution::Uniform,
                "log_uniform" if low > 0.0 => Distribution::LogUniform,
                "log_uniform" => refuse!("a log-uniform field needs `low` above 0"),
                "triangular" => Distribution::Triangular { mode: range.nominal },
                "normal" => Distribution::Normal {
                    mean: inside("mean", part("mean", &self.mean)?.unwrap_or(range.nominal))?,
                    sd: match part("sd", &self.sd)? {
                        Some(sd) if sd > 0.0 => sd,
                        _ => refuse!("a normal distribution needs `sd` above 0"),
                    },
                },
                other => {
                    let known = ["uniform", "log-uniform", "normal", "triangular"];
                    refuse!("{}", text::unknown("distribution", other, &known))
                }
            };
        Ok(range)
    }

    fn choice(&self) -> Result<Domain> {
        let options = distinct("choices", self.choices.clone().unwrap_or_default())?;
        let weights = self.weights.clone().unwrap_or_else(|| vec![1.0; options.len()]);
        let total: f64 = weights.iter().sum();
        if weights.len() != options.len() || weights.iter().any(|&w| w < 0.0) || !total.is_normal()
        {
            refuse!("`weights` needs a number from 0 up for each choice, and not all 0");
        }
        let nominal = match &self.nominal {
            None => 0,
            Some(value) => match options.iter().position(|option| option == value) {
                Some(index) => index,
                None => refuse!("`nominal` ({}) is not one of the choices", text::brief(value)),
            },
        };
        Ok(Domain::Choice { options, weights, nominal })
    }

    fn subset(&self) -> Result<Domain> {
        let members = match (&self.subset_of, self.subset_of.as_ref().and_then(Value::as_u64)) {
            (_, Some(count @ ..=MAX_MEMBERS)) => (0..count).map(Value::from).collect(),
            (Some(Value::Array(members)), _) => members.clone(),
            _ => refuse!("`subset_of` is a list, or a count up to {MAX_MEMBERS}"),
        };
        let members = distinct("subset_of", members)?;
        let sizes = Range::integer(0.0, members.len() as f64, 0.0);
        self.subset_with(members, &sizes)
    }

    /// `low`, `high` and the distribution describe a subset's size.
    fn subset_with(&self, members: Vec<Value>, base: &Range) -> Result<Domain> {
        let sizes = Self { nominal: None, ..self.clone() }.range(base, 0, 1)?;
        if sizes.low < 0.0 || sizes.high > base.high {
            refuse!("a subset's size lies within 0 to {}", base.high);
        }
        let smallest = (0..sizes.low as usize).collect();
        let mut domain = Domain::Subset { members, sizes, nominal: smallest };
        if let Some(declared) = &self.nominal {
            let bits = domain.parse(declared).map_err(|e| e.at("`nominal`"))?;
            if let Domain::Subset { nominal, .. } = &mut domain {
                *nominal = (0..bits.len()).filter(|&i| bits[i] == 1.0).collect();
            }
        }
        Ok(domain)
    }

    /// A built-in field with its bounds, nominal value or distribution changed.
    fn adjust(&self, domain: &Domain) -> Result<Domain> {
        if self.r#type.is_some() || self.choices.is_some() || self.subset_of.is_some() {
            refuse!(
                "a built-in field keeps its type; set its bounds, nominal value or distribution"
            );
        }
        if self.curve.is_some() {
            refuse!("a built-in field holds for a whole episode, so it cannot be a curve");
        }
        match domain {
            Domain::Number(base) => Ok(Domain::Number(self.range(base, 0, 1)?)),
            Domain::Vector(bases) => self.vector(bases),
            Domain::Subset { members, sizes, .. } => self.subset_with(members.clone(), sizes),
            _ => refuse!("this field cannot be changed"),
        }
    }
}

fn distinct(key: &str, values: Vec<Value>) -> Result<Vec<Value>> {
    let mut seen = std::collections::HashSet::new();
    match values.iter().find(|value| !seen.insert(value.to_string())) {
        Some(twice) => refuse!("`{key}` lists {} twice", text::brief(twice)),
        None if values.is_empty() => refuse!("`{key}` is empty"),
        None => Ok(values),
    }
}

impl Field {
    /// The field that one entry of `[space]` declares. It gets its slots when it joins a space.
    pub fn declared(name: &str, entry: &Value) -> Result<Self> {
        let declaration = Declaration::parse(entry)?;
        let domain = declaration.domain()?;
        let curve = declaration.curve()?.map(|(curve, _)| curve);
        if domain.ranges().is_empty() && curve.is_some() {
            refuse!("only a number can be a curve");
        }
        if domain.ranges().is_empty() && declaration.nominal_share.is_some() {
            refuse!("`nominal_share` is for numbers; a choice has `weights`");
        }
        Ok(Self {
            name: name.into(),
            slots: 0..domain.slots(),
            domain,
            via: declaration.via.unwrap_or_default(),
            role: Role::Own,
            curve,
        })
    }
}

impl Space {
    /// The space of a `[space]` table. With no fields, a scenario is a seed.
    pub fn declared(table: &Map<String, Value>) -> Result<Self> {
        let mut space = if table.is_empty() { Self::of_seeds() } else { Self::default() };
        for (name, value) in table {
            let place = |e: Error| e.at(format!("[space] field `{name}`"));
            let field = Field::declared(name, value).map_err(place)?;
            if field.domain == Domain::Seed && space.seed_slot().is_some() {
                return Err(place(Error::input("a space has one seed at most")));
            }
            space.append(field);
        }
        Ok(space)
    }

    /// Applies a `[space]` table to a built-in space.
    pub fn adjusted(mut self, table: &Map<String, Value>) -> Result<Self> {
        for (name, value) in table {
            let Some(index) = self.fields.iter().position(|field| field.name == text::fold(name))
            else {
                refuse!("[space]: {}", text::unknown("field", name, &self.field_names()));
            };
            let domain = &mut self.fields[index].domain;
            *domain = Declaration::parse(value)
                .and_then(|declaration| declaration.adjust(domain))
                .map_err(|e| e.at(format!("[space] field `{name}`")))?;
        }
        Ok(self)
    }
}
