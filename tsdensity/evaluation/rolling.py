"""The forecasts of one block of a backtest, made from nothing later than their origins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings, summed_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import Deferred, stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.abridged import ShortForms, abridge, short_forms
from tsdensity.evaluation.schedule import Block, Schedule
from tsdensity.models.base import Fit, Model
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

_SIMULATED_ORIGINS = 25
"""Forecasts of several steps are slow, so they go to the workers in lots of this size."""


@dataclass(frozen=True, eq=False)
class Roller:
    """A model, the whole history and the settings."""

    model: Any
    history: History
    schedule: Schedule
    freq: Any = None

    def forecasts(self, blocks: list[Block], n_jobs: int | None, progress: bool | None) -> Distribution:
        """A row for each origin of each block."""
        each = partial(parallel_map, n_jobs=n_jobs, progress=progress)
        with summed_warnings("the backtest"):
            if not isinstance(self.model, Model):
                return stack(list(each(self._step_by_step, blocks, label="Forecasting")))
            prepare = partial(self._prepared, sum(len(block.origins) for block in blocks))
            fits, forms = zip(*each(prepare, blocks, label="Fitting"), strict=True)
            replays = [
                (_Replay(fit, self.history, block.first), block.origins)
                for fit, block in zip(fits, blocks, strict=True)
            ]
            if self.schedule.horizon == 1:
                return stack(list(map(abridge, (_Replayed(replay.one_step, at, 1) for replay, at in replays), forms)))
            size = _SIMULATED_ORIGINS
            lots = [(replay, rows[at : at + size]) for replay, rows in replays for at in range(0, len(rows), size)]
            return stack(list(each(partial(_several_steps, self.schedule), lots, label="Forecasting")))

    def _fitted(self, block: Block, fit: Callable[[], Any]) -> Any:
        try:
            return fit()
        except InputError as error:
            first, last = (show_label(self.history.index[row]) for row in (block.first, block.stop - 1))
            raise InputError(f"The fit on the values from {first} to {last} failed. {error}") from None

    def _prepared(self, total: int, block: Block) -> tuple[Fit, ShortForms]:
        """The block's fit, cut loose from its history, and its one-step forecasts if they are small enough to keep."""
        fit = self._fitted(block, lambda: self.model.fit(self.history.window(block.first, block.stop)))
        if block.origins[-1] >= block.stop:
            fit = fit.append(self.history.window(block.stop, block.origins[-1] + 1))
        forms = short_forms(fit.forecast_from(block.origins - block.first), total) if self.schedule.horizon == 1 else []
        return replace(fit, history=self.history.window(0, 1)), forms

    def _step_by_step(self, block: Block) -> Distribution:
        """For a model that has only `fit`, `append` and `forecast`."""
        calendar = {} if self.freq is None else {"freq": self.freq}
        options = {"cumulative": True} if self.schedule.cumulative else {}
        fit = self._fitted(block, lambda: self._hand(self.model.fit, block.first, block.stop, **calendar))
        seen, rows = block.stop, []
        for origin in block.origins:
            if origin >= seen:
                fit, seen = self._hand(fit.append, seen, origin + 1), origin + 1
            forecast = fit.forecast(self.schedule.horizon, **options)
            if not isinstance(forecast, Predictive) or len(forecast) != self.schedule.horizon:
                raise InputError("The fit's forecast(horizon) must return a Predictive with a row for each step.")
            rows.append(forecast.distribution.take(np.array([len(forecast) - 1])))
        return stack(rows)

    def _hand(self, method: Callable[..., Any], first: int, stop: int, **options: Any) -> Any:
        """Call a method with a copy of some rows, as pandas objects."""
        history, rows = self.history, slice(first, stop)
        if history.exog_names:
            options["exog"] = pd.DataFrame(history.exog[rows], history.index[rows], list(history.exog_names), copy=True)
        return method(pd.Series(history.values[rows], history.index[rows], name=history.name, copy=True), **options)


@dataclass(frozen=True, eq=False)
class _Replay:
    """Parameters, to be applied to the history from row `first`. All blocks share the one history."""

    parameters: Fit
    history: History
    first: int

    def forecast(self, origins: Ints, horizon: int = 1, cumulative: bool = False) -> Distribution:
        fit = replace(self.parameters, history=self.history.window(self.first, origins.max() + 1))
        return fit.forecast_from(origins - self.first, horizon, cumulative)

    def one_step(self, origins: Ints) -> Distribution:
        # What these rows have to warn of was said when the block was fitted.
        with held_warnings():
            return self.forecast(origins)


class _Replayed(Deferred):
    """Rows whose builder may itself defer them."""

    def take(self, rows: Ints) -> "_Replayed":
        return replace(self, keys=self.keys[rows])

    def blocks(self) -> Iterator[tuple[Ints, Distribution]]:
        return self.build(self.keys).blocks()


def _several_steps(schedule: Schedule, lot: tuple[_Replay, Ints]) -> Distribution:
    replay, origins = lot
    return replay.forecast(origins, schedule.horizon, schedule.cumulative)
