import numpy as np
from numpy.testing import assert_allclose

from tsdensity.models.joint.correlation import HALF_LIVES, estimate_filter
from tsdensity.models.joint.moments import estimate_precision, imputed, shrunk

TRUTH = np.array([[1, 0.8, -0.3], [0.8, 1, 0], [-0.3, 0, 1]])


def test_missing_values_are_drawn_with_the_true_moments():
    rng = np.random.default_rng(0)
    scores = rng.multivariate_normal(np.zeros(3), TRUTH, 4000)
    scores[:3000, 0] = scores[rng.random(4000) < 0.2, 1] = np.nan
    precision = estimate_precision(scores)
    complete = imputed(scores, precision, 0)
    assert_allclose(np.linalg.inv(precision), TRUTH, atol=0.08)
    assert_allclose(np.cov(complete.T), TRUTH, atol=0.08)
    assert_allclose(imputed(scores[100:200], precision, 100), complete[100:200])


def test_with_more_series_than_rows_no_portfolio_seems_riskless():
    rng = np.random.default_rng(0)
    scores = np.sqrt(0.3) * rng.normal(size=(60, 1)) + np.sqrt(0.7) * rng.normal(size=(60, 80))
    values, vectors = np.linalg.eigh(shrunk(scores))
    assert_allclose(values, 0.7 + 0.3 * vectors.sum(axis=0) ** 2, rtol=0.6)


def test_shrinkage_leaves_a_tight_hedge_tight():
    scores = np.random.default_rng(0).normal(size=(500, 10))
    scores[:, 1] = scores[:, 0] + 0.02 * scores[:, 1]
    hedge = np.eye(10)[0] - np.eye(10)[1]
    assert_allclose(np.sqrt(hedge @ shrunk(scores) @ hedge), 0.02, rtol=0.15)


def test_the_memory_is_the_plain_recursion():
    scores = np.random.default_rng(0).multivariate_normal(np.zeros(3), TRUTH, 200)
    correlations = estimate_filter(scores, np.ones(scores.shape, bool))
    memory = correlations.after(correlations.after(correlations.start(), scores[:70]), scores[70:])
    for life, found in zip(HALF_LIVES, memory.ewmas, strict=True):
        average, decay = correlations.long_run, 0.5 ** (1 / life)
        for row in scores:
            average = decay * average + (1 - decay) * np.outer(row, row)
        assert_allclose(found, average)
