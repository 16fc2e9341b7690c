import re

import numpy as np
import pytest

import tsdensity as tsd
from tests.io.files import read


def column(*cells, delimiter="\t"):
    return f"date{delimiter}x\n" + "".join(f"2024-01-{day:02}{delimiter}{cell}\n" for day, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1,234,567", 1234567),
        ("0,125", 0.125),
        ("-$1,234.50", -1234.5),
        ("($12.50)", -12.5),
        ("12,5 €", 12.5),
        ("USD 12.5", 12.5),
        ("−0.5", -0.5),
        ("+3", 3),
        ("7.5-", -7.5),
        (".5", 0.5),
        ("1,5E-03", 0.0015),
        ("1.5K", 1500),
        ("0.30000000000000004", 0.1 + 0.2),
    ],
)
def test_spellings(cell, value):
    assert read(column("1", cell, "2")).tolist() == [1, value, 2]


@pytest.mark.parametrize("mark", ["", ".", "..", "-", "NA", "n/a", "#N/A", "NaN", "null", "None", "?", ":", "-9999"])
def test_marks_of_a_missing_value(mark):
    np.testing.assert_array_equal(read(column("1.5", mark, "2.5", "3.5", "4.5")), [1.5, np.nan, 2.5, 3.5, 4.5])


def test_a_code_within_the_range_of_the_values_is_a_value():
    assert read(column("-1200", "-999", "400")).tolist() == [-1200, -999, 400]


def test_further_marks_are_given():
    np.testing.assert_array_equal(read(column("1", "shut", "2", "3", "4"), missing="shut"), [1, np.nan, 2, 3, 4])


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", "\t"), ('"1,234"', ","), ("1.234", ";")])
def test_a_mark_that_nothing_settles_is_ambiguous(cell, delimiter):
    text = column("987", cell, delimiter=delimiter)
    with pytest.raises(tsd.InputError, match=r"ambiguous.*line 3.*--decimal"):
        read(text)
    assert {read(text, decimal=mark).iloc[1] for mark in ".,"} == {1.234, 1234}


def test_another_cell_or_column_settles_the_mark():
    assert read(column("1,234", "2,5")).tolist() == [1.234, 2.5]
    assert read(column("1,234", "2.5")).tolist() == [1234, 2.5]
    assert read("date;x;y\n2024-01-01;1.234;0,5\n2024-01-02;2.345;0,7\n", "x").tolist() == [1234, 2345]


def test_both_marks_in_one_column_are_an_error():
    with pytest.raises(tsd.InputError, match=r"'3,5' \(line 4.*decimal mark"):
        read(column("1.5", "2.5", "3,5"))


@pytest.mark.parametrize(("delimiter", "mark"), [("\t", "."), (";", "."), (",", "."), ("\t", ",")])
def test_the_numbers_without_a_mark_show_that_it_separates_thousands(delimiter, mark):
    values = [1155, 1091, 980, 992, 1053, 912]
    assert read(column(*(f"{value:,}".replace(",", mark) for value in values), delimiter=delimiter)).tolist() == values
    with pytest.raises(tsd.InputError, match="--decimal"):
        read(column(f"1{mark}155", f"1{mark}091", "980", delimiter=delimiter))


@pytest.mark.parametrize(("cell", "value"), [("2", 2), ("0", 0), ("-999", np.nan), ("1.201", 1.201)])
def test_three_decimals_are_no_thousands(cell, value):
    series = read(column("1.155", cell, "1.091", "1.875", "1.125", delimiter=","))
    np.testing.assert_array_equal(series, [1.155, value, 1.091, 1.875, 1.125])


def test_a_column_of_notes_does_not_multiply_the_values():
    with pytest.raises(tsd.InputError, match="--decimal"):
        read('date,x,note\n2024-01-01,1.125,"1,5"\n2024-01-02,2.375,"1,5"\n', "x")


@pytest.mark.parametrize("zero", [" -   ", " $-   ", " -   € ", "$ -"])
def test_the_dash_of_an_accounting_format_is_zero(zero):
    assert read(column(" 1500 ", zero, " 1520 ", zero)).tolist() == [1500, 0, 1520, 0]


def test_a_bare_dash_among_small_amounts_is_ambiguous():
    text = column("3", "-", "1", "6", "2", "5")
    with pytest.raises(tsd.InputError, match=r"dash.*line 3.*zero.*--missing -"):
        read(text)
    np.testing.assert_array_equal(read(text, missing="-"), [3, np.nan, 1, 6, 2, 5])
    np.testing.assert_array_equal(read(column("3", "-", "0", "6", "2")), [3, np.nan, 0, 6, 2])


@pytest.mark.parametrize("cells", [("0.12", "12.3%"), ("12.3%", "0.12"), ("¥179036", "$1268"), ("5 EUR", "6 GBP")])
def test_a_column_in_two_units_is_refused(cells):
    with pytest.raises(tsd.InputError, match=rf"different units: '{re.escape(cells[1])}' \(line 4"):
        read("x\n{0}\n{0}\n{1}\n{0}\n".format(*cells))


@pytest.mark.parametrize(
    "cells", [("5%", "6 %", "7%"), ("$5", "6", "7"), ("5 €", "EUR 6", "7 eur"), ("US$5", "$6", "7 USD")]
)
def test_one_unit_may_be_spelt_in_several_ways(cells):
    assert read("x;y\n" + "".join(f"{cell};a\n" for cell in cells), "x").tolist() == [5, 6, 7]


def test_a_column_of_currencies_is_the_unit_of_its_neighbour():
    with pytest.raises(tsd.InputError, match=r"JPY \(line 3\) and USD"):
        read("date,sales,currency\n2024-01-01,5,USD\n2024-01-02,700,JPY\n")
