import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression, pairs
from tsdensity.distributions.kernels import get_kernel

X, Y = autoregression(300), np.linspace(-2, 2, 5)


def parabola(u):
    return np.maximum(1 - u**2, 0)


@pytest.mark.parametrize(("shape", "name"), [(parabola, "epanechnikov"), (stats.norm(0, 3).pdf, "gaussian")])
def test_a_function_gives_what_the_kernel_of_its_shape_gives(shape, name):
    own, known = (tsd.TransitionDensity(kernel=kernel, bandwidth="plugin").fit(X) for kernel in (shape, name))
    own = pickle.loads(pickle.dumps(own))
    assert own.bandwidth.a == pytest.approx(known.bandwidth.a, rel=1e-6)
    for measure in (lambda f: f.cdf(Y, 0.3), lambda f: f.forecast().quantile(0.1), lambda f: f.forecast(2).var()):
        assert_allclose(measure(own), measure(known), rtol=1e-4)
    assert_allclose(own.criterion([own.bandwidth]), known.criterion([own.bandwidth]), rtol=1e-5)


@pytest.mark.parametrize(("name", "order"), [("gaussian4", 4), ("gaussian6", 6), ("epanechnikov4", 4)])
def test_the_moments_vanish_below_the_order(name, order):
    u, kernel = np.linspace(-12, 12, 200_001), get_kernel(name)
    moments = [np.trapezoid(u**power * kernel.pdf(u), u) for power in range(order + 1)]
    assert_allclose(moments[:-1], np.eye(order)[0], atol=1e-6)
    assert abs(moments[-1]) > 1
    assert kernel.roughness == pytest.approx(np.trapezoid(kernel.pdf(u) ** 2, u), rel=1e-5)


@pytest.mark.parametrize("c", [0.6, 0.4])
def test_a_higher_order_estimate_is_the_formula_and_its_forecast_is_proper(c):
    def kernel(u, h):
        return (3 - (u / h) ** 2) / 2 * stats.norm(0, h).pdf(u)

    (y, z), bandwidth = pairs(X, [1]), tsd.Bandwidth(0.5, 0.6, c)
    fit = tsd.TransitionDensity(kernel="gaussian4", bandwidth=bandwidth).fit(X)
    assert_allclose(fit.pdf(Y, 1), kernel(Y[:, None] - y, 0.5) @ kernel(z[:, 0] - 1, 0.6) / kernel(z - 1, c).sum())
    assert fit.cdf(fit.quantile(0.3, 1), 1) == pytest.approx(0.3)
    assert_allclose(fit.forecast(2).cdf(Y), tsd.TransitionDensity(bandwidth=bandwidth).fit(X).forecast(2).cdf(Y))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": lambda u: np.exp(-((u - 1) ** 2))}, "symmetric"),
        ({"kernel": lambda u: 1 / (1 + u**2)}, "vanish"),
        ({"kernel": lambda u: 1.0}, "for each"),
        ({"kernel": "gaussian4", "method": "ll"}, "method='nw'"),
    ],
)
def test_what_is_no_kernel_is_refused(settings, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.TransitionDensity(**settings)
