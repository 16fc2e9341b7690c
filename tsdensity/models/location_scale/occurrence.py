"""The probability that the next value is in each point mass, by logistic regression on how often it has been."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.storable import storable

_RATES = np.array([1, 0.25, 0.03])
"""Three exponentially weighted shares of the past values: the last alone, about four, and about thirty."""

_PRIOR, _PRECISION = np.array([0, 0, 0, 0.4, 8, 0]), np.array([0.05, 0.03, 4, 3, 0.01, 2])
"""The normal prior of the constant and of the slopes on the three shares, the effects and the expected size.
Effects have already had to earn their place, so they get the credit where a share would explain as much."""

_NEWTON_STEPS, _LONGEST_STEP = 12, 3.0

UNOBSERVED = -2
"""The number of the point mass at a gap. An ordinary value has −1."""


@compiled
def advance_shares(shares: Floats, numbers: Ints) -> Floats:
    """Take in the point masses' numbers (steps, paths), and give `shares` (paths, atoms, rates) after each step."""
    trace = np.empty((len(numbers), shares.shape[0], shares.shape[1], shares.shape[2]))
    for step in range(len(numbers)):
        for path in range(shares.shape[0]):
            number = numbers[step, path]
            for atom in range(shares.shape[1]):
                for k in range(len(_RATES)):
                    shares[path, atom, k] += (
                        _RATES[k] * (number != UNOBSERVED) * ((number == atom) - shares[path, atom, k])
                    )
                    trace[step, path, atom, k] = shares[path, atom, k]
    return trace


def first_shares(overall: Floats) -> Floats:
    return np.tile(overall[:, None], (1, 1, len(_RATES)))


@compiled
def _design(overall: Floats, shares: Floats, effects: Floats, sizes: Floats) -> Floats:
    """(rows, atoms, regressors). Each share is steadied by half a value at the overall share."""
    design = np.ones((len(effects), len(overall), len(_PRIOR)))
    for atom, usual in enumerate(overall):
        for row in range(len(effects)):
            design[row, atom, 1] = shares[row, atom, 0] - usual
            for k in range(1, len(_RATES)):
                share = (shares[row, atom, k] + _RATES[k] / 2 * usual) / (1 + _RATES[k] / 2)
                design[row, atom, k + 1] = math.log(share * (1 - usual) / ((1 - share) * usual))
            design[row, atom, 4], design[row, atom, 5] = effects[row, atom], min(max(sizes[row], -3), 3)
    return design


def _is_at_a_point(shares: Floats, points: int) -> Bools:
    """Whether the last value was a fixed point. To stay there is that point's own mass, and not that of "no change"."""
    return shares[:, :points, 0].sum(axis=1) > 0.5


@storable
@dataclass(frozen=True, eq=False)
class Occurrence:
    """logit pₖ = logit(overall shareₖ) + slopesₖ · (1, recent shares, effects, expected size).

    Each point mass is fitted on its own. If they add up to over 1, the less certain give way. That the sizes are
    modelled apart from their occurrence is the idea of Croston (1972). The first `points` masses are at fixed values.
    """

    overall: Floats
    slopes: Floats
    points: int

    @classmethod
    def of(
        cls, overall: Floats, points: int, shares: Floats, effects: Floats, sizes: Floats, outcomes: Ints
    ) -> "Occurrence":
        """From the regressors at some origins, and the number of the point mass that followed each."""
        design, slopes = _design(overall, shares, effects, sizes), np.tile(_PRIOR, (len(overall), 1))
        for atom, own in enumerate(slopes):
            rows = (atom < points) | ~_is_at_a_point(shares, points)
            columns, is_hit = design[rows, atom], outcomes[rows] == atom
            for _ in range(_NEWTON_STEPS):
                chances = expit(logit(overall[atom]) + columns @ own)
                information = columns.T * (chances * (1 - chances)) @ columns + np.diag(_PRECISION)
                step = np.linalg.solve(information, (is_hit - chances) @ columns - _PRECISION * (own - _PRIOR))
                own += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        return cls(overall, slopes, points)

    def probabilities(self, shares: Floats, effects: Floats, sizes: Floats) -> Floats:
        """(rows, atoms)."""
        design = _design(self.overall, shares, effects, sizes)
        logs = [design[:, atom] @ slopes + logit(self.overall[atom]) for atom, slopes in enumerate(self.slopes)]
        chances = expit(np.clip(logs, -12, 12))
        if 0 < self.points < len(chances):
            chances[-1] *= ~_is_at_a_point(shares, self.points)
        variances = chances * (1 - chances)
        excess = np.maximum(chances.sum(axis=0) - 1, 0)
        chances = np.maximum(chances - excess * variances / (variances.sum(axis=0) + 1e-300), 0)
        return (chances / np.maximum(chances.sum(axis=0) + 1e-6, 1)).T
