"""Compiled quantiles and smoothing, against scipy and the array code."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from tests.distributions.test_many_rows import mixture
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.partitioned import Stacked, stack
from tsdensity.distributions.roots import invert
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.smoothing import smooth_draws
from tsdensity.distributions.vectorised import decay, mills

LEVELS = np.array([[0.5, 1e-6, 0.99, 0.01, 0.3, 0.3, 0.7, 1 - 1e-6]])


def test_the_elementary_functions_have_thirteen_digits():
    x = np.linspace(0, 100, 1001)
    assert_allclose([decay(each) for each in x], np.exp(-x), rtol=1e-13)
    assert_allclose([mills(each) for each in x / 4], special.erfcx(x / 4 / np.sqrt(2)) / 2, rtol=2e-13)


@pytest.mark.parametrize("bounds", [Bounds(), Bounds(0, np.inf), Bounds(-np.inf, 3), Bounds(1, 2.5)])
@pytest.mark.parametrize("components", [2, 20, 300])
def test_compiled_quantiles_are_those_of_the_array_search(bounds, components):
    rows = bounds.confine(mixture(25, components))
    assert_allclose(rows.compiled_quantile(LEVELS), invert(rows, LEVELS), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_the_compiled_search_itself_reaches_far_tails_in_any_unit(unit):
    plain, p = mixture(20, 30), np.array([[1e-60, 1e-12, 0.4]])
    rows = Mixture(GAUSSIAN, plain.weights, unit * plain.centres, unit * plain.scales)
    u = (rows.roots(p)[:, None] - rows.centres[..., None]) / rows.scales[..., None]
    assert_allclose((rows.weights[..., None] * special.ndtr(u)).sum(axis=1) / p, 1, rtol=1e-9)


def test_a_level_in_a_gap_or_beyond_reach_is_left_to_the_array_search():
    rows = Mixture(GAUSSIAN, np.array([[0.5, 0.5]]), np.array([[0.0, 100]]), np.ones((1, 2)))
    p = np.array([[0.25, 0.5, 1e-200]])
    assert np.isnan(rows.roots(p)).tolist() == [[False, True, True]]
    assert_allclose(rows.compiled_quantile(p), invert(rows, p))


def test_stacked_rows_of_several_kinds_keep_their_own_quantiles():
    wraps = [
        lambda rows: rows,
        Bounds(0, np.inf).confine,
        Bounds(-1, np.inf).confine,
        lambda rows: Inflated(Rounded(rows), np.array([[0.2]]), np.zeros((1, 1))),
    ]
    parts = [wraps[k % 4](mixture(1, 200 if k == 4 else 5 + k, k)) for k in range(14)]
    whole, p = stack([stack(parts[:6]), stack(parts[6:])]), np.random.default_rng(0).random((14, 3))
    assert isinstance(whole, Stacked)
    for method in ("quantile", "expected_shortfall"):
        expected = np.vstack([getattr(part, method)(p[[k]]) for k, part in enumerate(parts)])
        assert_allclose(getattr(whole, method)(p), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=10_000),
        lambda rng: rng.standard_cauchy(2_000),
        lambda rng: rng.lognormal(0, 3, 101),
        lambda rng: rng.poisson(2, 1_000),
        lambda rng: np.append(rng.normal(size=999), 1e9),
        lambda rng: np.full(100, 3.0),
    ],
)
def test_compiled_smoothing_is_that_on_arrays(draw):
    draws = draw(np.random.default_rng(0))
    found, expected = smooth_draws(draws), smooth_draws(draws, compiled=False)
    assert_allclose(found.quantile(LEVELS), expected.quantile(LEVELS), rtol=1e-8, atol=1e-9)
    assert_allclose(found.mean().item(), draws.mean(), rtol=1e-9)


def test_small_kernel_forecasts_do_not_load_numba():
    script = (
        "import sys, numpy, tsdensity; x = numpy.random.default_rng(0).normal(size=300)\n"
        "for lags in 1, 2: tsdensity.TransitionDensity(lags=lags).fit(x).forecast(10).to_frame()\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
