"""What every model and every fit offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints, Seed, in_blocks
from tsdensity._util.checks import MAX_HORIZON, MAX_PATHS, check_count, check_paths, plainly_named
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.spline import spline_of_draws
from tsdensity.models.protocol.stepwise import appended, forecast_stepwise
from tsdensity.series.history import History, as_history
from tsdensity.series.scale import warn_if_out_of_scale

FORECAST_SEED = 20010501

_PATHS_A_LOT = 100_000
"""More paths than this at once would not stay in the processor's cache."""


@plainly_named
class Saveable:
    """A fit that `tsdensity.load` can bring back."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters and the data to a file, whole or not at all. An existing file is replaced."""
        from tsdensity.io.saved import save

        save(self, path)


class Model(ABC):
    """An immutable specification, with no data."""

    takes_known_exog: ClassVar[bool] = False
    """Whether the model reads `history.known`. One that does not refuses `known_exog`."""

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> "Fit":
        """Estimate the model.

        Args:
            x: A Series, one-column DataFrame, array or list.
            exog: Conditioning columns. The row dated t must be known at t; it conditions the value after t.
            freq: The calendar, where it cannot be read from the index.
            known_exog: Columns that are known ahead: numbers, booleans or categories. The row dated t describes the
                value at t, and the rows may run on into the future.
        """
        history = as_history(x, exog, freq, known_exog)
        self.check_regressors(history)
        if len(history) == 1:
            raise InputError("The series is too short: it has one value. Give a longer series.")
        return self._fit_constant(history) if history.is_constant else self._fit(history)

    def _fit_constant(self, history: History) -> "Fit":
        raise InputError(
            f"The series is constant (every value is {history.values[0]:g}), so it has no density. "
            "Check that the right column was chosen."
        )

    def check_regressors(self, history: History) -> None:
        """Refuse a kind of regressor that the model would ignore."""
        if history.known_names and not self.takes_known_exog:
            raise InputError(f"{type(self).__name__} does not take known_exog. Leave it out, or use AutoDensity.")

    @abstractmethod
    def _fit(self, history: History) -> "Fit": ...


def check_within(bounds: Bounds, values: Floats, labels: pd.Index) -> None:
    """Refuse data that contradict the bounds."""
    outside = np.flatnonzero((values < bounds.lower) | (values > bounds.upper))
    if outside.size:
        raise InputError(
            f"The value {values[outside[0]]:g} at {labels[outside[0]]} lies outside the bounds "
            f"({bounds.lower:g}, {bounds.upper:g}). Correct the value, or use a model with wider bounds."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Saveable, ABC):
    """A model's parameters and the history that they are applied to.

    A subclass gives `_one_step`, `_steps` and `summary`, and may opt into `is_replayable`.
    """

    history: History
    forecasts_exog: ClassVar[bool] = False
    """Whether `_steps` takes NaN in `exog` for a value that it is to forecast."""

    def __init_subclass__(cls, **options: Any) -> None:
        """A class that changes `append` or `forecast` must opt into replay again: it may keep a state of its own."""
        super().__init_subclass__(**options)
        if cls.__module__.startswith("tsdensity."):
            plainly_named(cls)
        nearest = next(base for base in cls.__mro__ if {"is_replayable", "append", "forecast"} & vars(base).keys())
        if "is_replayable" not in vars(nearest):
            cls.is_replayable = vars(Fit)["is_replayable"]  # type: ignore[method-assign]

    @property
    def is_replayable(self) -> bool:
        """Whether the fit on another history is `dataclasses.replace(fit, history=...)`, which makes backtests quick.

        That holds if the fields are parameters only, and all that depends on the history is a cached property.
        """
        return False

    @abstractmethod
    def _one_step(self, origins: Ints) -> Distribution:
        """For each position in the history, the next value's distribution given nothing later."""

    @abstractmethod
    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """The simulated values of all paths, one future step at a time. `exog` has a row for each step but the last."""

    @abstractmethod
    def summary(self) -> Summary:
        """A report of what was fitted."""

    @property
    def _bounds(self) -> Bounds:
        return Bounds()

    @property
    def _forecast_paths(self) -> int:
        return 10_000

    def _from_draws(self, draws: Floats, terms: Floats) -> Distribution:
        """The distributions of simulated values (rows, paths) that are sums of `terms` (rows, 1) values."""
        return spline_of_draws(draws, terms * self._bounds.lower, terms * self._bounds.upper)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        """The forecasts of the given steps after the first, from paths that are the same on every call."""
        draws = self._steps(self._forecast_paths, exog, np.random.default_rng(FORECAST_SEED))
        wanted = islice(accumulate(draws) if cumulative else draws, steps.start - 1, steps.stop - 1)
        terms = in_blocks(iter(np.array(steps)[:, None] if cumulative else np.ones((len(steps), 1))))
        return list(map(self._from_draws, in_blocks(wanted), terms))

    def _all_steps(self, horizon: int, cumulative: bool, exog: Floats) -> Distribution:
        first = self._one_step(np.array([len(self.history) - 1]))
        return stack([first, *self._later_steps(range(2, horizon + 1), cumulative, exog)]) if horizon > 1 else first

    def forecast(
        self, horizon: int = 1, cumulative: bool = False, exog: Any = None, known_exog: Any = None
    ) -> Predictive:
        """The distribution of each of the next `horizon` values, or of their running sum. The same on every call.

        A fit with exogenous columns needs their next `horizon` − 1 rows as `exog`. One with `known_exog` needs its
        next `horizon` rows, unless `fit` or `append` was given them.
        """
        future = self._future_exog(check_count("horizon", horizon, MAX_HORIZON), exog)
        fit = self._with_known(horizon, known_exog)
        fit._warn_of_extrapolation(horizon, future)
        distribution, origin = fit._all_steps(horizon, cumulative, future), self.history.origin(horizon, cumulative)
        return Predictive(distribution, self.history.future(horizon), self.history.name, origin)

    def forecast_from(
        self, origins: Ints, horizon: int = 1, cumulative: bool = False, along: History | None = None
    ) -> Distribution:
        """The last row of `forecast` as it would have been at each of some observed positions of the history.

        The parameters are this fit's, so the result is out of sample for origins from the end of the estimation sample.
        `along` is a longer history that begins with this fit's. A fit that is not replayable moves along it by
        `append`, and cannot go back before its own last row.
        """
        history = self.history if along is None else along
        if not self.is_replayable:
            return forecast_stepwise(
                self, history, len(self.history), origins, np.full(len(origins), horizon), cumulative
            )
        fit, stop = self, int(origins.max()) + 1
        if stop > len(self.history):
            fit = appended(self, history, len(self.history), stop)
        if history.known_names:
            fit = replace(fit, history=history.with_known(horizon, origin=stop - 1))
        return fit._replay(origins, horizon, cumulative)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        """`forecast_from` for a replayable fit. Each origin's history ends there, its `exog` too."""
        if horizon == 1:
            return self._one_step(origins)
        future, last = self._future_exog(horizon, None), range(horizon, horizon + 1)
        fits = (replace(self, history=self.history.window(0, origin + 1)) for origin in origins)
        return stack([fit._later_steps(last, cumulative, future)[0] for fit in fits])

    def simulate(
        self, horizon: int, paths: int = 1000, rng: Seed = None, exog: Any = None, known_exog: Any = None
    ) -> pd.DataFrame:
        """Joint future paths: a row for each future date and a column for each path."""
        check_count("horizon", horizon, MAX_HORIZON)
        check_paths(horizon, check_count("paths", paths, MAX_PATHS))
        fit, future = self._with_known(horizon, known_exog), self._future_exog(horizon, exog)
        fit._warn_of_extrapolation(horizon, future)
        values, generator = np.empty((horizon, paths)), np.random.default_rng(rng)
        for lot in np.array_split(values, -(-paths // _PATHS_A_LOT), axis=1):
            for row, step in zip(lot, islice(fit._steps(lot.shape[1], future, generator), horizon), strict=True):
                row[:] = step
        return pd.DataFrame(values, self.history.future(horizon), copy=False).rename_axis(columns="path")

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False) -> Self:
        """A new fit with a longer history and the same parameters. It warns of a value that is wildly out of scale.

        Dates that the fit already has are passed over if their values agree. With `revise` they replace the old ones.
        """
        history = self.history.extend(new_values, exog, known_exog, revise)
        check_within(self._bounds, history.values, history.index)
        warn_if_out_of_scale(history, len(self.history))
        return replace(self, history=history)

    def _warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        """For a fit that can tell when its regressors leave their past range."""

    def _with_known(self, horizon: int, known_exog: Any) -> Self:
        history = self.history.with_known(horizon, known_exog)
        return self if history is self.history else replace(self, history=history)

    def _future_exog(self, horizon: int, exog: Any) -> Floats:
        rows = self.history.future_exog(horizon, exog)
        if np.isnan(rows).any() and not self.forecasts_exog:
            names = list(self.history.exog_names)
            request = f"A {horizon}-step forecast needs the next {len(rows)} row(s) of the exogenous columns {names}"
            if exog is None:
                raise InputError(f"{request}. Pass them as exog=, or forecast one step.")
            raise InputError(f"{request}, from {self.history.future(1)[0]} on. Some are missing from exog.")
        return rows

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {len(self.history):,} values, to {self.history.index[-1]}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
