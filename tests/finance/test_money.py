import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.copulas import market

RETURNS = 5 * market(300).returns
PRICES = 40 * np.exp(RETURNS.cumsum() / 100)
FIT = tsd.RiskMetrics().fit(tsd.returns(PRICES["a"]))


def test_prices_and_positions_from_normal_returns_are_lognormal():
    returns, truth = tsd.Predictive.from_scipy(stats.norm(1, 30)), stats.lognorm(0.3, scale=np.exp(0.01))
    assert_allclose(tsd.prices(returns, 50).mean(), 50 * truth.mean())
    long, short = (tsd.profit_and_loss(returns, amount) for amount in (200, -200))
    assert_allclose(long.quantile(0.01), 200 * (truth.ppf(0.01) - 1))
    assert_allclose(short.quantile(0.01), -200 * (truth.ppf(0.99) - 1))
    worst = truth.expect(lb=truth.ppf(0.975), conditional=True)
    assert_allclose(short.expected_shortfall(0.025), -200 * (worst - 1), rtol=1e-5)
    assert long.cdf(-200).item() == 0


@pytest.mark.parametrize(("horizon", "cumulative"), [(1, False), (5, True)])
def test_a_price_fan_continues_the_prices(horizon, cumulative):
    fan = tsd.prices(FIT.forecast(horizon, cumulative), PRICES["a"])
    assert_allclose(fan.origin.path(), PRICES["a"][-250:])
    assert not fan.origin.cumulative


def test_joint_positions_are_revalued_one_by_one():
    joint = tsd.JointDensity(tsd.AutoDensity(mean="zero")).fit(RETURNS).forecast(5, cumulative=True)
    gains = tsd.profit_and_loss(joint, {"b": -300, "a": 1000})
    values = 1000 * np.exp(joint.draws[-1, 0] / 100) - 300 * np.exp(joint.draws[-1, 1] / 100)
    assert_allclose(gains.portfolio().quantile(0.05).iloc[-1], np.quantile(values, 0.05) - 700, rtol=0.02)
    assert_allclose(gains["b"].quantile(0.01), -300 * np.expm1(joint["b"].quantile(0.99) / 100))
    worth = (PRICES / PRICES.iloc[-1]) @ [1000, -300]
    assert_allclose(gains.portfolio().origin.path(), worth[-250:] - 700, atol=1e-8)
    assert tsd.profit_and_loss(joint, {"b": 1}).names == ("b",)


@pytest.fixture(scope="module")
def walk():
    """Steps of 1% with no drift in the log price."""
    return tsd.PricePaths(np.random.default_rng(0).normal(size=(50, 20_000)), 200)


def test_the_chance_of_touching_is_that_of_the_reflection_principle(walk):
    # With Broadie, Glasserman and Kou's (1997) correction for a barrier that is watched in steps.
    truth = 2 * stats.norm.sf((100 * np.abs(np.log([0.9, 1.05])) + 0.5826) / np.sqrt(50))
    assert_allclose(walk.touch_probability([180, 210]).iloc[-1], truth, atol=0.012)
    assert (walk.touch_probability(200) == 1).all()


def test_the_largest_drawdown_is_the_worst_pair_of_dates(walk):
    prices = np.vstack([np.full(20_000, 200), walk.prices[:6]])
    naive = np.min([prices[late] / prices[early] - 1 for late in range(7) for early in range(late + 1)], axis=0)
    drawdown = walk.max_drawdown()
    assert_allclose(drawdown.quantile([0.05, 0.5]).iloc[5], np.quantile(naive, [0.05, 0.5]), rtol=0.03)
    assert drawdown.point_mass(0).iloc[0] == pytest.approx(0.5, abs=0.012)


def test_the_term_structure_averages_the_variances():
    steps = np.random.default_rng(0).normal(size=(3, 20_000)) * [[3], [1], [1]]
    found = tsd.PricePaths(steps).volatility_term_structure(per_year=12)
    assert_allclose(found, np.sqrt(12 * np.array([9, 10 / 2, 11 / 3])), rtol=0.02)


def test_mistakes_are_named(walk):
    day, several = FIT.forecast(), pd.DataFrame(np.ones((2, 2)), columns=pd.MultiIndex.from_product([["a"], [0, 1]]))
    mistakes = {
        "cumulative=True": lambda: tsd.prices(FIT.forecast(2), 10),
        "must be positive": lambda: tsd.prices(day, 0),
        "The prices end on": lambda: tsd.prices(day, PRICES["a"][:-1]),
        "Pass a forecast": lambda: tsd.profit_and_loss(FIT, 10),
        "one finite number": lambda: tsd.profit_and_loss(day, {"a": 1}),
        "positive price": lambda: walk.touch_probability(-5),
        "steps in a year": lambda: walk.volatility_term_structure(0),
        "several series": lambda: tsd.PricePaths(several),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(tsd.InputError, match=message):
            mistake()
