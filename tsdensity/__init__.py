"""Predictive densities, distributions and quantiles for time series."""

from tsdensity import datasets
from tsdensity.core.errors import InputError, SparseStateWarning, TsdensityWarning, UndefinedEstimateWarning
from tsdensity.core.predictive import Predictive
from tsdensity.evaluation.backtesting import backtest
from tsdensity.evaluation.record import Backtest
from tsdensity.io import read_series
from tsdensity.models.base import Fit, Model
from tsdensity.models.shortcuts import forecast
from tsdensity.models.transition import TransitionDensity
from tsdensity.smoothing.bandwidth import Bandwidth
from tsdensity.smoothing.selectors.cross_validation import CrossValidation
from tsdensity.smoothing.selectors.pilot import PilotPlugIn
from tsdensity.smoothing.selectors.plugin import PlugIn
from tsdensity.transforms import differences, returns

__all__ = [
    "Backtest",
    "Bandwidth",
    "CrossValidation",
    "Fit",
    "InputError",
    "Model",
    "PilotPlugIn",
    "PlugIn",
    "Predictive",
    "SparseStateWarning",
    "TransitionDensity",
    "TsdensityWarning",
    "UndefinedEstimateWarning",
    "backtest",
    "datasets",
    "differences",
    "forecast",
    "read_series",
    "returns",
]
