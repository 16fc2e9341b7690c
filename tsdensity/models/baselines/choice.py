"""Which baselines are worth beating on a series."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.models.base import Model
from tsdensity.models.baselines.autoregression import GaussianAR
from tsdensity.models.baselines.filtered_historical import FilteredHistoricalSimulation
from tsdensity.models.baselines.har import HAR
from tsdensity.models.baselines.historical import HistoricalSimulation
from tsdensity.models.baselines.riskmetrics import RiskMetrics
from tsdensity.models.baselines.seasonal_naive import SeasonalNaive, changes, whole_periods
from tsdensity.series.history import History

BASELINES: dict[str, Model] = {
    "historical": HistoricalSimulation(),
    "gaussian_ar": GaussianAR(),
    "riskmetrics": RiskMetrics(),
    "filtered_historical": FilteredHistoricalSimulation(),
    "naive": SeasonalNaive(1),
    "seasonal_naive": SeasonalNaive(),
    "har": HAR(),
}

_PERSISTENT = 0.5
"""Above this autocorrelation, the last value is a better guess than the mean."""
_WANDERING = 0.9
"""Above this, the last value's squared error is under a fifth of the mean's."""
_UNPREDICTABLE = 0.3
"""Below this, the past explains under a tenth of the variance, and a constant mean is fair."""
_SEASONAL = 0.8
"""A season shows if changes over it have less than this share of the variance of those over its parts."""
_SKEWED = 1.0
_FEWEST_FOR_GARCH, _FEWEST_FOR_HAR = 100, 60
"""Values in the first fit."""


def _variogram(values: Floats, steps: int) -> float:
    differences = changes(values, steps)
    return float(differences.var()) if len(differences) > 1 else np.nan


def _autocorrelation(values: Floats, steps: int) -> float:
    """From the variogram, which a trend does not bias towards zero."""
    return 1 - _variogram(values, steps) / (2 * float(np.nanvar(values)))


def _has_season(values: Floats, period: int) -> bool:
    parts = np.unique(np.linspace(1, period - 1, 12).round().astype(int))
    return bool(_variogram(values, period) < _SEASONAL * np.mean([_variogram(values, steps) for steps in parts]))


def _is_seasonal(history: History) -> bool:
    return any(_has_season(history.values, period) for period in whole_periods(history))


def looks_like_returns(history: History) -> bool:
    """Whether a series has both signs, no season, and little memory of its last value."""
    values = history.values
    has_both_signs = np.nanmin(values) < 0 < np.nanmax(values)
    return bool(has_both_signs and abs(_autocorrelation(values, 1)) < _UNPREDICTABLE and not _is_seasonal(history))


def suitable_baselines(history: History, horizon: int, start: int) -> list[str]:
    """The names of those that suit a series, for forecasts this many steps ahead and a first fit on `start` values."""
    values, observed = history.values, history.values[~np.isnan(history.values)]
    if history.is_constant:
        return []
    near, far = _autocorrelation(values, 1), _autocorrelation(values, horizon)
    is_seasonal, is_returns = _is_seasonal(history), looks_like_returns(history)
    skewness = np.mean(((observed - observed.mean()) / observed.std()) ** 3)
    is_variance = observed.min() > 0 and skewness > _SKEWED and near > _UNPREDICTABLE and not is_seasonal
    suits = {
        "historical": not far > _WANDERING,
        "gaussian_ar": True,
        "riskmetrics": is_returns,
        "filtered_historical": is_returns and start >= _FEWEST_FOR_GARCH,
        "naive": far > _PERSISTENT,
        "seasonal_naive": is_seasonal,
        "har": is_variance and start >= _FEWEST_FOR_HAR,
    }
    return [name for name in BASELINES if suits[name]]
