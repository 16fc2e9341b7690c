import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import DAYS, HOURS, MONTHS, QUARTERS, YEARS, assert_clean, lines, read

WEEKS = pd.date_range("2020-10-05", periods=30, freq="W-MON")


@pytest.mark.parametrize(
    ("heading", "row", "index"),
    [
        ("x,when", "{v},{t:%Y-%m-%d}", DAYS),
        ("ticker,handelstag,x", "A,{t:%Y%m%d},{v}", DAYS),
        ("", "{t:%Y%m},{v}", MONTHS),
        ("", "{t:%Y},{v}", YEARS),
        ("", "{t:%Y%m%d},{v}", MONTHS + pd.offsets.MonthEnd()),
        ("", "{epoch},{v}", DAYS),
        ("timestamp,x", "{epoch}000000,{v}", HOURS),
        ("month,x", "{t:%Y.%m},{v}", MONTHS),
        ("quarter,x", "{t:%Y}:{t.quarter},{v}", QUARTERS),
        ("quarter,x", "{t:%Y}.{t.quarter},{v}", QUARTERS),
        ("Year,Month,x", "{t:%Y,%B},{v}", MONTHS),
        ("year,quarter,x", "{t:%Y},{t.quarter},{v}", QUARTERS),
        ("year,week,x", "{t:%G,%V},{v}", WEEKS),
        ("year,month,day,hour,x", "{t.year},{t.month},{t.day},{t.hour},{v}", HOURS),
        ("Date,Time,x", "{t:%d/%m/%Y,%H:%M:%S},{v}", HOURS),
        ("Date,Time,x", "{t:%m/%d/%Y,%I:%M %p},{v}", HOURS),
    ],
)
def test_the_dates_are_found(heading, row, index):
    assert_clean(read(lines(heading, row, index, newest_first=True)), index)


@pytest.mark.parametrize("name", ["date", "timestamp"])
def test_excels_serial_numbers(name):
    rows = [f"{45371 + hour / 24:.8f},{hour}" for hour in range(30)]
    assert list(read("\n".join([f"{name},x", *rows])).index) == list(HOURS)


def test_fiscal_years_are_not_months():
    series = read("year,x\n" + "".join(f"{year}-{year - 1999:02},1.5\n" for year in range(2000, 2011)))
    assert list(series.index) == list(pd.date_range("2000", "2010", freq="YS"))


def test_numbered_steps_stay_numbers():
    assert_clean(read(lines("t,x", "{i},{v}", newest_first=True)), range(30))


def test_dates_that_cannot_be_read_are_never_ignored():
    text = lines("month,x", "{t:%y-%b},{v}", MONTHS, newest_first=True)
    with pytest.raises(tsd.InputError, match="--date-format"):
        read(text)
    assert_clean(read(text, date_format="%y-%b"), MONTHS)
    assert_clean(read(lines("month,x", "{t:%B},{v}", MONTHS), date_column="none"), range(30))


def test_the_date_column_is_given():
    text = lines("loaded,traded,x", "{t:2030-%m-%d},{t:%Y-%m-%d},{v}")
    assert_clean(read(text, date_column="traded"))
    assert_clean(read(text, date_column=2))
    with pytest.raises(tsd.InputError, match="no date column 'day'"):
        read(text, date_column="day")
