"""The terms whose sum is a step's effect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints, row_products
from tsdensity._util.storable import storable
from tsdensity.models.effects.regressors import Regressors
from tsdensity.series.calendars import Events
from tsdensity.series.calendars.base import DAY, WEEK, is_weekend
from tsdensity.series.history import History

_LONGEST_MONTH = 31
"""A day has the same phase in every month, so a shorter one skips the last phases."""


class Steps(NamedTuple):
    """Some steps of a series or its future: their row numbers, local times if they have dates, and known regressors."""

    positions: Ints
    times: Ints | None
    known: Floats

    @classmethod
    def of(cls, history: History, first: int, stop: int) -> "Steps":
        times = None
        if isinstance(history.index, pd.DatetimeIndex | pd.PeriodIndex) and not isinstance(history.calendar, Events):
            times = history.local_times(first, stop)
        known = np.full((stop - first, len(history.known_names)), np.nan)
        if known.size:
            given = history.known[first:stop]
            known[: len(given)] = given
        return cls(np.arange(first, stop), times, known)

    def take(self, rows: np.ndarray | slice) -> "Steps":
        return Steps(self.positions[rows], None if self.times is None else self.times[rows], self.known[rows])


class Term(ABC):
    """Columns whose coefficients are shrunk together, the more the higher their `orders`."""

    name: str
    hurdle: float
    """The log Bayes factor that the term needs in order to enter."""

    @abstractmethod
    def columns(self, steps: Steps) -> Floats: ...

    @property
    @abstractmethod
    def orders(self) -> Floats: ...

    def effect(self, steps: Steps, slopes: Floats) -> Floats:
        return row_products(self.columns(steps), slopes)


@storable
@dataclass(frozen=True, eq=False)
class Cycle(Term):
    """Sines and cosines of the phase in a local "day", "week", "month" or "year", or else in a number of "steps"."""

    unit: str
    period: float
    harmonics: Ints
    hurdle: float

    @property
    def name(self) -> str:  # type: ignore[override]
        words = {"day": "time of day", "week": "day of the week", "month": "day of the month", "year": "time of year"}
        return words.get(self.unit, f"season of {self.period:.5g} steps")

    def phases(self, steps: Steps) -> Floats:
        if self.unit == "steps" or steps.times is None:
            return steps.positions % self.period / self.period
        if self.unit == "month":
            dates = (steps.times // DAY).astype("M8[D]")
            return (dates - dates.astype("M8[M]")).astype(int) / _LONGEST_MONTH
        if self.unit == "year":
            days = steps.times // DAY
            years = steps.times.astype("M8[us]").astype("M8[Y]")
            start, end = (year.astype("M8[D]").astype(np.int64) for year in (years, years + np.timedelta64(1, "Y")))
            return (days - start) / (end - start)
        length = DAY if self.unit == "day" else WEEK
        return steps.times % length / length

    def waves(self, steps: Steps) -> tuple[Floats, Ints]:
        """The columns at each distinct phase, and each step's row among those."""
        phases, slots = np.unique(self.phases(steps), return_inverse=True)
        # Each harmonic is a power of the first, and a product costs a fraction of a sine.
        powers = np.empty((self.harmonics.max() + 1, len(phases)), complex)
        powers[0], powers[1], done = 1, np.exp(2j * np.pi * phases), 1
        while count := min(done, len(powers) - 1 - done):
            np.multiply(powers[1 : count + 1], powers[done], out=powers[done + 1 : done + count + 1])
            done += count
        return np.vstack([powers.real[self.harmonics], powers.imag[self.harmonics]]).T.copy(), slots

    def columns(self, steps: Steps) -> Floats:
        waves, slots = self.waves(steps)
        return waves[slots]

    def effect(self, steps: Steps, slopes: Floats) -> Floats:
        waves, slots = self.waves(steps)
        return row_products(waves, slopes)[slots]

    @property
    def orders(self) -> Floats:
        return np.tile(self.harmonics, 2).astype(float)

    def is_repeated(self, steps: Steps) -> Bools:
        """Whether each of some ascending steps lies at a point of the cycle that they also show in another cycle.

        A weekend counts as such, since it is expected to differ.
        """
        count = round(self.period)
        points = np.rint(self.phases(steps) * count).astype(int) % count
        first, last = np.full(count, steps.positions[-1]), np.zeros(count, int)
        np.minimum.at(first, points, steps.positions)
        np.maximum.at(last, points, steps.positions)
        is_repeated = (last - first > self.period / 2)[points]
        if self.unit == "week" and steps.times is not None:
            is_repeated |= is_weekend(steps.times // DAY)
        return is_repeated


_BEND_ORDER = 3
"""A curve's bends are shrunk as a cycle's third harmonic is."""


@storable
@dataclass(frozen=True, eq=False)
class Curve(Term):
    """A linear spline in a numeric regressor. Beyond the past range it carries on by the share `trusted`."""

    name: str
    column: int
    scaling: Regressors
    knots: Floats
    hurdle: float
    trusted: float = 0.0

    def at(self, values: Floats) -> Floats:
        inside, beyond = np.nan_to_num(self.scaling.split(values[:, None])).T
        z = (inside + self.trusted * beyond)[:, None]
        return np.hstack([z, np.maximum(np.where(self.knots < 0, self.knots - z, z - self.knots), 0)])

    def columns(self, steps: Steps) -> Floats:
        return self.at(steps.known[:, self.column])

    @property
    def orders(self) -> Floats:
        return np.append(1, np.full(len(self.knots), _BEND_ORDER))


@storable
@dataclass(frozen=True, eq=False)
class CategoryEffects(Term):
    """An effect for each past category of a regressor. A new or missing one has the average effect."""

    name: str
    column: int
    codes: Floats
    shares: Floats
    hurdle: float

    def columns(self, steps: Steps) -> Floats:
        matches = steps.known[:, [self.column]] == self.codes
        return matches - self.shares * matches.any(axis=1, keepdims=True)

    @property
    def orders(self) -> Floats:
        return np.ones(len(self.codes))


@storable
@dataclass(frozen=True, eq=False)
class Effects:
    """Terms with their coefficients."""

    terms: tuple[Term, ...] = ()
    coefficients: tuple[Floats, ...] = ()

    def each(self, steps: Steps) -> list[Floats]:
        return [term.effect(steps, slopes) for term, slopes in zip(self.terms, self.coefficients, strict=True)]

    def at(self, steps: Steps) -> Floats:
        return sum(self.each(steps), np.zeros(len(steps.positions)))

    def only(self, wanted: list[Term]) -> "Effects":
        return Effects(tuple(wanted), tuple(self.coefficients[self.terms.index(term)] for term in wanted))
