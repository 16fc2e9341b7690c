"""The compiled sums of the residual density, against naive ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.quantile_table import LEVELS
from tsdensity.kde.neighbourhood import log_closeness
from tsdensity.kde.residuals import Cells, ResidualKDE, select_residual_kde
from tsdensity.kde.residuals.selection import Likelihood
from tsdensity.kde.transitions import Transitions


def transitions(n, seed=0):
    """The spread depends on the first variable, and nothing on the second."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((n, 2))
    y = np.exp(0.5 * z[:, 0]) * rng.standard_normal(n)
    return Transitions(y, z, np.arange(1, n + 1))


def naive_weights(past, state, inverses, ages, forgetting, fallback):
    closeness = log_closeness(GAUSSIAN, state, past.z, 1 / inverses) - len(inverses) * GAUSSIAN.logpdf(np.zeros(1))
    return np.exp(closeness - forgetting * ages) + fallback


def test_quantiles_are_those_of_the_definition_on_what_is_known_at_the_origin():
    past, kde = transitions(400), ResidualKDE(0.3, np.array([1.5, 0.4]), 0.004, 0.01, 0.02)
    states, origins = np.array([[1.0, 0], [-2, 1]]), np.array([400, 250])
    table = kde.quantiles(past, states, origins)
    for state, origin, quantiles in zip(states, origins, table, strict=True):
        known = past.take(slice(origin))
        weights = naive_weights(known, state, kde.inverse_bandwidths, origin - known.time, 0.004, 0.01)
        y = known.y
        kernels = stats.norm.cdf(quantiles[:, None], y, 0.3 * np.sqrt(1 + y**2 / 2))
        assert_allclose(0.98 * kernels @ weights / weights.sum() + 0.02 * stats.t.cdf(quantiles, 3), LEVELS, atol=0.002)


def naive_loss(past, bandwidths, tail_weight):
    rates, total = bandwidths[1:] ** -2.0, 0
    for i, ages in enumerate(np.abs(past.time[:, None] - past.time)):
        weights = naive_weights(
            past, past.z[i], 1 / bandwidths[3:], ages, rates[1] / len(past), rates[0] / len(past)
        ) * (ages > 2)
        kernels = stats.norm.pdf(past.y[i], past.y, bandwidths[0] * np.sqrt(1 + past.y**2 / 2))
        tail = stats.t.pdf(past.y[i], 3)
        total -= np.log(weights @ kernels / weights.sum() + tail_weight / (1 - tail_weight) * tail)
    return (total + np.log1p(rates[1:] / [3, 0.02, 0.02]).sum()) / len(past)


def test_the_criterion_and_its_gradient():
    past, bandwidths = transitions(150), np.array([0.4, 0.8, 0.7, 0.6, 2])
    value, gradient = Likelihood(past, 0.01)(bandwidths)
    assert value == pytest.approx(naive_loss(past, bandwidths, 0.01), rel=1e-4)
    nearby = [naive_loss(past, bandwidths * np.exp(step), 0.01) for step in 1e-6 * np.eye(5)]
    assert_allclose(gradient, (nearby - naive_loss(past, bandwidths, 0.01)) / 1e-6, atol=1e-4)


def test_an_idle_variable_is_switched_off():
    useful, idle = select_residual_kde(transitions(1500), 0).inverse_bandwidths
    assert useful > 1
    assert idle < 0.3


def test_a_states_cell_has_nearly_its_own_distribution():
    past, kde = transitions(1500), ResidualKDE(0.3, np.array([2.0, 0.5]), 0, 0.001, 0.002)
    cells, states = Cells.of(kde, past, 1500), transitions(200, seed=1).z
    exact, found = (
        kde.quantiles(past, states, np.full(200, 1500)),
        cells.quantiles[cells.find(states.T)],
    )
    assert np.median(np.abs(found[:, 48] / exact[:, 48] - 1)) < 0.05
