"""Holds docs/reference to the source that it is made from."""

import subprocess
import sys

import falter
import pytest
from conftest import ROOT

REFERENCE = ROOT / "docs" / "reference"


def test_the_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "make_reference", tmp_path], check=True)
    fresh = {page.name: page.read_bytes() for page in tmp_path.glob("*.md")}
    stored = {page.name: page.read_bytes() for page in REFERENCE.glob("*.md")}
    if stale := sorted(name for name in fresh | stored if fresh.get(name) != stored.get(name)):
        pytest.fail(
            f"{stale} in docs/reference are out of date. Run: python scripts/make_reference"
        )


def test_every_name_that_the_package_exports_has_a_section():
    page = (REFERENCE / "python.md").read_text(encoding="utf-8")
    names = set(falter.__all__) - {"__version__"}
    assert {name for name in names if f"\n### falter.{name}\n" not in page} == set()
