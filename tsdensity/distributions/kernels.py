"""The five kernels. Each has unit variance, so a bandwidth is a standard deviation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.legendre import leggauss
from scipy import special

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import look_up


class Kernel(ABC):
    """A symmetric density K with variance 1."""

    name: str
    radius: float
    """K is zero, or underflows, beyond this."""
    reach: float
    """The mass beyond this is below rounding error."""

    @abstractmethod
    def pdf(self, u: Floats) -> Floats: ...

    @abstractmethod
    def logpdf(self, u: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, u: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def partial_moment(self, u: Floats, order: int) -> Floats:
        """∫ tᵒʳᵈᵉʳ K(t) dt up to u, for order 1 or 2."""

    @abstractmethod
    def convolution(self, u: Floats) -> Floats:
        """(K ∗ K)(u)."""

    @abstractmethod
    def elasticity(self, u: Floats) -> Floats:
        """−u K′(u) / K(u): how log K(d/h) responds to log h. Zero where K is."""

    def sf(self, u: Floats) -> Floats:
        return self.cdf(-u)

    def shortfall(self, u: Floats) -> Floats:
        """E max(u − U, 0)."""
        return u * self.cdf(u) - self.partial_moment(u, 1)

    @cached_property
    def roughness(self) -> float:
        """R = ∫K²."""
        return float(self.convolution(np.zeros(1))[0])

    def __reduce__(self) -> tuple[Callable[[str], "Kernel"], tuple[str]]:
        return get_kernel, (self.name,)

    def __repr__(self) -> str:
        return f"<{self.name} kernel>"


class _Gaussian(Kernel):
    name, radius, reach = "gaussian", 39.0, 8.5

    def logpdf(self, u: Floats) -> Floats:
        exponent = u * u
        exponent *= -0.5
        exponent -= 0.5 * float(np.log(2 * np.pi))
        return exponent

    def pdf(self, u: Floats) -> Floats:
        exponent = np.asarray(self.logpdf(u))
        return np.exp(exponent, out=exponent)

    def cdf(self, u: Floats) -> Floats:
        return special.ndtr(u)

    def quantile(self, p: Floats) -> Floats:
        return special.ndtri(p)

    def partial_moment(self, u: Floats, order: int) -> Floats:
        u = np.clip(u, -self.radius, self.radius)
        return -self.pdf(u) if order == 1 else self.cdf(u) - u * self.pdf(u)

    def convolution(self, u: Floats) -> Floats:
        return self.pdf(u / np.sqrt(2)) / np.sqrt(2)

    def elasticity(self, u: Floats) -> Floats:
        return u * u


def _horner(polynomial: Polynomial, x: Floats) -> Floats:
    value: Any = np.full_like(x, polynomial.coef[-1])
    for coefficient in polynomial.coef[-2::-1]:
        value *= x
        value += coefficient
    return value


class _Compact(Kernel):
    """A polynomial in the depth 1 − |u|/radius, which keeps full precision at the edge of the support."""

    def __init__(self, name: str, shape: Polynomial) -> None:
        offset = Polynomial([-1, 1])
        shape = shape / (2 * shape.integ()(1))
        self.name = name
        self.radius = self.reach = float(2 * (shape * offset**2).integ()(1)) ** -0.5
        self._shape = shape / self.radius
        self._tails = [(shape * (self.radius * offset) ** order).integ() for order in range(3)]

    def _depth(self, u: Floats) -> Floats:
        return np.maximum(1 - np.abs(u) / self.radius, 0)

    def pdf(self, u: Floats) -> Floats:
        depth = self._depth(u)
        return _horner(self._shape, depth) * np.sign(depth)

    def logpdf(self, u: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(u))

    def cdf(self, u: Floats) -> Floats:
        return self.partial_moment(u, 0)

    def quantile(self, p: Floats) -> Floats:
        grid = self.radius * np.sin(np.linspace(-np.pi / 2, np.pi / 2, 4097))
        return np.interp(p, self.cdf(grid), grid)

    def partial_moment(self, u: Floats, order: int) -> Floats:
        tail = _horner(self._tails[order], self._depth(u))
        return tail if order == 1 else np.where(u > 0, 1 - tail, tail)

    def _overlap(self, u: Floats) -> Floats:
        """K ∗ K at u ≥ 0, by a Gauss rule that is exact between the kinks."""
        nodes, weights = leggauss(5)
        edges = np.stack([u - self.radius, np.maximum(u - self.radius, 0), np.minimum(u, self.radius), 0 * u])
        edges[-1] = self.radius
        half, middle = np.diff(edges, axis=0)[..., None] / 2, (edges[1:] + edges[:-1])[..., None] / 2
        t = middle + half * nodes
        return (half * weights * self.pdf(t) * self.pdf(u[:, None] - t)).sum(axis=(0, 2))

    @cached_property
    def _convolution_pieces(self) -> list[Chebyshev]:
        degree = 2 * self._shape.degree() + 1
        return [Chebyshev.interpolate(self._overlap, degree, [k * self.radius, (k + 1) * self.radius]) for k in (0, 1)]

    def convolution(self, u: Floats) -> Floats:
        distance = np.abs(u)
        return np.piecewise(
            distance, [distance < 2 * self.radius, distance < self.radius], self._convolution_pieces[::-1]
        )

    def elasticity(self, u: Floats) -> Floats:
        depth = self._depth(u)
        slope = (1 - depth) * _horner(self._shape.deriv(), depth)
        return np.divide(slope, _horner(self._shape, depth), out=np.zeros_like(slope), where=depth > 0)


_PARABOLA = Polynomial([0, 2, -1])
GAUSSIAN: Kernel = _Gaussian()
KERNELS = {
    kernel.name: kernel
    for kernel in (
        GAUSSIAN,
        _Compact("epanechnikov", _PARABOLA),
        _Compact("biweight", _PARABOLA**2),
        _Compact("triangular", Polynomial([0, 1])),
        _Compact("uniform", Polynomial([1])),
    )
}


def get_kernel(name: str) -> Kernel:
    """The kernel called `name`."""
    return look_up("kernel", name, KERNELS)
