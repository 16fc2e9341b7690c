import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima_process import arma_generate_sample

from tsdensity.models.filters.filter import estimate_filter
from tsdensity.models.filters.gauge import Gauge
from tsdensity.models.filters.paths import Paths
from tsdensity.models.filters.sample import Sample
from tsdensity.models.filters.signals import Signal


def fitted(x, periods=(), varying=False, exog=None):
    exog = np.empty((len(x), 0)) if exog is None else exog
    return estimate_filter(Gauge(), Sample(x, exog, np.zeros(len(x), bool), 24), periods, 0, varying)


def autoregression(slopes, n, seed):
    return arma_generate_sample([1, *-np.array(slopes)], [1], n, distrvs=np.random.default_rng(seed).standard_normal)


def drifting_season(n, seed):
    rng = np.random.default_rng(seed)
    pattern = (3 * rng.standard_normal(12) + 0.4 * rng.standard_normal((n // 12, 12)).cumsum(axis=0)).ravel()
    return pattern + autoregression([0.6], n, seed)


def test_an_autoregression_is_recovered():
    x = autoregression([0.5, -0.3], 4000, seed=0)
    response = np.pad(fitted(x).location.response, (0, 5))[:5]
    # The slopes' standard error is 0.015.
    assert_allclose(response, [*AutoReg(x, 2).fit().params[1:], 0, 0, 0], atol=0.015)


def test_a_random_walk_is_predicted_by_its_last_value():
    x = np.random.default_rng(1).standard_normal(2000).cumsum()
    location = fitted(x).location
    assert location.response.sum() == pytest.approx(1, abs=0.005)
    assert np.abs(location.predict(x, np.empty((2000, 0))) - x).mean() < 0.05


def test_an_exogenous_column_gets_its_slope_and_noise_gets_none():
    rng = np.random.default_rng(2)
    exog = rng.standard_normal((2000, 2))
    x = np.append(0, 0.7 * exog[:-1, 0]) + rng.standard_normal(2000)
    assert_allclose(fitted(x, exog=exog).location.slopes, [0.7, 0], atol=3 / np.sqrt(2000))


def test_a_seasonal_mean_is_that_of_the_naive_formula():
    x = np.random.default_rng(3).standard_normal(50)
    changes = np.diff(x, prepend=x[0])
    naive = [np.average(changes[t::-7], weights=0.8 ** np.arange(t // 7 + 1)) for t in range(50)]
    assert_allclose(Signal("change", 0.8, 7).of(x), naive, atol=1e-12)


def test_a_gap_is_bridged_by_the_iterated_predictions():
    x = autoregression([0.5, 0.3], 600, seed=4)
    location, holed = fitted(x).location, x.copy()
    holed[[300, 301, 302, 305]] = np.nan
    naive = holed.copy()
    for gap in np.flatnonzero(np.isnan(holed)):
        naive[gap] = location.predict(naive[:gap], np.empty((gap, 0)))[-1]
    assert_allclose(location.bridge(holed, np.empty((600, 0))), naive, atol=1e-5)


def test_no_surprise_is_counted_in_or_across_a_gap():
    x = autoregression([0.5], 300, seed=5)
    x[100] = np.nan
    track = fitted(x, varying=True).run(x, np.empty((300, 0)))
    assert np.flatnonzero(np.isnan(track.surprises))[-2:].tolist() == [100, 101]
    assert track.scale[99] == track.scale[100] == track.scale[101] != track.scale[102]


def test_paths_follow_the_filter_run_on_the_longer_series():
    x, nothing = drifting_season(1260, seed=6), np.empty((1260, 0))
    filter = fitted(x[:1200], (12,), varying=True)
    filter.volatility.__dict__["damping"] = 1.0
    whole, paths = filter.run(x, nothing), Paths(filter, filter.run(x[:1200], nothing[:1200]), nothing[:60], 1)
    for origin in range(1200, 1260):
        paths.advance(x[[origin]])
        for ours, expected in zip(paths.moment, whole.at(np.array([origin])), strict=True):
            assert_allclose(ours, expected, atol=2e-3)
