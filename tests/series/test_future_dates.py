"""Future dates against pandas' own ranges, and against the sessions that exchanges have published."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas import offsets

import tsdensity as tsd
from tsdensity._util.errors import CalendarWarning
from tsdensity.series.history import as_history

N, MONTH, WEEKDAY = st.integers(1, 7), st.integers(1, 12), st.integers(0, 6)
CUSTOM = {
    "weekmask": st.sampled_from(["1111100", "1111001", "1111110", "1010100"]),
    "holidays": st.integers(0, 99).map(
        lambda seed: list(np.datetime64("2020-01-01") + np.random.default_rng(seed).choice(3000, 300))
    ),
}
HOURS = st.sampled_from(
    [("09:00", "17:00"), ("09:30", "16:00"), ("22:00", "05:00"), (["09:00", "13:00"], ["11:30", "15:00"])]
)
PLAIN = "Day Hour Minute Second Milli Micro BusinessDay MonthBegin MonthEnd BusinessMonthBegin BusinessMonthEnd"
OFFSETS = {
    **{name: st.builds(getattr(offsets, name), N) for name in PLAIN.split()},
    **{
        name: st.builds(getattr(offsets, name), N, startingMonth=MONTH)
        for kind in ("Quarter", "BQuarter", "HalfYear", "BHalfYear")
        for name in (f"{kind}Begin", f"{kind}End")
        if hasattr(offsets, name)
    },
    **{
        name: st.builds(getattr(offsets, name), st.integers(1, 3), month=MONTH)
        for name in ("YearBegin", "YearEnd", "BYearBegin", "BYearEnd")
    },
    **{
        name: st.builds(getattr(offsets, name), N, **CUSTOM)
        for name in ("CustomBusinessDay", "CustomBusinessMonthBegin", "CustomBusinessMonthEnd")
    },
    **{
        name: st.builds(getattr(offsets, name), day_of_month=st.integers(2, 27))
        for name in ("SemiMonthBegin", "SemiMonthEnd")
    },
    "Week": st.builds(offsets.Week, N, weekday=st.none() | WEEKDAY),
    "WeekOfMonth": st.builds(offsets.WeekOfMonth, N, week=st.integers(0, 3), weekday=WEEKDAY),
    "LastWeekOfMonth": st.builds(offsets.LastWeekOfMonth, N, weekday=WEEKDAY),
    "BusinessHour": st.builds(lambda n, hours: offsets.BusinessHour(n, False, *hours), N, HOURS),
    "CustomBusinessHour": st.builds(
        lambda n, hours, **days: offsets.CustomBusinessHour(n, start=hours[0], end=hours[1], **days), N, HOURS, **CUSTOM
    ),
    "DateOffset": st.builds(
        lambda unit, size: pd.DateOffset(**{unit: size}),
        st.sampled_from(["years", "months", "weeks", "days", "hours", "minutes", "seconds"]),
        st.integers(1, 5),
    ),
}


def history_on(index, freq=None):
    return as_history(pd.Series(1.0, pd.DatetimeIndex(index, freq=None)), freq=freq)


@pytest.mark.parametrize("kind", OFFSETS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    data=st.data(),
    day=st.integers(0, 1500),
    time=st.sampled_from(["00:00", "09:30", "14:00", "23:00"]),
    zone=st.sampled_from([None, "Europe/London", "Australia/Sydney"]),
    seen=st.integers(2, 30),
)
def test_future_dates_are_pandas_own(kind, data, day, time, zone, seen):
    offset, start = data.draw(OFFSETS[kind]), pd.Timestamp(f"2020-01-01 {time}") + pd.Timedelta(days=day)
    # pandas cannot open a business hour that a clock change has skipped.
    index = pd.date_range(start, periods=seen + 20, freq=offset, tz=None if "BusinessHour" in kind else zone)
    for history in (history_on(index[:seen], offset), as_history(pd.Series(1.0, index[:seen]))):
        assert list(history.index) == list(index[:seen])
        assert list(history.future(20)) == list(index[seen : seen + 20])


@pytest.mark.parametrize("freq", ["2B", "3B", "7B"])
def test_every_few_business_days_are_recognised_with_their_gap(freq):
    days = pd.date_range("2024-01-02", periods=50, freq=freq)
    history = history_on(days[:40].delete(9))
    assert np.flatnonzero(np.isnan(history.values)).tolist() == [9]
    assert list(history.future(10)) == list(days[40:])


@pytest.mark.parametrize("freq", [None, "2B"])
def test_a_holiday_among_every_second_business_day_is_no_gap(freq):
    days = pd.date_range("2024-01-02", periods=70, freq=offsets.CustomBusinessDay(2, holidays=["2024-02-19"]))
    history = history_on(days[:60], freq)
    assert list(history.index) + list(history.future(10)) == list(days)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Asia/Kolkata"])
@pytest.mark.parametrize("freq", ["ME", "BME", "BMS", "QE"])
def test_months_stored_in_utc_on_the_day_before(freq, zone):
    dates = pd.date_range("2015", periods=42, freq=freq, tz=zone).tz_convert("UTC")
    assert list(history_on(dates[:30]).future(12)) == list(dates[30:])


@pytest.mark.parametrize("later", [8, 15, 40, 100, 300])
@pytest.mark.parametrize(("old", "new"), [("W-FRI", "B"), ("W-WED", "B"), ("B", "D"), ("W-SUN", "D"), ("ME", "B")])
def test_the_future_continues_a_calendar_that_has_become_denser(old, new, later):
    past = pd.date_range(end="2023-06-30", periods=300, freq=old)
    days = pd.date_range(past[-1] + pd.Timedelta(days=1), periods=later + 11, freq=new)
    assert list(history_on(past.append(days[: later + 1])).future(10)) == list(days[later + 1 :])


@pytest.mark.parametrize("new", ["W-FRI", offsets.CustomBusinessDay(weekmask="1111001")])
def test_the_future_leaves_out_days_that_a_market_has_given_up(new):
    days = pd.date_range("2024-01-01", "2024-06-01", freq=new)
    past = pd.bdate_range("2022", "2023-12-31").append(days[days < "2024-03-20"])
    assert list(history_on(past).future(6)) == list(days[days >= "2024-03-20"][:6])


@pytest.mark.parametrize("stored", ["UTC", None])
@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Berlin", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize(("freq", "seen"), [("MS", 44), ("MS", 48), ("QS", 22), ("W-MON", 80), ("B", 150), ("D", 150)])
def test_local_dates_stored_in_utc_follow_their_own_clock(freq, seen, zone, stored):
    dates = pd.date_range("2020", periods=seen + 150, freq=freq, tz=zone).tz_convert(stored)
    count = 150 if freq in "BD" else 12
    for named in (None, freq):
        history = history_on(dates[:seen], named)
        assert len(history) == seen
        assert list(history.future(count)) == list(dates[seen : seen + count])


@pytest.mark.parametrize(
    ("exchange", "last", "expected"),
    [
        ("XNYS", "2024-12-23", ["2024-12-24", "2024-12-26"]),
        ("nyse", "2001-09-07", ["2001-09-10", "2001-09-17"]),
        ("XNYS", "1962-12-21", ["1962-12-24", "1962-12-26"]),
        ("XNYS", "2090-12-21", ["2090-12-22", "2090-12-26"]),
        ("XLON", "2024-03-27", ["2024-03-28", "2024-04-02"]),
        ("XTKS", "1990-06-14", ["1990-06-15", "1990-06-18"]),
    ],
)
def test_an_exchange_skips_its_closures(exchange, last, expected):
    history = history_on(pd.bdate_range(end=last, periods=3), exchange)
    assert history.future(2).strftime("%Y-%m-%d").tolist() == expected


def test_a_missed_session_is_a_gap_and_a_holiday_is_none():
    days = pd.bdate_range("2024-07-01", "2024-07-12").drop(pd.to_datetime(["2024-07-04", "2024-07-09"]))
    history = history_on(days, "XNYS")
    assert history.index[np.isnan(history.values)].tolist() == [pd.Timestamp("2024-07-09")]


def test_beyond_the_known_holidays_an_exchange_trades_on_weekdays_with_a_warning():
    with pytest.warns(CalendarWarning, match="known only to 2200"):
        future = history_on(pd.bdate_range("2024-06-03", periods=5).as_unit("s"), "XNYS").future(50_000)
    assert list(future[-20:]) == list(pd.date_range(end=future[-1], periods=20, freq="B", unit="s"))


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (pd.date_range("2024-06-03", periods=30), "closed on 9 of the series' dates"),
        (pd.date_range("2024-06-03", periods=30, freq="bh"), "several values a day"),
        (pd.RangeIndex(30), "no daily dates"),
    ],
)
def test_dates_that_are_not_an_exchanges_are_refused(index, cause):
    with pytest.raises(tsd.InputError, match=cause):
        as_history(pd.Series(1.0, index), freq="XNYS")


@pytest.mark.parametrize(("code", "is_known"), [("XIDX", False), ("XKAR", False), ("XNYS", True), ("XLON", True)])
def test_an_exchange_whose_list_of_holidays_has_run_out_warns(code, is_known, recwarn):
    history = as_history(pd.Series([1.0, 2.0], pd.to_datetime(["2040-07-10", "2040-07-11"])), freq=code)
    history.future(5)
    assert [warning.category for warning in recwarn] == [CalendarWarning] * (not is_known)
