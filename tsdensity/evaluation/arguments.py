"""Checks of what backtests, scores and tests take."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError
from tsdensity.series.values import as_values, one_column


def check_level(name: str, value: Any) -> float:
    """One fraction strictly between 0 and 1."""
    level = check_probability(name, value)
    if level.size != 1:
        raise InputError(f"{name} must be one number, not {level.size}. Make a call for each.")
    return level.item()


def check_levels(name: str, values: Any) -> list[float]:
    """One or more such fractions."""
    if not (levels := check_probability(name, values).ravel().tolist()):
        raise InputError(f"{name} is empty. Give at least one, such as 0.01.")
    return levels


def lower_tail(level: float) -> tuple[int, float]:
    """The sign that turns the tail beyond a quantile into a lower one, and that tail's probability."""
    return (1, level) if level <= 0.5 else (-1, round(1 - level, 15))


def aligned(**columns: Any) -> list[Floats]:
    """Arrays of finite numbers, as long as the first. A scalar stands for every row; Series must share their index."""
    columns = {name: one_column(column) for name, column in columns.items()}
    indexes = {name: column.index for name, column in columns.items() if isinstance(column, pd.Series)}
    if not all(index.equals(next(iter(indexes.values()))) for index in indexes.values()):
        raise InputError(f"The indexes of {' and '.join(indexes)} differ. Label each forecast by its target.")
    arrays: list[Floats] = []
    for name, column in columns.items():
        count = len(arrays[0]) if arrays else 1
        values = as_values(np.full(count, check_numbers(name, column)) if np.isscalar(column) else column, name)
        if arrays and len(values) != count:
            raise InputError(f"{name} has {len(values):,} values for {count:,} observations. Give one for each.")
        if not len(values):
            raise InputError(f"{name} is empty. Pass at least one value.")
        if np.isnan(values).any():
            raise InputError(f"{name} is missing at position {np.isnan(values).argmax()}. Drop the incomplete rows.")
        arrays.append(values)
    return arrays
