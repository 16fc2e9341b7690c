"""Local linear weights (Fan, Yao and Tong's double kernel)."""

from tsdensity._util.arrays import Floats
from tsdensity.kde.neighbourhood import Neighbourhood, Weights, centred, pseudo_inverse

_FLAT = 1e-12


def local_linear(near: Neighbourhood) -> Weights:
    """The weights that give the intercept of a kernel-weighted regression on (1, Zᵢ − z). They can be negative.

    No slope is fitted in a direction in which the neighbours do not vary.
    """
    closeness = near.closeness
    mean = near.offsets @ closeness[..., None]
    deviations = near.offsets - mean
    weighted = deviations * closeness[:, None]
    precision = pseudo_inverse(weighted @ deviations.mT, _FLAT)
    values = closeness - ((precision @ mean).mT @ weighted)[:, 0]

    def pullback(slopes: Floats) -> Floats:
        trend = (precision @ (weighted @ slopes[..., None])).mT @ deviations
        return values * (centred(slopes, closeness) - trend[:, 0])

    return Weights(values, pullback)
