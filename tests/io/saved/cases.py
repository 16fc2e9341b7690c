"""Series of every kind that a file must hold, and a strict comparison of fits."""

import dataclasses
import datetime as dt

import numpy as np
import pandas as pd
from pandas.tseries.offsets import CustomBusinessDay

from tests.support import autoregression
from tsdensity._util.storable import stored_fields

SIZE = 60


def dates(freq, start="2021-03-01", **options):
    return pd.date_range(start, periods=SIZE, freq=freq, **options)


_EVENTS = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(0).exponential(9e4, SIZE).cumsum(), "s")
_HOLIDAYS = CustomBusinessDay(holidays=["2021-03-05", "2021-05-26"])

INDEXES = {
    "positions": (pd.RangeIndex(SIZE), None),
    "years": (pd.Index(np.arange(1900, 1900 + 2 * SIZE, 2), name="year"), None),
    "fractions": (pd.Index(np.arange(SIZE) / 4), None),
    "words": (pd.Index([f"batch {number}" for number in range(SIZE)]), None),
    "mixed labels": (pd.Index([("a", 1), *map(chr, range(300, 299 + SIZE))], tupleize_cols=False), None),
    "intervals": (pd.interval_range(0, SIZE), None),
    "durations": (pd.timedelta_range(0, periods=SIZE, freq="90s"), None),
    "events": (_EVENTS, "irregular"),
    "days": (dates("D", "1650-01-01", unit="s", name=("when", 1)), None),
    "weeks": (dates("W-WED", unit="ns"), None),
    "holidays": (dates(_HOLIDAYS), _HOLIDAYS),
    "exchange": (dates("B", "2021-06-01").drop("2021-07-05"), "XNYS"),
    "trading bars": (pd.DatetimeIndex(dates("bh").to_numpy()), None),
    "month ends": (dates("BME"), None),
    "half months": (dates("SMS"), None),
    "trading hours": (dates("bh", tz="America/New_York"), "bh"),
    "hours before a clock change": (dates("h", "2021-03-25 11:00", tz="Europe/London"), None),
    "utc": (dates("15min", tz="UTC"), None),
    "fixed offset": (dates("D", tz=dt.timezone(-dt.timedelta(hours=3, minutes=30))), None),
    "monthly periods": (pd.period_range("2001-01", periods=SIZE, freq="M"), None),
    "fiscal quarters": (pd.period_range("2001Q1", periods=SIZE, freq="Q-MAR"), None),
    "yearly periods": (pd.period_range("1901", periods=SIZE, freq="Y"), None),
    "daily periods": (pd.period_range("2001-01-01", periods=SIZE, freq="D"), None),
    "two-hour periods": (pd.period_range("2001-01-01", periods=SIZE, freq="2h"), None),
}

NAMES = (
    0,
    2**70,
    1.5,
    float("inf"),
    True,
    ("Close", ("AAPL", None)),
    np.int64(3),
    np.float32(0.1),
    b"\xff",
    'café "$" \n',
    pd.Timestamp("2020-02-29 12:00:00.000000001", tz="Asia/Tokyo"),
    pd.Period("2020Q1"),
    pd.Timedelta("90min"),
    pd.Interval(0, 1),
    dt.date(2020, 2, 29),
    dt.time(9, 30),
    dt.datetime(2020, 2, 29, 9, 30),
)


def series(index=INDEXES["month ends"][0], name="level", seed=0):
    return pd.Series(10 + autoregression(len(index), seed=seed), index, name=name)


def assert_same(loaded, saved):
    """Equal in type and value, all the way down."""
    assert type(loaded) is type(saved)
    if dataclasses.is_dataclass(saved) and not isinstance(saved, type):
        for name, value in stored_fields(saved).items():
            assert_same(getattr(loaded, name), value)
    elif isinstance(saved, tuple | list):
        for pair in zip(loaded, saved, strict=True):
            assert_same(*pair)
    elif isinstance(saved, dict):
        # These hold what has been learnt for the steps asked for so far, which differ from fit to fit.
        for key in loaded.keys() & saved.keys():
            assert_same(loaded[key], saved[key])
    elif isinstance(saved, pd.Index):
        assert (loaded.dtype, loaded.name, loaded.tolist()) == (saved.dtype, saved.name, saved.tolist())
    elif isinstance(saved, np.ndarray):
        np.testing.assert_array_equal(loaded, saved, strict=True)
    else:
        assert loaded == saved
