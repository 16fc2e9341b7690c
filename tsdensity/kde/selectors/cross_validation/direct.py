"""The criteria and their gradients from every pair of transitions: any method, kernel and number of lags."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Floats, chunks
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.distributions.lattice import occupied
from tsdensity.kde.neighbourhood import Neighbourhood, log_closeness, normalise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import Method

_NODES_PER_BANDWIDTH = 1.5


def _row_dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


def _overlaps(kernel: Kernel, y: Floats, a: float) -> Callable[[Floats], tuple[Floats, Floats]]:
    """For Cⱼₖ = (K_a ∗ K_a)(Yⱼ − Yₖ), a function from weights W to WC and to the derivative of wᵀCw by log a."""
    step = a / _NODES_PER_BANDWIDTH
    nodes = step * occupied(y / step, 9)
    if kernel is GAUSSIAN and len(nodes) < len(y):
        # The trapezoid rule is all but exact on Gaussians, so C factors through a short grid.
        u = (nodes - y[:, None]) / a
        factor = GAUSSIAN.pdf(u) * np.sqrt(step) / a
        growth = factor * (u * u - 1)

        def through_grid(weights: Floats) -> tuple[Floats, Floats]:
            densities = weights @ factor
            return densities @ factor.T, 2 * _row_dot(densities, weights @ growth)

        return through_grid
    wider = a * np.exp(1e-7)
    whole = kernel.convolution((y - y[:, None]) / a) / a
    growth = (kernel.convolution((y - y[:, None]) / wider) / wider - whole) / 1e-7
    return lambda weights: (weights @ whole, _row_dot(weights @ growth, weights))


@dataclass(frozen=True, eq=False)
class Direct:
    """The mean loss over `parts`, each cross-validated on its own."""

    sample: StandardisedPairs
    parts: tuple[Transitions, ...]
    kernel: Kernel
    method: Method
    loss: str
    gap: int

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        """The criterion, and its derivatives by the logarithms of the bandwidths."""
        total = np.mean([self._of_part(part, bandwidths[0], bandwidths[1:]) for part in self.parts], axis=0)
        return float(total[0]), total[1:]

    def _of_part(self, pairs: Transitions, a: float, b: Floats) -> Floats:
        importance = self.sample.importance(pairs.z)
        counted, total = np.flatnonzero(importance), np.zeros(len(b) + 2)
        overlaps = _overlaps(self.kernel, pairs.y, a) if self.loss == "ls" else None
        for rows in (counted[part] for part in chunks(len(counted), len(pairs), CACHE_CELLS)):
            logs = log_closeness(self.kernel, pairs.z[rows, None], pairs.z, b)
            logs[np.abs(pairs.time[rows, None] - pairs.time) <= self.gap] = -np.inf
            weights = self.method.weigh(Neighbourhood(pairs.z[rows], pairs.z, normalise(logs)[0]))
            weights = weights if overlaps else weights.proper()
            u = (pairs.y[rows, None] - pairs.y) / a
            in_y = self.kernel.pdf(u) / a
            density = _row_dot(weights.values, in_y)
            density_growth = _row_dot(weights.values, in_y * self.kernel.elasticity(u)) - density
            if overlaps:
                smoothed, square_growth = overlaps(weights.values)
                losses, by_a = _row_dot(smoothed, weights.values) - 2 * density, square_growth - 2 * density_growth
                by_weights = 2 * (smoothed - in_y)
            else:
                density += self.sample.cushion(pairs.y[rows], len(pairs))
                losses, by_a, by_weights = -np.log(density), -density_growth / density, in_y / -density[:, None]
            by_logs = weights.pullback(by_weights)
            by_b = [
                _row_dot(by_logs, self.kernel.elasticity((column[rows, None] - column) / width))
                for column, width in zip(pairs.z.T, b, strict=True)
            ]
            total += np.array([losses, by_a, *by_b]) @ importance[rows]
        return total / len(pairs)
