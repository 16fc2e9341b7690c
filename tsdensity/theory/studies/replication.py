"""Simulate, fit and measure: the work that a worker does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.inference.intervals import density_intervals
from tsdensity.models.base import Fit
from tsdensity.models.transition import TransitionDensity
from tsdensity.models.transition_fit import TransitionFit
from tsdensity.theory.studies.fast import is_plain, measure_plain
from tsdensity.theory.studies.lattice import Lattices
from tsdensity.theory.studies.plan import Columns, Plan, Results
from tsdensity.theory.studies.threads import one_thread
from tsdensity.theory.truth import simulated


class Batch(NamedTuple):
    """Consecutive replications at one n."""

    n: int
    numbers: range


def _measure_kernel(plan: Plan, fit: TransitionFit, lattices: Lattices | None, seed: Any, out: Columns) -> None:
    def states(table: Floats) -> Floats:
        return table[..., 0] if len(plan.lags) == 1 else table

    out.estimate[:] = fit.pdf(plan.y, states(plan.z))
    request = replace(plan.request, rng=seed)
    out.lower[:], out.upper[:] = density_intervals(fit.estimator, fit._bounds, plan.y, plan.z, out.estimate, request)[
        2:
    ]
    out.bandwidth[:] = np.hstack([fit.bandwidth.a, *fit.bandwidth.per_variable(len(plan.lags))])
    if lattices and (lattice := lattices.resolving(fit.bandwidth.a, 3)):
        out.squared_error[:] = lattice.squared_error(fit.pdf(lattice.y, states(plan.states[:, None])))


def _given(fit: Fit, state: Floats) -> Predictive:
    """Any model's distribution at a state: its forecast, were these the latest values."""
    return fit.append(state[::-1]).forecast()


def _measure_any(plan: Plan, fit: Fit, lattices: Lattices | None, out: Columns) -> None:
    forecasts = [_given(fit, state).distribution for state in plan.states]
    for slot, forecast in enumerate(forecasts):
        out.estimate[plan.slots == slot] = forecast.pdf(plan.y[None, plan.slots == slot])[0]
    if lattices and (lattice := lattices.resolving(None, 3)):
        out.squared_error[:] = lattice.squared_error(np.vstack([each.pdf(lattice.y[None]) for each in forecasts]))


def _measure(plan: Plan, x: Floats, lattices: Lattices | None, seed: Any) -> Floats:
    fit, row = plan.model.fit(x), np.full(plan.width, np.nan)
    if isinstance(fit, TransitionFit) and fit.model.lag_list == plan.lags:
        _measure_kernel(plan, fit, lattices, seed, plan.columns(row))
    else:
        _measure_any(plan, fit, lattices, plan.columns(row))
    return row


@contextmanager
def _noting(failures: dict[int, str], number: int) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        failures[number] = f"{type(error).__name__}: {error}"


def replicate(plan: Plan, batch: Batch) -> Results:
    """The results of a batch. A replication that raises an error leaves NaN and its reason."""
    (n, numbers), lattices = batch, Lattices(plan.sections)
    results = Results(np.full((len(numbers), plan.width), np.nan))
    series, rows = np.empty((len(numbers), n + max(plan.lags))), list[int]()
    generators = [plan.generator(n, number) for number in numbers]
    with one_thread():
        for row, number in enumerate(numbers):
            with _noting(results.failures, number):
                series[len(rows)] = simulated(plan.process, series.shape[1], generators[row])
                rows.append(row)
        if rows and is_plain(plan, n):
            model = cast(TransitionDensity, plan.model)
            results.rows[rows] = measure_plain(plan, model, series[: len(rows)], [numbers[row] for row in rows])
        for row, x in zip(rows, series, strict=False):
            if np.isnan(results.rows[row, 0]):
                with _noting(results.failures, numbers[row]):
                    wanted = lattices if plan.integrates(numbers[row]) else None
                    results.rows[row] = _measure(plan, x, wanted, (plan.seed, n, numbers[row]))
    return results
