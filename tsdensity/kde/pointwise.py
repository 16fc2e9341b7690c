"""Estimates that are no mixture over the values: with a bivariate kernel, or a bandwidth that depends on y."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, chunks
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.kernels import GAUSSIAN, KERNELS
from tsdensity.distributions.lattice import occupied
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.bivariate import BivariateKernel
from tsdensity.kde.estimator import Estimate, Estimator

_CELLS_PER_A = 12
"""The distribution function adds up the density on this many cells to a bandwidth."""


@dataclass(frozen=True, eq=False)
class Pointwise:
    """The estimator, taken at one pair of a value and a state at a time."""

    estimator: Estimator
    bounds: Bounds
    kernel: BivariateKernel | None

    def _bivariate(self, kernel: BivariateKernel, y: Floats, z: Floats) -> Floats:
        estimator, past = self.estimator, self.estimator.transitions
        a, (b, c, shear) = estimator.bandwidth.a, estimator.bandwidth.per_variable(1)
        gaps = z - past.z[:, 0]
        centres = (past.y + shear * gaps).clip(*self.bounds)
        images = self.bounds.images(centres)
        joint = sum(kernel.pdf((y[:, None] - each) / a, gaps / b).sum(axis=1) for each in images) / (a * b)
        marginal = estimator.kernel.pdf(gaps / c).sum(axis=1) / c
        return joint * (y == y.clip(*self.bounds)) / np.where(marginal > 0, marginal, np.nan)

    def pdf(self, y: Floats, states: Floats) -> Floats:
        """f̂(yᵢ|stateᵢ); NaN where it is undefined."""
        result = np.empty(len(y))
        for part in chunks(len(y), len(self.estimator.transitions)):
            if self.kernel:
                result[part] = self._bivariate(self.kernel, y[part], states[part])
            else:
                mixture, mass, _ = self.estimator.estimate(states[part], y[part])
                result[part] = (mass * self.bounds.confine(mixture).pdf(y[part, None]))[:, 0]
        return result

    def estimate(self, state: Floats) -> Estimate:
        """At one state, as a histogram with narrow cells."""
        estimator, step = self.estimator, self.estimator.bandwidth.a / _CELLS_PER_A
        origin = next((bound for bound in self.bounds if np.isfinite(bound)), 0.0)
        centres = (estimator.residuals + state @ estimator.slopes - origin) / step
        y = origin + step * (occupied(centres, int(2 * GAUSSIAN.reach * _CELLS_PER_A)) + 0.5)
        masses = step * self.pdf(y, np.tile(state, (len(y), 1)))
        total = masses.sum() or np.nan
        histogram = Mixture(
            KERNELS["uniform"], np.nan_to_num(masses / total)[None], y[None], np.array([[step / 12**0.5]])
        )
        return Estimate(histogram, np.array([[total]]), np.array([np.isnan(total)]))
