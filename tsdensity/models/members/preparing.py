"""Estimating a `Preparation`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.errors import InputError
from tsdensity._util.memo import shared
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.transitions import rounding_step
from tsdensity.models.base import check_within
from tsdensity.models.effects.choice import centre_terms, day_keys, spread_terms
from tsdensity.models.effects.estimation import Estimate, estimate_effects
from tsdensity.models.effects.kinks import find_kink
from tsdensity.models.effects.terms import Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import local_sizes, student_weights
from tsdensity.models.mean import MeanSample
from tsdensity.models.members.events import Event, EventReader
from tsdensity.models.members.preparation import LEAST_TRANSITIONS, Preparation, adjusted, readable
from tsdensity.models.members.support import Support, leading_zeros, moves_in_steps
from tsdensity.models.members.transform import Transform
from tsdensity.models.regressors import Regressors
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays

LATEST = 20_000
"""Filters start at most this many rows before the sample's end. More would cost time and change little."""

WEIGHT_OF_AN_ATOM = 0.02
"""The mean is for the values off a point mass. This much keeps it in range where there are none, as at night."""

_LONGEST_MOVING_SEASON = 700
"""Each path keeps a whole moving season in memory. This allows a week of quarter hours."""

_SIZE_OFFSET = 0.05
"""In local standard deviations: what is added to an innovation's size before its logarithm is taken."""

_ROUNDING_ERROR = 0.1
"""The same, in rounding steps."""


class Setting(NamedTuple):
    """What a user may say of a series. `seasons` is None if the data are to say."""

    log: bool
    seasons: tuple[float, ...] | None
    bounds: Bounds
    holidays: Holidays


def _transitions(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(np.diff(values))))


def first_row(values: Floats) -> int:
    """Where estimation starts: at a launch, or `LATEST` rows before the end."""
    first = max(leading_zeros(values), len(values) - LATEST)
    first += int(np.argmax(~np.isnan(values[first:])))
    later = values[first:]
    return first if _transitions(later) >= LEAST_TRANSITIONS and np.nanmin(later) < np.nanmax(later) else 0


def _centre(
    history: History, steps: Steps, values: Floats, support: Support, setting: Setting
) -> tuple[list[Term], Estimate, EventReader]:
    """The terms that were tried on the centre, their estimate, and the reader of the events in what they leave.

    Effects come before events, or a December peak would be a one-off value; and again after, or a typo would hide them.
    """
    in_atom = support.in_atom(history.values[steps.positions])
    is_stepped = moves_in_steps(history.values[steps.positions])
    days = None if is_stepped else day_keys(steps, setting.seasons, setting.holidays)
    without_events = values
    for _ in range(2):
        terms = [] if is_stepped else centre_terms(history, steps, without_events, setting.seasons)
        estimate = estimate_effects(without_events, steps, terms, days)
        if not support.atom and (kink := find_kink(without_events - estimate.effects.at(steps), steps)):
            estimate = estimate_effects(without_events, steps, [*terms, kink], days)
        left = readable(values - estimate.effects.at(steps), in_atom, support)
        reader = EventReader.of(left, estimate.size)
        reading = reader.read(left)
        if not reading.events.any():
            break
        is_passing = np.isin(reading.events, (Event.ONE_OFF, Event.UNSETTLED))
        without_events = np.where(is_passing, np.nan, values - reading.offsets)
    return terms, estimate, reader


def _with_special_days(draft: Preparation, innovations: Floats, is_special: Bools) -> Preparation:
    """Split the variance on special days into the usual part, which lasts, and their own, which does not."""
    special = innovations[is_special & ~np.isnan(innovations)]
    usual = innovations[~is_special & ~np.isnan(innovations)]
    if not (special.size and usual.size):
        return draft
    # Residuals on special days are too small by the share of them that went into the estimates.
    fitted = min(len(draft.centre.coefficients[-1]) / len(special), 0.5)
    lasting = float(np.mean(usual**2)) + 1e-300
    total = max(float(np.mean(special**2)) * (1 + fitted) / (1 - fitted), lasting)
    return replace(draft, special_day_sd=(total - lasting) ** 0.5, special_day_gain=lasting / total)


def _spread(history: History, steps: Steps, of_centre: list[Term], log_sizes: Floats) -> Effects:
    """Effects on the log of the innovations' sizes. Each row of `exog` is a known regressor of the next step."""
    before = np.vstack([np.full((1, history.exog.shape[1]), np.nan), history.exog[steps.positions[:-1]]])
    steps = steps._replace(known=np.hstack([steps.known, before]))
    terms = spread_terms(history, steps, of_centre)
    return estimate_effects(log_sizes, steps, terms).effects if terms and not np.isnan(log_sizes).all() else Effects()


@shared
def prepare(history: History, setting: Setting) -> tuple[Preparation, MeanSample]:
    """The preparation, and the sample that it gives to a model of the mean."""
    check_within(setting.bounds, history.values, history.index)
    first = first_row(history.values)
    raw = history.values[first:]
    if (count := np.count_nonzero(~np.isnan(raw))) <= LEAST_TRANSITIONS:
        raise InputError(
            f"The series is too short: it has {count} value(s) and this model needs {LEAST_TRANSITIONS + 1}. Give a "
            "longer series."
        )
    steps = Steps.of(history, first, len(history))
    transform = Transform.of(raw, setting.log)
    support = Support.of(history.values, first, setting.bounds)
    terms, centre, reader = _centre(history, steps, transform.forward(raw), support, setting)
    is_numeric = np.array([levels is None for levels in history.known_levels], bool)
    draft = Preparation(
        first=first,
        transform=transform,
        support=support,
        rounding=rounding_step(raw[~np.isnan(raw)]),
        centre=centre.effects,
        spread=Effects(),
        size=centre.size,
        special_day_sd=0.0,
        special_day_gain=1.0,
        events=reader,
        # A row that no value has followed has taught nothing, so it is no part of the past range.
        exog=Regressors.of(history.exog[first:-1][~np.isnan(raw[1:])]),
        known=Regressors.of(np.where(is_numeric, steps.known, np.nan)),
    )
    innovations = centre.innovations
    is_special = draft.is_special(steps)
    sizes = np.full(len(raw), np.inf)
    sizes[~np.isnan(innovations)] = local_sizes(innovations[~np.isnan(innovations)])
    ordinary = np.where(support.in_atom(raw) | is_special, np.nan, innovations)
    # Sizes below the rounding error say nothing of the spread.
    least = np.maximum(_SIZE_OFFSET * sizes, _ROUNDING_ERROR * draft.rounding / np.nanmedian(transform.slope(raw)))
    spread = _spread(history, steps, terms, np.log(np.abs(ordinary) + least))
    preparation = replace(_with_special_days(draft, innovations, is_special), spread=spread)
    return preparation, _mean_sample(history, preparation, np.nan_to_num(innovations / sizes), sizes)


def _mean_sample(history: History, preparation: Preparation, standardised: Floats, sizes: Floats) -> MeanSample:
    series = adjusted(history, preparation, len(history))
    counts = np.where(series.in_atom, WEIGHT_OF_AN_ATOM, 1) * series.is_transition
    factor = series.outlook.factor[:-1]
    precisions = counts * (series.reading.events == Event.NONE) / (sizes * factor) ** 2
    if np.count_nonzero(precisions) < LEAST_TRANSITIONS:
        precisions = counts
    cycles = (term for term in preparation.centre.terms if isinstance(term, Cycle) and term.unit != "year")
    longest = min(_LONGEST_MOVING_SEASON, len(counts) / 2)
    return MeanSample(
        values=series.values,
        precisions=precisions,
        weights=precisions * student_weights(standardised / factor),
        periods=tuple(int(cycle.period) for cycle in cycles if cycle.period % 1 == 0 and cycle.period <= longest),
        exog=preparation.exog.split(series.exog),
        zero=float(preparation.transform.forward(np.zeros(1))[0]),
    )
