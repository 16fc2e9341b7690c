import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, poisson

import tsdensity as tsd
from tests.distributions.cases import CASES
from tests.plots.drawn import AWKWARD, artist, band, entries, line
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture


def normals(means, scales=1.0, index=None):
    """A row for each entry of `means`: an even mixture of normals at its values."""
    centres = np.array(means, dtype=float).reshape(len(means), -1)
    shape = Mixture(GAUSSIAN, np.full(centres.shape, 1 / centres.shape[1]), centres, centres * 0 + np.c_[scales])
    return tsd.Predictive(shape, pd.Index(centres[:, 0] if index is None else index), AWKWARD)


def test_a_single_row_is_its_density_with_its_intervals_shaded(ax):
    normals([3]).plot(ax)
    y, density = line(ax, "Density")
    assert_allclose(density, norm.pdf(y, 3))
    assert_allclose(band(ax, "80% interval")[0, [0, -1]], norm.interval(0.8, 3), rtol=1e-6)


def test_a_narrow_density_keeps_its_peak_beside_a_wide_one(ax):
    normals([1, 0], [1e-4, 50], [AWKWARD, "wide"]).plot(ax)
    assert ax.lines[0].get_ydata().max() == pytest.approx(norm.pdf(0, scale=1e-4), rel=1e-3)
    assert entries(ax) == [AWKWARD, "wide"]


@pytest.mark.parametrize(("zero", "shown"), [(0.4, "40%"), (0.9999, "99.99%")])
def test_a_point_mass_is_a_stem_and_no_part_of_the_curve(ax, zero, shown):
    tsd.Predictive(Inflated(normals([1]).distribution, np.array([[zero]]), np.zeros((1, 1))), pd.RangeIndex(1)).plot(ax)
    y, density = line(ax, "Density")
    assert_allclose(density, (1 - zero) * norm.pdf(y, 1))
    assert np.trapezoid(density, y) == pytest.approx(1 - zero, rel=0.01)
    assert_allclose(line(ax, f"P(0) = {shown}"), [[0, 0], [0, zero]])


def test_many_states_are_stacked_on_one_scale(ax):
    normals(np.arange(49), 1 + np.arange(49) / 48).plot(ax)
    peaks = np.array([each.get_xydata()[each.get_ydata().argmax()] for each in ax.lines])
    assert_allclose(peaks[:, 0], np.arange(0, 49, 2), atol=1e-4)
    areas = (peaks[:, 1] - np.arange(25)) * (1 + np.arange(25) / 24)
    assert_allclose(areas, areas[0])
    assert "25 of 49" in ax.get_title()


def test_a_region_has_a_bar_for_each_interval(ax):
    normals([[0, 0, 20], [7, 7, 7]]).plot(ax, "regions", coverage=0.9)
    bars = [(bar.get_center()[0], bar.get_y(), bar.get_y() + bar.get_height()) for bar in artist(ax, "90% region")]
    (_, low, high), (_, other_low, other_high), last = bars
    assert 2 * (norm.cdf(high) - norm.cdf(low)) + norm.cdf(other_high, 20) - norm.cdf(other_low, 20) == pytest.approx(
        2.7
    )
    assert_allclose(last, [7, *norm.interval(0.9, 7)], atol=0.01)
    assert_allclose(line(ax, "Mode"), [[0, 7], [0, 7]], atol=1e-3)


@pytest.mark.parametrize("kind", ["fan", "density", "stacked", "regions"])
def test_labels_that_look_like_formulas_are_text(ax, kind):
    normals([1, 2], index=pd.Index([AWKWARD, "$^$"], name=AWKWARD)).plot(ax, kind)
    ticks = [text.get_text() for text in (*ax.get_xticklabels(), *ax.get_yticklabels())]
    assert "$^$" in (entries(ax) if kind == "density" else ticks)


def test_a_few_counts_are_bars_and_many_are_a_curve(ax):
    tsd.Predictive.from_scipy(poisson(3)).plot(ax)
    values, heights = np.transpose([(bar.get_center()[0], bar.get_height()) for bar in artist(ax, "Probability")])
    assert_allclose([values, heights], [range(10), poisson.pmf(range(10), 3)], atol=1e-12)
    assert_allclose([bar.get_center()[0] for bar in artist(ax, "50% interval")], [2, 3, 4])
    ax.clear()
    many = Inflated(tsd.Predictive.from_scipy(poisson(1e6)).distribution, np.array([[0.2]]), np.array([[999e3]]))
    tsd.Predictive(many, pd.RangeIndex(1)).plot(ax)
    y, heights = line(ax, "Probability")
    assert_allclose(heights, 0.8 * norm.pdf(y, 1e6, 1e3), rtol=0.01)
    assert_allclose(line(ax, "P(999,000) = 20%")[0], 999e3)


def test_a_constant_is_a_full_stem_and_a_line_among_regions(ax):
    constant = tsd.Predictive.from_samples([2.5, 2.5])
    constant.plot(ax)
    assert_allclose(line(ax, "P(2.5) = 100%"), [[2.5, 2.5], [0, 1]])
    ax.clear()
    constant.plot(ax, "regions", coverage=0.9)
    assert_allclose(ax.collections[0].get_segments()[0][:, 1], 2.5)


@pytest.mark.parametrize("kind", ["fan", "density", "stacked", "regions"])
def test_unlike_rows_share_a_plot(ax, kind):
    rows = [CASES[name][0] for name in ("constant", "inflated", "small counts", "inflated large counts")]
    tsd.Predictive(tsd.Predictive.concat(rows).distribution, pd.RangeIndex(4)).plot(ax, kind)
    low, high = ax.get_xlim() if kind in ("density", "stacked") else ax.get_ylim()
    assert low <= 0 < 1200 < high < 2000
