"""What members on one scale have in common: the transform, the effects, and the reading of events."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.memo import shared
from tsdensity.models.effects.kinks import Kink
from tsdensity.models.effects.special_days import SpecialDays
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps
from tsdensity.models.members.events import EventReader, Reading
from tsdensity.models.members.support import Atom, Support
from tsdensity.models.members.transform import Transform
from tsdensity.models.regressors import Regressors
from tsdensity.series.history import History

LEAST_TRANSITIONS = 2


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
                logs += term.at(exog[:, term.column - first]) @ slopes
        return np.exp(logs) * self.exog.widening(exog, np.maximum(self.trusted(first, exog.shape[1]), trusted_in_mean))


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A history's rows from a preparation's `first` on, as they read at the last of them.

    `values` are on the member's scale, without effects and events. A gap is spanned by a straight line, both ends of
    which are known at any later origin; no transition starts or ends in it, unless there are too few others. The
    `outlook` has one more row.
    """

    values: Floats
    is_transition: Bools
    in_atom: Bools
    reading: Reading
    outlook: Outlook
    exog: Floats
    support: Support


_steps = shared(Steps.of)


@shared
def outlook_of(history: History, preparation: Preparation, ahead: int) -> Outlook:
    """From the preparation's first row to so many steps after the history."""
    if ahead <= 1:
        return preparation.outlook(_steps(history, preparation.first, len(history) + 1))
    later = preparation.outlook(_steps(history, len(history), len(history) + ahead))
    return Outlook(
        *(np.append(old[:-1], new) for old, new in zip(outlook_of(history, preparation, 1), later, strict=True))
    )


def _without_effects(history: History, preparation: Preparation) -> tuple[Floats, Bools]:
    """The values on the member's scale less their effects, and which of them are in the point mass."""
    raw = history.values[preparation.first :]
    outlook = outlook_of(history, preparation, 1)
    values = preparation.transform.forward(raw) - outlook.effect[:-1]
    gain = preparation.special_day_gain
    for row in np.flatnonzero(outlook.passing_sd[1:-1]) + 1:
        if not np.isnan(values[row - 1]):
            values[row] = values[row - 1] + gain * (values[row] - values[row - 1])
    return values, preparation.support.in_atom(raw)


def readable(values: Floats, in_atom: Bools, support: Support) -> Floats:
    """What events are looked for in. A series that moves in steps is all jumps, so it has none."""
    return np.where(in_atom | (support.atom == Atom.UNCHANGED), np.nan, values)


@shared
def adjusted(history: History, preparation: Preparation, stop: int) -> Adjusted:
    """The rows before `stop`."""
    count = stop - preparation.first
    values, in_atom = _without_effects(history, preparation)
    values, in_atom = values[:count], in_atom[:count]
    reading = preparation.events.read(readable(values, in_atom, preparation.support))
    cleaned = np.where(reading.events > 0, reading.cleaned, values - reading.offsets)
    outlook = Outlook(*(column[: count + 1] for column in outlook_of(history, preparation, 1)))
    support = preparation.support.after(history.values[preparation.first : stop])
    observed = np.flatnonzero(~np.isnan(cleaned))
    joined = np.interp(np.arange(count), observed, cleaned[observed])
    is_transition = ~np.isnan(np.diff(cleaned, prepend=np.nan))
    if is_transition.sum() < LEAST_TRANSITIONS:
        # The line would give each target away, so the last value is held instead.
        is_transition[observed[1:]] = True
        joined = cleaned[observed][np.maximum(np.searchsorted(observed, np.arange(count), side="right") - 1, 0)]
    return Adjusted(
        joined,
        is_transition,
        in_atom,
        reading,
        outlook,
        history.exog[preparation.first : stop],
        support,
    )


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
    rows = np.array(origins) - preparation.first
    support = preparation.support
    by_events = preparation.events.revisions(readable(*_without_effects(history, preparation), support), rows)
    return sorted({*by_events, *support.revisions(history.values[preparation.first :], rows)})
