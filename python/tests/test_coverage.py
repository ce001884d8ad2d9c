"""The criteria against dnn-tip, plain NumPy and SciPy; and real agents against PyTorch's hooks."""

import itertools
import pickle
import warnings

import falter
import gymnasium
import numpy as np
import pandas
import pytest
import torch
from dnn_tip import neuron_coverage, surprise
from falter import stats
from falter.coverage import Tracker
from falter.sb3 import CoverageCallback
from scipy import stats as scipy_stats
from sklearn.metrics import roc_auc_score
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def activations(seed, rows, widths=(70, 12, 3), scale=1.0):
    rng = np.random.default_rng(seed)
    return [scale * rng.normal(size=(rows, width)).astype(np.float32) for width in widths]


def calibrated(reference, **options):
    tracker = Tracker(criteria="all", **options)
    tracker.update(reference)
    tracker.calibrate()
    return tracker


@pytest.mark.parametrize("sections", [7, 100])
def test_criteria_equal_dnn_tip(sections):
    reference, steps = activations(0, 600), activations(1, 40, scale=1.1)
    tracker = calibrated(reference, threshold=2.2, sections=sections, top_k=1)
    rows, ours = tracker.update(steps), tracker.summary()
    low, high = ([bound(layer, 0) for layer in reference] for bound in (np.min, np.max))
    theirs = {
        "nc": neuron_coverage.NAC(2.2),
        "kmnc": neuron_coverage.KMNC(low, high, sections),
        "nbc": neuron_coverage.NBC(low, high, low, 0),
        "snac": neuron_coverage.SNAC(high, high, 0),
        "tknc": neuron_coverage.TKNC(1),
    }
    for name, method in theirs.items():
        counts, profiles = method(steps)
        assert 0 < profiles.any(0).mean() < 1
        assert ours["cnc" if name == "nc" else name] == pytest.approx(
            profiles.any(0).mean(), abs=1e-12
        )
        if name != "tknc":
            np.testing.assert_array_equal(np.round(rows[name] * profiles[0].size), counts)
    known, classes = reference[-1].argmax(1), steps[-1].argmax(1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lsa = surprise.MultiModalSA.build_by_class(
            reference[1], known, lambda rows, _: surprise.LSA(rows)
        )
        np.testing.assert_allclose(rows["lsa"], lsa(steps[1], classes), rtol=1e-4)
        np.testing.assert_allclose(
            rows["dsa"], surprise.DSA(reference[1], known)(steps[1], classes), rtol=1e-4
        )
    assert ours["lsa"] == pytest.approx(rows["lsa"].mean(), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_other_criteria_follow_their_definitions(seed):
    layers = activations(seed, 25, (6, 5, 4))
    layers[0][:, 2] *= 0.01
    layers[1][3] = 7.0
    tracker = Tracker(criteria="dormant,scaled-nc,tknp,sign-sign", scaled_threshold=0.97)
    rows, ours = tracker.update(layers), tracker.summary()
    signs = [layer > 0 for layer in layers]
    np.testing.assert_allclose(rows["cnc"], np.maximum.accumulate(np.hstack(signs)).mean(1), 1e-6)
    np.testing.assert_allclose(rows["cnlc"][:, 1], np.maximum.accumulate(signs[1]).mean(1), 1e-6)
    np.testing.assert_allclose(rows["nlc"].T, [layer.mean(1) for layer in signs], 1e-6)
    lifted = [layer - layer.min(1, keepdims=True) for layer in layers]
    scaled = np.hstack([layer > 0.97 * layer.max(1, keepdims=True) for layer in lifted])
    np.testing.assert_allclose(rows["scaled_nc"], scaled.mean(1), 1e-6)
    tops = np.hstack([np.sort(np.argsort(-layer, kind="stable")[:, :2]) for layer in layers])
    assert ours["tknp"] == len(np.unique(tops, axis=0))
    usage = np.hstack([abs(layer).mean(0) / abs(layer).mean() for layer in layers[:-1]])
    assert ours["dormant"] == (usage <= 0.025).mean() > 0
    pairs = {
        (depth, int((own[a] != own[b]).argmax()), later)
        for depth, (own, following) in enumerate(itertools.pairwise(signs))
        for a, b in itertools.combinations(range(25), 2)
        if (own[a] != own[b]).sum() == 1
        for later in np.flatnonzero(following[a] != following[b])
    }
    assert ours["sign_sign"] == len(pairs) / (6 * 5 + 5 * 4) > 0


def test_workers_merge_exactly_even_past_the_bounds_and_memory_levels_off():
    whole = calibrated(activations(0, 300, (40, 16, 3)), top_k=3)
    blank, steps = pickle.dumps(whole), activations(1, 60_000, (40, 16, 3))
    rows = whole.update(steps)
    assert whole.summary()["approximate"] == ["tknp", "sign_sign"]
    assert (np.diff(rows["cnc"]) >= 0).all()
    merged = pickle.loads(blank)
    for part in np.split(np.random.default_rng(2).permutation(60_000), [1, 900, 31_000]):
        worker = pickle.loads(blank)
        worker.update([layer[part] for layer in steps])
        merged.merge(pickle.loads(pickle.dumps(worker)))
    assert merged.summary() == whole.summary()
    size = len(pickle.dumps(whole))
    whole.update(activations(3, 60_000, (40, 16, 3)))
    assert len(pickle.dumps(whole)) < 1.2 * size


def test_nan_is_reported_and_covers_nothing():
    tracker = Tracker()
    with pytest.warns(RuntimeWarning, match="NaN"):
        rows = tracker.update([np.array([[np.nan, 5.0], [1.0, np.inf], [-1.0, -1.0]])])
    np.testing.assert_array_equal(rows["cnc"], [np.nan, np.nan, 0])
    assert [tracker.summary()[key] for key in ("steps", "invalid_steps", "cnc")] == [1, 2, 0]


def test_a_module_is_read_after_its_activations():
    nn = torch.nn
    module = nn.Sequential(
        nn.Conv2d(1, 4, 3),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Linear(36, 8),
        nn.Sigmoid(),
        nn.Linear(8, 2),
    )
    images = torch.randn(30, 1, 5, 5)
    with Tracker(module, threshold=0.25) as tracker:
        module(images)
    layers = [module[:2](images).mean((2, 3)), module[:5](images), module(images)]
    assert tracker.summary()["steps"] == 30
    assert tracker.summary()["nlc"] == pytest.approx(
        [(x > 0.25).double().mean().item() for x in layers]
    )


def test_bad_input_and_hidden_layers_get_a_message(cli):
    for make, words in [
        (lambda: Tracker(lambda x: x), "To expose them"),
        (lambda: Tracker(torch.nn.ReLU()), "To expose them"),
        (lambda: Tracker(criteria="kmcn"), "did you mean `kmnc`"),
        (lambda: Tracker(treshold=1), "did you mean `threshold`"),
        (lambda: Tracker().update([np.ones((2, 3)), np.ones((3, 3))]), "one row for each step"),
        (lambda: Tracker().summary(), "seen no step"),
    ]:
        with pytest.raises(falter.InputError, match=words):
            make()
    said = cli("coverage --env py:toys:Echo --agent py:toys:constant --random 5", status=2).stderr
    assert "To expose them" in said


def test_a_real_agent_agrees_with_forward_hooks(data):
    path, env = data / "zoo/ppo/CartPole-v1_1/CartPole-v1.zip", gymnasium.make("CartPole-v1")
    replaced = {"observation_space": env.observation_space, "action_space": env.action_space}
    replaced |= dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0)
    model, seen = PPO.load(path, custom_objects=replaced), [[], [], []]
    actor = model.policy.mlp_extractor.policy_net
    for rows, part in zip(seen, [actor[1], actor[3], model.policy.action_net], strict=True):
        part.register_forward_hook(lambda _, __, output, rows=rows: rows.append(output[0] > 0.3))
    for seed in range(3):
        observation = env.reset(seed=seed)[0]
        for _ in range(60):
            observation = env.step(model.predict(observation, deterministic=True)[0])[0]
    active = [torch.stack(rows).numpy() for rows in seen]
    seeds = [{"seed": seed} for seed in range(3)]
    options = {"scenarios": seeds, "threshold": 0.3, "max_steps": 60, "per_step": True}
    result = falter.measure_coverage("gym:CartPole-v1", path, workers=2, **options)
    assert result.summary["cnlc"] == [layer.any(0).mean() for layer in active]
    assert 0 < result.summary["cnc"] == np.hstack(active).any(0).mean() < 1
    steps = pandas.read_csv(result.out / "coverage-steps.csv")
    np.testing.assert_allclose(steps["nc"], np.hstack(active).mean(1), atol=1e-6)
    np.testing.assert_allclose(steps["cnlc_2"], np.maximum.accumulate(active[1]).mean(1), atol=1e-6)
    episodes = pandas.read_csv(result.out / "coverage-episodes.csv")
    np.testing.assert_allclose(
        episodes["cnlc_1"], active[0].reshape(3, 60, -1).any(1).mean(1), atol=1e-6
    )


def test_python_workers_measure_what_native_threads_do():
    options = {"random": 60, "criteria": ["all"], "reference": 30}
    native = falter.measure_coverage("parking", "builtin:demo", **options).summary
    hosted = falter.measure_coverage(
        "parking", "builtin:demo", margin=lambda _: 0, workers=2, **options
    ).summary
    assert all(
        native[key] == hosted[key] for key in ("criteria", "nlc", "cnlc", "dormant", "worth")
    )


@pytest.mark.parametrize(
    ("algorithm", "env"), [(PPO, "CartPole-v1"), (DQN, "CartPole-v1"), (SAC, "Pendulum-v1")]
)
def test_the_callback_keeps_phases_apart_and_leaves_training_alone(algorithm, env):
    def trained(callback, **more):
        own = {"n_steps": 64} if algorithm is PPO else {"learning_starts": 100, "batch_size": 8}
        model = algorithm(
            "MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [9, 7]}, **own, **more
        )
        return model.learn(128, callback=callback).policy.parameters_to_vector()

    test_env = gymnasium.make(env, max_episode_steps=5)
    callback = CoverageCallback(test_env, eval_freq=50, n_eval_episodes=3)
    np.testing.assert_array_equal(trained(callback, tensorboard_log="logs"), trained(None))
    training, testing = callback.training.summary(), callback.testing.summary()
    assert (training["steps"], testing["steps"], len(training["cnlc"])) == (128, 2 * 3 * 5, 3)
    logged = EventAccumulator(f"logs/{algorithm.__name__}_1").Reload()
    assert logged.Scalars("coverage/train/cnc")[-1].value == pytest.approx(training["cnc"])
    assert [event.step for event in logged.Scalars("coverage/test/cnlc_1")] == [50, 100]


def test_the_callback_sees_each_step_with_the_weights_that_acted():
    model, active = PPO("MlpPolicy", "CartPole-v1", n_steps=64, seed=0, learning_rate=0.05), []
    model.policy.mlp_extractor.policy_net[3].register_forward_hook(
        lambda _, __, output: active.append(output > 0) if len(output) == 1 else None
    )
    hooked, callback = model.policy.mlp_extractor.policy_net[3]._forward_hooks, CoverageCallback()
    model.learn(192, callback=callback)
    assert len(hooked) == 1
    assert callback.training.summary()["nlc"][1] == pytest.approx(
        torch.cat(active).double().mean().item(), abs=1e-4
    )


def test_hooks_find_the_neurons_and_read_outputs_before_squashing():
    torch.manual_seed(0)
    policy, seen = (
        torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Softmax(1)),
        torch.randn(9, 4),
    )
    with Tracker(policy) as tracker:
        policy(seen)
    np.testing.assert_allclose(tracker.last["nc"], (policy[0](seen) > 0).float().mean(1))
    convolution, image = torch.nn.Conv2d(1, 5, 2), torch.randn(1, 4, 4)
    with Tracker(convolution) as tracker:
        channels = convolution(image).mean((1, 2))
    np.testing.assert_allclose(tracker.last["nc"], [(channels > 0).float().mean()])


def test_the_callback_tests_against_its_training_in_a_plain_environment():
    callback = CoverageCallback(
        gymnasium.make("Pendulum-v1", max_episode_steps=5), 96, 2, criteria="dsa"
    )
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("Pendulum-v1")]))
    model = PPO("MlpPolicy", env, n_steps=64, seed=0)
    with pytest.warns(RuntimeWarning, match="calibrate"):
        model.learn(64, callback=callback)
    callback.calibrate()
    model.learn(64, callback=callback)
    assert callback.testing.summary()["steps"] == 10
    assert callback.testing.summary()["dsa"] > 0
    with pytest.raises(falter.InputError, match="already has its reference"):
        callback.calibrate()


def test_correlations_and_auc_match_scipy():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 9, 200)
    second = first + rng.integers(0, 20, 200)
    assert stats.correlation(first, second) == pytest.approx(
        {
            "pearson": scipy_stats.pearsonr(first, second)[0],
            "spearman": scipy_stats.spearmanr(first, second)[0],
        }
    )
    assert stats.correlation(first, np.ones(200)) is None
    assert stats.auc(second[first > 5], second[first <= 5])["mean"] == pytest.approx(
        roc_auc_score(first > 5, second)
    )
    truth = scipy_stats.norm.cdf(1 / np.sqrt(2))
    intervals = [stats.auc(rng.normal(1, 1, 30), rng.normal(0, 1, 200)) for _ in range(400)]
    assert 0.92 < np.mean([one["low"] < truth < one["high"] for one in intervals]) < 0.985


def test_the_callback_normalises_its_tests_as_training_does():
    def pendulum():
        env = gymnasium.make("Pendulum-v1", max_episode_steps=5)
        space = gymnasium.spaces.Dict(a=env.observation_space, b=env.observation_space)
        return gymnasium.wrappers.TransformObservation(env, lambda x: {"a": x, "b": x}, space)

    envs = VecNormalize(DummyVecEnv([pendulum]), clip_obs=0.3, epsilon=0.5, norm_obs_keys=["b"])
    callback = CoverageCallback(pendulum(), 32, 1)
    PPO("MultiInputPolicy", envs, n_steps=32, batch_size=32, seed=0).learn(32, callback=callback)
    observation = {"a": np.float32([0.1, 1, 5]), "b": np.float32([0.1, 1, 5])}
    tested = callback._eval_env.normalize_obs(observation)
    np.testing.assert_equal(tested, envs.normalize_obs(observation))


def test_the_callback_tests_under_action_masks():
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.wrappers import ActionMasker

    actions = []

    def only_left():
        env = gymnasium.make("Acrobot-v1", max_episode_steps=5)
        env = gymnasium.wrappers.TransformAction(env, lambda a: actions.append(a) or a, None)
        return ActionMasker(env, lambda env: np.array([True, False, False]))

    model = MaskablePPO("MlpPolicy", only_left(), n_steps=32, batch_size=32, seed=0)
    with torch.no_grad():
        model.policy.action_net.bias[2] = 10
    callback = CoverageCallback(only_left(), 16, 2)
    model.learn(32, callback=callback)
    assert np.ravel(actions).tolist() == [0] * (32 + 2 * 2 * 5)
    assert callback.testing.summary()["steps"] == 20
