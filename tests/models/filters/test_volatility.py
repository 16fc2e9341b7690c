import numpy as np
from arch import arch_model
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import tsdensity as tsd
from tests.support import garch
from tsdensity.models.filters.quasi_likelihood import _loss
from tsdensity.models.filters.volatility import DECAYS, Volatility


def test_the_recursion_is_that_of_a_plain_loop():
    rng = np.random.default_rng(0)
    weights, surprises = rng.random((4, 2)), rng.standard_normal(60)
    surprises[20] = np.nan
    means, naive = np.full((4, 2), 0.4), []
    for surprise in surprises:
        if not np.isnan(surprise):
            means = DECAYS[:, None] * means + np.outer(1 - DECAYS, [max(-surprise, 0), max(surprise, 0)])
        naive.append(0.1 + (weights * means).sum())
    assert_allclose(Volatility(0.1, weights, (), 0.8, 1, 50, 1).run(surprises)[0], naive)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(1)
    data, point = (rng.random((9, 200)), rng.standard_normal(200) ** 2), 0.1 + 0.2 * rng.random(11)
    assert_allclose(_loss(point, *data)[1], approx_fprime(point, lambda p: _loss(p, *data)[0]), atol=1e-5)


def test_the_volatility_path_tracks_the_truth_as_well_as_the_true_model_does():
    x, truth = garch(3000, seed=2)
    ours = tsd.FilteredDensity().fit(x).volatility().to_numpy()
    theirs = arch_model(x, rescale=False).fit(disp="off").conditional_volatility
    error, least = (np.abs(np.log(path / truth))[50:].mean() for path in (ours, theirs))
    assert error < least + 0.04 < np.abs(np.log(x.std() / truth)).mean()


def test_news_impact_shows_leverage_where_there_is_some():
    rng, x, variance = np.random.default_rng(3), np.empty(4000), 1.0
    for t in range(4000):
        x[t] = np.sqrt(variance) * rng.standard_normal()
        variance = 0.05 + 0.2 * min(x[t], 0) ** 2 + 0.85 * variance
    fall, calm, rise = tsd.FilteredDensity().fit(x).news_impact([-2, 0, 2])
    assert_allclose([fall / calm, rise / calm], [np.sqrt(1.7 / 0.9), 1], atol=0.12)


def test_a_seasonal_scale_is_found():
    truth = 1 + 0.6 * np.sin(np.arange(1200) * np.pi / 6)
    x = truth * np.random.default_rng(4).standard_normal(1200)
    assert_allclose(tsd.FilteredDensity(seasons=12).fit(x).forecast(12).std(), truth[:12], rtol=0.25)


def test_one_wild_value_is_forgotten():
    x = garch(1500, seed=5)[0]
    clean = tsd.FilteredDensity().fit(x).forecast().interval()
    x[1200] = 10_000
    assert_allclose(tsd.FilteredDensity().fit(x).forecast().interval(), clean, rtol=0.3)
