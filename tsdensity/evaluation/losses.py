"""The losses of a backtest by name. Each takes the measures, the quantiles' levels and the interval's coverage."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity.evaluation import scores
from tsdensity.evaluation.measures import Measures
from tsdensity.series.history import History

DECILES = tuple(tenths / 10 for tenths in range(1, 10))
HUB_LEVELS = (0.01, 0.025, *(twentieths / 20 for twentieths in range(1, 20)), 0.975, 0.99)
"""The median and the ends of the eleven intervals that the epidemic forecast hubs score (Bracher et al., 2021)."""


def _tail_weighted(name: str, measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    quantiles, crps = measures.quantiles(*scores.QUADRATURE_LEVELS), measures.at_outcomes("crps")
    return scores.weighted_crps(name, measures.observed, quantiles, measures.at_outcomes("cdf"), crps)


def _pinball(measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    return scores.mean_pinball(measures.observed, measures.quantiles(*levels), levels)


def _fissler_ziegel(measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    level = levels[0]
    # A tail without a mean leaves the loss undefined, as a shortfall of zero does.
    shortfalls = np.nan_to_num(measures.tail_mean(level), posinf=0, neginf=0)
    return scores.fissler_ziegel_loss(measures.observed, measures.quantiles(level), shortfalls, level)


def interval_levels(coverage: float) -> tuple[float, float]:
    """The levels of a central interval's ends, rounded so that they equal the same levels typed in."""
    return round((1 - coverage) / 2, 15), round((1 + coverage) / 2, 15)


def _interval(measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    lower, upper = measures.quantiles(*interval_levels(coverage)).T
    return scores.interval_score(measures.observed, lower, upper, coverage)


def _covered(measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    # By the PIT, since an interval that ends on a point mass holds more than its share even when it is right.
    return (np.abs(measures.pit(0) - 0.5) <= coverage / 2).astype(float)


def _dawid_sebastiani(measures: Measures, levels: Sequence[float], coverage: float) -> Floats:
    """log v + e²/v: the QLIKE of the forecast's variance v against its squared error, up to a term free of v."""
    variances = measures.moment("var")
    variances = np.where((variances > 0) & (variances < np.inf), variances, np.nan)
    return np.log(variances) + (measures.observed - measures.moment("mean")) ** 2 / variances


LOSSES: dict[str, Callable[[Measures, Sequence[float], float], Floats]] = {
    "log_score": lambda measures, *_: -measures.at_outcomes("logpdf"),
    "crps": lambda measures, *_: measures.at_outcomes("crps"),
    **{name: partial(_tail_weighted, name) for name in scores.TAIL_WEIGHTS},
    "pinball": _pinball,
    "fissler_ziegel": _fissler_ziegel,
    "interval_score": _interval,
    "coverage": _covered,
    "weighted_interval_score": lambda measures, _, coverage: 2 * _pinball(measures, HUB_LEVELS, coverage),
    "scaled_pinball": lambda measures, own, coverage: _pinball(measures, own if own[1:] else DECILES, coverage),
    "mase": lambda measures, _, coverage: 2 * _pinball(measures, [0.5], coverage),
    "bias": lambda measures, *_: measures.moment("mean") - measures.observed,
    "qlike": lambda measures, *_: scores.qlike(measures.observed, measures.moment("mean")),
    "dawid_sebastiani": _dawid_sebastiani,
}
RANKED = [name for name in LOSSES if name not in ("coverage", "bias")]
"""Those of which less is better."""

SCALED = ("scaled_pinball", "mase")
"""Those that a backtest divides by `naive_errors`."""

UNDEFINED = {
    "fissler_ziegel": "an expected shortfall is not a loss",
    "qlike": "an outcome or a forecast's mean is not positive",
    "dawid_sebastiani": "a forecast has no finite, positive variance",
    **dict.fromkeys(SCALED, "the series never changes"),
}
"""Why a loss can be NaN."""


def naive_errors(history: History, origins: Ints) -> Floats:
    """The mean absolute change over the calendar's shortest cycle up to each origin (Hyndman and Koehler, 2006).

    Until two cycles have passed, or if there is none, it is that over one step. An origin before any change has that
    of the first change.
    """
    values, period = pd.Series(history.values), round(min(history.calendar.seasons, default=1))
    plain, seasonal = (values.diff(lag).abs().expanding(lag).mean() for lag in (1, period))
    return seasonal.where(seasonal > 0, plain.where(plain > 0)).bfill().to_numpy()[np.maximum(origins, 0)]
