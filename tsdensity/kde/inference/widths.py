"""The widest bandwidths at which the corrected estimate's own bias stays small beside its standard error.

Rules of thumb scale with the standard deviation, which heavy tails inflate. The estimate may then be smoothed as far
as its user likes, but an interval around it would miss.
"""

from dataclasses import replace

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.transitions import subsample

_NORMAL_IQR = 1.349
SCALE_ROWS = 800
"""Enough transitions to find a scale."""


def widest(samples: Floats, count: int, variables: int) -> Floats:
    """For each row of samples, 1.4 s n^(−1/(5 + q)), where s is the interquartile range in normal units.

    On Gaussian data that is above rule (3.12). It is lowered by up to half where s is below the standard deviation,
    since heavy tails come with a sharp peak. A variable with no interquartile range has no limit.
    """
    ordered, quarter = np.sort(samples), samples.shape[-1] // 4
    scale = (ordered[..., -1 - quarter] - ordered[..., quarter]) / _NORMAL_IQR
    scale[scale == 0] = np.inf
    peak = np.maximum(scale / np.maximum(ordered.std(axis=-1), np.where(np.isinf(scale), 1, scale)), 0.5)
    return 1.4 * scale * peak * count ** (-1 / (5 + variables))


def narrowed(estimator: Estimator) -> Estimator:
    """The estimator with a and b at most `widest`."""
    past = estimator.transitions.z
    rows = subsample(len(past), SCALE_ROWS)
    limits = widest(np.vstack([estimator.residuals[rows], past[rows].T]), *past.shape)
    a, b = min(estimator.bandwidth.a, limits[0]), np.minimum(estimator.widths, limits[1:])
    return replace(estimator, bandwidth=Bandwidth(a, b, shear=estimator.slopes))
