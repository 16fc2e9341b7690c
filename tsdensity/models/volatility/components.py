"""An asymmetric power GARCH with components of several half-lives."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.compiled import compiled
from tsdensity._util.order import quantile
from tsdensity._util.storable import storable
from tsdensity.models.volatility.base import Volatility, VolatilityFilter
from tsdensity.models.volatility.quasi_likelihood import maximise

DECAYS = np.array([0.6, 0.87, 0.96, 0.99])
"""Half-lives of about 1, 5, 17 and 69 steps. Their sum mimics long memory, as in Corsi's (2009) HAR model."""

_PRIOR = np.array([0.15, *np.repeat([0.05, 0.3, 0.3, 0.2], 2)])
"""The floor, and the weights of falls and rises, of a typical financial series. Short samples lean on them."""

_DEPARTURE_PENALTY, _ASYMMETRY_PENALTY = 2, 10
"""The prior's precision for a weight, and for the difference between a fall's and a rise's."""

_CONTRASTS = np.kron(np.eye(len(DECAYS)), [1, -1]) @ np.eye(len(_PRIOR))[1:]
_PRECISION = _DEPARTURE_PENALTY * np.eye(len(_PRIOR)) + _ASYMMETRY_PENALTY * _CONTRASTS.T @ _CONTRASTS

_CAP = 12
"""An innovation counts as at most this many times the present scale. A lasting rise gets through in a few steps."""

_BACKCAST = 30
"""The recursion starts from the mean size of this many innovations."""

_FEWEST_FOR_SQUARES = 250
"""A shorter sample cannot tell the powers apart, and keeps the more robust absolute values."""

_MOST_PERSISTENCE = 0.998


@compiled
def _advance(
    ewmas: Floats, innovations: Floats, decays: tuple[float, ...], weights: Floats, power: int, trace: Floats
) -> Floats:
    """σᵖ after each innovation. `ewmas` is (variables, paths). If `trace` has rows, they get the first path's."""
    powers = np.empty(innovations.shape)
    for step in range(len(innovations)):
        for path in range(ewmas.shape[1]):
            innovation = innovations[step, path]
            before = after = weights[0]
            for k in range(2 * len(decays)):
                before += weights[k + 1] * ewmas[k, path]
            size = innovation**2 if power == 2 else abs(innovation)
            most = before * (_CAP**2 if power == 2 else _CAP)
            is_seen = not np.isnan(innovation)
            size = size if size < most else most
            fall = size if innovation < 0 else 0.0
            for k in range(len(decays)):
                gain = (1 - decays[k]) * is_seen
                falls = ewmas[2 * k, path] + gain * (fall - ewmas[2 * k, path])
                rises = ewmas[2 * k + 1, path] + gain * (size - fall - ewmas[2 * k + 1, path])
                after += weights[2 * k + 1] * falls + weights[2 * k + 2] * rises
                ewmas[2 * k, path] = falls
                ewmas[2 * k + 1, path] = rises
            powers[step, path] = after
        if len(trace):
            for k in range(len(ewmas)):
                trace[step, k] = ewmas[k, 0]
    return powers


@storable
@dataclass(frozen=True, eq=False)
class ComponentFilter(VolatilityFilter):
    """The floor and then each decay's weights of falls and of rises, for innovations in units of `typical`."""

    power: int
    decays: Floats
    weights: Floats
    typical: float
    backcast: float

    def __post_init__(self) -> None:
        # The compiled loop checks no index, and these may come from a file.
        if not len(self.decays) or self.weights.shape != (2 * len(self.decays) + 1,):
            raise ValueError("the weights do not suit the decays")

    def start(self) -> Floats:
        return np.full((1, 2 * len(self.decays)), self.backcast / 2)

    def at_rest(self) -> Floats:
        return np.full((1, 2 * len(self.decays)), 0.5)

    def advance(self, state: Floats, innovations: Floats) -> Floats:
        decays = tuple(self.decays.tolist())
        powers = _advance(state.T, innovations / self.typical, decays, self.weights, self.power, np.empty((0, 0)))
        return self.typical * (np.sqrt(powers) if self.power == 2 else powers)

    def describe(self) -> str:
        fall, rise = (1 - self.decays) @ self.weights[1:].reshape(-1, 2)
        if max(fall, rise) < 0.005:
            return "hardly moves with past innovations"
        what = "the variance" if self.power == 2 else "the standard deviation"
        return f"GARCH in {what}, with weights of {fall:.3f} on the latest fall and {rise:.3f} on the latest rise"


@dataclass(frozen=True)
class ComponentVolatility(Volatility):
    """σᵖ = ω + Σₖ (aₖ EWMAₖ of |e|ᵖ after falls + bₖ EWMAₖ of |e|ᵖ after rises), by Student t quasi-likelihood.

    The power is 1, as in Zakoïan (1994), or 2, as in Glosten, Jagannathan and Runkle (1993): whichever fits better.
    """

    def estimate(self, innovations: Floats, scored: Bools, rounding: Floats) -> VolatilityFilter:
        # Without the blur, exact repeats would draw the scale to zero.
        squares = (innovations**2 + rounding**2 / 12)[scored] + 1e-20
        powers = (1, 2) if len(squares) >= _FEWEST_FOR_SQUARES else (1,)
        return max((_estimate(innovations, scored, squares, power) for power in powers), key=lambda pair: pair[0])[1]


def _estimate(innovations: Floats, scored: Bools, squares: Floats, power: int) -> tuple[float, ComponentFilter]:
    sizes = np.abs(innovations[~np.isnan(innovations)])
    sizes = np.minimum(sizes, _CAP * quantile(sizes, 0.9) or np.inf) ** power
    typical = max(float(sizes.mean()) ** (1 / power), float(np.sqrt(squares.min())))
    backcast = 0.8 * float(sizes[:_BACKCAST].mean()) / typical**power + 0.2
    ewmas = np.full((len(innovations) + 1, 2 * len(DECAYS)), backcast / 2)
    _advance(ewmas[:1].T.copy(), innovations[:, None] / typical, tuple(DECAYS.tolist()), _PRIOR, power, ewmas[1:])
    regressors = np.column_stack([np.ones(len(innovations)), ewmas[:-1]])
    weights, likelihood = maximise(regressors[scored], squares / typical**2, power, _PRIOR, _PRECISION)

    # The scale's unit is free, so what must not explode is the recursion under the sample's own residuals.
    seen = ~np.isnan(innovations)
    residuals = np.minimum(np.abs(innovations[seen] / typical) ** power / (regressors[seen] @ weights), _CAP**power)
    falls, rises = weights[1:].reshape(-1, 2).sum(axis=0)
    persistence = float(np.mean(np.where(innovations[seen] < 0, falls, rises) * residuals))
    weights[1:] /= max(persistence / _MOST_PERSISTENCE, 1)
    return likelihood - len(squares) * np.log(typical), ComponentFilter(power, DECAYS, weights, typical, backcast)
