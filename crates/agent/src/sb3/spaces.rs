//! Pickled Gym and Gymnasium spaces.

use crate::input::{Coding, Input};
use crate::pickle::Item;
use crate::tensor::{Element, MAX_WIDTH, Tensor};
use crate::unsupported;
use falter_core::{ActionSpace, Entry, Error, Result, refuse};

fn damaged() -> Error {
    Error::input("the space is damaged")
}

fn class_of<'a>(space: Item<'a>) -> &'a str {
    space.maker().map_or("unknown", |(_, name)| name)
}

pub fn shape(space: Item) -> Option<Vec<usize>> {
    space.attribute("_shape").or(space.attribute("shape"))?.counts()
}

fn size(space: Item) -> Result<usize> {
    Some(Tensor::count(&shape(space).ok_or_else(damaged)?)?)
        .filter(|&size| size > 0)
        .ok_or_else(damaged)
}

fn numbers(space: Item, name: &str) -> Result<Vec<f64>> {
    Ok(space.attribute(name).and_then(Item::array).ok_or_else(damaged)?.values)
}

/// The number of values of each part of a `Discrete` or `MultiDiscrete`.
fn counts(space: Item, name: &str) -> Result<Vec<usize>> {
    if numbers(space, "start").is_ok_and(|start| start.iter().any(|&first| first != 0.0)) {
        return Err(unsupported("a discrete space that does not start at 0"));
    }
    let counts = numbers(space, name)?;
    let sound = !counts.is_empty()
        && counts.iter().all(|&count| count >= 1.0)
        && counts.iter().sum::<f64>() <= MAX_WIDTH as f64;
    sound.then(|| counts.iter().map(|&count| count as usize).collect()).ok_or_else(damaged)
}

/// The entries in the order in which the policy joins them.
pub fn inputs(space: Item) -> Result<Vec<Input>> {
    if class_of(space) != "Dict" {
        return Ok(vec![input(None, space)?]);
    }
    let entries = space.attribute("spaces").ok_or_else(damaged)?.entries();
    let mut width = 0;
    let entry = |(key, part): (&str, Item)| {
        let input = input(Some(key.into()), part)?;
        width += input.width() + key.len();
        if width > MAX_WIDTH {
            refuse!("the observation is over the limit of {MAX_WIDTH} numbers");
        }
        Ok(input)
    };
    entries.map(entry).collect()
}

fn input(key: Option<String>, space: Item) -> Result<Input> {
    let (size, coding) = match class_of(space) {
        "Box" if is_image(space) => return Err(unsupported("image observations")),
        "Box" | "MultiBinary" => (size(space)?, Coding::Plain),
        class @ ("Discrete" | "MultiDiscrete") => {
            let counts = counts(space, if class == "Discrete" { "n" } else { "nvec" })?;
            (counts.len(), Coding::OneHot(counts))
        }
        other => return Err(unsupported(format!("observations from a `{other}` space"))),
    };
    Ok(Input::new(Entry { key, size }, coding))
}

/// Stable-Baselines3 rescales and transposes such observations.
fn is_image(space: Item) -> bool {
    shape(space).is_some_and(|shape| shape.len() == 3)
        && space.attribute("dtype").and_then(Item::element) == Some(Element::Unsigned(1))
        && [("low", 0.0), ("high", 255.0)].into_iter().all(|(name, end)| {
            numbers(space, name).ok().is_none_or(|bounds| bounds.iter().all(|&bound| bound == end))
        })
}

pub fn actions(space: Item) -> Result<ActionSpace> {
    Ok(match class_of(space) {
        "Discrete" => ActionSpace::Discrete(counts(space, "n")?[0]),
        "MultiDiscrete" => ActionSpace::MultiDiscrete(counts(space, "nvec")?),
        "MultiBinary" => ActionSpace::MultiBinary(size(space)?),
        "Box" => {
            let bound = |name| -> Result<Vec<f32>> {
                Ok(numbers(space, name)?
                    .iter()
                    .map(|&x| (x as f32).clamp(f32::MIN, f32::MAX))
                    .collect())
            };
            let (low, high) = (bound("low")?, bound("high")?);
            let ordered = low.iter().zip(&high).all(|(low, high)| low <= high);
            if !ordered || low.len() != size(space)? || high.len() != low.len() {
                return Err(damaged());
            }
            ActionSpace::Box { low, high }
        }
        other => return Err(unsupported(format!("actions from a `{other}` space"))),
    })
}
