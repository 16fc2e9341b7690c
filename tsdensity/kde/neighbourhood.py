"""How close past states are to the states of interest, and the weights that a method makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.distributions.kernels import Kernel
from tsdensity.kde.categories import Categories


def log_closeness(
    kernel: Kernel, states: Floats, past: Floats, widths: Floats, categories: Sequence[Categories | None] = ()
) -> Floats:
    """Σⱼ log K((zⱼ − Zⱼ)/bⱼ), broadcast over all but the last axis. An unknown (NaN) zⱼ tells no states apart.

    A variable with `categories` has its own kernel, scaled to K(0) where the levels agree.
    """
    total: Floats | float = 0.0
    for j, (width, levels) in enumerate(zip_longest(widths, categories)):
        unknown = np.isnan(states[..., j])
        u = states[..., j] - past[..., j]
        if levels is None:
            u *= 1 / width
        if unknown.any():
            u = np.where(unknown, 0, u)
        logs = kernel.logpdf(u) if levels is None else levels.log_weight(u, width) + kernel.logpdf(np.zeros(1))
        total = total + logs if j else logs
    return np.asarray(total)


def neighbour_widths(states: Floats, past: Floats, rank: int, floor: Floats, seen: Ints | None = None) -> Floats:
    """The distance in each variable to the past state of this rank in nearness, as (variables, rows, 1).

    Ties cannot take it below `floor`. Row i looks only at the first `seen[i]` past states.
    """
    widths = np.empty((*states.T.shape, 1))
    for row, count in enumerate(np.full(len(states), len(past)) if seen is None else seen):
        place = min(rank, count) - 1
        widths[:, row, 0] = np.fmax(np.partition(np.abs(past[:count] - states[row]), place, axis=0)[place], floor)
    return widths


def normalise(logs: Floats) -> tuple[Floats, Floats]:
    """Turn each row of logarithms, in place, into shares, and give the log of its total. An empty row stays zero."""
    peak = logs.max(axis=1, keepdims=True)
    logs -= np.where(np.isfinite(peak), peak, 0)
    shares = np.exp(logs, out=logs)
    total = np.maximum(shares.sum(axis=1, keepdims=True), 1)
    shares *= 1 / total
    return shares, peak + np.log(total)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """`closeness` (rows, n) holds the kernel weights of the `past` states for each of `states`; a row adds up to 1."""

    states: Floats
    past: Floats
    closeness: Floats

    @cached_property
    def offsets(self) -> Floats:
        """Zᵢ − z as (rows, variables, n), each variable scaled to a weighted mean square of 1 in its row."""
        offsets = np.ascontiguousarray(self.past.T) - self.states[..., None]
        offsets[np.isnan(self.states)] = 0
        size = np.sqrt((offsets * offsets) @ self.closeness[..., None])
        offsets *= np.divide(1, size, out=np.zeros_like(size), where=size > 0)
        return offsets


class Weights(NamedTuple):
    """A method's weights (rows, n), which add up to 1 in each row."""

    values: Floats
    pullback: Callable[[Floats], Floats]
    """Turns a loss's derivatives by the weights into its derivatives by the logarithms of the closeness."""
    unsolved: Bools | None = None
    """The rows in which the method has no solution. They hold the Nadaraya-Watson weights."""

    def proper(self) -> "Weights":
        """The same with negative weights set to zero and the rest scaled back to 1."""
        if self.values.min() >= 0:
            return self
        positive = np.maximum(self.values, 0)
        total = np.maximum(positive.sum(axis=1, keepdims=True), 1)
        positive /= total
        return Weights(positive, lambda slopes: self.pullback(centred(slopes, positive) * ((positive > 0) / total)))


def centred(values: Floats, weights: Floats) -> Floats:
    """Each row less its weighted mean."""
    return values - np.einsum("ij,ij->i", values, weights)[:, None]


def pseudo_inverse(matrices: Floats, floor: Floats | float) -> Floats:
    """Invert symmetric matrices in the directions whose eigenvalue exceeds `floor`."""
    values, vectors = np.linalg.eigh(matrices)
    inverses = np.divide(1, values, out=np.zeros_like(values), where=values > floor)
    return (vectors * inverses[:, None]) @ vectors.mT
