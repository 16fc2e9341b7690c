"""Autoregressions in levels and in changes, with the doubt about which is true."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.compiled import compiled
from tsdensity._util.storable import storable
from tsdensity.models.effects.regressors import confidence
from tsdensity.models.mean.averaging import Search
from tsdensity.models.mean.base import DRAWS, Mean, MeanFilter, MeanSample, Stepper, antithetic_normals
from tsdensity.models.mean.candidates import Candidates
from tsdensity.models.mean.signals import Signals

MAX_ORDER = 24
"""Two years of months."""

_SPAN, _MOST_GROWTH = 60, 3
"""A draw is explosive if a shock's effect in the second such span is this many times its greatest in the first."""

_FEWEST_ROWS = 10


@compiled
def _products(lags: Floats, slopes: Floats) -> Floats:
    """`lags @ slopes`. The library's last digits depend on the other rows, so a resumed run would not repeat them."""
    means = np.zeros((len(lags), DRAWS))
    for step in range(len(lags)):
        totals = means[step]
        for column in range(len(slopes)):
            lag, own = lags[step, column], slopes[column]
            for draw in range(DRAWS):
                totals[draw] += lag * own[draw]
    return means


@storable
@dataclass(frozen=True, eq=False)
class RegressionFilter(MeanFilter):
    """For each draw, the slopes on the signals' lags and on the regressors, and a constant."""

    signals: Signals
    slopes: Floats
    exog_slopes: Floats
    constants: Floats
    coefficients: float
    description: str

    def __post_init__(self) -> None:
        # The compiled loop checks no index, and these may come from a file.
        if self.slopes.shape != (DRAWS, self.signals.width):
            raise ValueError("the slopes do not suit the signals")

    def start(self) -> Floats:
        return self.signals.start()

    @property
    def _by_lag(self) -> Floats:
        return np.ascontiguousarray(self.slopes.T, float)

    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        means: Floats
        if len(state) == 1:
            means = _products(self.signals.lags(state, values[:, 0]), self._by_lag)
        else:
            means = self.signals.regress(state, values, self._by_lag)
        means = means.reshape(len(values), -1, DRAWS)
        means += self.constants
        if exog.shape[2]:
            means += self._exog_effects(exog.reshape(len(values), -1, min(exog.shape[1], DRAWS), exog.shape[2]))
        return means.reshape(len(values), -1)

    def stepper(self, states: Floats, count: int, horizon: int) -> Stepper:
        """A season that outlasts the horizon never reaches a path's own values, so it is run once for each origin."""
        is_long = np.array([signal.period >= horizon for signal in self.signals.each], bool)
        if not is_long.any():
            return super().stepper(states, count, horizon)
        long, in_state, in_lags = self.signals.only(is_long)
        lags = [long.lags(np.ascontiguousarray(state), np.zeros(horizon - 1)) for state in states[..., in_state]]
        settled = iter(np.stack(lags, axis=1) @ self._by_lag[in_lags])
        short, in_state, in_lags = self.signals.only(~is_long)
        step = replace(self, signals=short, slopes=self.slopes[:, in_lags]).stepper(
            states[..., in_state], count, horizon
        )
        return lambda values, exog: (
            step(values, exog).reshape(len(states), -1, DRAWS) + next(settled)[:, None]
        ).ravel()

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
def _responses(polynomials: Floats) -> Floats:
    """For each row of autoregressive coefficients, the effect of a shock on that step and on each later one."""
    count, steps = polynomials.shape
    effects = np.zeros((count, steps))
    for step in range(steps):
        for row in range(count):
            effect = effects[row, step] = effects[row, step] if step else 1.0
            following = np.uint64(step + 1)
            for lag in range(np.uint64(steps - step - 1)):
                effects[row, following + lag] += effect * polynomials[row, lag]
    return effects


def _explodes(polynomials: Floats) -> Bools:
    """Whether a shock's effect grows faster than time does."""
    early, late = np.abs(_responses(polynomials)).reshape(len(polynomials), 2, -1).swapaxes(0, 1)
    return ~((late / late.shape[1]).sum(axis=1) <= _MOST_GROWTH / 2 * early.max(axis=1))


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
    is_tempered: ClassVar[bool] = True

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
        estimates, errors = search.draws(self.is_tempered)

        # Robust weights find the slopes, but under skewed innovations only plain ones find the mean.
        averages = np.average(candidates.table, axis=0, weights=sample.precisions[1:] * is_warm)
        has_constant = errors[:, candidates.constant] != 0
        estimates[:, candidates.constant] += has_constant * (averages[-1] - estimates @ averages[:-1])

        response = candidates.signals.response(2 * max(_SPAN, candidates.warm_up)).T
        draws = estimates + errors
        random_walk = np.eye(1, estimates.shape[1], candidates.values[0])
        explodes = np.ones(DRAWS, bool)
        for safer in (estimates, None):
            explodes[explodes] = _explodes(draws[explodes, : len(response)] @ response)
            if not explodes.any():
                break
            if safer is None:
                safer = np.resize(draws[~explodes] if not explodes.all() else random_walk, draws.shape)
            draws = np.where(explodes[:, None], safer, draws)
        signals, columns = candidates.in_use(draws)
        # A panel keeps these for every series, so they are compact and share no memory with the other draws.
        slopes = draws[:, columns].astype(np.float32)
        size = float(np.count_nonzero(errors) / DRAWS)
        exog_slopes, constants = draws[:, candidates.exog].copy(), draws[:, candidates.constant].copy()
        return RegressionFilter(signals, slopes, exog_slopes, constants, size, search.describe_best())


class SparseAutoregression(Autoregression):
    """A lag enters only on clear evidence. On returns, needless ones would decide how wide a long sum is."""

    is_tempered = reweighted = False
