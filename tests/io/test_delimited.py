import pytest

import tsdensity as tsd
from tests.io.files import VALUES, assert_clean, lines, read, with_line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_that_excel_saves(encoding, line_end):
    text = lines("Datum;Größe", "{t:%d %B %Y};{c} €").replace("\n", line_end)
    series = read(text.encode(encoding))
    assert series.name == "Größe"
    assert_clean(series)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["Café", "Año", "€"])
def test_one_accented_letter_in_a_tiny_file(encoding, name):
    assert read(f"{name}\r1\r2\r3".encode(encoding)).name == name


def test_headings_in_another_code_page_do_not_spoil_the_numbers():
    assert_clean(read(lines("日付,終値").encode("cp932")))


FORMS = {
    "old mac": lines("date,x").replace("\n", "\r"),
    "bars": lines("date|x", "{t:%Y-%m-%d}|{v}"),
    "aligned": lines("date             x", "{t:%Y-%m-%d} {v:12}"),
    "commas in dates and numbers": lines("date\tx", "{t:%b %d, %Y}\t{v:,}"),
    "semicolons in quotes": lines("date,x,note", '{t:%Y-%m-%d},{v},"one; two"'),
    "excel's sep line": lines("sep=;\ndate;x", "{t:%Y-%m-%d};{c}"),
    "trailing delimiter": lines("date;x;", "{t:%Y-%m-%d};{c};"),
    "ragged": lines("date;x;note", "{t:%Y-%m-%d};{v}").replace("1\n", "1;revised\n").replace("9\n", "9;new\n"),
    "line break in a cell": lines('date,"price\nin dollars"'),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_delimiters(text):
    assert_clean(read(text))


def test_an_unusual_delimiter_is_given():
    assert_clean(read(lines("date~x", "{t:%Y-%m-%d}~{v}"), delimiter="~"))
    with pytest.raises(tsd.InputError, match="one character"):
        read(lines("date,x"), delimiter=",,")


@pytest.mark.parametrize("row", ["{v}", "{c}", "{v:,}", "${v:,}", '"{c}"'])
def test_a_single_column_is_not_cut_at_its_commas(row):
    assert read(lines("Prices, daily\n\nx", row)).tolist() == VALUES.tolist()


def test_commas_in_a_single_column_without_a_heading_are_ambiguous():
    with pytest.raises(tsd.InputError, match="--decimal"):
        read(lines("", "{c}"))
    assert read(lines("", "{c}"), decimal=",").tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("line", "cause"), [('2023-01-06,"15', "line 5.*quotation mark"), ("2023-01-06,1,523.5", "more cells on line 5")]
)
def test_a_broken_row_is_an_error_with_its_line(line, cause):
    with pytest.raises(tsd.InputError, match=cause):
        read(with_line(lines("date,x"), 5, line))


def test_a_mark_in_some_cells_is_no_delimiter():
    assert_clean(read(lines("date,x,tags", "{t:%Y-%m-%d},{v},a;b").replace("a;b", "a", 14)))
