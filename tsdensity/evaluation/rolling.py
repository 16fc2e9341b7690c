"""The forecasts of one block of a backtest, made from nothing later than their origins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.errors import FailedFitWarning, InputError, warn
from tsdensity._util.held_warnings import held_warnings, summed_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity._util.storable import without_derived
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import Deferred, stack
from tsdensity.evaluation.schedule import Block, Schedule
from tsdensity.evaluation.short_forms import ShortForms, abridge, short_forms
from tsdensity.models.base import check_within
from tsdensity.models.protocol.estimated import adapt, fit_model
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support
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


@dataclass(frozen=True, eq=False)
class _Estimates:
    """A block's forecaster. It holds no copy of the series, so all blocks share the one history."""

    forecaster: Forecaster
    support: Support
    shared: Mapping[str, Any]
    first: int

    def forecasts(self, history: History, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        series = Prepared(history.window(self.first, origins.max() + 1), self.support, shared=self.shared)
        with one_blas_thread():
            return self.forecaster.forecasts(series, origins - self.first, steps, cumulative)

    def next_values(self, history: History, origins: Ints) -> Distribution:
        # What these rows have to warn of was said when the block was fitted.
        with held_warnings():
            return self.forecasts(history, origins, np.ones(len(origins), int))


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
            fit = partial(self._fitted, sum(len(block.origins) for block in blocks))
            for block, fitted in zip(blocks, each(fit, blocks, label="Fitting"), strict=True):
                if isinstance(fitted, FailedFit):
                    failures.append(fitted)
                elif isinstance(fitted, dict):
                    parts.append(fitted)
                elif self.schedule.horizon == 1:
                    whole = Deferred(partial(fitted[0].next_values, self.history), block.origins, 1)
                    parts.append({1: abridge(whole, fitted[1])})
                else:
                    for at in range(0, len(block.origins), _SIMULATED_ORIGINS):
                        lots.append((fitted[0], block.origins[at : at + _SIMULATED_ORIGINS]))
                        parts.append(None)
            _report(failures, len(blocks))
            if lots:
                simulated = iter(list(each(self._judged, lots, label="Forecasting")))
                parts = [next(simulated) if part is None else part for part in parts]
        return _stacked(part for part in parts if part is not None), failures

    @cached_property
    def _is_judged(self) -> Bools:
        return np.column_stack([schedule.is_judged(self.history) for schedule in self.schedule.by_horizon])

    def _judged(self, lot: tuple[_Estimates, Ints]) -> _Rows:
        """The forecasts from some origins, at each horizon at which they are judged."""
        estimates, origins = lot
        places, columns = np.nonzero(self._is_judged[origins])
        steps = self.schedule.horizon + 1 - self._is_judged.shape[1] + columns
        whole = estimates.forecasts(self.history, origins[places], steps, self.schedule.cumulative)
        return {step: whole.take(np.flatnonzero(steps == step)) for step in np.unique(steps).tolist()}

    def every_step(self, block: Block) -> Distribution:
        """The block's forecasts made again, with a row for each step from each origin."""
        steps = np.arange(1, self.schedule.horizon + 1)
        pairs = block.origins.repeat(len(steps)), np.tile(steps, len(block.origins))
        # What there is to warn of was said the first time.
        with held_warnings():
            return self._estimates(block).forecasts(self.history, *pairs, self.schedule.cumulative)

    def _estimates(self, block: Block) -> _Estimates:
        sample = self.history.window(block.first, block.stop)
        fit = fit_model(self.model, sample, **({} if self.freq is None else {"freq": self.freq}))
        forecaster, series = adapt(fit, sample, disposable=True)
        return _Estimates(forecaster, series.sample_support, series.shared, block.first)

    def _fitted(self, total: int, block: Block) -> tuple[_Estimates, ShortForms] | _Rows | FailedFit:
        """The block's forecasts; or, where they are slow or too large to keep, the means to make them."""
        try:
            estimates = self._estimates(block)
        except (ValueError, ArithmeticError) as error:
            # These are what data can cause, a singular matrix among them. Any other error is a fault in the model.
            first, last = (show_label(self.history.index[row]) for row in (block.first, block.stop - 1))
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return FailedFit(block, f"The fit on the values from {first} to {last} failed. {cause}")
        rows = slice(block.stop, block.origins[-1] + 1)
        check_within(estimates.support.bounds, self.history.values[rows], self.history.index[rows])
        if not estimates.forecaster.can_go_back:
            return self._judged((estimates, block.origins))
        # The states of all blocks together would take far more memory than the series.
        bare = replace(estimates, forecaster=without_derived(estimates.forecaster))
        if self.schedule.horizon > 1:
            # What is learnt only when a step is first asked for is learnt once here, and not in each worker.
            self._judged((estimates, block.origins[:1]))
            return bare, []
        forecasts = estimates.forecasts(self.history, block.origins, np.ones(len(block.origins), int))
        forms = short_forms(forecasts, total)
        is_whole = forms and not any(is_condensed for *_, is_condensed in forms)
        return {1: abridge(forecasts, forms)} if is_whole else (bare, forms)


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
