"""A process given by its simulation step alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import MAX_LAGS, MAX_ROWS, check_count, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.transitions import as_given


@dataclass(frozen=True)
class Recursion:
    """Xₜ₊₁ = step(state, rng), where the state is the latest `lags` values. A study simulates its true densities.

    Args:
        step: Takes an array of states and a numpy `Generator`, and returns the next value for each state. With one
            lag the array is flat; otherwise its columns are the lags, newest first.
        lags: How many values make the state.
        start: The first state: one number, or one for each lag.
        burn_in: How many steps are dropped, so that the start is forgotten.

    Examples:
        >>> process = Recursion(lambda z, rng: 2 * np.cos(z) + 0.5 * rng.standard_normal(len(z)))
        >>> process.simulate(100, rng=0).shape
        (100,)
    """

    step: Callable[[Floats, np.random.Generator], ArrayLike]
    lags: int = 1
    start: ArrayLike = 0.0
    burn_in: int = 200

    def __post_init__(self) -> None:
        if not callable(self.step):
            raise InputError(f"step must be a function of (z, rng), not {self.step!r:.60}.")
        check_count("burn_in", self.burn_in, MAX_ROWS, least=0)
        start = check_numbers("start", self.start)
        if start.shape not in ((), (check_count("lags", self.lags, MAX_LAGS),)) or not np.isfinite(start).all():
            raise InputError(f"start must be one finite number, or one for each lag, not {self.start!r}.")
        object.__setattr__(self, "start", tuple(start.tolist()) if start.ndim else float(start))

    @property
    def order(self) -> int:
        """The order of the Markov chain."""
        return self.lags

    def following(self, states: Floats, rng: np.random.Generator) -> Floats:
        """A next value for each row of `states`."""
        values = check_numbers("What step returns", self.step(as_given(states), rng))
        if values.size != len(states):
            raise InputError(f"step returned {values.size:,} value(s) for {len(states):,} states. Return one for each.")
        return values.reshape(-1)

    def paths(self, n: int, count: int, rng: np.random.Generator) -> Floats:
        """`count` independent paths of n values, a column each."""
        # Time runs upwards, so that a state is a slice.
        table = np.empty((n + self.burn_in + self.lags, count))
        table[-self.lags :] = np.reshape(self.start, (-1, 1))
        with np.errstate(over="ignore", invalid="ignore"):
            for row in range(n + self.burn_in, 0, -1):
                table[row - 1] = self.following(table[row : row + self.lags].T, rng)
        if not np.isfinite(table).all():
            raise InputError("A path became infinite or NaN. Choose another start, or keep step's values in range.")
        return table[:n][::-1]

    def simulate(self, n: int, rng: Seed = None) -> Floats:
        """n consecutive values, after the burn-in."""
        return self.paths(check_count("n", n, MAX_ROWS), 1, np.random.default_rng(rng))[:, 0].copy()
