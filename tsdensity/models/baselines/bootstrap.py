"""The errors of a volatility model, drawn from its own standardised residuals."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.transitions import robust_scale

_NODES_A_BANDWIDTH = 2
_WIDE, _MOST_UNSEEN = 3, 0.005
"""A kernel of this many standard deviations stands for the next record, and has at most this weight."""


def smoothed_residuals(residuals: Floats) -> Mixture:
    """Their distribution with a density, and with their mean and variance.

    They are binned, and smoothed with the bandwidth of `HistoricalSimulation`. One wide kernel counts as one more
    residual: without it, a single outcome beyond them all would decide the log score.
    """
    mean, count = residuals.mean(), len(residuals)
    step = robust_scale(residuals) * count ** (-1 / 3) / _NODES_A_BANDWIDTH
    below, shares = np.divmod((residuals - mean) / step, 1)
    nodes, places = np.unique(np.append(below, below + 1), return_inverse=True)
    unseen = min(1 / (count + 1), _MOST_UNSEEN)
    weights = np.append(np.bincount(places, np.append(1 - shares, shares)) * (1 - unseen) / count, unseen)
    centres = np.append(nodes * step, 0)
    scales = np.append(np.full(len(nodes), _NODES_A_BANDWIDTH * step), _WIDE * residuals.std())
    factor = residuals.std() / np.sqrt(weights @ (centres**2 + scales**2))
    return Mixture(GAUSSIAN, weights[None], mean + factor * centres[None], factor * scales[None])


def resample(errors: Mixture, size: int | tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draws from `smoothed_residuals`."""
    picks = rng.choice(errors.weights.size, size, p=errors.weights[0])
    return rng.normal(errors.centres[0, picks], errors.scales[0, picks])
