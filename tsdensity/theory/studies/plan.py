"""What a study estimates, and where each replication's results are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.kde.transitions import lagged, robust_scale
from tsdensity.models.base import Model
from tsdensity.models.transition import TransitionDensity
from tsdensity.theory.processes.base import Process
from tsdensity.theory.truth import Section, Truth, simulated

MAX_POINTS = 2_000


class Columns(NamedTuple):
    """Views of results, whose last axis runs over the points, the states, or a and then b, c and shear by lag."""

    estimate: Floats
    lower: Floats
    upper: Floats
    squared_error: Floats
    bandwidth: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs. Point i is `y[i]` at the state `states[slots[i]]`.

    `sections` holds the truth at each state, if errors are to be integrated.
    """

    process: Process
    model: Model
    lags: tuple[int, ...]
    y: Floats
    states: Floats
    slots: Ints
    sections: list[Section]
    request: Request
    seed: int
    integrated: bool | None

    @property
    def z(self) -> Floats:
        return self.states[self.slots]

    @property
    def width(self) -> int:
        """How many numbers a replication leaves."""
        return 3 * len(self.y) + len(self.states) + 1 + 3 * len(self.lags)

    def columns(self, results: Floats) -> Columns:
        return Columns(*np.split(results, np.cumsum([len(self.y)] * 3 + [len(self.states)]), axis=-1))

    def integrates(self, replication: int) -> bool:
        """By default the first 200 do, and then every fifth. An integrated error varies far less than a squared one."""
        return replication < 200 or replication % 5 == 0 if self.integrated is None else self.integrated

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


def as_points(points: Sequence[Any]) -> Floats:
    """A row of y and then the state for each of a user's points."""
    try:
        table = check_numbers("points", [np.hstack(point) for point in points])
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or table.shape[1] < 2 or not np.isfinite(table).all():
        raise InputError("points must be a list of finite pairs (y, z), such as [(0, 0)]. Several lags make z a list.")
    if len(table) > MAX_POINTS or len(np.unique(table, axis=0)) < len(table):
        raise InputError(f"points must be distinct, and at most {MAX_POINTS:,}. Leave some out.")
    return table


def lags_of(model: Model, points: Floats | None) -> tuple[int, ...]:
    """The lags that make a state: a kernel model's own, or else as many of the latest as the points have."""
    given = None if points is None else points.shape[1] - 1
    lags = model.lag_list if isinstance(model, TransitionDensity) else tuple(range(1, (given or 1) + 1))
    if given not in (None, len(lags)):
        raise InputError(f"The model has {len(lags)} lag(s) but each z has {given}. Give a value for each lag.")
    return lags


def default_points(truth: Truth) -> Floats:
    """Three values at the median state, and the conditional median at a lower and a higher state. All are rounded."""
    past = lagged(truth.pilot, truth.lags)[max(truth.lags) :]
    digits = -int(np.floor(np.log10(min(truth.scale, robust_scale(truth.pilot)) / 3)))
    states = np.round(np.quantile(past, [0.5, 0.16, 0.84], axis=0), digits)
    levels = ([0.5, 0.16, 0.84], [0.5], [0.5])
    points = [(y, *z) for z, p in zip(states, levels, strict=True) for y in truth.section(z).quantile(p)]
    return np.round(points, digits) + 0.0
