"""The losses of a backtest by name. Each takes the measures, the value at risk's level and the interval's coverage."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.evaluation import scores
from tsdensity.evaluation.measures import Measures


def _tail_weighted(name: str, measures: Measures, level: float, coverage: float) -> Floats:
    quantiles, crps = measures.quantiles(*scores.QUADRATURE_LEVELS), measures.at_outcomes("crps")
    return scores.weighted_crps(name, measures.observed, quantiles, measures.at_outcomes("cdf"), crps)


def _pinball(measures: Measures, level: float, coverage: float) -> Floats:
    return scores.pinball_loss(measures.observed, measures.quantiles(level), level)


def _fissler_ziegel(measures: Measures, level: float, coverage: float) -> Floats:
    # A tail without a mean leaves the loss undefined, as a shortfall of zero does.
    shortfalls = np.nan_to_num(measures.tail_mean(level), posinf=0, neginf=0)
    return scores.fissler_ziegel_loss(measures.observed, measures.quantiles(level), shortfalls, level)


def interval_levels(coverage: float) -> tuple[float, float]:
    """The levels of a central interval's ends, rounded so that they equal the same levels typed in."""
    return round((1 - coverage) / 2, 15), round((1 + coverage) / 2, 15)


def _interval(measures: Measures, level: float, coverage: float) -> Floats:
    lower, upper = measures.quantiles(*interval_levels(coverage)).T
    return scores.interval_score(measures.observed, lower, upper, coverage)


def _covered(measures: Measures, level: float, coverage: float) -> Floats:
    # By the PIT, since an interval that ends on a point mass holds more than its share even when it is right.
    return (np.abs(measures.pit(0) - 0.5) <= coverage / 2).astype(float)


LOSSES: dict[str, Callable[[Measures, float, float], Floats]] = {
    "log_score": lambda measures, *_: -measures.at_outcomes("logpdf"),
    "crps": lambda measures, *_: measures.at_outcomes("crps"),
    **{name: partial(_tail_weighted, name) for name in scores.TAIL_WEIGHTS},
    "pinball": _pinball,
    "fissler_ziegel": _fissler_ziegel,
    "interval_score": _interval,
    "coverage": _covered,
}
RANKED = [name for name in LOSSES if name != "coverage"]
"""Those of which less is better."""
