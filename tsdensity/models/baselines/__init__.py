"""The simple forecasters that any other should beat."""

from tsdensity.models.baselines.autoregression import GaussianAR
from tsdensity.models.baselines.historical import HistoricalSimulation
from tsdensity.models.baselines.riskmetrics import RiskMetrics

__all__ = ["GaussianAR", "HistoricalSimulation", "RiskMetrics"]
