"""The models that the contract suite runs over. Add every new model here."""

import tsdensity as tsd
from tests.own_models import RunningMean

MODELS = {
    "kernel": tsd.TransitionDensity(),
    "two lags": tsd.TransitionDensity(lags=2, kernel="biweight"),
    "roussas": tsd.TransitionDensity(bandwidth="plugin_roussas", kernel="triangular"),
    "uniform": tsd.TransitionDensity(kernel="uniform"),
    "local linear": tsd.TransitionDensity(method="ll", kernel="epanechnikov"),
    "weighted": tsd.TransitionDensity(method="wnw"),
    "pilot": tsd.TransitionDensity(bandwidth="pilot"),
    "least squares": tsd.TransitionDensity(bandwidth="cv_ls"),
    "likelihood": tsd.TransitionDensity(lags=[1, 3], bandwidth="cv_ml"),
    "sheared": tsd.TransitionDensity(shear="auto"),
    "auto": tsd.AutoDensity(),
    "filtered": tsd.FilteredDensity(),
    "direct": tsd.DirectDensity(),
    "plain": tsd.PlainDensity(),
    "damped trend": tsd.TrendDensity(),
    "local linear mean": tsd.LocalLinearDensity(),
    "unlike pool": tsd.Pool([tsd.GaussianAR(), tsd.LevelDensity(), tsd.RiskMetrics()]),
    "linear pool": tsd.Pool([tsd.TransitionDensity(), tsd.FilteredDensity()], weights=[1, 2]),
    "historical": tsd.HistoricalSimulation(),
    "filtered historical": tsd.FilteredHistoricalSimulation(),
    "quantile regression": tsd.QuantileRegression(levels=(0.1, 0.5, 0.9)),
    "vasicek": tsd.Vasicek(),
    "local": tsd.TransitionDensity(bandwidth="local"),
    "recursive": tsd.TransitionDensity(bandwidth="recursive"),
    "har": tsd.HAR(),
    "seasonal naive": tsd.SeasonalNaive(),
    "gaussian ar": tsd.GaussianAR(),
    "riskmetrics": tsd.RiskMetrics(),
}

OWN_POOL = tsd.Pool([RunningMean(), tsd.FilteredDensity(), tsd.GaussianAR(1)])
"""With a member that has only `fit`, `append` and `forecast`."""
