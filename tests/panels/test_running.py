import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tests.panels.frames import LONG, WIDE

MODEL = tsd.GaussianAR(1)


def test_the_default_is_that_of_forecast():
    panel = tsd.forecast_panel(WIDE[["a"]], 2, cumulative=True)
    assert_frame_equal(panel["a"].to_frame(), tsd.forecast(WIDE["a"], 2, cumulative=True).to_frame())
    assert tsd.backtest_panel(WIDE[["a"]], start=119).model == panel.model


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (WIDE, {}),
        (WIDE.reset_index(), {}),
        (WIDE.rename_axis("day").reset_index()[::-1], {"time_column": "day"}),
        (dict(WIDE.items()), {}),
        (LONG.assign(other=1), {}),
        (LONG.sort_values("ds", ascending=False, kind="stable"), {}),
        (LONG.astype({"ds": str, "unique_id": pd.CategoricalDtype(["a", "b", "007", "unused"])}), {}),
        (LONG.set_index("unique_id"), {}),
        (LONG.set_index(["unique_id", "ds"]), {}),
        (LONG.set_index("ds").rename_axis(None), {}),
        (LONG.set_axis(["i", "t", "v"], axis=1), {"id_column": "i", "time_column": "t", "value_column": "v"}),
    ],
)
def test_every_layout_gives_each_series_own_forecast(frame, columns):
    table = tsd.forecast_panel(frame, 2, MODEL, **columns).to_frame()
    assert table.columns.tolist() == ["unique_id", "ds", "mean", "std", "q0.05", "q0.5", "q0.95", "es0.05"]
    assert table["unique_id"].tolist() == ["b", "b", "007", "007", "a", "a"]
    assert table["ds"].tolist() == [pd.Timestamp("2020-01-01"), pd.Timestamp("2020-02-01")] * 3
    expected = [MODEL.fit(WIDE[name]).forecast(2).to_frame() for name in WIDE]
    np.testing.assert_array_equal(table.iloc[:, 2:], np.vstack(expected))


def test_series_keep_their_own_ends_and_names():
    ragged = WIDE.set_axis([("x", 1), ("x", 2), ("y", 1)], axis=1)
    ragged.iloc[-2:, 0] = ragged.iloc[:50, 1] = np.nan
    table = tsd.forecast_panel(ragged, model=MODEL).to_frame()
    assert table["unique_id"].tolist() == ragged.columns.tolist()
    assert table["ds"].dt.month.tolist() == [11, 1, 1]


def test_undated_rows_are_taken_in_order():
    table = tsd.forecast_panel(LONG.sort_values("ds", kind="stable").drop(columns="ds"), model=MODEL).to_frame()
    assert table["ds"].tolist() == [120] * 3
    assert table["mean"].equals(tsd.forecast_panel(WIDE, model=MODEL).to_frame()["mean"])


@pytest.mark.parametrize("run", [tsd.forecast_panel, tsd.backtest_panel])
def test_bad_series_are_named_and_the_rest_kept(run):
    frame = WIDE.assign(flat=1.0, empty=np.nan, typo=[*WIDE["a"][1:], "1,5x"])
    with pytest.warns(tsd.FailedSeriesWarning, match="3 of 6 series: 'flat', 'empty', 'typo'"):
        panel = run(frame, model=MODEL)
    assert list(panel) == list(WIDE)
    for name, word in {"flat": "constant", "empty": "empty", "typo": "1,5x"}.items():
        assert word in panel.errors[name]
    assert_frame_equal(panel.to_frame(), run(WIDE, model=MODEL).to_frame())
    assert "3 more failed" in repr(panel)
    with pytest.raises(KeyError, match="constant"):
        panel["flat"]


def test_a_crash_in_a_model_costs_one_series():
    class Fragile:
        def fit(self, x):
            return MODEL.fit(x) if x.name != "a" else 1 / 0

    with pytest.warns(tsd.FailedSeriesWarning):
        assert tsd.forecast_panel(WIDE, model=Fragile()).errors == {"a": "ZeroDivisionError: division by zero"}


def test_warnings_name_their_series():
    frame = WIDE.copy()
    frame.iloc[-1, 1:] = 1000
    with pytest.warns(tsd.SparseStateWarning, match="Series '007': No past state.* Likewise 'a'") as caught:
        tsd.forecast_panel(frame, model=tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.5)))
    assert len(caught) == 1


def test_a_panel_backtest_is_each_series_backtest():
    settings = {"start": "2016", "refit": 12, "horizon": 2, "window": 60, "cumulative": True}
    panel, alone = tsd.backtest_panel(LONG, model=MODEL, **settings), tsd.backtest(MODEL, WIDE["a"], **settings)
    assert panel.scores(0.05).loc["a"].equals(alone.scores(0.05))
    for table, expected in [(panel.to_frame(), alone.to_frame()), (panel.verdicts(), alone.verdicts())]:
        rows = table[table["unique_id"] == "a"].set_index(table.columns[1]).drop(columns="unique_id")
        assert_frame_equal(rows, expected, check_names=False, check_freq=False)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (WIDE["a"], {}, "not a Series"),
        (LONG[:0], {}, "no series"),
        (WIDE * 0, {}, "No series of 3 succeeded.*'b'.*constant"),
        (WIDE[["a", "a"]], {}, "two columns called 'a'"),
        (LONG.rename(columns={"unique_id": "ticker"}), {}, "'ticker' holds no numbers"),
        (WIDE.rename_axis("day").reset_index(), {}, "'day' holds no numbers.*time_column"),
        (LONG.drop(columns="unique_id").assign(shop=np.arange(360) // 120), {}, "dates repeat"),
        (LONG.rename(columns={"ds": "day"}), {}, "time_column"),
        (LONG.rename(columns={"y": "close"}), {}, "value_column"),
        (LONG.set_index(["unique_id", "ds"]).rename_axis(["i", "t"]), {}, "id_column"),
        (LONG.replace("a", None), {}, "unique_id is missing in 120"),
        (LONG, {"id_column": "ticker"}, "no column 'ticker'"),
        (WIDE, {"value_column": "a"}, "for a long frame"),
        (WIDE, {"model": "auto"}, "must be a model"),
        (WIDE, {"horizon": 0}, "^horizon"),
        (WIDE, {"n_jobs": 0}, "^n_jobs"),
    ],
)
def test_bad_arguments_are_explained(frame, options, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.forecast_panel(frame, **{"model": MODEL} | options)
