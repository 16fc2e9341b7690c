"""Checks of arguments, and the limits past which the package refuses before it allocates."""

from collections.abc import Mapping
from numbers import Integral
from types import FunctionType
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError

T = TypeVar("T")

Class = TypeVar("Class", bound=type)

MAX_ROWS = 50_000_000
MAX_LAGS = 100
MAX_HORIZON = 100_000
MAX_PATHS = 10_000_000
MAX_REPLICATIONS = 10_000_000
MAX_CELLS = 500_000_000
"""The most numbers in one table: rows by lags, horizon by paths, forecasts by draws."""
_SMALL_TABLE, _COPIES, _STATE_OF_A_PATH = 10_000_000, 2, 100
"""A larger table is worked on in about this many copies, and a simulated path carries about this many numbers."""


def check_count(name: str, value: object, most: int, least: int = 1) -> int:
    """`value` as a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {int(value):,}, above the limit of {most:,}. Ask for fewer.")
    return int(value)


def check_cells(name: str, rows: int, columns: int) -> None:
    """Refuse a table that would hold more than `MAX_CELLS` numbers."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"{name} is {rows:,} × {columns:,}, above the limit of {MAX_CELLS:,} numbers. Ask for fewer.")
    _check_memory(name, _COPIES * rows * columns)


def check_paths(steps: int, paths: int) -> None:
    """Refuse a table of steps by paths that is too large, or that the paths' own states leave no memory for."""
    check_cells("The table of steps by paths", steps, paths)
    _check_memory("The simulation", (steps + _STATE_OF_A_PATH) * paths)


def _check_memory(name: str, cells: int) -> None:
    """Reserving memory without touching it takes no time, and fails if the process cannot have that much."""
    try:
        np.empty(cells if cells > _SMALL_TABLE else 0)
    except MemoryError:
        raise InputError(
            f"{name} needs about {8 * cells / 1e9:,.1f} GB, which is more memory than there is. Ask for fewer."
        ) from None


def check_numbers(name: str, value: ArrayLike) -> Floats:
    """`value` as an array of floats."""
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a number or an array of numbers ({error}).") from None


def check_probability(name: str, value: ArrayLike) -> Floats:
    """`value` as floats strictly between 0 and 1."""
    levels = check_numbers(name, value)
    wrong = levels[~((levels > 0) & (levels < 1))]
    if wrong.size:
        remedy = f" Write {wrong[0] / 100:g} for {wrong[0]:g}%." if 1 <= wrong[0] < 100 else ""
        raise InputError(f"{name} must be a fraction strictly between 0 and 1, not {wrong[0]:g}.{remedy}")
    return levels


def look_up(kind: str, name: object, known: Mapping[str, T]) -> T:
    """The entry called `name`, or an error that lists the known names."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(known)}.")
    return known[name]


def check_model(model: object, name: str) -> None:
    """Refuse what has no `fit`, and a class in place of its instance."""
    if isinstance(model, type) or not callable(getattr(model, "fit", None)):
        kind = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise InputError(f"{name} must be a model, such as tsd.TransitionDensity(), not {kind}.")


def plainly_named(cls: Class) -> Class:
    """For a base class that users never meet: Python's error for a wrong option then names the method alone."""
    for name, method in vars(cls).items():
        if isinstance(method, FunctionType) and not name.startswith("_"):
            method.__qualname__ = name
    return cls
