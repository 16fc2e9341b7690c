"""The scale on which a member works: the series' own or a logarithmic one, standardised either way."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth
from scipy.ndimage import uniform_filter1d

from tsdensity._util.arrays import Floats, lag_products
from tsdensity._util.order import median, quantile
from tsdensity._util.storable import storable
from tsdensity.kde.transitions import robust_scale

_HEADROOM = 2
"""The logarithm holds up to this many times the record, times the record's growth in the sample's later half. It
holds below the usual lows in the same way."""

_SHIFTS = (0.0, 0.1, 0.3, 1.0, 3.0, 30.0)
"""What may be added to a series before its logarithm is taken, as shares of its median. The last is all but linear."""

_LEAST_GAIN, _LEAST_GAIN_A_VALUE, _LEAST_GAIN_BY_GROWTH = 4.0, 0.01, 2.0
"""In log likelihood: what a shift must gain in all, for each value, and for each log of the record's growth. Growth is
usually geometric, and errors one step ahead hardly show that."""

_USUAL_SHARE = 0.97
"""The likelihood leaves out the values above this quantile."""

_WINDOW = 120
"""The errors' scale is that of this many around. A price is volatile when it is low, which calls for no shift."""

_ROWS_A_COLUMN = 8
"""The regressors are allowed for if there are this many values for each of their columns."""

_SHORTEST_SEASON = 3
_FEWEST = 40
"""Fewer values cannot tell one shift from another: on too straight a scale, the regression would fit the last values
of a growing series exactly."""


def _seasonal_lag(values: Floats) -> int:
    """The lag at which changes repeat most."""
    changes = np.diff(np.log(values))
    products = lag_products(changes - changes.mean())
    return _SHORTEST_SEASON + int(
        np.round(
            products[_SHORTEST_SEASON : max(len(values) // 4, _SHORTEST_SEASON + 1)] / (products[0] + 1e-300), 6
        ).argmax()
    )


def _log_likelihoods(values: Floats, regressors: Floats, transforms: list["Transform"]) -> list[float]:
    """Those of a seasonal AR(2) with regressors and Laplace errors on each scale (Box and Cox, 1964)."""
    season = _seasonal_lag(values)
    # One outbreak would otherwise decide.
    is_usual = np.maximum(values[season + 1 :], values[season:-1]) <= quantile(values, _USUAL_SHARE)
    rows = season + 1 + np.flatnonzero(is_usual)
    regressors = regressors[rows, : None if len(rows) >= _ROWS_A_COLUMN * regressors.shape[1] else 0]
    basis = orth(np.column_stack([np.ones(len(rows)), regressors]))
    window = max(min(_WINDOW, len(rows)), 1)

    def log_likelihood(transform: Transform) -> float:
        table = transform.forward(values)[rows[:, None] - np.array([0, 1, 2, season, season + 1])]
        table -= basis @ (basis.T @ table)
        sizes = np.abs(table[:, 0] - table[:, 1:] @ np.linalg.lstsq(table[:, 1:], table[:, 0])[0])
        scales = uniform_filter1d(sizes, window) + 1e-9
        return float(-(np.log(scales * transform.slope(values[rows])) + sizes / scales).sum())

    return list(map(log_likelihood, transforms))


@storable
@dataclass(frozen=True)
class Transform:
    """y = (g(x + shift) − centre) / unit. g is the identity, or the logarithm in `log_range` and its tangent outside.

    The shift suits a series whose noise does not vanish with its level. The tangent below lets any value pass, and the
    one above keeps a few paths from owning the mean. With `sign` −1 all is mirrored, for a negative series.
    """

    log_range: tuple[float, float] | None = None
    shift: float = 0.0
    sign: int = 1
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Floats, log: bool, sign: int = 1, regressors: Floats | None = None) -> "Transform":
        """`regressors` has columns whose effects should add up on the scale."""
        observed = values[is_observed := ~np.isnan(values)]
        regressors = np.empty((len(observed), 0)) if regressors is None else regressors[is_observed]
        plain = replace(cls._logarithm(sign * observed, regressors), sign=sign) if log and sign else cls()
        mapped = plain.forward(observed)
        return replace(plain, centre=median(mapped), unit=robust_scale(mapped) or 1.0)

    @classmethod
    def _logarithm(cls, values: Floats, regressors: Floats) -> "Transform":
        positive = values[values > 0]
        low, middle = quantile(positive, 0.05), median(positive)
        record = float(values.max())
        growth = record / max(float(values[: len(values) // 2 + 1].max()), middle)
        ceiling = _HEADROOM * record * growth
        # A zero must not lie far below the other values, and rounding residue must not set the range.
        least = max(low / (2 if values.min() == 0 else 5), middle / 1000)
        least *= min(low / quantile(positive[: len(positive) // 2 + 1], 0.05), 1) ** 2
        each = [cls((max(least, shift / 2), ceiling + shift), shift) for shift in (middle * share for share in _SHIFTS)]
        # What is next to zero says as little of the shift as zero does.
        if (count := np.count_nonzero(is_clear := values > middle / 1000)) < _FEWEST:
            return each[0]
        likelihoods = _log_likelihoods(values[is_clear], regressors[is_clear], each)
        likelihoods[0] += _LEAST_GAIN + _LEAST_GAIN_A_VALUE * int(count) + _LEAST_GAIN_BY_GROWTH * math.log(growth)
        return each[int(np.argmax(likelihoods))]

    def _shifted(self, x: Floats) -> Floats:
        return x + self.shift if self.sign > 0 else self.shift - x

    def forward(self, x: Floats) -> Floats:
        if self.log_range:
            shifted = self._shifted(x)
            inside = shifted.clip(*self.log_range)
            x = np.log(inside) + (shifted / inside - 1)
            return (x - self.sign * self.centre) / (self.sign * self.unit)
        return (x - self.centre) / self.unit

    def inverse(self, y: Floats) -> Floats:
        if not self.log_range:
            return self.centre + self.unit * y
        mapped = self.sign * self.centre + self.sign * self.unit * y
        inside = mapped.clip(math.log(self.log_range[0]), math.log(self.log_range[1]))
        shifted = np.exp(inside) * (1 + (mapped - inside))
        return shifted - self.shift if self.sign > 0 else self.shift - shifted

    def slope(self, x: Floats) -> Floats:
        """dx/dy at x."""
        if not self.log_range:
            return np.full(np.shape(x), self.unit)
        return self.unit * np.minimum(np.maximum(self._shifted(x), self.log_range[0]), self.log_range[1])
