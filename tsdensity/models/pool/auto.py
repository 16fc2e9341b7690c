"""`AutoDensity`: the default pool, and which members a series gets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.base import Fit
from tsdensity.models.members import models as members
from tsdensity.models.members.preparation import first_row
from tsdensity.models.members.specification import Specification
from tsdensity.models.members.support import Atom, Support
from tsdensity.models.pool.models import estimate_pool
from tsdensity.series.history import History

_FEWEST_FOR_STATES, _FEWEST_FOR_LINES = 60, 100
"""Transitions. With fewer, a member that leans on the state can learn too little of it."""

_WANDERING = 0.3
"""Where changes are this small beside the level's spread, a member that cannot extrapolate is of no use."""

_LOG_WORTHY = 1.5
"""Below this ratio of the largest value to the smallest, the log scale is nearly the plain one."""


def _members(values, bounds):
    observed, transitions = values[~np.isnan(values)], np.count_nonzero(~np.isnan(np.diff(values)))
    atom = Support.of(values, 0, bounds).atom
    scales = (False, True) if observed.min() >= 0 and observed.max() > _LOG_WORTHY * observed.min() else (False,)
    wanders = robust_scale(np.diff(observed)) < _WANDERING * robust_scale(observed)
    found = []
    for log in scales:
        found += [
            members.FilteredDensity(log=log),
            members.LevelDensity(log=log),
            members.TrendDensity(log=log),
            members.RandomWalkDensity(log=log),
        ]
        if transitions >= _FEWEST_FOR_STATES:
            found += [members.ShearedDensity(log=log)] + [members.PlainDensity(log=log)] * (not wanders)
        if transitions >= _FEWEST_FOR_LINES and not wanders:
            found += [members.LocalLinearDensity(log=log)]
    if atom == Atom.UNCHANGED and np.mean(np.diff(observed) == 0) > 0.5:
        found = [members.RandomWalkDensity(drift=False)]
    return found


@dataclass(frozen=True, kw_only=True)
class AutoDensity(Specification):
    mean: Literal["auto", "zero", "constant"] = "auto"

    def _fit(self, history: History) -> Fit:
        found = _members(history.values[first_row(history.values) :], Bounds.parse(self.bounds))
        return estimate_pool(self, history, found, np.ones(len(found)))
