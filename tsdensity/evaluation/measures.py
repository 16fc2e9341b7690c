"""What scores and tests need to know of each forecast, computed once and a few rows at a time."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints, Seed, chunks
from tsdensity._util.held_warnings import summed_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity.distributions.distribution import Distribution, rows_of

_LOT = 500
_CHEAP = ("cdf", "sf", "logpdf", "point_mass")
"""These cost about as much as building a forecast does, so they share one pass."""
_TINY = np.finfo(float).tiny


def normal_scores(below: Floats, above: Floats) -> Floats:
    """Φ⁻¹ of PITs, each read from its nearer tail. One that is 0 or 1 even so gives ∓37.5."""
    return np.where(below < above, 1, -1) * ndtri(np.clip(np.minimum(below, above), _TINY, 0.5))


def _evaluate(methods: tuple[str, ...], lot: tuple[Distribution, Floats | None]) -> Floats:
    distribution, points = lot
    table = np.empty((len(distribution), len(methods) * (1 if points is None else points.shape[1])))
    for rows, block in distribution.blocks():
        arguments = [] if points is None else [rows_of(points, rows)]
        table[rows] = np.hstack([getattr(block, method)(*arguments) for method in methods])
    return table


@dataclass(frozen=True, eq=False)
class Measures:
    """Forecasts and their outcomes as arrays. Results are kept, and are read-only.

    `places` are the rows' numbers in the whole backtest, so that a slice of it draws the same PITs.
    """

    distribution: Distribution
    observed: Floats
    places: Ints
    n_jobs: int | None = None
    progress: bool | None = None
    known: dict[Hashable, Floats] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Measures":
        known = {key: column[rows] for key, column in self.known.items()}
        distribution, observed, places = self.distribution.take(rows), self.observed[rows], self.places[rows]
        return replace(self, distribution=distribution, observed=observed, places=places, known=known)

    def _learn(self, keys: Sequence[Hashable], methods: tuple[str, ...], points: Floats | None = None) -> None:
        """Keep a column under each key, of the methods at the points, unless they are known already."""
        if all(key in self.known for key in keys):
            return
        parts, rows = list(chunks(len(self.observed), 1, _LOT)), np.arange(len(self.observed))
        lots = ((self.distribution.take(rows[at]), None if points is None else rows_of(points, at)) for at in parts)
        with summed_warnings("scoring"):
            tables = parallel_map(partial(_evaluate, methods), lots, self.n_jobs, self.progress, "Scoring", len(parts))
            table = np.vstack(list(tables))
        table.setflags(write=False)
        self.known.update(zip(keys, table.T, strict=True))

    def at_outcomes(self, method: str) -> Floats:
        """Such as "cdf" or "crps", of each row's own outcome."""
        methods = _CHEAP if method in _CHEAP else (method,)
        self._learn(methods, methods, self.observed[:, None])
        return self.known[method]

    def moment(self, method: str) -> Floats:
        """Each row's "mean" or "var"."""
        self._learn(("mean", "var"), ("mean", "var"))
        return self.known[method]

    def quantiles(self, *levels: float) -> Floats:
        """A column for each level. Many levels cost less in one call than in several."""
        new = sorted({level for level in levels if level not in self.known})
        self._learn(new, ("quantile",), np.array([new]))
        return np.column_stack([self.known[level] for level in levels])

    def tail_mean(self, level: float) -> Floats:
        """The mean below the quantile, or above it for a level over 0.5."""
        quantile = self.quantiles(level)[:, 0]
        self._learn([("shortfall", level)], ("shortfall",), quantile[:, None])
        depth = self.known["shortfall", level]
        if level <= 0.5:
            return quantile - depth / level
        return quantile + np.maximum(depth + self.moment("mean") - quantile, 0) / (1 - level)

    def _inside_jump(self, rng: Seed) -> Floats:
        return np.random.default_rng(rng).random(self.places[-1] + 1)[self.places] * self.at_outcomes("point_mass")

    def pit(self, rng: Seed) -> Floats:
        return np.clip(self.at_outcomes("cdf") - self._inside_jump(rng), 0, 1)

    def normal_scores(self, rng: Seed) -> Floats:
        jump = self._inside_jump(rng)
        return normal_scores(self.at_outcomes("cdf") - jump, self.at_outcomes("sf") + jump)
