"""Bandwidths that widen where past states are sparse."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import optimize

from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.neighbourhood import neighbour_widths
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.cross_validation.direct import Direct
from tsdensity.kde.selectors.cross_validation.search import Optimum, minimise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs

_PART, _TYPICAL_STATES = 1_000, 25
_LOG_TOLERANCE = 0.1


@dataclass(frozen=True)
class NearestNeighbours(Selector):
    """bⱼ(z) is the distance from zⱼ to the k-th nearest past value of that variable.

    These are the generalised nearest-neighbour bandwidths of Li and Racine (2007), *Nonparametric Econometrics*, for
    the state. The bandwidth a does not vary, so that the estimate stays a density. Likelihood cross-validation on up
    to 1,000 transitions chooses a, and k if it is not given. `fit.bandwidth.b` is the median of b(z).

    Examples:
        >>> import tsdensity as tsd
        >>> model = tsd.TransitionDensity(bandwidth=NearestNeighbours(30))
        >>> model.fit(tsd.datasets.load("sunspots")).bandwidth.neighbours
        30
    """

    k: int | None = None
    varies: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.k is not None:
            check_count("k", self.k, MAX_ROWS)

    def select(self, problem: Problem) -> Selection:
        validation, (n, q) = CrossValidation("ml"), problem.transitions.z.shape
        sample = StandardisedPairs.of(problem, validation.trim)
        part = sample.pairs.thinned(_PART)
        if len(part) < validation.fewest or (self.k or 0) > n:
            raise InputError(f"{n:,} transitions are too few for {self!r}. Give a longer series, or a smaller k.")
        # Bandwidths shrink at the usual rate, so the share of the transitions within one does too.
        shrinkage, start = (len(part) / len(sample.pairs)) ** (1 / (5 + q)), sample.start.copy()
        growth = shrinkage * n / len(part)

        def best_a(log_k: float) -> Optimum:
            k = int(np.clip(round(np.exp(log_k)), 1, len(part) - 1))
            criterion = Direct(sample, part, problem.kernel, problem.method, validation.loss, validation.gap, k)
            optimum = minimise(criterion, start, sample.floor, len(part), tolerance=0.03)
            start[0] = optimum.bandwidths[0]
            return optimum

        k = self.k
        if k is None:
            limits, options = np.log([2, len(part)]), {"xatol": _LOG_TOLERANCE}
            found = optimize.minimize_scalar(lambda log_k: best_a(log_k).value, bounds=limits, options=options)
            k = min(round(np.exp(found.x) * growth), n)
        a = max(best_a(np.log(k / growth)).bandwidths[0] * shrinkage, sample.floor[0]) * sample.scales[0]
        states = problem.transitions.thinned(_TYPICAL_STATES).z
        b = np.median(neighbour_widths(states, problem.transitions.z, k, sample.floor[1:] * sample.scales[1:]), axis=1)
        return Selection(Bandwidth(a, b.ravel(), neighbours=k), f"{k:,} nearest neighbours")
