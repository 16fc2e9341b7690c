"""Random series, written in random ordinary forms, are read back unchanged."""

import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.files import read

DAY = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y"]
SPELLINGS = {
    "D": [*DAY, "%Y-%m-%dT00:00:00Z"],
    "B": DAY,
    "W-WED": DAY,
    "ME": DAY,
    "MS": ["%Y-%m-%d", "%Y-%m", "%Y%m", "%YM%m", "%b %Y", "%b-%y", "%m/%Y"],
    "QS": ["%Y-%m-%d", "%YQ{quarter}", "%Y-Q{quarter}", "Q{quarter} %Y"],
    "YS": ["%Y", "%Y-%m-%d"],
    "h": ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%d %b %Y %I:%M %p", "{epoch}", "{epoch}000"],
}
MARKS = ["", "NA", "N/A", "#N/A", "null", "NaN", ".", "-"]


def pick(*choices):
    return st.sampled_from(choices)


@st.composite
def series_and_dates(draw):
    """A series with gaps, and its dates as text. It is long enough for some day to pass the twelfth."""
    freq, rng = draw(pick(*SPELLINGS)), np.random.default_rng(draw(st.integers(0, 2**32)))
    index = pd.date_range(
        pd.Timestamp("1975") + pd.Timedelta(days=rng.integers(9000)), periods=rng.integers(25, 70), freq=freq
    )
    values = (draw(pick(0, 50, 5000, 3e6)) + draw(pick(1, 40, 2000)) * rng.normal(size=len(index))).round(
        draw(pick(1, 2, 4))
    )
    values[rng.integers(2, len(index) - 2, draw(st.integers(0, 3)))] = np.nan
    spelling = draw(pick(*SPELLINGS[freq]))
    dates = [t.strftime(spelling).format(quarter=t.quarter, epoch=int(t.timestamp())) for t in index]
    return pd.Series(values, index), dates, freq


@st.composite
def cells_of(draw, values):
    thousands, decimal = draw(pick(("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")))
    unit, mark = draw(pick("{}", "${}", "{} €", "{}%")), draw(pick(*MARKS))
    marks = str.maketrans({",": thousands, ".": decimal})
    return [mark if np.isnan(value) else unit.format(f"{value:,.4f}".translate(marks)) for value in values]


@st.composite
def files(draw):
    series, dates, freq = draw(series_and_dates())
    rows = [list(row) for row in zip(dates, draw(cells_of(series)), strict=True)]
    if draw(st.booleans()):
        rows = [row for row in rows if row[1] not in MARKS]
    rows = rows[:: draw(pick(1, -1))]
    heading = draw(pick([], ["Date", "Close"], ["date", "value"], ["", "Größe"], ["DATE", "PRICE"]))
    if heading[1:] == ["Close"]:
        heading, rows = [*heading, "Volume", "Note"], [[*row, "1200", "ok, final"] for row in rows]
    rows.insert(draw(st.integers(1, 20)), draw(pick([], ["", ""])))
    titles = draw(pick([], [["Prices, as of 2024"], []], [["Source", "The bank"], ["Unit", "EUR"]])) if heading else []
    footer = draw(pick([], [[], ["Source: the bank, 2024"]], [["Total", "123"]]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(pick(",", ";", "\t", "|")),
        lineterminator=draw(pick("\n", "\r\n")),
        quoting=draw(pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)),
    ).writerows([*titles, heading, *rows, *footer])
    data = text.getvalue().encode(draw(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    return data, series.dropna() if freq == "B" else series


@settings(max_examples=100)
@given(files())
def test_a_series_is_read_back_unchanged(file):
    data, expected = file
    series = read(data)
    assert list(series.index) == list(expected.index)
    np.testing.assert_array_equal(series, expected)
