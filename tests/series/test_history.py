import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd
from tests.support import autoregression
from tsdensity._util import checks
from tsdensity.series.history import as_history

MONTHS = pd.date_range("2010-01-01", periods=100, freq="MS")
SERIES = pd.Series(autoregression(100), MONTHS, name="x")


def assert_same(history, series):
    assert list(history.index) == list(series.index)
    np.testing.assert_array_equal(history.values, series)


def test_no_transition_crosses_a_gap():
    gapped = SERIES.drop(MONTHS[40])
    absent, empty = (tsd.TransitionDensity().fit(series) for series in (gapped, gapped.reindex(MONTHS)))
    assert absent.nobs == empty.nobs == 97
    pd.testing.assert_frame_equal(absent.forecast(2).to_frame(), empty.forecast(2).to_frame(), check_freq=False)


def test_friday_to_tuesday_is_one_transition():
    days = pd.bdate_range("2024-01-02", periods=101).drop(pd.Timestamp("2024-01-15"))
    assert tsd.TransitionDensity().fit(SERIES.set_axis(days)).nobs == 99


def test_dates_are_sorted_and_equal_repeats_dropped():
    assert_same(as_history(pd.concat([SERIES, SERIES[:5]]).sample(frac=1, random_state=0)), SERIES)


def test_repeated_dates_with_different_values_are_shown():
    with pytest.raises(tsd.InputError, match=r"2024-01-02 has 2\.5 and 3"):
        as_history(pd.Series([1, 2.5, 3], pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-02"])))


def test_empty_values_at_the_ends_are_dropped():
    history = as_history(SERIES[2:-3].reindex(MONTHS))
    assert_same(history, SERIES[2:-3])
    assert history.future(1)[0] == MONTHS[-3]


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "double[pyarrow]", "int32[pyarrow]", object])
def test_nullable_and_arrow_values(dtype):
    np.testing.assert_array_equal(as_history(pd.Series([1, None, 3], dtype=dtype)).values, [1, np.nan, 3])


@pytest.mark.parametrize(
    "index",
    [
        MONTHS.astype("timestamp[us][pyarrow]"),
        pd.Index(MONTHS.date, dtype="date32[pyarrow]"),
        MONTHS.date,
        MONTHS.strftime("%b %Y"),
        MONTHS.strftime("%Y%m").astype(int),
        pd.CategoricalIndex(MONTHS),
    ],
)
def test_dates_of_any_type(index):
    assert_same(as_history(SERIES.set_axis(index)[::-1]), SERIES)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([], "empty"),
        ([np.nan, None], "all of its 2 values are missing"),
        ([1, "two", 3], "'two' at position 1"),
        (SERIES.mask(MONTHS == "2011-01-01", np.inf), "infinite value at 2011-01-01"),
        ("prices.csv", "read_series"),
        (np.ones((5, 2)), "one column"),
        (pd.DataFrame({"a": [1], "b": [2]}), "2 columns"),
        (pd.Series(MONTHS), "not real numbers"),
        (pd.Series([1, 2], pd.to_datetime(["2024-01-01", None])), "2 has no date"),
        (pd.Series([1, 2, 3], [2, 0, 1]), "order in time is unclear"),
        (SERIES.set_axis([MONTHS, MONTHS]), "2 levels"),
    ],
)
def test_bad_input_names_its_cause(x, cause):
    with pytest.raises(tsd.InputError, match=cause):
        as_history(x)


def test_extending_equals_starting_from_the_whole():
    gapped = SERIES.mask(MONTHS[80] == MONTHS)
    start = as_history(gapped[:80])
    assert_same(start.extend(gapped[81:]), gapped)
    assert_same(start.extend(gapped[80:].tolist()), gapped)
    assert_same(start.extend(np.nan).extend(gapped[81:].to_numpy()), gapped)
    assert_same(start.extend(gapped[75:]), gapped)
    with pytest.raises(tsd.InputError, match="revise=True"):
        start.extend(SERIES[79:] + 1)


def test_a_window_has_no_gap_at_its_ends():
    assert_same(as_history(SERIES.drop(MONTHS[[10, 19]])).window(10, 20), SERIES[11:19])


def test_explanatory_variables_are_matched_by_date():
    exog = pd.DataFrame({"z": np.arange(100.0)}, MONTHS)
    history = as_history(SERIES[10:13], exog[::-1].drop(MONTHS[11]))
    np.testing.assert_array_equal(history.exog[:, 0], [10, np.nan, 12])
    with pytest.raises(tsd.InputError, match="exog has 5 rows"):
        as_history(SERIES, np.ones(5))


def test_the_history_shares_no_memory_with_the_input():
    series = SERIES.copy()
    history = as_history(series)
    series.iloc[0] = 99
    assert_same(history, SERIES)


def test_a_mistyped_year_is_refused_before_its_gap_is_filled():
    seconds = pd.date_range("2024-01-01", periods=99, freq="s").append(pd.DatetimeIndex(["2204-01-01"]))
    with pytest.raises(tsd.InputError, match=r"longest hole.*2204-01-01"):
        as_history(SERIES.set_axis(seconds))


@pytest.mark.parametrize(
    "ask",
    [
        lambda: as_history(np.broadcast_to(1.0, 10**12)),
        lambda: tsd.TransitionDensity(lags=checks.MAX_LAGS + 1),
        lambda: tsd.TransitionDensity().fit(SERIES).forecast(10**12),
        lambda: tsd.TransitionDensity().fit(SERIES).simulate(1, paths=10**12),
        lambda: tsd.TransitionDensity().fit(SERIES).simulate(checks.MAX_HORIZON, paths=checks.MAX_PATHS),
    ],
    ids=["rows", "lags", "horizon", "paths", "cells"],
)
def test_limits_refuse_before_allocating(ask):
    with pytest.raises(tsd.InputError, match="above the limit"):
        ask()


def test_a_history_with_categories_serves_one_model_after_another():
    rng = np.random.default_rng(0)
    x = pd.Series(rng.normal(size=80), pd.date_range("2020", periods=80))
    kinds, model = pd.DataFrame({"kind": rng.choice(["a", "b"], 80)}, x.index), tsd.TransitionDensity()
    history = model.as_history(x, kinds)
    tsd.AutoDensity().fit(history).forecast(2)
    assert model.fit(history).forecast().mean().item() == model.fit(x, exog=kinds).forecast().mean().item()
