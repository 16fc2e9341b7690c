import numpy as np
import pytest

import tsdensity as tsd
from tests.io.files import VALUES, assert_clean, lines, read, with_line

DATED, UNDATED = lines("date,x"), lines("x", "{v}")
SURROUNDINGS = {
    "no heading": lines(""),
    "titles": lines("Gold, daily\nExported,2024-05-01\nRows,30\n\ndate,x"),
    "metadata": lines("Source,The bank\nDGS10,5", footer="Rows,1400\n"),
    "units": lines("date,x\n,USD"),
    "comments": lines("# from the bank\ndate,x").replace("2023-01-10", "# a new source\n2023-01-10"),
    "empty rows": DATED.replace("\n", "\n\n,\n"),
    "repeated heading": DATED.replace("2023-01-10", "date,x\n2023-01-10"),
    "footer": lines("date,x", footer="Total,45000\n\nSource: the bank, 2024\n"),
    "summaries": lines("date,x", footer="Average price,1500.25\nHighest value,1600.75\n"),
    "empty columns": lines(",date,x,,", ",{t:%Y-%m-%d},{v},,"),
}


@pytest.mark.parametrize("text", SURROUNDINGS.values(), ids=SURROUNDINGS)
def test_what_surrounds_the_data_is_left_out(text):
    assert_clean(read(text))


def test_titles_and_footers_of_a_table_without_dates():
    text = lines("Source: the bank;2024\n\nopen;close", "{other};{v}", footer="Total;45000\n\nEnd\n")
    assert_clean(read(text), range(30))


@pytest.mark.parametrize("line", [2, 15, 31])
@pytest.mark.parametrize("word", ["about 15.5", "#DIV/0!", "inf"])
def test_a_spoilt_value_is_an_error_with_its_line(line, word):
    date = DATED.split("\n")[line - 1][:10]
    for text in (with_line(DATED, line, f"{date},{word}"), with_line(UNDATED, line, word)):
        with pytest.raises(tsd.InputError, match=f"'{word}' \\(line {line}"):
            read(text)


def test_a_word_in_place_of_the_last_value_is_no_footer():
    with pytest.raises(tsd.InputError, match=r"'pending' \(line 31"):
        read(with_line(UNDATED, 31, "pending"))


@pytest.mark.parametrize("line", [2, 15, 31])
@pytest.mark.parametrize("date", ["2023-02-30", "2023-O1-05", "0000-01-01"])
def test_a_spoilt_date_is_an_error_with_its_line(line, date):
    with pytest.raises(tsd.InputError, match=f"line {line}\\) is not a date"):
        read(with_line(DATED, line, f"{date},1500.5"))


def test_a_year_among_days_is_an_error():
    with pytest.raises(tsd.InputError, match="year among days"):
        read(with_line(DATED, 9, "2023,1500.5"))


def test_without_dates_a_mark_is_a_gap_and_an_empty_line_is_mentioned(capsys):
    np.testing.assert_array_equal(read(with_line(UNDATED, 5, "NA")), np.where(np.arange(30) == 3, np.nan, VALUES))
    assert len(read(with_line(UNDATED, 5, "  "))) == 29
    assert len(read(with_line(UNDATED, 5, ""), quiet=False)) == 29
    assert "Skipped the empty lines" in capsys.readouterr().err


@pytest.mark.parametrize("last", ["Feb 14 2023 draft", "14th of Feb", "", "Today", "Next trading day", "#REF!"])
def test_a_row_of_data_is_never_taken_for_a_footer(last):
    with pytest.raises(tsd.InputError, match="line 32"):
        read(lines("date,x", footer=f"{last},1412.5\n"))


@pytest.mark.parametrize("first", ["Latest", "Feb", "#VALUE!"])
def test_a_row_of_data_is_never_taken_for_a_title(first):
    with pytest.raises(tsd.InputError, match="line 2"):
        read(lines(f"date,x\n{first},1412.5", newest_first=True))


def test_totals_and_footers_are_counted(capsys):
    text = lines("date,x", footer=",45000\nAverage,1500\nSource: the bank,2024\n")
    assert_clean(read(text.replace("2023-02-01", "January total,30000\n2023-02-01"), quiet=False))
    assert "Left out 4 row(s), from line 23 ('January total 30000')" in capsys.readouterr().err


def test_rows_without_a_value_are_counted_where_they_are_no_gap(capsys):
    read(lines("date,x", footer="2023-02-14,\n2023-02-15,NA\n"), quiet=False)
    assert "Left out 2 row(s) with no value, from 2023-02-14" in capsys.readouterr().err
