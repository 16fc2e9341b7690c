"""A kernel of the value and the state together that is no product of two."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError

_NODES, _FARTHEST, _NEGLIGIBLE = 1001, 100.0, 1e-13


class _Table(NamedTuple):
    """A function's integral, its standard deviation along each axis, and its margin at the states `v`."""

    mass: float
    scales: Floats
    v: Floats
    margin: Floats


@dataclass(frozen=True)
class BivariateKernel:
    """The L of equation (2.7): f̂(y, z) = Σ L(A^(−½) (y − Yᵢ, z − Zᵢ)′) / (n |A|^½).

    It is scaled to mass 1 and to variance 1 along each axis. The root of A is the triangular one, so L is taken at
    u = (y − Yᵢ − shear·(z − Zᵢ))/a and v = (z − Zᵢ)/b. The denominator's kernel is the margin of L in v. Selectors and
    forecasts use the product of two such margins.

    Args:
        function: Takes the arrays u and v. It is never negative, and is the same at (−u, −v). By default it is the
            spherical Epanechnikov kernel, max(1 − u² − v², 0).

    Examples:
        >>> import tsdensity as tsd
        >>> matrix = tsd.Bandwidth.from_matrix([[2, 1], [1, 2]])
        >>> model = tsd.TransitionDensity(kernel=BivariateKernel(), bandwidth=matrix)
        >>> round(float(model.fit(tsd.datasets.load("gdp_growth")).cdf(100, 3)), 3)
        1.0
    """

    function: Callable[[Floats, Floats], Any] | None = None

    def __post_init__(self) -> None:
        if self.function is not None and not callable(self.function):
            raise InputError(f"A bivariate kernel is a function of two arrays, not {self.function!r:.60}.")

    def _values(self, u: Floats, v: Floats) -> Floats:
        if self.function is None:
            return np.maximum(1 - u * u - v * v, 0)
        u, v = np.broadcast_arrays(u, v)
        values = check_numbers("What the kernel returns", self.function(u, v))
        if values.shape != u.shape or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError("A bivariate kernel must return one finite number, not negative, for each u and v.")
        return values

    @cached_property
    def _table(self) -> _Table:
        edges = np.full(2, _FARTHEST)
        # Each grid is fitted to the support that the last one found.
        for _ in range(3):
            u, v = np.linspace(-edges, edges, _NODES).T
            values = self._values(u[:, None], v)
            inside = values > _NEGLIGIBLE * values.max()
            if not inside.any() or inside[[0, -1]].any() or inside[:, [0, -1]].any():
                raise InputError(f"A kernel must be nonzero near 0 and vanish within ±{_FARTHEST:g}. Correct it.")
            edges = np.abs([u[inside.any(axis=1)][0], v[inside.any(axis=0)][0]]) + 2 * np.array(
                [u[1] - u[0], v[1] - v[0]]
            )
        if np.abs(values - values[::-1, ::-1]).sum() > 1e-3 * values.sum():
            raise InputError("A bivariate kernel must be the same at (u, v) and (−u, −v). Correct the function.")
        margin = values.sum(axis=0) + values.sum(axis=0)[::-1]
        scales = np.sqrt(np.array([values.sum(axis=1) @ u**2, values.sum(axis=0) @ v**2]) / values.sum())
        return _Table(values.sum() * (u[1] - u[0]) * (v[1] - v[0]), scales, v, margin)

    def __call__(self, v: Floats) -> Floats:
        """The margin in the state, up to a factor."""
        return np.interp(v, self._table.v, self._table.margin, left=0, right=0)

    def pdf(self, u: Floats, v: Floats) -> Floats:
        mass, scales = self._table[:2]
        return self._values(u * scales[0], v * scales[1]) * (scales.prod() / mass)
