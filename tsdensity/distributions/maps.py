"""Increasing functions of a forecast's values, which may differ from row to row."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity.distributions.distribution import rows_of

Function: TypeAlias = Callable[[Floats], Floats]

CHECKED_LEVELS = np.array([[1e-6, 1e-4, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1 - 1e-4, 1 - 1e-6]])
"""A function must be monotone over these quantiles. Any mass farther out where it is not is dropped."""
_CENTRAL = slice(3, -3)
"""Farther out, a function such as the logistic may be too flat to invert in floating point."""
_ROUND_TRIP, _NUDGE = 1e-6, 1e-9
_FAR, _HALVINGS = 1e30, 250
"""The ends of a function's domain are sought this many widths away, and found to 10⁻⁴⁵ widths."""


class Map(ABC):
    """An increasing function, for tables with a row for each distribution."""

    @abstractmethod
    def __call__(self, x: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, y: Floats) -> Floats: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Map": ...

    @abstractmethod
    def mirrored(self) -> "Map":
        """x ↦ −g(−x)."""

    @property
    def slope(self) -> Floats | None:
        """The slope, if the function is linear."""
        return None


@dataclass(frozen=True, eq=False)
class Linear(Map):
    """x · factor / divisor + shift. Dividing is not multiplying by a reciprocal: 3 / 10 must be 0.3."""

    factor: Floats
    divisor: Floats
    shift: Floats

    def __call__(self, x: Floats) -> Floats:
        return x * self.factor / self.divisor + self.shift

    def inverse(self, y: Floats) -> Floats:
        return (y - self.shift) * self.divisor / self.factor

    def take(self, rows: Ints) -> "Linear":
        return Linear(*(rows_of(table, rows) for table in (self.factor, self.divisor, self.shift)))

    def mirrored(self) -> "Linear":
        return Linear(self.factor, self.divisor, 0.0 - self.shift)

    @property
    def slope(self) -> Floats:
        return self.factor / self.divisor


@dataclass(frozen=True, eq=False)
class Composed(Map):
    """One map, then another."""

    first: Map
    second: Map

    def __call__(self, x: Floats) -> Floats:
        return self.second(self.first(x))

    def inverse(self, y: Floats) -> Floats:
        return self.first.inverse(self.second.inverse(y))

    def take(self, rows: Ints) -> "Composed":
        return Composed(self.first.take(rows), self.second.take(rows))

    def mirrored(self) -> "Composed":
        return Composed(self.first.mirrored(), self.second.mirrored())

    @property
    def slope(self) -> Floats | None:
        first, second = self.first.slope, self.second.slope
        return None if first is None or second is None else first * second


@dataclass(frozen=True)
class Signed:
    """x ↦ outside · function(inside · x), for an array of any shape. Outside its domain it is NaN, silently."""

    function: Function
    inside: int = 1
    outside: int = 1

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = np.asarray(self.function(self.inside * x.ravel() + 0.0), dtype=float)
        return self.outside * values.reshape(x.shape) + 0.0

    def mirrored(self) -> "Signed":
        return Signed(self.function, -self.inside, -self.outside)


@dataclass(frozen=True, eq=False)
class Monotone(Map):
    """A user's function and its inverse, held constant outside `lowest` and `highest` (rows, 1)."""

    forward: Signed
    backward: Signed
    lowest: Floats
    highest: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.forward(np.clip(x, self.lowest, self.highest))

    def inverse(self, y: Floats) -> Floats:
        low, high = self.forward(self.lowest), self.forward(self.highest)
        inside = np.clip(self.backward(np.clip(y, low, high)), self.lowest, self.highest)
        return np.where(y <= low, self.lowest, np.where(y >= high, self.highest, inside))

    def take(self, rows: Ints) -> "Monotone":
        return Monotone(self.forward, self.backward, self.lowest[rows], self.highest[rows])

    def mirrored(self) -> "Monotone":
        return Monotone(self.forward.mirrored(), self.backward.mirrored(), -self.highest, -self.lowest)


def checked_map(function: Function, inverse: Function, quantiles: Floats) -> tuple[int, Monotone]:
    """The sign s and the increasing g for which function(x) = g(s·x), given the quantiles at `CHECKED_LEVELS`."""
    try:
        values = Signed(function)(quantiles)
        returned = Signed(inverse)(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"transform takes a function and its inverse that work on arrays, such as np.exp and np.log ({error})."
        ) from error
    if not np.isfinite(values).all():
        raise InputError(
            f"The function is not finite at {quantiles[~np.isfinite(values)][0]:g}, which the forecast can reach. "
            "If the series cannot, give its model bounds, such as bounds=(0, None)."
        )
    width = np.ptp(quantiles, axis=1, keepdims=True)
    width = np.where(width > 0, width, np.abs(quantiles[:, :1]) + 1)
    rises = np.diff(values)
    if (rises > 0).any() and (rises < 0).any():
        raise InputError("The function must only rise or only fall over the forecast's range, but it does both.")
    tolerance = _ROUND_TRIP * np.ptp(quantiles[:, _CENTRAL], axis=1, keepdims=True) + _NUDGE * (width + abs(quantiles))
    is_wrong = ~(np.abs(returned - quantiles) <= tolerance)[:, _CENTRAL]
    if is_wrong.any():
        x, back = quantiles[:, _CENTRAL][is_wrong][0], returned[:, _CENTRAL][is_wrong][0]
        raise InputError(f"The inverse does not undo the function: inverse(function({x:.9g})) is {back:.9g}.")
    if not rises.any():
        rises = Signed(function)(quantiles + _ROUND_TRIP * width) - values
    sign = -1 if (rises < 0).any() else 1
    forward, ends = Signed(function, inside=sign), np.sort(sign * quantiles)
    lowest, highest = -_domain_end(forward.mirrored(), -ends[:, :1], width), _domain_end(forward, ends[:, -1:], width)
    return sign, Monotone(forward, Signed(inverse, outside=sign), lowest, highest)


def _domain_end(function: Signed, start: Floats, width: Floats) -> Floats:
    """How far above `start` the function stays finite and keeps rising, by bisection."""
    floor = function(start)

    def is_sound(x: Floats) -> np.ndarray:
        value = function(x)
        return np.isfinite(value) & (value >= floor) & (value >= function(x - _NUDGE * (x - start)))

    good, bad = start, start + _FAR * width
    good = np.where(is_sound(bad), bad, good)
    for _ in range(_HALVINGS):
        middle = (good + bad) / 2
        if ((middle == good) | (middle == bad)).all():
            break
        sound = is_sound(middle)
        good, bad = np.where(sound, middle, good), np.where(sound, bad, middle)
    return good
