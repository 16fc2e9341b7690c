import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd


def test_the_calendar_gives_the_period():
    x = tsd.datasets.load("elnino")
    forecast = tsd.SeasonalNaive().fit(x).forecast(24)
    assert_allclose(forecast.mean(), np.tile(x[-12:], 2))
    assert_allclose(forecast.var(), (x.diff(12) ** 2).mean() * np.repeat([1, 2], 12))


@pytest.mark.parametrize("cumulative", [False, True])
def test_a_gap_is_bridged_from_the_season_before(cumulative):
    fit = tsd.SeasonalNaive(3).fit([1, 5, 9, 2, 6, 10, 3, np.nan, 11])
    # Each row gives a step as a sum of unit shocks: the second place has one in the gap too.
    shocks = np.hstack([np.kron(np.tri(2), np.eye(3)), np.tile([[0], [1], [0]], (2, 1))])
    sums = np.tri(6) if cumulative else np.eye(6)
    forecast, paths = fit.forecast(6, cumulative), sums @ fit.simulate(6, 5000, rng=0).to_numpy()
    assert_allclose(forecast.mean(), sums @ [3, 6, 11, 3, 6, 11])
    assert_allclose(forecast.var(), ((sums @ shocks) ** 2).sum(axis=1))
    assert_allclose(paths.var(axis=1), forecast.var(), rtol=0.08)


def test_a_series_shorter_than_its_period_is_refused():
    with pytest.raises(tsd.InputError, match="12 step"):
        tsd.SeasonalNaive(12).fit([1, 2, 3])
