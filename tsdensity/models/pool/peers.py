"""The evidence on a pool's members that the series of a panel share, as far as they prove alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.storable import storable
from tsdensity.kde.transitions import subsample
from tsdensity.models.pool.evidence import fingerprint
from tsdensity.models.pool.weights import Record, merged
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.series.history import History

_FEWEST_PEERS, _MOST_PEERS, _VALUES = 3, 6, 12_000
"""The holdouts of three to six series are shared: fewer if they hold this many values. More would gain nothing."""

_ALIKE = 0.4
"""Where the others' records explain this share of a series' own, a series that is no peer does without a holdout. One
step ahead they say it for all steps, since further on most differences are chance."""

_MOST_BORROWED, _LARGEST_LOSS = 2, 1
"""The peers count for at most this many times one series' forecasts. A log loss of theirs counts for at most this,
unless most of them agree on more."""


@storable
class PeerRecords(NamedTuple):
    """The peers' records in one band of steps.

    Attributes:
        each: For each peer's fingerprint, its members' names and their record.
        names, mean: All the members' names, and their mean record.
        likeness: The share of the differences between one peer's members that the other peers' mean explains.
    """

    each: dict[int, tuple[tuple[str, ...], Record]]
    names: tuple[str, ...] = ()
    mean: Record | None = None
    likeness: float = 0.0

    @classmethod
    def of(cls, each: dict[int, tuple[tuple[str, ...], Record]]) -> "PeerRecords":
        if not (judged := [(names, record) for names, record in each.values() if record.forecasts]):
            return cls(each)
        by_name = [dict(zip(names, record.losses, strict=True)) for names, record in judged]
        losses = pd.DataFrame(by_name)
        losses = losses.clip(upper=np.fmax(losses.median(), _LARGEST_LOSS), axis=1)
        by_spread = np.mean([record.by_spread for _, record in judged], axis=0)
        mean = Record(losses.mean().to_numpy(), by_spread, float(np.median([each.forecasts for _, each in judged])))
        return cls(each, tuple(losses.columns), mean, _likeness(losses.to_numpy()))


@storable
@dataclass(frozen=True, eq=False)
class PeerEvidence:
    """Some series of a panel, and their holdout records so far, by the first step of the band."""

    pool: Any
    histories: tuple[History, ...]
    records: dict[int, PeerRecords] = field(default_factory=dict)

    @classmethod
    def of(cls, pool: Any, panel: Sequence[Prepared]) -> "PeerEvidence":
        count = int(np.clip(_VALUES / np.median([len(series) for series in panel]), _FEWEST_PEERS, _MOST_PEERS))
        return cls(pool, tuple(panel[k].history for k in subsample(len(panel), count)))

    def judge(
        self, shared: Mapping[str, Any], bands: list[range], history: History
    ) -> tuple[int, tuple[str, ...], list[Record]]:
        """One peer's fingerprint, its members' names and a record for each band."""
        try:
            series = self.pool.prepare(history, shared)
            evidence = self.pool.evidence(series)
            return fingerprint(series, len(series)), evidence.names, [evidence.holdout(series, band) for band in bands]
        except Exception:
            # Its own forecast will report the cause. It must not cost the others theirs.
            return 0, (), [Record.empty(0)] * len(bands)

    def up_to(self, horizon: int) -> "PeerEvidence":
        """The records of the steps up to the horizon, without the series."""
        return replace(self, histories=(), records={k: each for k, each in self.records.items() if k <= horizon})

    def note(self, bands: list[range], findings: list[tuple[int, tuple[str, ...], list[Record]]]) -> None:
        for place, band in enumerate(bands):
            self.records[band[0]] = PeerRecords.of({key: (names, records[place]) for key, names, records in findings})

    def with_peers(self, members: tuple[str, ...], own: Callable[[], Record], series: Prepared, band: range) -> Record:
        """A series' holdout record, drawn towards the mean of the peers'."""
        if band[0] not in self.records and self.histories:
            self.note([band], [self.judge(series.shared, [band], history) for history in self.histories])
        each, all_names, mean, likeness = self.records.get(band[0], PeerRecords({}))
        names, mine = each.get(fingerprint(series, series.sample_support.seen), ((), None))
        mine = mine if names == members else None
        if mean is None:
            return mine or own()
        losses = dict(zip(all_names, mean.losses, strict=True))
        usual = mean._replace(losses=np.array([losses.get(name, np.nan) for name in members]))
        if not set(members) <= set(all_names):
            # The series has a form of its own, with members that no peer has tried.
            return mine or own()
        if mine is None and max(likeness, self.records[1].likeness) >= _ALIKE:
            return usual
        return merged([mine or own(), usual], [1, min(likeness / (1 - likeness + 1e-9), _MOST_BORROWED)])


def _likeness(losses: np.ndarray) -> float:
    """From a row of the members' log losses for each peer."""
    is_known = ~np.isnan(losses)
    centred = np.nan_to_num(losses - np.nanmean(losses, axis=1, keepdims=True))
    others = (centred.sum(axis=0) - centred) / np.maximum(is_known.sum(axis=0) - is_known, 1) * is_known
    return max(1 - float(np.sum((centred - others) ** 2) / (np.sum(centred**2) + 1e-300)), 0.0)
