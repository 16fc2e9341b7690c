"""Members that only repeat the past. They are dull, and so never absurd."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count as counting
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints, chunks
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.protocol.estimated import Specification, Stateless
from tsdensity.models.protocol.forecaster import PATHS, Scores, step_scores
from tsdensity.models.protocol.prepared import Prepared

Kind: TypeAlias = Literal["values", "changes"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_DRAWS, _MEMORY, _FEW = 192, 600, 6
"""A forecast has this many draws from at most this many past steps or cycles. One that is k back has a weight of
1/(k + `_FEW`), so that each doubling of the age counts alike."""

_IGNORED_GROWTH, _GROWN_EVERY = 2, 3
"""Most growth slows, but one draw in three scales its past change up, as far as the series has since more than
doubled. Otherwise these members would hold a pool to a straight line through geometric growth."""


@cache
def _ages_by_count() -> Ints:
    shares = (np.arange(_DRAWS) + 0.5) / _DRAWS
    return (_FEW * (1 + np.arange(_MEMORY + 1)[:, None] / _FEW) ** shares - _FEW).astype(int)


def _ages(available: Ints) -> Ints:
    """(rows, `_DRAWS`): from 0 to under the number `available` in each row."""
    return _ages_by_count()[available.clip(1, _MEMORY)]


def _grown(changes: Floats, *now_and_then: tuple[Floats, Floats]) -> Floats:
    """Past changes (rows, newest first), scaled up by the least growth since, but to no higher rate than the newest.

    Both the value and the record must have grown: dawn is no growth, and nor is a typo.
    """
    growth = np.min([now / np.where(then == 0, np.inf, then) for now, then in now_and_then], axis=0)
    sizes = np.abs(changes)
    scaled = np.minimum(sizes * growth / _IGNORED_GROWTH, (sizes * growth)[:, :1])
    return np.copysign(np.fmax(sizes, scaled), changes)


@storable
@dataclass(frozen=True, kw_only=True)
class Empirical(Specification):
    """With a cycle of `period` steps, or of one: the values at the same point of past cycles; or the last of those plus
    past changes over the same distance."""

    kind: Kind
    period: int = 1

    @property
    def name(self) -> str:
        return f"past {self.kind}" + f" ({self.period} steps apart)" * (self.period > 1)

    def estimate(self, series: Prepared) -> "EmpiricalForecaster":
        return EmpiricalForecaster(self)


@storable
class EmpiricalForecaster(Stateless):
    """It has neither parameters nor a state."""

    def _draws(self, series: Prepared, origins: Ints, steps: Ints) -> Floats:
        values, period = series.history.values, self.model.period
        distances = period * -(-steps // period)
        latest = np.maximum(origins + steps - distances, 0)
        if self.model.kind == "values":
            return values[latest[:, None] - period * _ages(latest // period + 1)]
        # Over more than half the sample, changes are taken to grow as those of a random walk do.
        spans = np.minimum(distances, np.maximum(period * ((origins + 1) // (2 * period)), np.minimum(period, origins)))
        ends = origins[:, None] - _ages(origins + 1 - spans)
        base, starts = (
            np.where(np.isnan(values[latest]), values[origins], values[latest])[:, None],
            values[ends - spans[:, None]],
        )
        changes = (values[ends] - starts) * np.sqrt(distances / np.maximum(spans, 1))[:, None]
        if series.sample_support.sign:
            records = series.once("records", lambda: np.fmax.accumulate(np.abs(values)))
            some = np.s_[:, ::_GROWN_EVERY]
            then = records[ends[some] - spans[:, None]]
            changes[some] = _grown(changes[some], (base, starts[some]), (records[origins, None], then))
        draws = base + changes
        # A change into or out of a point mass says nothing of changes elsewhere, so its outcome is taken as it was.
        points = series.sample_support.points
        is_alike = np.isin(starts, points) == np.isin(base, points)
        draws = np.where(np.isin(starts, points) | np.isin(values[ends], points), values[ends], draws)
        return np.where(is_alike | ~is_alike.any(axis=1, keepdims=True), draws, np.nan)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        parts, values = [], series.history.values
        for rows in (np.arange(part.start, part.stop) for part in chunks(len(origins), 16 * _DRAWS)):
            draws = self._draws(series, origins[rows], steps[rows])
            atoms = series.sample_support.atom_numbers(draws, values[origins[rows], None])
            parts.append((rows, series.resampled(draws, atoms, origins[rows])))
        return QuantileTable.assembled(parts)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        """Independent steps, for a series so short that no other member has paths."""
        last = series.history.values[-1:, None]
        for step, _, score in zip(counting(1), range(horizon), step_scores(scores, count, rng)):
            table = self.tables(series, series.last_row, np.array([step]))
            yield series.support.quantiles(table, last, ndtr(score)[None])[0]
