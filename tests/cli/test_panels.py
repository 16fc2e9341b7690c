import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.panels.frames import LONG, WIDE
from tsdensity.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
MODEL = tsd.TransitionDensity()


def run(command, frame, *options):
    arguments = [command, "-", "--model", "kernel", "--format", "csv", *options]
    return CliRunner().invoke(main, arguments, input=frame.to_csv(index=False), catch_exceptions=False)


def table_of(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype={"unique_id": str})


def assert_same(table, expected):
    assert table.columns.tolist() == expected.columns.tolist()
    assert table["unique_id"].tolist() == expected["unique_id"].tolist()
    assert_allclose(table.select_dtypes(float), expected.select_dtypes(float))


@pytest.mark.parametrize(
    ("frame", "options", "first"),
    [
        (WIDE.reset_index(), ["--panel"], "2020-01-01"),
        (LONG.assign(volume=1), ["--panel"], "2020-01-01"),
        (LONG.set_axis(["Ticker", "Date", "Close"], axis=1).assign(Volume=1), ["--id-column", "ticker"], "2020-01-01"),
        (LONG.assign(ds=np.tile(np.arange(1, 121), 3)), ["--panel"], 121),
        (LONG.drop(columns="ds"), ["--panel"], 120),
    ],
    ids=["wide", "long", "other names", "steps", "undated"],
)
def test_forecasts_are_those_of_the_library(frame, options, first):
    table = table_of(run("forecast", frame, "-n", "2", "-q", "0.1", *options))
    assert_same(table, tsd.forecast_panel(WIDE, 2, MODEL).to_frame([0.1]))
    assert table["ds"][0] == first


def test_returns_are_taken_within_each_series():
    expected = tsd.forecast_panel(WIDE.apply(tsd.returns), model=MODEL).to_nixtla([0.8, 0.9])
    assert_same(table_of(run("forecast", LONG, "--returns", "--nixtla", "0.8,0.9")), expected)


@pytest.mark.parametrize("command", ["forecast", "backtest"])
@pytest.mark.parametrize("layout", [LONG, WIDE.reset_index()], ids=["long", "wide"])
def test_a_bad_cell_costs_only_its_series(command, layout):
    frame = layout.astype(str)
    frame.iloc[-3, -1] = "oops"
    result = run(command, frame, "--panel")
    assert table_of(result)["unique_id"].tolist() == ["b", "007"]
    assert f"Left out 'a': 'oops' (line {len(frame) - 1}" in result.stderr


def test_backtests_are_those_of_the_library():
    panel, start = tsd.backtest_panel(LONG, model=MODEL, start=100), ("--start", "100", "--panel")
    assert_same(table_of(run("backtest", LONG, *start, "--nixtla", "0.9")), panel.to_nixtla())
    assert_same(table_of(run("backtest", LONG, *start, "--table", "forecasts")), panel.to_frame())
    overview = table_of(run("backtest", LONG, *start))
    assert_allclose(overview["crps"], panel.scores()["crps"])
    assert overview["tests_failed"].tolist() == [(one.verdicts()["result"] == "failed").sum() for one in panel.values()]
    assert overview["rank"].between(1, 4).all()


@pytest.mark.parametrize(
    ("command", "frame", "options", "message"),
    [
        ("forecast", LONG.rename(columns={"unique_id": "ticker"}), [], "--id-column"),
        ("forecast", LONG, ["--id-column", "ticker"], "no column"),
        ("forecast", LONG.assign(y="high"), [], "No series of 3 succeeded"),
        ("forecast", LONG, ["--nixtla", "90"], "0.9 for 90%"),
        ("forecast", LONG, ["--summary"], "one series"),
        ("forecast", WIDE.reset_index(), ["--column", "a"], "Drop --column"),
        ("backtest", LONG, ["--nixtla", "0.9", "--table", "tests"], "writes the forecasts"),
    ],
)
def test_bad_options_are_explained(command, frame, options, message):
    result = run(command, frame, "--panel", *options)
    assert result.exit_code != 0
    assert message in result.stderr
