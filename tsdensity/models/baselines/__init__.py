"""The simple forecasters that any other should beat."""

from tsdensity.models.baselines.autoregression import GaussianAR
from tsdensity.models.baselines.filtered_historical import FilteredHistoricalSimulation
from tsdensity.models.baselines.har import HAR
from tsdensity.models.baselines.historical import HistoricalSimulation
from tsdensity.models.baselines.quantile_regression import QuantileRegression
from tsdensity.models.baselines.riskmetrics import RiskMetrics
from tsdensity.models.baselines.seasonal_naive import SeasonalNaive
from tsdensity.models.baselines.short_rate import CIR, Vasicek

__all__ = [
    "CIR",
    "HAR",
    "FilteredHistoricalSimulation",
    "GaussianAR",
    "HistoricalSimulation",
    "QuantileRegression",
    "RiskMetrics",
    "SeasonalNaive",
    "Vasicek",
]
