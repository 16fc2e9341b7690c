"""Smoothing simulated values into a mixture."""

import numpy as np
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture

_FINE_GROUPS, _COMPONENTS, _EM_STEPS = 300, 20, 12


def _groups(ordered: Floats, count: int, least: int) -> tuple[Floats, Floats, Floats]:
    """Shares, means and variances of runs of sorted values, evenly spaced in normal scores."""
    size = len(ordered)
    cuts = np.rint(size * ndtr(np.linspace(-4, 4, count))).astype(int)
    starts = np.union1d(0, cuts[(cuts >= least) & (cuts <= size - least)])
    counts = np.diff(starts, append=size)
    means = np.add.reduceat(ordered, starts) / counts
    return counts / size, means, np.add.reduceat((ordered - means.repeat(counts)) ** 2, starts) / counts


def smooth_draws(draws: Floats) -> Mixture:
    """A smooth Gaussian mixture with the mean, variance and shape of simulated values.

    Overlapping components are laid over runs of the sorted draws and drawn in by a few steps of EM.
    """
    centre = float(np.median(draws))
    unit = float(np.abs(draws - centre).mean()) or max(abs(centre), 1.0) * 1e-12
    ordered = np.sort(draws - centre) / unit
    shares, points, within = _groups(ordered, _FINE_GROUPS, 1)
    weights, means, variances = _groups(ordered, _COMPONENTS, 4)
    floor, variances = variances + 1e-12, 16 * variances + 1e-12
    for _ in range(_EM_STEPS):
        squares = (points[:, None] - means) ** 2 + within[:, None]
        owned = shares[:, None] * softmax(np.log(weights) - (squares / variances + np.log(variances)) / 2, axis=1)
        weights = owned.sum(axis=0) + 1e-300
        means = points @ owned / weights
        variances = np.maximum((owned * ((points[:, None] - means) ** 2 + within[:, None])).sum(0) / weights, floor)
    return Mixture(GAUSSIAN, weights[None], centre + unit * means[None], unit * np.sqrt(variances)[None])
