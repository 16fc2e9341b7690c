import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.models.pool.evidence import JUDGED_LEVELS, Trial
from tsdensity.models.pool.weights import Criterion, learn

SCORES = stats.norm.ppf(JUDGED_LEVELS)


def trial(means, deviations, outcomes, step=1):
    count = len(outcomes)
    quantiles = np.array(means)[..., None] + np.array(deviations)[:, None, None] * SCORES
    return Trial(quantiles, outcomes, np.arange(count), np.zeros(count), np.full(count, step))


def test_two_members_with_independent_errors_get_equal_weights_and_a_useless_one_none():
    first, second, useless, noise = np.random.default_rng(0).standard_normal((4, 4000))
    means = [first, second, 3 * useless]
    schedule = learn([trial(means, [1, 1, 1], (first + second) / 2 + noise)], [0, 1, 2], np.array([1.0, 2, 1]))
    # A weight's standard error is about 1/√(2 × 4000) = 0.011.
    assert_allclose(schedule.weights[0], [0.5, 0.5, 0], atol=0.04)


@pytest.mark.parametrize("deviation", [0.8, 1.25])
def test_the_spread_is_calibrated(deviation):
    outcomes = np.random.default_rng(1).normal(0, deviation, 20_000)
    assert learn([trial([0 * outcomes], [1], outcomes)], [0], np.ones(1)).spreads[0] == pytest.approx(
        deviation, abs=0.04
    )


def test_a_few_forecasts_leave_the_prior_much_as_it_was():
    outcomes = np.random.default_rng(2).standard_normal(4)
    schedule = learn([trial([0 * outcomes, 0 * outcomes + 1], [1, 1], outcomes)], [0, 2], np.array([1.0, 1, 2]))
    assert_allclose(schedule.weights[0], [0.25, 0.25, 0.5], atol=0.07)


def test_the_gradient_is_that_of_the_loss():
    means = np.random.default_rng(3).standard_normal((3, 50))
    criterion, weights = Criterion(trial(means[:2], [1, 2], means[2])), np.array([0.3, 0.7])
    loss, by_weights, by_spread = criterion(weights, 1.1)
    assert_allclose(
        [(criterion(weights + step, 1.1)[0] - loss) / 1e-7 for step in 1e-7 * np.eye(2)], by_weights, rtol=1e-4
    )
    assert (criterion(weights, 1.1 * np.exp(1e-7))[0] - loss) / 1e-7 == pytest.approx(by_spread, rel=1e-4)


def test_weights_differ_by_horizon():
    pool = tsd.Pool([tsd.RandomWalkDensity(), tsd.HistoricalSimulation(None)])
    walk = pool.fit(autoregression(2500, 0.85, 4)).weights_by_horizon.loc["random walk"]
    assert walk.iloc[0] > 0.8
    assert walk.iloc[-1] < 0.4


class Memoriser:
    """Knows the value after every one that it was fitted on, and nothing else."""

    def fit(self, x):
        return MemoriserFit(dict(zip(x[:-1], x[1:], strict=True)), x.iloc[-1])


class MemoriserFit:
    def __init__(self, following, last):
        self.following, self.last = following, last

    def append(self, new):
        return MemoriserFit(self.following, new.iloc[-1])

    def forecast(self, horizon):
        return tsd.Predictive.from_scipy(stats.norm(np.full(horizon, self.following.get(self.last, 5)), 0.01))


def test_a_member_that_is_right_only_in_its_sample_gets_no_weight():
    assert tsd.Pool([Memoriser(), tsd.GaussianAR()]).fit(autoregression(300)).weights.tolist() == [0, 1]
