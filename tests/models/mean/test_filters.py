"""Each mean filter against a naive recursion or a known process, and the same on paths as on a history."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import autoregression
from tsdensity.models.mean import (
    DRAWS,
    Autoregression,
    ConstantMean,
    DampedTrend,
    LocalLevel,
    LocalLinear,
    MeanSample,
    RandomWalk,
)
from tsdensity.models.mean.signals import Signal, Signals, Source
from tsdensity.models.mean.smoothing import SmoothingFilter


def sample_of(values, periods=()):
    weights = np.append(0, np.ones(len(values) - 1))
    return MeanSample(values, weights, weights, periods, np.empty((len(values), 0)), 0.0)


def means_of(filter, values):
    return filter.advance(filter.start(), values[:, None], np.empty((len(values), 1, 0)))


@pytest.mark.parametrize(
    "model", [Autoregression(), ConstantMean(), DampedTrend(), LocalLinear(), RandomWalk()], ids=repr
)
def test_paths_follow_the_recursion_of_a_history(model):
    x = autoregression(200, (0.5, 0.3)) + np.resize([1, 0, -2, 0.5], 200)
    filter = model.estimate(sample_of(x[:180], (4,)))
    state = filter.start()
    filter.advance(state, x[:180, None], np.empty((180, 1, 0)))
    copies = 2 * DRAWS // len(state)
    state = np.tile(state, (copies, 1))
    steps = [filter.advance(state, np.full((1, len(state)), value), np.empty((1, 1, 0)))[0] for value in x[180:]]
    assert_allclose(steps, np.tile(means_of(filter, x)[180:], copies), atol=1e-10)


def test_seasonal_signals_are_weighted_means_of_the_same_point_of_past_cycles():
    x = autoregression(200)
    signals = Signals((Signal(Source.CHANGE, 0.5, 4, 2), Signal(Source.VALUE, 0.0, 1, 2)))
    last = signals.advance(signals.start(1), x[:, None])[-1, 0]
    changes, halves = np.diff(x), 0.5 ** np.arange(1, 41)
    assert_allclose(last, [changes[-4::-4][:40] @ halves, changes[-5::-4][:40] @ halves, x[-1], x[-2]], atol=1e-10)


def test_exponential_smoothing_is_the_textbook_recursion():
    x, (alpha, beta, phi, gamma) = autoregression(40), (0.4, 0.1, 0.9, 0.2)
    level, trend, season, expected = 1.0, 0.5, [0.0] * 3, []
    for t, value in enumerate(x):
        error = value - level - phi * trend - season[t % 3]
        level, trend = level + phi * trend + alpha * error, phi * trend + beta * error
        season[t % 3] += gamma * error
        expected.append(level + phi * trend + season[(t + 1) % 3])
    filter = SmoothingFilter(np.array([[alpha, beta, phi, 0, gamma, 0, 1, 0.5]]), (3,), 0, "")
    assert_allclose(means_of(filter, x)[:, 0], expected)


def test_the_smoothing_constant_is_recovered():
    errors = np.random.default_rng(0).standard_normal(1500)
    filter = LocalLevel().estimate(sample_of(errors + 0.3 * (errors.cumsum() - errors)))
    # Its standard error is √((1 − 0.7²)/1500) = 0.018.
    assert filter.parameters[:, 0].mean() == pytest.approx(0.3, abs=0.06)


def test_the_draws_of_a_drift_have_its_sampling_distribution():
    x = np.random.default_rng(1).normal(2, 1, 100).cumsum()
    drifts = means_of(RandomWalk().estimate(sample_of(x)), x)[-1] - x[-1]
    assert drifts.mean() == pytest.approx(np.diff(x).mean(), abs=0.03)
    assert drifts.std() == pytest.approx(np.diff(x).std() / np.sqrt(99), rel=0.15)


def test_an_autoregression_is_recovered_with_its_standard_error():
    x = autoregression(3000, (0.5, 0.3), 2)
    means = means_of(Autoregression().estimate(sample_of(x)), x)[50:]
    errors = means.mean(axis=1) - (0.5 * x[50:] + 0.3 * x[49:-1])
    # Three coefficients err by √(3/n) = 0.03 in all.
    assert np.sqrt(np.mean(errors**2)) < 0.07
    assert 0.025 < np.sqrt(means.var(axis=1).mean()) < 0.07
