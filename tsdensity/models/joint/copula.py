"""The dependence of several series' innovations: past joint innovations, moved to the present correlations."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.models.joint.correlation import CorrelationFilter, Memory, estimate_filter
from tsdensity.models.joint.moments import estimate_precision, imputed, power

_STRIDE = 5
"""The past's correlations are brought up to date after this many rows, or one for every ten series if that is more."""

_FEWEST_ROWS = 10


def _is_informative(scores: Floats, varying: int) -> Bools:
    """A row with one value says nothing of dependence."""
    return (~np.isnan(scores)).sum(axis=1) >= min(varying, 2)


@storable
@dataclass(frozen=True, eq=False)
class Copula:
    """A kernel estimate of the copula: that of Rₜ^½ e, where e is a past Rⱼ^−½ zⱼ plus a kernel's noise.

    So a day on which everything fell together recurs, at today's correlations. Neither the weight of the joint tails
    nor their asymmetry has a parameter.

    Attributes:
        correlations: The filter that gives R.
        shapes: The past's Rⱼ^−½ zⱼ.
        precision: What missing innovations are drawn with.
        varying: How many series have innovations. A constant one has none.
    """

    correlations: CorrelationFilter
    shapes: Floats
    precision: Floats
    varying: int

    def after(self, memory: Memory, scores: Floats, first: int) -> Memory:
        """The memory once it has seen some rows of innovations, with NaN, that are numbered from `first`."""
        complete = imputed(scores, self.precision, first)
        return self.correlations.after(memory, complete[_is_informative(scores, self.varying)])

    def spherical(self, count: int, rng: np.random.Generator) -> Floats:
        """(series, `count`) draws of e, with exactly no mean and no correlation. All past rows count equally."""
        shapes = self.shapes[np.resize(rng.permutation(len(self.shapes)), count)]
        # A kernel is as wide as its row is large, or smoothing would thin the joint tails.
        widths = len(self.shapes) ** -0.2 * np.sqrt(np.mean(shapes**2, axis=1, keepdims=True) + 1e-6)
        draws = shapes + widths * rng.standard_normal(shapes.shape)
        draws -= draws.mean(axis=0)
        return power(draws.T @ draws / count, -0.5) @ draws.T


def ranks(scores: Floats) -> Ints:
    """Each row's ranks from 0. Through them, every margin of the copula is exactly uniform."""
    orders = scores.argsort(axis=1)
    result = np.empty_like(orders)
    counted = np.arange(orders.shape[1])
    for row, order in zip(result, orders, strict=True):
        row[order] = counted
    return result


def estimate_copula(scores: Floats) -> tuple[Copula, Memory]:
    """From rows of innovations' normal scores, NaN where missing. The memory is that after the last row."""
    varying = int((~np.isnan(scores)).any(axis=0).sum())
    scores = scores[_is_informative(scores, varying)]
    if len(scores) < _FEWEST_ROWS:
        raise InputError(
            f"Only {len(scores)} recent date(s) have a one-step forecast and a value for several series, which is too "
            "few to see how they move together. Give a longer table, or drop the series with the most gaps."
        )
    precision = estimate_precision(scores)
    complete = imputed(scores, precision, 0)
    correlations = estimate_filter(complete, ~np.isnan(scores))
    memory = correlations.start()
    stride = max(_STRIDE, scores.shape[1] // 10)
    shapes = []
    for first in range(0, len(complete), stride):
        rows = complete[first : first + stride]
        shapes.append(rows @ power(correlations.now(memory), -0.5))
        memory = correlations.after(memory, rows)
    return Copula(correlations, np.vstack(shapes), precision, varying), memory
