"""Linear pools of continuous distributions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.partitioned import stack


@dataclass(frozen=True, eq=False)
class Pooled(Continuous):
    """A draw from one of `parts`, which is picked with the probabilities `shares` (rows, parts)."""

    parts: tuple[Continuous, ...]
    shares: Floats

    def __len__(self) -> int:
        return len(self.shares)

    def take(self, rows: Ints) -> "Pooled":
        return Pooled(tuple(part.take(rows) for part in self.parts), self.shares[rows])

    def negated(self) -> "Pooled":
        return Pooled(tuple(part.negated() for part in self.parts), self.shares)

    def _average(self, of: Callable[[Continuous], Floats]) -> Floats:
        return np.einsum("prk,rp->rk", np.array([of(part) for part in self.parts]), self.shares)

    def pdf(self, y: Floats) -> Floats:
        return self._average(lambda part: part.pdf(y))

    def logpdf(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return logsumexp([part.logpdf(y) for part in self.parts] + np.log(self.shares.T[..., None]), axis=0)

    def cdf(self, y: Floats) -> Floats:
        return self._average(lambda part: part.cdf(y))

    def sf(self, y: Floats) -> Floats:
        return self._average(lambda part: part.sf(y))

    def shortfall(self, y: Floats) -> Floats:
        return self._average(lambda part: part.shortfall(y))

    def mean(self) -> Floats:
        return self._average(lambda part: part.mean())

    def var(self) -> Floats:
        mean = self.mean()
        return self._average(lambda part: part.var() + (part.mean() - mean) ** 2)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        picks = (rng.random((len(self), size, 1)) > self.shares.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
        return np.take_along_axis(np.array([part.sample(size, rng) for part in self.parts]), picks[None], 0)[0]

    def support(self) -> tuple[Floats, Floats]:
        limits = np.array([part.support() for part in self.parts])
        return limits[:, 0].min(axis=0), limits[:, 1].max(axis=0)

    def knots(self) -> Floats:
        knots = [part.knots() for part in self.parts]
        return np.sort(np.hstack([np.broadcast_to(table, (len(self), table.shape[1])) for table in knots]), axis=1)


def linear_pool(parts: Sequence[Distribution], weights: Floats) -> Distribution | None:
    """F = Σ wₖ Fₖ, exactly (Stone, 1961); or None if some part has no density."""
    if len(parts) == 1:
        return parts[0]
    blocks = [next(part.blocks()) for part in parts]
    if not all(np.array_equal(rows, np.arange(len(parts[0]))) for rows, _ in blocks):
        rows = [linear_pool([part.take(np.array([row])) for part in parts], weights) for row in range(len(parts[0]))]
        return None if any(row is None for row in rows) else stack(rows)  # type: ignore[arg-type]
    densities = tuple(block for _, block in blocks if isinstance(block, Continuous))
    return Pooled(densities, np.tile(weights, (len(parts[0]), 1))) if len(densities) == len(parts) else None
