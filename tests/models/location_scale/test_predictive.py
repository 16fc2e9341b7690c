"""The predictive equation and the compiled parts of a simulated step, each against the plain formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.distributions.quantile_table import SCORES
from tsdensity.kde.residuals.sums import nearest
from tsdensity.models.location_scale.predictive import _interpolated


def test_a_draw_is_interpolated_in_its_row_of_quantiles():
    rng = np.random.default_rng(0)
    quantiles = np.sort(rng.standard_normal((3, len(SCORES))))
    scores, rows = rng.normal(0, 3, 500), rng.integers(3, size=500)
    expected = [np.interp(score, SCORES, quantiles[row]) for score, row in zip(scores, rows, strict=True)]
    assert_allclose(_interpolated(quantiles, rows, scores), expected, atol=1e-8)


@pytest.mark.parametrize("variables", [1, 4, 5, 9])
def test_the_nearest_centre(variables):
    states, centres = np.split(np.random.default_rng(0).standard_normal((variables, 1400), np.float32), [1300], axis=1)
    expected = ((states[..., None] - centres[:, None]) ** 2).sum(axis=0).argmin(axis=1)
    assert_array_equal(nearest(states.copy(), centres.copy()), expected)


@pytest.mark.parametrize("model", [tsd.FilteredDensity(), tsd.LevelDensity(log=True), tsd.PlainDensity(bounds=(0, 99))])
def test_the_first_step_of_the_paths_has_the_exact_first_steps_distribution(model):
    fit = model.fit(np.exp(0.4 * autoregression(400, 0.6)))
    levels = fit.forecast().cdf(fit.simulate(1, 4000, rng=0).to_numpy()[0]).to_numpy()[0]
    assert stats.kstest(levels, "uniform").statistic < 1.95 / 4000**0.5
