"""Tables of quantiles: how they are read from draws, and the smooth distributions that they make."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.distributions.test_many_rows import mixture
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.partitioned import Stacked, stack
from tsdensity.distributions.quantile_table import LEVELS
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.spline import spline
from tsdensity.distributions.tabulation import sample_quantile, spread_over_cells, tabulate

USUAL = np.array([[0.01, 0.1, 0.5, 0.9, 0.99]])


@pytest.mark.parametrize("law", [stats.norm(3, 2), stats.t(5), stats.gamma(3), stats.beta(2, 4)])
def test_a_laws_quantiles_give_its_density_and_its_moments(law):
    rows, y = spline(law.ppf(LEVELS)[None], *law.support()), law.ppf(USUAL)
    assert_allclose(rows.cdf(y), USUAL, rtol=0.01)
    assert_allclose(rows.pdf(y), law.pdf(y), rtol=0.01)
    assert_allclose([rows.mean().item(), rows.var().item()], law.stats(), rtol=0.01, atol=1e-9)


def test_limits_hold_all_the_mass_and_a_wild_outcome_has_a_density():
    rows = spline(stats.norm.ppf(LEVELS)[None], -1, 50)
    assert rows.cdf(np.array([[-1.0, 50]])).tolist() == [[0, 1]]
    assert np.isfinite(rows.logpdf(np.array([[-1.5, 49, 51]]))).tolist() == [[False, True, False]]


def test_sample_quantiles_are_hazens():
    draws = np.sort(np.random.default_rng(0).standard_normal((2, 300)))
    found = [[sample_quantile(row, count, p) for p in LEVELS] for row, count in zip(draws, (300, 100), strict=True)]
    assert_allclose(found, [np.quantile(row, LEVELS, method="hazen") for row in (draws[0], draws[1, :100])])


@pytest.mark.parametrize("law", [stats.norm(), stats.t(5), stats.expon(), stats.uniform()])
def test_a_table_from_draws_errs_no_more_than_their_own_quantiles(law):
    draws, inside = law.rvs((200, 2000), random_state=0), (LEVELS > 0.005) & (LEVELS < 0.995)
    errors = law.cdf(tabulate(draws)[:, inside]) - LEVELS[inside]
    assert (np.mean(errors**2, axis=0) < 1.3 * (LEVELS * (1 - LEVELS))[inside] / 2000).all()


def test_tails_go_on_beyond_the_draws_and_a_gap_stays_empty():
    rng = np.random.default_rng(0)
    assert_allclose(np.median(tabulate(rng.standard_normal((50, 500)))[:, -7]), 4, atol=0.6)
    apart = spline(tabulate(rng.standard_normal((1, 10_000)) + 100 * (rng.random(10_000) < 0.3)))
    assert np.diff(apart.cdf(np.array([[10.0, 90]]))).item() < 0.07


def test_equal_counts_are_spread_evenly_over_their_cell():
    found = spread_over_cells(np.array([[5.0, 0, 1, 5, 0, 5, 5]]))
    assert_allclose(found, [[-0.25, 0.25, 1, 4.625, 4.875, 5.125, 5.375]])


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


def test_small_kernel_forecasts_do_not_load_numba():
    script = (
        "import sys, numpy, tsdensity; x = numpy.random.default_rng(0).normal(size=300)\n"
        "tsdensity.TransitionDensity().fit(x).forecast(10).to_frame()\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_a_quantile_is_the_first_crossing_where_the_cdf_also_falls():
    model = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(2, 8), kernel="gaussian4")
    fit, y = model.fit(tsd.datasets.load("sunspots")), np.linspace(0, 200, 4001)
    assert fit.quantile(0.25, 150) == pytest.approx(y[np.argmax(fit.cdf(y, 150) >= 0.25)], abs=0.05)
