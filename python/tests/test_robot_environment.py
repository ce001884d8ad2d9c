"""A `mujoco:` environment, against a plain loop that is written as a deploy script would be."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
from conftest import ROOT
from falter._mujoco.robot import Robot
from falter._mujoco.scene import Scene
from falter.errors import InputError

SCENE = (ROOT / "examples" / "quadruped" / "scene.xml").read_text()
POSE = np.tile([0, 0.8, -1.6], 4)
TABLE = {
    "keyframe": "standing",
    "action_scale": 0.25,
    "kp": 80,
    "kd": 1,
    "observation": ["base_angular_velocity", "gravity", "joint_positions", "joint_velocities"],
}
ACTIONS = np.random.default_rng(0).uniform(-1, 1, (15, 12))
SENSORS = """<sensor>
  <velocimeter name="speed" site="imu"/><gyro name="gyro" site="imu"/>
  <accelerometer name="felt" site="imu"/>
</sensor></mujoco>"""
WITH_SENSORS = SCENE.replace(
    "<freejoint/>", '<freejoint/><site name="imu" pos="0.1 0 0" euler="0 0.3 1"/>'
).replace("</mujoco>", SENSORS)


def make(scene=SCENE, functions=None, **changes):
    Path("scene.xml").write_text(scene)
    return Robot(Scene("scene.xml"), TABLE | changes, functions or {})


def play(robot, values=None, seed=0, actions=ACTIONS):
    robot.falter_source.begin(values or {}, seed)
    observations = [robot.reset()[0], *(robot.step(action)[0] for action in actions)]
    robot.falter_source.end()
    return np.array(observations)


def plain_loop(scene=SCENE, values=None, wait=0, read=None):
    values = values or {}
    model = mujoco.MjModel.from_xml_string(scene)
    model.body_mass[1] += values.get("payload", 0)
    model.geom_friction[:, 0] *= values.get("friction", 1)
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    kp = 80 * values.get("kp_scale", 1)
    kd = 1 * values.get("kd_scale", 1)
    delay = round(values.get("latency", 0) / 0.004)
    pitch = values.get("imu_tilt", 0)
    mount = np.array(
        [[math.cos(pitch), 0, math.sin(pitch)], [0, 1, 0], [-math.sin(pitch), 0, math.cos(pitch)]]
    )
    observations = []
    for step in range(wait + 5 * len(ACTIONS) + 1):
        if step >= wait and (step - wait) % 5 == 0:
            now = mujoco.MjData(model)
            mujoco.mj_copyData(now, model, data)
            mujoco.mj_forward(model, now)
            gravity = (now.xmat[1].reshape(3, 3) @ mount).T @ [0, 0, -1]
            angles = now.qpos[7:] - POSE + values.get("encoder_offset", 0)
            usual = [now.qvel[3:6], gravity, angles, now.qvel[6:]]
            observations.append(np.concatenate(read(now) if read else usual))
        if step == round(values.get("push_time", -1) / 0.004):
            data.qvel[1] += values["push"]
        latest = min((step - wait - delay) // 5, len(ACTIONS) - 1)
        target = POSE + 0.25 * ACTIONS[latest] if latest >= 0 else POSE
        torque = kp * (target - data.qpos[7:]) - kd * data.qvel[6:]
        torque = np.clip(torque * values.get("motor_strength", 1), -20, 20)
        torque[5] *= 0.5 if "weak_joint" in values else 1
        data.ctrl[:] = torque
        mujoco.mj_step(model, data)
    return np.array(observations)


def assert_same(ours, plain):
    np.testing.assert_allclose(ours, plain, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
@pytest.mark.parametrize(
    "values",
    [
        {"latency": 0.012},
        {"latency": 0.048},
        {"kp_scale": 0.7},
        {"kd_scale": 1.5},
        {"encoder_offset": 0.05},
        {"imu_tilt": 0.1},
        {"weak_joint": "front_right_knee"},
        {"motor_strength": 0.6},
        {"payload": 3.0},
        {"friction": 0.2},
        {"push": 1.0, "push_time": 0.1, "push_direction": math.pi / 2},
    ],
    ids=str,
)
def test_each_disturbance_equals_a_plain_loop_and_leaves_nothing_behind(values, integrator):
    scene = SCENE.replace("<option ", f'<option integrator="{integrator}" ')
    robot = make(scene, first_action_after=3)
    nominal = play(robot)
    disturbed = play(robot, values)
    assert_same(nominal, plain_loop(scene, wait=3))
    assert_same(disturbed, plain_loop(scene, values, wait=3))
    assert np.abs(disturbed - nominal).max() > 0.01
    np.testing.assert_array_equal(play(robot), nominal)


def test_nominal_values_change_no_bit():
    robot = make()
    fields = robot.falter_source.disturbances
    values = {name: field.get("nominal", "none") for name, field in fields.items()}
    assert len(values) == 15
    np.testing.assert_array_equal(play(robot, values), play(make()))


def test_bumps_follow_the_seed_and_their_height():
    robot = make()
    flat = play(robot)
    floors = []
    for seed in (1, 1, 2):
        play(robot, {"roughness": 0.04}, seed)
        robot.falter_source.begin({"roughness": 0.04}, seed)
        robot.reset()
        down = np.array([0.0, 0.0, -1.0])
        starts = [np.array([x, 0.3, 1.0]) for x in np.linspace(1, 9, 400)]
        depths = [
            mujoco.mj_ray(robot.model, robot.data, at, down, None, 1, -1, None) for at in starts
        ]
        floors.append(1 - np.array(depths))
    assert floors[0].min() == 0
    assert 0.03 < floors[0].max() <= 0.04
    assert list(floors[0]) == list(floors[1]) != list(floors[2])
    np.testing.assert_array_equal(play(robot), flat)


def test_sensors_sites_and_functions_are_current():
    terms = [
        {"term": "sensor", "name": "speed"},
        {"term": "base_angular_velocity", "site": "imu"},
        {"term": "gravity", "site": "imu"},
        {"term": "base_linear_velocity"},
        {"term": "py:own:height"},
    ]

    def read(data):
        gravity = data.site_xmat[0].reshape(3, 3).T @ [0, 0, -1]
        velocity = data.xmat[1].reshape(3, 3).T @ data.qvel[:3]
        return [data.sensordata[:6], gravity, velocity, data.xpos[1, 2:]]

    functions = {"py:own:height": lambda model, data: data.xpos[1, 2]}
    plain = plain_loop(WITH_SENSORS, read=read)
    assert_same(play(make(WITH_SENSORS, functions, observation=terms)), plain)
    assert_same(play(make(WITH_SENSORS, observation=terms[:-1])), plain[:, :-1])


def test_an_accelerometer_feels_the_present_forces():
    robot = make(WITH_SENSORS, observation=[{"term": "sensor", "name": "felt"}])
    last = play(robot)[-1]
    robot.model.opt.disableflags = 0
    mujoco.mj_forward(robot.model, robot.data)
    assert np.abs(last).max() > 1
    assert_same(last, robot.data.sensor("felt").data)


def test_terms_are_clipped_scaled_and_kept_in_the_order_of_their_history():
    clock = {"term": "clock", "period": 0.3, "start": 0.02, "parts": ["-cos"], "history": 3}
    action = {"term": "last_action", "clip": 0.5, "scale": 4, "history": 3}
    clocks = -np.cos(2 * np.pi * (np.array([[0], [0], [0.02]]) - 0.02) / 0.3)
    actions = 4 * np.clip([0 * POSE, 0 * POSE, ACTIONS[0]], -0.5, 0.5)

    def second(**order):
        return play(make(observation=[clock | order, action | order]))[1]

    assert_same(second(), np.r_[clocks.ravel(), actions.ravel()])
    assert_same(second(history_by="time"), np.c_[clocks, actions].ravel())
    assert_same(second(newest_first=True), np.r_[clocks[::-1].ravel(), actions[::-1].ravel()])


def test_the_joints_are_in_the_policys_order():
    order = np.random.default_rng(1).permutation(12)
    model = mujoco.MjModel.from_xml_string(SCENE)
    names = [model.joint(1 + place).name for place in order]
    robot = make(joints=names, default_pose=POSE[order].tolist(), observation=["joint_positions"])
    assert_same(play(robot, actions=ACTIONS[:, order]), plain_loop()[:, 6:18][:, order])


def test_a_model_without_actuators_gets_motors_and_stands_on_the_floor():
    bare = SCENE[: SCENE.index("<actuator>")] + "</mujoco>"
    robot = make(bare, keyframe=None, default_pose=POSE.tolist(), start_in_default_pose=True)
    robot.reset()
    assert robot.data.qpos[2] == pytest.approx(0.4 * math.cos(0.8) + 0.022 + 0.002)
    play(robot, actions=0 * ACTIONS)
    assert robot.summary()["height"] > 0.26


def test_signals_have_their_physical_meanings():
    robot = make()
    source = robot.falter_source
    source.begin({"friction": 0.001, "push": 1.5, "push_time": 0.4}, 0)
    robot.reset()
    for _ in range(30):
        robot.step(0 * POSE)
    data = robot.data
    assert source.signal("foot_slip") == pytest.approx(data.qvel[0], abs=0.1)
    assert source.signal("velocity_error") == pytest.approx(data.qvel[0] - 0.5, abs=1e-6)
    assert source.signal("height") == data.qpos[2]
    assert source.signal("tilt") == pytest.approx(2 * math.acos(data.qpos[3]), abs=1e-6)
    assert source.signal("torque_share") == pytest.approx(np.abs(data.qfrc_actuator).max() / 20)
    assert source.signal("joint_limit_gap") == pytest.approx(0.7 - np.abs(data.qpos[7::3]).max())


def play_to_end(values, **changes):
    robot = make(seconds=2, **changes)
    robot.falter_source.begin(values, 0)
    robot.reset()
    while not any((reply := robot.step(0 * POSE))[2:4]):
        pass
    return reply[4], robot.walker.controller.margin()


def test_the_margin_falls_as_a_push_grows_and_a_fall_is_named():
    pushes = [{"push": push, "push_time": 0.3, "push_direction": 1.57} for push in (0, 0.6, 3, 6)]
    infos, margins = zip(*map(play_to_end, pushes), strict=True)
    assert margins[0] > margins[1] > 0 > margins[2] > margins[3]
    assert [info["fall"] for info in infos[1:3]] == [None, "falls to its left"]
    assert not infos[0]["walks"]
    assert play_to_end({"motor_strength": 0.01})[0]["fall"] == "collapses"


def test_a_simulation_that_diverges_is_a_fall_and_writes_no_file():
    info, _ = play_to_end({"push": 1e11, "push_time": 0.1})
    assert (info["is_success"], info["fall"]) == (False, "the simulation diverges")
    assert [path.name for path in Path().iterdir()] == ["scene.xml"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"keyfram": "a"}, "did you mean `keyframe`"),
        ({"keyframe": "standin"}, "did you mean `standing`"),
        ({"joints": ["front_left_kne"]}, "did you mean `front_left_knee`"),
        ({"joints": [0, "front_left_roll"]}, "`front_left_roll` is given twice"),
        ({"kp": [1, 2]}, "`kp`: it has 2 numbers, and there are 12 joints"),
        ({"kd": None}, "needs both `kp` and `kd`"),
        ({"control_period": 0.01}, "not a whole number of steps of 0.004 s"),
        ({"seconds": 1e9}, "over the limit"),
        ({"observation": ["gravty"]}, "did you mean `gravity`"),
        ({"observation": [{"term": "clock"}]}, "needs a `period`"),
        ({"observation": [{"term": "command", "site": "imu"}]}, "takes no `site`"),
        ({"observation": [{"term": "command", "scale": [1, 2]}]}, "there are 3 entries"),
        ({"observation": [{"term": "sensor", "name": "gyro"}]}, "unknown sensor `gyro`"),
        (
            {"scene": SCENE.replace("<freejoint/>", "").split("<keyframe>")[0] + "</mujoco>"},
            "free joint",
        ),
        ({"scene": SCENE.replace('contype="1"', "")}, "no floor to stand on"),
        ({"scene": SCENE.replace("<option", "<opton")}, "MuJoCo cannot load it"),
        ({"scene": '<mujoco><include file="gone.xml"/></mujoco>'}, "gone.xml: no such file"),
        (
            {"scene": '<mujoco><extension><plugin plugin="./own.so"/></extension></mujoco>'},
            "plugin ./own.so not found",
        ),
    ],
)
def test_what_does_not_fit_gets_one_message(changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)
