"""The compiled parts of a simulated step, each against the plain formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.quantile_table import LEVELS, SCORES, QuantileTable
from tsdensity.distributions.smoothing_loops import spread_over_cells
from tsdensity.kde.residuals.sums import nearest
from tsdensity.models.members.paths import stratified_scores
from tsdensity.models.members.support import Support
from tsdensity.models.pool.combining import _moved, sample_quantiles


def test_every_order_of_the_scores_is_equally_likely():
    scores = stratified_scores(4, np.random.default_rng(0))
    counts = np.unique([next(scores).argsort() for _ in range(6000)], axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.001


def test_a_draw_is_interpolated_in_its_row_of_quantiles():
    rng = np.random.default_rng(0)
    quantiles = np.sort(rng.standard_normal((3, len(SCORES))))
    scores, rows = rng.normal(0, 3, 500), rng.integers(3, size=500)
    expected = [np.interp(score, SCORES, quantiles[row]) for score, row in zip(scores, rows, strict=True)]
    assert_allclose(QuantileTable(quantiles, np.zeros(3)).draw(rows, scores), expected, atol=1e-8)


@pytest.mark.parametrize("variables", [1, 4, 5, 9])
def test_the_nearest_centre(variables):
    states, centres = np.split(np.random.default_rng(0).standard_normal((variables, 1400), np.float32), [1300], axis=1)
    expected = ((states[..., None] - centres[:, None]) ** 2).sum(axis=0).argmin(axis=1)
    assert_array_equal(nearest(states.copy(), centres.copy()), expected)


@pytest.mark.parametrize("bounds", [Bounds(), Bounds(0.5, 9), Bounds(upper=9)])
def test_values_are_bent_from_each_limit_by_the_square_of_their_shortfall(bounds):
    rng = np.random.default_rng(0)
    support = Support.of(rng.uniform(1, 8, 500), 0, bounds)
    values, means, deviations = rng.uniform(-4, 12, (40, 30)), rng.normal(1, 2, (40, 1)), rng.uniform(0.1, 3, (40, 1))

    def rise(distances, clearance):
        knee = np.minimum(deviations / 2, clearance)
        short = np.maximum(knee - distances, 0)
        return short**2 / (knee + short)

    expected = values.copy()
    if bounds.lower < 0:
        expected += rise(expected, support.usual.lower) * (1 - 0.7 * stats.norm.cdf(-2 * means / deviations))
    else:
        expected += rise(expected - bounds.lower, support.usual.lower - bounds.lower)
    if bounds.upper < np.inf:
        expected -= rise(bounds.upper - expected, bounds.upper - support.usual.upper)
    assert_allclose(support.confine(values, means, deviations, 0.3), expected)
    is_clear = np.array([support.is_clear_of_limits(value) for value in values.reshape(-1, 1)])
    assert is_clear.mean() > 0.3
    assert_array_equal(expected.ravel()[is_clear], values.ravel()[is_clear])


def test_paths_are_moved_by_interpolation_between_hazens_quantiles():
    values = np.random.default_rng(0).standard_normal(1300).round(1)
    old = sample_quantiles(values, LEVELS)
    assert_allclose(old, np.quantile(values, LEVELS, method="hazen"))
    tried = np.append(values + 0.013, [-9, 9, *old])
    assert_allclose(_moved(tried, old, SCORES), np.interp(tried, old, SCORES), atol=1e-12)


def test_equal_counts_are_spread_evenly_over_their_cell():
    assert_allclose(spread_over_cells(np.array([0.0, 0, 1, 5, 5, 5, 5])), [-0.25, 0.25, 1, 4.625, 4.875, 5.125, 5.375])
