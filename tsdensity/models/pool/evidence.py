"""Forecasts of the latest part of a sample by members that were fitted without it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.quantile_table import LEVELS, SCORES
from tsdensity.kde.transitions import subsample
from tsdensity.models.mean import DRAWS
from tsdensity.models.protocol.estimated import estimate
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import first_row

_JUDGED = np.isin(SCORES, (-1.625, -1, -0.5, 0, 0.5, 1, 1.625))
JUDGED_LEVELS = LEVELS[_JUDGED]
"""From 5% to 95%. Their mean pinball loss stands for the CRPS."""

BANDS = {(2, 3, 4): 4, (6, 9, 12): 12, (16, 22, 30): 120}
"""The steps after the first that are judged together, and how many values must be held out for that. With fewer, the
last band would hold under four independent forecasts, and leave the weights as they were at twice the cost."""

_FARTHEST = max(max(BANDS))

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


def gather(models: Sequence[Any], series: Prepared) -> tuple[list[Trial], list[int]]:
    """A trial for each band of steps that the sample is long enough for, and the numbers of the members in them.

    A member that cannot be fitted to the earlier part takes no part.
    """
    history, support = series.history, series.support
    first = first_row(history.values)
    observed = first + np.flatnonzero(~np.isnan(history.values[first:]))
    if len(observed) < _FEWEST_VALUES:
        return [], []
    origins = observed[-1 - min(int(_HELD_OUT_SHARE * len(observed)), _MOST_HELD_OUT) : -1]
    seen = history.window(0, origins[0] + 1)
    if seen.is_constant:
        return [], []
    early = Prepared(seen, replace(support, seen=len(seen)))
    members = {}
    with held_warnings():
        for number, model in enumerate(models):
            with suppress(InputError):
                members[number] = estimate(model, early)
        if not members:
            return [], []
        later = early.along(history)
        # A point mass is pooled on its own, so the quantiles are judged on the values that are not in it.
        outcomes = np.append(
            np.where(support.in_atom(history.values), np.nan, history.values), np.full(_FARTHEST, np.nan)
        )

        def trial(starts: Ints, steps: Sequence[int]) -> Trial:
            ahead, starts = (table.ravel() for table in np.meshgrid(steps, starts))
            kept = ~np.isnan(outcomes[starts + ahead]) & history.has_known(starts, ahead)
            starts, ahead = starts[kept], ahead[kept]
            quantiles = np.empty((len(members), len(starts), len(JUDGED_LEVELS)))
            for table, member in zip(quantiles, members.values() if kept.any() else (), strict=False):
                table[:] = member.tables(later, starts, ahead, DRAWS).quantiles[:, _JUDGED]
            return Trial(
                quantiles, outcomes[starts + ahead], starts, (len(history) - starts) / (len(history) - first), ahead
            )

        trials = [trial(origins[subsample(len(origins), _ONE_STEP_ORIGINS)], [1])]
        if bands := [band for band, fewest in BANDS.items() if len(origins) >= fewest] * (not support.atom):
            are_quick = all(member.drives_own_paths for member in members.values())
            far = origins[: 1 - bands[0][0]]
            count = min(max(are_quick * len(origins) // _ORIGINS_APART, _FEW_ORIGINS), _MOST_ORIGINS)
            whole = trial(far[subsample(len(far), count)], [step for band in bands for step in band])
            for rows in (np.isin(whole.steps, band) for band in bands):
                trials.append(
                    Trial(
                        whole.quantiles[:, rows],
                        whole.outcomes[rows],
                        whole.origins[rows],
                        whole.ages[rows],
                        whole.steps[rows],
                    )
                )
    return trials, list(members)
