import io
import pickle

import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import lines, read
from tsdensity.series.history import as_history

FILE = lines("date,x")  # Business days, to Monday 13 February 2023.
CLOSED_ON_TUESDAY = pd.offsets.CustomBusinessDay(holidays=["2023-02-14"])
CHANGES = {
    "nothing": lambda x: x,
    "slice": lambda x: x["2023-01-20":],
    "short slice": lambda x: x[-3:],
    "arithmetic": lambda x: 2 * x.dropna(),
    "returns": tsd.returns,
    "differences": lambda x: tsd.differences(tsd.differences(x)),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
}


def next_label(x, **options):
    return as_history(x, **options).future(1)[0]


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize(("freq", "expected"), [(CLOSED_ON_TUESDAY, pd.Timestamp("2023-02-15")), ("irregular", 1)])
def test_the_calendar_need_not_be_given_again(change, freq, expected):
    assert next_label(change(read(FILE, freq=freq))) == expected


def test_a_calendar_that_is_given_comes_first():
    assert next_label(read(FILE, freq="irregular"), freq="trading") == pd.Timestamp("2023-02-14")


@pytest.mark.parametrize("freq", ["daily", "trading", "irregular"])
def test_resampling_ends_it(freq):
    assert next_label(read(FILE, freq=freq).resample("W-MON").mean()) == pd.Timestamp("2023-02-20")


@pytest.mark.parametrize(("freq", "expected"), [(CLOSED_ON_TUESDAY, pd.Timestamp("2023-02-14")), ("irregular", 1)])
def test_parquet_keeps_a_word_and_forgets_an_offset(freq, expected):
    stored = read(FILE, freq=freq).to_frame().to_parquet()
    assert next_label(pd.read_parquet(io.BytesIO(stored))["x"]) == expected
