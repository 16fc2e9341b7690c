"""Each mean filter against a naive recursion or a known process, and the same on paths as on a history."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from scipy.signal import lfilter

from tests.support import autoregression
from tsdensity.kde.transitions import Transitions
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
from tsdensity.models.mean.autoregression import _responses
from tsdensity.models.mean.local_linear import _left_out_lines
from tsdensity.models.mean.signals import Signal, Signals, SignalSource
from tsdensity.models.mean.smoothing import SmoothingFilter, _Posterior


def sample_of(values, periods=()):
    weights = np.append(0, np.ones(len(values) - 1))
    return MeanSample(values, weights, weights, periods, np.empty((len(values), 0)), 0.0)


def means_of(filter, values):
    return filter.advance(filter.start(), values[:, None], np.empty((len(values), 1, 0)))


@pytest.mark.parametrize("horizon", [2, 4, 5, 20])
@pytest.mark.parametrize(
    "model", [Autoregression(), ConstantMean(), DampedTrend(), LocalLinear(), RandomWalk()], ids=repr
)
def test_paths_follow_the_recursion_of_a_history(model, horizon):
    """From two origins at once, to horizons within the season and beyond it."""
    rng = np.random.default_rng(0)
    x = autoregression(200, (0.5, 0.3)) + rng.normal(0, 0.5, (50, 4)).cumsum(axis=0).ravel()
    filter = model.estimate(sample_of(x, (4,)))
    states = [filter.start(), filter.start()]
    for state, origin in zip(states, (150, 177), strict=True):
        filter.advance(state, x[:origin, None], np.empty((origin, 1, 0)))
    step = filter.stepper(np.array(states), 2 * DRAWS, horizon)
    futures = rng.standard_normal((horizon - 1, 4 * DRAWS))
    means = np.array([step(values, np.empty((4 * DRAWS, 0))) for values in futures])
    for path, origin in [(0, 150), (DRAWS + 5, 150), (2 * DRAWS, 177), (4 * DRAWS - 1, 177)]:
        expected = means_of(filter, np.append(x[:origin], futures[:, path]))[origin:]
        assert_allclose(means[:, path], expected[:, path % expected.shape[1]], atol=1e-10)


def test_seasonal_signals_are_weighted_means_of_the_same_point_of_past_cycles():
    x = autoregression(200)
    signals = Signals((Signal(SignalSource.CHANGE, 0.5, 4, 2), Signal(SignalSource.VALUE, 0.0, 1, 2)))
    last = signals.lags(signals.start(), x)[-1]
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


def test_a_shocks_effects_are_those_of_a_linear_filter():
    polynomials = np.random.default_rng(0).normal(0, 0.2, (5, 30))
    assert_allclose(_responses(polynomials), [lfilter([1], [1, *-row], np.eye(30)[0]) for row in polynomials])


def test_the_first_level_and_trend_are_those_of_weighted_least_squares():
    x = autoregression(60) + 0.2 * np.arange(60)
    parameters = np.array([[0.4, 0.1, 0.9, 0.3, 0.2, 0], [0.7, 0, 1, 0, 0.1, 0]])
    found = _Posterior.of(sample_of(x, (3,)), slice(None), parameters, np.full(2, 1e6))
    for own, start, factor in zip(parameters, found.means, found.factors, strict=True):

        def innovations(first, own=own):
            means = means_of(SmoothingFilter(np.array([[*own, *first]]), (3,), 0, ""), x - x[0])[:-1, 0]
            return x - x[0] - np.append(first[0] + own[2] * first[1], means)

        best = least_squares(innovations, [0, 0])
        assert_allclose(start, best.x, atol=1e-6)
        assert_allclose(factor @ factor.T, np.linalg.inv(best.jac.T @ best.jac) * 2 * best.cost / 59, rtol=1e-5)


def test_local_lines_are_ridge_regressions_on_the_nearest_other_states():
    rng = np.random.default_rng(0)
    states = rng.standard_normal((200, 3))
    pairs = Transitions.complete(np.sin(states).sum(axis=1), states)
    rows = np.array([0, 57, 199])
    for count, lines in zip([15, 40], _left_out_lines(pairs, rows, [15, 40]), strict=True):
        for row, line in zip(rows, lines, strict=True):
            squares = ((states - states[row]) ** 2).sum(axis=1)
            near = squares.argsort()[1 : count + 1]
            weights = 1 - squares[near] / (1.001 * squares[near].max())
            design = np.column_stack([np.ones(count), states[near] - states[row]])
            ridge = np.diag([0, 1, 1, 1]) * 0.01 * (weights @ squares[near]) / 3
            expected = np.linalg.solve(design.T * weights @ design + ridge, design.T * weights @ pairs.y[near])
            assert_allclose(line, expected, atol=1e-7)


def test_a_filter_from_a_file_must_have_a_slope_for_each_lag():
    filter = Autoregression().estimate(sample_of(autoregression(100)))
    with pytest.raises(ValueError, match="do not suit"):
        replace(filter, slopes=filter.slopes[:3])
