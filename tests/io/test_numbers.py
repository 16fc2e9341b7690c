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
        ("−0.5%", -0.5),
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
