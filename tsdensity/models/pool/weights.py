"""The weights and the calibration of a quantile average, from forecasts that had not seen their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.models.pool.evidence import JUDGED_LEVELS, Trial

_MEDIAN = len(JUDGED_LEVELS) // 2

_MEMORY = 0.6
"""A forecast's weight in a trial falls by a factor of e over this share of the sample."""

_WILD = 3
"""An outcome counts as missing by at most this many widths of the forecast, so that no single one decides."""

_KINK = 0.03
"""The pinball loss is rounded off over this share of a forecast's width, which gives it a gradient."""

_INDEPENDENT_SHARE = 0.6
"""Of the forecasts that do not overlap, the share that counts as independent: a regime outlasts a horizon."""

_HALF_TRUSTED = 30
"""This many independent forecasts count for half their number. From few, learning costs more than it gains."""

_BY_RATIO, _BY_T = 0.5, 0.12
"""A member's log prior falls by the first times √n log(its loss over the best), and by the second times the square of
the t statistic of their difference."""

_INERTIA = 1.2
"""A member loses half of an earlier handicap by beating the earlier leader by this many standard errors."""

_LEAST_NOISE = 0.02
"""Two members' losses are taken to differ by chance by at least this share, however alike their forecasts are."""

_HOPELESS = 10
"""A log prior falls no further, so that the search can still find a use for the member."""

_LEARNING_RATE = 0.3
"""What an independent forecast's log loss is worth beside the Kullback-Leibler divergence from the prior."""

_SPREAD_CENTRE, _SPREAD_SD = -0.03, 0.12
"""The normal prior on the log of the spread's factor. In short samples an average errs less than its members expect."""

_NEGLIGIBLE = 0.03
"""This is taken off every weight, so that a member of no use costs no time."""


@storable
@dataclass(frozen=True, eq=False)
class WeightSchedule:
    """At some steps ahead, the members' weights and the factor on the spread. Between, they are linear in log steps."""

    steps: Floats
    weights: Floats
    spreads: Floats

    @classmethod
    def fixed(cls, weights: Floats) -> "WeightSchedule":
        return cls(np.ones(1), weights[None] / weights.sum(), np.ones(1))

    def at(self, steps: Ints) -> tuple[Floats, Floats]:
        """The weights (steps, members) and the factors."""
        columns = [np.interp(np.log(steps), np.log(self.steps), each) for each in (*self.weights.T, self.spreads)]
        return np.column_stack(columns[:-1]), columns[-1]


def _pinball(errors: Floats) -> Floats:
    return ((JUDGED_LEVELS - 0.5) * errors + np.hypot(errors, _KINK) / 2).sum(axis=-1)


class Criterion:
    """The mean pinball loss in a trial, with more weight on recent forecasts.

    Attributes:
        count: The effective number of independent forecasts.
        trust: The share of them that counts.
    """

    def __init__(self, trial: Trial) -> None:
        widths = np.median(trial.quantiles[..., -2] - trial.quantiles[..., 1], axis=0)
        misses = np.abs(trial.outcomes - np.median(trial.quantiles[..., _MEDIAN], axis=0))
        widths = np.maximum(widths, 1e-3 * np.median(misses) + 1e-12 * np.abs(trial.outcomes).max() + 1e-150)
        # Halfway between plain and standardised losses, so that volatile stretches neither rule nor vanish.
        units = np.maximum(np.sqrt(widths * np.median(widths)), misses / _WILD)
        self._errors = (trial.outcomes[:, None] - trial.quantiles) / units[:, None]
        self._shares = softmax(-trial.ages / _MEMORY)
        by_origin = np.bincount(trial.origins - trial.origins.min(), self._shares)
        span = len(by_origin) + trial.steps.max() - 1
        steps = trial.steps.mean()
        self.count = min(1 / (by_origin @ by_origin), span / steps * (_INDEPENDENT_SHARE if steps > 1 else 1))
        self.trust = self.count / (self.count + _HALF_TRUSTED)

    def _squared_t(self, losses: Floats, rival: int) -> Floats:
        """For each member's loss against the rival's, with the sign of the difference."""
        differences = losses - losses[rival]
        means = differences @ self._shares
        variances = (differences - means[:, None]) ** 2 @ self._shares + (
            _LEAST_NOISE * losses[rival] @ self._shares
        ) ** 2
        return self.count * means * np.abs(means) / variances

    def handicaps(self, earlier: Floats) -> Floats:
        """What each member's record takes off its log prior, given what it did over fewer steps.

        Those earlier handicaps rest on more forecasts, so they stand unless the member now beats the earlier leader.
        """
        losses = _pinball(self._errors)
        means = losses @ self._shares
        squared_t = self._squared_t(losses, int(earlier.argmin()))
        carried = earlier * ndtr(_INERTIA + np.sign(squared_t) * np.sqrt(np.abs(squared_t)))
        own = _BY_RATIO * np.sqrt(self.count) * np.log(means / means.min())
        own += _BY_T * self._squared_t(losses, int(means.argmin()))
        return np.minimum(carried + self.trust * own, _HOPELESS)

    def __call__(self, weights: Floats, spread: float) -> tuple[float, Floats, float]:
        """The log of the pool's loss, and its derivatives by the weights and by the log of the spread."""
        pooled = (weights @ self._errors.reshape(len(weights), -1)).reshape(self._errors.shape[1:])
        offsets = pooled - pooled[:, [_MEDIAN]]
        errors = pooled + (spread - 1) * offsets
        loss = self._shares @ _pinball(errors)
        slopes = (JUDGED_LEVELS - 0.5 + errors / np.hypot(errors, _KINK) / 2) * (self._shares / loss)[:, None]
        by_pooled = spread * slopes
        by_pooled[:, _MEDIAN] += (1 - spread) * slopes.sum(axis=1)
        return (
            np.log(loss),
            self._errors.reshape(len(weights), -1) @ by_pooled.ravel(),
            spread * np.vdot(slopes, offsets),
        )


def _stack(criterion: Criterion, log_prior: Floats) -> tuple[Floats, float]:
    """Minimise η n log loss(w, c) + KL(w ‖ prior) − log prior(c): stacking (Yao, Vehtari, Simpson and Gelman, 2018)."""
    strength = _LEARNING_RATE * criterion.trust * criterion.count

    def spread_at(score: float) -> float:
        return float(np.exp(_SPREAD_CENTRE * (1 - criterion.trust) + _SPREAD_SD * score))

    def objective(point: Floats) -> tuple[float, Floats]:
        logs = point[:-1] - np.logaddexp.reduce(point[:-1])
        score = point[-1]
        weights = np.exp(logs)
        loss, by_weights, by_spread = criterion(weights, spread_at(score))
        by_weights = strength * by_weights + logs - log_prior
        gradient = np.append(weights * (by_weights - weights @ by_weights), strength * by_spread * _SPREAD_SD + score)
        return strength * loss + weights @ (logs - log_prior) + score**2 / 2, gradient

    options = {"gtol": 2e-3, "ftol": 1e-12}
    point = minimize(objective, np.append(log_prior, 0), jac=True, method="L-BFGS-B", options=options).x
    return softmax(point[:-1]), spread_at(point[-1])


def learn(trials: Sequence[Trial], tried: list[int], prior: Floats) -> WeightSchedule:
    """A row for each trial of the members `tried`. The others keep their prior weights."""
    steps, rows, spreads = [], [], []
    handicaps: Floats = np.zeros(len(tried))
    for trial in (trial for trial in trials if len(trial.outcomes) > 1):
        criterion = Criterion(trial)
        row = prior / prior.sum()
        handicaps = criterion.handicaps(handicaps)
        weights, spread = _stack(criterion, np.log(prior[tried]) - handicaps)
        row[tried] = weights * row[tried].sum()
        # Rounding keeps the last digits of the search, which hang on the data's units, from moving a path.
        row = np.round(np.maximum(row - min(_NEGLIGIBLE, row.max() / 2), 0), 3)
        steps.append(np.median(np.unique(trial.steps)))
        rows.append(row / row.sum())
        spreads.append(round(spread, 2))
    return WeightSchedule(np.array(steps), np.array(rows), np.array(spreads)) if rows else WeightSchedule.fixed(prior)
