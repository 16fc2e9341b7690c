"""One clean series, and helpers that write it out and read it back."""

import io

import numpy as np
import pandas as pd

import tsdensity as tsd

VALUES = (1500 * np.exp(np.random.default_rng(0).normal(0, 0.02, 30).cumsum())).round(2)
DAYS = pd.bdate_range("2023-01-03", periods=30)
HOURS = pd.date_range("2024-03-20", periods=30, freq="h")
MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
QUARTERS = pd.date_range("2010-01-01", periods=30, freq="QS")
YEARS = pd.date_range("1985-01-01", periods=30, freq="YS")


def lines(heading, row="{t:%Y-%m-%d},{v}", index=DAYS, footer="", newest_first=False):
    """A file whose rows fill a template with the time t, the value v, the value with a decimal comma c, and so on."""
    rows = [
        row.format(t=t, v=v, i=i, c=str(v).replace(".", ","), epoch=int(t.timestamp()), other=round(v + 7, 2))
        for i, (t, v) in enumerate(zip(index, VALUES.tolist(), strict=True))
    ]
    return "\n".join([heading] * bool(heading) + rows[:: -1 if newest_first else 1]) + "\n" + footer


def with_line(text, number, line):
    """The file with another line in place of that one, counted from 1."""
    rows = text.split("\n")
    rows[number - 1] = line
    return "\n".join(rows)


def read(content, *args, quiet=True, **options):
    data = content.encode() if isinstance(content, str) else content
    return tsd.read_series(io.BytesIO(data), *args, quiet=quiet, **options)


def assert_clean(series, index=DAYS):
    assert list(series.index) == list(index)
    assert series.tolist() == VALUES.tolist()
