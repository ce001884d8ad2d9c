"""The commands that follow a hunt, in Python environments whose truth is known."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import falter
import numpy as np
import pytest
from scipy import stats
from toys import Corner, Echo, Touchy, Unseeded, constant, weaker

CONFIG = """
env = "py:toys:Corner"
agent = "py:toys:constant"
[space]
x = { low = 0, high = 1, nominal = 0 }
y = { low = 0, high = 1, nominal = 0 }
idle = { low = -5, high = 5 }
[failure]
return_below = 0
"""
UNIT = falter.Real(0, 1, nominal=0)
CORNER = {"space": {"x": UNIT, "y": UNIT}, "failure": {"return_below": 0}, "workers": 0}
NASTY = "=<script>alert(1)</script> \"]]>&'\x01"


def test_from_a_hunt_to_a_suite_on_the_command_line(cli, monkeypatch):
    Path("falter.toml").write_text(CONFIG)
    cli("run --random 60 --out found")
    Path("falter.toml").unlink()
    assert "Importing py:toys:Corner" in cli("shrink found --out small").stderr
    assert [one.scenario for one in falter.load("small").episodes] == [
        {"x": 0.71, "y": 0.71, "idle": 0}
    ]

    explained = cli.json("explain found --budget 800 --workers 0")
    (rule,) = explained["rules"]
    assert [(one["name"], one["operator"]) for one in rule["conditions"]] == [
        ("x", ">="),
        ("y", ">="),
    ]
    assert [one["value"] for one in rule["conditions"]] == pytest.approx([0.7, 0.7], abs=0.03)
    assert rule["failure_rate"]["low"] > 0.8
    assert explained["base_rate"]["estimate"] == pytest.approx(0.09, abs=0.02)

    cli("suite small --out suite.toml")
    assert "1 failed" in cli("replay suite.toml", status=1).stdout
    monkeypatch.setenv("CORNER_VERSION", "2")
    assert "revision 1` to `Corner, revision 2" in cli("replay suite.toml", status=1).stderr


def test_a_result_remembers_its_objects_and_a_folder_asks_for_them():
    test = {"space": {"x": UNIT, "tyre": falter.Choice([None, "wet"])}, "workers": 0}
    found = falter.run(
        Echo, constant(), random=30, failure=lambda one: one.scenario["x"] > 0.5, **test
    )
    assert falter.shrink(found, workers=0).episodes[0].scenario == {"x": 0.51, "tyre": None}
    with pytest.raises(falter.InputError, match="`agent`, `env`, `failure`"):
        falter.shrink(found.out)
    falter.save_suite(found, "suite.toml", workers=0)
    assert falter.replay("suite.toml", **found.objects, workers=0)["failures"] == 1


def test_intervals_hold_a_known_risk_and_the_estimate_has_no_bias():
    risks = [
        falter.risk(lambda: Corner(0.8), constant(), 200, seed=seed, **CORNER).summary
        for seed in range(30)
    ]
    assert np.mean([one["low"] < 0.04 < one["high"] for one in risks]) >= 0.85
    assert stats.ttest_1samp([one["estimate"] for one in risks], 0.04).pvalue > 0.01


def test_a_rare_failure_is_estimated_far_better_than_by_chance():
    risk = falter.risk(lambda: Corner(0.99), constant(), 800, **CORNER).summary
    assert risk["low"] < 1e-4 < risk["high"] < 2e-4
    assert risk["equivalent_episodes"] > 50 * 800


def test_seeds_alone_are_weighed_and_explained_by_their_first_observation():
    risk = falter.risk(Echo, constant(), 300, workers=0)
    assert risk.summary["low"] < 0.1 < risk.summary["high"] and risk.summary["screened"] > 0
    (rule,) = falter.explain(risk, budget=300, workers=0)["rules"]
    assert rule["text"].startswith("first observation[0] is over 0.9")


def test_compare_is_the_exact_paired_test_and_marks_what_is_avoidable():
    result = falter.compare(Corner, weaker(), constant(), 400, **CORNER)
    summary = result.summary
    assert summary["fixes"] == 0 < summary["regressions"] and summary["verdict"] == "worse"
    assert summary["p_value"] == pytest.approx(stats.binomtest(0, summary["regressions"]).pvalue)
    found = falter.mark_avoidable(
        falter.run(Corner, weaker(), random=80, **CORNER), constant(), workers=0
    )
    assert [one.avoidable for one in found.failures] == [
        min(one.scenario.values()) < 0.7 for one in found.failures
    ]
    drifting = falter.compare(
        Unseeded, constant(), constant(), 200, search_share=0, workers=0
    ).summary
    both = drifting["regressions"] + drifting["fixes"]
    assert drifting["p_value"] == pytest.approx(stats.binomtest(drifting["fixes"], both).pvalue)


def test_errors_do_not_pass_a_gate():
    risk = falter.risk(Touchy, weaker(), budget=300, plain=True, **CORNER).summary
    assert risk["high"] < 0.03
    assert risk["high_with_errors"] == pytest.approx(
        stats.binomtest(risk["errors"], 300).proportion_ci(method="wilson").high, abs=0.01
    )
    duel = falter.compare(Touchy, weaker(), constant(), 200, search_share=0, **CORNER).summary
    assert (duel["verdict"], duel["regressions"], duel["old_errors"]) == ("worse", 0, 0)


def test_the_old_agents_failures_and_rows_stay_its_own(cli):
    Path("falter.toml").write_text(CONFIG)
    compare = "compare --against py:toys:weaker --workers 0"
    first = cli.json(f"{compare} --budget 60 --search-share 0 --out duel")
    assert first["failure_rate"] == first["new_failure_rate"] != first["old_failure_rate"]
    Path("twice.jsonl").write_text(cli("export duel").stdout)
    again = cli.json(f"{compare} --scenarios twice.jsonl")
    assert (again["pairs"], again["p_value"]) == (30, first["p_value"])
    marked = cli.json("compare duel --against py:toys:weaker --workers 0")
    assert marked["episodes"] == round(30 * first["new_failure_rate"]["probability"])


def test_a_copied_project_runs_its_own_code(cli, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    Path("falter.toml").write_text(CONFIG.replace("toys:constant", "mine:agent"))
    Path("mine.py").write_text("from toys import weaker as agent\n")
    assert cli.json("run --random 30 --out found")["failures"]
    monkeypatch.chdir(shutil.copytree(".", "../second"))
    Path("mine.py").write_text("from toys import constant as agent\n")
    failures = falter.load("found").failures
    mended = next(one for one in failures if min(one.scenario["x"], one.scenario["y"]) < 0.7)
    assert cli.json(f"replay found --episode {mended.index}")["passes"] == 1


def test_a_failure_that_does_not_reproduce_is_flaky():
    test = {"space": {"x": falter.Real(0.39, 0.41)}, "kind": "round(scenario.x * 1000)"}
    found = falter.run("py:toys:Unseeded", "py:toys:constant", random=400, workers=0, **test)
    shrunk = falter.shrink(found, budget=21, workers=0)
    assert 0 < len(shrunk.summary["flaky"]) < 21
    falter.save_suite(shrunk, "suite.toml")
    assert falter.replay("suite.toml", reruns=40, workers=0)["flaky"] == 21


def test_users_text_stays_text_in_a_suite_and_in_junit(cli):
    space = {"x": UNIT, NASTY: falter.Choice([NASTY])}
    found = falter.run(
        "py:toys:Echo", "py:toys:constant", random=40, space=space, kind=lambda _: NASTY, workers=0
    )
    falter.save_suite(found, "suite.toml", workers=0)
    falter.replay("suite.toml", junit="junit.xml", workers=0, **found.objects)
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert suite.find("testcase").get("name") == NASTY.replace("\x01", "\ufffd")
    assert ",\"'=<script>" in cli("export --format csv", found.out).stdout


def test_the_pytest_plugin_runs_a_suite():
    falter.save_suite(
        falter.run("py:toys:Corner", "py:toys:weaker", random=9, **CORNER), "suite.toml", workers=0
    )
    Path("known.toml").write_text(Path("suite.toml").read_text() + "expected = true\n")
    Path("test_it.py").write_text(
        "from falter.pytest_plugin import suite_tests\n"
        "test_old = suite_tests('suite.toml', workers=0)\n"
        "test_known = suite_tests('known.toml', workers=0)\n"
        "test_new = suite_tests('suite.toml', agent='py:toys:constant', workers=0)\n"
    )
    command = [sys.executable, "-m", "pytest", "-q", "test_it.py", "--falter-suite", "known.toml"]
    assert (
        "1 failed, 1 passed, 2 xfailed"
        in subprocess.run(command, capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_hunt_runs_one_batch_again_at_most(cli, monkeypatch, how):
    Path("falter.toml").write_text(CONFIG)
    hunt = "hunt --budget 200 --batch 10 --workers 1 --out"
    cli(hunt, "whole")
    monkeypatch.setenv("CORNER_LOG", "steps")
    running = subprocess.Popen(cli.arguments(hunt, "cut"), stderr=subprocess.PIPE, text=True)
    while not Path("steps").exists() or os.path.getsize("steps") < 55:
        time.sleep(0.002)
    running.send_signal(how)
    assert how == signal.SIGKILL or "falter resume cut" in running.communicate()[1]
    assert running.wait() == (130 if how == signal.SIGINT else -how)
    assert len(falter.load("cut").episodes) < 200
    assert cli.json("resume cut")["episodes"] == 200
    assert falter.load("cut").episodes == falter.load("whole").episodes
    assert os.path.getsize("steps") <= 200 + 10


def test_a_call_with_objects_is_resumed_by_repeating_it():
    def strategy(search):
        class Stopping:
            def ask(self, limit):
                if stops and stops.pop():
                    raise KeyboardInterrupt
                return [search.sample() for _ in range(min(limit, 5))]

            def tell(self, episodes):
                pass

        return Stopping()

    def hunt(out, **more):
        return falter.hunt(Corner, constant(), 40, strategy=strategy, out=out, **CORNER, **more)

    stops = [True, False, False]
    with pytest.raises(KeyboardInterrupt):
        hunt("cut")
    with pytest.raises(falter.InputError, match="resume=True"):
        falter.resume("cut")
    assert hunt("cut", resume=True).episodes == hunt("whole").episodes
