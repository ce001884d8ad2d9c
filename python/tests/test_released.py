"""Programs written for release 0.1.0 keep working. `scripts/pin_release` wrote the pins."""

import dataclasses
import importlib
import inspect
import json
import shutil
from pathlib import Path

import falter
import pytest
from conftest import ROOT

PINS = [
    json.loads(line)
    for line in (ROOT / "tests/released/pins/python.jsonl").read_text().splitlines()
]
NAMES = [pin for pin in PINS if "name" in pin]
FUNCTIONS = [pin for pin in PINS if "function" in pin]


def assert_takes(function, parameters, is_method=False):
    """Binds the released parameters by position, by name, and with only the required ones."""
    signature = inspect.signature(function)
    itself = [None] * is_method
    positional = [one["name"] for one in parameters if one["positional"]]
    assert list(signature.parameters)[is_method:][: len(positional)] == positional
    signature.bind_partial(*itself, *positional)
    signature.bind_partial(*itself, **{one["name"]: None for one in parameters})
    signature.bind(*itself, **{one["name"]: None for one in parameters if one.get("required")})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("pin", NAMES, ids=lambda pin: f"{pin['module']}.{pin['name']}")
def test_a_released_name_keeps_its_parameters_and_members(pin):
    value = getattr(importlib.import_module(pin["module"]), pin["name"])
    if pin["module"] == "falter":
        assert pin["name"] in falter.__all__
    if "parameters" in pin:
        assert_takes(value, pin["parameters"])
    if "members" in pin:
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else []
        assert set(pin["members"]) <= {*dir(value), *(field.name for field in fields)}
        assert set(pin["bases"]) <= {base.__name__ for base in value.__mro__}
        for name, parameters in pin["methods"].items():
            assert_takes(getattr(value, name), parameters, is_method=True)


@pytest.mark.parametrize("pin", FUNCTIONS, ids=lambda pin: pin["function"])
def test_a_released_function_runs_with_its_keywords_and_returns_as_much(pin, tmp_path, monkeypatch):
    function = getattr(falter, pin["function"])
    for number, arguments in enumerate(pin["calls"]):
        folder = shutil.copytree(ROOT / "tests/fixtures/release-0.1.0", tmp_path / str(number))
        monkeypatch.chdir(folder)
        shutil.copy(ROOT / "assets/demo-agent.onnx", "agent.onnx")
        Path("empty.toml").touch()
        result = function(**arguments)
        assert isinstance(result, getattr(falter, pin["returns"]))
        assert all(hasattr(result, name) for name in pin["attributes"])
        assert set(pin["keys"]) <= set(result if pin["returns"] == "Findings" else result.summary)


@pytest.mark.parametrize("pin", FUNCTIONS, ids=lambda pin: pin["function"])
def test_a_released_keyword_that_no_call_above_has_still_reaches_rust(pin, monkeypatch):
    def refuse_with_the_settings(command, settings, *rest):
        raise falter.InputError(json.dumps(settings))

    monkeypatch.setattr(falter._native, "request", refuse_with_the_settings)
    source = {name: "hunt" for name in ("run", "suite", "folder") if name in pin["calls"][0]}
    required = source | {name: "x" for name in ("out", "against") if name in pin["calls"][0]}
    for keyword in pin["keywords"]:
        with pytest.raises(falter.InputError, match="a marker"):
            getattr(falter, pin["function"])(**required | {keyword: marked(keyword)})


def marked(keyword):
    return {"a marker": 1} if keyword in ("space", "failure") else "a marker"


def test_a_check_of_a_trainer_keeps_its_attributes_and_its_json_keys(cli):
    line = "check-trainer --trainer py:tabular:q_learning --probes chain --workers 0 --out check"
    printed = cli.json(line)
    keys = "verdict trainer oracle seed declared probes suspicion lpea plants seconds out report"
    assert {*keys.split(), "warnings"} <= set(printed)
    check = falter.Check("check")
    assert check and check.verdict == "pass" and check.summary["verdict"] == "pass"
    assert check.report == check.out / "report.html" and check.plants == []
    assert isinstance(check.probes["chain"], falter.Finding)


def test_an_environment_that_breaks_keeps_its_status(cli):
    Path("broken.py").write_text("def make():\n    raise RuntimeError('no simulator')\n")
    done = cli("run --env py:broken:make --agent py:toys:constant --random 1 --json", status=3)
    assert "no simulator" in json.loads(done.stdout)["error"]


def test_a_config_may_declare_every_kind_of_field(cli):
    Path("falter.toml").write_text("""
        env = "py:toys:Echo"
        agent = "py:toys:constant"
        constraints = ["x > 0.1"]
        [constructor]
        low = -2.0
        [space]
        x = { low = 0, high = 1, nominal = 0.5, decimals = 2, via = "options" }
        scale = { low = 0.5, high = 2, distribution = "log-uniform", via = "constructor" }
        offset = { low = 0, high = 1, distribution = "normal", mean = 0, sd = 1, via = "attribute" }
        count = { type = "integer", low = 1, high = 3 }
        heading = { type = "angle", low = -3, high = 3 }
        place = { low = [0, 0], high = [1, 1], distribution = "triangular" }
        colour = { choices = ["red", "green"], weights = [1, 2] }
        lanes = { subset_of = 4, low = 1, high = 2 }
        start = { type = "seed" }
        [failure]
        info = "is_success"
    """)
    assert cli.json("run --random 5 --workers 0 --no-checks")["episodes"] == 5
