//! A fitted surrogate as a file. It holds numbers only, and is checked before it is used.

use super::{Encoding, Fitted, Held, Native};
use falter_core::{Error, Result, Scenario, Space, refuse};
use serde::{Deserialize, Serialize};

const FORMAT: u64 = 1;

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u64,
    encoding: Encoding,
    fields: Vec<String>,
    /// Each slot's lower and upper bound, where the encoding depends on them.
    bounds: Vec<Vec<f32>>,
    model: Native,
}

fn bounds(space: &Space, encoding: Encoding) -> Vec<Vec<f32>> {
    let corner = |end: f64| {
        let mut scenario = Scenario(vec![0.0; space.slots()]);
        for field in space.fields() {
            field
                .slots
                .clone()
                .zip(field.domain.ranges())
                .for_each(|(slot, range)| scenario.0[slot] = range.at(end));
        }
        // Raw numbers mean the same within any bounds. Scaled ones do not.
        let ends = scenario
            .0
            .iter()
            .map(|&slot| if encoding == Encoding::Raw { 0.0 } else { slot as f32 });
        ends.collect()
    };
    vec![corner(0.0), corner(1.0)]
}

impl Fitted {
    /// `None` for a classifier in Python, which could be saved only as code.
    pub fn to_json(&self, space: &Space) -> Option<String> {
        let Held::Native(model) = &self.held else { return None };
        let fields = space.field_names().into_iter().map(String::from).collect();
        let (encoding, model) = (self.encoding, Native::clone(model));
        serde_json::to_string(&Saved {
            format: FORMAT,
            encoding,
            fields,
            bounds: bounds(space, encoding),
            model,
        })
        .ok()
    }

    pub fn from_json(json: &str, space: &Space) -> Result<Self> {
        let foreign = |cause| {
            Error::input(format!(
                "this is not a surrogate that `falter surrogate fit` saved ({cause})"
            ))
        };
        if serde_json::from_str::<Version>(json).map_err(foreign)?.format > FORMAT {
            refuse!("a newer falter saved this surrogate; upgrade to use it");
        }
        let Saved { encoding, fields, bounds: fitted_on, model, .. } =
            serde_json::from_str(json).map_err(foreign)?;
        if fields != space.field_names() {
            refuse!(
                "the surrogate was fitted on the fields {}, and this space has {}",
                fields.join(", "),
                space.field_names().join(", ")
            );
        }
        if fitted_on != bounds(space, encoding) {
            refuse!(
                "the surrogate was fitted on other bounds or members than this space has; fit it again"
            );
        }
        let inputs = encoding.width(space);
        let is_sound = match &model {
            Native::Trees(forest) => forest.reads(inputs),
            Native::Networks(committee) => committee.reads(inputs),
        };
        if !is_sound {
            refuse!(
                "the surrogate is damaged, or does not read this space's {inputs} numbers; fit it again"
            );
        }
        Ok(Self { encoding, held: Held::Native(model.into()) })
    }
}
