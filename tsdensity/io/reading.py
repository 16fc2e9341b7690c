"""Read one series from a file."""

from typing import Any

import pandas as pd


def read_series(source: Any, column: str | None = None) -> pd.Series:
    """A column of a plain CSV file whose first column holds the dates."""
    frame = pd.read_csv(source, index_col=0)
    return frame[column or frame.columns[0]]
