import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.plots.drawn import AWKWARD, band, entries, line
from tests.support import autoregression

X = pd.Series(autoregression(200), name=AWKWARD)
FIT = tsd.TransitionDensity().fit(X)


def test_the_stack_holds_the_estimate_at_each_state(ax):
    FIT.plot(ax, z=[-1, 1])
    curves = [each.get_data() for each in ax.lines]
    ratios = np.hstack([(height - row) / FIT.pdf(y, 2 * row - 1) for row, (y, height) in enumerate(curves)])
    assert_allclose(ratios, ratios[0], rtol=1e-5)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["-1", "1"]


def test_the_other_variables_follow_the_one_that_moves(ax):
    fit = tsd.TransitionDensity(lags=2).fit(X)
    fit.plot_regions(ax, z=[1.5], variable="lag 2")
    first = np.polyval(np.polyfit(X[:-2], X[1:-1], 1), 1.5)
    modes = fit.given([first, 1.5]).modes().sort_values("density")
    assert_allclose(line(ax, "Mode")[:, 0], [1.5, modes["mode"].iloc[-1]], atol=1e-4)


@pytest.mark.parametrize(("is_band", "name"), [(True, "90% band"), (False, "90% at each value")])
def test_the_band_is_that_of_inference(ax, is_band, name):
    FIT.plot_band(ax, 0.5, coverage=0.9, band=is_band)
    y, *edges = band(ax, name)
    table = FIT.inference(y, 0.5, 0.9, band=is_band)
    assert_allclose([*edges, line(ax, "Estimate")[1]], table[["lower", "upper", "density"]].T)


def test_a_sparse_state_has_no_band(ax):
    with pytest.warns(tsd.TsdensityWarning):
        FIT.plot_band(ax, X.max() + 0.5)
    assert entries(ax) == ["Estimate"]


def test_the_surface_is_lowest_where_cross_validation_ends(ax):
    chosen = tsd.TransitionDensity(bandwidth="cv_ls").fit(X).bandwidth
    tsd.TransitionDensity(bandwidth=tsd.Bandwidth(2 * chosen.a, chosen.b / 2)).fit(X).plot_criterion(ax, points=5)
    assert_allclose(line(ax, "Lowest on the grid")[:, 0], [chosen.a, chosen.b])
    assert_allclose(line(ax, "The fit's bandwidths")[:, 0], [2 * chosen.a, chosen.b / 2])


def test_pairs_are_drawn_across_their_range(ax):
    tsd.TransitionDensity().fit_pairs(X, pd.Series(np.linspace(0, 10, 200), name=AWKWARD)).plot(ax)
    assert (ax.get_title(), ax.get_yticklabels()[0].get_text(), len(ax.lines)) == ("Conditional densities", "0.5", 19)


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("plot", {"variable": "lag 2"}, "lag 1"),
        ("plot", {"z": []}, "flat list"),
        ("plot_band", {"z": [0, 1]}, "one state"),
    ],
)
def test_bad_states_are_refused(ax, method, options, cause):
    with pytest.raises(tsd.InputError, match=cause):
        getattr(FIT, method)(ax, **options)
