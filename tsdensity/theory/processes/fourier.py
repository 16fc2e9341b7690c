"""The densities of a linear process with Student t noise, by inverting its characteristic function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from tsdensity._util.arrays import Floats
from tsdensity.theory.processes.base import pointwise

_FLOOR = 1e-6
"""Where the standardised marginal density is below this, the ratio that gives the conditional one is not trusted."""


def _log_characteristic(df: float) -> "scipy.interpolate.CubicSpline":
    """log E cos(tε) as a function of √|t|, for Student t noise of variance 1.

    ε is normal given a gamma precision, which is integrated out by the trapezoid rule in its logarithm.
    """
    roots, shape = np.linspace(0, 20, 2001), df / 2
    logs = np.linspace(-40, 12, 1500) / np.sqrt(shape)
    weights = shape * (logs - np.exp(logs))
    exponents = weights - roots[:, None] ** 4 * (df - 2) / (2 * df) * np.exp(-logs)
    return scipy.interpolate.CubicSpline(roots, special.logsumexp(exponents, axis=1) - special.logsumexp(weights))


@dataclass(frozen=True, eq=False)
class StudentFilter:
    """X = Σ ψⱼ εₜ₋ⱼ, with Σψⱼ² = 1. The trapezoid rule makes its densities periodic, with this `period`."""

    psi: Floats
    df: float
    period: float

    @cached_property
    def _regression(self) -> tuple[float, float]:
        slope = float(self.psi[1:] @ self.psi[:-1])
        return slope, float(np.sqrt(1 - slope**2))

    @cached_property
    def _frequencies(self) -> tuple[Floats, Floats]:
        """Non-negative nodes, and their weights."""
        step, highest = 2 * np.pi / self.period, 20 / min(np.sqrt(self.df - 2), 1.5)
        nodes = np.arange(0, min(highest, 60) * np.sqrt(self.period / 100), step)
        return nodes, np.where(nodes > 0, 2, 1) * step / (2 * np.pi)

    def _characteristic(self, s: Floats, t: Floats) -> Floats:
        """E cos(sU + tZ), where U is the standardised residual of the next value's regression on Z."""
        slope, noise = self._regression
        state, following = np.append(0, self.psi), np.append(self.psi, 0)
        residual, log = (following - slope * state) / noise, _log_characteristic(self.df)
        total = np.zeros(np.broadcast_shapes(s.shape, t.shape))
        s, t, alive = np.broadcast_to(s, total.shape), np.broadcast_to(t, total.shape), np.ones(total.shape, dtype=bool)
        for u, z in zip(residual, state, strict=True):
            total[alive] += log(np.minimum(np.sqrt(np.abs(s[alive] * u + t[alive] * z)), 20))
            alive &= total > -30
        return np.exp(total)

    @cached_property
    def _marginal_terms(self) -> Floats:
        nodes, weights = self._frequencies
        return weights * self._characteristic(np.zeros(1), nodes)

    @cached_property
    def _joint_terms(self) -> tuple[Floats, Floats]:
        """The coefficients of cos(su) cos(tz) and of sin(su) sin(tz)."""
        nodes, weights = self._frequencies
        same, opposite = self._characteristic(nodes[:, None], np.stack([nodes, -nodes])[:, None])
        return np.outer(weights, weights) * (same + opposite) / 2, np.outer(weights, weights) * (opposite - same) / 2

    def _within_period(self, density: Floats, *arguments: Floats) -> Floats:
        return np.where(np.abs(arguments).max(axis=0) > self.period / 2, 0, np.maximum(density, 0))

    def marginal(self, z: Floats) -> Floats:
        nodes = self._frequencies[0]
        return self._within_period(pointwise(lambda z: np.cos(z * nodes) @ self._marginal_terms, len(nodes), z), z)

    def transition(self, y: Floats, z: Floats) -> Floats:
        (slope, noise), nodes, (even, odd) = self._regression, self._frequencies[0], self._joint_terms

        def joint(u: Floats, z: Floats) -> Floats:
            u, z = u * nodes, z * nodes
            return (np.cos(u) @ even * np.cos(z) + np.sin(u) @ odd * np.sin(z)).sum(axis=1)

        u, marginal = (y - slope * z) / noise, self.marginal(z)
        density = self._within_period(pointwise(joint, len(nodes), u, z), u, z) / noise
        return density / np.where(marginal > _FLOOR, marginal, np.nan)
