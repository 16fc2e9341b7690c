"""Whole files: the vendors' layouts, with values of our own, and the ways in which a file arrives."""

import gzip
import io

import pytest

import tsdensity as tsd
from tests.io.files import DAYS, HOURS, MONTHS, VALUES, assert_clean, lines, read
from tsdensity.io import grid

GERMAN_METADATA = """\ufeff"";SERIES.D;SERIES.D_FLAGS
"";Kurs / 1 EUR = ... USD;
Dezimalstellen;4;
Einheit;USD;
Kommentar;Kurse, die um 14.15 Uhr ermittelt werden.;
Stand vom;14.04.2023 16:02:11 Uhr;"""
ANNUAL_TABLE = "\n Annual Factors \n,Mkt-RF,SMB\n  2019,   1.50,   2.50\n  2020,   3.50,   4.50\n\nCopyright 2021\n"

VENDORS = {
    "yahoo": (
        lines(
            "Date,Open,Close,Adj Close,Volume",
            "{t:%Y-%m-%d},1.5,{other},{v},700",
            footer="2023-02-14,null,null,null,null",
        ),
        "Adj Close",
        DAYS,
    ),
    "yfinance download": (
        lines("Price,Close,High,Volume\nTicker,GC=F,GC=F,GC=F\nDate,,,", "{t:%Y-%m-%d},{v},{other},{i}"),
        "Close",
        DAYS,
    ),
    "yfinance history": (
        lines("Date,Open,Close,Dividends", "{t:%Y-%m-%d} 00:00:00-05:00,{other},{v},0.0").replace(
            "-05:00", "-04:00", 9
        ),
        "Close",
        DAYS,
    ),
    "old fred": (lines("DATE,DGS10\n2023-01-02,."), "DGS10", DAYS),
    "new fred": (lines("observation_date,DGS10", footer="2023-02-14,"), "DGS10", DAYS),
    "investing.com": (
        lines(
            '\ufeff"Date","Price","Open","High","Low","Vol.","Change %"',
            '"{t:%m/%d/%Y}","{v:,}","{other:,}","{other:,}","{other:,}","173.02K","-0.17%"',
            newest_first=True,
        ),
        "Price",
        DAYS,
    ),
    "nasdaq": (
        lines("Date, Close/Last, Volume, Open", "{t:%m/%d/%Y}, ${v}, 1067, ${other}", newest_first=True),
        "Close/Last",
        DAYS,
    ),
    "bundesbank": (
        lines(GERMAN_METADATA, "{t:%Y-%m-%d};{c};", footer="2023-01-07;.;Kein Wert vorhanden"),
        "SERIES.D",
        DAYS,
    ),
    "cboe": (lines("DATE,OPEN,CLOSE", "{t:%m/%d/%Y},{other},{v:.6f}"), "CLOSE", DAYS),
    "binance": (lines("Opentime,Open,Close,Closetime", "{epoch}000,{other},{v},{epoch}999", HOURS), "Close", HOURS),
    "eurostat": (
        lines("LAST UPDATE,geo,TIME_PERIOD,OBS_VALUE,DECIMALS", "12/03/24 23:00:00,DE,{t:%Y%m},{v},2", MONTHS),
        "OBS_VALUE",
        MONTHS,
    ),
    "bls": (lines("series_id\tyear\tperiod\tvalue", "LNS14  \t{t:%Y}\tM{t:%m}\t  {v}", MONTHS), "value", MONTHS),
    "bls with labels": (lines("Year,Period,Label,Value", "{t:%Y},M{t:%m},{t:%Y %b},{v}", MONTHS), "Value", MONTHS),
    "metatrader": (
        lines("<DATE>\t<TIME>\t<OPEN>\t<CLOSE>", "{t:%Y.%m.%d\t%H:%M:%S}\t1.5\t{v}", HOURS),
        "<CLOSE>",
        HOURS,
    ),
    "stooq bars": (lines("<TICKER>,<DATE>,<TIME>,<CLOSE>", "A,{t:%Y%m%d,%H%M%S},{v}", HOURS), "<CLOSE>", HOURS),
    "noaa": (
        lines("# Means for each month of a year\n# year month co2", " {t:%Y} {t.month:4} {v:9}", MONTHS),
        "co2",
        MONTHS,
    ),
    "r": (lines('"","date","x"', '"{i}",{t:%Y-%m-%d},{v}'), "x", DAYS),
}


@pytest.mark.parametrize(("text", "name", "index"), VENDORS.values(), ids=VENDORS)
def test_vendors_layouts_need_no_options(text, name, index):
    series = read(text)
    assert series.name == name
    assert_clean(series, index)


def test_a_second_table_is_left_out_and_said_to_be(capsys):
    text = lines("Made from the 202106 data.\n\n,Mkt-RF,SMB", "{t:%Y%m},{v:9},{other:9}", MONTHS, ANNUAL_TABLE)
    assert_clean(read(text, "mkt-rf", quiet=False), MONTHS)
    assert "second table, which begins on line 35" in capsys.readouterr().err


def test_foreign_headings_need_the_column_named():
    text = lines("Data,Otwarcie,Zamkniecie", "{t:%Y-%m-%d},{other},{v}")
    with pytest.raises(tsd.InputError, match=r"'Otwarcie', 'Zamkniecie'.*--column"):
        read(text)
    assert_clean(read(text, "Zamkniecie"))


def test_what_was_read_is_said_on_standard_error(capsys):
    read(lines("month,sales", index=MONTHS).replace(f"{VALUES[4]}", ""), quiet=False)
    out, err = capsys.readouterr()
    assert not out
    assert err == (
        "Read 'sales': 29 values, 2019-01-01 to 2021-06-01, monthly, 1 gap (1 step missing, the first at 2019-05-01).\n"
    )


def test_paths_open_files_and_standard_input(tmp_path, monkeypatch):
    path = tmp_path / "my prices (1).CSV"
    path.write_text(lines("date,x"))
    monkeypatch.setattr("sys.stdin", io.StringIO(lines("date,x")))
    for file in (path, str(path), io.StringIO(lines("date,x")), "-"):
        assert_clean(tsd.read_series(file, quiet=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (",,\n\n,,\n", "is empty"),
        ("date,close\n", "heading but no rows"),
        ("apple\npear\nplum\n", "no numbers"),
        (lines("date,x", "{t:%Y-%m-%d},"), "empty|no values"),
        ("<!DOCTYPE html><html>Too many requests</html>", "HTML"),
        ('{"prices": [1, 2]}', "JSON"),
        (gzip.compress(b"1\n2\n")[:-9], "compressed"),
        (lines("date,x").encode("utf-16")[:-3], "cut short"),
        (bytes(range(256)), "not text"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"PAR1 cut short", "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 22 else "",
)
def test_what_is_no_series_is_refused_with_its_cause(content, cause):
    with pytest.raises(tsd.InputError, match=cause):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(tsd.InputError, match=r"absent\.csv.*Check the path"):
        tsd.read_series(tmp_path / "absent.csv")


def test_too_many_rows_are_refused_before_any_is_cut_into_cells(monkeypatch):
    monkeypatch.setattr("tsdensity.io.delimited._numbered_rows", lambda *_: pytest.fail("The rows were cut."))
    with pytest.raises(tsd.InputError, match=r"rows .* limit of 50,000,000"):
        read(b"1\n" * (grid.MAX_ROWS + 2))
