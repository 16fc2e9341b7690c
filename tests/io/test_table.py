import calendar

import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import assert_clean, lines, read

TWO = "{t:%Y-%m-%d},{other},{v}"


@pytest.mark.parametrize("names", ["open,close", "Close,ADJ_CLOSE", "Prev Close,Last", "volume,AAPL.Close"])
def test_the_adjusted_close_else_the_close(names):
    assert_clean(read(lines(f"date,{names}", TWO)))


def test_text_and_row_numbers_are_no_candidates():
    assert_clean(read(lines("id,date,site,x", "{i},{t:%Y-%m-%d},North,{v}")))


@pytest.mark.parametrize("names", ["a,b", "AAPL Close,MSFT Close", "raw,seasonally adjusted", "x,x"])
def test_several_candidates_are_ambiguous(names):
    with pytest.raises(tsd.InputError, match=r"several columns.*--column"):
        read(lines(f"date,{names}", TWO))


@pytest.mark.parametrize("column", ["Net Sales", "net sales", "net_sales", 3, "3"])
def test_a_column_by_name_or_number(column):
    assert_clean(read(lines("date,Cost,Net Sales", TWO), column))


def test_an_unknown_column_lists_the_known_ones():
    with pytest.raises(tsd.InputError, match=r"'c'.*'a', 'b'"):
        read(lines("date,a,b", TWO), "c")


def test_a_spoilt_close_is_not_passed_over_for_the_volume():
    with pytest.raises(tsd.InputError, match=r"line 2, 'close'"):
        read(lines("date,close,volume", "{t:%Y-%m-%d},{v} bid,{i}"))


def test_two_rows_of_headings_tell_tickers_apart():
    text = lines("Price,Close,Close,Open,Open\nTicker,AAPL,MSFT,AAPL,MSFT\nDate,,,,", TWO + ",1.5,2.5")
    assert_clean(read(text, "Close MSFT"))


@pytest.mark.parametrize(
    ("names", "freq"),
    [
        (calendar.month_abbr[1:], "MS"),
        (calendar.month_name[1:], "MS"),
        (range(1, 13), "MS"),
        (["Q1", "Q2", "Q3", "Q4"], "QS"),
    ],
)
def test_a_row_for_each_year_is_stacked(names, freq):
    values = np.arange(3.0 * len(names)) + 0.5
    values[-2:] = np.nan
    table = pd.DataFrame(values.reshape(3, -1), pd.Index([2021, 2022, 2023], name="Year"), names).assign(
        Annual=[7, 8, 9]
    )
    series = read(table[::-1].to_csv())
    assert series.tolist() == values[:-2].tolist()
    assert list(series.index) == list(pd.date_range("2021", periods=len(values) - 2, freq=freq))
    assert read(table.to_csv(), "Annual").tolist() == [7, 8, 9]


def test_a_year_that_begins_in_july_is_not_stacked_from_january():
    names = calendar.month_abbr[7:] + calendar.month_abbr[1:7]
    with pytest.raises(tsd.InputError, match="several columns"):
        read(pd.DataFrame(1.5, pd.Index([2021, 2022, 2023], name="Year"), names).to_csv())


def test_the_months_of_a_stacked_table_settle_the_decimal_mark_together():
    rows = "Year\tQ1\tQ2\tQ3\tQ4\n2021\t1.155\t980\t970\t1.002\n2022\t1.091\t960\t***\t1.010\n"
    np.testing.assert_array_equal(read(rows), [1155, 980, 970, 1002, 1091, 960, np.nan, 1010])
