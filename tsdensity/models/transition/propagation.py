"""Carrying a whole distribution forward in time."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, chunks
from tsdensity.distributions.distribution import Continuous
from tsdensity.distributions.lattice import linear_bins
from tsdensity.distributions.mixture import Mixture

_CELL_LEVELS = ndtr(np.linspace(-5.5, 5.5, 45))
_EVEN_CELLS = 96
_NODES_PER_SCALE = 8


def _cells(current: Continuous) -> tuple[Floats, Floats]:
    """The means and masses of cells that are narrow both in probability and in length."""
    by_mass = current.quantile(_CELL_LEVELS[None])[0]
    edges = np.union1d(by_mass, np.linspace(by_mass[8], by_mass[-9], _EVEN_CELLS)[1:-1])
    below, shortfall = current.cdf(edges[None])[0], current.shortfall(edges[None])[0]
    masses, widths = np.diff(below), np.diff(edges)
    kept = masses > 1e-12
    depth = (np.diff(shortfall) - below[:-1] * widths)[kept] / masses[kept]
    return edges[1:][kept] - np.clip(depth, 0, widths[kept]), masses[kept] / masses[kept].sum()


def chapman_kolmogorov(current: Continuous, transition: Callable[[Floats], Mixture], width: int) -> Mixture:
    """∫ f(y|z) current(z) dz by quadrature, for a state of one variable and a mixture of `width` kernels."""
    states, masses = _cells(current)
    origin, pieces, unmoved = float(states @ masses), [], np.zeros(width)
    for part in chunks(len(states), width):
        mixture = transition(states[part, None])
        # Far horizons of a wandering series get a coarser lattice, so that its size stays bounded.
        step = max(mixture.scales.item() / _NODES_PER_SCALE, np.sqrt(current.var().item()) / 400)
        if mixture.shift.any():
            positions = (mixture.centres - origin + mixture.shift) / step
            pieces.append(linear_bins(positions.ravel(), (masses[part, None] * mixture.weights).ravel()))
        else:
            unmoved += masses[part] @ mixture.weights
    pieces.append(linear_bins((mixture.centres[0] - origin) / step, unmoved))
    nodes, weights = linear_bins(*map(np.concatenate, zip(*pieces, strict=True)))
    kept = weights > 0
    # Linear binning adds step²/6 to the variance.
    scale = np.sqrt(np.maximum(mixture.scales**2 - step**2 / 6, step**2))
    return Mixture(mixture.kernel, weights[None, kept] / weights.sum(), origin + step * nodes[None, kept], scale)
