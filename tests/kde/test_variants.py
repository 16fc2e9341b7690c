"""Bandwidths that vary, the bivariate kernel and the recursive estimator, against their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import tsdensity as tsd
from tests.support import autoregression

X = autoregression(300)
Y, Z = np.linspace(-2, 2, 7)[:, None], np.linspace(-1, 1.5, 7)[:, None]


def naive(a, b, c):
    return (norm.pdf(Y, X[1:], a) * norm.pdf(Z, X[:-1], b)).sum(axis=1) / norm.pdf(Z, X[:-1], c).sum(axis=1)


def estimate(bandwidth, **options):
    return tsd.TransitionDensity(bandwidth=bandwidth, **options).fit(X)


@pytest.mark.parametrize(("c", "power"), [(0.4, 1), (0.2, 2)])
@pytest.mark.parametrize(
    ("option", "factors"),
    [
        ({"factor": lambda z: 1 + z**2}, 1 + Z**2),
        ({"factor": lambda y, z: 1 + np.tanh(y - z) ** 2}, 1 + np.tanh(Y - Z) ** 2),
        ({"recursive": (0.2, 100)}, (np.arange(1, 300) / 100) ** -0.2),
    ],
)
def test_varying_bandwidths_give_the_formula(option, factors, c, power):
    fit = estimate(tsd.Bandwidth(0.3, 0.4, c, **option))
    assert_allclose(fit.pdf(Y, Z).ravel(), naive(0.3 * factors, 0.4 * factors, c * factors**power), rtol=1e-9)
    y = np.linspace(-12, 0.5, 2000)
    assert fit.cdf(0.5, 0.2) == pytest.approx(np.trapezoid(fit.pdf(y, 0.2), y), abs=1e-3)


def test_appending_to_a_recursive_estimate_only_adds_terms():
    fit = tsd.TransitionDensity(bandwidth="recursive").fit(X[:101]).append(X[101:])
    a = fit.bandwidth.a * (np.arange(1, 300) / 100) ** (-1 / 6)
    assert_allclose(fit.pdf(Y, Z).ravel(), naive(a, a, a), rtol=1e-9)


@pytest.mark.parametrize("pointwise", [False, True])
def test_a_local_rule_beats_one_bandwidth_where_the_scale_varies(pointwise):
    process = tsd.processes.ARCH(0.1, 0.9)
    models = {
        name: tsd.TransitionDensity(bandwidth=rule)
        for name, rule in {"one": "pilot", "local": tsd.LocalPlugIn(pointwise=pointwise)}.items()
    }
    study = tsd.monte_carlo(process, models, 2000, [(0, 1.5), (1, 1.5), (-1, 1.5)], 30, intervals=0, integrated=False)
    assert study.compare()["mse_ratio"].iloc[1] < 0.8


def test_a_gaussian_bivariate_kernel_is_the_matrix_estimator():
    matrix = tsd.Bandwidth.from_matrix([[0.2, 0.1], [0.1, 0.3]])
    own = estimate(matrix, kernel=tsd.BivariateKernel(lambda u, v: np.exp(-(u * u) / 8 - v * v)))
    assert_allclose(own.pdf(Y, Z), estimate(matrix).pdf(Y, Z), rtol=1e-3)
    assert_allclose(own.quantile(0.1, Z), estimate(matrix).quantile(0.1, Z), atol=2e-3)


def test_the_spherical_kernel_is_equation_2_7():
    """With variance 1 along each axis it has the radius √6."""
    matrix = np.array([[0.2, 0.1], [0.1, 0.3]])
    gaps = np.stack([Y - X[1:], Z - X[:-1]], axis=-1)
    joint = np.maximum(1 - np.vecdot(gaps @ np.linalg.inv(matrix), gaps) / 6, 0).sum(axis=1) / (3 * np.pi * 0.05**0.5)
    marginal = (np.maximum(1 - gaps[..., 1] ** 2 / 1.8, 0) ** 1.5).sum(axis=1) * 8 / (3 * np.pi * 1.8**0.5)
    fit = estimate(tsd.Bandwidth.from_matrix(matrix), kernel=tsd.BivariateKernel())
    assert_allclose(fit.pdf(Y, Z).ravel(), joint / marginal, rtol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tsd.Bandwidth(1, factor=2), "function of z"),
        (lambda: tsd.Bandwidth(1, neighbours=3, recursive=(0.2, 9)), "one way only"),
        (lambda: estimate(tsd.Bandwidth(1, factor=lambda z: z)).pdf(0, -1), "positive"),
        (lambda: estimate("local", lags=2), "one conditioning variable"),
        (lambda: estimate("recursive", kernel="gaussian4"), "second order"),
        (lambda: estimate("plugin", kernel=tsd.BivariateKernel(), lags=2), "one number"),
        (lambda: estimate("plugin", kernel=tsd.BivariateKernel(lambda u, v: np.exp(-u * u))), "vanish"),
    ],
)
def test_bad_options_name_their_cause(call, cause):
    with pytest.raises(tsd.InputError, match=cause):
        call()
