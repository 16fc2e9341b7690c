"""The kernel estimate of a conditional density, on arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Bools, Floats, Ints, chunks
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.neighbourhood import Neighbourhood, log_closeness, neighbour_widths, normalise
from tsdensity.kde.sampling import draw_by_rejection, draw_by_weight
from tsdensity.kde.transitions import Transitions, subsample
from tsdensity.kde.weights import Method

_SCREEN = 128
"""Most states have a neighbour among this many transitions, which spares a search of all."""
_NARROWEST = 0.05
"""Ties can shrink a nearest-neighbour bandwidth only to this share of b."""


class Estimate(NamedTuple):
    """f̂(·|z) = `mass` × `mixture`, whose weights add up to 1 but can be negative. `mass` is NaN where undefined."""

    mixture: Mixture
    mass: Floats
    empty: Bools


@dataclass(frozen=True, eq=False)
class Estimator:
    """Transitions, and how to smooth them. `states` is (rows, variables) throughout.

    Where `seen` is given, row i uses only the first `seen[i]` transitions.
    """

    transitions: Transitions
    kernel: Kernel
    method: Method
    bandwidth: Bandwidth

    @cached_property
    def _per_variable(self) -> tuple[Floats, Floats, Floats]:
        return self.bandwidth.per_variable(self.transitions.z.shape[1])

    @property
    def widths(self) -> Floats:
        return self._per_variable[0]

    @property
    def slopes(self) -> Floats:
        return self._per_variable[2]

    @cached_property
    def residuals(self) -> Floats:
        """The values less their shear: the centres of the kernels, up to a shift by state."""
        return self.transitions.sheared(self.slopes).y

    def _widths_at(self, states: Floats, widths: Floats, seen: Ints | None = None) -> Floats:
        rank = self.bandwidth.neighbours
        return widths if rank is None else neighbour_widths(states, self.transitions.z, rank, _NARROWEST * widths, seen)

    def _closeness(self, states: Floats, past: Floats, widths: Floats, kernel: Kernel | None = None) -> Floats:
        return log_closeness(kernel or self.kernel.positive, states, past, widths, self.transitions.categories)

    def _logs(self, states: Floats, widths: Floats, seen: Ints | None = None) -> Floats:
        past = self.transitions.z if seen is None else self.transitions.z[: seen.max()]
        logs = self._closeness(states[:, None], past[None], self._widths_at(states, widths, seen))
        if seen is not None:
            logs[:, seen.min() :][np.arange(seen.min(), seen.max()) >= seen[:, None]] = -np.inf
        return logs

    def _mixture(self, kernel: Kernel, states: Floats, weights: Floats) -> Mixture:
        count, scale = weights.shape[1], np.array([[self.bandwidth.a]])
        centres = self.residuals[None, :count]
        if not self.slopes.any():
            return Mixture(kernel, weights, centres, scale)
        if np.isnan(states).any():
            centres = centres + (np.isnan(states) * self.slopes) @ self.transitions.z[:count].T
        return Mixture(kernel, weights, centres, scale, np.nan_to_num(states) @ self.slopes[:, None])

    def estimate(self, states: Floats) -> Estimate:
        """The estimator exactly as it is defined, improper or not."""
        weights, mass = np.empty((len(states), len(self.transitions))), np.empty((len(states), 1))
        empty = np.empty(len(states), dtype=bool)
        weigh = self._raw_weights if self.kernel.positive is self.kernel else self._signed_weights
        for rows in chunks(*weights.shape, CACHE_CELLS):
            weights[rows], mass[rows], empty[rows] = weigh(states[rows])
        return Estimate(self._mixture(self.kernel, states, weights), mass, empty)

    def _products(self, states: Floats, widths: Floats) -> Floats:
        """Πⱼ K((zⱼ − Zⱼ)/bⱼ) for continuous variables, with a row for each state."""
        columns = zip(states.T, self.transitions.z.T, self._widths_at(states, widths), strict=True)
        return np.prod([self.kernel.pdf((own[:, None] - past) / width) for own, past, width in columns], axis=0)

    def total_closeness(self, states: Floats) -> Floats:
        """Σᵢ Πⱼ K((zⱼ − Zᵢⱼ)/bⱼ) at each state."""
        return np.array([self._products(state[None], self.widths).sum() for state in states])

    def _signed_weights(self, states: Floats) -> tuple[Floats, Floats, Bools]:
        """Nadaraya-Watson weights under a kernel that is negative in places, and so has no logarithm."""
        b, c, _ = self._per_variable
        closeness = self._products(states, b)
        total = closeness.sum(axis=1, keepdims=True)
        denominator = self._products(states, c).sum(axis=1, keepdims=True) * np.prod(b / c) if (b != c).any() else total
        empty = (total <= 0) | (denominator <= 0)
        return closeness / np.where(empty, np.inf, total), total / np.where(empty, np.nan, denominator), empty[:, 0]

    def _raw_weights(self, states: Floats) -> tuple[Floats, Floats, Bools]:
        b, c, _ = self._per_variable
        closeness, log_total = normalise(self._logs(states, b))
        mass, empty = np.ones_like(log_total), np.isneginf(log_total[:, 0])
        if (b != c).any():
            log_denominator = normalise(self._logs(states, c))[1]
            empty |= np.isneginf(log_denominator[:, 0])
            with np.errstate(over="ignore"):
                mass[~empty] = np.exp(log_total[~empty] - log_denominator[~empty]) * np.prod(c / b)
        weights = self.method.weigh(Neighbourhood(self.transitions.numeric(states), self.transitions.z, closeness))
        mass[empty if weights.unsolved is None else empty | weights.unsolved] = np.nan
        return weights.values, mass, empty

    def _is_sparse(self, peak: Floats) -> Bools:
        """Whether the closest transition, given its log closeness, lies beyond the kernel's reach."""
        return peak < (len(self.widths) * GAUSSIAN.logpdf(np.zeros(1)) - GAUSSIAN.reach**2 / 2)

    def sparse(self, states: Floats, seen: Ints) -> Bools:
        """Which states have no past transition within reach."""
        sample = self.transitions.z[subsample(int(seen.min()), _SCREEN)]
        sparse = np.empty(len(states), dtype=bool)
        for rows in chunks(len(states), len(sample)):
            sparse[rows] = self._is_sparse(self._closeness(states[rows, None], sample, self.widths).max(1))
        doubtful = np.flatnonzero(sparse)
        for few in (doubtful[part] for part in chunks(len(doubtful), seen.max())):
            sparse[few] = self._is_sparse(self._logs(states[few], self.widths, seen[few]).max(axis=1))
        return sparse

    def _nearest(self, state: Floats, count: int) -> Floats:
        """Equal weights on the √n nearest of the first n transitions, and on any that tie with them."""
        logs = self._closeness(state, self.transitions.z[:count], self.widths, GAUSSIAN)
        rank = int(np.sqrt(count))
        chosen = logs >= np.partition(logs, -rank)[-rank] * (1 + 1e-9)
        return chosen / chosen.sum()

    def proper_weights(self, states: Floats, seen: Ints | None = None) -> Floats:
        """Weights that are never negative and add up to 1, whatever the state."""
        seen = np.full(len(states), len(self.transitions)) if seen is None else seen
        weights = np.zeros((len(states), seen.max()))
        for rows in chunks(len(states), seen.max(), CACHE_CELLS):
            logs = self._logs(states[rows], self.widths, seen[rows])
            sparse, count = self._is_sparse(logs.max(axis=1)), logs.shape[1]
            near = Neighbourhood(self.transitions.numeric(states[rows]), self.transitions.z[:count], normalise(logs)[0])
            weights[rows, :count] = self.method.weigh(near).proper().values
            for row in rows.start + np.flatnonzero(sparse):
                weights[row, : seen[row]] = self._nearest(states[row], seen[row])
        return weights

    def proper(self, states: Floats, seen: Ints | None = None) -> Mixture:
        """The proper distribution that forecasts use."""
        return self._mixture(self.kernel.positive, states, self.proper_weights(states, seen))

    def draw_centres(self, states: Floats, rng: np.random.Generator) -> Floats:
        """For each state, the centre of a kernel drawn from `proper`."""
        past, count = self.transitions.z, len(self.transitions)
        peak = len(self.widths) * self.kernel.positive.logpdf(np.zeros(1))

        def propose(paths: Ints, uniforms: Floats) -> tuple[Ints, Floats]:
            picks = (uniforms * count).astype(int)
            return picks, np.exp(self._closeness(states[paths, None], past[picks], self.widths) - peak)

        # Only plain kernel weights are known without a look at every transition.
        plain = not (self.method.balanced or self.transitions.categories or self.bandwidth.neighbours)
        picks = draw_by_rejection(propose, len(states), count // 2, rng) if plain else np.full(len(states), -1)
        left, uniforms = picks < 0, rng.random(len(states))
        # One variable is rounded far below its bandwidth, so that many paths share a row of weights.
        step = min(self.widths[0], np.ptp(past[:, 0]) / 8) / 32
        rounded = past[0] + np.rint((states - past[0]) / step) * step if len(self.widths) == 1 else states
        picks[left] = draw_by_weight(self.proper_weights, rounded[left], count, uniforms[left])
        return self.transitions.y[picks] + np.nan_to_num(states - past[picks]) @ self.slopes
