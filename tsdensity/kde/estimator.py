"""The kernel estimate of a conditional density, on arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Bools, Floats, Ints, chunks
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.partitioned import assemble
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.borrowing import (
    COUNT_SCALE,
    FEWEST_AT_A_LEVEL,
    borrowed_share,
    estimation_variance,
    extrapolation_error,
    nearest_weights,
)
from tsdensity.kde.neighbourhood import Neighbourhood, log_closeness, neighbour_widths, normalise
from tsdensity.kde.sampling import draw_by_rejection, draw_by_weight
from tsdensity.kde.transitions import Transitions, subsample
from tsdensity.kde.weights import Method

_SCREEN = 128
"""Most states have a neighbour among this many transitions, which spares a search of all."""
_NARROWEST = 0.05
"""Ties can shrink a nearest-neighbour bandwidth only to this share of b."""
_NEGLIGIBLE_WEIGHT = 1e-12


class Estimate(NamedTuple):
    """f̂(·|z) = `mass` × `mixture`, whose weights add up to 1 but can be negative. `mass` is NaN where undefined."""

    mixture: Mixture
    mass: Floats
    empty: Bools


class Window(NamedTuple):
    """Proper weights (rows, n), and the share of each row's that is `borrowed` from beyond the kernel's window."""

    weights: Floats
    borrowed: Floats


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

    @cached_property
    def _by_transition(self) -> Floats:
        """The factor on each transition's bandwidths, or one for all."""
        if self.bandwidth.recursive is None:
            return np.ones(1)
        rate, count = self.bandwidth.recursive
        return (np.arange(1, len(self.transitions) + 1) / count) ** -rate

    def _factors(self, states: Floats, count: int, values: Floats | None = None) -> Floats:
        """Those on the bandwidths, which broadcast to (states, the first `count` transitions)."""
        return self.bandwidth.factors(states, values)[:, None] * self._by_transition[:count]

    def _widths_at(self, states: Floats, widths: Floats, seen: Ints | None = None) -> Floats:
        rank = self.bandwidth.neighbours
        return widths if rank is None else neighbour_widths(states, self.transitions.z, rank, _NARROWEST * widths, seen)

    def _closeness(self, states: Floats, past: Floats, widths: Floats, kernel: Kernel | None = None) -> Floats:
        return log_closeness(kernel or self.kernel.positive, states, past, widths, self.transitions.categories)

    def _logs(self, states: Floats, widths: Floats, seen: Ints | None = None, factors: Floats | None = None) -> Floats:
        past = self.transitions.z if seen is None else self.transitions.z[: seen.max()]
        widths = self._widths_at(states, widths, seen)
        if self.bandwidth.factor or self.bandwidth.recursive:
            widths = widths[:, None, None] * (self._factors(states, len(past)) if factors is None else factors)
        logs = self._closeness(states[:, None], past[None], widths)
        if self.bandwidth.recursive:
            logs -= np.log(widths / widths[..., :1] * self._by_transition[0]).sum(axis=0)
        if seen is not None:
            logs[:, seen.min() :][np.arange(seen.min(), seen.max()) >= seen[:, None]] = -np.inf
        return logs

    def _mixture(self, kernel: Kernel, states: Floats, weights: Floats, values: Floats | None = None) -> Mixture:
        count = weights.shape[1]
        centres, scales = self.residuals[None, :count], self.bandwidth.a * self._factors(states, count, values)
        if not self.slopes.any():
            return Mixture(kernel, weights, centres, scales)
        if np.isnan(states).any():
            centres = centres + (np.isnan(states) * self.slopes) @ self.transitions.z[:count].T
        return Mixture(kernel, weights, centres, scales, np.nan_to_num(states) @ self.slopes[:, None])

    def estimate(self, states: Floats, values: Floats | None = None) -> Estimate:
        """The estimator exactly as it is defined, improper or not. A bandwidth may depend on each row's value."""
        weights, mass = np.empty((len(states), len(self.transitions))), np.empty((len(states), 1))
        empty = np.empty(len(states), dtype=bool)
        for rows in chunks(*weights.shape, CACHE_CELLS):
            if self.kernel.positive is self.kernel:
                found = self._raw_weights(states[rows], None if values is None else values[rows])
            else:
                found = self._signed_weights(states[rows])
            weights[rows], mass[rows], empty[rows] = found
        return Estimate(self._mixture(self.kernel, states, weights, values), mass, empty)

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

    def _raw_weights(self, states: Floats, values: Floats | None) -> tuple[Floats, Floats, Bools]:
        (b, c, _), factors = self._per_variable, self._factors(states, len(self.transitions), values)
        closeness, log_total = normalise(self._logs(states, b, factors=factors))
        mass, empty = np.ones_like(log_total), np.isneginf(log_total[:, 0])
        if (b != c).any():
            log_denominator = normalise(self._logs(states, c, factors=factors**2))[1]
            empty |= np.isneginf(log_denominator[:, 0])
            with np.errstate(over="ignore"):
                mass[~empty] = np.exp(log_total[~empty] - log_denominator[~empty])
            mass *= np.prod(c / b) * factors[:, :1] ** len(b)
        weights = self.method.weigh(Neighbourhood(self.transitions.numeric(states), self.transitions.z, closeness))
        mass[empty if weights.unsolved is None else empty | weights.unsolved] = np.nan
        return weights.values, mass, empty

    @cached_property
    def _peak(self) -> float:
        """The log closeness of a transition at the state itself."""
        return len(self.widths) * self.kernel.positive.logpdf(np.zeros(1)).item()

    def _is_sparse(self, nearest: Floats) -> Bools:
        """Whether the closest transition, given its log closeness, lies beyond the kernel's reach."""
        return nearest < self._peak - GAUSSIAN.reach**2 / 2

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

    def _nearest(self, states: Floats, past: Floats, counts: Floats | None = None) -> Floats:
        logs = self._closeness(states[:, None], past[None], self.widths, GAUSSIAN)
        if self.transitions.categories:
            discrete = ~self.transitions.continuous
            is_alike = (states[:, None, discrete] == past[:, discrete]).all(axis=2)
            logs[~is_alike & (is_alike.sum(axis=1, keepdims=True) >= FEWEST_AT_A_LEVEL)] = -np.inf
        return nearest_weights(logs, counts)

    def _own_window(self, states: Floats, past: Floats, logs: Floats) -> Window:
        """The weights within the kernel's window, which add up to 1 less the borrowed share."""
        closeness, log_total = normalise(logs)
        borrowed = borrowed_share(np.exp(log_total[:, 0] - self._peak))
        weights = self.method.weigh(Neighbourhood(self.transitions.numeric(states), past, closeness)).proper().values
        return Window(weights * (1 - borrowed[:, None]) if borrowed.any() else weights, borrowed)

    def window(self, states: Floats, seen: Ints | None = None) -> Window:
        """Weights that are never negative and add up to 1, whatever the state."""
        seen = np.full(len(states), len(self.transitions)) if seen is None else seen
        weights, borrowed = np.zeros((len(states), seen.max())), np.empty(len(states))
        for rows in chunks(len(states), seen.max(), CACHE_CELLS):
            past, logs = self.transitions.z[: seen[rows].max()], self._logs(states[rows], self.widths, seen[rows])
            weights[rows, : len(past)], borrowed[rows] = self._own_window(states[rows], past, logs)
            thin = rows.start + np.flatnonzero(borrowed[rows])
            for count in set(seen[thin].tolist()):
                some = thin[seen[thin] == count]
                weights[some, :count] += borrowed[some, None] * self._nearest(states[some], past[:count])
        return Window(weights, borrowed)

    def window_on_cells(self, states: Floats, cells: Floats, counts: Floats) -> Floats:
        """The weights of `window`, for past states that are gathered into cells with `counts` each."""
        widths = self._widths_at(states, self.widths)
        widths = widths[:, None, None] * self.bandwidth.factors(states)[:, None] if self.bandwidth.factor else widths
        weights, borrowed = self._own_window(
            states, cells, self._closeness(states[:, None], cells, widths) + np.log(counts)
        )
        if (thin := np.flatnonzero(borrowed)).size:
            weights[thin] += borrowed[thin, None] * self._nearest(states[thin], cells, counts)
        return weights

    def _widened(self, states: Floats, window: Window, seen: Ints) -> Mixture:
        """Borrowed transitions lie far from the state, so they are moved to it along the least-squares line.

        The kernels widen by the error in that.
        """
        most = np.count_nonzero(window.weights > _NEGLIGIBLE_WEIGHT, axis=1).max()
        columns = np.argpartition(window.weights, -most)[:, -most:]
        weights = np.take_along_axis(window.weights, columns, 1)
        weights[weights <= _NEGLIGIBLE_WEIGHT] = 0
        centres, (added, errors) = np.empty(columns.shape), np.zeros((2, len(states), 1))
        for count in set(seen.tolist()):
            past = self.transitions.take(slice(count))
            line = self.slopes if self.slopes.any() else past.robust_slopes()
            for row in np.flatnonzero(seen == count):
                state, share, own = states[row], window.borrowed[row], columns[row] % count
                slopes = line if self.slopes.any() else np.sqrt(share) * line
                centres[row] = past.y[own] + np.nan_to_num(state - past.z[own]) @ slopes
                added[row] = share * estimation_variance(past, state)
                errors[row] = 0 if self.slopes.any() else extrapolation_error(past, state, slopes)
        factors = self._factors(states, window.weights.shape[1])
        scales = self.bandwidth.a * (factors[0, columns] if self.bandwidth.recursive else factors)
        variance = Mixture(self.kernel.positive, weights, centres, scales).var()
        return Mixture(self.kernel.positive, weights, centres, np.sqrt(scales**2 + added * variance + errors**2))

    def proper(self, states: Floats, bounds: Bounds, seen: Ints | None = None) -> Distribution:
        """The proper distribution of the next value."""
        seen = np.full(len(states), len(self.transitions)) if seen is None else seen
        weights, borrowed = self.window(states, seen)

        def build(borrows: bool, rows: Ints) -> Distribution:
            if borrows:
                return bounds.confine(self._widened(states[rows], Window(weights[rows], borrowed[rows]), seen[rows]))
            return bounds.confine(self._mixture(self.kernel.positive, states[rows], weights[rows]))

        return assemble(borrowed > 0, build)

    def draw(self, states: Floats, rng: np.random.Generator) -> Ints:
        """For each state, a transition drawn with the weights of `window`."""
        past, count = self.transitions.z, len(self.transitions)

        def propose(paths: Ints, uniforms: Floats) -> tuple[Ints, Floats]:
            picks = (uniforms * count).astype(int)
            return picks, np.exp(self._closeness(states[paths, None], past[picks], self.widths) - self._peak)

        # Only plain kernel weights are known without a look at every transition.
        plain = not (self.method.balanced or self.transitions.categories or self.bandwidth.varies)
        # The chance that this many proposals all fail is the borrowed share.
        patience = round(count / COUNT_SCALE)
        picks = draw_by_rejection(propose, len(states), patience, rng) if plain else np.full(len(states), -1)
        left, uniforms = picks < 0, rng.random(len(states))
        # One variable is rounded far below its bandwidth, so that many paths share a row of weights.
        step = min(self.widths[0], np.ptp(past[:, 0]) / 8 or np.inf) / 32
        rounded = past[0] + np.rint((states - past[0]) / step) * step if len(self.widths) == 1 else states
        picks[left] = draw_by_weight(
            lambda some: self._nearest(some, past) if plain else self.window(some).weights,
            rounded[left],
            count,
            uniforms[left],
        )
        return picks
