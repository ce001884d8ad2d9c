"""The worked examples, run as their README says."""

import subprocess
import sys

import falter
from conftest import ROOT

EXAMPLES = ROOT / "examples"


def test_lunar_lander(cli):
    summary = cli.json("hunt --budget 120 --config", EXAMPLES / "lunar_lander/falter.toml")
    assert (summary["episodes"], summary["errors"], summary["warnings"]) == (120, 0, [])
    assert summary["kinds"] >= 3


def test_highway(cli):
    summary = cli.json("hunt --budget 30 --config", EXAMPLES / "highway/falter.toml")
    assert (summary["episodes"], summary["errors"], summary["warnings"]) == (30, 0, [])
    assert 0 < summary["failures"] < 30


def test_docking():
    for script in ("train.py", "hunt.py"):
        subprocess.run([sys.executable, EXAMPLES / "docking" / script], check=True)
    random, hunt = (falter.load(f"falter-runs/docking-00{number}") for number in (1, 2))
    assert (hunt.errors, hunt.warnings) == ([], [])
    assert len(random.failures) < 0.3 * len(random.episodes)
    assert len(hunt.failures) > 2 * len(random.failures)


def test_fine_tuning(data):
    agent = data / "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip"
    small = ["--steps", "640", "--budget", "1000", "--workers", "0"]
    script = EXAMPLES / "fine_tuning/fine_tune.py"
    subprocess.run([sys.executable, script, agent, *small], check=True)
    assert falter.load("fine-tuning/before").causes
    assert falter.load("fine-tuning/compared").errors == []
