"""The statistics, against SciPy and scikit-learn."""

import falter
import numpy as np
import pytest
from falter import stats
from scipy import stats as reference
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_blobs


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("sizes", [(5, 5), (3, 8), (8, 4), (6, 40), (12, 9), (50, 50)])
def test_mann_whitney_and_a12(sizes, ties):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(0.5, size=sizes[0]), rng.normal(size=sizes[1])
        a, b = (a.round(), b.round()) if ties else (a, b)
        found, expected = stats.compare(a, b), reference.mannwhitneyu(a, b)
        assert (found["u"], found["p_value"]) == pytest.approx(tuple(expected))
        greater = reference.mannwhitneyu(a, b, alternative="greater").pvalue
        assert found["p_greater"] == pytest.approx(greater)
        assert found["a12"] == pytest.approx(np.mean((np.sign(a[:, None] - b) + 1) / 2))


def test_a_clean_sweep_has_the_least_p():
    assert stats.compare([5, 6, 7, 8], [1, 2, 3, 4])["p_greater"] == pytest.approx(1 / 70)
    expected = reference.mannwhitneyu(range(50, 100), range(50)).pvalue
    assert stats.compare(range(50, 100), range(50))["p_value"] / expected == pytest.approx(1)


def test_equal_samples_are_a_draw():
    assert stats.compare([2, 2], [2, 2, 2]) == {"u": 3, "p_value": 1, "p_greater": 1, "a12": 0.5}


def test_holm_on_a_worked_example():
    found = stats.holm([0.01, 0.04, 0.03, 0.005, 0.6, 0.7])
    assert found == pytest.approx([0.05, 0.12, 0.12, 0.03, 1, 1])


def test_intervals():
    sample = np.random.default_rng(0).exponential(size=40)
    resampled = reference.bootstrap([sample], np.mean, method="percentile", rng=0)
    found = stats.bootstrap(sample)
    assert (found["low"], found["high"]) == pytest.approx(resampled.confidence_interval, abs=0.02)
    found = stats.student(sample[:5])
    expected = reference.ttest_1samp(sample[:5], 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_classifier_metrics(seed):
    rng = np.random.default_rng(seed)
    p = rng.integers(1, 64, 300) / 64
    y = rng.random(300) < p**2
    found, flagged = stats.classifier_metrics(p, y), p >= 0.5
    expected = {
        "accuracy": metrics.accuracy_score(y, flagged),
        "precision": metrics.precision_score(y, flagged),
        "recall": metrics.recall_score(y, flagged),
        "f1": metrics.f1_score(y, flagged),
        "auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    curves = {name: np.transpose(points) for name, points in found["curves"].items()}
    assert np.allclose(curves["roc"], metrics.roc_curve(y, p, drop_intermediate=False)[:2])
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    assert np.allclose(curves["precision_recall"], [recall[-2::-1], precision[-2::-1]])
    rates, means = calibration_curve(y, p, n_bins=10)
    assert np.allclose(curves["reliability"][:2], [means, rates])
    shares = np.bincount(np.ceil(10 * p).astype(int))[1:] / 300
    assert found["calibration_error"] == pytest.approx(shares @ abs(rates - means))


def test_clusters():
    corners = 20 * np.eye(4)
    points, truth = make_blobs([30, 20, 15, 15], 4, centers=corners, random_state=0)
    found = stats.clusters(points)
    assert (found["count"], metrics.adjusted_rand_score(truth, found["labels"])) == (4, 1)
    assert found["silhouette"] == pytest.approx(metrics.silhouette_score(points, truth))
    assert found["entropy"] == pytest.approx(100 * reference.entropy([30, 20, 15, 15], base=4))


def test_a_slightly_better_silhouette_is_not_enough():
    points, truth = make_blobs(90, centers=[[0, 0], [100, 0], [100, 25]], random_state=0)
    found = stats.clusters(points)
    assert found["count"] == 2
    assert 1 < metrics.silhouette_score(points, truth) / found["silhouette"] < 1.2
    assert stats.clusters([[1, 1]] * 5)["count"] == 1


def test_bad_samples_are_refused():
    for sample in ([], [1, np.nan]):
        with pytest.raises(falter.InputError):
            stats.bootstrap(sample)
