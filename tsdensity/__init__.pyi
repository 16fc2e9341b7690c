# The public names. Type checkers and the manual read this file, and so does `__init__.py` when it runs.

from . import datasets, plots, processes, theory
from ._util.errors import (
    CalendarWarning,
    ConstantSeriesWarning,
    ExtrapolationWarning,
    FailedFitWarning,
    InputError,
    OutOfScaleWarning,
    RefitWarning,
    SparseStateWarning,
    TsdensityWarning,
    UndefinedEstimateWarning,
    WorkerDiedError,
)
from .distributions.predictive import Predictive
from .evaluation.backtesting import backtest
from .evaluation.calibration import pit_test
from .evaluation.comparison import compare, diebold_mariano
from .evaluation.confidence_set import model_confidence_set
from .evaluation.markov import markov_order, markov_test
from .evaluation.record import Backtest
from .evaluation.risk import es_test, traffic_light, var_test
from .evaluation.scores import fissler_ziegel_loss, interval_score, pinball_loss, qlike_loss
from .evaluation.specification import specification_test
from .finance.money import prices, profit_and_loss
from .finance.price_paths import PricePaths
from .finance.transforms import differences, returns
from .io import read_frame, read_series
from .io.saved import load
from .kde.bandwidth import Bandwidth
from .kde.bivariate import BivariateKernel
from .kde.inference.memory import DependenceWarning
from .kde.selectors.auto import AutoBandwidth
from .kde.selectors.cross_validation import CrossValidation
from .kde.selectors.neighbours import NearestNeighbours
from .kde.selectors.pilot import LocalPlugIn, PilotPlugIn
from .kde.selectors.plugin import PlugIn
from .kde.selectors.power_law import PowerLaw
from .kde.selectors.recursive import Recursive
from .models.base import Fit, Model
from .models.baselines import (
    CIR,
    HAR,
    FilteredHistoricalSimulation,
    GaussianAR,
    HistoricalSimulation,
    QuantileRegression,
    RiskMetrics,
    SeasonalNaive,
    Vasicek,
)
from .models.direct.model import DirectDensity
from .models.joint.forecast import JointForecast
from .models.joint.model import JointDensity
from .models.joint.portfolio import Portfolio
from .models.location_scale.members import (
    FilteredDensity,
    LevelDensity,
    LocalLinearDensity,
    PlainDensity,
    RandomWalkDensity,
    ShearedDensity,
    TrendDensity,
)
from .models.pool.auto import AutoDensity, forecast
from .models.pool.pool import Pool
from .models.transition.model import TransitionDensity
from .panels import (
    FailedSeriesWarning,
    PanelBacktest,
    PanelFit,
    PanelForecast,
    backtest_panel,
    fit_panel,
    forecast_panel,
)
from .theory.studies.running import monte_carlo
from .theory.studies.study import Study

__all__ = [
    "CIR",
    "HAR",
    "AutoBandwidth",
    "AutoDensity",
    "Backtest",
    "Bandwidth",
    "BivariateKernel",
    "CalendarWarning",
    "ConstantSeriesWarning",
    "CrossValidation",
    "DependenceWarning",
    "DirectDensity",
    "ExtrapolationWarning",
    "FailedFitWarning",
    "FailedSeriesWarning",
    "FilteredDensity",
    "FilteredHistoricalSimulation",
    "Fit",
    "GaussianAR",
    "HistoricalSimulation",
    "InputError",
    "JointDensity",
    "JointForecast",
    "LevelDensity",
    "LocalLinearDensity",
    "LocalPlugIn",
    "Model",
    "NearestNeighbours",
    "OutOfScaleWarning",
    "PanelBacktest",
    "PanelFit",
    "PanelForecast",
    "PilotPlugIn",
    "PlainDensity",
    "PlugIn",
    "Pool",
    "Portfolio",
    "PowerLaw",
    "Predictive",
    "PricePaths",
    "QuantileRegression",
    "RandomWalkDensity",
    "Recursive",
    "RefitWarning",
    "RiskMetrics",
    "SeasonalNaive",
    "ShearedDensity",
    "SparseStateWarning",
    "Study",
    "TransitionDensity",
    "TrendDensity",
    "TsdensityWarning",
    "UndefinedEstimateWarning",
    "Vasicek",
    "WorkerDiedError",
    "backtest",
    "backtest_panel",
    "compare",
    "datasets",
    "diebold_mariano",
    "differences",
    "es_test",
    "fissler_ziegel_loss",
    "fit_panel",
    "forecast",
    "forecast_panel",
    "interval_score",
    "load",
    "markov_order",
    "markov_test",
    "model_confidence_set",
    "monte_carlo",
    "pinball_loss",
    "pit_test",
    "plots",
    "prices",
    "processes",
    "profit_and_loss",
    "qlike_loss",
    "read_frame",
    "read_series",
    "returns",
    "specification_test",
    "theory",
    "traffic_light",
    "var_test",
]
