"""Numbers that users give by column: weights, positions and scenarios."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError

_LISTED = 12


def check_known(role: str, wanted: Iterable[Hashable], names: Sequence[Hashable]) -> None:
    """Refuse a name that is no column."""
    for name in wanted:
        if name not in names:
            more = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
            listed = ", ".join(map(repr, names[:_LISTED]))
            raise InputError(f"There is no column {name!r}, which is named in {role}. The columns are {listed}{more}.")


def read_weights(weights: Any, role: str = "weights") -> dict[Hashable, float]:
    """A finite number for each of some names."""
    if not isinstance(weights, Mapping | pd.Series):
        raise InputError(
            f"{role} must be a dict or a Series by column, such as {{'KO': 0.6, 'PEP': 0.4}}, not a "
            f"{type(weights).__name__}."
        )
    read: dict[Hashable, float] = {}
    for name, weight in weights.items():
        if name in read:
            raise InputError(f"{name!r} is named twice in {role}. Add its entries up.")
        if not isinstance(weight, Real) or not np.isfinite(float(weight)):
            raise InputError(f"In {role}, {name!r} has {weight!r}, which is not a finite number.")
        read[name] = float(weight)
    if not any(read.values()):
        raise InputError(f"There is nothing but zero in {role}. Give some column another number.")
    return read


def by_column(weights: Any, names: Sequence[Hashable], role: str = "weights") -> Floats:
    """In the order of `names`, with zero for those that are left out."""
    read = read_weights(weights, role)
    check_known(role, read, names)
    return np.array([read.get(name, 0.0) for name in names])


def gain(returns: Floats) -> Floats:
    """What one unit of money gains from percent log returns."""
    return np.expm1(returns / 100)
