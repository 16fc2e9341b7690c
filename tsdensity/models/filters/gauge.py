"""The scale on which a filter works: the series' own or a logarithmic one, standardised either way."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import robust_scale

_LARGEST_EXPONENT = 200


@dataclass(frozen=True)
class Gauge:
    """w = (g(x) − centre) / unit, where g is the identity if `knee` is 0 and else asinh(max(x, 0) / knee).

    That is the logarithm well above the knee, and unlike the logarithm it survives a zero. Below zero it is
    undone linearly.
    """

    knee: float = 0.0
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Floats, log: bool) -> "Gauge":
        observed = values[~np.isnan(values)]
        low, middle = np.quantile(np.abs(observed[observed != 0]), [0.05, 0.5])
        # The second term keeps rounding residue among the zeros from setting the knee.
        knee = float(max(low / 2, middle / 1000)) if log else 0.0
        mapped = cls(knee).forward(observed)
        return cls(knee, float(np.median(mapped)), robust_scale(mapped))

    def forward(self, x: Floats) -> Floats:
        return ((np.arcsinh(np.maximum(x, 0) / self.knee) if self.knee else x) - self.centre) / self.unit

    def back(self, w: Floats) -> tuple[Floats, Floats]:
        """x and dx/dw."""
        mapped = self.centre + self.unit * w
        if not self.knee:
            return mapped, np.broadcast_to(self.unit, mapped.shape)
        bent = np.clip(mapped, 0, _LARGEST_EXPONENT)
        return self.knee * (np.sinh(bent) + np.minimum(mapped, 0)), self.knee * self.unit * np.cosh(bent)
