"""Processes that are normal with mean 0, given a variance that changes."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.special import softmax

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.theory.processes.base import (
    FINITE,
    POSITIVE,
    STABLE,
    Stationary,
    burn_in,
    normal_pdf,
    pointwise,
    resolution_gap,
)
from tsdensity.theory.processes.linear import AR


class _ScaleMixture(Stationary):
    """The densities are sums over a quadrature rule for the present variance."""

    @property
    @abstractmethod
    def _sd(self) -> float: ...

    @abstractmethod
    def _rule(self, coarse: bool) -> tuple[Floats, Floats]:
        """Variances and their weights under the stationary law."""

    @abstractmethod
    def _following(self, y: Floats, z: Floats, variances: Floats) -> Floats:
        """The density of the next value at each y, given z and each present variance."""

    @cached_property
    def _fine(self) -> tuple[Floats, Floats]:
        return self._rule(False)

    def _marginal(self, z: Floats, coarse: bool = False) -> Floats:
        variances, weights = self._rule(True) if coarse else self._fine
        return np.maximum(pointwise(lambda z: normal_pdf(z, 0, np.sqrt(variances)) @ weights, len(weights), z), 0)

    def _transition(self, y: Floats, z: Floats, coarse: bool = False) -> Floats:
        variances, weights = self._rule(True) if coarse else self._fine

        def ratio(y: Floats, z: Floats) -> Floats:
            likelihood = normal_pdf(z, 0, np.sqrt(variances))
            marginal = likelihood @ weights
            trusted = np.where(marginal * self._sd > 1e-9, marginal, np.nan)
            return (likelihood * self._following(y, z, variances)) @ weights / trusted

        return np.maximum(pointwise(ratio, len(weights), y, z), 0)

    @property
    def truth_error(self) -> float:
        return resolution_gap(
            lambda y, z, coarse: (self._transition(y, z, coarse), self._marginal(z, coarse)), 0, self._sd
        )


@dataclass(frozen=True)
class GARCH(_ScaleMixture):
    """Xₜ = √hₜ εₜ with hₜ = omega + alpha X²ₜ₋₁ + beta hₜ₋₁ and standard normal ε. Strongly mixing, but not Markov.

    The stationary law of log h is solved for by Chebyshev collocation, which gives the densities to within
    `truth_error`. A path starts after a burn-in that forgets its start to 1e-12.

    Examples:
        >>> GARCH(0.1, 0.1, 0.8).truth_error < 1e-6
        True
    """

    omega: float = 0.1
    alpha: float = 0.1
    beta: float = 0.8

    def __post_init__(self) -> None:
        POSITIVE.check(self, "omega")
        FINITE.check(self, "alpha", "beta")
        if min(self.alpha, self.beta) < 0 or self.alpha + self.beta >= 1:
            raise InputError(
                f"alpha ({self.alpha:g}) and beta ({self.beta:g}) must not be negative, and must add up to less than 1 "
                "for the process to be stationary with a finite variance."
            )

    @property
    def mixing(self) -> str | None:
        return "alpha" if self.beta and self.alpha else "beta"

    @property
    def _sd(self) -> float:
        return float(np.sqrt(self.omega / (1 - self.alpha - self.beta)))

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        noise, omega = rng.standard_normal(n + burn_in(self.alpha + self.beta)), self.omega
        factors = (self.alpha * noise[:-1] ** 2 + self.beta).tolist()
        variances = np.fromiter(accumulate(factors, lambda h, k: omega + k * h, initial=self._sd**2), float, len(noise))
        return (np.sqrt(variances) * noise)[-n:]

    def _rule(self, coarse: bool) -> tuple[Floats, Floats]:
        if not self.alpha:
            return np.array([self._sd**2]), np.ones(1)
        count, least = 192 if coarse else 256, self.omega / (1 - self.beta)
        span = np.log(self._sd**2 / least) + (16 if coarse else 20)
        nodes = chebpts1(count)
        variances = least * np.exp(span * (nodes + 1) / 2)
        # Shocks crowd towards 0, where a large variance can collapse.
        steps = np.linspace(0, 9.8, count)
        shocks = 1e-3 * np.sinh(steps)
        chances = softmax(np.log(np.cosh(steps) * np.where(steps > 0, 2, 1)) - shocks**2 / 2)
        following = self.omega + np.outer(variances, self.alpha * shocks**2 + self.beta)
        places = np.clip(2 * np.log(following / least) / span - 1, -1, 1)
        # The weights give each polynomial in log h the same mean before and after a step, and add up to 1.
        change = np.array([chances @ chebvander(row, count - 1) for row in places]) - chebvander(nodes, count - 1)
        change[:, 0] = 1
        return variances, np.linalg.solve(change.T, np.eye(count)[0])

    def _following(self, y: Floats, z: Floats, variances: Floats | float) -> Floats:
        return normal_pdf(y, 0, np.sqrt(self.omega + self.alpha * z**2 + self.beta * variances))

    def _transition(self, y: Floats, z: Floats, coarse: bool = False) -> Floats:
        if self.mixing == "beta":
            return self._following(y, z, self._sd**2)
        return super()._transition(y, z, coarse)


class ARCH(GARCH):
    """Xₜ = εₜ √(omega + alpha X²ₜ₋₁): a Markov chain, with an exact transition density.

    Examples:
        >>> round(float(ARCH(0.5, 0.5).transition_pdf(0, 1)), 6)
        0.398942
    """

    def __init__(self, omega: float = 0.5, alpha: float = 0.5) -> None:
        super().__init__(omega, alpha, 0.0)

    def __repr__(self) -> str:
        return f"ARCH(omega={self.omega}, alpha={self.alpha})"


@dataclass(frozen=True)
class StochasticVolatility(_ScaleMixture):
    """Xₜ = scale · exp(hₜ/2) εₜ with hₜ = persistence · hₜ₋₁ + volatility · ηₜ. Strongly mixing, but not Markov.

    ε and η are independent standard normals. The start is exact. The densities integrate h out by the trapezoid
    rule, to within `truth_error`.

    Examples:
        >>> StochasticVolatility(0.9, 0.3).truth_error < 1e-9
        True
    """

    persistence: float = 0.9
    volatility: float = 0.3
    scale: float = 1.0

    def __post_init__(self) -> None:
        STABLE.check(self, "persistence")
        POSITIVE.check(self, "volatility", "scale")

    @property
    def mixing(self) -> str | None:
        return "alpha" if self.persistence else "beta"

    @property
    def _log_sd(self) -> float:
        return self.volatility / (1 - self.persistence**2) ** 0.5

    @property
    def _sd(self) -> float:
        return self.scale * float(np.exp(self._log_sd**2 / 4))

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.scale * np.exp(AR(self.persistence, self.volatility).simulate(n, rng) / 2) * rng.standard_normal(n)

    def _rule(self, coarse: bool) -> tuple[Floats, Floats]:
        logs, weights = _normal_rule(self._log_sd, 0.4 if coarse else 0.3)
        return self.scale**2 * np.exp(logs), weights

    def _following(self, y: Floats, z: Floats, variances: Floats) -> Floats:
        carried = self.scale * (variances / self.scale**2) ** (self.persistence / 2)
        shocks, weights = _normal_rule(self.volatility, 0.3)
        terms = (w * normal_pdf(y, 0, carried * np.exp(shock / 2)) for shock, w in zip(shocks, weights, strict=True))
        return np.asarray(sum(terms))


def _normal_rule(sd: float, step: float) -> tuple[Floats, Floats]:
    """The trapezoid rule for a centred normal law, with nodes at most `step` and 2 `step` sd apart."""
    scores = np.linspace(-9, 9, int(18 / (step * min(2, 1 / sd))) + 2)
    return sd * scores, softmax(-(scores**2) / 2)
