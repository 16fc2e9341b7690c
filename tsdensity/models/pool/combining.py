"""Two ways to combine forecasts: a mixture, and a calibrated average of quantiles."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.pooled import Pooled
from tsdensity.distributions.quantile_table import LEVELS, SCORES, QuantileTable, mixed
from tsdensity.models.mean import DRAWS
from tsdensity.models.members.support import Atom, Support

_MEDIAN = len(SCORES) // 2
_TILE = 512
"""So many values stay in the fastest cache."""


def allocate(weights: Floats, paths: int) -> Ints:
    """At least `paths` in all, in whole sets of parameter draws, and some for every member that has a weight."""
    ends = np.rint(np.cumsum(weights) / weights.sum() * -(-paths // DRAWS)).astype(int)
    return DRAWS * np.maximum(np.diff(ends, prepend=0), weights > 0)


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


def _stretched(quantiles: Floats, factor: float, support: Support) -> Floats:
    """About the median. No quantile goes over halfway to a limit, or to a zero that the median has not passed."""
    median, (lower, upper) = quantiles[..., [_MEDIAN]], support.limits
    floor = np.where(support.never_negative & (median > 0) & (lower < -1), 0, lower)
    least = np.minimum(quantiles, (quantiles + floor) / 2)
    most = np.maximum(quantiles, (quantiles + upper) / 2)
    return np.clip(median + factor * (quantiles - median), least, most)


def average_tables(
    tables: Sequence[QuantileTable], weights: Floats, spread: float, support: Support, is_linear: bool
) -> QuantileTable:
    """Q = Σ wₖ Qₖ (Vincent, 1912), stretched by `spread`; or the mixture's quantiles. Point masses are averaged."""
    if is_linear and len(tables) == 1:
        return tables[0]
    quantiles, atoms = (np.array(parts) for parts in zip(*tables, strict=True))
    if not is_linear:
        return QuantileTable(_stretched(np.tensordot(weights, quantiles, 1), spread, support), weights @ atoms)
    return QuantileTable(mixed(tables, weights).quantile(LEVELS[None]), weights @ atoms)


@compiled
def _moved(values: Floats, old: Floats, new: Floats) -> Floats:
    """`np.interp(values, old, new)`, three times as fast: counting has no branches to guess, as a search has."""
    places = np.zeros(len(values), np.int64)
    for first in range(0, len(values), _TILE):
        some, counts = values[first : first + _TILE], places[first : first + _TILE]
        for quantile in old:
            for path in range(len(some)):
                counts[path] += some[path] >= quantile
    moved = np.empty(len(values))
    for path in range(len(values)):
        above = int(places[path])
        low, high = max(above - 1, 0), min(above, len(old) - 1)
        share = (values[path] - old[low]) / (old[high] - old[low]) if high > low else 0.0
        moved[path] = new[low] + share * (new[high] - new[low])
    return moved


def average_paths(
    members: Iterator[tuple[Floats, ...]],
    settings: Iterator[tuple[Floats, float]],
    support: Support,
    last: float,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Move each path's value from its member's quantile to the pool's at the same level.

    So the paths have the pool's distribution at each step, and each its member's dependence over time: ensemble
    copula coupling (Schefzik, Thorarinsdottir and Gneiting, 2013). A value in the point mass stays in it.
    """
    before: Floats | float = last
    earlier: Floats | float = last
    for parts, (weights, spread) in zip(members, settings, strict=False):
        drawn = values = np.concatenate(parts)
        latent = [support.dequantised(part, rng) for part in parts]
        atom = support.atom_after(np.array(last)) if support.atom else np.nan
        free = [each[part != atom] for each, part in zip(latent, parts, strict=True)] if support.atom else latent
        weights = np.where([len(each) for each in free], weights + 1e-12, 0)
        if weights.any():
            tables = np.array([sample_quantiles(each, LEVELS) if len(each) else SCORES for each in free])
            pooled = _stretched(weights @ tables / weights.sum(), spread, support)
            values = np.concatenate([_moved(each, table, pooled) for each, table in zip(latent, tables, strict=True)])
            values = np.where(drawn == atom, drawn, np.rint(values) + 0.0 if support.is_count else values)
        if support.atom == Atom.UNCHANGED:
            values = np.where(drawn == earlier, before, values)
            earlier = drawn
        before = values
        yield values


@lru_cache(maxsize=64)
def _hazen(count: int, levels: tuple[float, ...]) -> tuple[Ints, Ints, Floats]:
    places = np.clip(np.array(levels) * count - 0.5, 0, count - 1)
    lower = np.minimum(places.astype(int), max(count - 2, 0))
    return lower, np.minimum(lower + 1, count - 1), places - lower


def sample_quantiles(draws: Floats, levels: Floats) -> Floats:
    """Hazen's quantiles along the last axis."""
    ordered = np.sort(draws)
    lower, upper, shares = _hazen(draws.shape[-1], tuple(levels.tolist()))
    below = ordered.take(lower, axis=-1)
    return below + shares * (ordered.take(upper, axis=-1) - below)
