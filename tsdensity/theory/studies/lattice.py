"""Evenly spaced points on which an estimate's squared error is integrated."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import CACHE_CELLS, Floats
from tsdensity.theory.truth import QUANTILE_LEVELS, Section

_MAX_NODES = 2**16
_BLOCK = 64


class Lattice(NamedTuple):
    """The nodes, their spacing, and the truth on them in a row for each state."""

    y: Floats
    step: float
    truth: Floats

    def squared_error(self, estimate: Floats) -> Floats:
        error = estimate - self.truth
        return self.step * np.vecdot(error, error)


@dataclass(frozen=True, eq=False)
class Lattices:
    """Lattices over all but 0.02% of each true density, or 60 interquartile ranges of one with heavier tails."""

    sections: list[Section]
    target: str = "density"
    _built: dict[tuple[float, int], Lattice] = field(default_factory=dict)

    @cached_property
    def _extent(self) -> tuple[float, float, float]:
        """The middle, the length, and the least interquartile range."""
        low, first, median, third, high = np.transpose(
            [s.quantile([1e-4, 0.25, 0.5, 0.75, 1 - 1e-4]) for s in self.sections]
        )
        spread = third - first
        start, stop = np.maximum(low, median - 30 * spread).min(), np.minimum(high, median + 30 * spread).max()
        return float(start + stop) / 2, float(stop - start), float(spread.min())

    def resolving(self, a: float | None, per_bandwidth: float) -> Lattice | None:
        """One that is fine and long enough for kernels of the scale a, if one of a workable size is."""
        if self.target not in ("density", "cdf"):
            levels = np.zeros(1) if self.target == "mean" else QUANTILE_LEVELS
            return Lattice(
                levels, 1 / len(levels), np.array([each.value(self.target, levels) for each in self.sections])
            )
        middle, length, spread = self._extent
        a = a or spread / 8
        # Rounding the step down to a power of √2 lets replications with similar bandwidths share a lattice.
        step = spread * 2 ** (math.floor(2 * math.log2(min(a / per_bandwidth / spread, 1 / 8))) / 2)
        count = _BLOCK * int((length + 4 * a) / step / _BLOCK + 1)
        if count > _MAX_NODES:
            return None
        if (step, count) not in self._built:
            y = middle + step * (np.arange(count) - count // 2)
            is_cdf = self.target == "cdf"
            truth = np.array([each.cdf(y) if is_cdf else np.interp(y, each.y, each.density) for each in self.sections])
            self._built[step, count] = Lattice(y, step, truth)
        return self._built[step, count]


@dataclass(eq=False)
class BinnedErrors:
    """The integrated squared `errors` of Gaussian estimates, by replication and state.

    Each value moves to its nearest node, by at most a/16. Kernels are applied by Fourier transform, to many
    replications at a time.
    """

    lattices: Lattices
    errors: Floats
    _lattice: Lattice | None = None
    _waiting: list[tuple[int, float, Floats, list[np.ndarray]]] = field(default_factory=list)

    def add(self, row: int, values: Floats, closeness: Floats, totals: Floats, a: float) -> None:
        """Take the estimates whose weights are `closeness` over `totals`."""
        lattice = self.lattices.resolving(a, 8)
        if lattice is None:
            return
        if lattice is not self._lattice or len(self._waiting) * lattice.truth.size > CACHE_CELLS:
            self.finished()
        self._lattice, count, places = lattice, len(lattice.y), values * (1 / lattice.step)
        places += 1.5 - lattice.y[0] / lattice.step
        # The first and the last cell gather what lies beyond the lattice.
        cells = places.clip(0.0, count + 1.0, out=places).astype(np.intp)
        self._waiting.append((row, a, totals, [np.bincount(cells, weights, count + 2) for weights in closeness]))

    def finished(self) -> Floats:
        if self._lattice is not None and self._waiting:
            rows, a, totals, masses = map(np.array, zip(*self._waiting, strict=True))
            step, frequencies = self._lattice.step, np.fft.rfftfreq(len(self._lattice.y), self._lattice.step)
            kernels = np.exp(np.maximum(-2 * (np.pi * a[:, None, None] * frequencies) ** 2, -100))
            estimates = np.fft.irfft(np.fft.rfft(masses[..., 1:-1]) * kernels)
            self.errors[rows] = self._lattice.squared_error(estimates / (step * np.maximum(totals, 1e-9)[..., None]))
            self._waiting.clear()
        return self.errors
