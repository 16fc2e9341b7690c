"""Mean filters: the expected next value, given the past."""

from tsdensity.models.mean.autoregression import Autoregression, SparseAutoregression
from tsdensity.models.mean.base import DRAWS, Mean, MeanFilter, MeanSample
from tsdensity.models.mean.constant import ConstantMean, ZeroMean
from tsdensity.models.mean.local_linear import LocalLinear
from tsdensity.models.mean.smoothing import DampedTrend, LocalLevel, RandomWalk

__all__ = [
    "DRAWS",
    "Autoregression",
    "ConstantMean",
    "DampedTrend",
    "LocalLevel",
    "LocalLinear",
    "Mean",
    "MeanFilter",
    "MeanSample",
    "RandomWalk",
    "SparseAutoregression",
    "ZeroMean",
]
