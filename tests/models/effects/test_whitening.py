"""The compiled rough filter, against scipy's linear filter and plain least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from tests.support import autoregression
from tsdensity._util.arrays import lag_products
from tsdensity.models.effects.evidence import SIGNAL_TO_NOISE, evidence_of_columns
from tsdensity.models.effects.whitening import THETAS, Whitener

WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 300)


def innovations(values, theta, polynomial):
    table = np.column_stack([np.ones(300), np.arange(300), values])
    table = lfilter(np.convolve(polynomial, [1, -1]), [1, -theta], table, axis=0)
    return table[:, 2] - table[:, :2] @ np.linalg.lstsq(*np.hsplit(table * np.sqrt(WEIGHTS)[:, None], [2]))[0][:, 0]


@pytest.mark.parametrize("theta", [0.0, 0.55, 1.0])
def test_whitening_is_the_arima_filter(theta):
    table = np.random.default_rng(1).standard_normal((300, 11))
    whiten = Whitener(theta, np.array([1, -0.5, 0.2]))
    assert_allclose(whiten(table), lfilter([1, -1.5, 0.7, -0.2], [1, -theta], table, axis=0), atol=1e-12)
    assert whiten(table[:, 0]) @ table[:, 1] == pytest.approx(table[:, 0] @ whiten.adjoint(table[:, 1]))
    expected = innovations(table[:, 0], theta, whiten.polynomial)
    assert_allclose(whiten.innovations(table[:, 0].copy(), WEIGHTS), expected, atol=1e-10)


@pytest.mark.parametrize("wandering", [0, 0.3, 3])
def test_the_filter_is_the_one_with_the_least_criterion(wandering):
    x = autoregression(300, (0.3, 0.4)) + wandering * np.random.default_rng(2).standard_normal(300).cumsum()
    found = []
    for theta in THETAS:
        errors = innovations(x, theta, [1])
        lags = np.column_stack([errors[3 - lag : 300 - lag] for lag in range(4)]) * np.sqrt(WEIGHTS[3:, None])
        for order in range(4):
            slopes = np.linalg.lstsq(lags[:, 1 : order + 1], lags[:, 0])[0]
            squares = np.sum((lags[:, 0] - lags[:, 1 : order + 1] @ slopes) ** 2)
            found.append((297 * np.log(squares) + np.log(297) * order, theta, [1, *-slopes]))
    whitener = Whitener.of(x, WEIGHTS, 3)
    assert whitener.theta == min(found)[1]
    assert_allclose(whitener.polynomial, min(found)[2], atol=1e-7)


def test_a_terms_evidence_is_the_greatest_marginal_likelihood():
    rng = np.random.default_rng(3)
    columns, orders = rng.standard_normal((80, 4)), np.arange(1.0, 5)
    target = columns @ [1, 0.3, 0.05, 0] + rng.standard_normal(80)

    def log_factor(variances):
        covariance = np.eye(80) + columns * variances @ columns.T
        left = target @ np.linalg.solve(covariance, target) / (target @ target)
        return -39 * np.log(left) - np.linalg.slogdet(covariance)[1] / 2

    found = evidence_of_columns(columns, orders, target)
    assert found.log_factor == pytest.approx(log_factor(found.variances))
    assert_allclose(
        found.coefficients, np.linalg.solve(columns.T @ columns + np.diag(1 / found.variances), target @ columns)
    )
    rivals = [log_factor(ratio / 100 * orders**-power) for ratio in SIGNAL_TO_NOISE[:24] for power in (0, 3, 6)]
    assert found.log_factor > max(rivals) - 0.05


def test_lag_products():
    assert_allclose(lag_products(WEIGHTS), np.correlate(WEIGHTS, WEIGHTS, "full")[299:])
