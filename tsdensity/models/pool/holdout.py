"""Forecasts by a pool's members of values that they were fitted without."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.quantile_table import LEVELS, SCORES, QuantileTable
from tsdensity.kde.transitions import subsample
from tsdensity.models.mean import DRAWS
from tsdensity.models.protocol.bands import wide_bands
from tsdensity.models.protocol.estimated import estimate_member
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import first_row
from tsdensity.series.history import History

JUDGED_LEVELS = LEVELS[np.isin(SCORES, (-1.625, -1, -0.5, 0, 0.5, 1, 1.625))]
"""From 5% to 95%. Their mean pinball loss stands for the CRPS."""

_HELD_OUT_SHARE, _MOST_HELD_OUT, _CYCLES_HELD_OUT, _FEWEST_VALUES = 0.35, 1500, 14, 6
"""The latest share of the sample is held out, up to this many values or, if they are more, this many short cycles."""

_ONE_STEP_ORIGINS, _MOST_ORIGINS, _FEWEST_ORIGINS, _STEPS_A_BAND = 300, 16, 8, 12
"""Forecasts of several steps start from few origins, since close ones say the same, and are judged at some steps."""


class Trial(NamedTuple):
    """Quantiles (members, cases, `JUDGED_LEVELS`), NaN for a member that took no part; and each case's facts."""

    quantiles: Floats
    outcomes: Floats
    origins: Ints
    steps: Ints


def first_held_out(history: History) -> int | None:
    """The row after the last value that is not held out, or None if the sample is too short to spare any."""
    first = first_row(history.values)
    observed = first + np.flatnonzero(~np.isnan(history.values[first:]))
    if len(observed) < _FEWEST_VALUES:
        return None
    most = max(_MOST_HELD_OUT, _CYCLES_HELD_OUT * len(next(wide_bands(history.calendar))))
    return int(observed[-1 - min(int(_HELD_OUT_SHARE * len(observed)), most)]) + 1


def early_part(series: Prepared) -> Prepared | None:
    """The sample without its latest values, if that leaves something to estimate."""
    if not (stop := first_held_out(series.history)) or (early := series.history.window(0, stop)).is_constant:
        return None
    support = replace(series.sample_support, seen=stop)
    return Prepared(early, support, shared=series.shared.get("holdout", {}), is_holdout=True)


def fit_all(models: Sequence[Any], early: Prepared, whole: History) -> tuple[Prepared, list[Forecaster | None]]:
    """The `whole` series, and the members at its end. None stands for one that its `early` part is too short for."""
    members: list[Forecaster | None] = [None] * len(models)
    with held_warnings():
        for number, model in enumerate(models):
            with suppress(InputError):
                members[number] = estimate_member(model, early)
        series = early.along(whole)
        return series, [member.moved(series) if member and member.can_go_back else member for member in members]


def trial(
    members: Sequence[Forecaster | None], series: Prepared, first_origin: int, first_target: int, band: range
) -> Trial:
    """Of the values from the row `first_target` on, at steps in the band, from origins no earlier than the first."""
    history = series.history
    origins = np.arange(max(first_origin, first_target - band[-1]), len(history) - band[0])
    origins = origins[~np.isnan(history.values[origins])]
    wanted = np.clip(len(origins) // band[0], _FEWEST_ORIGINS, _MOST_ORIGINS) if band[0] > 1 else _ONE_STEP_ORIGINS
    origins = origins[subsample(len(origins), wanted)]
    # Each origin has other steps, so that together they meet every point of a cycle.
    count = min(len(band), _STEPS_A_BAND)
    steps = band[0] + ((np.arange(count) + (origins[:, None] * 0.618) % 1) * len(band) / count).astype(int).ravel()
    origins = origins.repeat(count)
    outcomes = np.append(history.values, np.nan)[np.minimum(origins + steps, len(history))]
    kept = ~np.isnan(outcomes) & (origins + steps >= first_target) & history.has_known(origins, steps)
    origins, steps = origins[kept], steps[kept]
    quantiles = np.full((len(members), len(origins), len(JUDGED_LEVELS)), np.nan)
    if judged := {k: member for k, member in enumerate(members) if member and kept.any()}:
        with held_warnings():
            table = QuantileTable.joined([member.tables(series, origins, steps, DRAWS) for member in judged.values()])
        found = series.quantiles(table, np.tile(origins, len(judged)), JUDGED_LEVELS[None])
        quantiles[list(judged)] = found.reshape(len(judged), len(origins), -1)
    return Trial(quantiles, outcomes[kept], origins, steps)
