"""The evidence on a pool's members that the series of a panel share, as far as they prove alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.storable import storable
from tsdensity.kde.transitions import subsample
from tsdensity.models.pool.evidence import fingerprint
from tsdensity.models.pool.weights import Record, merged
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.series.history import History

_FEWEST_PEERS, _MOST_PEERS, _VALUES = 4, 24, 12_000
"""The holdouts of enough series are shared to hold this many values. More would change the mean record little."""

_ALIKE = 0.4
"""Where the others' records explain this share of a series' own, a series that is no peer does without a holdout."""

_MOST_BORROWED, _LARGEST_LOSS = 2, 1
"""The peers count for at most this many times one series' forecasts, and a log loss of theirs for at most this."""


@storable
@dataclass(frozen=True, eq=False)
class PeerEvidence:
    """Some series of a panel, and their holdout records so far.

    Attributes:
        records: By the first step of the band: for each peer's fingerprint, its members' names and their record.
    """

    pool: Any
    histories: tuple[History, ...]
    records: dict[int, dict[int, tuple[tuple[str, ...], Record]]] = field(default_factory=dict)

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
            self.records[band[0]] = {key: (names, records[place]) for key, names, records in findings}

    def with_peers(self, members: tuple[str, ...], own: Callable[[], Record], series: Prepared, band: range) -> Record:
        """A series' holdout record, drawn towards the mean of the peers'."""
        if band[0] not in self.records and self.histories:
            self.note([band], [self.judge(series.shared, [band], history) for history in self.histories])
        peers = self.records.get(band[0], {})
        names, mine = peers.get(fingerprint(series, series.sample_support.seen), ((), None))
        mine = mine if names == members else None
        if not (judged := [(names, record) for names, record in peers.values() if record.forecasts]):
            return mine or own()
        losses = pd.DataFrame([dict(zip(names, record.losses, strict=True)) for names, record in judged]).clip(
            upper=_LARGEST_LOSS
        )
        likeness, count = _likeness(losses.to_numpy()), float(np.median([record.forecasts for _, record in judged]))
        by_spread = np.mean([record.by_spread for _, record in judged], axis=0)
        usual = Record(losses.mean().reindex(members).to_numpy(), by_spread, count)
        if mine is None and likeness >= _ALIKE:
            return usual
        return merged([mine or own(), usual], [1, min(likeness / (1 - likeness + 1e-9), _MOST_BORROWED)])


def _likeness(losses: np.ndarray) -> float:
    """The share of the differences between a series' members (a row) that the other series' mean explains."""
    is_known = ~np.isnan(losses)
    centred = np.nan_to_num(losses - np.nanmean(losses, axis=1, keepdims=True))
    others = (centred.sum(axis=0) - centred) / np.maximum(is_known.sum(axis=0) - is_known, 1) * is_known
    return max(1 - float(np.sum((centred - others) ** 2) / (np.sum(centred**2) + 1e-300)), 0.0)
