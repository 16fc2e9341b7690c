"""The expansions for the distribution function, quantiles, the mean and the shortfall, from that for the density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.theory.expansion import Expansion, Influence
from tsdensity.theory.truth import QUANTILE_LEVELS, Section, shortfall_side


def _by_state(function: Callable[[Floats, Floats], Floats], points: Floats, z: Floats) -> Floats:
    """`function(points, state)` for each distinct state, over arguments that broadcast."""
    shape = np.broadcast_shapes(points.shape, z.shape[:-1])
    flat, states = np.broadcast_to(points, shape).ravel(), np.broadcast_to(z, (*shape, z.shape[-1]))
    distinct, slots = np.unique(states.reshape(len(flat), -1), axis=0, return_inverse=True)
    result = np.empty(len(flat))
    for slot, state in enumerate(distinct):
        result[slots.ravel() == slot] = function(flat[slots.ravel() == slot], state)
    return result.reshape(shape)


@dataclass(frozen=True, eq=False)
class CdfExpansion(Expansion):
    """The bias of F̂ is the integral of that of f̂. With b = c and ψ = E max(U − U′, 0) for two draws from the kernel,

    n f(z) · variance = Πⱼ (R/bⱼ) · [F (1 − F) − a ψ g]

    as in Li and Racine (2008). The leading form drops the term in a.
    """

    def influence(self, y: Floats, z: Floats) -> Influence:
        return Influence("cdf", y, np.ones(len(y)))

    def bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        def at_state(y: Floats, state: Floats) -> Floats:
            section = self.truth.section(state)
            return section.integral(Expansion.bias(self, section.y, state, bandwidth), y)

        return _by_state(at_state, y, z)

    @cached_property
    def _excess(self) -> tuple[Floats, Floats]:
        """E max(U − U′ − t, 0) on a grid of t."""
        t, step = np.linspace(0, 2 * self.kernel.reach, 2001, retstep=True)
        masses = self.kernel.convolution(t) * step
        return t, np.cumsum((t * masses)[::-1])[::-1] - t * np.cumsum(masses[::-1])[::-1]

    def _between(
        self, first: Floats, second: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool
    ) -> Floats:
        """The covariance of the estimates at two values of one state."""
        linear, square = self._coefficients(z.shape[-1], bandwidth, refined=True)
        below = _by_state(lambda y, state: self.truth.section(state).cdf(y), np.array([first, second]), z)
        shared = below.min(axis=0)
        if refined:
            excess = np.interp(np.abs(first - second) / bandwidth.a, *self._excess)
            shared = shared - bandwidth.a * excess * self.truth.law.conditional((first + second) / 2, z)
        in_states = linear * bandwidth.a / self.kernel.roughness
        return (in_states * shared + square * below.prod(axis=0)) / (n * self.truth.marginal(z))

    def _variance(self, y: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        return self._between(y, y, z, n, bandwidth, refined)

    def covariance(self, y: Floats, state: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        first, second = np.meshgrid(y, y)
        return self._between(first, second, state, n, bandwidth, refined)

    def nodes(self, section: Section) -> tuple[Floats, Floats]:
        # Far out the estimate is 0 or its whole mass, and rounding errors would add up along the tails.
        y, weights, _ = section.thinned()
        is_inside = np.abs(section.cdf(y) - 0.5) < 0.5 - 1e-4
        return y[is_inside], weights[is_inside]


@dataclass(frozen=True, eq=False)
class QuantileExpansion(CdfExpansion):
    """The error of a quantile is that of F̂ there, over −g (Bahadur's representation). Its points are levels."""

    def influence(self, y: Floats, z: Floats) -> Influence:
        places, density = self._places(y, z)
        return Influence("cdf", places, -1 / density)

    def _places(self, p: Floats, z: Floats) -> tuple[Floats, Floats]:
        """The quantiles, and the density there."""
        y = _by_state(lambda p, state: self.truth.section(state).quantile(p), p, z)
        density = self.truth.law.conditional(y, z)
        return y, np.where(density > 0, density, np.nan)

    def bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        places, density = self._places(y, z)
        return -CdfExpansion.bias(self, places, z, bandwidth) / density

    def _between(
        self, first: Floats, second: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool
    ) -> Floats:
        places, density = self._places(np.array([first, second]), z)
        return CdfExpansion._between(self, places[0], places[1], z, n, bandwidth, refined) / density.prod(axis=0)

    def nodes(self, section: Section) -> tuple[Floats, Floats]:
        return QUANTILE_LEVELS, np.full(len(QUANTILE_LEVELS), 1 / len(QUANTILE_LEVELS))


@dataclass(frozen=True, eq=False)
class MeanExpansion(Expansion):
    """The error of E(Y|z) is ∫ r(y) (f̂ − f) dy, with r(y) = y. So n f(z) · variance = Πⱼ (R/bⱼ) · Var(r(Y)|z)."""

    def influence(self, y: Floats, z: Floats) -> Influence:
        return Influence("mean", 0 * y, np.ones(len(y)))

    def _responses(self, points: Floats, state: Floats) -> tuple[Floats, Section]:
        """r at the nodes of the state's section, less its mean, in a row for each point."""
        section = self.truth.section(state)
        table = self.influence(points, np.tile(state, (len(points), 1))).of(
            section.y, GAUSSIAN, 1e-9 * self.truth.scale
        )
        return table - table @ (section.weights * section.density)[:, None], section

    def bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        def at_state(points: Floats, state: Floats) -> Floats:
            table, section = self._responses(points, state)
            return table @ (section.weights * Expansion.bias(self, section.y, state, bandwidth))

        return _by_state(at_state, y, z)

    def covariance(self, y: Floats, state: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        table, section = self._responses(y, state)
        in_states = np.prod(self.kernel.roughness / bandwidth.per_variable(len(state))[0])
        return in_states * (table * section.weights * section.density) @ table.T / (n * self.truth.marginal(state))

    def _variance(self, y: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        return _by_state(lambda points, state: np.diag(self.covariance(points, state, n, bandwidth, refined)), y, z)

    def nodes(self, section: Section) -> tuple[Floats, Floats]:
        return np.zeros(1), np.ones(1)


@dataclass(frozen=True, eq=False)
class ShortfallExpansion(MeanExpansion):
    """The same with r(y) = −max(ζ − y, 0)/p at the p-quantile ζ, whose own error drops out. Its points are levels."""

    def influence(self, y: Floats, z: Floats) -> Influence:
        side, share = shortfall_side(y)
        return Influence(
            "excess", _by_state(lambda p, state: self.truth.section(state).quantile(p), y, z), side / share
        )

    def nodes(self, section: Section) -> tuple[Floats, Floats]:
        return QUANTILE_LEVELS, np.full(len(QUANTILE_LEVELS), 1 / len(QUANTILE_LEVELS))


TARGETS: dict[str, type[Expansion]] = {
    "density": Expansion,
    "cdf": CdfExpansion,
    "quantile": QuantileExpansion,
    "mean": MeanExpansion,
    "shortfall": ShortfallExpansion,
}
BY_LEVEL = ("quantile", "shortfall")
"""The targets whose points are levels, and not values."""
