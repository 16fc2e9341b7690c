import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import tsdensity as tsd
from tsdensity.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
SUNSPOTS = ["--dataset", "sunspots", "--model", "kernel"]


def run(*arguments, **options):
    return CliRunner().invoke(main, ["backtest", *arguments], catch_exceptions=False, **options)


def table(*arguments):
    return pd.read_csv(io.StringIO(run(*SUNSPOTS, "--format", "csv", *arguments).stdout), index_col=0)


def record(**settings):
    return tsd.backtest(tsd.TransitionDensity(), tsd.datasets.load("sunspots"), **settings)


def test_the_report_has_scores_tests_baselines_and_plain_words():
    result = run(*SUNSPOTS)
    text = " ".join(result.stdout.split())
    for part in ("mase", "berkowitz", "naive", "kernel beats historical, by more than"):
        assert part in text
    assert "the forecasts miss movements in the level" in text
    assert result.stderr.startswith("Read ")


def test_risk_is_reported_only_for_returns_or_on_request():
    returns = "--dataset", "wti", "--returns", "--model", "kernel", "--start", "8000", "--no-baselines"
    for arguments, is_shown in ((SUNSPOTS, False), ((*SUNSPOTS, "--quantiles", "0.01"), True), (returns, True)):
        text = run(*arguments).stdout
        assert [part in text for part in ("crps_lower", "kupiec 1%", "Traffic light")] == [is_shown] * 3


def test_options_reach_the_backtest():
    options = ["--start", "1995-01-01", "--refit", "4", "--window", "100", "--horizon", "2", "--cumulative"]
    expected = record(start="1995", refit=4, window=100, horizon=2, cumulative=True).to_frame()
    assert_allclose(table("--table", "forecasts", *options).iloc[:, 1:], expected.iloc[:, 1:])
    scores = table("--table", "scores", "--start", "280", "--refit", "0", "-q", "0.9")
    assert_allclose(scores["value"], record(start=280, refit=None).scores(0.9))


def test_json_and_csv_hold_the_whole_report():
    report = json.loads(run(*SUNSPOTS, "--format", "json", "--score", "log_score").stdout)
    assert list(report) == ["scores", "tests", "comparison", "traffic_light", "findings"]
    assert [row["test"] for row in report["tests"]] == record().verdicts().index.tolist()
    assert report["findings"][-1].startswith("On log_score")
    cells = table("--no-baselines")
    assert set(cells.index) == {"scores", "tests", "comparison"}
    assert set(cells.loc["comparison", "row"]) == {"kernel"}


def test_a_short_series_on_standard_input_says_what_is_undefined():
    result = run("-", "--model", "kernel", input="x\n" + "\n".join(map(str, [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])))
    assert "Undefined, because it needs 10 forecasts" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--start", "309"], "Nothing is left"),
        (["--start", "1900"], "1900-01-01"),
        (["--start", "soon"], "a date such as"),
        (["--refit", "-1"], "--refit"),
        (["-q", "5"], "0.05 for 5%"),
        (["--jobs", "0"], "number of workers"),
    ],
)
def test_bad_options_are_explained(options, message):
    result = run(*SUNSPOTS, *options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_an_interest_rate_meets_the_random_walk_and_not_riskmetrics():
    options = ["--dataset", "tbill", "--model", "kernel", "--table", "comparison", "--format", "json"]
    chosen, named = (json.loads(run(*options, *more).stdout) for more in ([], ["--baseline", "riskmetrics"]))
    assert {"naive", "gaussian_ar"} <= {row["model"] for row in chosen}
    assert "riskmetrics" not in {row["model"] for row in chosen}
    assert {row["model"] for row in named} == {"kernel", "riskmetrics"}


def test_the_tables_of_horizons_shortfall_and_traffic_lights():
    expected = record(horizon=2, step=20, all_horizons=True).scores_by_horizon()
    assert_allclose(table("--table", "horizons", "-n", "2", "--step", "20"), expected)
    assert "horizon  " in run(*SUNSPOTS, "--all-horizons", "-n", "2", "--step", "20", "--no-baselines").stdout
    assert table("--table", "shortfall", "-q", "0.9").index.tolist() == ["z1 90%", "z2 90%"]
    assert table("--table", "traffic_light")["hits"].tolist() == record().hits().cumsum().tolist()
