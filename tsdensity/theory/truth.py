"""A process's true densities, with their derivatives and a grid to integrate them on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.transitions import Transitions, lagged, robust_scale
from tsdensity.theory.processes.base import Law, Process, law_of

QUANTILE_LEVELS = np.linspace(0.05, 0.95, 10)
"""A quantile function's integrated error is its mean over these."""

_PILOT, _SHAPE_ROWS = 20_000, 100
_FINE_NODES = 12_001
_STEP = 0.01
"""Of the finite differences, in units of `Truth.scale`."""


def simulated(process: Process, count: int, rng: Seed) -> Floats:
    """`process.simulate`, checked, since the process may be a user's."""
    values = check_numbers("What simulate returns", process.simulate(count, rng))
    if values.shape[:1] != (count,) or values.ndim > 2 or not np.isfinite(values).all():
        raise InputError(
            f"simulate({count}, rng) must return {count} finite numbers, or rows of them. Correct the process."
        )
    return values


def first_variable(values: Floats) -> Floats:
    """The series itself, or of a vector the one whose next value is studied."""
    return values if values.ndim == 1 else values[:, 0]


def transitions_in(values: Floats, lags: tuple[int, ...]) -> Transitions:
    return Transitions.complete(first_variable(values)[1:], lagged(values, lags)[:-1], first=1)


def shortfall_side(levels: Floats) -> tuple[Floats, Floats]:
    """The sign of the tail that an expected shortfall at each level is of, and that tail's probability."""
    return np.where(levels > 0.5, 1.0, -1.0), np.minimum(levels, 1 - levels)


class Section(NamedTuple):
    """f(·|z) at nodes `y` that are dense around its mode and reach far into its tails, with quadrature weights."""

    y: Floats
    weights: Floats
    density: Floats

    def integral(self, values: Floats, y: ArrayLike) -> Floats:
        """The integral up to each y of a function, given its values at the nodes."""
        terms = self.weights * values
        return np.interp(np.asarray(y), self.y, np.cumsum(terms) - terms / 2)

    def cdf(self, y: ArrayLike) -> Floats:
        return self.integral(self.density, y) / (self.weights @ self.density)

    def quantile(self, p: ArrayLike) -> Floats:
        masses = self.weights * self.density
        return np.interp(np.asarray(p), (np.cumsum(masses) - masses / 2) / masses.sum(), self.y)

    def value(self, target: str, points: Floats) -> Floats:
        """Any target but the density."""
        if target in ("cdf", "quantile"):
            return getattr(self, target)(points)
        masses = self.weights * self.density / (self.weights @ self.density)
        if target == "mean":
            return np.full(np.shape(points), masses @ self.y)
        (side, share), edge = shortfall_side(points), self.quantile(points)
        return edge + side * (np.maximum(side[..., None] * (self.y - edge[..., None]), 0) @ masses) / share

    def thinned(self) -> "Section":
        return Section(self.y[::4], 4 * self.weights[::4], self.density[::4])


def spread_around(centre: float, scale: float, nodes: int = 1201) -> tuple[Floats, Floats]:
    """Nodes that are dense near the centre and reach 500 scales out, and their weights."""
    t, step = np.linspace(-7, 7, nodes, retstep=True)
    return centre + scale * np.sinh(t), scale * np.cosh(t) * step


@dataclass(frozen=True, eq=False)
class Truth:
    """The densities of a process given some lags. The last axis of a state runs over the lags."""

    process: Process
    lags: tuple[int, ...] = (1,)
    is_exact: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if isinstance(self.process, type) or not callable(getattr(self.process, "simulate", None)):
            raise InputError(f"{self.process!r} is not a process. Pass one such as processes.AR(0.5).")

    def __reduce__(self) -> tuple[type, tuple[Process, tuple[int, ...]]]:
        # The cached law holds closures, which cannot be pickled.
        return type(self), (self.process, self.lags)

    @cached_property
    def law(self) -> Law:
        return law_of(self.process, self.lags)

    @cached_property
    def path(self) -> Floats:
        """A simulated path, which shows where the process lives."""
        return simulated(self.process, _PILOT, np.random.default_rng(0))

    @property
    def pilot(self) -> Floats:
        return first_variable(self.path)

    @cached_property
    def width(self) -> int:
        """The number of variables in a state."""
        return len(self.lags) * simulated(self.process, _SHAPE_ROWS, np.random.default_rng(0))[0].size

    @cached_property
    def scale(self) -> float:
        """About the distance over which the conditional density changes."""
        start = self.pilot[:2_000]
        return min(robust_scale(start), robust_scale(np.diff(start)), robust_scale(start[1:] + start[:-1]))

    @cached_property
    def sd(self) -> float:
        """The standard deviation of the stationary law, out to 500 times its robust scale."""
        z, weights = spread_around(float(np.median(self.pilot)), robust_scale(self.pilot))
        masses = weights * law_of(self.process, (1,)).marginal(z[:, None])
        return float(np.sqrt(np.cov(z, aweights=masses, ddof=0))) if np.isfinite(masses).all() else np.nan

    def states(self, z: ArrayLike) -> Floats:
        """A user's `z` with a last axis for the lags."""
        states, count = check_numbers("z", z), self.width
        if count > 1 and states.shape[-1:] != (count,):
            raise InputError(
                f"The last axis of z must hold the {count} state variables, but z has the shape {states.shape}."
            )
        return states[..., None] if count == 1 else states

    def marginal(self, states: Floats) -> Floats:
        """f(z), or NaN where it is zero and nothing is conditional on z."""
        density = self.law.marginal(states)
        return np.where(density > 0, density, np.nan)

    def section(self, state: Floats, nodes: int = 1201) -> Section:
        y = spread_around(float(np.median(self.pilot[:2_000])), self.scale)[0]
        y, weights = spread_around(y[np.nan_to_num(self.law.conditional(y, state)).argmax()], self.scale, nodes)
        return Section(y, weights, self.law.conditional(y, state))

    def value(self, target: str, points: Floats, state: Floats) -> Floats:
        """The target at some values or levels, at one state."""
        if target == "density":
            return self.law.conditional(points, state)
        return self.section(state, _FINE_NODES).value(target, points)

    def curvature(self, density: Callable[[float], Floats], size: float) -> Floats:
        """The second derivative of `density(t)` at 0, or NaN at a kink. `size` is that of a typical value."""
        step, centre = _STEP * self.scale, density(0)
        near, far = ((density(h) + density(-h) - 2 * centre) / h**2 for h in (step, 2 * step))
        is_smooth = np.abs(near - far) <= 0.1 * np.abs(near) + 0.01 * size / self.scale**2
        return np.where(is_smooth, (4 * near - far) / 3, np.nan)
