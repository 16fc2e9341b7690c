"""What the members on one scale have in common: the transform, the effects and the reader of events."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, row_products
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.kde.transitions import rounding_step
from tsdensity.models.effects.choice import centre_terms, day_keys, spread_terms
from tsdensity.models.effects.estimation import EffectsEstimate, estimate_effects
from tsdensity.models.effects.kinks import Kink, find_kink
from tsdensity.models.effects.regressors import Regressors
from tsdensity.models.effects.special_days import SpecialDays
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import local_sizes
from tsdensity.models.location_scale.events import Event, EventReader
from tsdensity.models.location_scale.transform import Transform
from tsdensity.models.protocol.estimated import Setting
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import LEAST_TRANSITIONS, Atom, Support, first_row, moves_in_steps
from tsdensity.series.history import History

_SIZE_OFFSET = 0.05
"""In local standard deviations: what is added to an innovation's size before its logarithm is taken."""

_ROUNDING_ERROR = 0.1
"""The same, in rounding steps."""


class Outlook(NamedTuple):
    """For some steps: the effect on the centre, the factor on the scale, and the s.d. of a special day's own error."""

    effect: Floats
    factor: Floats
    passing_sd: Floats


@storable
@dataclass(frozen=True, eq=False)
class Preparation:
    """Estimates that turn a history into the series that the filters see, from the row `first` on.

    Attributes:
        holds_gaps: Whether gaps leave too few transitions, so that the last value is held across each gap.
        size: The effective number of coefficients in the centre's effects.
        special_day_sd: The s.d. of a special day's effect about its estimate, which the days after it do not share.
        special_day_gain: The share of a special day's surprise that they do share.
    """

    first: int
    transform: Transform
    setting: Setting
    holds_gaps: bool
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

    @property
    def kink(self) -> tuple[int, float] | None:
        """The row at which the slope changed, and by how much."""
        found = zip(self.centre.terms, self.centre.coefficients, strict=True)
        return next(((term.start, slopes.item()) for term, slopes in found if isinstance(term, Kink)), None)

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
        return special[0].sum(axis=1) > 0 if special else np.zeros(len(steps.positions), bool)

    def outlook(self, steps: Steps) -> Outlook:
        """All but the effect of `exog` on the scale, which can differ from path to path."""
        count = steps.known.shape[1]
        spread = self.spread.only([term for term in self.spread.terms if getattr(term, "column", -1) < count])
        factor = np.exp(spread.at(steps)) * self.known.widening(steps.known, self.trusted(0, count))
        return Outlook(self.centre.at(steps), factor, self.special_day_sd * self.is_special(steps))

    def exog_factor(self, exog: Floats, trusted_in_mean: Floats | float) -> Floats:
        """The factor on the scale of the value after each row."""
        first = len(self.known.centres)
        logs = np.zeros(len(exog))
        for term, slopes in zip(self.spread.terms, self.spread.coefficients, strict=True):
            if isinstance(term, Curve) and term.column >= first:
                logs += row_products(term.at(exog[:, term.column - first]), slopes)
        return np.exp(logs) * self.exog.widening(exog, np.maximum(self.trusted(first, exog.shape[1]), trusted_in_mean))


def readable(values: Floats, in_atom: Bools, support: Support) -> Floats:
    """The values in which events are sought: those off the point mass, and none in a series of steps."""
    return np.where(in_atom | (support.atom == Atom.UNCHANGED), np.nan, values)


def _centre(
    history: History, steps: Steps, values: Floats, support: Support, setting: Setting
) -> tuple[list[Term], EffectsEstimate, EventReader]:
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


def estimate_preparation(series: Prepared, setting: Setting) -> tuple[Preparation, Floats, Floats]:
    """The preparation; and for its rows, a rough filter's innovations and their local standard deviations."""
    history, support = series.history, series.support
    first = first_row(history.values)
    raw = history.values[first:]
    if (count := np.count_nonzero(~np.isnan(raw))) <= LEAST_TRANSITIONS:
        raise InputError(
            f"The series is too short: it has {count} value(s) and this model needs {LEAST_TRANSITIONS + 1}. Give a "
            "longer series."
        )
    steps = Steps.of(history, first, len(history))
    transform = Transform.of(raw, setting.log)
    terms, centre, reader = _centre(history, steps, transform.forward(raw), support, setting)
    is_numeric = np.array([levels is None for levels in history.known_levels], bool)
    draft = Preparation(
        first=first,
        transform=transform,
        setting=setting,
        holds_gaps=bool(np.count_nonzero(~np.isnan(np.diff(raw))) < LEAST_TRANSITIONS),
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
    return replace(_with_special_days(draft, innovations, is_special), spread=spread), innovations, sizes
