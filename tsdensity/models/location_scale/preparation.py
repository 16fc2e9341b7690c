"""What the members on one scale have in common: the transform, the effects and the reader of events."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints, row_products
from tsdensity._util.errors import InputError
from tsdensity._util.order import median
from tsdensity._util.storable import storable
from tsdensity.kde.transitions import rounding_step
from tsdensity.models.effects.choice import centre_terms, day_keys, spread_terms
from tsdensity.models.effects.estimation import EffectsEstimate, estimate_effects
from tsdensity.models.effects.kinks import Kink, find_kink
from tsdensity.models.effects.regressors import Regressors
from tsdensity.models.effects.special_days import DayKeys, SpecialDays
from tsdensity.models.effects.terms import CategoryEffects, Curve, Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import local_sizes
from tsdensity.models.location_scale.events import Event, EventReader, Spike
from tsdensity.models.location_scale.occurrence import UNOBSERVED
from tsdensity.models.location_scale.transform import Transform
from tsdensity.models.protocol.estimated import LEAST_CYCLES, Setting
from tsdensity.models.protocol.prepared import RECENT, Prepared
from tsdensity.models.protocol.support import Support
from tsdensity.series.calendars.base import DAY
from tsdensity.series.history import History

_LEAST_TRANSITIONS = 2

_SIZE_OFFSET = 0.05
"""In local standard deviations: what is added to an innovation's size before its logarithm is taken."""

_ROUNDING_ERROR = 0.1
"""The same, in rounding steps."""


class Outlook(NamedTuple):
    """What the calendar and the known regressors say of some steps.

    Attributes:
        effect, factor: The effect on the centre, and the factor on the scale.
        effect_sd: The standard deviation of the effect's error, on a special day or where a regressor is missing. The
            steps after it do not share that error.
        occurrence: The effect on each point mass's probability, a column each.
    """

    effect: Floats
    factor: Floats
    effect_sd: Floats
    occurrence: Floats


@storable
@dataclass(frozen=True, eq=False)
class Preparation:
    """Estimates that turn a history into the series that the filters see, from the row `first` on.

    Attributes:
        holds_gaps: Whether gaps leave too few transitions, so that the last value is held across each gap.
        size: The effective number of coefficients in the centre's effects.
        skips_atoms: Whether the filters pass over the values in a point mass. They do unless too few others are left.
        occurrence, atom_shares: The effects on each point mass's indicator, and its share of the sample.
        innovation_sd: The standard deviation of an ordinary innovation.
        special_day_sd: That of a special day's effect about its estimate.
        missing_effects: The mean and the standard deviation that a hole in each known regressor adds.
    """

    first: int
    transform: Transform
    setting: Setting
    holds_gaps: bool
    rounding: float
    centre: Effects
    spread: Effects
    size: float
    skips_atoms: bool
    occurrence: tuple[Effects, ...]
    atom_shares: Floats
    innovation_sd: float
    special_day_sd: float
    missing_effects: Floats
    events: EventReader
    exog: Regressors
    known: Regressors
    spike: Spike | None = None

    def values(self, history: History) -> Floats:
        return _tamed(history.values[self.first :], self.spike)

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
        factor = np.exp(spread.at(steps)) * (self.known.widening(steps.known, self.trusted(0, count)) if count else 1)
        holes, (means, sds) = np.isnan(steps.known), self.missing_effects
        variances = self.special_day_sd**2 * self.is_special(steps) + (holes * sds**2).sum(axis=1)
        occurrence = np.reshape([effects.at(steps) for effects in self.occurrence], (-1, len(factor))).T
        return Outlook(self.centre.at(steps) + (holes * means).sum(axis=1), factor, np.sqrt(variances), occurrence)

    def exog_factor(self, exog: Floats, trusted_in_mean: Floats | float) -> Floats:
        """The factor on the scale of the value after each row."""
        first = len(self.known.centres)
        logs = np.zeros(len(exog))
        for term, slopes in zip(self.spread.terms, self.spread.coefficients, strict=True):
            if isinstance(term, Curve) and term.column >= first:
                logs += row_products(term.at(exog[:, term.column - first]), slopes)
        return np.exp(logs) * self.exog.widening(exog, np.maximum(self.trusted(first, exog.shape[1]), trusted_in_mean))


def _tamed(values: Floats, spike: Spike | None) -> Floats:
    return np.where(np.arange(len(values)) == spike.row, spike.value, values) if spike else values


def _may_be_explained(row: int, history: History, steps: Steps, days: DayKeys | None, setting: Setting) -> bool:
    """Whether the user has named a cause that may act at this row alone: a holiday, a season or a regressor."""
    if days and steps.times is not None and days.table(steps.times[[row]] // DAY)[:, days.is_given()].sum():
        return True
    if any(len(steps.positions) - period <= row < period for period in setting.seasons or ()):
        return True
    # A category's code has no size. It may explain a spike if no other row has it.
    is_category, is_same = [bool(levels) for levels in history.known_levels], steps.known == steps.known[row]
    known = np.where(is_category, is_same & (is_same.sum(axis=0) == 1), steps.known)
    regressors = pd.DataFrame(np.hstack([known[1:], history.exog[steps.positions[:-1]]]))
    there = regressors.iloc[row - 1]
    return bool((((there == regressors.min()) | (there == regressors.max())) & (there != regressors.median())).any())


def atom_numbers(values: Floats, before: float, support: Support) -> Ints:
    """The point mass that each value is in: −1 for none, and `UNOBSERVED` at a gap."""
    numbers = support.atom_numbers(values[:, None], np.append(before, values[:-1])[:, None])[:, 0]
    return np.where(np.isnan(values), UNOBSERVED, numbers)


def _centre(
    values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None, support: Support
) -> tuple[EffectsEstimate, EventReader]:
    """The effects on the centre, and the reader of the events in what they leave.

    Effects come before events, or a December peak would be a one-off value; and again after, or a typo would hide them.
    """
    without_events = values
    for _ in range(2):
        estimate = estimate_effects(without_events, steps, terms, days)
        effects = estimate.effects.at(steps)
        if not support.repeats and (kink := find_kink(without_events - effects, steps)):
            estimate = estimate_effects(without_events, steps, [*terms, kink], days)
            effects = estimate.effects.at(steps)
        left = values - effects
        # In a series that moves in steps every move is a shift, so only one that is undone is an event.
        reader = EventReader.of(left, estimate.size, reads_shifts=not support.repeats)
        reading = reader.read(left)
        is_passing = (reading.events == Event.ONE_OFF.value) | (reading.events == Event.UNSETTLED.value)
        # Among many values, the weights alone keep passing ones from mattering.
        if not (reading.events[~is_passing] if len(values) > RECENT else reading.events).any():
            break
        without_events = np.where(is_passing, np.nan, values - reading.offsets)
    return estimate, reader


def _special_day_sd(centre: Effects, innovations: Floats, is_special: Bools, innovation_sd: float) -> float:
    """What the innovations on special days have beyond the usual ones."""
    special = innovations[is_special & ~np.isnan(innovations)]
    if not special.size:
        return 0.0
    # Residuals on special days are too small by the share of them that went into the estimates.
    fitted = min(len(centre.coefficients[-1]) / len(special), 0.5)
    return max(float(np.mean(special**2)) * (1 + fitted) / (1 - fitted) - innovation_sd**2, 0) ** 0.5


def _missing_effects(centre: Effects, steps: Steps) -> Floats:
    """For each known regressor, how far its mean effect lies above that of a hole, and its standard deviation."""
    moments, hole = np.zeros((2, steps.known.shape[1])), steps.take(slice(1))
    if not moments.size:
        return moments
    in_hole = centre.each(hole._replace(known=np.full(hole.known.shape, np.nan)))
    for term, effect, usual in zip(centre.terms, centre.each(steps), in_hole, strict=True):
        if isinstance(term, Curve | CategoryEffects):
            seen = effect[~np.isnan(steps.known[:, term.column])]
            moments[:, term.column] = seen.mean() - usual.item(), seen.std()
    return moments


def _recent_effects(series: Prepared, values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None) -> Effects:
    """From the latest rows alone, which is enough for the effects on the spread and on the point masses."""
    is_left_out = (steps.positions < len(series) - series.recent) | series.history.has_stray_hole[steps.positions]
    values = np.where(is_left_out, np.nan, values)
    terms = [term for term in terms if not isinstance(term, Cycle) or LEAST_CYCLES * term.period <= series.recent]
    if np.isnan(values).all():
        return Effects()
    effects, most = estimate_effects(values, steps, terms, days).effects, np.nanmax(values) - np.nanmin(values)
    # A regressor that is all but a straight line can get any slope, against a trend that no filter here carries on.
    wild = [
        term
        for term, slopes in zip(effects.terms, effects.coefficients, strict=True)
        if isinstance(term, Curve) and np.ptp(term.effect(steps, slopes)[~np.isnan(values)]) > 2 * most
    ]
    return effects.only([term for term in effects.terms if term not in wild])


def _spread(series: Prepared, steps: Steps, of_centre: list[Term], log_sizes: Floats) -> Effects:
    """Effects on the log of the innovations' sizes. Each row of `exog` is a known regressor of the next step."""
    history = series.history
    before = np.vstack([np.full((1, history.exog.shape[1]), np.nan), history.exog[steps.positions[:-1]]])
    steps = steps._replace(known=np.hstack([steps.known, before]))
    terms = spread_terms(history, steps, of_centre)
    return _recent_effects(series, log_sizes, steps, terms, None) if terms else Effects()


def estimate_preparation(series: Prepared, setting: Setting) -> tuple[Preparation, Floats, Floats]:
    """The preparation; and for its rows, a rough filter's innovations and their local standard deviations."""
    history, support = series.history, series.support
    first = series.first
    raw = history.values[first:]
    if (count := np.count_nonzero(~np.isnan(raw))) <= _LEAST_TRANSITIONS:
        raise InputError(
            f"The series is too short: it has {count} value(s) and this model needs {_LEAST_TRANSITIONS + 1}. Give a "
            "longer series."
        )
    steps = Steps.of(history, first, len(history))
    days = day_keys(steps, setting.seasons, setting.holidays)
    if (spike := Spike.of(raw)) and _may_be_explained(spike.row, history, steps, days, setting):
        spike = None
    raw = _tamed(raw, spike)
    numbers = atom_numbers(raw, np.nan, support)
    skips_atoms = np.count_nonzero(numbers == -1) > _LEAST_TRANSITIONS
    ordinary = np.where((numbers >= 0) & skips_atoms, np.nan, raw)
    terms = centre_terms(series, steps, setting)
    regressors = [term.columns(steps) for term in terms if setting.log and isinstance(term, Curve | CategoryEffects)]
    transform = Transform.of(ordinary, setting.log, support.sign, np.hstack(regressors) if regressors else None)
    is_blurred = history.has_stray_hole[first:]
    centre, reader = _centre(np.where(is_blurred, np.nan, transform.forward(ordinary)), steps, terms, days, support)
    indicators = [np.where(np.isnan(raw), np.nan, numbers == atom) for atom in range(support.atom_count)]
    occurrence = series.once(
        ("occurrence", setting._replace(log=False)),
        lambda: tuple(_recent_effects(series, indicator, steps, terms, days) for indicator in indicators),
    )
    is_numeric = np.array([levels is None for levels in history.known_levels], bool)
    draft = Preparation(
        first=first,
        transform=transform,
        setting=setting,
        holds_gaps=bool(np.count_nonzero(~np.isnan(np.diff(raw)) & ~np.isnan(ordinary[1:])) < _LEAST_TRANSITIONS),
        rounding=rounding_step(raw[~np.isnan(ordinary)]),
        centre=centre.effects,
        spread=Effects(),
        size=centre.size,
        skips_atoms=bool(skips_atoms),
        occurrence=occurrence,
        atom_shares=np.array([(np.nansum(indicator) + 0.5) / (count + 1) for indicator in indicators]),
        innovation_sd=0.0,
        special_day_sd=0.0,
        missing_effects=_missing_effects(centre.effects, steps),
        events=reader,
        # A row that no value has followed has taught nothing, so it is no part of the past range.
        exog=Regressors.of(history.exog[first:-1][~np.isnan(raw[1:])]),
        known=Regressors.of(np.where(is_numeric, steps.known, np.nan)),
        spike=spike,
    )
    innovations, is_special = centre.innovations(), draft.is_special(steps)
    sizes = np.full(len(raw), np.inf)
    sizes[~np.isnan(innovations)] = local_sizes(innovations[~np.isnan(innovations)])
    usual = np.where(is_special, np.nan, innovations)
    innovation_sd = float(np.sqrt(np.nansum(usual**2) / max(np.count_nonzero(~np.isnan(usual)), 1))) + 1e-150
    # Sizes below the rounding error say nothing of the spread.
    rounding = draft.rounding / median(transform.slope(ordinary[~np.isnan(ordinary)]))
    least = np.maximum(_SIZE_OFFSET * sizes, _ROUNDING_ERROR * rounding)
    spread = _spread(series, steps, terms, np.log(np.abs(usual) + least))
    special_day_sd = _special_day_sd(centre.effects, innovations, is_special, innovation_sd)
    return replace(draft, spread=spread, innovation_sd=innovation_sd, special_day_sd=special_day_sd), innovations, sizes
