"""Bandwidths for residuals, and the weights and kernels that they give."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammainc

from tsdensity._util.arrays import CACHE_CELLS, Bools, Floats, Ints, chunks
from tsdensity.kde.sampling import draw_by_rejection

MEMORY = 10_000
"""A forecast draws on at most this many of the latest transitions."""

COVER_SCALES = 2.5 ** np.arange(5)
COVER_WEIGHTS = -np.diff(gammainc(1.5, 1.5 * 2.5 / COVER_SCALES[1:] ** 2), prepend=1, append=0)
"""Student's t with 3 degrees of freedom as a mixture of Gaussians, which keeps every moment finite."""

_NODES_PER_BANDWIDTH = 2
_COST_OF_A_TRY = 8
"""One proposal costs about as much as weighing this many transitions."""

_ROOT_TWO = np.sqrt(2)


def widening(residuals: Floats) -> Floats:
    """Kernels widen towards the tails, where residuals are sparse."""
    return np.sqrt(1 + residuals**2 / 2)


def lifted(here: Floats, there: Floats) -> tuple[Floats, Floats]:
    """Two tables whose product holds minus half the squared distance between the rows of `here` and of `there`."""
    near, far = (-np.vecdot(states, states) / 2 for states in (here, there))
    return np.column_stack([here, near, np.ones(len(near))]), np.vstack([there.T, np.ones(len(far)), far])


@dataclass(frozen=True, eq=False)
class Residuals:
    """Standardised residuals, the standardised states before them, their origins, and which are exact zeros."""

    values: Floats
    states: Floats
    origins: Ints
    in_atom: Bools

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Residuals":
        return Residuals(self.values[rows], self.states[rows], self.origins[rows], self.in_atom[rows])


@dataclass(frozen=True, eq=False)
class Shape:
    """Transition j has the weight exp(−½ Σ (sharpness × (z − Zⱼ))² − forgetting × age) + fallback.

    Attributes:
        bandwidth: The kernel's width at a residual of zero.
        sharpness: One over each state variable's bandwidth; 0 switches the variable off.
        fallback: Lets a lonely state fall back on the unconditional density.
        cover: The probability set aside for what has never been seen.
    """

    bandwidth: float
    sharpness: Floats
    forgetting: float
    fallback: float
    cover: float

    def _weights(self, past: Residuals, states: Floats, origins: Ints) -> Floats:
        exponent = np.matmul(*lifted(states * self.sharpness, past.states * self.sharpness))
        if self.forgetting:
            exponent -= np.abs(self.forgetting * origins[:, None] - self.forgetting * past.origins)
        weights = np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)
        return np.add(weights, self.fallback, out=weights)

    def _bins(self, past: Residuals) -> tuple[Floats, sparse.csr_array]:
        """Nodes that are evenly spaced in kernel widths, and each residual's shares in them and, last, in the atom."""
        step = self.bandwidth / _NODES_PER_BANDWIDTH / _ROOT_TWO
        values = np.where(past.in_atom, 0, past.values)
        below = np.floor(np.arcsinh(values / _ROOT_TWO) / step)
        numbers, slots = np.unique([below, below + 1], return_inverse=True)
        nodes, slots = _ROOT_TWO * np.sinh(numbers * step), slots.reshape(2, -1)
        upper = np.clip((values - nodes[slots[0]]) / (nodes[slots[1]] - nodes[slots[0]]), 0, 1)
        places = np.where(past.in_atom, len(nodes), slots).ravel(), np.tile(np.arange(len(past)), 2)
        return nodes, sparse.csr_array((np.concatenate([1 - upper, upper]), places), (len(nodes) + 1, len(past)))

    def mixture(
        self, past: Residuals, states: Floats, origins: Ints, gap: int | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Centres, widths and weights (rows, centres + 1), of which the last is the atom's.

        Each row draws on the transitions before its origin or, given a `gap`, on all that are further from it.
        """
        if gap is None:
            stops = np.searchsorted(past.origins, origins)
            starts = np.maximum(stops - MEMORY, 0)
        else:
            starts, stops = np.searchsorted(past.origins, [origins - gap, origins + gap + 1])
        first = starts.min() if gap is None else 0
        past = past.take(slice(first, stops.max() if gap is None else None))
        nodes, shares = self._bins(past)
        masses = np.empty((len(origins), len(nodes) + 1))
        for rows in chunks(len(origins), len(past), 2 * CACHE_CELLS):
            weights = self._weights(past, states[rows], origins[rows])
            for row, start, stop in zip(weights, starts[rows] - first, stops[rows] - first, strict=True):
                if gap is None:
                    row[:start] = row[stop:] = 0
                else:
                    row[start:stop] = 0
            masses[rows] = (shares @ weights.T).T
        # Binning has itself added a sixth of the squared step to the variance.
        widths = self.bandwidth * np.sqrt(1 - 1 / (6 * _NODES_PER_BANDWIDTH**2)) * widening(nodes)
        return nodes, widths, masses / masses.sum(axis=1, keepdims=True)

    def draw(self, past: Residuals, states: Floats, origin: int, rng: np.random.Generator) -> Ints:
        """For each state a transition of `past`, picked by its weight at the given origin."""
        active = self.sharpness > 0
        here, there = ((table * self.sharpness)[:, active].T.copy() for table in (states, past.states))
        recency = np.exp(-self.forgetting * (origin - past.origins))
        running = np.cumsum(recency + self.fallback)

        def propose(paths: Ints, uniforms: Floats) -> tuple[Ints, Floats]:
            picks = np.searchsorted(running, uniforms * running[-1], side="right")
            squares = sum(((z[paths, None] - old[picks]) ** 2 for z, old in zip(here, there, strict=True)), 0.0)
            return picks, (recency[picks] * np.exp(-squares / 2) + self.fallback) / (recency[picks] + self.fallback)

        picks = draw_by_rejection(propose, len(states), len(past) // _COST_OF_A_TRY, rng)
        uniforms, lonely = rng.random((len(states), 1)), np.flatnonzero(picks < 0)
        for rows in (lonely[part] for part in chunks(len(lonely), len(past), 2 * CACHE_CELLS)):
            below = self._weights(past, states[rows], np.array([origin])).cumsum(axis=1)
            picks[rows] = (below > uniforms[rows] * below[:, -1:]).argmax(axis=1)
        return picks
