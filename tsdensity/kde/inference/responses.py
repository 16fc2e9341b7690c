"""What is regressed on the state: functions of a past value whose mean is the density or the distribution function."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats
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
    coefficients = np.linalg.inv((powers * (density * step)[:, None]) @ powers.mT)[:, 0]
    return coefficients, (((coefficients[:, None] @ powers)[:, 0] * density) ** 2 * step).sum(axis=1)


_INTERIOR = _fourth_order(np.array([-np.inf]), np.array([np.inf]))
"""The coefficients of (3 − u²)/2, and the roughness of K times that, each as one row."""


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
        u = ((values - self.y[:, None]) / self.a).clip(-_FARTHEST, _FARTHEST)
        constant, linear, square = self._shape[0].T[..., None] / self.a
        return (constant + u * (linear + u * square)) * GAUSSIAN.pdf(u)


@dataclass(frozen=True, eq=False)
class Indicator:
    """Whether a value is at most `y`. Nothing is smoothed, so nothing is biased, with or without bounds."""

    y: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values <= self.y[:, None]).astype(float)
