"""A rough filter that turns a series into innovations, so that effects can be tested as in an ordinary regression."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from tsdensity._util.arrays import Floats
from tsdensity._util.cholesky import back_substitute, factorise
from tsdensity._util.compiled import compiled
from tsdensity._util.order import quantile

THETAS = (0.0, 0.3, 0.55, 0.75, 0.88, 0.95, 0.99, 1.0)
"""From a random walk to a constant level."""

_NO_LAGS = np.ones(1)

_LOCAL_SHARE = 0.75
"""The local size of n innovations is that of the 2√n around, with this weight against their overall size."""

_FREEDOM = 8
"""Outlying innovations are played down as under a Student t with this many degrees of freedom."""


def local_sizes(innovations: Floats) -> Floats:
    """About the standard deviation of each innovation, from those on both sides."""
    sizes = np.abs(innovations)
    sizes = np.minimum(sizes, 5 * quantile(sizes, 0.9) or np.inf)
    local = uniform_filter1d(sizes, 2 * int(np.sqrt(len(sizes))) + 1) * _LOCAL_SHARE + (1 - _LOCAL_SHARE) * sizes.mean()
    return np.sqrt(np.pi / 2) * local + 1e-9


def weights_from_changes(values: Floats) -> Floats:
    """Precisions for a first regression, before there are any innovations."""
    return local_sizes(np.diff(values, prepend=values[1])) ** -2.0


def student_weights(standardised: Floats) -> Floats:
    return (_FREEDOM + 1) / (_FREEDOM - 2 + standardised**2)


@compiled
def _whiten(table: Floats, theta: float, polynomial: Floats, factors: Floats) -> Floats:
    """Each column, as if zeros came before it, with each row then multiplied by its factor."""
    count, width = table.shape
    recent = np.empty((len(polynomial), width))
    whitened = np.empty((count, width))
    levels = np.zeros(width)
    for row in range(count):
        now = row % len(recent)
        for column in range(width):
            error = recent[now, column] = table[row, column] - levels[column]
            levels[column] += (1 - theta) * error
            whitened[row, column] = factors[row] * error
        for lag in range(1, min(len(polynomial), row + 1)):
            slope, then = factors[row] * polynomial[lag], now - lag + len(recent) * (now < lag)
            for column in range(width):
                whitened[row, column] += slope * recent[then, column]
    return whitened


@compiled
def _innovations(values: Floats, weights: Floats, theta: float, polynomial: Floats) -> Floats:
    """The whitened values, less their weighted regression on the whitened constant and trend."""
    count = len(values)
    errors = np.empty((3, count))
    of_constant = of_trend = of_values = 0.0
    for row in range(count):
        errors[0, row] = 1 - of_constant
        errors[1, row] = row / count - of_trend
        errors[2, row] = values[row] - of_values
        of_constant += (1 - theta) * (1 - of_constant)
        of_trend += (1 - theta) * errors[1, row]
        of_values += (1 - theta) * errors[2, row]
    whitened = np.zeros((3, count))
    for k in range(3):
        for lag in range(len(polynomial)):
            later = whitened[k, lag:]
            for row in range(len(later)):
                later[row] += polynomial[lag] * errors[k, row]
    gram = np.zeros((3, 2))
    for k in range(3):
        for j in range(2):
            total = 0.0
            for row in range(count):
                total += weights[row] * whitened[k, row] * whitened[j, row]
            gram[k, j] = total
    factorise(gram, gram.shape[1], len(gram))
    back_substitute(gram, gram[2])
    innovations = whitened[2]
    for row in range(count):
        innovations[row] -= gram[2, 0] * whitened[0, row] + gram[2, 1] * whitened[1, row]
    return innovations


@compiled
def _autoregressions(errors: Floats, weights: Floats, factor: Floats) -> None:
    """Fill in the Cholesky factor of the weighted products of the lags from 1 on, and then of the errors themselves."""
    size = len(factor)
    later = weights[size - 1 :]
    for k in range(size):
        for j in range(k + 1):
            first, second = errors[(size - 2 - k) % size :], errors[(size - 2 - j) % size :]
            total = 0.0
            for row in range(len(later)):
                total += later[row] * first[row] * second[row]
            factor[k, j] = total
    for k in range(size):
        factor[k, k] += 1e-9 * factor[-1, -1] + 1e-18
    factorise(factor, size, size)


@dataclass(frozen=True, eq=False)
class Whitener:
    """φ(L) (1 − L) / (1 − θL), which is exact for an ARIMA(p, 1, 1) and, at θ = 1, for a stationary AR(p)."""

    theta: float
    polynomial: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, max_order: int, thetas: tuple[float, ...] = THETAS) -> "Whitener":
        """By weighted least squares and Schwarz's criterion."""
        count = len(values) - max_order
        factors = np.zeros((len(thetas), max_order + 1, max_order + 1))
        for theta, factor in zip(thetas, factors, strict=True):
            _autoregressions(_innovations(values, weights, theta, _NO_LAGS), weights, factor)
        left = (factors[:, -1, ::-1] ** 2).cumsum(axis=1)[:, ::-1]
        criteria = count * np.log(left) + math.log(count) * np.arange(max_order + 1)
        best, order = divmod(int(criteria.argmin()), max_order + 1)
        polynomial = np.append(1.0, -factors[best, -1, :order])
        back_substitute(factors[best], polynomial[1:])
        return cls(thetas[best], polynomial)

    def __call__(self, table: Floats, factors: Floats | None = None) -> Floats:
        columns = np.ascontiguousarray(table, float).reshape(len(table), -1)
        factors = np.ones(len(table)) if factors is None else factors
        return _whiten(columns, self.theta, self.polynomial, factors).reshape(table.shape)

    def adjoint(self, values: Floats) -> Floats:
        return self(values[::-1])[::-1]

    def nuisance(self, count: int) -> Floats:
        """The whitened constant and trend, which every regression has."""
        return self(np.column_stack([np.ones(count), np.arange(count) / count]))

    def innovations(self, values: Floats, weights: Floats) -> Floats:
        return _innovations(values, weights, self.theta, self.polynomial)


def discounted_sums(table: Floats, decay: float) -> Floats:
    """Σ decayᵏ xₜ₋ₖ down each column. Whitening a running sum undoes the sum, and leaves those weights."""
    return Whitener(float(decay), _NO_LAGS)(table.cumsum(axis=0))
