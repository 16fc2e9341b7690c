"""The threshold autoregression."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.theory.processes.base import FINITE, POSITIVE, Range, Stationary, normal_pdf, pointwise, resolution_gap

_MAX_PANELS = 400


@dataclass(frozen=True)
class ThresholdAR(Stationary):
    """Xₜ = interceptⱼ + slopeⱼ Xₜ₋₁ + εₜ, in the first regime up to the threshold and in the second above it.

    The transition density is exact. The stationary one solves f(y) = ∫ f(y|z) f(z) dz by Gauss-Legendre quadrature,
    to within `truth_error`. At z = threshold the densities have no second derivative, so the theory fails there.

    Args:
        below: The slope up to the threshold.
        above: The slope above it.
        threshold: Where the regime changes.
        intercepts: Those of the two regimes.
        scale: The standard deviation of the Gaussian ε.

    Examples:
        >>> ThresholdAR(0.6, -0.4).truth_error < 1e-9
        True
    """

    below: float = 0.6
    above: float = -0.4
    threshold: float = 0.0
    intercepts: tuple[float, float] = (0.0, 0.0)
    scale: float = 1.0

    def __post_init__(self) -> None:
        Range(high=1, reason=" for the process to be stationary").check(self, "below", "above")
        FINITE.check(self, "threshold")
        POSITIVE.check(self, "scale")
        if self.below * self.above >= 1:
            raise InputError("The process is not stationary: the product of the slopes must be below 1.")
        intercepts = check_numbers("intercepts", self.intercepts)
        if intercepts.shape != (2,) or not np.isfinite(intercepts).all():
            raise InputError(f"intercepts must be two finite numbers, one for each regime, not {self.intercepts!r}.")
        object.__setattr__(self, "intercepts", tuple(intercepts.tolist()))

    def _centre(self, z: Floats) -> Floats:
        return np.where(z <= self.threshold, self.intercepts[0] + self.below * z, self.intercepts[1] + self.above * z)

    def _path(self, start: float, n: int, rng: np.random.Generator) -> Floats:
        (low, high), below, above, threshold = self.intercepts, self.below, self.above, self.threshold
        noise = (self.scale * rng.standard_normal(n - 1)).tolist()
        path = accumulate(
            noise, lambda x, e: e + (low + below * x if x <= threshold else high + above * x), initial=start
        )
        return np.fromiter(path, float, n)

    @cached_property
    def _pilot(self) -> Floats:
        """A long path, which shows where the quadrature must reach."""
        return self._path(self.threshold, 60_000, np.random.default_rng(0))[10_000:]

    def _solve(self, order: int) -> tuple[Floats, Floats]:
        """The stationary law as a mixture of normals: their centres and weights."""
        width, margin = 2 * self.scale / max(1, -self.below, -self.above), 4 * (self._pilot.std() + self.scale)
        first, last = (np.array([self._pilot.min() - margin, self._pilot.max() + margin]) - self.threshold) // width
        if last - first > _MAX_PANELS:
            raise InputError("The process is too close to non-stationary to be solved. Choose milder slopes.")
        nodes, weights = leggauss(order)
        z = (self.threshold + width * (np.arange(first, last + 1)[:, None] + (nodes + 1) / 2)).ravel()
        moves = normal_pdf(z[:, None], self._centre(z), self.scale) * np.resize(weights * width / 2, len(z))[:, None]
        masses = np.maximum(np.linalg.solve(np.eye(len(z)) - moves + 1, np.ones(len(z))), 0)
        return self._centre(z), masses / masses.sum()

    @cached_property
    def _stationary(self) -> tuple[Floats, Floats]:
        return self._solve(10)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        centres, masses = self._stationary
        return self._path(float(rng.normal(rng.choice(centres, p=masses), self.scale)), n, rng)

    def _transition(self, y: Floats, z: Floats) -> Floats:
        return normal_pdf(y, self._centre(z), self.scale)

    def _marginal(self, z: Floats, coarse: bool = False) -> Floats:
        centres, masses = self._solve(8) if coarse else self._stationary
        return pointwise(lambda z: normal_pdf(z, centres, self.scale) @ masses, len(masses), z)

    @property
    def truth_error(self) -> float:
        return resolution_gap(
            lambda y, z, coarse: (self._transition(y, z), self._marginal(z, coarse)),
            float(self._pilot.mean()),
            float(self._pilot.std()),
        )
