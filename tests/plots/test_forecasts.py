import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.plots.drawn import AWKWARD, line
from tests.support import autoregression

FIT = tsd.TransitionDensity().fit(pd.Series(autoregression(120), name=AWKWARD))
WIDE = pd.DataFrame({name: autoregression(60, seed=k) for k, name in enumerate([AWKWARD, *"abcdefghijklm"])})


@pytest.mark.parametrize(
    ("rows", "title"),
    [
        (lambda: FIT.forecast(2), "Forecast from 119"),
        (FIT.forecast, "Density for step 120"),
        (lambda: FIT.given(0.5), "Density at lag 1 = 0.5"),
        (lambda: FIT.given([0, 1]), "Predictive densities"),
        (lambda: tsd.backtest(tsd.GaussianAR(1), WIDE["a"]).forecasts, "Forecasts"),
    ],
)
def test_the_picture_suits_the_rows(ax, rows, title):
    assert rows().plot(ax).get_title() == title


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"kind": "pie"}, "fan, density"), ({"coverage": 90}, "0.9 for 90"), ({"history": -1}, "history")],
)
def test_bad_options_are_named(ax, options, cause):
    with pytest.raises(tsd.InputError, match=cause):
        FIT.forecast(2).plot(ax, **options)


def test_no_rows_and_no_axes_are_refused():
    with pytest.raises(tsd.InputError, match="no rows"):
        FIT.forecast().iloc[:0].plot()
    with pytest.raises(tsd.InputError, match="by name"):
        FIT.forecast(2).plot("fan")


def test_plotting_leaves_matplotlibs_settings_alone():
    before = dict(matplotlib.rcParams)
    figure = FIT.forecast(2).plot().figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)
    assert dict(matplotlib.rcParams) == before


def test_a_panel_has_a_fan_for_each_series():
    panel = tsd.forecast_panel(WIDE, 2, tsd.GaussianAR(1))
    assert panel.plot(figure=Figure()).get_suptitle() == "The first 12 of 14 series"
    figure = panel.plot(["m", AWKWARD], Figure((9, 3), layout="constrained"), history=5)
    figure.draw_without_rendering()
    assert_allclose([line(ax, "History")[1] for ax in figure.axes], WIDE[["m", AWKWARD]][-5:].T)
    assert figure.get_size_inches().tolist() == [9, 3]


@pytest.mark.parametrize(
    "result",
    [
        lambda: FIT,
        lambda: FIT.forecast(12),
        lambda: tsd.TransitionDensity().fit_pairs(WIDE["a"], WIDE[[AWKWARD]]),
        lambda: tsd.backtest(tsd.GaussianAR(1), WIDE[AWKWARD]),
        lambda: tsd.forecast_panel(WIDE[[AWKWARD]], 2, tsd.GaussianAR(1)),
        lambda: tsd.backtest_panel(WIDE[[AWKWARD]], model=tsd.GaussianAR(1)),
    ],
)
def test_a_notebook_gets_a_table_in_which_names_are_text(result):
    html = result()._repr_html_()
    assert all(part in html for part in ("<table", r"_US$ \per A$ &lt;b&gt;&amp;", "mathjax_ignore"))
    assert "<b>" not in html
