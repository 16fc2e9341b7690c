"""Autoregressions in levels and in changes, with the doubt about which is true."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.compiled import compiled
from tsdensity.models.mean.averaging import Search
from tsdensity.models.mean.base import DRAWS, Mean, MeanFilter, MeanSample, antithetic_normals
from tsdensity.models.mean.candidates import Candidates
from tsdensity.models.mean.signals import Signals
from tsdensity.models.regressors import confidence

MAX_ORDER = 24
"""Two years of months."""

_SPAN, _MOST_GROWTH = 60, 3
"""A draw is explosive if a shock's effect in the second such span is so many times its greatest in the first."""

_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class RegressionFilter(MeanFilter):
    """For each draw, the slopes on the signals' lags and on the regressors, and a constant."""

    signals: Signals
    slopes: Floats
    exog_slopes: Floats
    constants: Floats
    coefficients: float
    description: str

    def start(self) -> Floats:
        return self.signals.start(DRAWS)

    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        if values.shape[1] == 1:  # the lags do not depend on the draw
            means = self.signals.advance(state[:1], values)[:, 0] @ self.slopes.T
            state[1:] = state[0]
        else:
            lags = self.signals.advance(state, values)
            means = np.einsum("gdk,dk->gd", lags.reshape(values.size // DRAWS, DRAWS, -1), self.slopes)
        means = means.reshape(len(values), -1, DRAWS) + self.constants
        if exog.shape[2]:
            means += self._exog_effects(exog.reshape(len(values), -1, min(exog.shape[1], DRAWS), exog.shape[2]))
        return means.reshape(len(values), -1)

    def _exog_effects(self, exog: Floats) -> Floats:
        inside, beyond = np.split(exog, 2, axis=-1)
        # Each draw guesses a missing value differently, which widens the forecast by what it would have explained.
        inside = np.where(np.isnan(inside), antithetic_normals(inside.shape[-1]), inside)
        return np.vecdot(inside + self.exog_confidence * beyond, self.exog_slopes)

    @property
    def size(self) -> float:
        return self.coefficients

    @cached_property
    def exog_confidence(self) -> Floats:
        return confidence(self.exog_slopes.mean(axis=0) ** 2 / (self.exog_slopes.var(axis=0) + 1e-300))

    def describe(self) -> str:
        return self.description


@compiled
def _explodes(polynomials: Floats) -> Bools:
    """For each row of autoregressive coefficients, whether a shock's effect grows faster than time does."""
    count = len(polynomials)
    span = polynomials.shape[1] // 2
    found = np.zeros(count, np.bool_)
    effects = np.empty(2 * span)
    for row in range(count):
        effects[-1], early, late = 1.0, 1.0, 0.0
        for step in range(1, 2 * span):  # effects are stored backwards, so that the sum runs forwards
            slopes = polynomials[row, :step]
            before = effects[2 * span - step :]
            effect = 0.0
            for lag in range(step):
                effect += slopes[lag] * before[lag]
            effects[2 * span - 1 - step] = effect
            early, late = (max(early, abs(effect)), late) if step < span else (early, late + abs(effect) / span)
        found[row] = not late <= _MOST_GROWTH * early / 2
    return found


@dataclass(frozen=True)
class Autoregression(Mean):
    """μₜ₊₁ = c + Σ φⱼ xₜ₋ⱼ + slow means + moving seasonal patterns + β′ regressors, or the same for the change.

    Each draw is one regression, picked by its tempered BIC, and coefficients from its normal posterior: the
    model averaging of Hoeting, Madigan, Raftery and Volinsky (1999). So paths differ in whether they revert or drift.

    Args:
        max_order: The most lags.
        slow_means: Whether an exponentially weighted mean of the values or of their changes may enter.
    """

    max_order: int = MAX_ORDER
    slow_means: bool = True
    reweighted = True

    def estimate(self, sample: MeanSample) -> MeanFilter:
        candidates = Candidates(sample, self.max_order, self.slow_means)
        counted = np.flatnonzero(sample.weights[1:])
        skipped = min(
            int(np.searchsorted(counted, candidates.warm_up - 1)),
            max(len(counted) - _FEWEST_ROWS, 0),
            len(counted) // 2,
        )
        is_warm = np.arange(len(candidates.table)) >= counted[skipped]
        search = Search(candidates, sample.weights[1:] * is_warm)
        estimates, errors = search.draws()

        # Robust weights find the slopes, but under skewed innovations only plain ones find the mean.
        averages = np.average(candidates.table, axis=0, weights=sample.precisions[1:] * is_warm)
        has_constant = errors[:, candidates.constant] != 0
        estimates[:, candidates.constant] += has_constant * (averages[-1] - estimates @ averages[:-1])

        response = candidates.signals.response(2 * max(_SPAN, candidates.warm_up)).T
        draws = estimates + errors
        random_walk = np.eye(1, estimates.shape[1], candidates.values[0])
        for safer in (estimates, None):
            explodes = _explodes(draws[:, : len(response)] @ response)
            if safer is None:
                safer = np.resize(draws[~explodes] if not explodes.all() else random_walk, draws.shape)
            draws = np.where(explodes[:, None], safer, draws)
        signals, columns = candidates.in_use(draws)
        slopes = np.ascontiguousarray(draws[:, columns])
        size = float(np.count_nonzero(errors) / DRAWS)
        exog_slopes, constants = draws[:, candidates.exog], draws[:, candidates.constant]
        return RegressionFilter(signals, slopes, exog_slopes, constants, size, search.best.describe())
