"""Regressors, holidays and time zones on the command line."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.own_models import Echo
from tsdensity.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
KERNEL = tsd.TransitionDensity()


def shop(seed=0, days=200):
    """Sales rise by 30 in a promotion and by 15 at a fair. The last three days are the future."""
    rng = np.random.default_rng(seed)
    promo, is_fair, heat = rng.random(days) < 0.3, rng.random(days) < 0.2, rng.normal(size=days).round(2)
    promo[-3:], is_fair[-3:] = [True, False, False], [False, False, True]
    sales = (100 + 30 * promo + 15 * is_fair + rng.normal(size=days)).round(2)
    sales[-3:] = np.nan
    columns = {"sales": sales, "promo": promo, "event": np.where(is_fair, "fair", ""), "heat": heat}
    return pd.DataFrame(columns, pd.date_range("2023-01-01", periods=days, name="date"))


SHOP = shop()
PAST = SHOP[:-3]


def run(command, frame, options):
    text = frame if isinstance(frame, str) else frame.to_csv()
    return CliRunner().invoke(main, [command, "-", "--format", "csv", *options.split()], text, catch_exceptions=False)


def table(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def test_a_regressor_that_ends_early_is_named():
    early, remark = PAST.assign(heat=PAST["heat"][:-1]), "'heat' has no value at the last date"
    assert remark in run("forecast", early, "--model kernel --exog heat").stderr
    assert remark not in run("forecast", PAST, "--model kernel --exog heat").stderr


@pytest.mark.parametrize("order", [1, -1])
def test_the_last_rows_are_the_future_of_exog(order):
    expected = KERNEL.fit(PAST["sales"], exog=PAST["heat"]).forecast(3, exog=SHOP["heat"][-3:])
    assert_allclose(table("forecast", SHOP[::order], "--model kernel --exog HEAT")["q0.5"], expected.quantile(0.5))


def test_a_horizon_that_is_given_counts():
    assert len(table("forecast", SHOP, "--model kernel --exog heat,promo -n 2")) == 2


def test_a_backtest_with_exog_keeps_its_baselines():
    options = "--model kernel --exog heat --start 150 --table"
    expected = tsd.backtest(KERNEL, PAST["sales"], start=150, exog=PAST["heat"])
    assert_allclose(table("backtest", SHOP, f"{options} forecasts")["q0.5"], expected.to_frame([0.5])["q0.5"])
    assert set(table("backtest", SHOP, f"{options} comparison")["model"]) == {"kernel", "historical", "gaussian_ar"}


def test_each_series_of_a_long_table_has_its_own_regressors():
    shops = {"a": SHOP, "b": shop(1)[:-1]}
    result = table("forecast", pd.concat(shops, names=["unique_id"]), "--model kernel --panel --exog heat")
    alone = [table("forecast", frame, "--model kernel --exog heat") for frame in shops.values()]
    assert result["unique_id"].tolist() == list("aaabb")
    assert_allclose(result["mean"], pd.concat(alone)["mean"])


def test_the_series_of_a_wide_table_share_their_regressors():
    wide = SHOP[["sales", "heat"]].assign(double=2 * SHOP["sales"])
    result = table("forecast", wide, "--model kernel --panel --exog heat").groupby("unique_id")["mean"]
    assert_allclose(result.get_group("sales"), table("forecast", SHOP, "--model kernel --exog heat")["mean"])
    assert set(result.groups) == {"sales", "double"}


@pytest.mark.parametrize("options", ["", "--returns", "--panel"])
def test_each_step_gets_its_own_known_row(options, monkeypatch):
    monkeypatch.setattr(tsd, "AutoDensity", lambda bounds: Echo())
    frame = SHOP.drop(columns="event").assign(unique_id="a")[::-1]
    result = table("forecast", frame, f"--known-exog promo,heat {options}")
    assert_allclose(result["mean"], (SHOP["promo"] + SHOP["heat"])[-3:], atol=1e-6)


def test_known_booleans_and_categories_move_the_forecast():
    result = table("forecast", SHOP, "--column sales --known-exog promo --known-exog event")
    assert result["date"].tolist() == ["2023-07-17", "2023-07-18", "2023-07-19"]
    assert_allclose(result["q0.5"], [130, 100, 115], atol=3)


def test_known_regressors_are_backtested():
    result = table("backtest", SHOP, "-c sales --known-exog promo,event --start 190 -n 2 --table forecasts")
    assert_allclose(result["q0.5"], PAST["sales"][-len(result) :], atol=5)


def test_holidays_move_the_forecast():
    days = pd.date_range("2019-01-01", "2024-03-27", name="date")
    good_fridays = pd.to_datetime(["2019-04-19", "2020-04-10", "2021-04-02", "2022-04-15", "2023-04-07"])
    load = pd.Series(
        100 - 40 * days.isin(good_fridays) + np.random.default_rng(0).normal(size=len(days)), days, name="x"
    )
    assert_allclose(table("forecast", load, "--holidays DE -n 2")["q0.5"], [100, 60], atol=10)


@pytest.mark.parametrize("panel", ["", "--id-column meter"])
def test_future_hours_follow_the_zone(panel):
    hours = pd.date_range(end="2023-10-29 01:00", periods=60, freq="h", name="time")
    frame = pd.DataFrame({"meter": "a", "load": PAST["sales"].to_numpy()[:60]}, hours)
    result = run("forecast", frame, f"--model kernel --time-zone Europe/Berlin -n 2 {panel}")
    assert "2023-10-29 02:00:00+02:00" in result.stdout
    assert "2023-10-29 02:00:00+01:00" in result.stdout


def test_sales_are_summed_within_each_series():
    sales = pd.concat([PAST[["sales"]].assign(shop=name) for name in "aab"])
    result = run("forecast", sales, "--model kernel --id-column shop --repeats sum")
    means = pd.read_csv(io.StringIO(result.stdout))["mean"]
    assert means[0] == pytest.approx(2 * means[1])
    assert "Series 'a': Merged 394 rows into 197" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--exog rain", "no column of values 'rain'"),
        ("--exog event -c sales", "--known-exog"),
        ("--exog sales -c sales", "its own regressor"),
        ("--exog heat --known-exog heat", "not both"),
        ("--known-exog heat --model kernel", "does not take known_exog"),
        ("--holidays DE --model kernel", "does not take --holidays"),
        ("--holidays Atlantis -c sales", "Atlantis"),
        ("--time-zone Berlin", "Unknown time zone"),
    ],
)
def test_bad_options_are_explained(options, cause):
    result = run("forecast", SHOP, options)
    assert result.exit_code != 0
    assert cause in result.stderr
