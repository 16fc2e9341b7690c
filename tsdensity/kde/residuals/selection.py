"""Choosing a `ResidualKDE` by likelihood cross-validation."""

from functools import partial, reduce

import numpy as np
from scipy.special import gamma

from tsdensity._util.arrays import Floats
from tsdensity._util.threads import in_threads, part_count
from tsdensity.kde.residuals.density import TAIL_FREEDOM, ResidualKDE, single, widening
from tsdensity.kde.residuals.sums import left_out_likelihood
from tsdensity.kde.selectors.cross_validation.search import minimise
from tsdensity.kde.transitions import Transitions

_LATEST, _LATEST_IF_ROUGH = 1500, 600
"""The criterion predicts this many of the latest residuals from one another. With fewer, the tails are learnt badly,
which matters little to a member that is only to be weighed."""

_LEAST_GAIN = 1e-4
"""The search ends at a step that gains under this share of the criterion, since the bandwidths are rounded anyway."""

_GAP = 2
"""Neighbours in time, on each side, that are left out too: their states overlap."""

_UNSEEN = 2
"""The tail component weighs as much as this many residuals."""

FEWEST_TO_CROSS_VALIDATE = 30
_LEAST_BANDWIDTH = 0.05
_IDLE_FORGETTING = 3
"""Forgetting this much over the whole sample costs log 2 in the penalty."""

_NO_INFLUENCE = 0.05
"""Under this inverse bandwidth a variable moves the weights by a fraction of a percent, and costs time."""

_STEPS_AN_OCTAVE = 8
"""Bandwidths are rounded to this grid, so that where the search stops does not hang on the data's units."""


def _tail_density(u: Floats) -> Floats:
    half = TAIL_FREEDOM / 2
    return gamma(half + 0.5) / gamma(half) / np.sqrt(np.pi * TAIL_FREEDOM) * (1 + u**2 / TAIL_FREEDOM) ** (-half - 0.5)


class Likelihood:
    """−mean log f̂₋ᵢ(Uᵢ|Zᵢ), plus a penalty Σ log(1 + rate/idle rate) that switches idle variables off.

    It takes the residual's bandwidth, and then one over the root of each rate: the fallback's total weight, the
    forgetting over the whole sample, and the state variables' own.
    """

    def __init__(self, residuals: Transitions, tail_weight: float, most: int = _LATEST) -> None:
        latest = residuals.take(slice(-most, None))
        values = latest.y
        self.count = len(latest)
        self.span = int(np.ptp(residuals.time)) + 1
        self.units = np.array([1 / len(latest), 1 / self.span, *np.ones(latest.z.shape[1])])
        self._parts = np.array_split(np.arange(self.count), part_count(self.count**2))
        self._values = single(values)
        self._widths = single(widening(values))
        self._states = single(latest.z)
        self._times = single(latest.time * 1.0 - latest.time[0])
        self._backing = tail_weight / (1 - tail_weight) * _tail_density(values)
        # A short sample needs more evidence for a variable.
        idle = np.clip(len(residuals) / 10_000, 0.02, 0.3)
        self._idle = np.array([np.inf, _IDLE_FORGETTING, *np.full(latest.z.shape[1], idle)])

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        rates = bandwidths[1:] ** -2.0
        widths = self._widths * np.float32(bandwidths[0])
        data = self._values, widths, self._states, self._times, np.float32(_GAP)
        of_rows = partial(left_out_likelihood, *data, self._backing, (rates * self.units).astype(np.float32))
        sums = reduce(np.add, in_threads(of_rows, self._parts))
        by_rates = 1 / (self._idle + rates) - sums[2:] * self.units
        loss = np.log1p(rates / self._idle).sum() - sums[0]
        return loss / self.count, np.append(-sums[1], -2 * rates * by_rates) / self.count


def _rounded(values: Floats) -> Floats:
    return 2 ** (np.round(np.log2(values) * _STEPS_AN_OCTAVE) / _STEPS_AN_OCTAVE)


def select_residual_kde(residuals: Transitions, least_bandwidth: float, is_rough: bool = False) -> ResidualKDE:
    """The bandwidths whose left-out densities are highest. With no state or few residuals, a rule of thumb.

    The rule is a = n^(−1/4), between the best rates for a density and for its distribution function.
    """
    count = max(len(residuals), 1)
    variables = residuals.z.shape[1]
    tail_weight = _UNSEEN / (count + _UNSEEN)
    least = max(least_bandwidth, _LEAST_BANDWIDTH)
    rule = max(count ** (-1 / 4), least)
    if not variables or len(residuals) < FEWEST_TO_CROSS_VALIDATE:
        return ResidualKDE(rule, np.zeros(variables), 0.0, 0.0, tail_weight)
    likelihood = Likelihood(residuals, tail_weight, _LATEST_IF_ROUGH if is_rough else _LATEST)
    start = np.array([1.2 * rule, 1, 0.7, *np.full(variables, 1.25)])
    floor = np.array([least, 0.05, 0.25, *np.full(variables, 1 / 30)])
    found = _rounded(
        minimise(likelihood, start, floor, likelihood.count, tolerance=0.05, least_gain=_LEAST_GAIN).bandwidths
    )
    inverses = np.where(1 / found[1:] > _NO_INFLUENCE, 1 / found[1:], 0)
    fallback, forgetting = inverses[:2] ** 2 * likelihood.units[:2]
    # A floor of a fiftieth of one neighbour keeps the weights from vanishing together.
    fallback = max(fallback, likelihood.units[0] / 50)
    return ResidualKDE(float(np.clip(found[0], least, max(least, 1))), inverses[2:], forgetting, fallback, tail_weight)
