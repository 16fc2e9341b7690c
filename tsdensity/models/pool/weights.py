"""The weights and the calibration of a quantile average, from the members' records on values they had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tsdensity._util.arrays import Floats
from tsdensity._util.order import median, quantile
from tsdensity._util.storable import storable
from tsdensity.models.pool.holdout import JUDGED_LEVELS, Trial

_MEDIAN = len(JUDGED_LEVELS) // 2

_MEMORY = 0.6
"""A forecast's weight in a trial falls by a factor of e over this share of the series."""

_WILD, _LARGEST_ERROR, _EXACT = 3, 60, 1e-4
"""In interval widths. An outcome that every member missed counts as no further away than the first, so that no single
one decides. No member's error counts as more than the second, and a loss under the third is as good as none."""

_INDEPENDENT_SHARE = 0.6
"""Of the forecasts that do not overlap, the share that counts as independent: a regime outlasts a horizon."""

_HALF_TRUSTED = 15
"""This many independent forecasts count for half their number. From few, learning costs more than it gains."""

_RATE, _RATE_BY_ROOT, _RATE_BY_COUNT = 0.55, 0.08, 0.02
"""The learning rate is η = a + b√n + cn, for n trusted forecasts."""

_NEGLIGIBLE = 0.04
"""This share of the largest weight is taken off every weight, so that a member of no use costs no time."""

_LOG_SPREADS = np.linspace(-0.6, 0.9, 31)
_SPREAD_RATE, _SPREAD_SD = 0.45, 0.12
"""The logarithms of the factors on the spread that are tried, the learning rate for each trusted forecast, and the
prior standard deviation."""


@storable
class Record(NamedTuple):
    """How some members fared, by pinball loss.

    Attributes:
        losses: The log of each member's loss over the best; NaN for one that took no part.
        by_spread: The log loss of their average at each of the factors on its spread.
        forecasts: The effective number of independent forecasts.
    """

    losses: Floats
    by_spread: Floats
    forecasts: float

    @classmethod
    def empty(cls, members: int) -> "Record":
        return cls(np.full(members, np.nan), np.zeros(len(_LOG_SPREADS)), 0.0)

    @classmethod
    def of(cls, trial: Trial, length: int) -> "Record":
        """For a series of this length."""
        record, took_part = cls.empty(len(trial.quantiles)), ~np.isnan(trial.quantiles).any(axis=(1, 2))
        if len(trial.outcomes) < 2 or not took_part.any():
            return record
        errors = _standardised_errors(trial.quantiles[took_part], trial.outcomes)
        shares = softmax(trial.origins / length / _MEMORY)
        losses = np.log(_pinball(errors) @ shares + _EXACT)
        record.losses[took_part] = losses - losses.min()
        by_origin, steps = np.bincount(trial.origins - trial.origins.min(), shares), trial.steps.mean()
        span = (len(by_origin) + trial.steps.max() - 1) / steps * (_INDEPENDENT_SHARE if steps > 1 else 1)
        count = float(min(1 / (by_origin @ by_origin), span))
        # The spread is judged on an average of the leading members, which is what the pool will be near.
        pooled = np.tensordot(softmax(-(2 + 3 * count**0.5) * losses), errors, 1)
        middle = pooled[:, [_MEDIAN]]
        stretched = middle + np.exp(_LOG_SPREADS)[:, None, None] * (pooled - middle)
        return cls(record.losses, np.log(_pinball(stretched) @ shares + _EXACT), count)


def _pinball(errors: Floats) -> Floats:
    return np.maximum(JUDGED_LEVELS * errors, (JUDGED_LEVELS - 1) * errors).mean(axis=-1)


def _standardised_errors(quantiles: Floats, outcomes: Floats) -> Floats:
    """Halfway between plain errors and errors in widths, so that volatile stretches neither rule nor vanish."""
    usual = np.median(quantiles, axis=0)
    widths, misses = usual[:, -2] - usual[:, 1], np.abs(outcomes - usual[:, _MEDIAN])
    typical = median(widths) + 0.3 * np.minimum(misses, quantile(misses, 0.9)).mean() + 1e-3 * misses.mean()
    typical += 1e-12 * np.abs(outcomes).max() + 1e-150
    least_misses = np.abs(outcomes - quantiles[..., _MEDIAN]).min(axis=0)
    units = np.maximum(np.sqrt(widths / typical + 0.2) * typical, least_misses / _WILD)
    return ((outcomes[:, None] - quantiles) / units[:, None]).clip(-_LARGEST_ERROR, _LARGEST_ERROR)


def merged(records: Sequence[Record], shares: Sequence[float] | Floats, power: float = 1.0) -> Record:
    """The records together, each counting for a share of its forecasts. Their means weigh by count to the `power`."""
    counts, losses = np.array([record.forecasts for record in records]), np.array([record.losses for record in records])
    weights = np.asarray(shares) * counts**power
    totals = weights @ ~np.isnan(losses)
    by_spread = weights @ np.array([record.by_spread for record in records]) / (weights.sum() or 1)
    return Record(
        weights @ np.nan_to_num(losses) / np.where(totals > 0, totals, np.nan), by_spread, float(counts @ shares)
    )


def _trusted(record: Record) -> float:
    return record.forecasts**2 / (record.forecasts + _HALF_TRUSTED)


def updated(log_weights: Floats, record: Record, pace: float = 1) -> Floats:
    """wₖ × lossₖ^(−η): exponential weights (Cesa-Bianchi and Lugosi, 2006). An unjudged member is average."""
    shares, is_judged = softmax(log_weights), ~np.isnan(record.losses)
    usual = shares[is_judged] @ record.losses[is_judged] / (shares[is_judged].sum() or 1)
    rate = _RATE + _RATE_BY_ROOT * _trusted(record) ** 0.5 + _RATE_BY_COUNT * _trusted(record)
    return log_weights - pace * rate * np.where(is_judged, record.losses, usual)


def learn(record: Record, log_prior: Floats, log_spread: float, pace: float = 1) -> tuple[Floats, float]:
    """The weights, and the posterior mean of the factor on the spread. `pace` multiplies the learning rate."""
    weights = softmax(updated(log_prior, record, pace))
    weights = np.maximum(weights - _NEGLIGIBLE * weights.max(), 0)
    posterior = softmax(
        -_SPREAD_RATE * _trusted(record) * record.by_spread - ((_LOG_SPREADS - log_spread) / _SPREAD_SD) ** 2 / 2
    )
    return weights / weights.sum(), float(np.exp(posterior @ _LOG_SPREADS))
