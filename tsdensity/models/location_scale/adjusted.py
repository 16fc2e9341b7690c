"""A series as the filters see it: on a member's scale, without its effects and its events.

Rows count from the preparation's `first`. An event can read differently once later values are in, so only the rows
before a `Resumption` are final. A longer series keeps those, and works out the rest anew.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.effects.terms import Cycle, Steps
from tsdensity.models.effects.whitening import student_weights
from tsdensity.models.location_scale.events import Event, Reading, Resumption
from tsdensity.models.location_scale.occurrence import UNOBSERVED, advance_shares, first_shares
from tsdensity.models.location_scale.preparation import Outlook, Preparation, atom_numbers
from tsdensity.models.mean import MeanSample
from tsdensity.models.protocol.estimated import MOST_SEASONS
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History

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
        without_effects: The values on the member's scale less their effects, NaN at gaps and in point masses.
        atoms, atom_shares: The number of each value's point mass, and each one's recent shares after it.
        values: Those less their events too. In a point mass the last of them is held.
            A gap is spanned by a straight line, both ends of which are known at any
            later origin.
        is_transition: Whether a value is an ordinary one, and the one before it is observed.
    """

    preparation: Preparation
    history: History
    support: Support
    outlook: Outlook
    without_effects: Floats
    atoms: Ints
    atom_shares: Floats
    reading: Reading
    values: Floats
    is_transition: Bools

    @classmethod
    def of(cls, series: Prepared, preparation: Preparation) -> "Adjusted":
        """A sample has one preparation for each setting, so all members with that setting share the result."""
        return series.carried(
            ("adjusted", preparation.setting), lambda earlier: _adjusted(series, preparation, earlier)
        )

    @property
    def exog(self) -> Floats:
        return self.history.exog[self.preparation.first :]

    def resumption(self, history: History) -> Resumption:
        """The end of the rows that are final, both here and in any other `history` of the same series."""
        reader, stop = self.preparation.events, self.history.common_rows(history) - self.preparation.first
        if np.isfinite(reader.threshold):
            return reader.resumption(self.reading, max(stop, 0))
        observed = np.flatnonzero(self.atoms[: max(stop - 1, 0)] != UNOBSERVED)
        return reader.start()._replace(row=int(observed.max(initial=-1)) + 1)

    def outlook_ahead(self, series: Prepared, horizon: int) -> Outlook:
        """The outlook, carried on to `horizon` steps after the last row."""
        if horizon <= 1:
            return self.outlook
        steps = series.once(("steps", horizon), lambda: Steps.of(self.history, len(series), len(series) + horizon))
        later = series.once(("outlook", self.preparation.setting, horizon), lambda: self.preparation.outlook(steps))
        return spliced(self.outlook, len(self.values), later)

    def epochs(self, series: Prepared, origins: Ints) -> list[Ints]:
        """Some ascending origins in groups within which the past reads the same, so one run of a filter serves each."""

        def revisions() -> list[int]:
            by_events = self.preparation.events.revisions(
                self.without_effects, self.reading, origins - self.preparation.first
            )
            by_support = np.searchsorted(origins, series.revisions)
            return sorted({*by_events, *by_support.tolist()})

        cuts = (
            series.once(("epochs", self.preparation.setting, origins.tobytes()), revisions) if len(origins) > 1 else []
        )
        return [origins[first:stop] for first, stop in pairwise([0, *cuts, len(origins)]) if first < stop]

    def mean_sample(self, innovations: Floats, sizes: Floats) -> MeanSample:
        """What a model of the mean is given. A rough filter's innovations and their local sizes give the weights."""
        counts = 1.0 * self.is_transition
        factor, preparation = self.outlook.factor[:-1], self.preparation
        precisions = counts * (self.reading.events == Event.NONE.value) / (sizes * factor) ** 2
        if np.count_nonzero(precisions) < 2:
            precisions = counts
        cycles = (term for term in preparation.centre.terms if isinstance(term, Cycle) and term.unit != "year")
        longest = min(_LONGEST_MOVING_SEASON, len(counts) / 2)
        whole = [int(cycle.period) for cycle in cycles if cycle.period % 1 == 0 and cycle.period <= longest]
        return MeanSample(
            values=self.values,
            precisions=precisions,
            weights=precisions * student_weights(np.nan_to_num(innovations / sizes) / factor),
            periods=tuple(sorted(whole[:MOST_SEASONS])),
            exog=preparation.exog.split(self.exog) if self.exog.size else self.exog,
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
    outlook, kept = _outlook(history, preparation, earlier), start.row
    raw = preparation.values(history)[kept:]
    last_raw = last_without_effects = last_value = np.nan
    shares = first_shares(preparation.atom_shares)
    if earlier and kept:
        last_raw, shares = preparation.values(history)[kept - 1], earlier.atom_shares[kept - 1 : kept].copy()
        last_without_effects, last_value = earlier.without_effects[kept - 1], earlier.values[kept - 1]
    atoms = atom_numbers(raw, last_raw, support)
    is_skipped = (atoms >= 0) & preparation.skips_atoms
    values = np.where(is_skipped, np.nan, preparation.transform.forward(raw) - outlook.effect[kept:-1])
    # Of a surprise at a step whose effect is in doubt, only the share of an ordinary innovation is taken to last.
    gains = 1 / (1 + (outlook.effect_sd[kept:-1] / preparation.innovation_sd) ** 2)
    for row in np.flatnonzero(gains < 1):
        if not np.isnan(before := values[row - 1] if row else last_without_effects):
            values[row] = before + gains[row] * (values[row] - before)
    reading = preparation.events.read(values, start)
    cleaned = np.append(last_value, np.where(reading.events > 0, reading.cleaned, values - reading.offsets))
    joined, is_transition = _joined(cleaned, is_skipped, preparation.holds_gaps)
    new = {
        "without_effects": values,
        "atoms": atoms,
        "atom_shares": advance_shares(shares, atoms[:, None])[:, 0],
        "reading": reading,
        "values": joined,
        "is_transition": is_transition,
    }
    columns = {name: spliced(getattr(earlier, name, None), kept, later) for name, later in new.items()}
    return Adjusted(preparation, history, support, outlook, **columns)


def _joined(cleaned: Floats, is_skipped: Bools, holds_gaps: bool) -> tuple[Floats, Bools]:
    """The values after the first without holes, and which of them end a transition."""
    rows, is_ordinary = np.arange(len(cleaned)), ~np.isnan(cleaned)
    held = np.nan_to_num(cleaned[np.maximum.accumulate(rows * is_ordinary)])
    is_observed = is_ordinary | np.append(False, is_skipped)
    if holds_gaps:
        # With so few transitions those across gaps count too, and a line would give each target away.
        return held[1:], is_ordinary[1:] & (is_observed.cumsum()[:-1] > 0)
    return np.interp(rows[1:], rows[is_observed], held[is_observed]), is_ordinary[1:] & is_observed[:-1]
