"""The shape of the package: its layers, and the signatures of its public functions."""

import ast
import graphlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import falter
import pytest
from falter import _native
from falter.coverage import Tracker
from falter.pytest_plugin import suite_tests, trainer_tests

PACKAGE = Path(falter.__file__).parent
FUNCTIONS = {
    "hunt": falter.hunt,
    "run": falter.run,
    "coverage": falter.measure_coverage,
    "resume": falter.resume,
    "shrink": falter.shrink,
    "explain": falter.explain,
    "risk": falter.risk,
    "tolerances": falter.tolerances,
    "compare": falter.compare,
    "suite": falter.save_suite,
    "watch": falter.watch,
    "replay": falter.replay,
    "surrogate fit": falter.fit_surrogate,
    "surrogate tune": falter.tune_surrogate,
    "study": falter.study,
    "inspect": falter.inspect,
    "diagnose": falter.diagnose,
    "check-trainer": falter.check_trainer,
}


def imports_by_module(package):
    """Each module with those of the package that it imports, inside functions too."""
    paths = {}
    for path in package.rglob("*.py*"):
        if path.suffix in (".py", ".pyi"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            paths[".".join(parts).removesuffix(".__init__")] = path
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names} & paths.keys()
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    graph[name] |= {inner if inner in paths else node.module} & paths.keys()
    return graph


def test_no_modules_and_no_folders_import_each_other():
    def folder(module):
        return ".".join(module.split(".")[:2])

    modules = imports_by_module(PACKAGE)
    folders = {}
    for module, imported in modules.items():
        folders.setdefault(folder(module), set()).update(
            {*map(folder, imported)} - {folder(module)}
        )
    assert "falter._episodes.player" in modules["falter._episodes.job"], "a lazy import is missed"
    for graph in (modules, folders):
        graphlib.TopologicalSorter(graph).prepare()


def test_importing_the_package_imports_no_large_library():
    code = "import sys, falter; assert not {'numpy', 'gymnasium'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("command", FUNCTIONS)
def test_every_flag_is_a_keyword(command):
    with open("help.txt", "wb", buffering=0) as out:
        _native.main(["falter", *command.split(), "--help"], object(), out)
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", Path("help.txt").read_text(), re.MULTILINE)
    keywords = {flag.replace("-", "_") for flag in flags} - {"help", "json"}
    assert keywords
    assert keywords - set(inspect.signature(FUNCTIONS[command]).parameters) == set()


@pytest.mark.parametrize(
    "function",
    [
        *FUNCTIONS.values(),
        *(falter.mark_avoidable, falter.declare, suite_tests, trainer_tests),
        *(falter.Real.__init__, Tracker.__init__),
    ],
)
def test_every_keyword_is_named_typed_and_documented(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        if name not in ("self", "low", "high"):
            assert parameter.annotation is not parameter.empty
            assert f"\n    {name}: " in function.__doc__, f"`{name}` has no meaning"


def test_mypy_catches_a_typo_and_knows_the_results():
    Path("user.py").write_text(
        "import falter\n"
        "estimate: float = falter.risk('parking', 'a.zip', max_risk=0.1).estimate\n"
        "falter.hunt('parking', 'a.zip', budgett=5)\n"
        "falter.compare('parking', 'a.zip', 'b.zip').p_valeu\n"
    )
    root = PACKAGE.parents[1]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", Path("user.py").absolute()],
        cwd=root if (root / "pyproject.toml").exists() else None,
        capture_output=True,
        text=True,
    )
    errors = re.findall(r"user.py:(\d): error: (.*)", done.stdout)
    assert [line for line, _ in errors] == ["3", "4"], done.stdout
    assert 'Unexpected keyword argument "budgett"' in errors[0][1]


def test_false_reaches_rust_and_what_is_not_given_does_not(monkeypatch):
    sent = []

    def request(command, settings, config, host):
        sent.append(settings)
        raise falter.InputError

    monkeypatch.setattr(_native, "request", request)
    with pytest.raises(falter.InputError):
        falter.run("parking", "a.zip", random=3, stochastic=False, seed=None, max_risk=0.5)
    given = {"env": "parking", "agent": "a.zip", "random": 3, "stochastic": False, "max_risk": 0.5}
    assert sent == [given]


@pytest.mark.filterwarnings("ignore::falter.GateWarning")
def test_results_have_attributes():
    risk = falter.risk("parking", "builtin:demo", 200, plain=True)
    assert risk.low < risk.estimate == risk.summary["estimate"] < risk.high
    assert falter.load(risk.out).estimate == risk.estimate
    comparison = falter.compare("parking", "builtin:demo", lambda seen: [[0, 0]], 8, workers=0)
    assert comparison.fixes > comparison.regressions == 0
    assert comparison.p_value == comparison.summary["p_value"]
    replayed = falter.replay(risk, episode=[risk.failures[0].index])
    assert [(case.status, case["failed"]) for case in replayed.cases] == [("fail", True)]


def test_further_keys_of_an_export_are_attributes_of_a_record(monkeypatch):
    result = falter.run("parking", "builtin:demo", random=1)
    line = _native.export(result.out, False, False).replace(b"{", b'{"broken":["upright"],', 1)
    monkeypatch.setattr(_native, "export", lambda *_: line)
    assert result.episodes[0].broken == ["upright"]
    assert not hasattr(result.episodes[0], "margins")
