"""Residual quantiles tabulated by state, so that a simulated step costs the same however long the history is."""

from dataclasses import dataclass, replace

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.kde.residuals.density import MOST_TRANSITIONS, ResidualKDE, single
from tsdensity.kde.residuals.sums import farthest_first, nearest
from tsdensity.kde.transitions import Transitions

_MOST_CELLS, _CANDIDATES = 128, 1000
_RADIUS = 0.4
"""In bandwidths. Moving a state this far widens its kernel by a few percent."""

_SLOW_LAGS = (7, 17)
"""A variable is slow if its autocorrelation is above a half at both, which no short cycle's is."""


def _is_slow(states: Floats) -> Bools:
    deviations = states - states.mean(axis=0)
    products = [(deviations[lag:] * deviations[: max(len(states) - lag, 0)]).sum(axis=0) for lag in _SLOW_LAGS]
    return np.min(products, axis=0) > (deviations**2).sum(axis=0) / 2


@dataclass(frozen=True, eq=False)
class Cells:
    """Past states that cover the others, and the residual's distribution at each. A state takes the nearest's."""

    inverse_bandwidths: Floats
    centres: Floats
    quantiles: Floats

    @classmethod
    def of(cls, kde: ResidualKDE, past: Transitions, origin: int, centred: bool = False) -> "Cells":
        """From the transitions that are known at the origin.

        If `centred`, each cell loses the mean that it owes to age and to slowly moving variables. That mean is mostly
        chance, and along a path it would add up to a drift.
        """
        known = past.take(slice(np.searchsorted(past.time, origin, side="right"))).take(slice(-MOST_TRANSITIONS, None))
        candidates = known.thinned(_CANDIDATES).z if len(known) else np.zeros((1, past.z.shape[1]))
        active = kde.inverse_bandwidths > 0
        points = single((candidates * kde.inverse_bandwidths)[:, active])
        chosen = farthest_first(points, _MOST_CELLS, _RADIUS)
        states = candidates[chosen]
        origins = np.full(len(chosen), origin)
        table = kde.quantiles(known, states, origins)
        if centred and (kde.forgetting or active.any()):
            slow = replace(kde, inverse_bandwidths=kde.inverse_bandwidths * _is_slow(known.z))
            table = table - slow.means(known, states, origins)[:, None]
        return cls(kde.inverse_bandwidths[active], np.ascontiguousarray(points[:, chosen]), table)

    def find(self, states: Floats) -> Ints:
        """The cell of each of the states, which are (active variables, paths)."""
        return nearest((states * self.inverse_bandwidths[:, None]).astype(np.float32), self.centres)
