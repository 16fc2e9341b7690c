import re

import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import DAYS, HOURS, VALUES, assert_clean, lines, read

SALES = "date,units\n2024-01-01,2\n2024-01-02,1\n2024-01-02,1\n2024-01-03,{}\n2024-01-03,3\n2024-01-03,3\n"
LOCAL = "{t:%Y-%m-%d %H:%M},{v}"


def test_copies_count_once_and_are_counted(capsys):
    assert read(SALES.format(3), quiet=False).tolist() == [2, 1, 3]
    assert "Merged 6 rows into 3" in capsys.readouterr().err


def test_rows_of_one_date_are_summed_or_averaged_on_request(capsys):
    with pytest.raises(tsd.InputError, match=r"2024-01-03 has 6 and 3.*--repeats sum"):
        read(SALES.format(6))
    assert read(SALES.format(6), repeats="mean").tolist() == [2, 1, 4]
    assert read(SALES.format(6), repeats="sum", quiet=False).tolist() == [2, 2, 12]
    assert "Merged 6 rows into 3" in capsys.readouterr().err


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("start", "freq", "zone"),
    [
        ("2023-10-28 12:00", "h", "Europe/Paris"),
        ("2023-10-29 00:00", "15min", "Europe/London"),
        ("2023-11-04 18:00", "30min", "America/Chicago"),
        ("2024-04-06 12:00", "h", "Australia/Melbourne"),
    ],
)
def test_the_hour_that_clocks_repeat_is_two_hours(start, freq, zone, newest_first):
    times = pd.date_range(start, periods=30, freq=freq, tz=zone)
    text = lines("time,x", LOCAL, times, newest_first=newest_first)
    assert_clean(read(text, time_zone=zone), times)


@pytest.mark.parametrize(
    ("zone", "start"),
    [("Europe/Madrid", "2023-10-01"), ("Europe/Helsinki", "2023-10-01"), ("Europe/Lisbon", "2023-03-01")],
)
def test_a_european_clock_change_shows_the_offset(zone, start):
    hours = pd.Series(1.5, pd.date_range(start, "2023-11-01", freq="h", tz=zone))
    assert list(read(hours.tz_localize(None).to_csv()).index) == list(hours.index)


@pytest.mark.parametrize(
    ("zone", "day"),
    [("America/Denver", "2023-11-05"), ("Asia/Jerusalem", "2023-10-29"), ("Australia/Adelaide", "2024-04-07")],
)
def test_a_clock_change_that_zones_share_gives_no_offset(zone, day, capsys):
    times = pd.date_range(day, periods=30, freq="h", tz=zone)
    series = read(lines("time,x", LOCAL, times), quiet=False)
    assert series.to_dict() == pd.Series(VALUES).groupby(times.tz_localize(None)).mean().to_dict()
    assert re.search(r"(?s)--time-zone.*Merged 30 rows into 29", capsys.readouterr().err)


def test_an_empty_row_beside_a_value_of_its_date_is_counted(capsys):
    assert_clean(read(lines("date,x", footer="2023-01-05,\n"), quiet=False))
    assert "Left out 1 row(s) with no value, from 2023-01-05" in capsys.readouterr().err


@pytest.mark.parametrize("row", ["{epoch},{v}", "{t:%Y-%m-%dT%H:%M}Z,{v}"])
def test_universal_times_are_converted_to_the_zone(row):
    series = read(lines("timestamp,x", row, HOURS), time_zone="Asia/Tokyo")
    assert_clean(series, HOURS.tz_localize("UTC"))
    assert series.index[0].hour == 9


def test_days_keep_their_dates_in_a_zone():
    assert_clean(read(lines("date,x"), time_zone="America/New_York"), DAYS.tz_localize("America/New_York"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (lines("time,x", LOCAL, HOURS + pd.Timedelta(days=11)), {"time_zone": "Europe/Berlin"}, "skip 2024-03-31 02"),
        (lines("date,x"), {"time_zone": "Berlin"}, "Unknown time zone"),
        (lines("x", "{v}"), {"time_zone": "UTC"}, "needs dates"),
        (lines("date,x"), {"repeats": "add"}, "'sum' or 'mean'"),
    ],
    ids=["skipped", "unknown", "undated", "repeats"],
)
def test_what_cannot_be_done_is_explained(text, options, cause):
    with pytest.raises(tsd.InputError, match=cause):
        read(text, **options)


FEED = pd.date_range("2024-01-01", periods=40, freq="5min")


def feed(times, values=None):
    return pd.Series(range(len(times)) if values is None else values, pd.Index(times, name="time"), name="x").to_csv()


@pytest.mark.parametrize("late", [(61, 70), (200, -45), (280, 100)])
@pytest.mark.parametrize("rows", [(11, 25), (0, 39), (7, 9)])
def test_a_feed_with_late_readings_keeps_its_calendar(rows, late, capsys):
    delays = pd.Series(late, rows).reindex(range(40), fill_value=0)
    series = read(feed(FEED + pd.to_timedelta(delays.to_numpy(), "s")), quiet=False)
    assert series.tolist() == list(range(40))
    assert "Moved 2 late" in capsys.readouterr().err
    if rows[0] or late[0] < 150:  # Nothing says that a first reading is late, and not early for the step before.
        assert list(series.index) == list(FEED)


@pytest.mark.parametrize("seconds", [0, 3, 100])
def test_a_reading_that_comes_twice_is_averaged_and_counted(seconds, capsys):
    times = FEED.insert(11, FEED[10] + pd.Timedelta(seconds=seconds))
    series = read(feed(times, [*range(10), 9.5, 10.5, *range(11, 40)]), quiet=False)
    assert (list(series.index), series.tolist()) == (list(FEED), list(range(40)))
    assert "Merged 41 rows into 40" in capsys.readouterr().err


def test_times_that_are_no_slips_stay():
    bars = [
        f"2024-01-{day:02} {time}" for day in range(8, 13) for time in [*map("{}:30".format, range(9, 16)), "16:00"]
    ]
    restarted = FEED[:20].append(FEED[20:] + pd.Timedelta(minutes=2))
    for times in (pd.to_datetime(bars), restarted):
        assert list(read(feed(times)).index) == list(times)
    late = FEED.insert(11, FEED[10] + pd.Timedelta(seconds=61))
    assert list(read(feed(late), freq="irregular").index) == list(late)


def test_a_second_series_and_a_quicker_stretch_are_no_slips():
    with pytest.raises(tsd.InputError, match="repeated with different values"):
        read(feed(FEED.append(FEED[5:6]), [*range(40), 5000]))
    hours = pd.date_range("2024-01-01", periods=1000, freq="h")
    times = hours.append(pd.date_range(hours[-1], periods=201, freq="15min")[1:])
    assert read(feed(times)).count() == 1200
