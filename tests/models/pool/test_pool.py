import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression, garch


@pytest.mark.parametrize("other", [tsd.PlainDensity(), tsd.GaussianAR(), tsd.TransitionDensity()], ids=repr)
def test_a_pool_with_weights_is_the_weighted_sum_of_its_members(other):
    x, members, y = garch(300, seed=7)[0], [tsd.FilteredDensity(), other], [-2, 0, 1]
    first, second = (member.fit(x).forecast(2) for member in members)
    pooled = tsd.Pool(members, weights=[1, 3]).fit(x).forecast(2)
    assert_allclose(pooled.pdf(y).iloc[0], (0.25 * first.pdf(y) + 0.75 * second.pdf(y)).iloc[0])
    assert_allclose(pooled.cdf(y), 0.25 * first.cdf(y) + 0.75 * second.cdf(y), atol=0.015)


def test_a_pool_with_learnt_weights_averages_quantiles():
    x, members, levels = autoregression(60, 0.3, 1), [tsd.GaussianAR(), tsd.RiskMetrics()], [0.5, 0.05, 0.9]
    fit = tsd.Pool(members).fit(x)
    average = sum(
        w * m.fit(x).forecast().quantile(levels).to_numpy()[0] for w, m in zip(fit.weights, members, strict=True)
    )
    found = fit.forecast().quantile(levels).to_numpy()[0]
    assert fit.weights.min() > 0.2
    assert found[0] == pytest.approx(average[0], abs=0.02)
    # Both sides are stretched alike, and a little.
    stretches = (found - found[0])[1:] / (average - average[0])[1:]
    assert stretches[0] == pytest.approx(stretches[1], rel=0.02)
    assert 0.9 < stretches[0] < 1.15


class Fixed:
    """The AR(1) with the given slope and unit innovations, behind the three public methods."""

    def __init__(self, slope, intercept=0, last=None):
        self.slope, self.intercept, self.last = slope, intercept, last

    def fit(self, x):
        return Fixed(self.slope, self.intercept, x.iloc[-1])

    append = fit

    def forecast(self, horizon):
        powers = self.slope ** np.arange(horizon)
        means = self.slope * powers * self.last + self.intercept * powers.cumsum()
        return tsd.Predictive.from_scipy(stats.norm(means, np.sqrt(np.cumsum(powers**2))))


def test_a_member_without_paths_gets_those_of_its_forecasts():
    fit = tsd.Pool([Fixed(0.7)], weights=[1]).fit(autoregression(50))
    sums = np.cumsum(0.7 ** np.arange(6))
    assert_allclose(fit.forecast(6, cumulative=True).std(), np.sqrt(np.cumsum(sums**2)), rtol=0.03)


def test_a_path_keeps_its_member():
    paths = tsd.Pool([Fixed(0, -10), Fixed(0, 10)], weights=[1, 3]).fit(autoregression(50)).simulate(5, 4000, rng=0)
    assert (np.sign(paths).nunique() == 1).all()
    assert (paths.iloc[0] > 0).mean() == pytest.approx(0.75, abs=0.03)


def test_pools_nest_and_name_their_members():
    inner = tsd.Pool([tsd.GaussianAR(1), tsd.LevelDensity()])
    fit = tsd.Pool([inner, Fixed(0.6), Fixed(-0.6)]).fit(pd.Series(autoregression(200)))
    assert fit.weights.index.tolist() == ["Pool", "Fixed", "Fixed 2"]
    assert fit.weights["Fixed 2"] < 0.05
    assert fit.append([1.0]).forecast(2).mean().tolist() == pytest.approx([0.6, 0.36], abs=0.25)
    assert fit.volatility().iloc[-1] == pytest.approx(1, abs=0.35)
    with pytest.raises(tsd.InputError, match="no filters to show"):
        tsd.Pool([Fixed(0.6)]).fit(pd.Series(autoregression(50))).volatility()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: tsd.Pool([]), "members must be"),
        (lambda: tsd.Pool([tsd.GaussianAR]), "not the class GaussianAR"),
        (lambda: tsd.Pool([tsd.PlainDensity(seasons=7)]), "Give those to the Pool"),
        (lambda: tsd.Pool([tsd.PlainDensity()], weights=[1, 2]), "weights must be 1 numbers"),
        (lambda: tsd.Pool([tsd.GaussianAR(40), tsd.LevelDensity()]).fit(autoregression(30)), "too short"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(tsd.InputError, match=message):
        act()
