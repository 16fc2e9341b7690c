"""The criteria and their gradients from every pair of transitions: any method, kernel and number of lags."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Bools, Floats, Ints, chunks
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.distributions.lattice import occupied
from tsdensity.kde.neighbourhood import Neighbourhood, log_closeness, neighbour_widths, normalise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import Method

_NODES_PER_BANDWIDTH = 1.5
_CDF_POINTS = 50
"""The distribution function is judged at this many quantiles of the values."""


def judged_points(y: Floats) -> Floats:
    return np.quantile(y, (np.arange(_CDF_POINTS) + 0.5) / _CDF_POINTS)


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


Losses: TypeAlias = Callable[[Ints, Floats], tuple[Floats, Floats, Floats]]
"""From some rows and their weights to their losses, and those losses' derivatives by log a and by the weights."""


def _own_density(kernel: Kernel, y: Floats, a: float, rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """f̂₋ᵢ(Yᵢ|Zᵢ), with its derivatives by log a and by the weights."""
    u = (y[rows, None] - y) / a
    in_y = kernel.pdf(u) / a
    density = _row_dot(weights, in_y)
    return density, _row_dot(weights, in_y * kernel.elasticity(u)) - density, in_y


def _least_squares(sample: StandardisedPairs, kernel: Kernel, y: Floats, a: float) -> Losses:
    overlaps = _overlaps(kernel, y, a)

    def losses(rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        density, growth, in_y = _own_density(kernel, y, a, rows, weights)
        smoothed, square_growth = overlaps(weights)
        return _row_dot(smoothed, weights) - 2 * density, square_growth - 2 * growth, 2 * (smoothed - in_y)

    return losses


def _likelihood(sample: StandardisedPairs, kernel: Kernel, y: Floats, a: float) -> Losses:
    def losses(rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        density, growth, in_y = _own_density(kernel, y, a, rows, weights)
        density += sample.density_floor(y[rows], len(y))
        return -np.log(density), -growth / density, in_y / -density[:, None]

    return losses


def _distribution(sample: StandardisedPairs, kernel: Kernel, y: Floats, a: float) -> Losses:
    grid = judged_points(y)
    u = (grid - y[:, None]) / a
    below, growth = kernel.cdf(u), -u * kernel.pdf(u)

    def losses(rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        errors = weights @ below - (y[rows, None] <= grid)
        slopes = errors * (2 / _CDF_POINTS)
        return _row_dot(errors, slopes) / 2, _row_dot(slopes, weights @ growth), slopes @ below.T

    return losses


_LOSSES = {"ls": _least_squares, "ml": _likelihood, "cdf": _distribution}


@dataclass(frozen=True, eq=False)
class Direct:
    """The mean loss on some `pairs`. `neighbours` takes the place of every b.

    Each transition's loss is multiplied by `loss_weights`.
    """

    sample: StandardisedPairs
    pairs: Transitions
    kernel: Kernel
    method: Method
    loss: str
    gap: int
    neighbours: int | None = None
    loss_weights: Bools | Floats | bool = True

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        """The criterion, and its derivatives by the logarithms of the bandwidths."""
        widths = self.sample.as_kernels_take(bandwidths)
        total = self._means(widths[0], widths[1:])
        total[2:] *= self.sample.kernel_elasticities(bandwidths)
        return float(total[0]), total[1:]

    def _means(self, a: float, b: Floats) -> Floats:
        pairs = self.pairs
        importance = self.sample.importance(pairs.z) * self.loss_weights
        losses_of = _LOSSES[self.loss](self.sample, self.kernel, pairs.y, a)
        counted, total = np.flatnonzero(importance), np.zeros(len(b) + 2)
        for rows in (counted[part] for part in chunks(len(counted), len(pairs), CACHE_CELLS)):
            states, rank = pairs.z[rows], self.neighbours
            # A state is its own nearest neighbour.
            widths = b if rank is None else neighbour_widths(states, pairs.z, rank + 1, self.sample.floor[1:])
            logs = log_closeness(self.kernel, states[:, None], pairs.z, widths, pairs.categories)
            logs[np.abs(pairs.time[rows, None] - pairs.time) <= self.gap] = -np.inf
            weights = self.method.weigh(Neighbourhood(pairs.numeric(states), pairs.z, normalise(logs)[0]))
            weights = weights.proper() if self.loss == "ml" else weights
            losses, by_a, by_weights = losses_of(rows, weights.values)
            total[:2] += np.array([losses, by_a]) @ importance[rows]
            if rank is None:
                total[2:] += self._by_widths(rows, b, weights.pullback(by_weights)) @ importance[rows]
        return total / len(pairs)

    def _by_widths(self, rows: Ints, b: Floats, by_logs: Floats) -> Floats:
        slopes = []
        for column, width, levels in zip_longest(self.pairs.z.T, b, self.pairs.categories):
            gaps = column[rows, None] - column
            elasticity = self.kernel.elasticity(gaps / width) if levels is None else levels.elasticity(gaps, width)
            slopes.append(_row_dot(by_logs, elasticity))
        return np.array(slopes)
