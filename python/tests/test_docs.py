"""Runs the manual's examples, page by page and in order.

A block whose first line is a comment with a file's name is saved under that name. A command that
ends in `# status 1` must give that. `<!-- not run: why -->` above a block leaves it out.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n+)?```(sh|python|toml)\n(.*?)```", re.DOTALL)
# The files that the manual assumes.
STOCK = {
    "agent.zip": "parking/agent.zip",
    "old.zip": "parking/agent-100k-steps.zip",
    "training-episodes.jsonl": "parking/training-episodes.jsonl",
    "lander.zip": "zoo/ppo/LunarLander-v2_1/LunarLander-v2.zip",
}


def examples(page):
    return [
        (language, code)
        for skipped, language, code in BLOCK.findall(page.read_text())
        if not skipped
    ]


def succeeds(arguments, status=0):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == status, f"{arguments}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, data):
    for name, source in STOCK.items():
        shutil.copy(data / source, name)
    shutil.copytree(ROOT / "examples" / "quadruped", "examples/quadruped")
    script = ""
    for language, code in examples(page):
        if named := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            script += code
        else:
            assert language == "sh", f"name the file:\n{code}"
            for line in code.replace("\\\n", "").splitlines():
                succeeds(
                    ["-m", *shlex.split(line, comments=True)], int(line.endswith("# status 1"))
                )
    succeeds(["-c", script])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]
