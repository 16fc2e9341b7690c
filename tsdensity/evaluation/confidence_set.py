"""The model confidence set."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_HORIZON, check_count, check_numbers
from tsdensity._util.errors import InputError

FEWEST_FORECASTS = 10
"""Of those that do not overlap, for any comparison of losses."""
_RESAMPLES = 5_000
_ROUNDING = 1e-10


def _resampled_means(losses: Floats, block: int, rng: np.random.Generator) -> Floats:
    """By Politis and Romano's (1994) stationary bootstrap, with each block's sum read from running sums."""
    count = len(losses)
    sums = np.pad(np.vstack([losses, losses]).cumsum(axis=0), [(1, 0), (0, 0)])
    totals, left = np.zeros((_RESAMPLES, losses.shape[1])), np.full(_RESAMPLES, count)
    while left.any():
        starts, lengths = rng.integers(count, size=_RESAMPLES), np.minimum(rng.geometric(1 / block, _RESAMPLES), left)
        totals += sums[starts + lengths] - sums[starts]
        left -= lengths
    return totals / count


def _pvalues(losses: Floats, block: int, rng: np.random.Generator) -> Floats:
    losses = losses / (np.abs(losses).max() or 1)
    means = losses.mean(axis=0)
    errors = _resampled_means(losses - means, block, rng)
    deviations = np.array([np.sqrt(np.mean((errors - errors[:, [k]]) ** 2, axis=0)) for k in range(len(means))])
    differences = means[:, None] - means
    is_tie = (deviations < _ROUNDING) & (np.abs(differences) < _ROUNDING)
    weights = np.where(is_tie, 0, 1 / np.maximum(deviations, _ROUNDING**2))
    statistics, pvalues, left, highest = differences * weights, np.ones(len(means)), np.arange(len(means)), 0.0
    while len(left) > 1:
        pairs, some, beyond = np.ix_(left, left), errors[:, left], 0
        worst = statistics[pairs].max(axis=1)
        for rows in chunks(_RESAMPLES, len(left) ** 2):
            ranges = ((some[rows, :, None] - some[rows, None]) * weights[pairs]).max(axis=(1, 2))
            beyond += int(np.count_nonzero(ranges >= worst.max()))
        highest = pvalues[left[worst.argmax()]] = max(highest, beyond / _RESAMPLES)
        left = np.delete(left, worst.argmax())
    return pvalues


def model_confidence_set(losses: Any, horizon: int = 1, rng: Seed = 0) -> pd.Series:
    """Hansen, Lunde and Nason's (2011) p-value for each model. Those from α up form the set at the level 1 − α.

    The worst model is dropped in turn, by the greatest studentised difference in mean loss between two that are left
    (their T_R). A model's p-value is the highest of the tests up to its own, each from a stationary bootstrap with a
    mean block length of max(√n, 4(h − 1)). A model with an infinite loss gets 0. With under ten forecasts that do not
    overlap, all get NaN.

    Args:
        losses: A table with a row for each forecast, in order of time, and a column for each model.
        horizon: How many rows ahead each forecast looks.
        rng: The bootstrap's seed.

    Examples:
        >>> errors = np.random.default_rng(0).standard_normal(400)
        >>> model_confidence_set({"right": errors**2, "biased": (errors + 1) ** 2}).to_dict()
        {'right': 1.0, 'biased': 0.0}
    """
    try:
        frame = pd.DataFrame(losses)
    except (TypeError, ValueError) as error:
        raise InputError(f"losses must be a table with a column for each model ({error}).") from None
    table = check_numbers("losses", frame)
    if not table.size or not (table > -np.inf).all():
        raise InputError("losses is empty or has missing values. Keep the rows that every model has a loss for.")
    is_finite, pvalues = np.isfinite(table).all(axis=0), np.full(table.shape[1], np.nan)
    if len(table) >= FEWEST_FORECASTS * check_count("horizon", horizon, MAX_HORIZON) and is_finite.any():
        block = max(int(np.sqrt(len(table))), 4 * (horizon - 1))
        pvalues[~is_finite], pvalues[is_finite] = 0, _pvalues(table[:, is_finite], block, np.random.default_rng(rng))
    return pd.Series(pvalues, frame.columns, name="mcs_pvalue")
