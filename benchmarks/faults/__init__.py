"""Trainers with known faults, and without. With `benchmarks` on the path, name `py:faults:KEY`."""

from typing import Any

from faults import correct, extra, field, published

GROUPS = {
    "published": published.FAULTS,
    "legal": published.LEGAL,
    "stock": correct.STOCK,
    "extra": extra.FAULTS,
    "field": field.FAULTS,
    "correct": correct.OTHERS,
}
FAULTY = ("published", "extra", "field")
PROGRAMS = {program.key: program for group in GROUPS.values() for program in group}


def __getattr__(key: str) -> Any:
    if key not in PROGRAMS:
        raise AttributeError(key)
    return PROGRAMS[key].build()
