import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from tests.support import KERNELS
from tsdensity.distributions.kernels import get_kernel

POINTS = np.array([-2.5, -1.6, -0.4, 0.0, 0.9, 2.1, 3.0])
KINKS = [0, *(sign * np.sqrt(square) for square in (3, 5, 6, 7) for sign in (-1, 1))]


def integral(function, upper=12, kinks=KINKS):
    return quad(function, -12, upper, points=[k for k in kinks if k < upper] or None, epsabs=1e-13, limit=200)[0]


@pytest.mark.parametrize("name", KERNELS)
def test_closed_forms_match_quadrature(name):
    kernel, formula = get_kernel(name), KERNELS[name]
    assert_allclose(kernel.pdf(POINTS), formula(POINTS), atol=1e-15)
    assert_allclose(kernel.cdf(POINTS), [integral(formula, u) for u in POINTS], atol=1e-12)
    assert_allclose(
        kernel.shortfall(POINTS), [integral(lambda t, u=u: (u - t) * formula(t), u) for u in POINTS], atol=1e-11
    )
    assert_allclose(
        kernel.partial_moment(POINTS, 2), [integral(lambda t: t * t * formula(t), u) for u in POINTS], atol=1e-11
    )
    assert kernel.partial_moment(np.array([np.inf]), 2) == pytest.approx(1)
    overlaps = [
        integral(lambda t, u=u: formula(t) * formula(u - t), 12, [*KINKS, *np.add(KINKS, u)]) for u in 2 * POINTS
    ]
    assert_allclose(kernel.convolution(2 * POINTS), overlaps, atol=1e-11)
    levels = np.array([0.001, 0.3, 0.9])
    assert_allclose(kernel.cdf(kernel.quantile(levels)), levels, atol=1e-6)
