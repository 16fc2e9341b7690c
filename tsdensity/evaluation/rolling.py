"""The forecasts of one block of a backtest, made from nothing later than their origins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import FailedFitWarning, InputError, warn
from tsdensity._util.held_warnings import held_warnings, summed_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import Deferred, stack
from tsdensity.evaluation.abridged import ShortForms, abridge, short_forms
from tsdensity.evaluation.schedule import Block, Schedule
from tsdensity.models.base import Fit, Model
from tsdensity.models.stepwise import appended, forecast_stepwise, whole_forecasts
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

_SIMULATED_ORIGINS = 25
"""Forecasts of several steps are slow, so they go to the workers in lots of this size."""


@dataclass(frozen=True, eq=False)
class FailedFit:
    """A block whose model could not be estimated, and why."""

    block: Block
    reason: str


_Prepared = tuple[Fit, ShortForms] | Distribution | FailedFit


@dataclass(frozen=True, eq=False)
class Roller:
    """A model, the whole history and the settings."""

    model: Any
    history: History
    schedule: Schedule
    freq: Any = None

    def forecasts(
        self, blocks: list[Block], n_jobs: int | None, progress: bool | None
    ) -> tuple[Distribution, list[FailedFit]]:
        """A row for each origin of each block that could be fitted, and the blocks that could not."""
        each = partial(parallel_map, n_jobs=n_jobs, progress=progress)
        parts: list[Distribution | None] = []
        failures, lots = [], []
        with summed_warnings("the backtest"):
            prepare = partial(self._prepared, sum(len(block.origins) for block in blocks))
            for block, prepared in zip(blocks, each(prepare, blocks, label="Fitting"), strict=True):
                if isinstance(prepared, FailedFit):
                    failures.append(prepared)
                elif isinstance(prepared, Distribution):
                    parts.append(prepared)
                elif self.schedule.horizon == 1:
                    replay = _Replay(prepared[0], self.history, block.first)
                    parts.append(abridge(_Replayed(replay.one_step, block.origins, 1), prepared[1]))
                else:
                    replay = _Replay(prepared[0], self.history, block.first)
                    for at in range(0, len(block.origins), _SIMULATED_ORIGINS):
                        lots.append((replay, block.origins[at : at + _SIMULATED_ORIGINS]))
                        parts.append(None)
            _report(failures, len(blocks))
            if lots:
                simulated = iter(list(each(partial(_several_steps, self.schedule), lots, label="Forecasting")))
                parts = [next(simulated) if part is None else part for part in parts]
        return stack([part for part in parts if part is not None]), failures

    def every_step(self, block: Block) -> Distribution:
        """The block's forecasts made again, with a row for each step from each origin."""
        horizon, cumulative = self.schedule.horizon, self.schedule.cumulative
        # What there is to warn of was said the first time.
        with held_warnings():
            fit = self._fitted(block)
            return stack(list(whole_forecasts(fit, self.history, block.stop, block.origins, horizon, cumulative)))

    def _fitted(self, block: Block) -> Any:
        if isinstance(self.model, Model):
            return self.model.fit(self.history.window(block.first, block.stop))
        x, regressors = self.history.to_pandas(block.first, block.stop)
        return self.model.fit(x, **regressors, **({} if self.freq is None else {"freq": self.freq}))

    def _prepared(self, total: int, block: Block) -> _Prepared:
        """The block's forecasts, made step by step.

        Or, if it is replayable, its fit cut loose from its history, with its one-step forecasts if they are small.
        """
        schedule = self.schedule
        try:
            fit = self._fitted(block)
        except (ValueError, ArithmeticError) as error:
            # These are what data can cause, a singular matrix among them. Any other error is a fault in the model.
            first, last = (show_label(self.history.index[row]) for row in (block.first, block.stop - 1))
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return FailedFit(block, f"The fit on the values from {first} to {last} failed. {cause}")
        if not self._can_replay(fit, block):
            return forecast_stepwise(
                fit, self.history, block.stop, block.origins, schedule.horizon, schedule.cumulative
            )
        stop = block.origins[-1] + 1
        fit = replace(appended(fit, self.history, block.stop, stop), history=self.history.window(block.first, stop))
        forms = short_forms(fit.forecast_from(block.origins - block.first), total) if schedule.horizon == 1 else []
        stub = self.history.window(0, 1)
        return replace(fit, history=replace(stub, known=stub.known[:1])), forms

    def _can_replay(self, fit: Any, block: Block) -> bool:
        """Only a fit that opts in, and whose model has not changed the values on their way to it."""
        if not (isinstance(self.model, Model) and isinstance(fit, Fit) and fit.is_replayable):
            return False
        return np.array_equal(fit.history.values, self.history.values[block.first : block.stop], equal_nan=True)


def _report(failures: list[FailedFit], fits: int) -> None:
    if len(failures) == fits:
        raise InputError(failures[0].reason + f" So did the other {fits - 1:,}." * (fits > 1))
    if failures:
        lost = sum(len(failure.block.origins) for failure in failures)
        count = f"Left out {lost:,} forecast(s), since {len(failures):,} of {fits:,} fits failed."
        warn(f"{count} {failures[0].reason}", FailedFitWarning)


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
