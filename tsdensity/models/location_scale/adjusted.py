"""A series as the filters see it: on a member's scale, without its effects and its events."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.effects.terms import Cycle, Steps
from tsdensity.models.effects.whitening import student_weights
from tsdensity.models.location_scale.events import Event, Reading, Resumption
from tsdensity.models.location_scale.preparation import Outlook, Preparation, readable
from tsdensity.models.mean import MeanSample
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import LEAST_TRANSITIONS, Support
from tsdensity.series.history import History

WEIGHT_OF_AN_ATOM = 0.02
"""The mean is for the values off a point mass. This much keeps it in range where there are none, as at night."""

_LONGEST_MOVING_SEASON = 700
"""Each path keeps a whole moving season in memory. This allows a week of quarter hours."""


def spliced(earlier: Any, row: int, later: Any) -> Any:
    """The rows of `earlier` before `row`, and then those of `later`. Both are arrays, or named tuples of arrays."""
    if not row:
        return later
    if isinstance(later, tuple):
        return type(later)(*(spliced(old, row, new) for old, new in zip(earlier, later, strict=True)))
    return np.concatenate([earlier[:row], later])


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A history's rows from a preparation's `first` on, as they read at the last of them.

    Attributes:
        outlook: The effects, with one more row for the next step.
        without_effects: The values on the member's scale less their effects, NaN at gaps.
        values: Those less their events too. A gap is spanned by a straight line, both ends of which are known at any
            later origin.
        is_transition: Whether a value and the one before it are both observed.
    """

    preparation: Preparation
    history: History
    support: Support
    outlook: Outlook
    without_effects: Floats
    in_atom: Bools
    reading: Reading
    values: Floats
    is_transition: Bools

    @classmethod
    def of(cls, series: Prepared, preparation: Preparation) -> "Adjusted":
        """All members on the preparation's scale share the result, and only its unsettled rows are worked out anew."""
        return series.carried(preparation.setting, lambda earlier: _adjusted(series, preparation, earlier))

    @property
    def exog(self) -> Floats:
        return self.history.exog[self.preparation.first :]

    def resumption(self, history: History) -> Resumption:
        """The state after the last row that reads the same in this history as in the other, whatever follows."""
        reader, stop = self.preparation.events, self.history.common_rows(history) - self.preparation.first
        if np.isfinite(reader.threshold):
            return reader.resumption(self.reading, max(stop, 0))
        observed = np.flatnonzero(~np.isnan(self.without_effects[: max(stop - 1, 0)]))
        return reader.start()._replace(row=int(observed.max(initial=-1)))

    def outlook_ahead(self, series: Prepared, horizon: int) -> Outlook:
        """The outlook, carried on to `horizon` steps after the last row."""
        if horizon <= 1:
            return self.outlook
        steps = series.once(("steps", horizon), lambda: Steps.of(self.history, len(series), len(series) + horizon))
        later = series.once((self.preparation.setting, horizon), lambda: self.preparation.outlook(steps))
        return spliced(self.outlook, len(self.values), later)

    def epochs(self, series: Prepared, origins: Ints) -> list[Ints]:
        """Some ascending origins in groups within which the past reads the same, so one run of a filter serves each."""

        def revisions() -> list[int]:
            values = readable(self.without_effects, self.in_atom, self.support)
            by_events = self.preparation.events.revisions(values, self.reading, origins - self.preparation.first)
            by_support = np.searchsorted(origins, series.sample_support.revisions(self.history.values))
            return sorted({*by_events, *by_support.tolist()})

        cuts = series.once((self.preparation.setting, origins.tobytes()), revisions) if len(origins) > 1 else []
        return [group for group in np.split(origins, cuts) if len(group)]

    def mean_sample(self, innovations: Floats, sizes: Floats) -> MeanSample:
        """What a model of the mean is given. A rough filter's innovations and their local sizes give the weights."""
        counts = np.where(self.in_atom, WEIGHT_OF_AN_ATOM, 1) * self.is_transition
        factor, preparation = self.outlook.factor[:-1], self.preparation
        precisions = counts * (self.reading.events == Event.NONE) / (sizes * factor) ** 2
        if np.count_nonzero(precisions) < LEAST_TRANSITIONS:
            precisions = counts
        cycles = (term for term in preparation.centre.terms if isinstance(term, Cycle) and term.unit != "year")
        longest = min(_LONGEST_MOVING_SEASON, len(counts) / 2)
        return MeanSample(
            values=self.values,
            precisions=precisions,
            weights=precisions * student_weights(np.nan_to_num(innovations / sizes) / factor),
            periods=tuple(int(cycle.period) for cycle in cycles if cycle.period % 1 == 0 and cycle.period <= longest),
            exog=preparation.exog.split(self.exog),
            zero=float(preparation.transform.forward(np.zeros(1))[0]),
        )


def _outlook(history: History, preparation: Preparation, earlier: Adjusted | None) -> Outlook:
    first = preparation.first
    kept = max(earlier.history.common_rows(history) - first, 0) if earlier else 0
    if earlier and first + kept == len(history) < len(earlier.history) and not history.known_names:
        return Outlook(*(column[: kept + 1] for column in earlier.outlook))
    later = preparation.outlook(Steps.of(history, first + kept, len(history) + 1))
    return spliced(earlier and earlier.outlook, kept, later)


def _adjusted(series: Prepared, preparation: Preparation, earlier: Adjusted | None) -> Adjusted:
    history, support = series.history, series.support
    start = earlier.resumption(history) if earlier else preparation.events.start()
    outlook, kept = _outlook(history, preparation, earlier), start.row + 1
    raw = history.values[preparation.first + kept :]
    # The last row that is kept leads the new ones, or a NaN if there is none.
    before = [np.nan] * 3
    if earlier and kept:
        before = [
            table[start.row] for table in (history.values[preparation.first :], earlier.without_effects, earlier.values)
        ]
    values = np.append(before[1], preparation.transform.forward(raw) - outlook.effect[kept:-1])
    for row in np.flatnonzero(outlook.passing_sd[kept:-1]):
        if not np.isnan(values[row]):
            values[row + 1] = values[row] + preparation.special_day_gain * (values[row + 1] - values[row])
    values, in_atom = values[1:], support.in_atom(np.append(before[0], raw))[1:]
    reading = preparation.events.read(readable(values, in_atom, support), start)
    cleaned = np.append(before[2], np.where(reading.events > 0, reading.cleaned, values - reading.offsets))
    observed, rows = np.flatnonzero(~np.isnan(cleaned)), np.arange(1, len(cleaned))
    joined, is_transition = np.interp(rows, observed, cleaned[observed]), ~np.isnan(np.diff(cleaned))
    if preparation.holds_gaps:
        # A line across the gap would give each target away.
        is_transition[observed[1:] - 1] = True
        joined = cleaned[observed[np.searchsorted(observed, rows, side="right") - 1]]
    new = {
        "without_effects": values,
        "in_atom": in_atom,
        "reading": reading,
        "values": joined,
        "is_transition": is_transition,
    }
    columns = {name: spliced(getattr(earlier, name, None), kept, later) for name, later in new.items()}
    return Adjusted(preparation, history, support, outlook, **columns)
