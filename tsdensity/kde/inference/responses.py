"""What is regressed on the state: functions of a past value whose mean is the density or the distribution function."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.kernels import Kernel

_NODES, _WEIGHTS = leggauss(32)


class Response(Protocol):
    """One function of a past value for each of the points `y`."""

    @property
    def y(self) -> Floats: ...

    @property
    def ceiling(self) -> Floats:
        """M, such that a response with the mean θ has a variance of about θ(M − θ)."""

    def __call__(self, values: Floats) -> Floats:
        """A row for each point and a column for each value."""


def _fourth_order(kernel: Kernel, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The quadratics p for which pK has the moments 1, 0, 0 on [low, high] ∋ 0, and the integrals of (pK)²."""
    ends = np.clip(np.stack([low, high], axis=1), -kernel.reach, kernel.reach)[..., None]
    u, step = (ends * (_NODES + 1) / 2).reshape(len(low), -1), (np.abs(ends) * _WEIGHTS / 2).reshape(len(low), -1)
    powers, density = u[:, None] ** np.arange(3)[:, None], kernel.pdf(u)
    coefficients = np.linalg.inv((powers * (density * step)[:, None]) @ powers.mT)[:, 0]
    return coefficients, (((coefficients[:, None] @ powers)[:, 0] * density) ** 2 * step).sum(axis=1)


@cache
def interior_kernel(kernel: Kernel) -> tuple[Floats, Floats]:
    """The coefficients of (μ₄ − u²)/(μ₄ − 1), and the roughness of K times that, each as one row."""
    return _fourth_order(kernel, np.array([-np.inf]), np.array([np.inf]))


@dataclass(frozen=True, eq=False)
class CorrectedKernel:
    """The fourth-order kernel of scale `a` at each `y`. It is reshaped near a bound, where reflection is biased."""

    y: Floats
    kernel: Kernel
    a: float
    bounds: Bounds

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        if self.bounds == Bounds():
            return interior_kernel(self.kernel)
        return _fourth_order(self.kernel, (self.bounds.lower - self.y) / self.a, (self.bounds.upper - self.y) / self.a)

    @property
    def ceiling(self) -> Floats:
        return self._shape[1] / self.a

    def __call__(self, values: Floats) -> Floats:
        u = np.clip((values - self.y[:, None]) / self.a, -2 * self.kernel.radius, 2 * self.kernel.radius)
        constant, linear, square = self._shape[0].T[..., None] / self.a
        return (constant + u * (linear + u * square)) * self.kernel.pdf(u)


@dataclass(frozen=True, eq=False)
class Indicator:
    """Whether a value is at most `y`. Nothing is smoothed, so nothing is biased, with or without bounds."""

    y: Floats

    @property
    def ceiling(self) -> Floats:
        return np.ones(1)

    def __call__(self, values: Floats) -> Floats:
        return (values <= self.y[:, None]).astype(float)
