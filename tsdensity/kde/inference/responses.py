"""What is regressed on the state: functions of a past value whose mean is the density or the distribution function."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.kernels import GAUSSIAN

_NODES, _WEIGHTS = leggauss(32)
_FARTHEST = 20
"""In bandwidths. Farther out the kernel would underflow, which is slow."""


class Response(Protocol):
    """One function of a past value for each of some points."""

    def __call__(self, values: Floats) -> Floats:
        """A row for each point and a column for each value."""


def _fourth_order(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The quadratics p for which pK has the moments 1, 0, 0 on [low, high] ∋ 0, and the integrals of (pK)²."""
    ends = np.clip(np.stack([low, high], axis=1), -GAUSSIAN.reach, GAUSSIAN.reach)[..., None]
    u, step = (ends * (_NODES + 1) / 2).reshape(len(low), -1), (np.abs(ends) * _WEIGHTS / 2).reshape(len(low), -1)
    powers, density = u[:, None] ** np.arange(3)[:, None], GAUSSIAN.pdf(u)
    coefficients = np.linalg.inv((powers * (density * step)[:, None]) @ powers.mT)[:, 0].copy()
    return coefficients, (((coefficients[:, None] @ powers)[:, 0] * density) ** 2 * step).sum(axis=1)


_INTERIOR = _fourth_order(np.array([-np.inf]), np.array([np.inf]))
"""The coefficients of (3 − u²)/2, and the roughness of K times that, each as one row."""


@compiled
def _factors(y: Floats, values: Floats, a: float, coefficients: Floats) -> tuple[Floats, Floats]:
    """p(u)/(a√(2π)) and −u²/2, with a row for each `y`. One row of `coefficients` may serve them all."""
    quadratics, exponents = np.empty((len(y), len(values))), np.empty((len(y), len(values)))
    for point in range(len(y)):
        p, centre = coefficients[point % len(coefficients)], y[point]
        constant, linear, square, quadratic, exponent = p[0], p[1], p[2], quadratics[point], exponents[point]
        for row in range(len(values)):
            u = min(max((values[row] - centre) / a, -_FARTHEST), _FARTHEST)
            quadratic[row] = (constant + u * (linear + u * square)) / (a * math.sqrt(2 * math.pi))
            exponent[row] = -0.5 * u * u
    return quadratics, exponents


@dataclass(frozen=True, eq=False)
class CorrectedKernel:
    """The fourth-order Gaussian kernel of scale `a` at each `y`, reshaped near a bound, where reflection is biased."""

    y: Floats
    a: float
    bounds: Bounds

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        if self.bounds == Bounds():
            return _INTERIOR
        return _fourth_order((self.bounds.lower - self.y) / self.a, (self.bounds.upper - self.y) / self.a)

    @property
    def ceiling(self) -> Floats:
        """M, such that a response with the mean θ has a variance of about θ(M − θ)."""
        return self._shape[1] / self.a

    def __call__(self, values: Floats) -> Floats:
        quadratics, exponents = _factors(self.y, values, self.a, self._shape[0])
        return np.multiply(quadratics, np.exp(exponents, out=exponents), out=quadratics)


@dataclass(frozen=True, eq=False)
class Indicator:
    """Whether a value is at most `y`. Nothing is smoothed, so nothing is biased, with or without bounds."""

    y: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values <= self.y[:, None]).astype(float)
