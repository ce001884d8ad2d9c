//! The Rust parts of a robot whose physics Python steps.

use crate::data::Data;
use crate::errors::{in_python, raise};
use falter::{AgentSettings, OpenRobot};
use falter_robot::diagnose::{Bench, Trace, Walk};
use falter_robot::{RobotTable, Scene, State};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use serde_json::json;
use std::path::{Path, PathBuf};

/// A hash of a scene and of every file that it names.
#[pyfunction]
pub fn scene_digest(path: PathBuf) -> PyResult<String> {
    falter_robot::scene_digest(&path).map_err(raise)
}

/// A `[robot]` table that has been checked against its scene.
#[pyclass(module = "falter._native", frozen)]
pub struct Wiring {
    wiring: falter_robot::Wiring,
    scene: Scene,
}

#[pymethods]
impl Wiring {
    #[new]
    fn new(table: Data, scene: Data<Scene>) -> PyResult<Self> {
        let table = RobotTable::parse(&table.0).map_err(raise)?;
        Ok(Self {
            wiring: falter_robot::Wiring::new(&table, &scene.0).map_err(raise)?,
            scene: scene.0,
        })
    }

    fn describe(&self) -> Data {
        Data(json!(self.wiring))
    }
}

/// Wraps a `falter._mujoco.bench.Bench`.
struct PythonBench(Py<PyAny>);

impl Bench for PythonBench {
    fn play(&mut self, table: &RobotTable, walk: &Walk) -> falter_core::Result<Trace> {
        in_python(|py| {
            let trace =
                self.0.call_method1(py, "play", (Data(table.entries()), Data(json!(walk))))?;
            Ok(trace.extract::<Data<Trace>>(py)?.0)
        })
    }
}

pub fn open(
    host: &Py<PyAny>,
    scene: &Path,
    table: &RobotTable,
    agent: Option<&AgentSettings>,
) -> falter_core::Result<OpenRobot> {
    in_python(|py| {
        let arguments = (scene.to_string_lossy(), Data(table.entries()), Data(json!(agent)));
        let bench = host.call_method1(py, "open_robot", arguments)?;
        let Data(scene) = bench.getattr(py, "scene_facts")?.extract(py)?;
        let Data(policy) = bench.getattr(py, "policy_facts")?.extract(py)?;
        Ok(OpenRobot { scene, policy, bench: Box::new(PythonBench(bench)) })
    })
}

/// Flat views of MuJoCo's own arrays, which stay valid as long as their owners do.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Views {
    qpos: Py<PyArray1<f64>>,
    qvel: Py<PyArray1<f64>>,
    sensordata: Py<PyArray1<f64>>,
    xpos: Py<PyArray1<f64>>,
    xmat: Py<PyArray1<f64>>,
    site_xmat: Py<PyArray1<f64>>,
    gravity: Py<PyArray1<f64>>,
}

impl Views {
    fn with_state<T>(&self, py: Python, time: f64, work: impl FnOnce(&State) -> T) -> PyResult<T> {
        Ok(work(&State {
            time,
            qpos: self.qpos.bind(py).readonly().as_slice()?,
            qvel: self.qvel.bind(py).readonly().as_slice()?,
            sensordata: self.sensordata.bind(py).readonly().as_slice()?,
            xpos: self.xpos.bind(py).readonly().as_slice()?,
            xmat: self.xmat.bind(py).readonly().as_slice()?,
            site_xmat: self.site_xmat.bind(py).readonly().as_slice()?,
            gravity: self.gravity.bind(py).readonly().as_slice()?,
        }))
    }
}

/// One episode of a robot's observations, targets and signals.
#[pyclass(module = "falter._native")]
pub struct Controller {
    controller: falter_robot::Controller,
    views: Views,
}

#[pymethods]
impl Controller {
    #[new]
    fn new(py: Python, wiring: &Wiring, views: Views) -> PyResult<Self> {
        let begin =
            |start: &State| falter_robot::Controller::new(&wiring.wiring, &wiring.scene, start);
        Ok(Self { controller: views.with_state(py, 0.0, begin)?, views })
    }

    fn set_errors(&mut self, encoder_offset: f64, imu_tilt: f64) {
        self.controller.encoder_offset = encoder_offset;
        self.controller.imu_tilt = imu_tilt;
    }

    fn act(
        &mut self,
        action: PyReadonlyArray1<f64>,
        mut targets: PyReadwriteArray1<f64>,
    ) -> PyResult<()> {
        let action = action.as_slice()?;
        if !action.iter().all(|value| value.is_finite()) {
            return Err(pyo3::exceptions::PyValueError::new_err(
                "the agent's action is not finite",
            ));
        }
        self.controller.act(action, targets.as_slice_mut()?).map_err(raise)
    }

    /// The observation, the metres gained since the last, and whether the robot has fallen.
    fn observe<'py>(
        &mut self,
        py: Python<'py>,
        time: f64,
        command: (f64, f64, f64),
        function_values: Vec<f64>,
    ) -> PyResult<(Bound<'py, PyArray1<f32>>, f64, bool)> {
        let controller = &mut self.controller;
        let observe = |state: &State| controller.observe(state, command.into(), &function_values);
        let gained = self.views.with_state(py, time, observe)?.map_err(raise)?;
        let observation = PyArray1::from_slice(py, controller.observation());
        Ok((observation, gained, controller.gait.fall().is_some()))
    }

    fn diverge(&mut self, time: f64) {
        self.controller.gait.diverge(time);
    }

    fn tilt(&self) -> f64 {
        self.controller.gait.tilt
    }

    fn height(&self) -> f64 {
        self.controller.gait.height
    }

    fn velocity_error(&self) -> f64 {
        self.controller.gait.velocity_error
    }

    fn margin(&self) -> f64 {
        self.controller.gait.margin()
    }

    fn walks(&self) -> bool {
        self.controller.gait.walked().walks()
    }

    fn walked(&self) -> Data {
        Data(json!(self.controller.gait.walked()))
    }

    fn trajectory(&self) -> (Vec<u32>, Vec<f32>) {
        let trajectory = self.controller.trajectory();
        (trajectory.steps, trajectory.values)
    }
}
