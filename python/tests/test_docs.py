"""Runs the manual's examples, page by page and in order, and follows its links.

A block whose first line is a comment with a file's name is saved under that name. A command that
ends in `# status 1` must give that. `<!-- not run: why -->` above a block leaves it out.

With FALTER_CHECK_OUTPUT=1, the `text` block under an example must also be what it printed. That is
off by default, since Box2D, MuJoCo and PyTorch may round differently on another machine.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKED_PAGES = [*PAGES, *sorted(ROOT.glob("docs/reference/*.md")), ROOT / "examples" / "README.md"]
BLOCK = re.compile(
    r"(<!-- not run: [^\n]+ -->\n+)?```(sh|python|toml)\n(.*?)```(?:\n\n```text\n(.*?)```)?",
    re.DOTALL,
)
# The files that the manual assumes.
STOCK = {
    "agent.zip": "parking/agent.zip",
    "old.zip": "parking/agent-100k-steps.zip",
    "training-episodes.jsonl": "parking/training-episodes.jsonl",
    "cartpole.zip": "zoo/ppo/CartPole-v1_1/CartPole-v1.zip",
    "lander.zip": "zoo/ppo/LunarLander-v2_1/LunarLander-v2.zip",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code, shown) for skipped, language, code, shown in blocks if not skipped]


def output_of(arguments, status=0):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == status, f"{arguments}\n{done.stdout}\n{done.stderr}"
    return done.stderr + done.stdout


def was_printed(line, printed):
    """`…` stands for any text, and a time may differ."""
    pieces = re.split(r"…|(?<=in )[\d.]+(?= s\b)", line.rstrip())
    return re.search(f"^{'.*'.join(map(re.escape, pieces))} *$", printed, re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, data):
    for name, source in STOCK.items():
        shutil.copy(data / source, name)
    shutil.copytree(ROOT / "examples" / "quadruped", "examples/quadruped")
    script = printed = ""
    for language, code, _ in examples(page):
        if named := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            script += code
        else:
            assert language == "sh", f"name the file:\n{code}"
            for line in code.replace("\\\n", "").splitlines():
                arguments = ["-m", *shlex.split(line, comments=True)]
                printed += f"$ {line}\n" + output_of(arguments, int(line.endswith("# status 1")))
    printed += output_of(["-c", script])
    if os.environ.get("FALTER_CHECK_OUTPUT"):
        print(printed)
        lines = [line for *_, shown in examples(page) for line in shown.splitlines()]
        assert [line for line in lines if line.strip("… ") and not was_printed(line, printed)] == []


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links_of(page):
    """The file and the anchor of each link within the project."""
    links = re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose_of(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", LINKED_PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT.resolve() / "README.md"]
    while waiting:
        page = waiting.pop()
        if page not in reached and page.suffix == ".md" and page.exists():
            reached.add(page)
            waiting += [path for path, _ in links_of(page)]
    assert [name_of(page) for page in LINKED_PAGES if page.resolve() not in reached] == []
