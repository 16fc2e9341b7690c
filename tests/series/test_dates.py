import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd
from tsdensity._util.text import as_text
from tsdensity.series.dates import dates_from_digits, looks_like_date, parse_dates


def parse(*cells, **options):
    return list(parse_dates(as_text(cells), lambda row: f"row {row}", **options))


def stamps(*cells):
    return [pd.Timestamp(cell) for cell in cells]


SPELLINGS = {
    "2024-03-15": [
        "2024/3/15",
        "15.03.24",
        "3/15/2024",
        "15-MAR-24",
        "Fri, March 15th, 2024",
        "15. März 2024",
        "2024年3月15日",
    ],
    "2024-04-01": ["2024-04", "2024M04", "Apr-24", "avril 2024", "04/2024", "2024Q2", "Q2 2024", "2Q24", "2024-W14"],
    "2024-07-01": ["2024H2", "2024-S2"],
    "2024-03-15 13:05": [
        "3/15/2024 1:05 PM",
        "20240315T130500",
        "Fri Mar 15 13:05:00 2024",
        "15.03.2024 13:05 - 15.03.2024 14:05",
    ],
    "2024-03-16": ["2024-03-15 24:00", "3/16/2024 12:00 AM"],
    "2024-03-15 12:05Z": ["2024-03-15T13:05:00+01:00", "Fri, 15 Mar 2024 12:05:00 GMT"],
}


@pytest.mark.parametrize(("cell", "date"), [(cell, date) for date, cells in SPELLINGS.items() for cell in cells])
def test_spellings(cell, date):
    assert parse(cell) == stamps(date)


def test_numbers_times_and_words_are_not_dates():
    assert not looks_like_date(as_text(["2020.1", "-1234.5", "1,234.50", "10:11:12", "May", "Close", "", None])).any()


def test_one_day_past_the_twelfth_settles_the_order():
    assert parse("01/02/2024", "13/02/2024") == stamps("2024-02-01", "2024-02-13")
    assert parse("01/02/2024", "01/13/2024") == stamps("2024-01-02", "2024-01-13")


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_run_of_months_settles_the_order(spelling):
    months = pd.date_range("2020", periods=30, freq="MS")
    assert parse(*months.strftime(spelling)) == list(months)


def test_an_order_that_nothing_settles_must_be_given():
    with pytest.raises(tsd.InputError, match=r"ambiguous: '01/02/2024' \(row 0\).*--day-first"):
        parse("01/02/2024", "02/02/2024")
    assert parse("01/02/2024", dayfirst=True) == stamps("2024-02-01")
    assert parse("01/02/2024", dayfirst=False) == stamps("2024-01-02")


def test_both_orders_in_one_column_are_an_error():
    with pytest.raises(tsd.InputError, match="disagree"):
        parse("13/02/2024", "02/14/2024")


def test_two_digit_years_run_on_across_a_century():
    years = pd.date_range("1920-12-31", "2020-12-31", freq="10YE")
    assert parse(*years[1:].strftime("%d/%m/%y")) == list(years[1:])


def test_hours_across_a_clock_change_stay_an_hour_apart():
    hours = pd.date_range("2024-10-26 20:00", periods=12, freq="h", tz="Europe/Berlin")
    assert parse(*map(str, hours)) == list(hours)


def test_days_across_a_clock_change_keep_their_local_dates():
    days = pd.date_range("2024-10-24", periods=6, tz="Europe/Berlin")
    assert parse(*map(str, days)) == list(days.tz_localize(None))


def test_digits_are_dates_only_if_all_of_them_are():
    assert list(dates_from_digits(np.array([202312, 202401]))) == stamps("2023-12-01", "2024-01-01")
    assert dates_from_digits(np.array([202312, 202313])) is None
