"""What a pool knows of its members at any origin and step: from the holdout, from later values, and from a panel."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import derived, storable
from tsdensity.models.direct.model import DirectForecaster
from tsdensity.models.pool.empirical import Empirical
from tsdensity.models.pool.holdout import early_part, first_held_out, fit_all, trial
from tsdensity.models.pool.weights import Record, learn, merged, updated
from tsdensity.models.protocol.bands import narrow_bands
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared

_CARRIED, _MOST_COUNTED = 0.15, 300
"""A band of steps counts the record of the band before at this share, and no record for more forecasts than this."""

_BLOCK_SHARE, _SHORTEST_BLOCK, _LONGEST_BLOCK = 0.1, 4, 100
"""After the sample, the weights learn from each whole block of values: this share of the sample, within limits."""

_FADING, _BLOCKS_KEPT, _LEAST_HOLDOUT_SHARE = 0.75, 6, 0.1
"""With each new block the older records count for this share. This many blocks are kept, and some of the holdout."""

_UNSEEN_SPREAD = 0.2
"""The log spread grows by this at a step that is as long as the sample, which has shown no such change whole."""

_LONG, _CLEAR_DIFFERENCE = 500, 0.25
"""A holdout takes most of a forecast's time. On a shorter sample it improves on the default's prior only where the
members differ: where the fitted members' mean log loss on their own sample is this far above the best of all."""

_CHECKED_ROWS = 2000


def _block_length(series: Prepared) -> int:
    return int(np.clip(_BLOCK_SHARE * series.sample_support.seen, _SHORTEST_BLOCK, _LONGEST_BLOCK))


def fingerprint(series: Prepared, stop: int) -> int:
    """A checksum of the latest rows before `stop`, which tells a series from another or from a revision."""
    history, rows = series.history, slice(max(stop - _CHECKED_ROWS, 0), stop)
    return zlib.crc32(np.column_stack([history.values[rows], history.exog[rows], history.known[rows]]).tobytes())


@storable
@dataclass(frozen=True, eq=False)
class Evidence:
    """The models of a pool's members, and their records so far.

    A record is made when a forecast first needs it, and is a function of the series alone. So the weights at an origin
    use nothing later, and are the same however the series was appended and whatever has been asked before.

    Attributes:
        records: By the band's first step, the end of the judged values, and the fingerprint of the series there. The
            record on fitted values has the step 0.
        early: The sample with the support of its part before the holdout, and the members as fitted to that part.
    """

    pool: Any
    names: tuple[str, ...]
    models: tuple[Any, ...]
    records: dict[tuple[int, int, int], Record] = field(default_factory=dict)
    early: tuple[Prepared, list[Forecaster | None]] | None = derived()

    def holdout(self, series: Prepared, band: range) -> Record:
        """The record on the latest part of the sample, of members that were fitted without it."""
        seen = series.sample_support.seen
        if (key := (band[0], seen, 0)) not in self.records:
            if self.early is None and (early := early_part(sample := series.until(seen))):
                object.__setattr__(self, "early", fit_all(self.models, early, sample.history))
            self.records[key] = Record.empty(len(self.names))
            if self.early:
                early, members = self.early
                first = early.sample_support.seen
                self.records[key] = Record.of(trial(members, early, first - 1, first, band), seen)
        return self.records[key]

    def _in_sample(self, series: Prepared, members: Sequence[Forecaster | None]) -> Record:
        """The one-step record on the holdout's values, with no further fit. A forest would only recite them."""
        seen = series.sample_support.seen
        if (key := (0, seen, 0)) not in self.records:
            self.records[key] = Record.empty(len(self.names))
            if first := first_held_out((sample := series.until(seen)).history):
                judged = [None if isinstance(member, DirectForecaster) else member for member in members]
                self.records[key] = Record.of(trial(judged, sample, first - 1, first, range(1, 2)), seen)
        return self.records[key]

    def _own(self, series: Prepared, judges: Sequence[Forecaster | None], prior: "Prior", band: range) -> Record:
        """The record on the series' own sample."""
        if prior.length < _LONG and not series.history.has_regressors:
            record = self._in_sample(series, judges)
            is_fitted = [not isinstance(model, Empirical) for model in self.models]
            shares = np.exp(prior.log_weights) * ~np.isnan(record.losses) * is_fitted
            are_alike = shares @ np.nan_to_num(record.losses) < _CLEAR_DIFFERENCE * shares.sum()
            if are_alike or not self.holdout(series, range(1, 2)).forecasts:
                return record if band[0] == 1 else Record.empty(len(self.names))
        return self.holdout(series, band)

    def _block(
        self, series: Prepared, judges: Sequence[Forecaster | None], band: range, first: int, stop: int
    ) -> Record:
        """The members' record on the values in some rows after the sample."""
        if (key := (band[0], stop, fingerprint(series, stop))) not in self.records:
            last = int(np.flatnonzero(~np.isnan(series.history.values[:stop]))[-1])
            found = trial(judges, series.until(last + 1), series.sample_support.seen - 1, first, band)
            self.records[key] = Record.of(found, stop)
        return self.records[key]

    def _records(
        self, series: Prepared, judges: Sequence[Forecaster | None], prior: "Prior", band: range, blocks: int
    ) -> tuple[Record, Record]:
        """The whole record in a band; and that since the sample, with each loss as its change from the holdout."""
        seen, peers = series.sample_support.seen, series.shared.get("evidence")
        length, kept = _block_length(series), np.arange(max(blocks - _BLOCKS_KEPT, 0), blocks)

        own = partial(self._own, series, judges, prior, band)
        holdout = peers.with_peers(self.names, own, series, band) if peers and peers.pool == self.pool else own()
        holdout = holdout._replace(forecasts=min(holdout.forecasts, _MOST_COUNTED))
        if not blocks:
            return holdout, Record.empty(len(self.names))
        records = [
            self._block(series, judges, band, first, first + length) for first in (seen + length * kept).tolist()
        ]
        later = merged([Record.empty(len(self.names)), *records], np.append(0, _FADING ** (blocks - 1 - kept)))
        whole = merged([holdout, later], [max(_FADING**blocks, _LEAST_HOLDOUT_SHARE), 1])
        return whole, later._replace(losses=later.losses - holdout.losses)

    def weights(
        self, series: Prepared, judges: Sequence[Forecaster | None], prior: "Prior", origins: Ints, steps: Ints
    ) -> tuple[Floats, Floats]:
        """The weights (rows, members) and the factor on the spread, for pairs of an origin and a step.

        A band's own take over from those of the band before by its middle, so a fan has no jump.
        """
        seen, bands = series.sample_support.seen, narrow_bands(series.history.calendar, int(steps.max()))
        length = _block_length(series)
        knots = np.log([each for band in bands for each in (np.sqrt(band[0] * band[-1]), band[-1] + 1e-9)])
        found, whole_blocks = np.empty((len(origins), len(self.names) + 1)), np.maximum(origins + 1 - seen, 0) // length
        for blocks in np.unique(whole_blocks).tolist():
            records, changes, table, rows = [], [], [], whole_blocks == blocks
            for band in bands:
                whole, change = self._records(series, judges, prior, band, blocks)
                records.append(whole)
                changes.append(change)
                log_weights, log_spread = prior.at(np.sqrt(band[0] * band[-1]))
                # A member that has broken down shows it at the near steps, long before the far ones have any outcome.
                log_weights = updated(log_weights, merged(changes, np.ones(len(changes)), power=0.5))
                together = merged(records, _CARRIED ** np.arange(len(records))[::-1], power=0.5)
                table += 2 * [np.append(*learn(together, log_weights, log_spread, prior.pace))]
            found[rows] = np.column_stack(
                [np.interp(np.log(steps[rows]), knots, column) for column in np.transpose(table)]
            )
        return found[:, :-1], found[:, -1]


@storable
@dataclass(frozen=True, eq=False)
class Prior:
    """The members' log weights and the log of the spread's factor before any evidence, with their slopes in log steps.

    Attributes:
        votes: A factor on each member's vote in the consensus.
        reaches: The step beyond which each member's weight falls as one over the step.
        tails: The slope of the spread's log factor in the size of the normal score, about a score of one.
        length: That of the sample. Steps that are a large part of it get a wider spread.
        pace: A factor on the learning rate.
    """

    log_weights: Floats
    slopes: Floats
    votes: Floats
    reaches: Floats
    log_spread: float = 0.0
    spread_slope: float = 0.0
    tails: float = 0.0
    length: float = np.inf
    pace: float = 1.0

    @classmethod
    def even(cls, members: int) -> "Prior":
        """For members of which nothing is known, so that the evidence counts twice."""
        return cls(np.zeros(members), np.zeros(members), np.ones(members), np.full(members, np.inf), pace=2.0)

    def at(self, step: float) -> tuple[Floats, float]:
        log_weights = self.log_weights + self.slopes * np.log(step) + np.log(np.minimum(self.reaches / step, 1))
        beyond = _UNSEEN_SPREAD * min(step / self.length, 1) ** 0.5
        return log_weights, self.log_spread + self.spread_slope * float(np.log(step)) + beyond
