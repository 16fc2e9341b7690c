"""Public-domain series that come with the package."""

from pathlib import Path

import pandas as pd

from tsdensity._util.checks import look_up
from tsdensity.series.history import as_history

__all__ = ["catalogue", "load"]

_IN_WHEEL = Path(__file__).with_name("_datasets")
_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[1] / "datasets"


def _entries() -> pd.DataFrame:
    return pd.read_csv(_FOLDER / "catalogue.csv", index_col="name")


def path(name: str) -> Path:
    """The CSV file of a data set."""
    return look_up("data set", name, {known: _FOLDER / f"{known}.csv" for known in _entries().index})


def load(name: str) -> pd.Series:
    """A data set as a dated Series. `catalogue` lists the names.

    Examples:
        >>> sunspots = load("sunspots")
        >>> len(sunspots), sunspots.index[-1].year
        (309, 2008)
    """
    return pd.read_csv(path(name), index_col="date", parse_dates=True)[name]


def _extent(name: str) -> dict[str, object]:
    history = as_history(load(name))
    return {
        "values": len(history),
        "first": history.index[0],
        "last": history.index[-1],
        "calendar": str(history.calendar),
    }


def catalogue() -> pd.DataFrame:
    """A row for each data set: its size, dates, calendar, description, source and licence.

    Examples:
        >>> catalogue().loc["elnino", "calendar"]
        'monthly'
    """
    entries = _entries()
    return pd.DataFrame([_extent(name) for name in entries.index], entries.index).join(entries)
