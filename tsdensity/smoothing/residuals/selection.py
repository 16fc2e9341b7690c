"""Choosing a `Shape` by likelihood cross-validation, with an analytic gradient."""

import numpy as np
from scipy.optimize import minimize

from tsdensity.core.arrays import CACHE_CELLS, Floats, Ints, chunks
from tsdensity.core.kernels import GAUSSIAN
from tsdensity.smoothing.residuals.shape import COVER_SCALES, COVER_WEIGHTS, Residuals, Shape, widening

_SCORED, _NEIGHBOURS = 500, 2000
_IDLE_STATE, _IDLE_TIME = 0.1, 2.0
"""A squared sharpness this large costs log 2 in the penalty, which switches idle variables off."""

_LEAST_BANDWIDTH = 0.05


def gap_for(count: int) -> int:
    """How many neighbours in time are left out on each side."""
    return 2 if count >= 30 else 0


def some_rows(count: int, most: int) -> Ints:
    """At most `most` row numbers, spread in a way that follows no season."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


class Likelihood:
    """The penalised loss at (log bandwidth, log of the fallback's total, √ of forgetting over the sample, sharpnesses)."""

    def __init__(self, residuals: Residuals, cover: float, has_atom: bool) -> None:
        pool = residuals.take(slice(-_NEIGHBOURS, None))
        scored = pool.take(some_rows(len(pool), _SCORED))
        self.span, self.count, self._cover = int(np.ptp(residuals.origins)) + 1, len(pool), cover
        ages = np.abs(scored.origins[:, None] - pool.origins)
        self._allowed, self._ages = 1.0 * (ages > gap_for(len(residuals))), ages / self.span
        self._smooth, widths = ~scored.in_atom, widening(pool.values)
        self._squares = ((scored.values[:, None] - pool.values) / widths) ** 2 * self._smooth[:, None]
        heights = np.where(self._smooth[:, None], GAUSSIAN.pdf(np.zeros(1)) / widths, 1)
        self._heights = heights * (scored.in_atom[:, None] == pool.in_atom) * self._allowed
        self._totals = self._allowed.sum(axis=1)
        # (z − Z)² for each variable is a sum of three products of a column of one table and a column of the other.
        self._here = np.hstack([scored.states**2, scored.states, np.ones_like(scored.states)])
        self._there = np.hstack([np.ones_like(pool.states), -2 * pool.states, pool.states**2])
        tail = GAUSSIAN.pdf(scored.values[:, None] / COVER_SCALES) @ (COVER_WEIGHTS / COVER_SCALES) + 1e-300
        self._covered = cover * np.where(self._smooth, tail, 1) / (1 + has_atom)

    def _rows(self, rows: slice, bandwidth: float, fallback: float, rates: Floats) -> tuple[float, Floats]:
        """The log likelihood of some rows, and its gradient in log bandwidth, log fallback and the rates."""
        here, ages, squares = self._here[rows], self._ages[rows], self._squares[rows]
        weights = (here * np.tile(-rates[1:] / 2, 3)) @ self._there.T
        weights -= rates[0] * ages
        np.exp(np.maximum(weights, -60, out=weights), out=weights)
        weights *= self._allowed[rows]
        kernels = np.maximum(squares * (-0.5 / bandwidth**2), -60)
        np.exp(kernels, out=kernels)
        kernels *= self._heights[rows]
        both, flat = weights * kernels, fallback * kernels.sum(axis=1)
        above, below = both.sum(axis=1) + flat + 1e-300, weights.sum(axis=1) + fallback * self._totals[rows]
        seen = (1 - self._cover) * above / below / np.where(self._smooth[rows], bandwidth, 1)
        share = seen / (seen + self._covered[rows])
        up, down = share / above, share / below
        by_bandwidth = up @ (np.vecdot(both, squares) + fallback * np.vecdot(kernels, squares)) / bandwidth**2
        by_time = down @ np.vecdot(weights, ages) - up @ np.vecdot(both, ages)
        by_state = ((down[:, None] * (weights @ self._there) - up[:, None] * (both @ self._there)) * here).sum(axis=0)
        by_fallback = up @ flat - fallback * down @ self._totals[rows]
        gradient = [
            by_bandwidth - share @ self._smooth[rows],
            by_fallback,
            by_time,
            *by_state.reshape(3, -1).sum(0) / 2,
        ]
        return np.log(seen + self._covered[rows]).sum(), np.array(gradient)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        rates, scored = point[2:] ** 2, len(self._here)
        settings = np.exp(point[0]), np.exp(point[1]) / self.count, rates
        parts = [self._rows(rows, *settings) for rows in chunks(scored, self.count, CACHE_CELLS // 2)]
        idle = np.array([_IDLE_TIME, *[_IDLE_STATE] * (len(rates) - 1)])
        gradient = -np.sum([gradient for _, gradient in parts], axis=0)
        gradient[2:] = (gradient[2:] + 1 / (idle + rates)) * 2 * point[2:]
        return (np.log1p(rates / idle).sum() - sum(value for value, _ in parts)) / scored, gradient / scored


def select_shape(residuals: Residuals, least_bandwidth: float, has_atom: bool) -> Shape:
    """The shape whose left-out densities are highest at the residuals."""
    cover = 2 / (len(residuals) + 2)
    likelihood = Likelihood(residuals, cover, has_atom)
    least, variables = np.log(max(least_bandwidth, _LEAST_BANDWIDTH)), residuals.states.shape[1]
    point = minimize(
        likelihood,
        np.array([max(np.log(0.3), least), 0, 1.5, *[0.8] * variables]),
        method="L-BFGS-B",
        jac=True,
        bounds=[(least, max(least, 0)), (-4, 6), (0, 4), *[(0, 30)] * variables],
        options={"maxiter": 25, "ftol": 1e-5},
    ).x
    # Below these a variable moves the weights by a fraction of a percent, and costs time.
    sharpness, forgetting = np.where(point[3:] > 0.02, point[3:], 0), point[2] ** 2 * (point[2] > 0.05)
    fallback = np.exp(point[1]) / likelihood.count
    return Shape(float(np.exp(point[0])), sharpness, float(forgetting / likelihood.span), float(fallback), cover)
