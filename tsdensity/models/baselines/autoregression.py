"""`GaussianAR`: a linear autoregression with normal errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_LAGS, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import SCALE_FLOOR, GaussianFit, interpolated, observed_values
from tsdensity.series.history import History

_MOST_LAGS, _ROWS_A_LAG = 12, 10


@dataclass(frozen=True)
class GaussianAR(Model):
    """xₜ = c + φ₁xₜ₋₁ + … + φₚxₜ₋ₚ + sεₜ with standard normal εₜ, by least squares (Hamilton, 1994, chapters 4 and 5).

    Only complete runs of p + 1 values are fitted. A forecast's missing lags are interpolated.

    Args:
        lags: p. By default the order up to 12 with the least AIC.

    Examples:
        >>> import tsdensity as tsd
        >>> GaussianAR(2).fit(tsd.datasets.load("sunspots")).slopes.round(2).tolist()
        [1.39, -0.69]
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        if self.lags is not None:
            check_count("lags", self.lags, MAX_LAGS, least=0)

    def _fit(self, history: History) -> "AutoregressionFit":
        values = observed_values(self, history)
        centre, unit = values.mean(), values.std()
        standard = (history.values - centre) / unit
        order = _order_by_aic(standard) if self.lags is None else self.lags
        runs = _runs(standard, order)
        if len(runs) < order + 2:
            raise InputError(
                f"The series is too short: it has {len(runs)} complete run(s) of {order + 1} values and this model "
                f"needs {order + 2}. Give a longer series, or use fewer lags."
            )
        coefficients, variance = _least_squares(runs, order)
        slopes, scale = coefficients[1:], unit * np.sqrt(variance * len(runs) / (len(runs) - order - 1))
        return AutoregressionFit(history, centre * (1 - slopes.sum()) + unit * coefficients[0], slopes, scale)


def _runs(values: Floats, order: int) -> Transitions:
    return Transitions.complete(values, lagged(values, tuple(range(2, order + 2))))


def _least_squares(runs: Transitions, order: int) -> tuple[Floats, float]:
    """The intercept and slopes, and the mean squared residual."""
    design = np.column_stack([np.ones(len(runs)), runs.z[:, :order]])
    coefficients = np.linalg.lstsq(design, runs.y)[0]
    return coefficients, max(float(np.mean((runs.y - design @ coefficients) ** 2)), SCALE_FLOOR**2)


def _order_by_aic(values: Floats) -> int:
    """All orders are judged on the same rows, so the highest is one that gaps leave enough rows for."""
    half = np.count_nonzero(~np.isnan(values)) / 2
    for most in range(_MOST_LAGS, 0, -1):
        runs = _runs(values, most)
        if len(runs) >= max(_ROWS_A_LAG * most, half):
            criteria = [len(runs) * np.log(_least_squares(runs, order)[1]) + 2 * order for order in range(most + 1)]
            return int(np.argmin(criteria))
    return 0


@dataclass(frozen=True, eq=False, repr=False)
class AutoregressionFit(GaussianFit):
    """c, (φ₁, …, φₚ) and s."""

    intercept: float
    slopes: Floats
    scale: float

    @cached_property
    def _filled(self) -> Floats:
        return interpolated(self.history.values)

    def _continued(self, origins: Ints, noise: Callable[[], Floats | float]) -> Iterator[Floats]:
        state = self._filled[np.maximum(origins[:, None] - np.arange(len(self.slopes)), 0)]
        while True:
            values = self.intercept + state @ self.slopes + noise()
            state = np.column_stack([values, state])[:, :-1]
            yield values

    def _moments(self, origins: Ints, horizon: int, cumulative: bool) -> tuple[Floats, Floats]:
        from scipy.signal import lfilter

        responses = lfilter([1], [1, *-self.slopes], np.eye(1, horizon)[0])
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.column_stack(list(islice(self._continued(origins, lambda: 0.0), horizon)))
            if cumulative:
                means, responses = means.cumsum(axis=1), responses.cumsum()
            deviations = self.scale * np.sqrt(np.cumsum(responses**2))
        if not np.isfinite(deviations[-1]):
            raise InputError(f"The autoregression is explosive and overflows within {horizon:,} steps. Ask for fewer.")
        return means, np.broadcast_to(deviations, means.shape)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        return self._continued(self._last.repeat(paths), lambda: rng.normal(0, self.scale, paths))

    def summary(self) -> Summary:
        """The coefficients and the errors' standard deviation."""
        names = ["intercept", *(f"lag {lag + 1}" for lag in range(len(self.slopes)))]
        table = pd.DataFrame({"coefficient": [self.intercept, *self.slopes]}, names)
        return self._summary(f"Gaussian AR({len(self.slopes)})", {"Error s.d.": f"{self.scale:.6g}"}, [table])
