"""Simulate, fit and measure: the work that a worker does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.inference.intervals import INTERVALS_FOR, plain_intervals
from tsdensity.kde.inference.local import Localiser
from tsdensity.kde.inference.moments import mean_intervals
from tsdensity.kde.transitions import as_given
from tsdensity.models.base import Model
from tsdensity.models.transition.fit import TransitionFit
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.models.transition.vector import VectorTransitionFit
from tsdensity.theory.studies.fast import is_plain, measure_plain
from tsdensity.theory.studies.lattice import Lattices
from tsdensity.theory.studies.plan import Plan, Results
from tsdensity.theory.truth import transitions_in

Estimate: TypeAlias = Callable[[Floats, Ints], Floats]
"""From some points and the slots of their states, which broadcast, to the estimates there."""

_METHODS = {"density": "pdf", "cdf": "cdf", "quantile": "quantile", "shortfall": "expected_shortfall"}


class Batch(NamedTuple):
    """Consecutive replications at one n."""

    n: int
    numbers: range


def fitted(plan: Plan, model: Model, x: Floats) -> Any:
    """Of a vector process, the other variables are the first one's regressors, or are carried along with it."""
    if x.ndim == 1 or (isinstance(model, TransitionDensity) and plan.horizon > 1):
        return model.fit(x)
    return model.fit(x[:, 0], exog=x[:, 1:])


def _laws(plan: Plan, fit: Any, columns: int) -> list[Predictive]:
    """At each state. Any model's distribution there is its forecast, were these the latest values."""
    if isinstance(fit, VectorTransitionFit):
        return [fit.given(z, plan.horizon)[0] for z in plan.states]
    if isinstance(fit, TransitionFit) and fit.model.lag_list == plan.lags:
        return [fit.given(z, plan.horizon) for z in as_given(plan.states)]
    rows = (z.reshape(-1, columns)[::-1] for z in plan.states)
    longer = (fit.append(new[:, 0], **({"exog": new[:, 1:]} if columns > 1 else {})) for new in rows)
    return [each.forecast(plan.horizon).iloc[-1] for each in longer]


def _of_kernel(plan: Plan, fit: TransitionFit, columns: int) -> Estimate:
    own = plan.states if columns > 1 else plan.states[:, [plan.lags.index(lag) for lag in fit.model.lag_list]]
    return lambda points, slots: getattr(fit, _METHODS[plan.target])(points, as_given(own)[slots])


def _of_laws(plan: Plan, laws: list[Predictive]) -> Estimate:
    def estimate(points: Floats, slots: Ints) -> Floats:
        points, slots = np.broadcast_arrays(points, slots)
        values = np.empty(points.shape)
        for slot in np.unique(slots):
            law, wanted = laws[slot], points[slots == slot]
            measure = law.mean() if plan.target == "mean" else getattr(law, _METHODS[plan.target])(wanted)
            values[slots == slot] = measure.to_numpy().ravel()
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
    out, columns = plan.columns(row), x[0].size
    fit = fitted(plan, plan.model, x) if isinstance(plan.model, Model) else None
    is_own = isinstance(fit, TransitionFit) and set(fit.model.lag_list) <= set(plan.lags) and plan.horizon == 1
    if not isinstance(plan.model, Model):
        estimate = _of_function(plan, plan.model, x)
    elif isinstance(fit, TransitionFit) and is_own and plan.target in INTERVALS_FOR:
        estimate, a = _of_kernel(plan, fit, columns), fit.bandwidth.a
    else:
        estimate = _of_laws(plan, _laws(plan, fit, columns))
    out.estimate[:] = estimate(plan.y, plan.slots)
    if isinstance(fit, TransitionFit) and plan.kernel_model:
        out.bandwidth[:] = np.hstack([fit.bandwidth.a, *fit.bandwidth.per_variable(plan.states.shape[1])])
        if plan.request.interval == "plain":
            bounds = Bounds.parse(fit.model.bounds)
            table = plain_intervals(fit.estimator, bounds, plan.y, plan.z, out.estimate, plan.request)
            out.lower[:], out.upper[:] = table[2:]
    if lattices and (lattice := lattices.resolving(a, 3)):
        out.squared_error[:] = lattice.squared_error(estimate(lattice.y, np.arange(len(plan.states))[:, None]))
    return row


def limits(plan: Plan, x: Floats, n: int, number: int) -> Floats:
    """The lower and the upper limits, as rows, of `fit.inference` or its like. They need no fit."""
    sample = Localiser(transitions_in(x, plan.lags), Bounds.parse(getattr(plan.model, "bounds", None)), serial=True)
    request = replace(plan.request, rng=(plan.seed, n, number))
    if plan.target == "mean":
        return mean_intervals(sample, plan.z, request)[2:]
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
