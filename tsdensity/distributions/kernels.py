"""The kernels. Each that is a density has unit variance, so a bandwidth is a standard deviation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.legendre import leggauss
from scipy import special

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, look_up
from tsdensity._util.errors import InputError


class Kernel(ABC):
    """A symmetric density K with variance 1, or a kernel of higher order, which is negative in places."""

    name: str
    radius: float
    """K is zero, or underflows, beyond this."""
    reach: float
    """The mass beyond this is below rounding error."""
    variance = 1.0
    """∫u²K, which is 0 for a kernel of higher order."""

    @property
    def positive(self) -> "Kernel":
        """The density that stands in for the kernel where a proper distribution is needed."""
        return self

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

    def __reduce__(self) -> tuple[Callable[[Any], "Kernel"], tuple[Any]]:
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


_TABLE_NODES, _FARTHEST, _NEGLIGIBLE = 4001, 100.0, 1e-15
_MOMENT_TOLERANCE = 1e-3


class _Tabulated(Kernel):
    """Any symmetric function, scaled to mass 1 and, if it is a density, to variance 1. Its integrals are splines."""

    def __init__(self, shape: Callable[[Floats], Any], name: str | None = None, positive: Kernel = GAUSSIAN) -> None:
        self._shape, self._source = shape, name or shape
        self.name = name or str(getattr(shape, "__name__", type(shape).__name__))
        edge = self._edge()
        t = np.linspace(-edge, edge, _TABLE_NODES)
        values = self._values(t)
        mass, second = (scipy.integrate.simpson(values * t**order, x=t) for order in (0, 2))
        if not mass > 0 or not np.allclose(values, values[::-1], rtol=1e-6, atol=1e-9 * values.max()):
            raise InputError("A kernel must be symmetric about 0, with a positive integral. Correct the function.")
        is_density = values.min() >= 0
        self._positive: Kernel = self if is_density else positive
        self._unit = float(np.sqrt(second / mass)) if is_density else 1.0
        variance = second / mass / self._unit**2
        self._mass, self.variance = mass, variance if abs(variance) > _MOMENT_TOLERANCE else 0.0
        self.radius = self.reach = float(edge / self._unit)
        u, density = t / self._unit, values * self._unit / mass
        self._integrals = [scipy.interpolate.CubicSpline(u, density * u**order).antiderivative() for order in range(3)]
        ends = np.r_[0.5, np.ones(_TABLE_NODES - 2), 0.5]
        overlaps = np.convolve(density * np.sqrt(ends), density * np.sqrt(ends)) * (u[1] - u[0])
        self._overlaps = scipy.interpolate.CubicSpline(np.linspace(2 * u[0], 2 * u[-1], len(overlaps)), overlaps)

    def _values(self, t: Floats) -> Floats:
        values = check_numbers("What the kernel returns", self._shape(t))
        if values.shape != np.shape(t) or not np.isfinite(values).all():
            raise InputError("A kernel must return one finite number for each number of an array. Correct it.")
        return values

    def _edge(self) -> float:
        """The end of the support, or of the part that matters, found on ever finer grids."""
        t = np.linspace(0, _FARTHEST, 10 * _TABLE_NODES)
        least = _NEGLIGIBLE * np.abs(self._values(t)).max()
        for _ in range(3):
            inside = np.flatnonzero(np.abs(self._values(t)) > least)
            if not inside.size or inside[-1] == len(t) - 1:
                raise InputError(f"A kernel must be nonzero near 0 and vanish within ±{_FARTHEST:g}. Correct it.")
            t = np.linspace(t[inside[-1]], t[inside[-1] + 1], _TABLE_NODES)
        return float(t[0])

    @property
    def positive(self) -> Kernel:
        return self._positive

    def pdf(self, u: Floats) -> Floats:
        values = self._shape(np.clip(u, -self.radius, self.radius) * self._unit) * (self._unit / self._mass)
        return np.where(np.abs(u) > self.radius, 0, values)

    def logpdf(self, u: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(u))

    def cdf(self, u: Floats) -> Floats:
        return self.partial_moment(u, 0) / self._integrals[0](self.radius)

    def quantile(self, p: Floats) -> Floats:
        grid = np.linspace(-self.radius, self.radius, _TABLE_NODES)
        return np.interp(p, np.maximum.accumulate(self.cdf(grid)), grid)

    def partial_moment(self, u: Floats, order: int) -> Floats:
        return self._integrals[order](np.clip(u, -self.radius, self.radius))

    def convolution(self, u: Floats) -> Floats:
        return np.where(np.abs(u) < 2 * self.radius, self._overlaps(np.minimum(np.abs(u), 2 * self.radius)), 0)

    def elasticity(self, u: Floats) -> Floats:
        own, step = self.pdf(u), 1e-7
        return np.divide(self.pdf(u * (1 - step)) - own, step * own, out=np.zeros_like(own), where=own > 0)

    def __reduce__(self) -> tuple[Callable[[Any], Kernel], tuple[Any]]:
        return get_kernel, (self._source,)


_HIGHER_ORDER = {
    "gaussian4": ("gaussian", Polynomial([3, 0, -1])),
    "gaussian6": ("gaussian", Polynomial([15, 0, -10, 0, 1])),
    "epanechnikov4": ("epanechnikov", Polynomial([15, 0, -7])),
}
"""A kernel, and the polynomial by which it is multiplied so that its moments below the order vanish."""


@lru_cache(maxsize=32)
def _tabulated(kernel: Any) -> Kernel:
    if callable(kernel):
        return _Tabulated(kernel)
    base, polynomial = _HIGHER_ORDER[kernel]
    return _Tabulated(lambda u: _horner(polynomial, u) * KERNELS[base].pdf(u), kernel, KERNELS[base])


def get_kernel(kernel: str | Callable[[Floats], Any]) -> Kernel:
    """The kernel of this name, or with the shape of this function."""
    if callable(kernel):
        return _tabulated(kernel)
    return look_up("kernel", kernel, KERNELS | dict.fromkeys(_HIGHER_ORDER)) or _tabulated(kernel)
