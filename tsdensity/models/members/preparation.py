"""What members on one scale have in common: the transform, the effects on the centre and the spread, and the events."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.memo import shared
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.transitions import rounding_step
from tsdensity.models.base import check_within
from tsdensity.models.effects.choice import centre_terms, day_keys, spread_terms
from tsdensity.models.effects.estimation import estimate_effects
from tsdensity.models.effects.special_days import SpecialDays
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps
from tsdensity.models.effects.whitening import local_sizes, student_weights
from tsdensity.models.mean import MeanSample
from tsdensity.models.members.events import Event, EventReader, Reading
from tsdensity.models.members.support import Atom, Support, leading_zeros
from tsdensity.models.members.transform import Transform
from tsdensity.models.regressors import Regressors
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays

LATEST = 20_000
"""Filters start at most this many rows before the sample's end. More would cost time and change little."""

LEAST_VALUES = 3
_LONGEST_MOVING_SEASON = 700
"""Each path keeps a whole moving season in memory. This allows a week of quarter hours."""

_WEIGHT_OF_AN_ATOM = 0.02
"""The mean is for the values off a point mass. This much keeps it in range where there are none, as at night."""

_SIZE_OFFSET = 0.05
"""In local standard deviations: what is added to an innovation's size before its logarithm is taken."""


class Setting(NamedTuple):
    """What a user may say of a series. `seasons` is None if the data are to say."""

    log: bool
    seasons: tuple[float, ...] | None
    bounds: Bounds
    holidays: Holidays


class Outlook(NamedTuple):
    """For some steps: the effect on the centre, the factor on the scale, and the s.d. of a special day's own error."""

    effect: Floats
    factor: Floats
    passing_sd: Floats


@dataclass(frozen=True, eq=False)
class Preparation:
    """Estimates that turn a history into the series that the filters see, from the row `first` on.

    Attributes:
        size: The effective number of coefficients in the centre's effects.
        special_day_sd: The s.d. of a special day's effect about its estimate, which the days after it do not share.
        special_day_gain: The share of a special day's surprise that they do share.
    """

    first: int
    transform: Transform
    support: Support
    rounding: float
    centre: Effects
    spread: Effects
    size: float
    special_day_sd: float
    special_day_gain: float
    events: EventReader
    exog: Regressors
    known: Regressors

    @property
    def seasons(self) -> tuple[float, ...]:
        return tuple(term.period for term in self.centre.terms if isinstance(term, Cycle))

    def trusted(self, first: int, count: int) -> Floats:
        """For some columns of the known regressors and then `exog`, how far any effect of theirs is trusted."""
        trust = np.zeros(count)
        for term in (*self.centre.terms, *self.spread.terms):
            if isinstance(term, Curve) and 0 <= term.column - first < count:
                trust[term.column - first] = max(trust[term.column - first], term.trusted)
        return trust

    def is_special(self, steps: Steps) -> Bools:
        special = [
            term.indicators(steps)
            for term in self.centre.terms
            if isinstance(term, SpecialDays) and steps.times is not None
        ]
        return special[0].any(axis=1) if special else np.zeros(len(steps.positions), bool)

    def outlook(self, steps: Steps) -> Outlook:
        """All but the effect of `exog` on the scale, which can differ from path to path."""
        count = steps.known.shape[1]
        spread = self.spread.only([term for term in self.spread.terms if getattr(term, "column", -1) < count])
        factor = np.exp(spread.at(steps)) * self.known.widening(steps.known, self.trusted(0, count))
        return Outlook(self.centre.at(steps), factor, self.special_day_sd * self.is_special(steps))

    def exog_factor(self, exog: Floats, trusted_in_mean: Floats | float) -> Floats:
        """The factor on the scale of the value after each row."""
        first, logs = len(self.known.centres), np.zeros(len(exog))
        for term, slopes in zip(self.spread.terms, self.spread.coefficients, strict=True):
            if isinstance(term, Curve) and term.column >= first:
                logs += term.at(exog[:, term.column - first]) @ slopes
        return np.exp(logs) * self.exog.widening(exog, np.maximum(self.trusted(first, exog.shape[1]), trusted_in_mean))


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A history's rows from a preparation's `first` on, as they read at the last of them.

    `values` are on the member's scale, without effects and events. The `outlook` has one more row.
    """

    values: Floats
    in_atom: Bools
    reading: Reading
    outlook: Outlook
    exog: Floats
    support: Support


@shared
def outlook_of(history: History, preparation: Preparation, ahead: int) -> Outlook:
    """From the preparation's first row to so many steps after the history."""
    if ahead <= 1:
        return preparation.outlook(Steps.of(history, preparation.first, len(history) + 1))
    later = preparation.outlook(Steps.of(history, len(history), len(history) + ahead))
    return Outlook(
        *(np.append(old[:-1], new) for old, new in zip(outlook_of(history, preparation, 1), later, strict=True))
    )


def _without_effects(history: History, preparation: Preparation) -> tuple[Floats, Bools]:
    """The values on the member's scale less their effects, and which of them are in the point mass."""
    raw, outlook = history.values[preparation.first :], outlook_of(history, preparation, 1)
    values, gain = preparation.transform.forward(raw) - outlook.effect[:-1], preparation.special_day_gain
    for row in np.flatnonzero(outlook.passing_sd[1:-1]) + 1:
        if not np.isnan(values[row - 1]):
            values[row] = values[row - 1] + gain * (values[row] - values[row - 1])
    return values, preparation.support.in_atom(raw)


def _readable(values: Floats, in_atom: Bools, support: Support) -> Floats:
    """What events are looked for in. A series that moves in steps is all jumps, so it has none."""
    return np.where(in_atom | (support.atom == Atom.UNCHANGED), np.nan, values)


@shared
def adjusted(history: History, preparation: Preparation, stop: int) -> Adjusted:
    """The rows before `stop`."""
    count = stop - preparation.first
    values, in_atom = (column[:count] for column in _without_effects(history, preparation))
    reading = preparation.events.read(_readable(values, in_atom, preparation.support))
    cleaned = np.where(reading.events > 0, reading.cleaned, values - reading.offsets)
    outlook = Outlook(*(column[: count + 1] for column in outlook_of(history, preparation, 1)))
    support = preparation.support.after(history.values[preparation.first : stop])
    return Adjusted(cleaned, in_atom, reading, outlook, history.exog[preparation.first : stop], support)


def epochs(history: History, preparation: Preparation, origins: Ints) -> list[Ints]:
    """Row numbers of `origins`, in groups within which the past reads the same, so that one run of a filter serves."""
    order = np.argsort(origins, kind="stable")
    if len(origins) == 1:
        return [order]
    return [
        rows for rows in np.split(order, _revisions(history, preparation, tuple(origins[order].tolist()))) if len(rows)
    ]


@shared
def _revisions(history: History, preparation: Preparation, origins: tuple[int, ...]) -> list[int]:
    rows, support = np.array(origins) - preparation.first, preparation.support
    by_events = preparation.events.revisions(_readable(*_without_effects(history, preparation), support), rows)
    return sorted({*by_events, *support.revisions(history.values[preparation.first :], rows)})


def first_row(values: Floats) -> int:
    """Where estimation starts: at a launch, or `LATEST` rows before the end."""
    first = max(leading_zeros(values), len(values) - LATEST)
    first += int(np.argmax(~np.isnan(values[first:])))
    is_enough = np.count_nonzero(~np.isnan(np.diff(values[first:]))) >= LEAST_VALUES - 1
    return first if is_enough and np.nanmin(values[first:]) < np.nanmax(values[first:]) else 0


@shared
def prepare(history: History, setting: Setting) -> tuple[Preparation, MeanSample]:
    """The preparation, and the sample that it gives to a model of the mean."""
    check_within(setting.bounds, history.values, history.index)
    first = first_row(history.values)
    raw, steps = history.values[first:], Steps.of(history, first, len(history))
    if (transitions := np.count_nonzero(~np.isnan(np.diff(raw)))) < LEAST_VALUES - 1:
        raise InputError(
            f"The series is too short: it gives {transitions} transition(s) between neighbouring values and this "
            f"model needs {LEAST_VALUES - 1}. Give a longer series."
        )
    transform, support = Transform.of(raw, setting.log), Support.of(history.values, first, setting.bounds)
    values, in_atom, sticky = transform.forward(raw), support.in_atom(raw), support.atom == Atom.UNCHANGED

    # Effects come before events, or a December peak would be a one-off value; and again after, or a typo would hide them.
    terms = [] if sticky else centre_terms(history, steps, values, setting.seasons)
    days = None if sticky else day_keys(steps, setting.seasons, setting.holidays)
    centre = estimate_effects(values, steps, terms, days)
    readable = _readable(values - centre.effects.at(steps), in_atom, support)
    reading = (events := EventReader.of(readable)).read(readable)
    if reading.events.any():
        without = np.where(np.isin(reading.events, (Event.ONE_OFF, Event.UNSETTLED)), np.nan, values - reading.offsets)
        terms = centre_terms(history, steps, without, setting.seasons)
        centre = estimate_effects(without, steps, terms, days)
        events = EventReader.of(_readable(values - centre.effects.at(steps), in_atom, support))

    known = Regressors.of(np.where([levels is None for levels in history.known_levels], steps.known, np.nan))
    step, exog = rounding_step(raw[~np.isnan(raw)]), Regressors.of(history.exog[first:])
    draft = Preparation(
        first, transform, support, step, centre.effects, Effects(), centre.size, 0.0, 1.0, events, exog, known
    )
    innovations, seen = centre.innovations, ~np.isnan(centre.innovations)
    sizes = np.full(len(raw), np.inf)
    sizes[seen] = local_sizes(innovations[seen])
    if (special := draft.is_special(steps) & seen).any() and (usual := seen & ~special).any():
        # Residuals on special days are too small by the share of them that went into the estimates.
        fitted = min(len(draft.centre.coefficients[-1]) / special.sum(), 0.5)
        inside, outside = (
            np.mean(innovations[special] ** 2) * (1 + fitted) / (1 - fitted),
            np.mean(innovations[usual] ** 2),
        )
        draft = replace(
            draft,
            special_day_sd=float(np.sqrt(max(inside - outside, 0))),
            special_day_gain=float(outside / max(inside, outside, 1e-300)),
        )
    log_sizes = np.log(np.abs(np.where(in_atom | special, np.nan, innovations)) + _SIZE_OFFSET * sizes)
    before = np.vstack([np.full((1, history.exog.shape[1]), np.nan), history.exog[first:-1]])
    with_exog = steps._replace(known=np.hstack([steps.known, before]))
    if (terms := spread_terms(history, with_exog, terms)) and not np.isnan(log_sizes).all():
        draft = replace(draft, spread=estimate_effects(log_sizes, with_exog, terms).effects)
    return draft, _mean_sample(history, draft, np.nan_to_num(innovations / sizes), sizes)


def _mean_sample(history: History, preparation: Preparation, standardised: Floats, sizes: Floats) -> MeanSample:
    series = adjusted(history, preparation, len(history))
    counts = np.where(series.in_atom, _WEIGHT_OF_AN_ATOM, 1) * ~np.isnan(np.diff(series.values, prepend=np.nan))
    is_usual = series.reading.events == Event.NONE
    factor = series.outlook.factor[:-1]
    precisions = counts * is_usual / (sizes * factor) ** 2
    precisions = precisions if np.count_nonzero(precisions) >= LEAST_VALUES - 1 else counts
    periods = tuple(
        int(p) for p in preparation.seasons if p % 1 == 0 and p <= min(_LONGEST_MOVING_SEASON, len(counts) / 2)
    )
    cycles = {term.period: term.unit for term in preparation.centre.terms if isinstance(term, Cycle)}
    return MeanSample(
        series.values,
        precisions,
        precisions * student_weights(standardised / factor),
        tuple(period for period in periods if cycles[period] != "year"),
        preparation.exog.split(series.exog),
        float(preparation.transform.forward(np.zeros(1))[0]),
    )
