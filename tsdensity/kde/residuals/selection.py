"""Choosing a `Shape` by likelihood cross-validation, with an analytic gradient."""

import numpy as np
from scipy.optimize import minimize

from tsdensity._util.arrays import CACHE_CELLS, Floats, Ints, chunks
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.residuals.shape import COVER_SCALES, COVER_WEIGHTS, Residuals, Shape, lifted, widening

_NEIGHBOURS = 1500
_IDLE_TIME = 0.4
_LEAST_BANDWIDTH = 0.05
_CELL = 0.02


def gap_for(count: int) -> int:
    """How many neighbours in time are left out on each side."""
    return 2 if count >= 30 else 0


def some_rows(count: int, most: int) -> Ints:
    """At most `most` row numbers, spread in a way that follows no season."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


class Likelihood:
    """The penalised loss at (log bandwidth, log of the fallback's total, √ of the sample's forgetting, sharpnesses).

    Neighbours are sorted into narrow cells of the residual, so that its kernel is computed once a cell.
    """

    def __init__(self, residuals: Residuals, cover: float, has_atom: bool, rows: int = _NEIGHBOURS) -> None:
        pool = residuals.take(slice(-max(_NEIGHBOURS, rows), None))
        scored = pool.take(some_rows(len(pool), rows))
        cells = np.where(pool.in_atom, np.inf, np.rint(np.arcsinh(pool.values / np.sqrt(2)) / _CELL))
        _, self._sizes = np.unique(cells, return_counts=True)
        pool, self._starts = pool.take(np.argsort(cells, kind="stable")), self._sizes.cumsum() - self._sizes
        self.span, self.count, self._cover = int(np.ptp(residuals.origins)) + 1, len(pool), cover
        ages = np.abs(scored.origins[:, None] - pool.origins)
        self._left_out, self._ages = ages <= gap_for(len(residuals)), ages / self.span
        self._counts = np.add.reduceat(~self._left_out, self._starts, axis=1, dtype=float)
        self._smooth, centres = ~scored.in_atom, np.add.reduceat(pool.values, self._starts) / self._sizes
        self._squares = ((scored.values[:, None] - centres) / widening(centres)) ** 2 * self._smooth[:, None]
        heights = np.where(self._smooth[:, None], GAUSSIAN.pdf(np.zeros(1)) / widening(centres), 1)
        self._heights = heights * (scored.in_atom[:, None] == pool.in_atom[self._starts])
        # (z − Z)² for each variable is a sum of three products of a column of one table and a column of the other.
        self._here = np.hstack([scored.states**2, scored.states, np.ones_like(scored.states)])
        self._there = np.hstack([np.ones_like(pool.states), -2 * pool.states, pool.states**2])
        # A squared sharpness this large costs log 2 in the penalty, which switches idle variables off, and sooner in a
        # short sample.
        self._idle = np.array([_IDLE_TIME, *[np.clip(len(residuals) / 10_000, 0.02, 0.3)] * pool.states.shape[1]])
        self._states = scored.states, pool.states
        tail = GAUSSIAN.pdf(scored.values[:, None] / COVER_SCALES) @ (COVER_WEIGHTS / COVER_SCALES) + 1e-300
        self._covered = cover * np.where(self._smooth, tail, 1) / (1 + has_atom)

    def _rows(self, rows: slice, exponents: Floats, bandwidth: float, fallback: float) -> tuple[float, Floats]:
        """The log likelihood of some rows, and its gradient in log bandwidth, log fallback and the squared rest."""
        weights = np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)
        weights[self._left_out[rows]] = 0
        flat, squares = fallback * self._counts[rows], self._squares[rows] / bandwidth**2
        masses = np.add.reduceat(weights, self._starts, axis=1) + flat
        kernels = self._heights[rows] * np.exp(np.maximum(-squares / 2, -60))
        above, below = np.vecdot(masses, kernels) + 1e-300, masses.sum(axis=1)
        seen = (1 - self._cover) * above / below / np.where(self._smooth[rows], bandwidth, 1)
        share = seen / (seen + self._covered[rows])
        pulls = kernels * (share / above)[:, None]
        by_bandwidth = np.vdot(pulls * masses, squares) - share @ self._smooth[rows]
        pulls -= (share / below)[:, None]
        weights *= pulls.repeat(self._sizes, axis=1)
        by_state = ((weights @ self._there) * self._here[rows]).reshape(len(weights), 3, -1).sum(axis=(0, 1)) / 2
        gradient = [by_bandwidth, np.vdot(pulls, flat), -np.vdot(weights, self._ages[rows]), *-by_state]
        return np.log(seen + self._covered[rows]).sum(), np.array(gradient)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        rates, scored = point[2:] ** 2, len(self._here)
        here, there = lifted(*(states * point[3:] for states in self._states))
        bandwidth, fallback, parts = np.exp(point[0]), np.exp(point[1]) / self.count, []
        for rows in chunks(scored, self.count, CACHE_CELLS):
            exponents = here[rows] @ there
            exponents -= rates[0] * self._ages[rows]
            parts.append(self._rows(rows, exponents, bandwidth, fallback))
        gradient = -np.sum([gradient for _, gradient in parts], axis=0)
        gradient[2:] = (gradient[2:] + 1 / (self._idle + rates)) * 2 * point[2:]
        return (np.log1p(rates / self._idle).sum() - sum(value for value, _ in parts)) / scored, gradient / scored


def _minimise(loss: Likelihood, start: Floats, lowest: Floats, highest: Floats) -> Floats:
    """The limits are kept by a smooth map. At a hard bound, rounding errors would decide where the search goes on."""
    middle, half = (highest + lowest) / 2, (highest - lowest) / 2

    def free(position: Floats) -> tuple[float, Floats]:
        value, gradient = loss(middle + half * np.sin(position / half))
        return value, gradient * np.cos(position / half)

    first = half * np.arcsin(np.clip((start - middle) / half, -0.8, 0.8))
    found = minimize(free, first, method="L-BFGS-B", jac=True, options={"maxiter": 25, "ftol": 1e-4})
    return middle + half * np.sin(found.x / half)


def select_shape(residuals: Residuals, least_bandwidth: float, has_atom: bool, rows: int = _NEIGHBOURS) -> Shape:
    """The shape whose left-out densities are highest at so many `rows` of the latest residuals."""
    cover = 2 / (len(residuals) + 2)
    likelihood = Likelihood(residuals, cover, has_atom, rows)
    least, variables = np.log(max(least_bandwidth, _LEAST_BANDWIDTH)), residuals.states.shape[1]
    lowest, highest = np.array([(least, max(least, 0) + 0.01), (-4, 6), (-4, 4), *[(-30, 30)] * variables]).T
    point = _minimise(likelihood, np.array([np.log(0.3), 0, 1.5, *[0.8] * variables]), lowest, highest)
    point[2:] = np.abs(point[2:])
    # Below these a variable moves the weights by a fraction of a percent, and costs time.
    sharpness, forgetting = np.where(point[3:] > 0.02, point[3:], 0), point[2] ** 2 * (point[2] > 0.05)
    fallback = np.exp(point[1]) / likelihood.count
    return Shape(float(np.exp(point[0])), sharpness, float(forgetting / likelihood.span), float(fallback), cover)
