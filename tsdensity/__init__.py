"""Predictive densities, distributions and quantiles for time series."""

from tsdensity import datasets
from tsdensity.core.errors import InputError
from tsdensity.io import read_series
from tsdensity.transforms import differences, returns

__all__ = [
    "InputError",
    "datasets",
    "differences",
    "read_series",
    "returns",
]
