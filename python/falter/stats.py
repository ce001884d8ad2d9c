"""The statistics that a study uses, for your own numbers."""

from collections.abc import Iterable
from typing import Any

from falter import _native

Sample = Iterable[float]


def _compute(name: str, samples: Iterable[Sample], seed: int = 0) -> Any:
    return _native.statistic(name, [list(map(float, sample)) for sample in samples], seed)


def compare(first: Sample, second: Sample) -> dict[str, float]:
    """Mann-Whitney's `u`, its `p_value` and one-sided `p_greater`, and Vargha-Delaney's `a12`."""
    return dict(_compute("compare", [first, second]))


def correlation(first: Sample, second: Sample) -> dict[str, float] | None:
    """`pearson` and `spearman`, or `None` where either sample is constant."""
    both: dict[str, float] | None = _compute("correlation", [first, second])
    return both


def auc(positives: Sample, negatives: Sample) -> dict[str, float]:
    """The AUC as `mean`, with the `low` and `high` ends of its 95% interval."""
    return dict(_compute("auc", [positives, negatives]))


def holm(p_values: Sample) -> list[float]:
    """The p-values after Holm's correction, in their given order."""
    return list(_compute("holm", [p_values]))


def bootstrap(sample: Sample, seed: int = 0) -> dict[str, float]:
    """The `mean`, and the `low` and `high` ends of its 95% percentile interval."""
    return dict(_compute("bootstrap", [sample], seed))


def student(sample: Sample) -> dict[str, float]:
    """The same, from Student's t."""
    return dict(_compute("student", [sample]))


def classifier_metrics(probabilities: Sample, failed: Iterable[bool]) -> dict[str, Any]:
    """What `surrogate fit` reports, with its `curves`."""
    return dict(_compute("classifier", [probabilities, failed]))


def clusters(points: Iterable[Sample], seed: int = 0) -> dict[str, Any]:
    """The clusters that diversity counts: their `count`, `labels`, `silhouette` and `entropy`."""
    return dict(_compute("clusters", points, seed))
