"""Worker processes and the command line around them."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import falter
import psutil
import pytest
import toys

AGENT = "--agent py:toys:constant"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors():
    alive = []
    for marker in Path().glob("pid-*"):
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(int(marker.name[4:])).status() != psutil.STATUS_ZOMBIE:
                alive.append(marker.name)
    return alive


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)]
)
def test_no_worker_outlives_the_command(sent, status, cli):
    Path("falter.toml").write_text("[space]\nhow = { choices = ['hold'] }")
    command = subprocess.Popen(
        cli.arguments(f"run --env py:toys:Fragile {AGENT} --random 9 --no-checks")
    )
    wait_until(Path("holding").exists)
    assert survivors()
    command.send_signal(sent)
    assert command.wait(60) == status
    wait_until(lambda: not survivors())


@pytest.mark.parametrize("workers", [0, 2])
def test_an_environment_that_always_breaks_stops_the_run_early(workers, cli):
    done = cli(
        f"hunt --env py:toys:AlwaysBroken {AGENT} --budget 5000 --workers {workers} --out run",
        status=3,
    )
    assert "no licence server" in done.stderr
    assert 0 < len(falter.load("run").errors) < 50


@pytest.mark.parametrize("workers", [0, 2])
def test_json_output_holds_nothing_that_user_code_prints(workers, cli):
    done = cli(f"run --env py:toys:Chatty {AGENT} --random 3 --workers {workers} --json")
    assert json.loads(done.stdout)["episodes"] == 3
    assert "from Python" in done.stderr
    assert "from C" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (f"--env gym:CartPol-v1 {AGENT}", "CartPole"),
        (f"--env py:toyz:Echo {AGENT}", "no module `toyz`"),
        (f"--env py:toys:Ekho {AGENT}", "did you mean `Echo`"),
        (f"--env py:toys.py:Echo {AGENT}", "no .py"),
        (f"--env py:toys:constant {AGENT}", "not an environment"),
        ("--env py:toys:Echo --agent builtin:demo", "1 number"),
        (f"--env parking {AGENT} --config none.toml", "none.toml"),
        (f"--env gym:LunarLanderContinuous-v3 {AGENT}", "shape (1, 1)"),
    ],
)
def test_a_wrong_set_up_is_bad_input(flags, cause, cli):
    message = cli(f"hunt --budget 50 --workers 1 {flags}", status=2).stderr
    assert cause in message
    assert "Traceback" not in message


def test_a_name_from_a_file_is_announced_and_reading_a_run_imports_nothing(cli):
    Path("mine.py").write_text("from toys import Echo\nopen('imported', 'w').close()")
    Path("falter.toml").write_text("env = 'py:mine:Echo'\nagent = 'py:toys:constant'\nout = 'run'")
    assert "Importing py:mine:Echo" in cli("run --random 3").stderr
    Path("imported").unlink()
    cli("export run")
    cli("report run")
    assert not Path("imported").exists()


@pytest.mark.parametrize("env", [toys.Unseeded, toys.Leaky])
@pytest.mark.parametrize("workers", [0, 1])
def test_an_episode_that_does_not_repeat_is_reported(env, workers):
    result = falter.hunt(env, toys.constant(), 10, workers=workers)
    assert [warning["code"] for warning in result.warnings] == ["not-repeatable"]
    assert [episode.purpose == "check" for episode in result.episodes] == [True] * 4 + [False] * 6


def test_a_field_that_never_arrives_is_named():
    space = {"x": falter.Real(0, 1), "ofset": falter.Real(0, 1, via="attribute")}
    (warning,) = falter.hunt(toys.Echo, toys.constant(), 50, space=space, workers=0).warnings
    assert "`ofset`" in warning["message"]


def test_no_workers_makes_one_environment_and_can_have_a_time_limit():
    made = []
    space, scenarios = (
        {"how": falter.Choice(["fine", "sleep"])},
        [{"how": "fine"}, {"how": "sleep"}],
    )
    result = falter.run(
        lambda: made.append(1) or toys.Fragile(),
        toys.constant(),
        scenarios=scenarios,
        space=space,
        workers=0,
        episode_timeout=0.5,
    )
    assert made == [1]
    assert [error.index for error in result.errors] == [1]


def test_an_unguarded_script_with_its_own_classes_works():
    Path("script.py").write_text(
        "import falter, gymnasium, toys\n"
        "print('start')\n"
        "class Mine(toys.Echo): pass\n"
        "gymnasium.register('Mine-v0', Mine)\n"
        "high = lambda episode: episode.total_reward > 0.8\n"
        "result = falter.hunt('gym:Mine-v0', lambda seen: seen, 40, failure=high)\n"
        "print(len(result.failures) > 12)\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True).split() == [
        "start",
        "True",
    ]
