"""Regressors in standard units, and how far their effects are trusted beyond their past range."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.storable import storable
from tsdensity.kde.transitions import robust_scale

_DOUBTFUL_T = 4
"""An effect of under this many standard errors does not carry on: far out, a chance one would decide the forecast."""

_WIDENING = 0.3
"""A doubtful regressor that is one whole range beyond its past values widens the forecast by about this share."""


def confidence(squared_t: Floats) -> Floats:
    """1 − (4/t)⁴, or 0 if that is negative: the share of an effect that carries on beyond the range."""
    return 1 - (_DOUBTFUL_T**2 / np.maximum(squared_t, _DOUBTFUL_T**2)) ** 2


@storable
@dataclass(frozen=True, eq=False)
class Regressors:
    """For each column, whether its logarithm is taken, and then its median, robust scale and standardised range."""

    logged: Bools
    centres: Floats
    scales: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, table: Floats, log_positive: bool = False) -> "Regressors":
        """A column that never varies gets the scale 1, and so lies beyond its range whenever it does."""
        logged = np.zeros(table.shape[1], bool)
        facts = np.zeros((4, table.shape[1]))
        for number, column in enumerate(table.T):
            values = column[~np.isnan(column)] if not np.isnan(column).all() else np.zeros(1)
            logged[number] = log_positive and values.min() > 0
            values = np.log(values) if logged[number] else values
            centre = np.median(values)
            scale = robust_scale(values) or 1.0
            facts[:, number] = centre, scale, (values.min() - centre) / scale, (values.max() - centre) / scale
        return cls(logged, *facts)

    def standardised(self, table: Floats) -> Floats:
        if self.logged.any():
            # A column that stops being positive counts as a tenth of its least past value.
            least = np.exp(np.where(self.logged, self.centres + self.scales * self.lowest, 0)) / 10
            table = np.where(self.logged, np.log(np.maximum(table, least)), table)
        return (table - self.centres) / self.scales

    def split(self, table: Floats) -> Floats:
        """The standardised columns cut off at their past range, NaN where missing; then what was cut off."""
        standard = self.standardised(table)
        inside = np.clip(standard, self.lowest, self.highest)
        return np.concatenate([inside, np.nan_to_num(standard - inside)], axis=-1)

    def excess(self, table: Floats) -> Floats:
        """How far each value lies beyond its column's past range, in ranges."""
        return np.abs(self.split(table)[..., len(self.centres) :]) / np.maximum(self.highest - self.lowest, 1)

    def widening(self, table: Floats, trusted: Floats | float) -> Floats:
        """For each row, the factor on a forecast's scale for the doubtful regressors that are out of range."""
        return 1 + _WIDENING * ((1 - trusted) * np.arcsinh(self.excess(table))).max(axis=-1, initial=0)
