"""The scale on which a member works: the series' own or a logarithmic one, standardised either way."""

import math
from dataclasses import dataclass, replace

import numpy as np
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

_LEAST_GAIN, _LEAST_GAIN_A_VALUE = 4.0, 0.01
"""In log likelihood: what a shift must gain in all, and then for each value, since growth is usually geometric."""

_USUAL_SHARE = 0.97
"""The likelihood leaves out the values above this quantile."""

_WINDOW = 120
"""The errors' scale is that of this many around. A price is volatile when it is low, which calls for no shift."""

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


def _log_likelihood(values: Floats, transform: "Transform", season: int) -> float:
    """That of a seasonal AR(2) with Laplace errors on the transformed scale, with the Jacobian (Box and Cox, 1964)."""
    mapped = transform.forward(values)
    first = season + 1
    lagged = [mapped[first - lag : len(mapped) - lag] for lag in (1, 2, season, season + 1)]
    # One outbreak would otherwise decide.
    usual = np.maximum(values[first:], values[season:-1]) <= quantile(values, _USUAL_SHARE)
    design = np.column_stack([np.ones(len(usual)), *lagged])[usual]
    targets = mapped[first:][usual]
    sizes = np.abs(targets - design @ np.linalg.lstsq(design, targets)[0])
    scales = uniform_filter1d(sizes, max(min(_WINDOW, 2 * len(sizes)), 1)) + 1e-9
    return float(-(np.log(scales * transform.slope(values[first:][usual])) + sizes / scales).sum())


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
    def of(cls, values: Floats, log: bool, sign: int = 1) -> "Transform":
        observed = values[~np.isnan(values)]
        plain = replace(cls._logarithm(sign * observed), sign=sign) if log and sign else cls()
        mapped = plain.forward(observed)
        return replace(plain, centre=median(mapped), unit=robust_scale(mapped) or 1.0)

    @classmethod
    def _logarithm(cls, values: Floats) -> "Transform":
        positive = values[values > 0]
        low, middle = np.quantile(positive, [0.05, 0.5]).tolist()
        record = float(values.max())
        ceiling = _HEADROOM * record * record / max(float(values[: len(values) // 2 + 1].max()), middle)
        # A zero must not lie far below the other values, and rounding residue must not set the range.
        least = max(low / (2 if values.min() == 0 else 5), middle / 1000)
        least *= min(low / np.quantile(positive[: len(positive) // 2 + 1], 0.05), 1) ** 2
        each = [cls((max(least, shift / 2), ceiling + shift), shift) for shift in (middle * share for share in _SHIFTS)]
        # What is next to zero says as little of the shift as zero does.
        if len(positive := positive[positive > middle / 1000]) < _FEWEST:
            return each[0]
        season = _seasonal_lag(positive)
        likelihoods = [_log_likelihood(positive, transform, season) for transform in each]
        likelihoods[0] += _LEAST_GAIN + _LEAST_GAIN_A_VALUE * len(positive)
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
        return self.unit * self._shifted(x).clip(*self.log_range)
