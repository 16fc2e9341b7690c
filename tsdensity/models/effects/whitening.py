"""A rough filter that turns a series into innovations, so that effects can be tested as in an ordinary regression."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from tsdensity._util.arrays import Floats

THETAS = (0.0, 0.3, 0.55, 0.75, 0.88, 0.95, 0.99, 1.0)
"""From a random walk to a constant level."""

_LOCAL_SHARE = 0.75
"""The local size of n innovations is that of the 2√n around, with this weight against their overall size."""

_FREEDOM = 8
"""Outlying innovations are played down as under a Student t with so many degrees of freedom."""


def local_sizes(innovations: Floats) -> Floats:
    """About the standard deviation of each innovation, from those on both sides."""
    sizes = np.abs(innovations)
    sizes = np.minimum(sizes, 5 * np.quantile(sizes, 0.9) or np.inf)
    local = uniform_filter1d(sizes, 2 * int(np.sqrt(len(sizes))) + 1) * _LOCAL_SHARE + (1 - _LOCAL_SHARE) * sizes.mean()
    return np.sqrt(np.pi / 2) * local + 1e-9


def weights_from_changes(values: Floats) -> Floats:
    """Precisions for a first regression, before there are any innovations."""
    return local_sizes(np.diff(values, prepend=values[1])) ** -2.0


def student_weights(standardised: Floats) -> Floats:
    return (_FREEDOM + 1) / (_FREEDOM - 2 + standardised**2)


@dataclass(frozen=True, eq=False)
class Whitener:
    """φ(L) (1 − L) / (1 − θL), which is exact for an ARIMA(p, 1, 1) and, at θ = 1, for a stationary AR(p)."""

    theta: float
    polynomial: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, max_order: int, thetas: tuple[float, ...] = THETAS) -> "Whitener":
        """By weighted least squares and Schwarz's criterion."""
        count = len(values) - max_order
        roots = np.sqrt(weights)
        criteria = []
        grams = []
        for theta in thetas:
            errors = cls(theta, np.ones(1)).innovations(values, weights)
            lags = np.array([errors[max_order - lag : len(errors) - lag] for lag in (*range(1, max_order + 1), 0)])
            lags *= roots[max_order:]
            gram = lags @ lags.T
            gram.flat[:: max_order + 2] += 1e-9 * gram[-1, -1] + 1e-18
            rotated = np.linalg.cholesky(gram)[-1]
            criteria.append(
                count * np.log((rotated[::-1] ** 2).cumsum()[::-1]) + np.log(count) * np.arange(max_order + 1)
            )
            grams.append(gram)
        best, order = np.unravel_index(np.argmin(criteria), (len(thetas), max_order + 1))
        return cls(thetas[best], np.append(1, -np.linalg.solve(grams[best][:order, :order], grams[best][:order, -1])))

    @property
    def _numerator(self) -> Floats:
        return np.convolve(self.polynomial, [1, -1])

    def __call__(self, table: Floats) -> Floats:
        return lfilter(self._numerator, [1, -self.theta], table, axis=0)

    def adjoint(self, values: Floats) -> Floats:
        return self(values[::-1])[::-1]

    def nuisance(self, count: int) -> Floats:
        """The whitened constant and trend, which every regression has."""
        return self(np.column_stack([np.ones(count), np.arange(count) / count]))

    def innovations(self, values: Floats, weights: Floats) -> Floats:
        errors = self(values)
        nuisance = self.nuisance(len(values))
        weighted = nuisance.T * weights
        return errors - nuisance @ np.linalg.solve(weighted @ nuisance, weighted @ errors)
