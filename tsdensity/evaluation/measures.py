"""What scores and tests need to know of each forecast, computed once and a few rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from tsdensity.core.arrays import Floats, Seed, chunks
from tsdensity.core.distribution import Distribution
from tsdensity.core.parallel import parallel_map, summed_warnings

_LOT = 500
_TINY = np.finfo(float).tiny


def normal_scores(below: Floats, above: Floats) -> Floats:
    """Φ⁻¹ of PITs, each read from its nearer tail. One that is 0 or 1 even so gives ∓37.5."""
    return np.where(below < above, 1, -1) * ndtri(np.clip(np.minimum(below, above), _TINY, 0.5))


def _evaluate(method: str, lot: tuple[Distribution, Floats | None]) -> Floats:
    distribution, points = lot
    return getattr(distribution, method)(*([] if points is None else [points]))


@dataclass(frozen=True, eq=False)
class Measures:
    """Forecasts and their outcomes as arrays. Results are kept, and are read-only."""

    distribution: Distribution
    observed: Floats
    n_jobs: int | None = None
    progress: bool | None = None
    _known: dict[Any, Floats] = field(default_factory=dict)

    def _table(self, method: str, levels: tuple[float, ...], points: Callable[[slice], Floats | None]) -> Floats:
        if (method, levels) not in self._known:
            parts, rows = list(chunks(len(self.observed), 1, _LOT)), np.arange(len(self.observed))
            lots = ((self.distribution.take(rows[part]), points(part)) for part in parts)
            with summed_warnings("scoring"):
                work = partial(_evaluate, method)
                table = np.vstack(list(parallel_map(work, lots, self.n_jobs, self.progress, "Scoring", len(parts))))
            table.setflags(write=False)
            self._known[method, levels] = table
        return self._known[method, levels]

    def at_outcomes(self, method: str) -> Floats:
        """Such as "cdf" or "crps", of each row's own outcome."""
        return self._table(method, (), lambda rows: self.observed[rows, None])[:, 0]

    def moment(self, method: str) -> Floats:
        """Each row's "mean" or "var"."""
        return self._table(method, (), lambda _: None)[:, 0]

    def quantiles(self, *levels: float) -> Floats:
        """A column for each level."""
        return self._table("quantile", levels, lambda _: np.array([levels]))

    def tail_mean(self, level: float) -> Floats:
        """The mean below the quantile, or above it for a level over 0.5."""
        quantile = self.quantiles(level)
        depth = self._table("shortfall", (level,), lambda rows: quantile[rows])[:, 0]
        if level <= 0.5:
            return quantile[:, 0] - depth / level
        return quantile[:, 0] + np.maximum(depth + self.moment("mean") - quantile[:, 0], 0) / (1 - level)

    def _inside_jump(self, rng: Seed) -> Floats:
        return np.random.default_rng(rng).random(len(self.observed)) * self.at_outcomes("point_mass")

    def pit(self, rng: Seed) -> Floats:
        return np.clip(self.at_outcomes("cdf") - self._inside_jump(rng), 0, 1)

    def normal_scores(self, rng: Seed) -> Floats:
        jump = self._inside_jump(rng)
        return normal_scores(self.at_outcomes("cdf") - jump, self.at_outcomes("sf") + jump)
