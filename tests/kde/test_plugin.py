import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_toeplitz
from statsmodels.tsa.stattools import acovf

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import METHODS


def select(rule, rho, sigma=1.0, n=64):
    reference = GaussianReference(np.full(2, sigma), np.array([[1, rho], [rho, 1]]))
    pairs = Transitions(np.zeros(n), np.zeros((n, 1)), np.arange(n))
    return rule.select(Problem(pairs, reference, GAUSSIAN, METHODS["nw"])).bandwidth


@pytest.mark.parametrize(
    ("rule", "constants"),
    [
        (tsd.PlugIn(), [1.111499, 0.915267, 0.456559]),
        (tsd.PlugIn("roussas"), [1.004698, 0.906685, 0.543724]),
        (tsd.PlugIn(printed=True), [0.72486, 0.68178, 0.46921]),
        (tsd.PlugIn(independent=True), [1.111499] * 3),
    ],
)
def test_constants_derived_symbolically(rule, constants):
    found = [select(rule, rho, sigma=3).a * 64 ** (1 / 6) / 3 for rho in (0, 0.5, 0.9)]
    assert_allclose(found, constants, atol=5e-6 if rule.printed else 5e-7)


def test_roussas_denominator_is_in_the_units_of_the_data():
    bandwidth = select(tsd.PlugIn("roussas"), 0.5, sigma=100)
    assert bandwidth.c == pytest.approx(bandwidth.a**2 / 100)


def test_printed_roussas_rule_is_the_formula_of_the_paper():
    r, w = 1 / (2 * np.sqrt(np.pi)), 0.75
    top = 8 * np.sqrt(4 * np.pi) * 7**5 * w**2.5 * (np.sqrt(2 * np.pi) * r**2 + r / np.sqrt(2 * w))
    bandwidth = select(tsd.PlugIn("roussas", printed=True), 0.5, sigma=7)
    assert bandwidth.a == pytest.approx((top / (64 * (3 / 16 - 0.5 + 11))) ** (1 / 6))
    assert bandwidth.c == pytest.approx(bandwidth.a**2)


def test_rule_for_two_lags_uses_the_yule_walker_fit():
    x = autoregression(500, [0.5, 0.3])
    gamma = acovf(x, nlag=2) * 500 / 499
    slopes = solve_toeplitz(gamma[:2], gamma[1:])
    s, volume = np.sqrt(gamma[0] - slopes @ gamma[1:]), gamma[0] ** 2 - gamma[1] ** 2
    top = 8 * np.sqrt(np.pi) * 3 * (2 * np.sqrt(np.pi)) ** -3 * s**5 * 2 * np.pi * np.sqrt(volume)
    bandwidth = tsd.TransitionDensity(lags=2).fit(x).bandwidth
    assert bandwidth.a == pytest.approx((top / (3 * 498 * (1 + slopes @ slopes) ** 2)) ** (1 / 7))
    assert bandwidth.b == (bandwidth.a, bandwidth.a)
