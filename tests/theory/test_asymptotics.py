import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import tsdensity as tsd
from tests.support import KERNELS
from tsdensity import processes, theory

R = 1 / (2 * np.sqrt(np.pi))
Y = np.array([-1.0, 0.0, 0.7, 2.0])


def unit_ar(rho, sigma=1.0, mean=0.0):
    return processes.AR(rho, sigma * np.sqrt(1 - rho**2), mean=mean)


@pytest.mark.parametrize(("rho", "sigma", "mean"), [(0, 1, 0), (0.5, 1e-3, 0), (-0.99, 50, 1e4)])
def test_the_constants_match_their_gaussian_forms_in_any_units(rho, sigma, mean):
    process, w = unit_ar(rho, sigma, mean), 1 - rho**2
    at, bell = (process, mean + sigma * np.sqrt(w) * Y, mean), np.exp(-(Y**2) / 2)
    assert_allclose(theory.b1(*at), ((1 + rho**2) * Y**2 - 2) * bell / np.sqrt(8 * np.pi * w**3) / sigma**3, 1e-5)
    assert_allclose(theory.b2(*at), -bell / np.sqrt(8 * np.pi * w) / sigma**3, 1e-5)
    assert_allclose(theory.v1(*at), R * bell**2 / (np.sqrt(2 * np.pi) * sigma * w))
    assert_allclose(theory.v2(*at), R**2 * bell / np.sqrt(w))


@pytest.mark.parametrize("kernel", KERNELS)
def test_lemma_2_and_theorem_3_for_every_kernel(kernel):
    process, shape, (a, c, n) = unit_ar(0.5), KERNELS[kernel], (0.3, 0.09, 500)
    g, f = stats.norm(0.15, 0.75**0.5).pdf(Y), stats.norm.pdf(0.3)
    u = np.linspace(-9, 9, 600_001)
    r, shared = np.trapezoid(shape(u) ** 2, u), np.trapezoid(shape(u) * shape(a * u / c), u)
    v1, v2, v3 = r * g**2 / f, r**2 * g / f, 2 * g**2 * shared / f
    at, roussas = (process, Y, 0.3), tsd.Bandwidth(a, c=c)
    assert_allclose(theory.v3(*at, a, c, kernel), v3, 1e-4)
    assert_allclose(theory.variance(*at, n, roussas, kernel=kernel), (v1 - v3) / (n * c) + v2 / (n * a**2), 1e-4)
    assert_allclose(theory.variance(*at, n, a, kernel=kernel), v2 / (n * a**2) - v1 / (n * a), 1e-4)
    assert_allclose(theory.variance(*at, n, roussas, False, kernel=kernel), (v1 + v2) / (n * a**2), 1e-4)
    assert_allclose(theory.variance(*at, n, a, False, kernel=kernel), v2 / (n * a**2), 1e-4)
    for ratio, limit in {0: v1, 0.5: v1 + v2 / 2, 1: v1 + v2, 4: v1 / 4 + v2, np.inf: v2}.items():
        assert_allclose(theory.limit_variance(*at, ratio, kernel), limit, 1e-4)


@pytest.mark.parametrize("widths", [(0.01, 0.01, 0.01, 0), (0.01, 0.01, 1e-4, 0), (0.01, 0.02, 0.015, 0.7)])
def test_the_bias_is_the_first_term_of_the_exact_one(widths):
    process, (a, b, c, shear) = unit_ar(0.5), widths
    kernel = np.array([[a**2 + (shear * b) ** 2, shear * b**2], [shear * b**2, b**2]])
    top = stats.multivariate_normal([0, 0], kernel + np.array([[1, 0.5], [0.5, 1]])).pdf([[y, 0.3] for y in Y])
    bottom, bandwidth = stats.norm(0, np.hypot(1, c)).pdf(0.3), tsd.Bandwidth(*widths)
    assert_allclose(np.divide(*theory.gaussian_expectations(process, Y, 0.3, bandwidth)), top / bottom)
    assert_allclose(theory.bias(process, Y, 0.3, bandwidth), top / bottom - process.transition_pdf(Y, 0.3), 5e-3)


def test_the_exact_expectations():
    assert_allclose(theory.gaussian_expectations(unit_ar(0.5), 0.7, 0.3, 0.4), [0.12310266, 0.35631445], atol=1e-8)


@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
def test_the_bias_and_variance_with_two_lags(method):
    slopes, z, b = np.array([0.5, 0.2]), np.array([1.0, -0.5]), np.array([0.3, 0.4])
    process, t = processes.AR(slopes), Y - slopes @ z
    state = np.array([[1, 0.625], [0.625, 1]]) / (1 - 0.5 * 0.625 - 0.2 * 0.5125)
    g, design = stats.norm.pdf(t), (method == "nw") * -np.linalg.solve(state, z)
    bias = (0.2**2 + b**2 @ slopes**2) * (t**2 - 1) * g / 2 + (b**2 * slopes) @ design * t * g
    variance = R**3 * g / (900 * 0.2 * b.prod() * stats.multivariate_normal(cov=state).pdf(z))
    settings = {"bandwidth": tsd.Bandwidth(0.2, b), "method": method, "lags": 2}
    assert_allclose(theory.bias(process, Y, z, **settings), bias, 1e-5)
    assert_allclose(theory.variance(process, Y, z, 900, refined=False, **settings), variance)
    assert_allclose(theory.amse(process, Y, z, 900, **settings), bias**2 + variance, 1e-5)


@pytest.mark.parametrize(
    ("rho", "equal", "roussas"), [(0, 1.111499, 1.004698), (0.5, 0.915267, 0.906685), (0.9, 0.456559, 0.543724)]
)
def test_the_optimal_bandwidths_are_the_gaussian_rules(rho, equal, roussas):
    process = unit_ar(rho, sigma=3)
    assert theory.optimal_bandwidth(process, 0, 64).a == pytest.approx(equal * 3 / 2, rel=2e-6)
    widths = theory.optimal_bandwidth(process, 0, 64, case="roussas")
    assert (widths.a, widths.c) == pytest.approx((roussas * 3 / 2, widths.a**2 / 3), rel=2e-6)


def test_the_optimal_bandwidths_minimise_the_errors():
    process, z, settings = processes.ARCH(), [0.5, 0.2], {"lags": 2, "kernel": "biweight", "method": "ll"}
    factors = np.array([0.97, 1, 1.03])
    a, pointwise = (theory.optimal_bandwidth(process, z, 900, y, **settings).a for y in (None, 0.1))
    assert np.argmin([theory.aimse(process, z, 900, width, **settings) for width in a * factors]) == 1
    assert np.argmin([theory.amse(process, 0.1, z, 900, width, **settings) for width in pointwise * factors]) == 1
    y = np.linspace(-7, 7, 281)
    integral = integrate.simpson(theory.amse(process, y, z, 900, a, **settings), x=y)
    assert theory.aimse(process, z, 900, a, **settings) == pytest.approx(integral, rel=1e-6)


def test_only_the_equal_case_is_independent_across_y():
    process, apart, g = processes.IID(), ~np.eye(4, dtype=bool), stats.norm.pdf(Y)
    assert not theory.covariance(process, Y, 0, 100, 0.1, refined=False)[apart].any()
    roussas = theory.covariance(process, Y, 0, 100, tsd.Bandwidth(0.1, c=0.01), refined=False)
    assert_allclose(roussas[apart], R * np.outer(g, g)[apart] / stats.norm.pdf(0))
    assert_allclose(np.diag(theory.covariance(process, Y, 0, 100, 0.1)), theory.variance(process, Y, 0, 100, 0.1))


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.bias(processes.ThresholdAR(), -1, 0, 0.2),
        lambda: theory.variance(processes.AR(), 0, 0, 100, 1.0),
        lambda: theory.v2(processes.CoxIngersollRoss(), 1, -1),
    ],
)
def test_what_the_theory_leaves_undefined_is_nan_with_a_warning(call):
    with pytest.warns(tsd.UndefinedEstimateWarning):
        assert np.isnan(call())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.b1("ar", 0, 0), "not a process"),
        (lambda: theory.b1(processes.AR(), [0, 1], [0, 1, 2]), "broadcast"),
        (lambda: theory.bias(processes.GARCH(), 0, [0, 0], 0.2, lags=2), "not known"),
        (lambda: theory.bias(processes.AR(), 0, 0, tsd.Bandwidth(0.2, c=0.1), method="ll"), "denominator"),
        (lambda: theory.variance(processes.AR(), 0, 0, 0, 0.2), "n must"),
        (lambda: theory.optimal_bandwidth(processes.IID(), 0, 100, y=1), "bias is zero"),
        (lambda: theory.gaussian_expectations(processes.AR(df=5), 0, 0, 0.2), "Gaussian"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(tsd.InputError, match=message):
        call()
