"""The cross-validation selector: which way the criterion is computed, and where the search starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_LAGS, check_count, look_up
from tsdensity._util.errors import InputError
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.kernels import GAUSSIAN, KERNELS, Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.cross_validation.binned import Binned
from tsdensity.kde.selectors.cross_validation.cells import BROADEST, cells_of
from tsdensity.kde.selectors.cross_validation.direct import Direct
from tsdensity.kde.selectors.cross_validation.search import NO_INFLUENCE, WIDEST, Criterion, Optimum, best_of, minimise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import subsample
from tsdensity.kde.weights import METHODS

_LOSSES = {"ls": "least-squares", "ml": "likelihood", "cdf": "distribution-function"}
_SMALL, _MOST_DIRECT = 500, 1_000
"""Up to the first the criterion is exact; up to the second too, where a quicker one would gain less."""
_ROUGH_ROWS, _CELLS = 700, 1_400
"""The size of a first rough search; and how many cells a compiled criterion has, unless its bandwidths need more."""
_MORE_IF_BALANCED = 1.4
"""A balanced method's criterion is flatter in b, so it gets this many times the cells."""
_MOST_PAIRS, _MOST_ROWS = 144_000_000, 60_000
"""The most pairs of a cell and a transition in a compiled criterion, which is all those of 12,000 transitions."""
_NEWTON_COST = 4
"""A pair costs this many times as much under the empirical likelihood."""
_ROUGH, _FINE = 0.1, 0.012
"""Tolerances. The second leaves a bandwidth that matters within a few percent of the minimum."""
_CDF_FLATNESS = 300
"""The distribution function's criterion is as flat as a likelihood on this many times the data."""
_MOST_REFINEMENTS = 5
"""A search that halves a bandwidth has outgrown its cells, and starts again with finer ones."""
_PANEL_ROWS, _PANEL_HELD_OUT = 5_000, 1_200
"""Of a panel, at most this many transitions predict this many. Those of one series say much the same."""
_FEWEST_SERIES = 30
"""A subsample of a panel is of whole series if it then has this many."""
_LEAST_COVERAGE = 0.9


@dataclass(frozen=True)
class CrossValidation(Selector):
    """Choose a and each b by predicting every transition from the others.

    "ls" minimises mean M(Zᵢ) [∫f̂₋ᵢ(y|Zᵢ)² dy − 2 f̂₋ᵢ(Yᵢ|Zᵢ)] (Fan and Yim, 2004), and "ml" minimises
    −Σ M(Zᵢ) log f̂₋ᵢ(Yᵢ|Zᵢ). "cdf" minimises the mean of M(Zᵢ) [1(Yᵢ ≤ y) − F̂₋ᵢ(y|Zᵢ)]² over i and over 50 quantiles y
    of the values (Li, Lin and Racine, 2013). `gap=0, trim=0` is plain leave-one-out with M = 1.

    Args:
        loss: "ls", "ml" or "cdf".
        gap: How many neighbours in time, on each side, are left out as well. Pairs from `fit_pairs` have none.
            In a panel the whole series is left out.
        trim: The share of outlying states that M leaves out. Any trim above 0 also keeps an isolated value, or one
            that repeats very often, from setting the bandwidth.
        weight: Your own M: a function from an array of states to their weights. It replaces the trimming of states.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = tsd.TransitionDensity(bandwidth=CrossValidation("ml", gap=5)).fit(tsd.datasets.load("sunspots"))
        >>> fit.selection.converged
        True
    """

    loss: str = "ls"
    gap: int = 2
    trim: float = 0.05
    weight: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        look_up("loss", self.loss, _LOSSES)
        check_count("gap", self.gap, 10 * MAX_LAGS, least=0)
        if not (isinstance(self.trim, Real) and 0 <= self.trim <= 0.5):
            raise InputError(f"trim must be a fraction from 0 to 0.5, such as 0.05, not {self.trim!r}.")
        if self.weight is not None and not callable(self.weight):
            raise InputError(f"weight must be a function of the states, such as lambda z: z > 0, not {self.weight!r}.")

    @property
    def title(self) -> str:
        return f"{_LOSSES[self.loss]} cross-validation"

    @property
    def fewest(self) -> int:
        """How many transitions it needs."""
        return 2 * self.gap + 4

    def select(self, problem: Problem) -> Selection:
        with one_blas_thread():
            return self._select(problem)

    def _select(self, problem: Problem) -> Selection:
        sample, rule = StandardisedPairs.of(problem, self.trim, self.weight), self.title
        if len(sample.pairs) < self.fewest:
            if len(problem.transitions) < self.fewest:
                raise InputError(f"The series is too short for cross-validation with gap={self.gap}. Reduce the gap.")
            rule = f"robust Gaussian plug-in (too few distinct values for {rule})"
            return Selection(_in_data_units(sample.start, sample), rule)
        optimum, size = self._search_binned(sample, problem), len(sample.pairs)
        is_panel = sample.pairs.groups is not None
        is_converted = optimum is not None or is_panel or self._is_gathered(sample, problem)
        if optimum is not None:
            rule += ", binned"
        elif is_panel:
            optimum, size = self._search_panel(sample, problem)
            rule += ", leaving out whole series"
        elif is_converted:
            optimum, size = self._search_gathered(sample, problem)
        else:
            optimum = self._search_direct(sample, problem)
        rule += f", on a subsample of {size:,}" * (size < len(sample.pairs))
        if not is_converted and problem.kernel is not GAUSSIAN:
            optimum = self._with_own_kernel(sample, problem, optimum)
        bandwidths = optimum.bandwidths * (_equivalence(problem.kernel, len(sample.start)) if is_converted else 1)
        bandwidths = np.maximum(bandwidths, sample.floor)
        names = ["a", *(f"b{j}" for j in range(1, len(bandwidths)))]
        return Selection(
            _in_data_units(bandwidths, sample),
            rule,
            self._in_units(optimum.value, sample),
            optimum.converged,
            tuple(np.array(names)[bandwidths < 1.001 * sample.floor].tolist()),
            tuple(np.flatnonzero(bandwidths[1:] > NO_INFLUENCE).tolist()),
        )

    def evaluate(self, problem: Problem, candidates: Sequence[Bandwidth]) -> Floats:
        """The criterion at each candidate, computed as the search computes it."""
        sample, q = StandardisedPairs.of(problem, self.trim, self.weight), problem.transitions.z.shape[1]
        table = np.array([[candidate.a, *candidate.per_variable(q)[0]] for candidate in candidates]) / sample.scales
        table = sample.as_searched(table)
        binned, is_gathered = self._binned(sample, problem, table.min(axis=0)), self._is_gathered(sample, problem)
        if binned or is_gathered:
            table = table / _equivalence(problem.kernel, q + 1)
        if sample.pairs.groups is not None:
            panel = self._panel(sample, problem)
            table = table / _equivalence(problem.kernel, q + 1)
            values = [panel(row / self._shrinkage(row, sample, len(panel.pairs)))[0] for row in table]
        elif binned:
            values = [binned(row)[0] for row in table]
        elif is_gathered:
            size = self._affordable(sample, problem, table.min(axis=0))
            table = np.array([row / self._shrinkage(row, sample, size) for row in table])
            # One rounding of the values serves each octave of a, and one of the states serves all.
            least = table.min(axis=0)
            octaves = (least[0] * 2 ** np.floor(np.log2(table[:, 0] / least[0]))).tolist()
            each = {a: self._gathered(sample, problem, size, np.append(a, least[1:])) for a in set(octaves)}
            values = [each[a](row)[0] for a, row in zip(octaves, table, strict=True)]
        else:
            direct = self._direct(sample, problem, problem.kernel)
            values = [direct(row)[0] for row in table]
        return np.array([self._in_units(value, sample) for value in values])

    def _in_units(self, value: float, sample: StandardisedPairs) -> float:
        if self.loss == "cdf":
            return float(value)
        if self.loss == "ls":
            return float(value / sample.scales[0])
        return float(len(sample.pairs) * value + sample.importance(sample.pairs.z).sum() * np.log(sample.scales[0]))

    def _binned(self, sample: StandardisedPairs, problem: Problem, narrowest: Floats) -> Binned | None:
        least = _SMALL if problem.kernel is GAUSSIAN and not problem.method.balanced else _MOST_DIRECT
        # At an outlying state the transitions in the gap would move a balanced method's weights too much.
        is_steady = not problem.method.balanced or (self.trim > 0 and self.weight is None)
        is_plain = len(narrowest) == 2 and is_steady and not sample.pairs.categories and sample.pairs.groups is None
        if not is_plain or self.loss == "cdf" or len(sample.pairs) <= least:
            return None
        # Rounding errors average out in a long series, which can then do with fewer cells to a bandwidth.
        cells = np.clip(22 * len(sample.pairs) ** (-1 / 6), 3, 7)
        binned = Binned(sample, np.minimum(narrowest, 1) / cells, self.loss, self.gap, problem.method)
        return binned if binned.coverage >= _LEAST_COVERAGE else None

    def _search_binned(self, sample: StandardisedPairs, problem: Problem) -> Optimum | None:
        resolved, start = sample.start, None
        while binned := self._binned(sample, problem, resolved):
            start = best_of(binned, _starts(sample.start)) if start is None else start
            coarse = np.maximum(sample.floor, resolved / 2)
            optimum = minimise(binned, start, coarse, len(sample.pairs))
            too_coarse = (optimum.bandwidths < 1.001 * coarse) & (coarse > sample.floor)
            if not too_coarse.any():
                return optimum
            resolved, start = np.where(too_coarse, np.maximum(coarse / 1.5, sample.floor), resolved), optimum.bandwidths
        return None

    def _direct(self, sample: StandardisedPairs, problem: Problem, kernel: Kernel) -> Direct:
        return Direct(sample, sample.pairs, kernel, problem.method, self.loss, self.gap)

    def _is_gathered(self, sample: StandardisedPairs, problem: Problem) -> bool:
        """Short series are spared the compiler's start, and get the criterion to full precision."""
        is_usual = (self.loss == "ls" or (self.loss == "ml" and self.trim > 0)) and not sample.pairs.categories
        least = _SMALL if is_usual and problem.kernel is GAUSSIAN else _MOST_DIRECT
        return len(sample.pairs) > least and sample.pairs.groups is None

    def _panel(self, sample: StandardisedPairs, problem: Problem) -> Direct:
        """The transitions of one series share their time, so the gap leaves them all out."""
        pairs = sample.pairs
        names = np.unique(pairs.time)
        count = len(names) * _PANEL_ROWS // len(pairs)
        if count >= _FEWEST_SERIES:
            pairs = pairs.take(np.isin(pairs.time, names[subsample(len(names), count)]))
        pairs = pairs.thinned(_PANEL_ROWS)
        is_held_out = np.isin(np.arange(len(pairs)), subsample(len(pairs), _PANEL_HELD_OUT))
        return Direct(
            sample, pairs, GAUSSIAN, problem.method, self.loss, 0, loss_weights=is_held_out / is_held_out.mean()
        )

    def _search_panel(self, sample: StandardisedPairs, problem: Problem) -> tuple[Optimum, int]:
        criterion = self._panel(sample, problem)
        size = len(criterion.pairs)
        start = best_of(criterion, [sample.start, 2 * sample.start])
        optimum = minimise(criterion, start, sample.floor, self._count(min(size, _PANEL_HELD_OUT)), _FINE)
        return optimum._replace(bandwidths=optimum.bandwidths * self._shrinkage(optimum.bandwidths, sample, size)), size

    def _gathered(self, sample: StandardisedPairs, problem: Problem, size: int, near: Floats) -> Criterion:
        from tsdensity.kde.selectors.cross_validation.gathered import Gathered

        cells = int(_CELLS * (_MORE_IF_BALANCED if problem.method.balanced else 1))
        return Gathered(sample, sample.pairs.thinned(size), problem.method, self.loss, self.gap, near, cells)

    def _affordable(self, sample: StandardisedPairs, problem: Problem, bandwidths: Floats) -> int:
        """On how many transitions the compiled criterion is taken, near these bandwidths."""
        size = min(len(sample.pairs), _MOST_ROWS)
        most = _MOST_PAIRS / (_NEWTON_COST if problem.method is METHODS["wnw"] else 1)
        if size**2 <= most:
            return size
        b = (bandwidths / self._shrinkage(bandwidths, sample, size))[1:]
        cells = int(cells_of(sample.pairs.thinned(size), b, self.gap, 0).max()) + 1
        # A smaller sample has wider bandwidths and leaves more cells empty, so its cells fall about as its size does.
        return int(size * min(np.sqrt(most / (cells * size)), 1))

    def _count(self, size: int) -> int:
        """What `minimise` scales its steps by: the size of a sample whose likelihood is as curved as this criterion."""
        return size * (_CDF_FLATNESS if self.loss == "cdf" else 1)

    def _search_gathered(self, sample: StandardisedPairs, problem: Problem) -> tuple[Optimum, int]:
        """A rough search on a small part, and then a fine one on as many transitions as can be afforded."""
        size = min(len(sample.pairs), _ROUGH_ROWS)
        rule = sample.start / self._shrinkage(sample.start, sample, size)
        rough = self._gathered(sample, problem, size, rule)
        found = minimise(rough, best_of(rough, _starts(rule)), sample.floor, self._count(size), _ROUGH).bandwidths
        found = np.maximum(found * self._shrinkage(found, sample, size), sample.floor)
        for _ in range(_MOST_REFINEMENTS):
            size = self._affordable(sample, problem, found)
            start = found / self._shrinkage(found, sample, size)
            resolved = np.minimum(start, BROADEST) / 2 * np.append(True, sample.pairs.continuous)
            lowest = np.maximum(resolved, sample.floor)
            criterion = self._gathered(sample, problem, size, start)
            optimum = minimise(criterion, start, lowest, self._count(size), _FINE)
            is_idle = optimum.bandwidths > WIDEST / 2
            if is_idle.any() and not optimum.converged:
                # Wild outliers put a cliff beside an infinite b, at which the search stops before the others are found.
                optimum = minimise(
                    criterion, optimum.bandwidths, np.where(is_idle, WIDEST, lowest), self._count(size), _FINE
                )
            found = optimum.bandwidths * self._shrinkage(optimum.bandwidths, sample, size)
            if not ((optimum.bandwidths < 1.001 * resolved) & (resolved > sample.floor)).any():
                return optimum._replace(bandwidths=found), size
        return optimum._replace(bandwidths=found, converged=False), size

    def _search_direct(self, sample: StandardisedPairs, problem: Problem) -> Optimum:
        count, smooth = len(sample.pairs), self._direct(sample, problem, GAUSSIAN)
        starts = _starts(sample.start)
        # A short series' criterion often has several minima, and searching it again costs little.
        starts = [starts[0], *_with_less_state(starts[0])] if count <= _SMALL else [best_of(smooth, starts)]
        optimum = min(
            (minimise(smooth, start, sample.floor, self._count(count)) for start in starts),
            key=lambda found: found.value,
        )
        if count <= _SMALL and problem.kernel is GAUSSIAN:
            return minimise(smooth, optimum.bandwidths, sample.floor, count, tolerance=1e-6)
        return optimum

    def _with_own_kernel(self, sample: StandardisedPairs, problem: Problem, gaussian: Optimum) -> Optimum:
        own = self._direct(sample, problem, problem.kernel)
        start = gaussian.bandwidths * _equivalence(problem.kernel, len(sample.start))
        if problem.kernel is KERNELS["uniform"]:  # its criterion jumps whenever a pair enters a window
            return gaussian._replace(bandwidths=start, value=own(start)[0])
        return minimise(own, start, sample.floor, len(sample.pairs))

    def _shrinkage(self, bandwidths: Floats, sample: StandardisedPairs, size: int) -> Floats:
        """From a subsample's bandwidths to the whole sample's, at the rate for the variables that have influence."""
        share = min(size / len(sample.pairs), 1)
        influence = (sample.pairs.continuous / (1 + (bandwidths[1:] / 2) ** 4)).sum()
        if self.loss == "cdf":
            # The distribution function's a shrinks as b² does, but never faster than with no state at all.
            rate = 1 / (4 + influence)
            return share ** np.append(min(2 * rate, 1 / 3), np.full(len(bandwidths) - 1, rate))
        return np.full(len(bandwidths), share ** (1 / (5 + influence)))


def _in_data_units(bandwidths: Floats, sample: StandardisedPairs) -> Bandwidth:
    a, *b = sample.as_kernels_take(bandwidths) * sample.scales
    return Bandwidth(a, b)


def _starts(rule: Floats) -> list[Floats]:
    """The Gaussian rule, twice as wide in the state, and no state at all."""
    return [rule, np.append(rule[0], 2 * rule[1:]), np.append(rule[0], np.full(len(rule) - 1, WIDEST))]


def _with_less_state(rule: Floats) -> list[Floats]:
    """The Gaussian rule without its first state variable, and without any."""
    return [
        np.where(np.isin(range(len(rule)), off), WIDEST, rule) for off in sorted({(1,), tuple(range(1, len(rule)))})
    ]


def _equivalence(kernel: Kernel, dimensions: int) -> float:
    """The ratio of a kernel's asymptotically best bandwidth to the Gaussian's."""
    return float((kernel.roughness / GAUSSIAN.roughness) ** (dimensions / (dimensions + 4)))
