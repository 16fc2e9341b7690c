"""What follows from a transition density over several steps: paths, responses to shocks and the long run."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_HORIZON, MAX_PATHS, check_count, check_numbers, check_paths, plainly_named
from tsdensity._util.errors import InputError, warn
from tsdensity.kde.chain import Chain
from tsdensity.kde.inference.memory import DependenceWarning
from tsdensity.models.base import FORECAST_SEED
from tsdensity.models.effects.exog_dynamics import ExogPaths
from tsdensity.models.protocol.recursion import recursive_paths
from tsdensity.models.transition.response import ImpulseResponse

PATHS = 20_000
"""The number of paths behind a forecast. It gives a 5% quantile a standard error of 0.015 standard deviations."""

_LONG_RUN_PATHS, _LONG_RUN_DRAWS = 4_000, 100_000
_MEMORY_LENGTHS, _BURN_IN = 3, (25, 200)
"""Paths start at the past states, near the stationary law. They then run for this many times the chain's memory, within
these limits, before as many steps again are kept."""


@plainly_named
class Dynamics(ABC):
    """A fit that is a Markov chain. A start is a flat array: the latest values, newest first, then any regressors."""

    @property
    @abstractmethod
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the conditioning variables."""

    @property
    @abstractmethod
    def _chain(self) -> Chain: ...

    @abstractmethod
    def _present(self) -> Floats:
        """The start that a forecast has."""

    @abstractmethod
    def _states(self, z: ArrayLike) -> Floats: ...

    @abstractmethod
    def _ahead(self, start: Floats, horizon: int, is_present: bool) -> Any:
        """The forecasts of each step from a start, which are dated if it `is_present`."""

    @abstractmethod
    def _first_step(self, state: Floats, paths: int, rng: np.random.Generator) -> Floats: ...

    def _exog_paths(self, future: Floats, paths: int, present: Floats) -> ExogPaths | None:
        return None

    def _shock(self, shock: Any) -> Floats:
        size = check_numbers("shock", shock)
        if size.size != 1 or not np.isfinite(size).all():
            raise InputError(f"shock must be one finite number, in the series' units, not {shock!r:.60}.")
        return size.ravel()

    @cached_property
    def _shape(self) -> tuple[int, int]:
        """The number of latest rows in a start, and of series in each."""
        return max(self._chain.lags), len(self._chain.estimators)

    def _starts(self, z: ArrayLike) -> Floats:
        """A user's states, a row each. A chain that passes over some lags needs those values too."""
        lags, (depth, columns) = self._chain.lags, self._shape
        if depth == len(lags):
            states = self._states(z).reshape(-1, len(self.variables))
            order = (np.argsort(lags)[:, None] * columns + np.arange(columns)).ravel()
            return np.hstack([states[:, order], states[:, len(order) :]])
        starts, width = np.atleast_2d(check_numbers("z", z)), len(self.variables) + (depth - len(lags)) * columns
        if starts.shape[1:] != (width,) or not np.isfinite(starts).all():
            raise InputError(
                f"With the lags {list(lags)}, later steps depend on the values between them. Give all {depth} latest "
                f"values, newest first, and then any regressors: {width} finite numbers."
            )
        return starts

    def _start(self, start: ArrayLike | None) -> Floats:
        starts = self._present()[None] if start is None else self._starts(start)
        if len(starts) != 1:
            raise InputError(f"start must be one state, with a value for each of {list(self.variables)}.")
        return starts[0]

    def _state_of(self, start: Floats) -> Floats:
        latest, regressors = np.split(start, [np.prod(self._shape)])
        return np.append(latest.reshape(self._shape)[np.array(self._chain.lags) - 1], regressors)

    def _paths(
        self, start: Floats, horizon: int, paths: int, rng: np.random.Generator, future: Floats | None = None
    ) -> Iterator[Floats]:
        """The values (paths, columns) at each step. `future` has the regressors' later rows, by default unknown."""
        chain, (latest, regressors) = self._chain, np.split(start, [np.prod(self._shape)])
        exog = self._exog_paths(
            np.full((horizon - 1, len(regressors)), np.nan) if future is None else future, paths, regressors
        )

        def draw(step: int, states: Floats) -> Floats:
            return self._first_step(states[0], paths, rng) if step == 1 else chain.step(states, rng)

        return recursive_paths(draw, latest.reshape(self._shape), chain.lags, horizon, paths, exog, rng)

    def _simulated(
        self, start: ArrayLike | None, horizon: int, paths: int, rng: Any, future: Floats | None = None
    ) -> Floats:
        """(steps, columns, paths)."""
        check_count("horizon", horizon, MAX_HORIZON)
        check_paths(horizon, self._shape[1] * check_count("paths", paths, MAX_PATHS))
        steps = self._paths(self._start(start), horizon, paths, np.random.default_rng(rng), future)
        return np.fromiter((values.T for values in steps), np.dtype((float, (self._shape[1], paths))), horizon)

    def impulse_response(self, shock: Any, horizon: int = 12, start: ArrayLike | None = None) -> ImpulseResponse:
        """The forecasts of the next `horizon` steps, with and without `shock` added to the newest value.

        Args:
            shock: In the series' units. For a vector, a list, or a dict by column in which the others have none.
            horizon: How many steps.
            start: A state, as `given` takes it; by default the present one.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.8).simulate(20_000, rng=0))
            >>> fit.impulse_response(1, 3, start=0).to_frame()["mean"].round(1).tolist()
            [0.8, 0.6, 0.5]
        """
        check_count("horizon", horizon, MAX_HORIZON)
        baseline = self._start(start)
        shocked = baseline.copy()
        if (np.isnan(baseline[: self._shape[1]]) & (self._shock(shock) != 0)).any():
            raise InputError("The newest value of the shocked series is missing. Give a whole state as start=.")
        shocked[: self._shape[1]] += self._shock(shock)
        if not np.array_equal(shocked[: self._shape[1]].clip(*self._chain.bounds), shocked[: self._shape[1]], True):
            raise InputError(f"The shock takes the newest value outside the bounds {tuple(self._chain.bounds)}.")
        return ImpulseResponse(*(self._ahead(each, horizon, start is None) for each in (baseline, shocked)))

    def _check_stationary(self) -> None:
        chain, (_, columns) = self._chain, self._shape
        if len(self.variables) > len(chain.lags) * columns:
            raise InputError(
                "The long run depends on that of the regressors, which this fit does not model. Fit the series and "
                "its regressors together, as the columns of one DataFrame."
            )
        if chain.reverts:
            return
        root = f"its largest root is {chain.persistence:.4f}, which the data cannot tell from 1 or more"
        if chain.is_sheared and np.isinf(chain.bounds.width):
            raise InputError(
                f"This chain has no stationary law that the data can show. It is sheared, and {root}, so it wanders "
                "like a random walk. Fit with shear=0 for the long run within the range of the data."
            )
        warn(
            f"The series may have no stationary law: {root}. The chain has one, but it cannot leave the range of the "
            "data.",
            DependenceWarning,
        )

    def _long_run_draws(self) -> Floats:
        """(columns, draws) from the stationary law."""
        chain, (depth, columns), rng = self._chain, self._shape, np.random.default_rng(FORECAST_SEED)
        past = chain.estimator.transitions.z
        burn_in = depth * int(np.clip(_MEMORY_LENGTHS / max(1 - chain.persistence, 1e-9) / depth + 1, *_BURN_IN))
        states = past[np.resize(rng.permutation(len(past)), _LONG_RUN_PATHS)].reshape(_LONG_RUN_PATHS, -1, columns)
        # A lag that the state passes over starts as its nearest one.
        latest = states.swapaxes(0, 1)[np.abs(np.arange(1, depth + 1)[:, None] - chain.lags).argmin(axis=1)]
        steps = recursive_paths(
            lambda _, each: chain.step(each, rng), latest, chain.lags, 2 * burn_in, _LONG_RUN_PATHS, None, rng
        )
        return np.vstack(list(islice(steps, burn_in, None, max(burn_in * _LONG_RUN_PATHS // _LONG_RUN_DRAWS, 1)))).T


def step_index(horizon: int) -> pd.Index:
    return pd.RangeIndex(1, horizon + 1, name="step")


LONG_RUN = pd.Index(["stationary"])
