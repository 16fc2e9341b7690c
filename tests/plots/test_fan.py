import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.plots.drawn import AWKWARD, artist, band, entries, line
from tests.support import autoregression

X = pd.Series(autoregression(300), pd.date_range("2020-01-01", periods=300), name=AWKWARD)


def day(text):
    return date2num(np.datetime64(text))


def forecast(x=X, **options):
    return tsd.GaussianAR(1).fit(x).forecast(5, **options)


def test_the_fan_opens_from_the_end_of_the_history(ax):
    result = forecast()
    assert result.plot(ax, coverage=0.8, history=30) is ax
    assert_allclose(line(ax, "History"), [date2num(X.index[-30:]), X[-30:]])
    x, *edges = band(ax, "80% interval")
    assert_allclose(x, date2num(pd.date_range(X.index[-1], periods=6)))
    assert_allclose(np.transpose(edges), [[X.iloc[-1]] * 2, *result.quantile([0.1, 0.9]).to_numpy()])
    assert_allclose(line(ax, "Median")[1, 1:], result.median())
    assert ax.get_ylabel().endswith(AWKWARD)


def test_the_history_survives_selection_and_pickling(ax):
    result = forecast()
    pickle.loads(pickle.dumps(result.iloc[[4, 2]])).plot(ax)
    assert_allclose(line(ax, "History")[1], X[-40:])
    assert_allclose(line(ax, "Median"), [date2num(result.index[[2, 4]]), result.median().iloc[[2, 4]]])


def test_a_forecast_does_not_carry_the_whole_history():
    origin = forecast(autoregression(50_000)).origin
    assert len(pickle.dumps(origin)) < 5_000
    assert origin.values.base is None


def test_a_cumulative_fan_follows_the_running_sum_back_to_the_last_gap(ax):
    forecast(X.drop(X.index[-10]), cumulative=True).plot(ax)
    shown, total = line(ax, "History")[1], X.cumsum()
    assert_allclose(shown[-10:], total[-10:] - total.iloc[-1], atol=1e-12)
    assert np.isnan(shown[:-10]).all()
    assert band(ax, "95% interval")[1:, 0].tolist() == [0, 0]


def test_one_step_is_a_bar(ax):
    first = forecast().iloc[0]
    first.plot(ax, "fan")
    assert_allclose(artist(ax, "50% interval").get_segments()[0][:, 1], first.quantile([0.25, 0.75]).iloc[0])


@pytest.mark.parametrize(
    ("index", "origin", "first", "axis"),
    [
        (pd.RangeIndex(300), 299, 300, "Step"),
        (pd.period_range(end="2019Q4", periods=300, freq="Q"), day("2019-10-01"), day("2020-01-01"), ""),
        (pd.period_range(end="9999", periods=300, freq="Y").shift(-5), 39, 40, ""),
        (
            pd.date_range(end="1970-01-02 09:00", periods=300, freq="h", tz="Asia/Tokyo"),
            1,
            25 / 24,
            "Time in Asia/Tokyo",
        ),
        (pd.timedelta_range(end="60h", periods=300, freq="10min"), 60, 60 + 1 / 6, "Hours"),
        (pd.Index([f"${k}^$" for k in range(300)]), 0, 1, "Steps after $299^$"),
    ],
)
def test_labels_of_each_kind_find_their_place(ax, index, origin, first, axis):
    forecast(X.set_axis(index)).plot(ax)
    assert_allclose([line(ax, "History")[0, -1], line(ax, "Median")[0, 1]], [origin, first], rtol=1e-12)
    assert ax.get_xlabel() == axis


def test_a_fan_joins_a_plot_that_pandas_began(ax):
    monthly = X.set_axis(pd.date_range("1990", periods=300, freq="MS")).rename("x")
    forecast(monthly).plot(monthly.plot(ax=ax), history=0)
    assert_allclose(line(ax, "Median")[0], ax.lines[0].get_xydata()[-1, 0] + np.arange(1, 6))
    assert ax.get_xlim()[1] >= line(ax, "Median")[0, -1]


@pytest.mark.parametrize("cumulative", [False, True])
def test_the_history_follows_arithmetic_and_transforms(ax, cumulative):
    forecast = tsd.GaussianAR().fit(np.sin(np.arange(60.0) ** 2)).forecast(3, cumulative)
    before = line(forecast.plot(ax), "History")[1]
    ax.clear()
    assert_allclose(line((3 - forecast / 2).transform(np.exp, np.log).plot(ax), "History")[1], np.exp(3 - before / 2))
    ax.clear()
    assert "History" not in entries((forecast * [1, 2, 3]).plot(ax))
