"""Forecasts of the latest part of a sample by members that were fitted without it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.quantile_table import LEVELS, SCORES
from tsdensity.kde.transitions import subsample
from tsdensity.models.members.models import Member
from tsdensity.models.members.preparing import first_row
from tsdensity.models.members.support import Support
from tsdensity.models.pool.membership import first_steps, fitted, quantiles_ahead
from tsdensity.series.history import History

_JUDGED = np.isin(SCORES, (-1.625, -1, -0.5, 0, 0.5, 1, 1.625))
JUDGED_LEVELS = LEVELS[_JUDGED]
"""From 5% to 95%. Their mean pinball loss stands for the CRPS."""

BANDS = {(2, 3, 4): 4, (6, 9, 12): 12, (16, 22, 30): 120}
"""The steps after the first that are judged together, and how many values must be held out for that. With fewer, the
last band would hold under four independent forecasts, and leave the weights as they were at twice the cost."""

_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_VALUES = 0.35, 1500, 12
_ONE_STEP_ORIGINS, _MOST_ORIGINS, _FEW_ORIGINS, _ORIGINS_APART = 600, 32, 16, 4
"""Forecasts of several steps start about so far apart: closer ones say the same. A member that is not ours forecasts
from one origin at a time, so a pool with one has few."""


class Trial(NamedTuple):
    """Quantiles (members, cases, levels) and their outcomes; each case's origin, its age in samples, and its step."""

    quantiles: Floats
    outcomes: Floats
    origins: Ints
    ages: Floats
    steps: Ints


def gather(models: Sequence[Any], history: History, support: Support) -> tuple[list[Trial], list[int]]:
    """A trial for each band of steps that the sample is long enough for, and the numbers of the members in them.

    A member that cannot be fitted to the earlier part takes no part.
    """
    first = first_row(history.values)
    observed = first + np.flatnonzero(~np.isnan(history.values[first:]))
    if len(observed) < _FEWEST_VALUES:
        return [], []
    origins = observed[-1 - min(int(_HELD_OUT_SHARE * len(observed)), _MOST_HELD_OUT) : -1]
    seen = history.window(0, origins[0] + 1)
    fits = {}
    with held_warnings():
        for number, model in enumerate(models):
            try:
                fits[number] = fitted(model, seen)
            except InputError:
                continue
        if not fits:
            return [], []
        near = origins[subsample(len(origins), _ONE_STEP_ORIGINS)]
        tables = [first_steps(fit, seen, history, near, support) for fit in fits.values()]
        # A point mass is pooled on its own, so the quantiles are judged on the values that are not in it.
        outcomes = np.where(support.in_atom(history.values), np.nan, history.values)
        trials = [
            _trial(np.array([table.quantiles[None, :, _JUDGED] for table in tables]), outcomes, near, (1,), first)
        ]
        bands = [band for band, fewest in BANDS.items() if len(origins) >= fewest] * (not support.atom)
        if bands:
            are_ours = all(isinstance(models[number], Member) for number in fits)
            far = origins[: 1 - bands[0][0]]
            count = min(max(are_ours * len(origins) // _ORIGINS_APART, _FEW_ORIGINS), _MOST_ORIGINS)
            far = far[subsample(len(far), count)]
            horizon = max(step for step in bands[-1] if step <= len(origins))
            ahead = np.array(
                [quantiles_ahead(fit, seen, history, far, horizon, JUDGED_LEVELS) for fit in fits.values()]
            )
            for band in bands:
                steps = tuple(step for step in band if step <= horizon)
                trials.append(_trial(ahead[:, np.array(steps) - 1], outcomes, far, steps, first))
    return trials, list(fits)


def _trial(quantiles: Floats, values: Floats, origins: Ints, steps: tuple[int, ...], first: int) -> Trial:
    """`quantiles` is (members, steps, origins, levels). Cases with no outcome are dropped."""
    ahead, starts = np.meshgrid(steps, origins, indexing="ij")
    outcomes = np.append(values, np.full(max(steps), np.nan))[starts + ahead]
    kept = ~np.isnan(outcomes)
    return Trial(
        quantiles[:, kept],
        outcomes[kept],
        starts[kept],
        (len(values) - starts[kept]) / (len(values) - first),
        ahead[kept],
    )
