"""The forecasts of one block of a backtest, made from nothing later than their origins."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.errors import FailedFitWarning, InputError, warn
from tsdensity._util.held_warnings import held_warnings, summed_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import Deferred, stack
from tsdensity.evaluation.abridged import ShortForms, abridge, short_forms
from tsdensity.evaluation.schedule import Block, Schedule
from tsdensity.models.base import Fit, Model
from tsdensity.models.stepwise import appended, checked_forecast, whole_forecasts
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

_SIMULATED_ORIGINS = 25
"""Forecasts of several steps are slow, so they go to the workers in lots of this size."""


@dataclass(frozen=True, eq=False)
class FailedFit:
    """A block whose model could not be estimated, and why."""

    block: Block
    reason: str


_Rows = dict[int, Distribution]
"""Forecasts by their horizon."""
_Prepared = tuple[Fit, ShortForms] | _Rows | FailedFit


@dataclass(frozen=True, eq=False)
class Roller:
    """A model, the whole history and the settings."""

    model: Any
    history: History
    schedule: Schedule
    freq: Any = None

    def forecasts(
        self, blocks: list[Block], n_jobs: int | None, progress: bool | None
    ) -> tuple[dict[int, Distribution], list[FailedFit]]:
        """By horizon, a row for each origin that is judged at it; and the blocks that could not be fitted."""
        each = partial(parallel_map, n_jobs=n_jobs, progress=progress)
        parts: list[_Rows | None] = []
        failures, lots = [], []
        with summed_warnings("the backtest"):
            prepare = partial(self._prepared, sum(len(block.origins) for block in blocks))
            for block, prepared in zip(blocks, each(prepare, blocks, label="Fitting"), strict=True):
                if isinstance(prepared, FailedFit):
                    failures.append(prepared)
                elif isinstance(prepared, dict):
                    parts.append(prepared)
                elif self.schedule.horizon == 1:
                    replay = _Replay(prepared[0], self.history, block.first)
                    parts.append({1: abridge(_Replayed(replay.one_step, block.origins, 1), prepared[1])})
                else:
                    replay = _Replay(prepared[0], self.history, block.first)
                    for at in range(0, len(block.origins), _SIMULATED_ORIGINS):
                        origins = block.origins[at : at + _SIMULATED_ORIGINS]
                        lots.append((replay, origins, self._steps_from(origins)))
                        parts.append(None)
            _report(failures, len(blocks))
            if lots:
                simulated = iter(list(each(partial(_several_steps, self.schedule), lots, label="Forecasting")))
                parts = [next(simulated) if part is None else part for part in parts]
        return _stacked(part for part in parts if part is not None), failures

    @cached_property
    def _is_judged(self) -> Bools:
        return np.column_stack([schedule.is_judged(self.history) for schedule in self.schedule.by_horizon])

    def _steps_from(self, origins: Ints) -> list[list[int]]:
        """For each origin, the horizons at which it is judged."""
        first = self.schedule.horizon + 1 - self._is_judged.shape[1]
        return [(first + np.flatnonzero(row)).tolist() for row in self._is_judged[origins]]

    def _stepwise(self, fit: Any, block: Block) -> Iterator[_Rows]:
        seen, options = block.stop, {"cumulative": True} if self.schedule.cumulative else {}
        for origin, steps in zip(block.origins.tolist(), self._steps_from(block.origins), strict=True):
            fit, seen = appended(fit, self.history, seen, origin + 1), origin + 1
            yield _by_step(checked_forecast(fit, self.history, origin, steps[-1], **options).distribution, steps)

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
            return _stacked(self._stepwise(fit, block))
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


def _by_step(forecast: Distribution, steps: list[int]) -> _Rows:
    return {step: forecast.take(np.array([step - 1])) for step in steps}


def _stacked(parts: Iterable[_Rows]) -> _Rows:
    lists = defaultdict(list)
    for part in parts:
        for step, rows in part.items():
            lists[step].append(rows)
    return {step: stack(rows) for step, rows in lists.items()}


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
        return self.fit_at(origins.max()).forecast_from(origins - self.first, horizon, cumulative)

    def fit_at(self, origin: int) -> Fit:
        return replace(self.parameters, history=self.history.window(self.first, origin + 1))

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


def _several_steps(schedule: Schedule, lot: tuple[_Replay, Ints, list[list[int]]]) -> _Rows:
    replay, origins, wanted = lot
    if not schedule.all_horizons:
        return {schedule.horizon: replay.forecast(origins, schedule.horizon, schedule.cumulative)}
    return _stacked(
        _by_step(replay.fit_at(origin).forecast(steps[-1], schedule.cumulative).distribution, steps)
        for origin, steps in zip(origins.tolist(), wanted, strict=True)
    )
