"""The weights of a local quadratic regression at one state, whose bias is of order b⁴."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from tsdensity._util.arrays import Floats, chunks
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.neighbourhood import log_closeness, pseudo_inverse

MIN_EFFECTIVE = 5
"""No interval is given on fewer effective transitions, 1/Σw², than this."""

_MOST_CROSSED = 4
"""With more variables the products of two are left out. Their share of the bias is of order b⁴ too."""


def intercept(gram: Floats) -> tuple[Floats, Floats]:
    """The first row of each inverse Gram matrix, and by how much it misses where the data do not identify it."""
    size = np.sqrt(np.einsum("...ii->...i", gram))
    size = np.where(size > 0, size, 1)
    unit = gram / size[..., None] / size[..., None, :]
    row = pseudo_inverse(unit, 1e-11)[:, 0]
    miss = np.abs((unit @ row[..., None])[..., 0] - np.eye(gram.shape[-1])[0]).max(axis=1)
    return row / size / size[:, :1], miss


@dataclass(frozen=True, eq=False)
class LocalQuadratic:
    """The regression on 1, Zᵢ − z and their squares, weighted by the estimator's kernel.

    Where states are dense its weights are those of the kernel (μ₄ − u²) K(u)/(μ₄ − 1), which is K − K″/2 for the
    Gaussian. Unlike that kernel, they stay right at the edge of the states' range.
    """

    estimator: Estimator
    state: Floats

    @cached_property
    def closeness(self) -> Floats:
        estimator = self.estimator
        return np.exp(log_closeness(estimator.kernel, self.state, estimator.transitions.z, estimator.widths))

    @cached_property
    def values(self) -> Floats:
        """The past values, moved along the shear to this state."""
        return self.estimator.residuals + self.state @ self.estimator.slopes

    @cached_property
    def _design(self) -> Floats:
        u = ((self.estimator.transitions.z - self.state) / self.estimator.widths).T * (self.closeness > 0)
        pairs = combinations_with_replacement(u, 2) if len(u) <= _MOST_CROSSED else zip(u, u, strict=True)
        return np.array([np.ones(u.shape[1]), *u, *(first * second for first, second in pairs)])

    @cached_property
    def weights(self) -> Floats | None:
        """They add up to 1 and can be negative. None if too few transitions lie around the state."""
        if self.closeness.max() < 1e-100:
            return None
        weighted = self._design * self.closeness
        row, miss = intercept((weighted @ self._design.T)[None])
        weights = row[0] @ weighted
        return weights if miss[0] < 1e-4 and weights @ weights <= 1 / MIN_EFFECTIVE else None

    def resampled_weights(self, draws: int, block: int, seed: int) -> Iterator[Floats]:
        """The weights refitted on circular block resamples of the transitions, some rows of draws at a time."""
        rng, (terms, count) = np.random.default_rng(seed), self._design.shape
        for part in chunks(draws, terms * count):
            closeness = _block_counts(part.stop - part.start, count, block, rng) * self.closeness
            rows, miss = intercept((closeness[:, None] * self._design) @ self._design.T)
            yield (closeness * (rows @ self._design))[miss < 1e-4]


def _block_counts(draws: int, count: int, block: int, rng: np.random.Generator) -> Floats:
    """How often each of `count` transitions appears in each resample. Blocks wrap around the end."""
    starts = rng.integers(count, size=(draws, -(-count // block), 1))
    picks = (starts + np.arange(block)).reshape(draws, -1)[:, :count] % count + count * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * count).reshape(draws, count).astype(float)
