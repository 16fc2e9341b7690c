"""Residual quantiles tabulated by state, so that a simulated step costs the same however long the history is."""

import zlib
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.kde.residuals.density import MOST_TRANSITIONS, ResidualKDE, single
from tsdensity.kde.residuals.sums import farthest_first, nearest
from tsdensity.kde.transitions import Transitions

_MOST_CELLS, _CANDIDATES = 128, 1000
_RADIUS = 0.4
"""In bandwidths. Moving a state this far widens its kernel by a few percent."""

_FOR_ONE_LEFT_OUT = 300
"""Of so many transitions the latest one may be left out, so that a backtest's near origins share their cells."""

_LATEST = WeakKeyDictionary[ResidualKDE, tuple[tuple[bool, int], "Cells"]]()
"""Each estimate's last cells, under a checksum of what they were made from."""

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
        count = int(np.searchsorted(past.time, origin, side="right"))
        count -= count % (1 + min(count, MOST_TRANSITIONS) // _FOR_ONE_LEFT_OUT)
        known = past.take(slice(max(count - MOST_TRANSITIONS, 0), count))
        if count < _FOR_ONE_LEFT_OUT:
            return cls._of_known(kde, known, centred)
        key = centred, zlib.crc32(known.y.tobytes() + known.z.tobytes() + known.time.tobytes())
        if (latest := _LATEST.get(kde)) is None or latest[0] != key:
            latest = _LATEST[kde] = key, cls._of_known(kde, known, centred)
        return latest[1]

    @classmethod
    def _of_known(cls, kde: ResidualKDE, known: Transitions, centred: bool) -> "Cells":
        candidates = known.thinned(_CANDIDATES).z if len(known) else np.zeros((1, known.z.shape[1]))
        active = kde.inverse_bandwidths > 0
        points = single((candidates * kde.inverse_bandwidths)[:, active])
        chosen = farthest_first(points, _MOST_CELLS, _RADIUS)
        states = candidates[chosen]
        origins = np.full(len(chosen), known.time.max(initial=0))
        table = kde.quantiles(known, states, origins)
        if centred and (kde.forgetting or active.any()):
            slow = replace(kde, inverse_bandwidths=kde.inverse_bandwidths * _is_slow(known.z))
            table = table - slow.means(known, states, origins)[:, None]
        return cls(kde.inverse_bandwidths[active], np.ascontiguousarray(points[:, chosen]), table)

    def find(self, states: Floats) -> Ints:
        """The cell of each of the states, which are (active variables, paths)."""
        return nearest(np.multiply(states, self.inverse_bandwidths[:, None], dtype=np.float32), self.centres)
