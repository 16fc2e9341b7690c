import re

import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import DAYS, HOURS, MONTHS, QUARTERS, VALUES, YEARS, assert_clean, lines, read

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
        ("", "{t.year},{t.month},{v}", MONTHS),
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


@pytest.mark.parametrize("last", [2010, 2024])
def test_fiscal_years_are_not_months(last):
    series = read("year,x\n" + "".join(f"{year}-{year - 1999:02},1.5\n" for year in range(2000, last + 1)))
    assert list(series.index) == list(pd.date_range("2000", str(last), freq="YS"))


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


@pytest.mark.parametrize("heading", ["month,x", "Monat,x", ""])
def test_serial_numbers_of_months(heading):
    rows = [f"{(month - pd.Timestamp('1899-12-30')).days},{value}" for month, value in zip(MONTHS, VALUES, strict=True)]
    assert_clean(read("\n".join([heading, *rows])), MONTHS)


@pytest.mark.parametrize(
    ("heading", "row", "index"),
    [
        ("Rents by month;;\n;;Rent", "{t:%Y;%B};{v}", MONTHS),
        ("", "{t:%b;%Y};{v}", MONTHS),
        ("Jahr;Monat;x", "{t:%Y;%b}.;{v}", MONTHS),
        (";;x", "{t:%Y};Q{t.quarter};{v}", QUARTERS),
    ],
)
def test_a_year_beside_a_named_period_needs_no_heading(heading, row, index):
    text = lines(heading, row, index)
    assert_clean(read(text), index)
    assert_clean(read(re.sub(r"(?m)^\d{4}(?=;(?!Jan|Q1))", "", text)), index)


@pytest.mark.parametrize(("form", "first"), [("%y-%b", "1960"), ("%d%m%y", "1935"), ("%y/%j", "1990")])
def test_two_digit_years_follow_one_rule_with_a_format(form, first):
    years = pd.date_range(first, periods=30, freq="YS")
    assert_clean(read(lines("date,x", f"{{t:{form}}},{{v}}", years), date_format=form), years)


@pytest.mark.parametrize(
    "index",
    [
        MONTHS.tz_localize("Asia/Tokyo"),
        HOURS.tz_localize("Asia/Tokyo"),
        pd.date_range("2024-10-26 12:00", periods=30, freq="h", tz="Europe/Berlin"),
        pd.date_range("2024-10-10", periods=30, tz="America/New_York"),
    ],
)
def test_offsets_follow_one_rule_with_a_format(index):
    form = "%Hh%M %z %d/%m/%Y"
    series = read(lines("time,x", f"{{t:{form}}},{{v}}", index), date_format=form)
    assert_clean(series, index.tz_localize(None) if index.is_normalized else index)
    assert series.index.equals(read(lines("time,x", "{t},{v}", index)).index)


def test_nanoseconds_do_not_spoil_an_offset():
    text = lines("time,x", "{t:%Y-%m-%d %H:%M:%S}.000000789-0330,{v}", HOURS)
    assert_clean(read(text, date_format="%Y-%m-%d %H:%M:%S.%f%z").tz_localize(None), HOURS)


def test_a_date_that_does_not_fit_the_format_names_it():
    with pytest.raises(tsd.InputError, match=r"'01/13/2023' \(line 10\) is not a date of the form %d/%m/%Y"):
        read(lines("date,x", "{t:%m/%d/%Y},{v}"), date_format="%d/%m/%Y")


@pytest.mark.parametrize("form", ["%Y-%m-%m", "%Y-%m-%Q", "%Y-%m-%d%z%z", "%", "mixed"])
def test_a_format_that_cannot_be_used(form):
    with pytest.raises(tsd.InputError, match=r"format|no dates"):
        read(lines("date,x"), date_format=form)
