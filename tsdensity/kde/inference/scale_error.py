"""The error in a density that comes from a sample's having more or fewer calm spells than the process has.

Under persistent volatility a sample that lacks calm spells shows too low a peak, and its own variance does not show
what it lacks. The whole series tells far more steadily how much the average scale varies from sample to sample.
"""

import math

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.order import order_statistic
from tsdensity.kde.transitions import Transitions

_CUSHION = 0.1
"""This share of the median size is added before the logarithm, so that residuals near 0 do not swamp the rest."""
_CLEAR = 2.0
"""Without dependence, 30 stretches vary this many times as much as expected about once in a thousand series."""
_MOST_CORRELATION = 0.8
_FEWEST = 100


def scale_error(pairs: Transitions) -> float:
    """The standard error of the mean log volatility, from stretches of √n steps. 0 unless it clearly persists."""
    if len(pairs) < _FEWEST:
        return 0.0
    residuals = pairs.y - pairs.z.dot(pairs.slopes())
    sizes = np.abs(residuals - order_statistic(residuals))
    cushioned = sizes + _CUSHION * order_statistic(sizes)
    if not cushioned.all():
        return 0.0
    logs, length = np.log(cushioned), math.isqrt(len(pairs))
    means = logs[: len(logs) // length * length].reshape(-1, length).mean(axis=1) - logs.mean()
    between, by_chance = means.var(ddof=1), logs.var() / length
    if between <= _CLEAR * by_chance:
        return 0.0
    # The stretches follow an AR(1), whose estimated slope is too low by about two over their number.
    slope = np.clip(means[1:] @ means[:-1] / (means @ means) + 2 / len(means), 0, _MOST_CORRELATION)
    variance = (between * (1 + slope) / (1 - slope) - by_chance) / len(means)
    # The cushion damps the logarithm's response to the scale.
    return float(np.sqrt(variance) / (sizes / cushioned).mean())


def rescaled(values: Floats, core: Floats, log_factor: float) -> Floats:
    """The values spread about the median of those in the `core`."""
    middle = order_statistic(core)
    return middle + (values - middle) * math.exp(log_factor)
