"""Weighted Nadaraya-Watson weights: never negative, with the bias of local linear."""

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity.kde.neighbourhood import Neighbourhood, Weights, centred, pseudo_inverse

_MAX_STEPS = 60


def weighted_nadaraya_watson(near: Neighbourhood) -> Weights:
    """wᵢ ∝ pᵢ K_b(z − Zᵢ), where p maximises Σ log pᵢ subject to Σ pᵢ (Zᵢ − z) K_b(z − Zᵢ) = 0.

    There is no solution when z lies outside the hull of its neighbours.
    """
    tilts, solved = empirical_likelihood(near.offsets * near.closeness[:, None])
    values = near.closeness * tilts
    values /= np.maximum(values.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def pullback(slopes: Floats) -> Floats:
        slopes = centred(slopes, values)
        moments = near.offsets * values[:, None]
        trend = _regress(moments, moments @ (values * slopes)[..., None]).mT @ near.offsets
        return values * tilts * (slopes - solved[:, None] * trend[:, 0])

    return Weights(values, pullback, ~solved)


def _regress(design: Floats, products: Floats) -> Floats:
    gram = design @ design.mT
    return pseudo_inverse(gram, 1e-14 * np.trace(gram, axis1=1, axis2=2)[:, None]) @ products


def empirical_likelihood(moments: Floats, counts: Floats | None = None) -> tuple[Floats, Bools]:
    """n·pᵢ = 1/(1 + λ·gᵢ), by Newton's method on the concave dual Σ log(1 + λ·gᵢ); 1 where that is unbounded.

    Each gᵢ stands for `counts[i]` transitions, or by default for one. `moments` is overwritten.
    """
    tilts, solved = np.ones((len(moments), moments.shape[2])), np.zeros(len(moments), dtype=bool)
    rows, current = np.arange(len(moments)), tilts.copy()
    for _ in range(_MAX_STEPS):
        gradient = moments.sum(axis=2, keepdims=True) if counts is None else moments @ counts[:, None]
        step = _regress(moments if counts is None else moments * np.sqrt(counts), gradient)
        change = (step.mT @ moments)[:, 0]
        steepest, decrement = change.min(axis=1, keepdims=True), (step * gradient).sum(axis=(1, 2))
        change *= 0.8 / np.maximum(-steepest, 0.8)  # stay inside the domain
        shrink = np.reciprocal(change + 1, out=change)
        current *= shrink
        moments *= shrink[:, None]
        done = decrement < 1e-10
        tilts[rows[done]], solved[rows[done]] = current[done], True
        going = ~done & (steepest[:, 0] < 0)
        if not going.any():
            break
        if not going.all():
            rows, current, moments = rows[going], current[going], moments[going]
    return tilts, solved
