"""Smoothing simulated values into a mixture."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture

_FINE_GROUPS, _COMPONENTS, _EM_STEPS = 300, 20, 12


@lru_cache(maxsize=16)
def _runs(size: int, count: int, least: int) -> tuple[Ints, Ints]:
    """The starts and lengths of runs of sorted values, evenly spaced in normal scores."""
    cuts = np.rint(size * ndtr(np.linspace(-4, 4, count))).astype(int)
    starts = np.union1d(0, cuts[(cuts >= least) & (cuts <= size - least)])
    return starts, np.diff(starts, append=size)


def _groups(ordered: Floats, count: int, least: int) -> Floats:
    """The shares, means and variances of the runs, as rows."""
    starts, counts = _runs(len(ordered), count, least)
    means = np.add.reduceat(ordered, starts) / counts
    variances = np.add.reduceat((ordered - means.repeat(counts)) ** 2, starts) / counts
    return np.array([counts / len(ordered), means, variances])


def _refine(groups: Floats, components: Floats, floor: Floats, steps: int) -> None:
    """Steps of EM on grouped values, in place. No variance falls below its `floor`."""
    (shares, points, within), (weights, means, variances) = groups, components
    for _ in range(steps):
        squares = (points[:, None] - means) ** 2 + within[:, None]
        owned = shares[:, None] * softmax(np.log(weights) - (squares / variances + np.log(variances)) / 2, axis=1)
        weights[:] = owned.sum(axis=0) + 1e-300
        means[:] = points @ owned / weights
        variances[:] = np.maximum((owned * ((points[:, None] - means) ** 2 + within[:, None])).sum(0) / weights, floor)


def smooth_draws(draws: Floats) -> Mixture:
    """A smooth Gaussian mixture with the mean, variance and shape of some draws, however few.

    Overlapping components are laid over runs of the sorted draws and drawn in by a few steps of EM.
    """
    ordered = np.sort(np.asarray(draws, dtype=float))
    centre = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    ordered -= centre
    unit = float(np.abs(ordered).mean()) or max(abs(centre), 1.0) * 1e-12
    ordered /= unit
    groups, components = _groups(ordered, _FINE_GROUPS, 1), _groups(ordered, _COMPONENTS, 4)
    floor, components[2] = components[2] + 1e-12, 16 * components[2] + 1e-12
    _refine(groups, components, floor, _EM_STEPS)
    weights, means, variances = components[:, None]
    return Mixture(GAUSSIAN, weights, centre + unit * means, unit * np.sqrt(variances))
