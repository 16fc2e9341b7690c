"""Simulate, fit and measure: the work that a worker does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.inference.intervals import INTERVALS_FOR, plain_intervals
from tsdensity.kde.inference.local import Localiser
from tsdensity.kde.transitions import Transitions, as_given, lagged
from tsdensity.models.base import Fit, Model
from tsdensity.models.transition.fit import TransitionFit
from tsdensity.theory.studies.fast import is_plain, measure_plain
from tsdensity.theory.studies.lattice import Lattices
from tsdensity.theory.studies.plan import Plan, Results

Estimate: TypeAlias = Callable[[Floats, Ints], Floats]
"""From some points and the slots of their states, which broadcast, to the estimates there."""

_METHODS = {"density": "pdf", "cdf": "cdf", "quantile": "quantile"}


class Batch(NamedTuple):
    """Consecutive replications at one n."""

    n: int
    numbers: range


def _of_kernel(plan: Plan, fit: TransitionFit) -> Estimate:
    states = as_given(plan.states[:, [plan.lags.index(lag) for lag in fit.model.lag_list]])
    return lambda points, slots: getattr(fit, _METHODS[plan.target])(points, states[slots])


def _of_forecasts(plan: Plan, fit: Fit) -> Estimate:
    """Any model's distribution at a state is its forecast, were these the latest values."""
    measures = [getattr(fit.append(z[::-1]).forecast().distribution, _METHODS[plan.target]) for z in plan.states]

    def estimate(points: Floats, slots: Ints) -> Floats:
        points, slots = np.broadcast_arrays(points, slots)
        values = np.empty(points.shape)
        for slot in np.unique(slots):
            values[slots == slot] = measures[slot](points[slots == slot][None])[0]
        return values

    return estimate


def _of_function(plan: Plan, function: Callable[..., object], x: Floats) -> Estimate:
    def estimate(points: Floats, slots: Ints) -> Floats:
        points, slots = np.broadcast_arrays(points, slots)
        found = function(x.copy(), points.flatten(), as_given(plan.states[slots.ravel()]))
        values = check_numbers("What the estimator returns", found)  # type: ignore[arg-type]
        if values.size != points.size:
            raise InputError(f"The estimator returned {values.size:,} value(s) for {points.size:,} points.")
        return values.reshape(points.shape)

    return estimate


def measure(plan: Plan, x: Floats, lattices: Lattices | None) -> Floats:
    """One replication's row. Of the intervals it has only the plain one, which alone depends on the fit."""
    row, a = np.full(plan.width, np.nan), None
    out = plan.columns(row)
    if not isinstance(plan.model, Model):
        fit, estimate = None, _of_function(plan, plan.model, x)
    elif isinstance(fit := plan.model.fit(x), TransitionFit) and set(fit.model.lag_list) <= set(plan.lags):
        estimate, a = _of_kernel(plan, fit), fit.bandwidth.a
    else:
        estimate = _of_forecasts(plan, fit)
    out.estimate[:] = estimate(plan.y, plan.slots)
    if isinstance(fit, TransitionFit) and plan.kernel_model:
        out.bandwidth[:] = np.hstack([fit.bandwidth.a, *fit.bandwidth.per_variable(len(plan.lags))])
        if plan.request.interval == "plain":
            bounds = Bounds.parse(fit.model.bounds)
            table = plain_intervals(fit.estimator, bounds, plan.y, plan.z, out.estimate, plan.request)
            out.lower[:], out.upper[:] = table[2:]
    if lattices and (lattice := lattices.resolving(a, 3)):
        out.squared_error[:] = lattice.squared_error(estimate(lattice.y, np.arange(len(plan.states))[:, None]))
    return row


def limits(plan: Plan, x: Floats, n: int, number: int) -> Floats:
    """The lower and the upper limits, as rows, of `fit.inference` or its like. They need no fit."""
    pairs = Transitions.complete(x[1:], lagged(x, plan.lags)[:-1], first=1)
    sample = Localiser(pairs, Bounds.parse(getattr(plan.model, "bounds", None)), serial=True)
    request = replace(plan.request, rng=(plan.seed, n, number))
    return INTERVALS_FOR[plan.target](sample, plan.y, plan.z, plan.truth, request)[2:]


@contextmanager
def _noting(failures: dict[int, str], number: int) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        failures[number] = f"{type(error).__name__}: {error}"


def _replicate(plan: Plan, batch: Batch, series: dict[int, Floats], failures: dict[int, str]) -> Results:
    (n, numbers), lattices = batch, Lattices(plan.sections, plan.target)
    results = Results(np.full((len(numbers), plan.width), np.nan), dict(failures))
    if series and plan.kernel_model and is_plain(plan, n):
        rows = [number - numbers.start for number in series]
        results.rows[rows] = measure_plain(plan, plan.kernel_model, np.array(list(series.values())), list(series))
    for number, x in series.items():
        if np.isnan(results.rows[number - numbers.start, 0]):
            with _noting(results.failures, number):
                results.rows[number - numbers.start] = measure(plan, x, lattices if plan.integrates(number) else None)
    return results


def replicate(plans: Sequence[Plan], batch: Batch) -> list[Results]:
    """Each model's results on the same series. A replication that raises an error leaves NaN and its reason."""
    series, failures, shared = dict[int, Floats](), dict[int, str](), dict[tuple[int, object], Floats]()
    with one_blas_thread():
        for number in batch.numbers:
            with _noting(failures, number):
                series[number] = plans[0].series(batch.n, number)
        everything = [_replicate(plan, batch, series, failures) for plan in plans]
        for plan, results in zip(plans, everything, strict=True):
            out = plan.columns(results.rows)
            for row, number in enumerate(batch.numbers):
                if plan.has_intervals(number) and plan.request.interval != "plain" and number not in results.failures:
                    if (key := (number, getattr(plan.model, "bounds", None))) not in shared:
                        shared[key] = limits(plan, series[number], batch.n, number)
                    out.lower[row], out.upper[row] = shared[key]
    return everything
