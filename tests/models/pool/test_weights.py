from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.distributions.quantile_table import MEDIAN
from tsdensity.distributions.quantile_table import SCORES as TABLE_SCORES
from tsdensity.models.pool.average import restrained_mean
from tsdensity.models.pool.holdout import JUDGED_LEVELS, Trial
from tsdensity.models.pool.weights import Record, learn

SCORES = stats.norm.ppf(JUDGED_LEVELS)


def learnt(means, deviations, outcomes, prior=None):
    count = len(outcomes)
    quantiles = np.array(means)[..., None] + np.array(deviations)[:, None, None] * SCORES
    record = Record.of(Trial(quantiles, outcomes, np.arange(count), np.ones(count, int)), count)
    return learn(record, np.log(prior or [1] * len(means)), 0.0)


def test_two_like_members_get_like_weights_and_a_useless_one_none():
    first, second, useless, noise = np.random.default_rng(0).standard_normal((4, 600))
    weights, _ = learnt([first, second, 3 * useless], [1, 1, 1], (first + second) / 2 + noise)
    # The log of the ratio of their losses has a standard error of 0.04, and the learning rate is about 18.
    assert abs(np.log(weights[0] / weights[1])) < 1.5
    assert weights[2] == 0


@pytest.mark.parametrize("deviation", [0.8, 1.25])
def test_the_spread_is_calibrated(deviation):
    outcomes = np.random.default_rng(1).normal(0, deviation, 20_000)
    assert learnt([0 * outcomes], [1], outcomes)[1] == pytest.approx(deviation, abs=0.04)


def test_a_few_forecasts_leave_the_prior_much_as_it_was():
    outcomes = np.random.default_rng(2).standard_normal(4)
    assert_allclose(learnt([0 * outcomes, 0 * outcomes + 0.5], [1, 1], outcomes, [1, 3])[0], [0.25, 0.75], atol=0.1)


def averaged(means, deviations, weights):
    quantiles = np.array(means)[:, None, None] + np.array(deviations)[:, None, None] * TABLE_SCORES
    return restrained_mean(quantiles, np.array(weights)[:, None, None], np.ones(len(means)))[0][0]


def test_members_that_nearly_agree_get_the_weighted_mean_of_their_quantiles():
    assert_allclose(averaged([0, 0.1, 0.2], [1, 1.1, 1.2], [0.5, 0.3, 0.2]), 0.07 + 1.07 * TABLE_SCORES, atol=1e-9)


@pytest.mark.parametrize(("mean", "deviation"), [(1e9, 1), (0, 1e9), (-1e9, 1e9)])
def test_no_one_member_carries_the_average_away(mean, deviation):
    quantiles = averaged([0, 0, mean], [1, 1, deviation], [0.35, 0.35, 0.3])
    assert abs(quantiles[MEDIAN]) < 0.2
    assert np.abs(quantiles).max() < 1.3 * TABLE_SCORES[-1]


@pytest.mark.parametrize("count", [25, 60, 150])
def test_members_that_are_cut_off_leave_no_false_modes(count):
    rng = np.random.default_rng(count)
    walk = 50 + 0.3 * rng.standard_normal(count).cumsum() + rng.standard_normal(count)
    assert len(tsd.forecast(walk, 12).modes(prominence=0.05)) == 12


def test_weights_differ_by_horizon():
    pool = tsd.Pool([tsd.RandomWalkDensity(), tsd.HistoricalSimulation(None)])
    walk = pool.fit(autoregression(2500, 0.85, 4)).weights_by_horizon.loc["random walk"]
    assert walk.iloc[0] > 0.8
    assert walk.iloc[-1] < 0.4


class Memoriser:
    """Knows the value after every one that it was fitted on, and nothing else."""

    def fit(self, x):
        return MemoriserFit(dict(pairwise(x)), x.iloc[-1])


class MemoriserFit:
    def __init__(self, following, last):
        self.following, self.last = following, last

    def append(self, new):
        return MemoriserFit(self.following, new.iloc[-1])

    def forecast(self, horizon):
        return tsd.Predictive.from_scipy(stats.norm(np.full(horizon, self.following.get(self.last, 5)), 0.01))


def test_a_member_that_is_right_only_in_its_sample_gets_no_weight():
    assert tsd.Pool([Memoriser(), tsd.GaussianAR()]).fit(autoregression(300)).weights.tolist() == [0, 1]
