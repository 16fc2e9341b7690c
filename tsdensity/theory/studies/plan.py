"""What a study estimates with one model, and where each replication's results are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.models.base import Model
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.processes.base import Process
from tsdensity.theory.targets import BY_LEVEL
from tsdensity.theory.truth import Section, simulated

Estimator: TypeAlias = Model | Callable[[Floats, Floats, Floats], Any]
"""A model, or a function from a series, some points and their states to the estimates there."""


class ResultColumns(NamedTuple):
    """Views of results, whose last axis runs over the points, the states, or a and then b, c and shear by lag."""

    estimate: Floats
    lower: Floats
    upper: Floats
    squared_error: Floats
    bandwidth: Floats


def as_bandwidth(numbers: Floats) -> Bandwidth:
    """From a row of `ResultColumns.bandwidth`."""
    b, c, shear = np.split(numbers[1:], 3)
    return Bandwidth(numbers[0], b, c, shear)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs. Point i is `y[i]`, a value or a quantile's level, at the state `states[slots[i]]`.

    Attributes:
        truth: The target's true value at each point.
        sections: The true density at each state, if errors are to be integrated.
        averaged: The states over which integrated errors are averaged, by their slots.
        intervals: How many of the first replications get intervals; None is all.
        horizon: How many steps after the state the value lies.
    """

    process: Process
    name: str
    model: Estimator
    target: str
    lags: tuple[int, ...]
    y: Floats
    states: Floats
    slots: Ints
    truth: Floats
    sections: list[Section]
    averaged: Ints
    request: Request
    seed: int
    integrated: bool | None
    intervals: int | None
    horizon: int = 1

    @property
    def z(self) -> Floats:
        return self.states[self.slots]

    @property
    def point_label(self) -> str:
        return "p" if self.target in BY_LEVEL else "y"

    @property
    def kernel_model(self) -> TransitionDensity | None:
        """The model if it is a kernel estimate of the next value from the study's state. Only then has it theory."""
        is_direct = isinstance(self.model, TransitionDensity) and (self.model.lag_list, self.horizon) == (self.lags, 1)
        return cast(TransitionDensity, self.model) if is_direct else None

    @property
    def width(self) -> int:
        """How many numbers a replication leaves."""
        return 3 * len(self.y) + len(self.states) + 1 + 3 * self.states.shape[1]

    def columns(self, results: Floats) -> ResultColumns:
        return ResultColumns(*np.split(results, np.cumsum([len(self.y)] * 3 + [len(self.states)]), axis=-1))

    def integrates(self, replication: int) -> bool:
        """By default the first 200 do, and then every fifth. An integrated error varies far less than a squared one."""
        return replication < 200 or replication % 5 == 0 if self.integrated is None else self.integrated

    def has_intervals(self, replication: int) -> bool:
        is_wanted = self.intervals is None or replication < self.intervals
        return self.kernel_model is not None and self.target != "shortfall" and is_wanted

    def generator(self, n: int, replication: int) -> np.random.Generator:
        """A stream that depends on nothing but the seed, n and the replication's number."""
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=(n, replication))))

    def series(self, n: int, replication: int) -> Floats:
        """Values that give n transitions."""
        return simulated(self.process, n + max(self.lags), self.generator(n, replication))


@dataclass(eq=False)
class Results:
    """A row for each replication at one n, and the reasons of those that failed, by number."""

    rows: Floats
    failures: dict[int, str] = field(default_factory=dict)

    def first(self, count: int) -> "Results":
        return Results(self.rows[:count], {number: why for number, why in self.failures.items() if number < count})
