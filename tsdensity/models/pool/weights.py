"""The weights and the calibration of a quantile average, from forecasts that had not seen their outcomes."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from tsdensity._util.arrays import Floats
from tsdensity.models.pool.evidence import JUDGED_LEVELS, Trial

_MEDIAN = len(JUDGED_LEVELS) // 2
_WILD = 3
_ROUNDING = 0.03


@dataclass(frozen=True, eq=False)
class Schedule:
    """For some steps ahead, the members' weights and the factor on the pool's spread. They are interpolated in log steps."""

    steps: Floats
    weights: Floats
    spreads: Floats

    def at(self, step: int) -> tuple[Floats, float]:
        place = np.interp(np.log(step), np.log(self.steps), np.arange(len(self.steps)))
        shares = np.maximum(1 - np.abs(np.arange(len(self.steps)) - place), 0)
        return shares @ self.weights, float(shares @ self.spreads)


P = dict(eta=1.0, own=0.3, tau=0.12, chain=0.3, memory=0.4, overlap=1.0, c0=0.0, drop=0.03, short=1.0)


class Criterion:
    """The mean pinball loss of a trial, with its kink rounded off."""

    def __init__(self, trial: Trial) -> None:
        widths = np.median(trial.quantiles[..., -2] - trial.quantiles[..., 1], axis=0)
        errors = np.abs(trial.outcomes - np.median(trial.quantiles[..., _MEDIAN], axis=0))
        widths = np.maximum(widths, 1e-3 * np.median(errors) + 1e-9 * np.abs(trial.outcomes).max() + 1e-300)
        units = np.maximum(np.sqrt(widths * np.median(widths)), errors / _WILD)
        recency = np.exp(-trial.ages / P["memory"])
        self.shares = recency / recency.sum()
        self.errors = (trial.outcomes[:, None] - trial.quantiles) / units[:, None]
        by_origin = np.bincount(trial.origins - trial.origins.min(), self.shares)
        origins, span = 1 / (by_origin @ by_origin), len(by_origin) + trial.steps.max() - 1
        self.count = min(origins, P["overlap"] * span / trial.steps.mean())
        self.losses = self._pinball(self.errors).mean(axis=2) @ self.shares

    @staticmethod
    def _pinball(errors: Floats) -> Floats:
        return (JUDGED_LEVELS - 0.5) * errors + np.hypot(errors, _ROUNDING) / 2

    def __call__(self, weights: Floats, spread: float) -> tuple[float, Floats, float]:
        """The log of the loss, and its derivatives by the weights and by the log of the spread."""
        pooled = np.tensordot(weights, self.errors, 1)
        offsets = pooled - pooled[:, [_MEDIAN]]
        errors = pooled + (spread - 1) * offsets
        loss = self.shares @ self._pinball(errors).sum(axis=1)
        slopes = (JUDGED_LEVELS - 0.5 + errors / np.hypot(errors, _ROUNDING) / 2) * (self.shares / loss)[:, None]
        by_pooled = spread * slopes
        by_pooled[:, _MEDIAN] += (1 - spread) * slopes.sum(axis=1)
        return np.log(loss), np.tensordot(self.errors, by_pooled, 2), spread * np.vdot(slopes, offsets)


def _stack(criterion: Criterion, log_prior: Floats) -> tuple[Floats, float]:
    strength = P["eta"] * criterion.count

    def objective(point: Floats) -> tuple[float, Floats]:
        logs = point[:-1] - np.logaddexp.reduce(point[:-1])
        weights, shift = np.exp(logs), point[-1] * P["tau"]
        loss, by_weights, by_spread = criterion(weights, np.exp(P["c0"] + shift))
        by_weights = strength * by_weights + logs - log_prior
        gradient = np.append(weights * (by_weights - weights @ by_weights), strength * by_spread * P["tau"] + point[-1])
        return strength * loss + weights @ (logs - log_prior) + point[-1] ** 2 / 2, gradient

    point = minimize(
        objective, np.append(log_prior, 0), jac=True, method="L-BFGS-B", options={"gtol": 2e-3, "ftol": 1e-12}
    ).x
    return softmax(point[:-1]), float(np.exp(P["c0"] + point[-1] * P["tau"]))


def learn(trials: list[Trial], numbers: list[int], prior: Floats) -> Schedule:
    steps, rows, spreads, carried = [], [], [], np.zeros(len(numbers))
    for trial in trials:
        if len(trial.outcomes) < 2:
            continue
        criterion = Criterion(trial)
        carried = P["chain"] * carried + P["own"] * np.sqrt(criterion.count) * np.log(
            criterion.losses / criterion.losses.min()
        )
        weights, spread = _stack(criterion, np.log(prior[numbers]) - np.minimum(carried, 10))
        row = prior / prior.sum()
        row[numbers] = weights * row[numbers].sum()
        row = np.round(np.maximum(row - min(P["drop"], row.max() / 2), 0), 3)
        steps.append(np.median(trial.steps))
        rows.append(row / row.sum())
        spreads.append(round(spread, 2))
    if not rows:
        return Schedule(np.ones(1), prior[None] / prior.sum(), np.ones(1))
    return Schedule(np.array(steps), np.array(rows), np.array(spreads))
