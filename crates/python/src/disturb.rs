//! Disturbances, signals and rules in an episode that Python steps.

use crate::data::Data;
use crate::errors::{InputError, raise};
use falter_core::{Scenario, StepHook, Transition, text};
use falter_disturb::{InfoEntry, Playthrough as Borrowed};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::sync::Arc;

#[pyclass(module = "falter._native", frozen)]
pub struct Plan(Arc<falter_disturb::Plan>);

#[pymethods]
impl Plan {
    #[new]
    fn new(packed: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(falter_disturb::Plan::unpack(packed).map_err(raise)?)))
    }

    /// The fields that Python applies, each with its value when `off` and whether it `is_curve`.
    fn external(&self) -> Data {
        let described = self.0.external().map(|field| (field.name.to_string(), json!(field)));
        Data(described.collect())
    }

    /// The names of the environment's own signals that `watch` needs, in order.
    fn supplied_signals(&self) -> Vec<&str> {
        self.0.supplied_signals().iter().map(|(_, name)| name.as_str()).collect()
    }

    fn begin(&self, slots: Vec<f64>, seed: u64) -> Playthrough {
        let last_supplied = self.0.supplied_signals().iter().map(|(position, _)| position).max();
        Playthrough {
            episode: Episode::new(self.0.clone(), |plan| {
                Borrowed::new(plan, &Scenario(slots), seed)
            }),
            row: Vec::new(),
            info: Vec::new(),
            supplied: vec![f64::NAN; last_supplied.map_or(0, |last| last + 1)],
        }
    }
}

self_cell::self_cell!(
    /// A playthrough together with the plan that it borrows.
    struct Episode {
        owner: Arc<falter_disturb::Plan>,
        #[covariant]
        dependent: Borrowed,
    }
);

#[pyclass(module = "falter._native")]
pub struct Playthrough {
    episode: Episode,
    /// Buffers that are filled anew at each step.
    row: Vec<f64>,
    info: Vec<f64>,
    supplied: Vec<f64>,
}

#[pymethods]
impl Playthrough {
    /// Which calls this episode needs at each step.
    fn needs(&self) -> HashMap<&'static str, bool> {
        let episode = self.episode.borrow_dependent();
        HashMap::from([
            ("observations", episode.changes_observations() || episode.is_measuring()),
            ("actions", episode.changes_actions() || episode.reads_actions()),
            ("steps", episode.watches()),
            ("returned_observations", episode.reads_observations()),
        ])
    }

    fn external_values(&self, step: u64) -> HashMap<&str, Option<f64>> {
        self.episode.borrow_dependent().external_values(step).collect()
    }

    fn change_observation<'py>(
        &mut self,
        observation: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let size = self.episode.borrow_owner().observation_size();
        let form = read_row(&observation, &mut self.row, "observation", size)?;
        let is_changed = self.episode.with_dependent_mut(|_, episode| {
            episode.change_observation(&mut self.row);
            episode.changes_observations()
        });
        if is_changed { form.write(observation.py(), &self.row) } else { Ok(observation) }
    }

    fn change_action<'py>(&mut self, action: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let form =
            read_row(&action, &mut self.row, "action", self.episode.borrow_owner().action_size())?;
        let is_changed = self.episode.with_dependent_mut(|_, episode| {
            episode.disturb_action(&mut self.row);
            episode.changes_actions()
        });
        if is_changed { form.write(action.py(), &self.row) } else { Ok(action) }
    }

    fn watch(
        &mut self,
        observation: &Bound<PyAny>,
        reward: f64,
        info: &Bound<PyAny>,
        supplied: Option<Vec<f64>>,
    ) -> PyResult<()> {
        self.episode.with_dependent_mut(|plan, episode| {
            if episode.reads_observations() {
                read_row(observation, &mut self.row, "observation", plan.observation_size())?;
            }
            self.info.clear();
            for entry in plan.info_entries() {
                self.info.push(read_info(info, entry)?);
            }
            for ((position, _), value) in
                plan.supplied_signals().iter().zip(supplied.unwrap_or_default())
            {
                self.supplied[*position] = value;
            }
            episode.watch(&Transition {
                observation: &self.row,
                reward,
                supplied: &self.supplied,
                info: &self.info,
            });
            Ok(())
        })
    }

    /// Judges the finished episode by the rules.
    fn notes(&mut self) -> Data<Map<String, Value>> {
        let mut notes = Map::new();
        self.episode.with_dependent_mut(|_, episode| episode.note(&mut notes));
        Data(notes)
    }

    /// The steps and values of the recorded signals. Call it after `notes`.
    fn signals(&self) -> Option<(Vec<u32>, Vec<f32>)> {
        self.episode.borrow_dependent().signals().map(|signals| (signals.steps, signals.values))
    }
}

/// The type that a row came in, so that it can go back in the same one.
enum Form {
    Singles,
    Doubles,
    Choice,
}

impl Form {
    fn write<'py>(&self, py: Python<'py>, row: &[f64]) -> PyResult<Bound<'py, PyAny>> {
        Ok(match self {
            Self::Singles => {
                PyArray1::from_iter(py, row.iter().map(|&value| value as f32)).into_any()
            }
            Self::Doubles => PyArray1::from_slice(py, row).into_any(),
            Self::Choice => (row[0] as i64).into_pyobject(py)?.into_any(),
        })
    }
}

fn read_row(given: &Bound<PyAny>, row: &mut Vec<f64>, what: &str, size: usize) -> PyResult<Form> {
    row.clear();
    let form = if given.is_exact_instance_of::<pyo3::types::PyInt>() {
        row.push(given.extract()?);
        Form::Choice
    } else if let Ok(singles) = given.cast::<PyArray1<f32>>() {
        row.extend(numbers_of(singles).into_iter().map(f64::from));
        Form::Singles
    } else if let Ok(doubles) = given.cast::<PyArray1<f64>>() {
        *row = numbers_of(doubles);
        Form::Doubles
    } else if let Ok(choice) = given.extract::<i64>() {
        row.push(choice as f64);
        Form::Choice
    } else {
        *row = given.py().import("numpy")?.call_method1("ravel", (given,))?.extract()?;
        Form::Doubles
    };
    if row.len() != size {
        let message = format!("the {what} has {} numbers, and its space has {size}", row.len());
        return Err(InputError::new_err(message));
    }
    Ok(form)
}

/// Copying a contiguous array needs no borrow, which would cost more than the copy.
fn numbers_of<T: numpy::Element + Copy>(array: &Bound<PyArray1<T>>) -> Vec<T> {
    array.to_vec().unwrap_or_else(|_| array.readonly().as_array().to_vec())
}

fn read_info(info: &Bound<PyAny>, entry: &InfoEntry) -> PyResult<f64> {
    let mut value = info.clone();
    for key in &entry.path {
        let by_name = match value.cast::<PyDict>() {
            Ok(table) => table.get_item(key)?,
            Err(_) => value.get_item(key).ok(),
        };
        let found = by_name.or_else(|| value.get_item(key.parse::<i64>().ok()?).ok());
        value = match (found, entry.default) {
            (Some(inner), _) => inner,
            (None, Some(default)) => return Ok(default),
            (None, None) => return Err(missing_from_info(&value, key, entry)),
        };
    }
    if value.is_none() {
        return Ok(entry.default.unwrap_or(f64::NAN));
    }
    value.extract().or_else(|_| value.call_method0("item")?.extract()).map_err(|_: PyErr| {
        let path = entry.path.join(".");
        InputError::new_err(format!("a signal reads info.{path}, which is not one number"))
    })
}

fn missing_from_info(container: &Bound<PyAny>, key: &str, entry: &InfoEntry) -> PyErr {
    let keys = container.cast::<PyMapping>().ok().and_then(|table| table.keys().ok());
    let keys: Vec<String> = keys.iter().flatten().map(|key| key.to_string()).collect();
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    InputError::new_err(format!(
        "a signal reads info.{}: {} (for an entry that only some steps have, write info.get('{key}', 0))",
        entry.path.join("."),
        text::unknown("entry", key, &keys)
    ))
}
