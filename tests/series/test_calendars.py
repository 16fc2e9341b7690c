"""pandas' own ranges say which dates are missing and which come next."""

import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar
from pandas.tseries.offsets import CustomBusinessDay

import tsdensity as tsd
from tsdensity.series.history import as_history

FREQUENCIES = "100ms s 15min h bh D 3D W-WED 2W-FRI 4W SMS MS ME BMS BME WOM-3FRI QS QE QS-FEB YS YE-JUN"
REGULAR = {
    **{freq: pd.date_range("1901-01-01", periods=110, freq=freq) for freq in FREQUENCIES.split()},
    **{
        f"periods {freq}": pd.period_range("2001", periods=110, freq=freq)
        for freq in ("h", "D", "W", "M", "Q-MAR", "Y")
    },
    "mid-month": pd.date_range("2001", periods=110, freq="MS") + pd.Timedelta(days=14),
    "hours into winter time": pd.date_range(end="2024-11-03 06:00", periods=110, freq="h", tz="America/New_York"),
    "hours across summer time": pd.date_range("2024-03-09", periods=110, freq="h", tz="America/New_York"),
    "days into summer time": pd.date_range(end="2024-03-15", periods=110, tz="America/New_York"),
    "durations": pd.timedelta_range(0, periods=110, freq="min"),
    "years as integers": pd.Index(np.arange(1900, 2010)),
    "fives": pd.Index(np.arange(0, 550, 5)),
}
US_DAYS = CustomBusinessDay(calendar=USFederalHolidayCalendar())


def history_on(index, freq=None):
    bare = pd.DatetimeIndex(index, freq=None) if isinstance(index, pd.DatetimeIndex) else index
    return as_history(pd.Series(np.arange(len(index), dtype=float), bare), freq=freq)


@pytest.mark.parametrize("index", REGULAR.values(), ids=REGULAR)
def test_a_regular_calendar_shows_its_gap_and_continues(index):
    history = history_on(index[:100].delete(50))
    assert list(history.index) == list(index[:100])
    assert np.flatnonzero(np.isnan(history.values)).tolist() == [50]
    assert list(history.future(10)) == list(index[100:])


@pytest.mark.parametrize("index", REGULAR.values(), ids=REGULAR)
def test_an_empty_value_is_an_absent_row(index):
    series = pd.Series(np.arange(110.0), index)
    absent, empty = as_history(series.drop(index[50])), as_history(series.mask(series == 50))
    np.testing.assert_array_equal(absent.values, empty.values)
    assert list(absent.index) == list(empty.index)
    assert list(absent.future(3)) == list(empty.future(3))


def test_weekends_and_holidays_are_no_gaps_even_as_empty_rows():
    days = pd.date_range("2023-01-03", "2023-12-15", freq=US_DAYS)
    for series in (pd.Series(1.0, days), pd.Series(1.0, days).asfreq("B"), pd.Series(1.0, days).asfreq("D")):
        history = as_history(series)
        assert list(history.index) == list(days)
        assert history.future(1)[0] == pd.Timestamp("2023-12-18")


@pytest.mark.parametrize(("closed", "missing"), [(9, 0), (15, 15)])
def test_only_a_hole_longer_than_a_closure_is_a_gap(closed, missing):
    days = pd.bdate_range("2023-01-02", periods=200).delete(slice(50, 50 + closed))
    assert np.isnan(history_on(days).values).sum() == missing


def test_a_market_that_opens_on_sundays():
    days = pd.date_range("2023", periods=110, freq=CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"))
    assert list(history_on(days[:100]).future(10)) == list(days[100:])


def test_a_night_is_no_gap_but_a_missing_bar_is():
    bars = pd.Series(0, pd.date_range("2024-01-08", "2024-02-13", freq="30min")).between_time("9:30", "15:30").index
    bars = bars[bars.day_of_week < 5]
    history = history_on(bars[:-15].delete(5))
    assert list(history.index) == list(bars[:-15])
    assert list(history.future(15)) == list(bars[-15:])


def test_a_custom_calendar_skips_its_holidays():
    days = pd.date_range("2024-01-02", "2024-07-03", freq=US_DAYS)
    assert history_on(days, US_DAYS).future(1)[0] == pd.Timestamp("2024-07-05")


def test_a_named_calendar_overrules_the_dates():
    days = pd.bdate_range("2024-01-01", periods=15)
    assert np.isnan(history_on(days, "daily").values).sum() == 4
    assert list(history_on(days, "irregular").future(2)) == [1, 2]


@pytest.mark.parametrize(("freq", "cause"), [("monthly", "same step"), ("fortnightly", "Unknown frequency.*weekly")])
def test_a_calendar_that_does_not_fit_is_an_error(freq, cause):
    with pytest.raises(tsd.InputError, match=cause):
        history_on(pd.date_range("2024", periods=40), freq)


@pytest.mark.parametrize(("unit", "mean"), [("s", 3600), ("D", 10)])
def test_irregular_times_get_numbers_and_no_gaps(unit, mean):
    waits = np.random.default_rng(0).geometric(1 / mean, 200)
    history = history_on(pd.Timestamp("2020") + pd.to_timedelta(waits.cumsum(), unit))
    assert len(history) == 200
    assert list(history.future(3)) == [1, 2, 3]
