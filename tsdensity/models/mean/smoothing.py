"""Exponential smoothing in innovations form: a level, a trend, moving seasons and a passing deviation."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.storable import storable
from tsdensity.models.mean.base import Mean, MeanFilter, MeanSample, antithetic_normals, resample

# A row of the state: its parameters, its components, and then a ring for each season.
_ALPHA, _BETA, _PHI, _RHO, _GAMMA, _SECOND_GAMMA, _LEVEL, _TREND, _DEVIATION, _CLOCK, _RINGS = range(11)

_LATEST = 1500
"""The likelihood is of at most this many values, or of `_LEAST_CYCLES` seasons if they are more."""
_LEAST_CYCLES = 8

_PARTICLES, _LEAST_EFFECTIVE, _MOST_ROUNDS = 128, 10, 3
"""Importance sampling moves its proposal until this many of its particles count."""

_NO_DEVIATION, _MOST_RHO = 0.6, 0.99
"""The prior probability that ρ is 0, and its greatest value, beyond which the deviation would be a second level."""

_MOST_GAMMA = 0.4
"""Of what the level leaves of an innovation, a season takes at most this share."""

_DIMENSIONS = 7
"""A particle has a coordinate each for α, the trend's size, β, φ, ρ and two γ."""


@compiled
def _step(state: Floats, start: np.uint64, periods: Ints, errors: Floats, means: Floats) -> None:
    """The paths from `start` on, which share a clock, take in the values that `errors` comes with."""
    clock = int(state[_CLOCK, start])
    paths = range(np.uint64(len(errors)))
    for path in paths:
        own = start + path
        means[path] = state[_LEVEL, own] + state[_PHI, own] * state[_TREND, own]
        errors[path] -= means[path] + state[_DEVIATION, own]
    ring = _RINGS
    for period in periods:
        now = ring + clock % period
        for path in paths:
            errors[path] -= state[now, start + path]
        ring += period
    for path in paths:
        own = start + path
        error = errors[path]
        level = means[path] + state[_ALPHA, own] * error
        trend = state[_PHI, own] * state[_TREND, own] + state[_BETA, own] * error
        passing = 1 - state[_ALPHA, own] - state[_GAMMA, own] - state[_SECOND_GAMMA, own]
        deviation = state[_RHO, own] * (state[_DEVIATION, own] + passing * error)
        means[path] = level + state[_PHI, own] * trend + deviation
        state[_LEVEL, own] = level
        state[_TREND, own] = trend
        state[_DEVIATION, own] = deviation
    ring = _RINGS
    for season, period in enumerate(periods):
        now = ring + clock % period
        coming = ring + (clock + 1) % period
        for path in paths:
            state[now, start + path] += state[_GAMMA + season, start + path] * errors[path]
        for path in paths:
            means[path] += state[coming, start + path]
        ring += period
    for path in paths:
        state[_CLOCK, start + path] = clock + 1


@compiled
def _advance(state: Floats, values: Floats, periods: Ints) -> Floats:
    """`SmoothingFilter.advance`, for a state of (variables, paths)."""
    count = state.shape[1]
    means = np.empty((len(values), count))
    first = 0
    for stop in range(1, count + 1):
        if stop == count or state[_CLOCK, stop] != state[_CLOCK, first]:
            errors = np.empty(stop - first)
            for step in range(len(values)):
                for path in range(len(errors)):
                    errors[path] = values[step, 0 if values.shape[1] == 1 else first + path]
                _step(state, np.uint64(first), periods, errors, means[step, first:stop])
            first = stop
    return means


def _state(parameters: Floats, periods: tuple[int, ...]) -> Floats:
    state = np.zeros((len(parameters), _RINGS + sum(periods)), order="F")
    state[:, : parameters.shape[1]] = parameters
    return state


@storable
@dataclass(frozen=True, eq=False)
class SmoothingFilter(MeanFilter):
    """For each draw: α, β, φ, ρ, two γ, and the first level and trend."""

    parameters: Floats
    periods: tuple[int, ...]
    coefficients: float
    name: str

    def __post_init__(self) -> None:
        # The compiled loop checks no index, and these may come from a file.
        if min(self.periods, default=1) < 1 or len(self.periods) > 2 or self.parameters.shape[1] != _DEVIATION:
            raise ValueError("the parameters do not suit the state")

    def start(self) -> Floats:
        return _state(self.parameters, self.periods)

    def advance(self, state: Floats, values: Floats, exog: Floats) -> Floats:
        return _advance(state.T, np.ascontiguousarray(values), np.array(self.periods, np.int64))

    @property
    def size(self) -> float:
        return self.coefficients

    def describe(self) -> str:
        alpha, beta, phi = self.parameters[:, : _PHI + 1].mean(axis=0)
        words = [
            self.name,
            *[f"α = {alpha:.2f}"] * bool(alpha < 1),
            *[f"β = {beta:.2f}, φ = {phi:.2f}"] * bool(phi < 1),
        ]
        gammas = self.parameters[:, _GAMMA:].mean(axis=0)
        return ", ".join(
            words + [f"γ = {gamma:.2f} at period {p}" for p, gamma in zip(self.periods, gammas, strict=False)]
        )


@cache
def _normal_points() -> Floats:
    """Evenly spread standard normal points, from the additive sequence of the square roots of primes."""
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17][:_DIMENSIONS])
    return ndtri((0.5 + np.outer(np.arange(1, _PARTICLES + 1), steps)) % 1)


def _ramp(u: Floats, spike: float) -> Floats:
    """From a uniform to a fraction that is exactly 0 with the probability `spike`."""
    return np.maximum(u - spike, 0) / (1 - spike)


@compiled
def _products(responses: Floats, means: Floats, values: Floats, weights: Floats, phis: Floats) -> Floats:
    """(3, 3, particles): the weighted products of the responses to a first level and trend, and the innovations."""
    count = len(phis)
    products = np.zeros((3, 3, count))
    columns = np.empty((3, count))
    for step in range(len(values)):
        of_level, of_trend, mean = responses[step - 1, :count], responses[step - 1, count:], means[step - 1]
        for particle in range(count):
            columns[0, particle] = of_level[particle] if step else 1.0
            columns[1, particle] = of_trend[particle] if step else phis[particle]
            columns[2, particle] = values[step] - (mean[particle] if step else 0.0)
        for i in range(3):
            for j in range(3):
                totals, first, second, weight = products[i, j], columns[i], columns[j], weights[step]
                for particle in range(count):
                    totals[particle] += weight * first[particle] * second[particle]
    return products


@dataclass(frozen=True, eq=False)
class _Posterior:
    """For each particle, the normal posterior of the first level and trend, in which the innovations are linear."""

    means: Floats
    factors: Floats
    log_evidence: Floats

    @classmethod
    def of(cls, sample: MeanSample, rows: slice, parameters: Floats, trend_scales: Floats) -> "_Posterior":
        values = sample.values[rows]
        weights = sample.weights[rows].copy()
        values = values - values[0]
        count = len(parameters)
        periods = np.array(sample.periods, np.int64)
        weights[0] = weights[1:][weights[1:] > 0][:5].mean()
        weights /= weights[weights > 0].mean()
        # The means that the data give from a zero start, and those that a unit level or trend gives with no data.
        units = _state(np.tile(parameters, (2, 1)), sample.periods)
        units[:count, _LEVEL] = units[count:, _TREND] = 1
        responses = _advance(units.T, np.zeros((len(values) - 1, 1)), periods)
        means = _advance(_state(parameters, sample.periods).T, values[:-1, None], periods)
        products = _products(responses, means, values, weights, parameters[:, _PHI].copy())
        (of_level, shared, level_pull), (_, of_trend, trend_pull), (_, _, total) = products
        of_trend += trend_scales**-2.0
        # The precision is two by two, so its inverse and that inverse's Cholesky factor are written out.
        determinant = of_level * of_trend - shared**2
        level = (of_trend * level_pull - shared * trend_pull) / determinant
        trend = (of_level * trend_pull - shared * level_pull) / determinant
        freedom = max(int(np.count_nonzero(weights)) - 1, 1)
        squares = np.maximum(total - level * level_pull - trend * trend_pull, 1e-12 * total + 1e-20)
        evidence = -np.log(determinant) / 2 - np.log(trend_scales) - freedom / 2 * np.log(squares)
        root = np.sqrt(of_trend / determinant)
        factors = np.array([[root, 0 * root], [-root * shared / of_trend, of_trend**-0.5]]) * np.sqrt(squares / freedom)
        starts = np.array([level, trend]).T
        return cls(starts, factors.transpose(2, 0, 1), np.where(np.isnan(evidence), -np.inf, evidence))


def _effective(log_weights: Floats) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class _Smoothing(Mean):
    """With the innovation e = x − (ℓ + φb + s + d): ℓ ← ℓ + φb + αe, b ← φb + βe, s ← s + γe, d ← ρ(d + (1 − α − γ)e).

    The model is that of Hyndman, Koehler, Ord and Snyder (2008). Its parameters are drawn from their posterior by
    adaptive importance sampling, with the first level and trend integrated out.
    """

    name: ClassVar[str]

    @abstractmethod
    def _prior(self, u: Floats) -> tuple[Floats | float, Floats | float, Floats | float, Floats]:
        """From four uniforms, α, β, φ and the s.d. of the first trend over that of an innovation."""

    def _particles(self, points: Floats, seasons: int) -> tuple[Floats, Floats]:
        u = ndtr(points.T)
        *smoothing, trend_scales = self._prior(u[:4])
        parameters = np.zeros((len(points), _LEVEL))
        parameters[:, _ALPHA], parameters[:, _BETA], parameters[:, _PHI] = smoothing
        parameters[:, _RHO] = _MOST_RHO * np.sqrt(_ramp(u[4], _NO_DEVIATION))
        left = 1 - parameters[:, _ALPHA]
        parameters[:, _GAMMA : _GAMMA + seasons] = (_MOST_GAMMA * left * u[5 : 5 + seasons] ** 1.5).T
        return parameters, trend_scales

    def estimate(self, sample: MeanSample) -> MeanFilter:
        counted = np.flatnonzero(sample.weights > 0)
        earliest = counted[-1] - max(_LATEST, _LEAST_CYCLES * max(sample.periods, default=0))
        rows = slice(0 if earliest <= 0 else int(counted[np.searchsorted(counted, earliest)]) - 1, None)
        centre = np.zeros(_DIMENSIONS)
        deviation = np.ones(_DIMENSIONS)
        for _ in range(_MOST_ROUNDS):
            points = centre + deviation * _normal_points()
            parameters, trend_scales = self._particles(points, len(sample.periods))
            posterior = _Posterior.of(sample, rows, parameters, trend_scales)
            log_weights = posterior.log_evidence + ((_normal_points() ** 2 - points**2) / 2).sum(axis=1)
            if _effective(log_weights) >= _LEAST_EFFECTIVE:
                break
            power = next((p for p in 0.6 ** np.arange(40) if _effective(p * log_weights) >= _LEAST_EFFECTIVE), 1e-9)
            shares = softmax(power * log_weights)
            centre = shares @ points
            deviation = np.minimum(1.2 * np.sqrt(shares @ (points - centre) ** 2), 1)
        picks = resample(log_weights)
        if rows.start:
            chosen, picks = np.unique(picks, return_inverse=True)
            parameters = parameters[chosen]
            posterior = _Posterior.of(sample, slice(None), parameters, trend_scales[chosen])
        starts = posterior.means[picks] + np.einsum("dij,dj->di", posterior.factors[picks], antithetic_normals(2))
        starts[:, 0] += sample.values[0]
        varying = np.count_nonzero(np.ptp(parameters[:, [_ALPHA, _BETA, _GAMMA]], axis=0))
        return SmoothingFilter(np.hstack([parameters[picks], starts]), sample.periods, 0.5 * (varying + 1), self.name)


def _drift_scales(u: Floats) -> Floats:
    """No drift with probability 0.1; else one of a size from 0.03 to 30 innovations, of which half are under 0.2."""
    return np.where(u < 0.1, 1e-6, 0.03 * 1000 ** _ramp(u, 0.1) ** 2)


def _alphas(u: Floats) -> Floats:
    """0 and 1 have a probability of their own. A value under 0.05 cannot be told from 0, but would widen long sums."""
    return np.where(u < 0.05, 0, np.minimum(0.05 + 1.1 * _ramp(u, 0.05), 1))


@dataclass(frozen=True)
class LocalLevel(_Smoothing):
    """Simple exponential smoothing, perhaps with a constant drift, which is the Theta method."""

    name = "local level"

    def _prior(self, u: Floats) -> tuple[Floats, float, float, Floats]:
        return _alphas(u[0]), 0, 1, _drift_scales(u[1])


@dataclass(frozen=True)
class DampedTrend(_Smoothing):
    """A slope that changes, and fades by φ from 0.8 to 0.98 a step (Gardner and McKenzie, 1985)."""

    name = "damped trend"

    def _prior(self, u: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        alphas = _alphas(u[0])
        return alphas, 0.6 * alphas * u[2] ** 2, 0.98 - 0.18 * u[3] ** 2, _drift_scales(u[1])


@dataclass(frozen=True)
class RandomWalk(_Smoothing):
    """The last value, plus a drift as far as the data show one.

    Args:
        drift: Whether there may be a drift.
    """

    name = "random walk"
    drift: bool = True

    def _prior(self, u: Floats) -> tuple[float, float, float, Floats]:
        return 1, 0, 1, _drift_scales(u[1] * self.drift)
