"""The quick ways through many rows agree with a row at a time."""

import numpy as np
import pytest
import scoringrules
from numpy.testing import assert_allclose
from scipy import stats

from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.partitioned import Stacked, stack
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.scipy_laws import from_scipy
from tsdensity.distributions.transformed import location_scale

POINTS, LEVELS = np.array([[-1.0, 0, 2, 3.3]]), np.array([[0.01, 0.6]])


def mixture(rows, components, seed=0):
    rng = np.random.default_rng(seed)
    shape = rows, components
    weights, scales = rng.dirichlet(np.ones(components), rows), rng.uniform(0.05, 1, shape)
    return Mixture(GAUSSIAN, weights, rng.normal(2, 3, shape), scales, rng.normal(size=(rows, 1)))


def assert_same(found, expected):
    for method in ("logpdf", "cdf", "sf", "shortfall", "crps"):
        assert_allclose(getattr(found, method)(POINTS), getattr(expected, method)(POINTS), rtol=1e-5, atol=1e-9)
    assert_allclose(found.expected_shortfall(LEVELS), expected.expected_shortfall(LEVELS), rtol=1e-6, atol=1e-9)
    assert_allclose(found.var(), expected.var(), rtol=1e-6)


def test_compiled_sums_are_precise_in_the_far_tails():
    rows, y = mixture(150, 30), np.array([[-25, -9, 0.5, 12, 30, np.inf, np.nan]])
    laws = stats.norm((rows.centres + rows.shift)[..., None], rows.scales[..., None])
    for method in ("cdf", "sf"):
        expected = (rows.weights[..., None] * getattr(laws, method)(y)).sum(axis=1)
        assert_allclose(getattr(rows, method)(y), expected, rtol=1e-10, atol=1e-300)
    expected = scoringrules.crps_mixnorm(
        np.ones(150), rows.centres + rows.shift, rows.scales, rows.weights, backend="numpy"
    )
    assert_allclose(rows.crps(np.ones((1, 1)))[:, 0], expected, rtol=1e-10)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: rows,
        Bounds(-1.5, np.inf).confine,
        lambda rows: Inflated(Rounded(rows), np.array([[0.2]]), np.zeros((1, 1))),
    ],
)
def test_rows_of_different_widths_join_into_one_table(wrap):
    parts = [wrap(mixture(1, width, width)) for width in (3, 1, 7)]
    assert not isinstance(stack(parts), Stacked)
    assert_same(stack(parts), Stacked(tuple((np.array([k]), part) for k, part in enumerate(parts))))


def test_a_shared_shape_is_the_family_with_its_location_and_scale():
    location, scale = np.array([0.5, -2]), np.array([2, 0.7])
    rows = location_scale(from_scipy(stats.gumbel_r(), 1), location[:, None], scale[:, None])
    assert_same(rows, from_scipy(stats.gumbel_r(location, scale), 2))
    assert_same(rows.negated(), from_scipy(stats.gumbel_l(-location, scale), 2))


def test_quantiles_of_many_rows_on_a_lattice_solve_the_plain_sum():
    rng, centres, p = np.random.default_rng(0), 0.5 * np.arange(300.0)[None], np.array([[1e-7, 0.02, 0.5, 0.999]])
    weights = rng.dirichlet(np.full(300, 0.05), 40)
    roots = Mixture(GAUSSIAN, weights, centres, np.ones((1, 1))).quantile(p)
    assert_allclose(np.vecdot(weights[:, None], stats.norm.cdf(roots[..., None] - centres)) / p, 1, rtol=1e-7)
