"""The scale on which a member works: the series' own or a logarithmic one, standardised either way."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import robust_scale

_HEADROOM = 2
"""The logarithm holds up to this many times the record, times the record's growth in the sample's later half."""


@dataclass(frozen=True)
class Transform:
    """y = (g(x) − centre) / unit. With `log_range` g is the logarithm inside it and its tangent outside; else g(x) = x.

    The tangent below lets zeros and negative values pass. The one above keeps a few paths from owning the mean.
    """

    log_range: tuple[float, float] | None = None
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Floats, log: bool) -> "Transform":
        observed, log_range = values[~np.isnan(values)], None
        if log:
            low, middle = np.quantile(observed[observed > 0], [0.05, 0.5])
            record, early = observed.max(), max(observed[: len(observed) // 2 + 1].max(), middle)
            # A zero must not lie far below the other values, and rounding residue must not set the range.
            least = max(low / (2 if observed.min() == 0 else 5), middle / 1000)
            log_range = float(least), float(_HEADROOM * record * record / early)
        mapped = cls(log_range).forward(observed)
        return cls(log_range, float(np.median(mapped)), robust_scale(mapped) or 1.0)

    def forward(self, x: Floats) -> Floats:
        if self.log_range:
            inside = np.clip(x, *self.log_range)
            x = np.log(inside) + (x / inside - 1)
        return (x - self.centre) / self.unit

    def inverse(self, y: Floats) -> Floats:
        mapped = self.centre + self.unit * y
        if not self.log_range:
            return mapped
        inside = np.clip(mapped, *np.log(self.log_range))
        return np.exp(inside) * (1 + (mapped - inside))

    def slope(self, x: Floats) -> Floats:
        """dx/dy at x."""
        return self.unit * (np.clip(x, *self.log_range) if self.log_range else np.ones(np.shape(x)))
