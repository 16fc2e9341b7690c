import numpy as np

from tsdensity.plots.timeline import draw_series


def test_a_long_line_keeps_its_ends_its_extremes_and_its_gaps(ax):
    y = np.random.default_rng(0).standard_normal(1_000_003)
    y[[1234, 777_777]], y[400_000:450_000] = (9, -9), np.nan
    draw_series(ax, np.arange(len(y)), y)
    x, shown = ax.lines[0].get_data()
    assert len(x) < 4_000
    assert {0, 1234, 777_777, len(y) - 1} <= set(x)
    np.testing.assert_array_equal(shown, y[x])
    assert np.isnan(shown).any()


def test_a_value_between_two_gaps_gets_a_dot(ax):
    draw_series(ax, np.arange(6), np.array([1, 2, np.nan, 3, np.nan, 4]))
    assert np.flatnonzero(ax.lines[0].get_markevery()).tolist() == [3, 5]
