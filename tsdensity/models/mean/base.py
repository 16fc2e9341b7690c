"""What a model of the mean is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints

DRAWS = 64
"""How many draws from its parameters' posterior a filter carries. A path keeps one of them to its end."""

Stepper: TypeAlias = Callable[[Floats, Floats], Floats]
"""From each path's latest value and regressors to the mean of its next value."""


def whole_draws(paths: int) -> int:
    """The least multiple of `DRAWS` that is at least `paths`."""
    return -(-paths // DRAWS) * DRAWS


def branched(states: Floats, count: int) -> Floats:
    """From (origins, draws, variables) to `count` rows for each origin, which repeat its draws in turn.

    Each variable is contiguous, so that compiled loops can take many paths at once.
    """
    origins, draws, variables = states.shape
    paths = np.empty((variables, origins, count // draws, draws))
    paths[:] = states.transpose(2, 0, 1)[:, :, None]
    return paths.reshape(variables, origins * count).T


@dataclass(frozen=True, eq=False)
class MeanSample:
    """A series on the member's scale, less its calendar effects and breaks.

    Attributes:
        values: With gaps spanned by straight lines.
        precisions: One over the relative variance of each value's innovation; 0 for a value that is not to count.
        weights: The same, made smaller for outlying innovations.
        periods: The seasons that are a whole number of steps.
        exog: The standardised regressors known with each value, as `Regressors.split` gives them.
        zero: The value that stands for the series' zero.
    """

    values: Floats
    precisions: Floats
    weights: Floats
    periods: tuple[int, ...]
    exog: Floats
    zero: float


class MeanFilter(ABC):
    """An estimated recursion for the mean. One method, `advance`, serves a history and simulated paths."""

    @abstractmethod
    def start(self) -> Floats:
        """The state before the first value: a row for each draw of the parameters, whose number divides `DRAWS`.

        Draws that have the same state may share one row.
        """

    @abstractmethod
    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        """Take in `values` (steps, rows), change `state` in place, and give the mean of the next value after each.

        A history has one column of values for all the rows of the state. Paths have a column each,
        and their rows repeat the draws in turn. `exog` is (steps, 1 or rows, columns).
        """

    def stepper(self, states: Floats, count: int, horizon: int) -> Stepper:
        """`advance` for `count` paths from each of some `states`, a step at a time, on the way to the `horizon`."""
        state = branched(states, count)
        return lambda values, exog: self.advance(state, values[None], exog[None])[0]

    @property
    def size(self) -> float:
        """The effective number of estimated coefficients."""
        return 0.0

    @property
    def exog_confidence(self) -> Floats | float:
        """For each regressor, how far its effect is trusted beyond its past range, from 0 to 1."""
        return 0.0

    def describe(self) -> str:
        return type(self).__name__


class Mean(ABC):
    """A model of the mean, with no data. It must be hashable, as a frozen dataclass is."""

    reweighted: ClassVar[bool] = False
    """Whether it is worth estimating again once the volatility is known."""

    @abstractmethod
    def estimate(self, sample: MeanSample) -> MeanFilter: ...


@cache
def antithetic_normals(columns: int) -> Floats:
    """A fixed table (DRAWS, columns) of mean 0 and variance 1, in which each odd row is minus the one before."""
    half = np.random.default_rng(1).standard_normal((columns, DRAWS // 2)).T
    half /= np.sqrt(np.mean(half**2, axis=0))
    table = np.stack([half, -half], axis=1).reshape(DRAWS, columns)
    table.setflags(write=False)
    return table


def resample(log_weights: Floats) -> Ints:
    """`DRAWS` numbers in equal pairs, in proportion to the weights: systematic resampling (Kitagawa, 1996)."""
    running = np.cumsum(np.exp(log_weights - log_weights.max()))
    # The offset is no simple fraction, so that equal weights leave no ties for rounding errors to break.
    return np.searchsorted(running, (np.arange(DRAWS // 2) + 0.4817) / (DRAWS // 2) * running[-1]).repeat(2)
