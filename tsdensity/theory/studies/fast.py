"""The estimates of the paper's own estimator, without building a fit.

They are those of `fit.pdf` to rounding error, at about a seventh of the cost: tests/benchmarks/monte_carlo.py has both.
"""

from collections.abc import Sequence

import numpy as np

from tsdensity._util.arrays import BLOCK_CELLS, Floats
from tsdensity._util.compiled import compiled
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors import resolve
from tsdensity.kde.selectors.base import Problem, Selector
from tsdensity.kde.selectors.plugin import PlugIn, equal_rule
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import get_method
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.studies.lattice import BinnedErrors, Lattices
from tsdensity.theory.studies.plan import Plan

_SHORTEST = 6
"""Shorter series are left to the model, which refuses some."""
_SPARSEST = 1e-9
"""A state whose closeness adds up to less needs the model's care against underflow."""
_FLOOR = -150
"""Of exponents. Arithmetic that underflows is many times slower."""


def is_plain(plan: Plan, n: int) -> bool:
    """Whether the study is of the density by Nadaraya-Watson, with one lag and the Gaussian kernel."""
    model = plan.model
    return (
        type(model) is TransitionDensity
        and (model.lag_list, model.kernel, model.method, model.bounds, model.shear)
        == ((1,), "gaussian", "nw", None, None)
        and (plan.lags, plan.target, plan.horizon, plan.states.shape[1]) == ((1,), "density", 1, 1)
        and plan.request.interval != "plain"
        and _SHORTEST <= n <= 4 * BLOCK_CELLS // (len(plan.y) + len(plan.states))
    )


def _selected(selector: Selector | Bandwidth, x: Floats) -> Sequence[float]:
    if not isinstance(selector, Bandwidth):
        transitions = Transitions(x[1:], x[:-1, None], np.arange(1, len(x)))
        try:
            problem = Problem(transitions, GaussianReference.of_series(x, (1,)), GAUSSIAN, get_method("nw"))
            selector = selector.select(problem).bandwidth
        except Exception:
            # The full estimator will meet the same error, and the study will report it.
            return [np.nan] * 3
    widths = np.hstack([selector.a, selector.b, selector.c])
    return widths.tolist() if len(widths) == 3 and not (selector.shear or selector.varies) else [np.nan] * 3


def _default_rule(series: Floats) -> Floats:
    """Rule (3.12) for all the series at once. Through `PlugIn` it would take a third of a study's time."""
    n, unit = len(series[0]) - 1, GaussianReference(np.ones(2), np.eye(2))
    centred = (x - x.sum() / (n + 1) for x in series)
    squares, products = np.transpose([(x.dot(x), x[1:].dot(x[:-1])) for x in centred])
    square = (products / np.where(squares > 0, squares, np.nan)) ** 2
    return equal_rule(unit, GAUSSIAN, n) * np.sqrt(squares / n) * ((1 - square) ** 2.5 / (1 + square) ** 2) ** (1 / 6)


def _bandwidths(selector: Selector | Bandwidth, series: Floats) -> Floats:
    """a, b and c, in a row for each series."""
    if selector == PlugIn():
        return np.repeat(_default_rule(series)[:, None], 3, axis=1)
    if isinstance(selector, Bandwidth):
        return np.tile(_selected(selector, series[0]), (len(series), 1))
    return np.array([_selected(selector, x) for x in series])


@compiled
def _exponents(centres: Floats, values: Floats, width: float, out: Floats) -> Floats:
    for centre in range(len(centres)):
        exponents, origin = out[centre], centres[centre]
        for row in range(len(values)):
            exponents[row] = max(-0.5 * ((values[row] - origin) / width) ** 2, _FLOOR)
    return out


def _closeness(centres: Floats, values: Floats, width: float, out: Floats) -> Floats:
    """exp(−u²/2), with a row for each centre. numpy's exponential is several times as quick as a compiled loop's."""
    return np.exp(_exponents(centres, values, width, out), out=out)


def measure_plain(plan: Plan, model: TransitionDensity, series: Floats, numbers: Sequence[int]) -> Floats:
    """A row for each series, as `Plan.columns` reads it, with no intervals. NaN if the series needs the model."""
    results, n = np.full((len(series), plan.width), np.nan), series.shape[1] - 1
    out, (values, slots) = plan.columns(results), np.unique(plan.y, return_inverse=True)
    states, widths = plan.states[:, 0].copy(), _bandwidths(resolve(model.bandwidth), series)
    errors = BinnedErrors(Lattices(plan.sections), out.squared_error)
    in_states, in_values = np.empty((len(states), n)), np.empty((len(values), n))
    for row, (x, (a, b, c)) in enumerate(zip(series, widths.tolist(), strict=True)):
        totals = _closeness(states, x[:-1], c, in_states).sum(axis=1) * (b / c)
        if totals.min() > _SPARSEST:
            closeness = in_states if b == c else _closeness(states, x[:-1], b, in_states)
            sums = np.vecdot(closeness[:, None], _closeness(values, x[1:], a, in_values))
            out.estimate[row] = sums[plan.slots, slots] / (totals[plan.slots] * a * np.sqrt(2 * np.pi))
            out.bandwidth[row] = a, b, c, 0
            if plan.integrates(numbers[row]):
                errors.add(row, x[1:], closeness, totals, a)
    errors.finished()
    return results
