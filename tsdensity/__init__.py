"""Predictive densities, distributions and quantiles for time series."""

from tsdensity import datasets, processes, theory
from tsdensity.core.errors import InputError, SparseStateWarning, TsdensityWarning, UndefinedEstimateWarning
from tsdensity.core.predictive import Predictive
from tsdensity.evaluation.backtesting import backtest
from tsdensity.evaluation.calibration import pit_test
from tsdensity.evaluation.comparison import compare, diebold_mariano
from tsdensity.evaluation.record import Backtest
from tsdensity.evaluation.risk import es_test, traffic_light, var_test
from tsdensity.evaluation.scores import fissler_ziegel_loss, interval_score, pinball_loss
from tsdensity.io import read_series
from tsdensity.models.base import Fit, Model
from tsdensity.models.baselines import GaussianAR, HistoricalSimulation, RiskMetrics
from tsdensity.models.pool.models import AutoDensity, FilteredDensity, PlainDensity, Pool, ShearedDensity
from tsdensity.models.shortcuts import forecast
from tsdensity.models.transition import TransitionDensity
from tsdensity.panels import FailedSeriesWarning, PanelBacktest, PanelForecast, backtest_panel, forecast_panel
from tsdensity.smoothing.bandwidth import Bandwidth
from tsdensity.smoothing.selectors.cross_validation import CrossValidation
from tsdensity.smoothing.selectors.pilot import PilotPlugIn
from tsdensity.smoothing.selectors.plugin import PlugIn
from tsdensity.smoothing.selectors.power_law import PowerLaw
from tsdensity.theory.studies.running import monte_carlo
from tsdensity.theory.studies.study import Study
from tsdensity.transforms import differences, returns

__all__ = [
    "AutoDensity",
    "Backtest",
    "Bandwidth",
    "CrossValidation",
    "FailedSeriesWarning",
    "FilteredDensity",
    "Fit",
    "GaussianAR",
    "HistoricalSimulation",
    "InputError",
    "Model",
    "PanelBacktest",
    "PanelForecast",
    "PilotPlugIn",
    "PlainDensity",
    "PlugIn",
    "Pool",
    "PowerLaw",
    "Predictive",
    "RiskMetrics",
    "ShearedDensity",
    "SparseStateWarning",
    "Study",
    "TransitionDensity",
    "TsdensityWarning",
    "UndefinedEstimateWarning",
    "backtest",
    "backtest_panel",
    "compare",
    "datasets",
    "diebold_mariano",
    "differences",
    "es_test",
    "fissler_ziegel_loss",
    "forecast",
    "forecast_panel",
    "interval_score",
    "monte_carlo",
    "pinball_loss",
    "pit_test",
    "processes",
    "read_series",
    "returns",
    "theory",
    "traffic_light",
    "var_test",
]
