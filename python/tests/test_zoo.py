"""The published Zoo agents, against what Stable-Baselines3 computed for them."""

import json

import falter
import numpy as np
import pytest

AGENTS = [
    "a2c/Acrobot-v1",
    "a2c/Pendulum-v1",
    "ars/Pendulum-v1",
    "dqn/MountainCar-v0",
    "ppo/CartPole-v1",
    "ppo/LunarLander-v2",
    "ppo/MountainCar-v0",
    "qrdqn/CartPole-v1",
    "sac/Pendulum-v1",
    "tqc/MountainCarContinuous-v0",
]


@pytest.mark.parametrize("name", AGENTS)
def test_actions_and_returns_are_as_expected(name, data, cli):
    folder = data / "zoo" / f"{name}_1"
    (agent,) = folder.glob("*.zip")
    expected = json.loads((folder / "expected.json").read_text())
    actions = cli.json("inspect", agent, "--observations", folder / "expected.json")["actions"]
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-4)
    seeds = [{"seed": seed} for seed in range(20)]
    result = falter.run(f"gym:{expected['env']}", agent, scenarios=seeds, workers=0)
    returns = [episode.total_reward for episode in result.episodes]
    np.testing.assert_allclose(returns, expected["returns_for_reset_seeds_0_to_19"], atol=0.02)
    assert result.warnings == []


def test_indago_logs_read_as_the_same_episodes_in_jsonl(data):
    lines = []
    for log in sorted(
        (data / "parking/indago-log").iterdir(), key=lambda path: int(path.stem.split("_")[-1])
    ):
        episode = json.loads(log.read_text())
        progress = (episode["agent_state"] or {}).get("training_progress")
        lines.append(
            {
                "scenario": episode["env_config"],
                "failed": not int(episode["is_success"]),
                "progress": progress,
            }
        )
    from_folder, from_lines, without = (
        falter.hunt("parking", data / "parking/agent.zip", 20, history=history).episodes
        for history in (data / "parking/indago-log", lines, None)
    )
    assert from_folder == from_lines != without
