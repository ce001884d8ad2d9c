"""Physics disturbances, each against a plain version made by hand."""

import math
import types

import gymnasium
import mujoco
import numpy as np
import pytest
from falter._mujoco.physics import source_for

STEPS = 40
DISTURBED = {
    "push": 0.7,
    "push_time": 0.1,
    "push_direction": 1.0,
    "friction": 0.3,
    "payload": 2.0,
    "mass_scale": 1.2,
    "com_shift": 0.05,
    "motor_strength": 0.6,
    "joint_damping": 2.5,
    "slope": 7.0,
}
NAMES = DISTURBED.keys() - {"push_time", "push_direction"}


def actions(size):
    return np.random.default_rng(0).uniform(-0.4, 0.4, (STEPS, size))


def play(env, before_step=lambda step: None, after_reset=lambda: None):
    observations = [env.reset(seed=3)[0]]
    after_reset()
    for step, action in enumerate(actions(env.action_space.shape[0])):
        before_step(step)
        observations.append(env.step(action)[0])
    return np.array(observations)


def play_disturbed(env, values, schedule=None):
    physics = source_for(env)
    physics.begin(values, seed=0)

    def before_step(step):
        if schedule is not None:
            physics.change(schedule(step))
        physics.before_step(step)

    try:
        return play(env, before_step, physics.after_reset)
    finally:
        physics.end()


def edit_by_hand(model, name, value):
    if name == "friction":
        model.geom_friction[:, 0] *= value
    elif name == "payload":
        model.body_mass[1] += value
    elif name == "mass_scale":
        model.body_mass[:] *= value
        model.body_inertia[:] *= value
    elif name == "com_shift":
        model.body_ipos[1, 0] += value
    elif name == "motor_strength":
        model.actuator_gainprm[:, 0] *= value
    elif name == "joint_damping":
        model.dof_damping[:] *= value
    elif name == "slope":
        angle = math.radians(value)
        model.opt.gravity[:] = -9.81 * math.sin(angle), 0, -9.81 * math.cos(angle)
    mujoco.mj_setConst(model, mujoco.MjData(model))


def saved(model):
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


@pytest.mark.parametrize("task", ["Hopper-v5", "Humanoid-v5"])
@pytest.mark.parametrize("name", [name for name in DISTURBED if "push" not in name])
def test_each_edit_equals_one_made_by_hand_and_leaves_nothing_behind(task, name):
    by_hand = gymnasium.make(task)
    edit_by_hand(by_hand.unwrapped.model, name, DISTURBED[name])
    env = gymnasium.make(task)
    nominal = play(env)
    before = saved(env.unwrapped.model)

    disturbed = play_disturbed(env, {name: DISTURBED[name]})

    np.testing.assert_array_equal(disturbed, play(by_hand))
    assert not np.array_equal(disturbed, nominal)
    assert saved(env.unwrapped.model) == before
    np.testing.assert_array_equal(play(env), nominal)


@pytest.mark.parametrize(("task", "axes"), [("Hopper-v5", 1), ("Ant-v5", 2), ("Swimmer-v5", 2)])
def test_a_push_changes_the_velocity_once_along_the_axes_that_the_base_has(task, axes):
    by_hand = gymnasium.make(task)

    def push(step):
        if step == 5:
            by_hand.unwrapped.data.qvel[:axes] += [0.7 * math.cos(1), 0.7 * math.sin(1)][:axes]

    values = {"push": 0.7, "push_time": 5 * by_hand.unwrapped.dt, "push_direction": 1.0}
    np.testing.assert_array_equal(play_disturbed(gymnasium.make(task), values), play(by_hand, push))


def test_nominal_values_change_no_bit():
    env = gymnasium.make("Ant-v5")
    values = {name: field["nominal"] for name, field in source_for(env).disturbances.items()}
    assert values.keys() == NAMES
    np.testing.assert_array_equal(play_disturbed(env, values), play(gymnasium.make("Ant-v5")))


def test_a_payload_can_come_and_go_within_an_episode():
    by_hand = gymnasium.make("Hopper-v5")
    model = by_hand.unwrapped.model
    own_mass = model.body_mass[1]

    def load(step):
        model.body_mass[1] = own_mass + (3.0 if 10 <= step < 20 else 0.0)
        mujoco.mj_setConst(model, mujoco.MjData(model))

    disturbed = play_disturbed(
        gymnasium.make("Hopper-v5"), {}, lambda step: {"payload": 3.0 if 10 <= step < 20 else 0.0}
    )
    np.testing.assert_array_equal(disturbed, play(by_hand, load))


def test_constants_that_the_environment_left_stale_are_put_back_stale():
    env = gymnasium.make("Hopper-v5")
    env.unwrapped.model.body_mass[2] *= 2
    before = saved(env.unwrapped.model)
    play_disturbed(env, DISTURBED)
    assert saved(env.unwrapped.model) == before


SLED = """
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" friction="0.5" {floor}/>
    <body name="ball" pos="2 0 5"><freejoint/><geom size="0.3" mass="50"/></body>
    <body name="sled" pos="0 0 0.1">
      <freejoint/>
      <geom name="runner" type="box" size="0.3 0.2 0.1" mass="4" friction="0.8"/>
      <body><joint name="arm" axis="0 0 1"/><geom size="0.05" mass="1" pos="0.1 0 0.2"/></body>
    </body>
  </worldbody>
  {contact}
  <actuator><position joint="arm" kp="10" forcerange="-2 2"/></actuator>
</mujoco>
"""


class Sled(gymnasium.Env):
    """A user's own environment, which keeps its simulation in an object of its own."""

    action_space = gymnasium.spaces.Box(-1, 1, (1,))
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (13,), np.float64)

    def __init__(self, floor="", contact="", on_reset=lambda env: None):
        self.xml = SLED.format(floor=floor, contact=contact)
        self.on_reset = on_reset
        self.compile()

    def compile(self):
        model = mujoco.MjModel.from_xml_string(self.xml)
        self.sim = types.SimpleNamespace(m=model, d=mujoco.MjData(model))

    def reset(self, *, seed=None, options=None):
        self.on_reset(self)
        mujoco.mj_resetData(self.sim.m, self.sim.d)
        return self.sim.d.qvel.copy(), {}

    def step(self, action):
        self.sim.d.ctrl[:] = action
        mujoco.mj_step(self.sim.m, self.sim.d, 5)
        return self.sim.d.qvel.copy(), 0.0, False, False, {}


@pytest.mark.parametrize(
    ("scene", "coefficient"),
    [
        ({}, 0.8),
        ({"floor": 'priority="1"'}, 0.5),
        (
            {"contact": '<contact><pair geom1="floor" geom2="runner" friction=".6 .6"/></contact>'},
            0.6,
        ),
    ],
)
def test_friction_scales_the_contact_however_mujoco_chooses_it(scene, coefficient):
    env = Sled(**scene)
    wrapped = gymnasium.wrappers.TimeLimit(gymnasium.wrappers.ClipAction(env), 100)
    offer = source_for(wrapped).disturbances["friction"]
    play_disturbed(wrapped, {"friction": 0.25})
    assert offer["coefficient"] == coefficient
    np.testing.assert_allclose(env.sim.d.contact.friction[:, :2], 0.25 * coefficient)


def test_the_base_is_the_driven_body_and_not_a_heavier_loose_one():
    env = Sled()
    source_for(env).begin({"payload": 3.0}, seed=0)
    assert list(env.sim.m.body_mass) == [0, 50, 7, 1]


def test_a_weak_servo_keeps_its_force_limit():
    env = Sled()
    source_for(env).begin({"motor_strength": 0.5}, seed=0)
    for error, force in [(0.1, 0.5), (1.0, 2.0)]:
        env.sim.d.qpos[-1] = -error
        mujoco.mj_forward(env.sim.m, env.sim.d)
        assert env.sim.d.actuator_force[0] == pytest.approx(force)


def redraw_mass(env):
    env.sim.m.body_mass[2] = 5.0


@pytest.mark.parametrize(("on_reset", "own_mass"), [(redraw_mass, 5.0), (Sled.compile, 4.0)])
def test_a_reset_that_sets_the_model_does_not_undo_a_disturbance(on_reset, own_mass):
    env = Sled(on_reset=on_reset)
    physics = source_for(env)
    physics.begin({"mass_scale": 2.0}, seed=0)
    env.reset()
    physics.after_reset()
    assert list(env.sim.m.body_mass) == [0, 100, 2 * own_mass, 2]
    physics.end()
    assert list(env.sim.m.body_mass) == [0, 50, own_mass, 1]


@pytest.mark.parametrize(
    ("task", "refused"),
    [
        ("Hopper-v5", set()),
        ("Swimmer-v5", {"friction", "joint_damping"}),
        ("Reacher-v5", {"push", "payload", "com_shift", "friction"}),
        ("Pusher-v5", {"push", "payload", "com_shift", "friction", "slope"}),
    ],
)
def test_only_what_can_act_is_offered(task, refused):
    physics = source_for(gymnasium.make(task))
    assert physics.refusals.keys() == refused
    assert physics.disturbances.keys() == NAMES - refused


def test_an_environment_without_a_model_has_no_physics():
    assert source_for(gymnasium.make("CartPole-v1")) is None


def test_dm_control_is_disturbed_between_the_halves_of_its_step(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    from dm_control import suite

    def walk(before_step, env):
        for step, action in enumerate(actions(6)):
            before_step(step)
            env.step(action)
        return env.physics.get_state()

    by_hand = suite.load("walker", "walk", task_kwargs={"random": 0})
    edit_by_hand(by_hand.physics.model.ptr, "payload", 2.0)
    by_hand.reset()

    def push(step):
        if step == 4:
            by_hand.physics.named.data.qvel["rootx"] += 0.7
            mujoco.mj_step1(by_hand.physics.model.ptr, by_hand.physics.data.ptr)

    env = suite.load("walker", "walk", task_kwargs={"random": 0})
    physics = source_for(env)
    physics.begin({"payload": 2.0, "push": 0.7, "push_time": 0.1}, seed=0)
    env.reset()
    physics.after_reset()
    np.testing.assert_array_equal(walk(physics.before_step, env), walk(push, by_hand))
