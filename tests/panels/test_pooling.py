"""Series that learn together, and the fit of a panel."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tsdensity as tsd

MONTHS = pd.date_range("2020-01", "2024-06", freq="MS", name="ds")


def shops(count, seed=0):
    """Each has its own size, and sells twice as much in December."""
    rng = np.random.default_rng(seed)
    values = np.outer(1 + (MONTHS.month == 12), rng.uniform(50, 500, count))
    return pd.DataFrame(values * rng.normal(1, 0.04, values.shape), MONTHS).add_prefix("shop ")


SHOPS = shops(4)


@pytest.fixture(scope="module")
def panel():
    return tsd.fit_panel(SHOPS[:-2])


def test_a_newcomer_borrows_the_season():
    frame = shops(25)
    frame.iloc[:-6, 0] = np.nan
    median = tsd.forecast_panel(frame, 7)["shop 0"].median() / frame["shop 0"].mean()
    assert_allclose(median, [1, 1, 1, 1, 1, 2, 1], rtol=0.25)


def test_without_pooling_each_series_gets_its_own_forecast():
    alone = tsd.forecast(SHOPS["shop 1"], 2).to_frame()
    assert_frame_equal(tsd.forecast_panel(SHOPS, 2, pooled=False)["shop 1"].to_frame(), alone)
    assert not tsd.forecast_panel(SHOPS, 2)["shop 1"].to_frame().equals(alone)


def test_a_fit_forecasts_as_the_one_call_does(panel):
    expected = tsd.forecast_panel(SHOPS[:-2], 3)
    assert_frame_equal(panel.forecast(3).to_frame(), expected.to_frame())
    assert_frame_equal(panel["shop 2"].forecast(3).to_frame(), expected["shop 2"].to_frame())


def test_a_saved_fit_goes_on_as_the_one_in_memory(panel, tmp_path):
    panel.save(tmp_path / "shops.tsd")
    loaded = tsd.load(tmp_path / "shops.tsd")
    assert_frame_equal(loaded.append(SHOPS[-2:]).forecast(14).to_frame(), panel.append(SHOPS).forecast(14).to_frame())


def test_series_may_join_rest_or_fail_in_an_update(panel):
    new = {"shop 0": SHOPS["shop 0"][-2:], "shop 1": SHOPS["shop 1"][-4:] + 1, "new": SHOPS["shop 3"][-8:]}
    with pytest.warns(tsd.FailedSeriesWarning, match="'shop 1'.*revise=True"):
        later = panel.append(new)
    assert list(later.errors) == ["shop 1"]
    months = later.forecast().to_frame().set_index("unique_id")["ds"].dt.month
    assert months.to_dict() == {"shop 0": 7, "shop 1": 5, "shop 2": 5, "shop 3": 5, "new": 7}
    assert panel.append(new, revise=True)["shop 1"].history.values[-4] == new["shop 1"].iloc[0]


def test_a_backtest_sees_no_series_after_its_origin():
    def medians(frame):
        return tsd.backtest_panel(frame, start="2023-01", refit=6, step=2)["shop 0"].forecasts.median()

    changed = SHOPS.copy()
    changed.loc["2023-06":, "shop 1":] *= np.random.default_rng(1).uniform(1, 3, (13, 3))
    found, expected = medians(changed), medians(SHOPS)
    assert_allclose(found[:"2023-06"], expected[:"2023-06"])
    assert not found.equals(expected)


def test_a_constant_column_tells_a_newcomer_whose_season_it_has():
    frame, is_southern = shops(30), np.arange(30) % 2 == 0
    frame.loc[:, is_southern] = np.roll(frame.loc[:, is_southern], -3, axis=0)
    frame.iloc[:-5, :2] = np.nan
    long = frame.reset_index().melt("ds", var_name="unique_id", value_name="y").dropna()
    regions = pd.Series(np.where(is_southern, "south", "north"), frame.columns)
    ahead = pd.MultiIndex.from_product(
        [frame, pd.date_range("2024-07", periods=6, freq="MS")], names=["unique_id", "ds"]
    )
    long = pd.concat([long, ahead.to_frame(index=False)])
    long["region"] = long["unique_id"].map(regions)
    panel = tsd.forecast_panel(long, 6, known_exog="region")
    assert [panel[name].mean().idxmax().month for name in ("shop 0", "shop 1")] == [9, 12]


def test_future_rows_name_the_dates_even_after_missing_values():
    days = pd.date_range("2024-01-01", periods=147, name="ds")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"unique_id": "a", "ds": days, "y": rng.normal(50, 1, 147), "price": rng.random(147)})
    rows.loc[days.day_of_week == 6, ["y", "price"]] = np.nan
    past, future = rows[:140], rows[140:].drop(columns="y")
    model = tsd.FilteredDensity()
    assert tsd.forecast_panel(past, 7, model, known_exog=future)["a"].index.tolist() == days[140:].tolist()
    fit = tsd.fit_panel(past, model, known_exog="price")
    assert fit.forecast(7, known_exog=future)["a"].index.tolist() == days[140:].tolist()


@pytest.mark.filterwarnings("ignore::tsdensity.ExtrapolationWarning")
def test_a_newcomer_borrows_an_effect_that_it_has_not_seen():
    rng, days = np.random.default_rng(0), pd.date_range("2025-01-01", periods=90, name="ds")
    offers = pd.DataFrame(rng.random((90, 8)) < 0.2, days) * 1.0
    offers.iloc[-3:], offers.iloc[:-3, 0] = [[0], [1], [0]], 0
    sales = (100 * (1 + offers) * rng.normal(1, 0.05, offers.shape))[:-3]
    sales.iloc[:-20, 0] = np.nan
    plans = {name: offers[[name]].set_axis(["offer"], axis=1) for name in sales}
    panel = tsd.forecast_panel(sales, 3, known_exog=plans)
    assert_allclose(panel[0].median(), [100, 200, 100], rtol=0.2)


def test_a_new_series_gathers_its_rows_night_by_night(panel, tmp_path):
    for night in (-3, -2):
        with pytest.warns(tsd.FailedSeriesWarning, match="too short"):
            panel = panel.append({"new": SHOPS["shop 0"].iloc[[night]]})
    panel.save(tmp_path / "shops.tsd")
    panel = tsd.load(tmp_path / "shops.tsd").append({"new": SHOPS["shop 0"][-1:]})
    assert_allclose(panel["new"].history.values, SHOPS["shop 0"][-3:])
    assert panel.errors == {}


def test_names_that_a_file_turned_into_numbers_are_the_same_series():
    series = {"1": SHOPS["shop 0"][:-1], "x": SHOPS["shop 1"]}
    fit = tsd.fit_panel(series, tsd.GaussianAR(), freq=pd.offsets.MonthBegin())
    later = fit.append({1: SHOPS["shop 0"][-1:]})
    assert (list(later), len(later["1"].history)) == (["1", "x"], len(SHOPS))


def test_a_few_dates_take_the_panels_calendar_and_a_region_needs_no_future():
    frame = SHOPS.iloc[:, :3].copy()
    frame.iloc[:-5, 0] = frame.iloc[[-4, -2], 0] = np.nan
    long = frame.reset_index().melt("ds", var_name="unique_id", value_name="y").dropna().assign(region="north")
    fit = tsd.fit_panel(long, known_exog="region")
    for panel in (tsd.forecast_panel(long, 2, known_exog="region"), fit.forecast(2)):
        assert panel["shop 0"].index.month.tolist() == [7, 8]


@pytest.mark.filterwarnings("ignore::tsdensity.FailedSeriesWarning", "ignore::RuntimeWarning")
def test_short_or_wild_series_cost_the_others_nothing():
    years = pd.Series([1.0, 3, 2], pd.date_range("2020", periods=3, freq="YS"))
    series = {"a": SHOPS["shop 0"], "b": SHOPS["shop 1"], "wild": 1e200 * SHOPS["shop 2"], "c": years, "d": years + 1}
    assert {"a", "b", "c", "d"} <= set(tsd.forecast_panel(series, 2))
    series = {"a": SHOPS["shop 0"], "b": SHOPS["shop 1"], "closed": SHOPS["shop 2"][:8]}
    assert {"a", "b"} <= set(tsd.backtest_panel(series, step=9))


@pytest.mark.filterwarnings("ignore::tsdensity.ExtrapolationWarning")
def test_a_price_that_no_shop_has_ever_changed_has_no_effect():
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-03", periods=152, name="ds")
    prices = pd.DataFrame(np.tile([1.99, 2.49, 3.3, 0.7, 5.15], (152, 1)), days).rename_axis(columns="unique_id")
    prices.iloc[150:] += 0.1
    frame = prices.stack().rename("price").reset_index()
    frame["y"] = np.where(frame["ds"] < days[150], rng.normal(100, 5, len(frame)), np.nan)
    assert_allclose(tsd.forecast_panel(frame, 2, known_exog="price").to_frame()["q0.5"], 100, atol=5)


@pytest.mark.filterwarnings("ignore::tsdensity.ExtrapolationWarning")
def test_a_shops_first_promotion_works_as_the_others_do():
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-03", periods=124, name="ds")
    offers = pd.DataFrame(1.0 * (rng.random((124, 12)) < 0.12), days).rename_axis(columns="unique_id")
    offers[0] = np.arange(124) == 122
    frame = offers.astype(float).stack().rename("offer").reset_index()
    frame["y"] = np.where(frame["ds"] < days[120], rng.poisson(100 + 200 * frame["offer"]), np.nan)
    assert_allclose(tsd.forecast_panel(frame, 4, known_exog="offer")[0].median(), [100, 100, 300, 100], rtol=0.25)


def test_a_panel_fit_does_not_grow_by_the_holdouts_of_its_forecasts():
    wide = pd.DataFrame(np.random.default_rng(0).standard_normal((520, 2)).cumsum(axis=0) + 100)
    fit = tsd.fit_panel(wide, pooled=False)
    before = len(pickle.dumps(fit))
    fit.forecast(3)
    assert len(pickle.dumps(fit)) < 1.2 * before


@pytest.mark.parametrize("growing", [1, 16])
def test_a_panel_does_not_flatten_geometric_growth(growing):
    ratios = []
    for seed in range(4):
        steps = np.random.default_rng(seed).normal(size=(25, 16))
        values = np.where(np.arange(16) < growing, 10 * np.exp((0.3 + 0.05 * steps).cumsum(0)), 100 + steps.cumsum(0))
        panel = tsd.forecast_panel(pd.DataFrame(values, pd.period_range("2000", periods=25, freq="Y")), 6)
        ratios.append(panel[0].median().iloc[-1] / (values[-1, 0] * np.exp(6 * 0.3)))
    assert_allclose(ratios, 1, atol=0.25)
