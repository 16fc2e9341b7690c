"""The conditional density of a standardised residual, as tables of quantiles."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import LEVELS
from tsdensity.kde.residuals.sums import binned_weights
from tsdensity.kde.transitions import Transitions

MOST_TRANSITIONS = 5000
"""A forecast draws on at most this many of the latest. More would cost time and change little."""

TAIL_FREEDOM = 3
"""The degrees of freedom of the Student t that stands for what has never been seen: the fewest with a variance."""

_LARGEST_RESIDUAL = 60
"""In robust standard deviations. No quantile lies beyond, so every moment is finite."""

_NODES_PER_BANDWIDTH = 2
"""Binning at half the kernel's width moves the distribution function by under 0.002."""

_KEPT_LATTICES = 32
"""Members share their bandwidths, most of which are rounded. A lattice takes from 0.1 to 4 MB."""


def widening(residuals: Floats) -> Floats:
    """Kernels widen towards the tails, where residuals are sparse."""
    return np.sqrt(1 + residuals**2 / 2)


def single(table: Floats) -> Floats:
    """A table of (rows, variables) as the compiled sums take it."""
    return np.ascontiguousarray(table.T, np.float32)


@compiled
def _log_odds_ratio(higher: float, lower: float) -> float:
    """Half of it, for two near levels, by two terms of its series. A logarithm would take most of a table's time."""
    t = (higher - lower) / (higher + lower - 2 * higher * lower + 1e-300)
    return t + t**3 / 3


@compiled
def _inverted(levels: Floats, grid: Floats, wanted: Floats) -> Floats:
    """Where each row's distribution function reaches the `wanted` levels. In log odds it is nearly straight."""
    result = np.empty((len(levels), len(wanted)))
    for row in range(len(levels)):
        k = 1
        for column in range(len(wanted)):
            while k < len(grid) - 1 and levels[row, k] < wanted[column]:
                k += 1
            below = levels[row, k - 1]
            share = _log_odds_ratio(wanted[column], below) / max(_log_odds_ratio(levels[row, k], below), 1e-300)
            result[row, column] = grid[k - 1] + min(max(share, 0.0), 1.0) * (grid[k] - grid[k - 1])
    return result


class _Lattice(NamedTuple):
    """Nodes that are evenly spaced in kernel widths, and a grid that also has the points between.

    `below` is the distribution function on the grid of each node's kernel, and then of the tail.
    """

    nodes: Floats
    grid: Floats
    below: Floats
    step: float

    def places(self, values: Floats) -> tuple[Ints, Floats]:
        """The node below each value, and its share of the way to the next. A search would take far longer."""
        count = len(self.nodes)
        bins = (np.arcsinh(values / np.sqrt(2)) / self.step + count // 2).clip(0, count - 2).astype(np.int64)
        return bins, ((values - self.nodes[bins]) / (self.nodes[bins + 1] - self.nodes[bins])).clip(0, 1)


@lru_cache(maxsize=_KEPT_LATTICES)
def _lattice(bandwidth: float) -> _Lattice:
    step = bandwidth / _NODES_PER_BANDWIDTH / np.sqrt(2)
    count = int(np.arcsinh(_LARGEST_RESIDUAL / np.sqrt(2)) / step) + 1
    nodes = np.sqrt(2) * np.sinh(step * np.arange(-count, count + 1))
    grid = np.interp(np.arange(2 * len(nodes) - 1) / 2, np.arange(len(nodes)), nodes)
    # Binning has itself added a sixth of the squared step to the variance.
    widths = bandwidth * np.sqrt(1 - 1 / (6 * _NODES_PER_BANDWIDTH**2)) * widening(nodes)
    return _Lattice(
        nodes, grid, np.vstack([ndtr((grid - nodes[:, None]) / widths[:, None]), stdtr(TAIL_FREEDOM, grid)]), step
    )


@storable
@dataclass(frozen=True, eq=False)
class ResidualKDE:
    """f̂(u|z) = (1 − τ) Σ wⱼ K_aⱼ(u − Uⱼ) / Σ wⱼ + τ t₃(u), with wⱼ = exp(−½ Σₖ ((zₖ − Zⱼₖ)/bₖ)² − λ ageⱼ) + w₀.

    This is (2.1) of Chen, Linton and Robinson (2001), with Harvey and Oryshchenko's (2012) discounting by age and
    widths aⱼ = a √(1 + Uⱼ²/2).

    Attributes:
        bandwidth: a.
        inverse_bandwidths: 1/bₖ for each state variable; 0 switches the variable off.
        forgetting: λ.
        fallback: w₀, by which a state with few neighbours falls back on the unconditional density.
        tail_weight: τ.
    """

    bandwidth: float
    inverse_bandwidths: Floats
    forgetting: float
    fallback: float
    tail_weight: float

    @property
    def _nodes(self) -> Floats:
        return _lattice(self.bandwidth).nodes

    def masses(self, past: Transitions, states: Floats, origins: Ints) -> Floats:
        """For each state, the weights at each node of the transitions that are known at its origin."""
        stops = np.searchsorted(past.time, origins, side="right")
        first = max(int(stops.min()) - MOST_TRANSITIONS, 0)
        past, stops = past.take(slice(first, stops.max())), stops - first
        spans = np.column_stack([np.maximum(stops - MOST_TRANSITIONS, 0), stops])
        active = self.inverse_bandwidths > 0
        bins, shares = _lattice(self.bandwidth).places(past.y)
        masses = np.zeros((len(states), len(self._nodes)))
        rates = self.inverse_bandwidths[active].astype(np.float32) ** 2
        here = single(states[:, active])
        there = single(past.z[:, active])
        ages = self.forgetting * past.time
        binned_weights(here, there, rates, ages, spans, bins, shares, self.fallback, masses)
        return masses

    def means(self, past: Transitions, states: Floats, origins: Ints) -> Floats:
        masses = self.masses(past, states, origins)
        return (1 - self.tail_weight) * masses @ self._nodes / np.maximum(masses.sum(axis=1), 1e-300)

    def quantiles(self, past: Transitions, states: Floats, origins: Ints) -> Floats:
        """The residual's quantiles at `LEVELS` for each state, from the transitions known at its origin."""
        masses = self.masses(past, states, origins)
        smooth = masses.sum(axis=1)
        lattice = _lattice(self.bandwidth)
        masses *= ((1 - self.tail_weight) / np.maximum(smooth, 1e-300))[:, None]
        masses = np.column_stack([masses, np.where(smooth > 0, self.tail_weight, 1)])
        return _inverted(masses @ lattice.below, lattice.grid, LEVELS)
