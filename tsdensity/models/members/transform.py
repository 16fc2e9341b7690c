"""The scale on which a member works: the series' own or a logarithmic one, standardised either way."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import robust_scale

_HEADROOM = 2
"""The logarithm holds up to this many times the record, times the record's growth in the sample's later half."""

_SHIFTS = (0.0, 0.1, 0.3, 1.0, 3.0, 30.0)
"""What may be added to a series before its logarithm is taken, as shares of its median. The last is all but linear."""

_LEAST_GAIN, _LEAST_GAIN_A_VALUE = 2.0, 0.01
"""In log likelihood: what a shift must gain in all, and then for each value, since growth is usually geometric."""

_USUAL_SHARE = 0.97
"""The likelihood leaves out the values above this quantile."""

_WINDOW = 120
"""The errors' scale is that of so many around. A price is volatile when it is low, which calls for no shift."""

_FEWEST = 10
"""Fewer values cannot tell one shift from another."""


def _log_likelihood(values: Floats, transform: "Transform") -> float:
    """That of an AR(2) with Laplace errors on the transformed scale, with the Jacobian (Box and Cox, 1964)."""
    mapped = transform.forward(values)
    design = np.column_stack([np.ones(len(mapped) - 2), mapped[1:-1], mapped[:-2]])
    # One outbreak would otherwise decide.
    usual = np.maximum(values[2:], values[1:-1]) <= np.quantile(values, _USUAL_SHARE)
    errors = (mapped[2:] - design @ np.linalg.lstsq(design[usual], mapped[2:][usual])[0])[usual]
    scales = uniform_filter1d(np.abs(errors), min(_WINDOW, 2 * len(errors))) + 1e-9
    return float(-(np.log(scales * transform.slope(values[2:][usual])) + np.abs(errors) / scales).sum())


@dataclass(frozen=True)
class Transform:
    """y = (g(x + shift) − centre) / unit. g is the identity, or the logarithm in `log_range` and its tangent outside.

    The shift suits a series whose noise does not vanish with its level. The tangent below lets any value pass, and the
    one above keeps a few paths from owning the mean.
    """

    log_range: tuple[float, float] | None = None
    shift: float = 0.0
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Floats, log: bool) -> "Transform":
        observed = values[~np.isnan(values)]
        plain = cls._logarithm(observed) if log else cls()
        mapped = plain.forward(observed)
        return replace(plain, centre=float(np.median(mapped)), unit=robust_scale(mapped) or 1.0)

    @classmethod
    def _logarithm(cls, values: Floats) -> "Transform":
        positive = values[values > 0]
        low, middle = np.quantile(positive, [0.05, 0.5]).tolist()
        record = float(values.max())
        ceiling = _HEADROOM * record * record / max(float(values[: len(values) // 2 + 1].max()), middle)
        # A zero must not lie far below the other values, and rounding residue must not set the range.
        least = max(low / (2 if values.min() == 0 else 5), middle / 1000)
        each = [cls((max(least, shift / 2), ceiling + shift), shift) for shift in (middle * share for share in _SHIFTS)]
        if len(positive) < _FEWEST:
            return each[0]
        likelihoods = [_log_likelihood(positive, transform) for transform in each]
        likelihoods[0] += _LEAST_GAIN + _LEAST_GAIN_A_VALUE * len(positive)
        return each[int(np.argmax(likelihoods))]

    def forward(self, x: Floats) -> Floats:
        if self.log_range:
            inside = (x + self.shift).clip(*self.log_range)
            x = np.log(inside) + ((x + self.shift) / inside - 1)
        return (x - self.centre) / self.unit

    def inverse(self, y: Floats) -> Floats:
        mapped = self.centre + self.unit * y
        if not self.log_range:
            return mapped
        inside = mapped.clip(math.log(self.log_range[0]), math.log(self.log_range[1]))
        return np.exp(inside) * (1 + (mapped - inside)) - self.shift

    def slope(self, x: Floats) -> Floats:
        """dx/dy at x."""
        return self.unit * ((x + self.shift).clip(*self.log_range) if self.log_range else np.ones(np.shape(x)))
