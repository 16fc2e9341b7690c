"""Residual quantiles tabulated by state, so that a simulated step costs the same however long the history is."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.kde.residuals.density import ResidualKDE, single
from tsdensity.kde.residuals.sums import farthest_first, nearest
from tsdensity.kde.transitions import Transitions

_MOST_CELLS, _CANDIDATES = 128, 1000
_RADIUS = 0.4
"""In bandwidths. Moving a state this far widens its kernel by a few percent."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Past states that cover the others, and the residual's distribution at each. A state takes the nearest's."""

    inverse_bandwidths: Floats
    centres: Floats
    table: QuantileTable

    @classmethod
    def of(cls, kde: ResidualKDE, past: Transitions, origin: int) -> "Cells":
        """From the transitions that are known at the origin."""
        known = past.take(past.time <= origin)
        candidates, active = known.thinned(_CANDIDATES).z, kde.inverse_bandwidths > 0
        points = single((candidates * kde.inverse_bandwidths)[:, active])
        chosen = farthest_first(points, _MOST_CELLS, _RADIUS)
        table = kde.quantiles(known, candidates[chosen], np.full(len(chosen), origin))
        return cls(kde.inverse_bandwidths[active], np.ascontiguousarray(points[:, chosen]), table)

    def find(self, states: Floats) -> Ints:
        """The cell of each of the states, which are (active variables, paths)."""
        return nearest((states * self.inverse_bandwidths[:, None]).astype(np.float32), self.centres)
