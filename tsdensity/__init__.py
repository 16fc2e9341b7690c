"""Predictive densities, distributions and quantiles for time series."""

from tsdensity import datasets
from tsdensity.core.errors import InputError, SparseStateWarning, TsdensityWarning, UndefinedEstimateWarning
from tsdensity.core.predictive import Predictive
from tsdensity.io import read_series
from tsdensity.models.base import Fit, Model
from tsdensity.models.shortcuts import forecast
from tsdensity.models.transition import TransitionDensity
from tsdensity.smoothing.bandwidth import Bandwidth
from tsdensity.smoothing.selectors.plugin import PlugIn
from tsdensity.transforms import differences, returns

__all__ = [
    "Bandwidth",
    "Fit",
    "InputError",
    "Model",
    "PlugIn",
    "Predictive",
    "SparseStateWarning",
    "TransitionDensity",
    "TsdensityWarning",
    "UndefinedEstimateWarning",
    "datasets",
    "differences",
    "forecast",
    "read_series",
    "returns",
]
