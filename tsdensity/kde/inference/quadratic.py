"""A local quadratic regression at one state, whose bias is of order b⁴."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tsdensity._util.arrays import Floats, Ints, chunks
from tsdensity._util.compiled import compiled
from tsdensity._util.order import order_statistic
from tsdensity.kde.neighbourhood import pseudo_inverse

MIN_EFFECTIVE = 5
"""No interval is given on fewer effective transitions, 1/Σw², than this."""

_MOST_CROSSED = 4
"""With more variables the products of two are left out. Their share of the bias is of order b⁴ too."""
_REACH = 5.0
"""In bandwidths. A transition farther away has under 4e-6 of the greatest weight."""
_CORE = 0.3
"""Transitions with this share of the nearest one's closeness show the local scale."""
_HUBER, _HUBER_STEPS = 3.0, 2
"""Residuals are pulled in to this many median absolute residuals, which is two normal standard deviations."""
_UNIDENTIFIED = 1e-4
_MOST_INFLATION = 1e4
"""With variance inflation factors below this, a Gram matrix is far from singular."""


def _inverse(gram: Floats) -> tuple[Floats, Floats]:
    """The inverse of each Gram matrix, and by how much it misses the intercept where the data do not identify that."""
    size = np.sqrt(gram.diagonal(axis1=1, axis2=2))
    size = np.where(size > 0, size, 1)
    sizes = size[:, :, None] * size[:, None]
    unit = gram / sizes
    inverse = pseudo_inverse(unit, 1e-11)
    miss = (inverse[:, :1] @ unit)[:, 0]
    miss[:, 0] -= 1
    return inverse / sizes, np.abs(miss).max(axis=1)


def _inverse_of_one(gram: Floats) -> tuple[Floats, float]:
    """`_inverse`, by Cholesky's method where that is safe, at a tenth of the cost."""
    _, inverse, failed = lapack.dposv(gram, np.eye(len(gram)))
    if not failed and max((inverse.diagonal() * gram.diagonal()).tolist()) < _MOST_INFLATION:
        return inverse, 0.0
    inverse, miss = _inverse(gram[None])
    return inverse[0], miss[0]


@cache
def _products(variables: int) -> Ints:
    """The two variables of each quadratic term, in rows."""
    pairs = np.triu_indices(variables) if variables <= _MOST_CROSSED else np.diag_indices(variables)
    return np.column_stack(pairs)


@compiled
def log_closeness(past: Floats, state: Floats, widths: Floats) -> Floats:
    """−|u|²/2 for each column of `past`."""
    logs = np.zeros(past.shape[1])
    for variable in range(len(past)):
        column, centre, unit = past[variable], state[variable], 1 / widths[variable]
        for row in range(len(logs)):
            logs[row] -= 0.5 * ((column[row] - centre) * unit) ** 2
    return logs


@compiled
def _within_reach(past: Floats, state: Floats, widths: Floats, products: Ints) -> tuple[Ints, Floats, Floats]:
    """The rows, their `log_closeness`, and the design: 1, u and its `products`."""
    logs, rows, count = log_closeness(past, state, widths), np.empty(past.shape[1], np.int64), 0
    for row in range(len(logs)):
        rows[count], logs[count], is_near = row, logs[row], logs[row] > -0.5 * (_REACH**2 + len(past))
        count += is_near
    design = np.empty((1 + len(past) + len(products), count))
    design[0] = 1
    for variable in range(len(past)):
        u, column, centre, unit = design[1 + variable], past[variable], state[variable], 1 / widths[variable]
        for row in range(count):
            u[row] = (column[np.uint64(rows[row])] - centre) * unit
    for term in range(len(products)):
        left, right = design[1 + products[term, 0]], design[1 + products[term, 1]]
        product = design[1 + len(past) + term]
        for row in range(count):
            product[row] = left[row] * right[row]
    return rows[:count], logs[:count], design


@compiled
def _weighted_sum(weights: Floats, left: Floats, right: Floats) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += weights[row] * left[row] * right[row]
    return total


@compiled
def _gram(design: Floats, closeness: Floats) -> Floats:
    gram = np.empty((len(design), len(design)))
    for j in range(len(design)):
        for k in range(j + 1):
            gram[j, k] = gram[k, j] = _weighted_sum(closeness, design[j], design[k])
    return gram


class LeastSquares(NamedTuple):
    """A design with a row for each term, the weights of its columns, and the inverse of its Gram matrix."""

    design: Floats
    closeness: Floats
    inverse: Floats


@compiled
def polynomial(problem: LeastSquares, values: Floats) -> Floats:
    """The least-squares polynomial through the values, at each of their rows."""
    design, closeness, inverse = problem
    coefficients, fitted = np.zeros(len(design)), np.zeros(len(values))
    for j in range(len(design)):
        moment = _weighted_sum(closeness, design[j], values)
        for k in range(len(design)):
            coefficients[k] += inverse[k, j] * moment
    for j in range(len(design)):
        term, coefficient = design[j], coefficients[j]
        for row in range(len(values)):
            fitted[row] += coefficient * term[row]
    return fitted


@compiled
def _pulled_in(values: Floats, fitted: Floats, limit: float) -> Floats:
    pseudo = np.empty(len(values))
    for row in range(len(values)):
        pseudo[row] = fitted[row] + min(max(values[row] - fitted[row], -limit), limit)
    return pseudo


class LocalQuadratic:
    """The regression on 1, Zᵢ − z and their products, weighted by a Gaussian kernel.

    Where states are dense its weights are those of the kernel K − K″/2. Unlike that kernel, they stay right at the
    edge of the states' range.

    Attributes:
        rows: The transitions within reach. All other arrays run over these.
        problem: Its design begins with 1 and u = (Zᵢ − z)/b.
        closeness: The kernel's value, 1 at the state itself.
        weights: Those of the intercept. They add up to 1 and can be negative.
        effective: 1/Σw², or 0 if the intercept is not identified.
    """

    def __init__(self, past: Floats, state: Floats, widths: Floats) -> None:
        self.total, self.widths = past.shape[1], widths
        self.rows, logs, design = _within_reach(past, state, widths, _products(len(past)))
        self.closeness = np.exp(logs)
        inverse, miss = _inverse_of_one(_gram(design, self.closeness))
        self.problem = LeastSquares(design, self.closeness, np.ascontiguousarray(inverse))
        self.weights = inverse[0].dot(design) * self.closeness
        self.effective = 1 / float(self.weights @ self.weights) if miss < _UNIDENTIFIED else 0.0

    @cached_property
    def core(self) -> Ints:
        """Which rows lie nearest to the state."""
        return (self.closeness >= _CORE * self.closeness.max()).nonzero()[0]

    @property
    def leverages(self) -> Floats:
        design, closeness, inverse = self.problem
        return np.einsum("ji,ji->i", inverse @ design, design) * closeness

    def robust_trend(self, values: Floats) -> tuple[Floats, Floats]:
        """Huber's fit of the polynomial, by pseudo-observations: its rise from the state to each row, and residuals."""
        nearest = values.take(self.core)
        low, high = order_statistic(nearest, 0.1), order_statistic(nearest, 0.9)
        pseudo = values.clip(2 * low - high, 2 * high - low)
        for _ in range(_HUBER_STEPS):
            fitted = polynomial(self.problem, pseudo)
            pseudo = _pulled_in(values, fitted, _HUBER * order_statistic(np.abs(nearest - fitted.take(self.core))))
        fitted = polynomial(self.problem, pseudo)
        return fitted - self.weights @ pseudo, values - fitted

    def resampled_weights(self, draws: int, block: int, seed: int, groups: Ints | None) -> Iterator[Floats]:
        """The weights refitted on resamples of circular blocks or of whole `groups`, some rows of draws at a time."""
        rng, design = np.random.default_rng(seed), self.problem.design
        for part in chunks(draws, len(design) * self.total):
            if groups is None:
                counts = _block_counts(part.stop - part.start, self.total, block, rng)[:, self.rows]
            else:
                counts = _block_counts(part.stop - part.start, groups.max() + 1, 1, rng)[:, groups[self.rows]]
            closeness = counts * self.closeness
            inverse, miss = _inverse((closeness[:, None] * design) @ design.T)
            yield (closeness * (inverse[:, 0] @ design))[miss < _UNIDENTIFIED]


def _block_counts(draws: int, count: int, block: int, rng: np.random.Generator) -> Floats:
    """How often each of `count` transitions appears in each resample. Blocks wrap around the end."""
    starts = rng.integers(count, size=(draws, -(-count // block), 1))
    picks = (starts + np.arange(block)).reshape(draws, -1)[:, :count] % count + count * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * count).reshape(draws, count).astype(float)
