"""The cross-validation selector: which way the criterion is computed, and where the search starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_LAGS, check_count, look_up
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.cross_validation.binned import Binned
from tsdensity.kde.selectors.cross_validation.direct import Direct
from tsdensity.kde.selectors.cross_validation.search import WIDEST, Optimum, best_of, minimise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.transitions import subsamples

_LOSSES = {"ls": "least-squares", "ml": "likelihood"}
_SMALL, _PART, _MAX_PARTS = 500, 1_000, 3
_LEAST_COVERAGE = 0.9
_NO_INFLUENCE = 10


@dataclass(frozen=True)
class CrossValidation(Selector):
    """Choose a and each b by predicting every transition from the others.

    "ls" minimises mean M(Zᵢ) [∫f̂₋ᵢ(y|Zᵢ)² dy − 2 f̂₋ᵢ(Yᵢ|Zᵢ)] (Fan and Yim, 2004), and "ml" minimises
    −Σ M(Zᵢ) log f̂₋ᵢ(Yᵢ|Zᵢ). `gap=0, trim=0` is plain leave-one-out with M = 1.

    Args:
        loss: "ls" or "ml".
        gap: How many neighbours in time, on each side, are left out as well.
        trim: The share of outlying states that M leaves out. Any trim above 0 also keeps a lonely value, or one
            that repeats very often, from setting the bandwidth.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = tsd.TransitionDensity(bandwidth=CrossValidation("ml", gap=5)).fit(tsd.datasets.load("sunspots"))
        >>> fit.selection.converged
        True
    """

    loss: str = "ls"
    gap: int = 2
    trim: float = 0.05

    def __post_init__(self) -> None:
        look_up("loss", self.loss, _LOSSES)
        check_count("gap", self.gap, 10 * MAX_LAGS, least=0)
        if not (isinstance(self.trim, Real) and 0 <= self.trim <= 0.5):
            raise InputError(f"trim must be a fraction from 0 to 0.5, such as 0.05, not {self.trim!r}.")

    def select(self, problem: Problem) -> Selection:
        sample, rule = StandardisedPairs.of(problem, self.trim), f"{_LOSSES[self.loss]} cross-validation"
        if len(sample.pairs) < 2 * self.gap + 4:
            if len(problem.transitions) < 2 * self.gap + 4:
                raise InputError(f"The series is too short for cross-validation with gap={self.gap}. Reduce the gap.")
            rule = f"robust Gaussian plug-in (too few distinct values for {rule})"
            return Selection(Bandwidth(sample.start[0] * sample.scales[0], sample.start[1:] * sample.scales[1:]), rule)
        optimum = self._search_binned(sample, problem)
        is_binned = optimum is not None
        if optimum is not None:
            rule += ", binned"
        else:
            optimum = self._search_direct(sample, problem)
            rule += f", on subsamples of {_PART:,}" * (len(sample.pairs) > _PART)
        bandwidths = optimum.bandwidths
        if len(sample.pairs) > _PART or is_binned:
            bandwidths = bandwidths * _equivalence(problem.kernel, len(bandwidths))
        bandwidths = np.maximum(bandwidths, sample.floor)
        names = ["a", *(f"b{j}" for j in range(1, len(bandwidths)))]
        return Selection(
            Bandwidth(bandwidths[0] * sample.scales[0], bandwidths[1:] * sample.scales[1:]),
            rule,
            self._in_units(optimum.value, sample),
            optimum.converged,
            tuple(np.array(names)[bandwidths < 1.001 * sample.floor].tolist()),
            tuple(np.flatnonzero(bandwidths[1:] > _NO_INFLUENCE).tolist()),
        )

    def evaluate(self, problem: Problem, candidates: Sequence[Bandwidth]) -> Floats:
        """The criterion at each candidate, computed as the search computes it."""
        sample, q = StandardisedPairs.of(problem, self.trim), problem.transitions.z.shape[1]
        table = np.array([[candidate.a, *candidate.per_variable(q)[0]] for candidate in candidates]) / sample.scales
        binned, large = self._binned(sample, problem, table.min(axis=0)), len(sample.pairs) > _PART
        if binned or large:
            table = table / _equivalence(problem.kernel, q + 1)
        if binned:
            values = [binned(row)[0] for row in table]
        else:
            direct = self._direct(sample, problem, GAUSSIAN if large else problem.kernel)
            values = [direct(row / _shrinkage(row, len(sample.pairs)))[0] for row in table]
        return np.array([self._in_units(value, sample) for value in values])

    def _in_units(self, value: float, sample: StandardisedPairs) -> float:
        if self.loss == "ls":
            return float(value / sample.scales[0])
        return float(len(sample.pairs) * value + sample.importance(sample.pairs.z).sum() * np.log(sample.scales[0]))

    def _binned(self, sample: StandardisedPairs, problem: Problem, narrowest: Floats) -> Binned | None:
        least = _SMALL if problem.kernel is GAUSSIAN else _PART
        if problem.method.balanced or len(narrowest) > 2 or len(sample.pairs) <= least:
            return None
        # Rounding errors average out in a long series, which can then do with fewer cells to a bandwidth.
        cells = np.clip(22 * len(sample.pairs) ** (-1 / 6), 3, 7)
        binned = Binned(sample, np.minimum(narrowest, 1) / cells, self.loss, self.gap)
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
        parts = tuple(map(sample.pairs.take, subsamples(len(sample.pairs), _PART, _MAX_PARTS)))
        return Direct(sample, parts, kernel, problem.method, self.loss, self.gap)

    def _search_direct(self, sample: StandardisedPairs, problem: Problem) -> Optimum:
        count, smooth = min(len(sample.pairs), _PART), self._direct(sample, problem, GAUSSIAN)
        starts = _starts(sample.start / _shrinkage(sample.start, len(sample.pairs)))
        # A short series' criterion often has several minima, and searching it again costs little.
        starts = [starts[0], *_with_less_state(starts[0])] if count <= _SMALL else [best_of(smooth, starts)]
        optimum = min((minimise(smooth, start, sample.floor, count) for start in starts), key=lambda found: found.value)
        if count <= _SMALL and problem.kernel is GAUSSIAN:
            return minimise(smooth, optimum.bandwidths, sample.floor, count, tolerance=1e-6)
        if len(sample.pairs) > _PART:
            return optimum._replace(bandwidths=optimum.bandwidths * _shrinkage(optimum.bandwidths, len(sample.pairs)))
        if problem.kernel is GAUSSIAN:
            return optimum
        own, start = self._direct(sample, problem, problem.kernel), optimum.bandwidths
        start = start * _equivalence(problem.kernel, len(start))
        if problem.kernel.name == "uniform":  # its criterion jumps whenever a pair enters a window
            return optimum._replace(bandwidths=start, value=own(start)[0])
        return minimise(own, start, sample.floor, count)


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


def _shrinkage(bandwidths: Floats, count: int) -> float:
    """From a subsample's bandwidth to the whole sample's, at the rate for the variables that have influence."""
    influence = (1 / (1 + (bandwidths[1:] / 2) ** 4)).sum()
    return float(min(_PART / count, 1) ** (1 / (5 + influence)))
