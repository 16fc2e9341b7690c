import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import approx_fprime

from tsdensity.kde.residuals.selection import Likelihood, select_shape
from tsdensity.kde.residuals.shape import COVER_SCALES, COVER_WEIGHTS, Residuals, Shape

SHAPE = Shape(0.3, np.array([2.0, 0.5]), 0.004, 0.01, 0.0)


def residuals(n=300, zeros=0.0, seed=0):
    rng = np.random.default_rng(seed)
    states = rng.standard_normal((n, 2))
    return Residuals(
        np.sin(2 * states[:, 0]) + 0.4 * rng.standard_normal(n), states, np.arange(n), rng.random(n) < zeros
    )


def naive_weights(past, state, origin, allowed):
    squares = (((state - past.states) * SHAPE.sharpness) ** 2).sum(axis=1)
    weights = allowed * (np.exp(-squares / 2 - SHAPE.forgetting * np.abs(origin - past.origins)) + SHAPE.fallback)
    return weights / weights.sum()


def widths(past):
    return SHAPE.bandwidth * np.sqrt(1 + past.values**2 / 2)


@pytest.mark.parametrize("gap", [None, 2])
def test_the_binned_mixture_is_the_naive_one(gap):
    past, origins, y = residuals(zeros=0.2), np.array([150, 299]), np.linspace(-3, 3, 25)[:, None]
    nodes, scales, masses = SHAPE.mixture(past, past.states[origins], origins, gap)
    for origin, row in zip(origins, masses, strict=True):
        allowed = past.origins < origin if gap is None else np.abs(past.origins - origin) > gap
        weights = naive_weights(past, past.states[origin], origin, allowed)
        assert row[-1] == pytest.approx(weights @ past.in_atom)
        naive = stats.norm.cdf(y, past.values, widths(past)) @ (weights * ~past.in_atom)
        assert_allclose(stats.norm.cdf(y, nodes, scales) @ row[:-1], naive, atol=2e-3)


@pytest.mark.parametrize("state", [[0.3, -1], [6, 6]])
def test_draws_follow_the_weights(state):
    past = residuals(100)
    picks = SHAPE.draw(past, np.tile(state, (40_000, 1)), 100, np.random.default_rng(1))
    expected = 40_000 * naive_weights(past, np.array(state), 100, 1)
    assert stats.chisquare(np.bincount(picks, minlength=100), expected).pvalue > 1e-3


def test_the_likelihood_is_the_naive_one_and_has_its_gradient():
    past = residuals()
    point = np.array([np.log(0.3), np.log(3), np.sqrt(1.2), 2, 0.5])
    densities = [
        stats.norm.pdf(value, past.values, widths(past)) @ naive_weights(past, state, t, np.abs(past.origins - t) > 2)
        for t, (value, state) in enumerate(zip(past.values, past.states, strict=True))
    ]
    penalty = np.log1p([1.2 / 0.4, 4 / 0.03, 0.25 / 0.03]).sum()
    assert Likelihood(past, 0, False)(point)[0] == pytest.approx((penalty - np.log(densities).sum()) / 300, abs=1e-3)
    loss = Likelihood(residuals(zeros=0.2), 0.01, True)
    assert_allclose(loss(point)[1], approx_fprime(point, lambda p: loss(p)[0]), atol=1e-6)


def test_an_idle_variable_is_switched_off():
    useful, idle = select_shape(residuals(1000), 0, False).sharpness
    assert useful > 3
    assert idle < 0.2


def test_the_cover_has_the_tails_of_student_t():
    y = np.array([1, 3, 10, 30])
    assert_allclose(stats.norm.sf(y[:, None] / COVER_SCALES) @ COVER_WEIGHTS, stats.t.sf(y, 3), rtol=0.45)
