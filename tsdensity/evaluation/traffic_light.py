"""The Basel traffic light."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtri, owens_t

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.checks import MAX_ROWS, check_count

BASEL_DAYS = 250
_PLUS_FACTORS = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.4, 0.5, 0.65, 0.75, 0.85, 1.0])
_YELLOW, _RED = 0.95, 0.9999
_LEAST_EXPECTED = 2.5
"""Green needs as much evidence as Basel's 250 days at 1%: this many independent hits expected."""


class TrafficLight(NamedTuple):
    """The Basel Committee's (1996) reading of a count of hits.

    Attributes:
        zone: "green", or "yellow" from a `probability` of 0.95, or "red" from 0.9999. A record that is too short to
            earn green is "undefined" in its place.
        hits: How many outcomes lay beyond the value at risk.
        days: How many forecasts were counted.
        probability: That of this many hits or fewer under a correct model.
        plus_factor: The addition to the capital multiplier of 3; NaN except for 250 forecasts at 1% with no overlap.
    """

    zone: str
    hits: int
    days: int
    probability: float
    plus_factor: float


def _inflation(sizes: Ints, p: float, overlap: float) -> Floats:
    """The variance of a count of hits over that of a binomial one, if outcomes are sums of independent normal steps."""
    lags = np.arange(1, np.ceil(overlap))
    shared = 1 - lags / overlap
    correlations = 1 - 2 * owens_t(ndtri(p), np.sqrt((1 - shared) / (1 + shared))) / (p * (1 - p))
    reach = np.minimum(sizes - 1, len(lags))
    total, moment = (np.append(0, np.cumsum(correlations * weight))[reach] for weight in (1, lags))
    return 1 + 2 * (total - moment / sizes)


def _probability(counts: Ints, sizes: Ints, p: float, inflation: Floats) -> Floats:
    """P(this many hits or fewer): binomial, or where hits come in runs, beta-binomial with their variance."""
    probability, runs = bdtr(counts, sizes, p), np.flatnonzero(inflation > 1)
    if runs.size:
        from scipy.stats import betabinom

        _, first, same = np.unique([counts[runs], sizes[runs]], axis=1, return_index=True, return_inverse=True)
        rows = runs[first]
        strength = (sizes[rows] - 1) / (inflation[rows] - 1) - 1
        probability[runs] = betabinom.cdf(counts[rows], sizes[rows], p * strength, (1 - p) * strength)[same.ravel()]
    return probability


def lights(hits: Bools, p: float, days: int | None, overlap: float, ends: Ints) -> pd.DataFrame:
    """The fields of `TrafficLight` as they stood after each of `ends` forecasts.

    Each forecast spans `overlap` rows. All that lie within the span of `days` consecutive ones are counted.
    """
    window = len(hits) if days is None else round(check_count("days", days, MAX_ROWS) * overlap)
    sizes, total = np.minimum(ends, window), np.append(0, np.cumsum(hits))
    counts, inflation = total[ends] - total[ends - sizes], _inflation(sizes, p, overlap)
    probability = _probability(counts, sizes, p, inflation)
    is_enough = sizes * p / inflation >= _LEAST_EXPECTED * (1 - 1e-9)
    alarm = probability * (counts > 0)
    zones = np.select([alarm >= _RED, alarm >= _YELLOW, is_enough], ["red", "yellow", "green"], "undefined")
    is_basel = (sizes == BASEL_DAYS) & (p == 0.01) & (overlap == 1)
    factors = np.where(is_basel, _PLUS_FACTORS[np.minimum(counts, len(_PLUS_FACTORS) - 1)], np.nan)
    return pd.DataFrame(dict(zip(TrafficLight._fields, (zones, counts, sizes, probability, factors), strict=True)))


def last_light(hits: Bools, p: float, days: int | None, overlap: float) -> TrafficLight:
    *fields, factor = next(lights(hits, p, days, overlap, np.array([len(hits)])).itertuples(index=False))
    # One NaN is equal to itself within a tuple, so that lights can be compared.
    return TrafficLight._make([*fields, np.nan if np.isnan(factor) else factor])
