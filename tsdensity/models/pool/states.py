"""What each kind of member conditions on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.filters.filter import Moment
from tsdensity.models.filters.signals import harmonics

_VARIABLES: dict[str, Callable[[Moment], Floats]] = {
    "lag 1": lambda now: now.recent[0],
    "lag 2": lambda now: now.recent[1],
    "lag 3": lambda now: now.recent[2],
    "last change": lambda now: now.recent[0] - now.recent[1],
    "change before": lambda now: now.recent[1] - now.recent[2],
    "last residual": lambda now: now.residual,
    "volatility": lambda now: np.log(now.scale),
    "prediction": lambda now: now.location,
    "predicted change": lambda now: (now.location - now.recent[0]) / now.scale,
}


class Kind(NamedTuple):
    """Whether the location is taken off the next value, whether the scale varies, and the state's variables."""

    centred: bool
    varying: bool
    variables: tuple[str, ...]


KINDS = {
    "filtered": Kind(True, True, ("last residual", "volatility", "predicted change", "lag 1")),
    "sheared": Kind(True, False, ("lag 1", "lag 2", "last change", "change before", "predicted change")),
    "plain": Kind(False, False, ("lag 1", "lag 2", "lag 3", "last change", "prediction")),
}


def raw_states(kind: Kind, now: Moment, periods: tuple[float, ...]) -> Floats:
    """The kind's variables, the phase of the longest season, and the exogenous columns."""
    phases = [harmonics(now.position + 1, period, 1) for period in periods[-1:]]
    return np.column_stack([*(_VARIABLES[name](now) for name in kind.variables), *phases, now.exog])


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Robust centres and scales of a table's columns."""

    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, table: Floats, least: float = 0.0) -> "Standardiser":
        """A column that varies by no more than `least` is mapped to zero."""
        columns = [column[~np.isnan(column)] for column in table.T]
        columns = [column if column.size else np.zeros(1) for column in columns]
        scales = np.array([robust_scale(column) for column in columns])
        return cls(np.array([np.median(column) for column in columns]), np.where(scales > least, scales, np.inf))

    def __call__(self, table: Floats) -> Floats:
        return (table - self.centres) / self.scales
