"""The probability that the next value is in each point mass, by logistic regression on how often it has been."""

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

_NEWTON_STEPS, _LONGEST_STEP, _CONVERGED = 12, 3.0, 1e-5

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


def _columns(usual: float, shares: Floats, effects: Floats, sizes: Floats) -> Floats:
    """(regressors, rows) for one point mass. Each share is steadied by half a value at the `usual` share."""
    table = np.array([np.ones(len(sizes)), *shares.T, effects, sizes.clip(-3, 3)])
    table[1] -= usual
    halves = _RATES[1:, None] / 2
    steadied = table[2:4] + halves * usual
    table[2:4] = np.log(steadied / (1 + halves - steadied) * ((1 - usual) / usual))
    return table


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
        slopes = np.tile(_PRIOR, (len(overall), 1))
        for atom, own in enumerate(slopes):
            rows = (atom < points) | ~_is_at_a_point(shares, points)
            columns = _columns(overall[atom], shares[:, atom], effects[:, atom], sizes).T[rows]
            is_hit = outcomes[rows] == atom
            for _ in range(_NEWTON_STEPS):
                chances = expit(logit(overall[atom]) + columns @ own)
                information = columns.T * (chances * (1 - chances)) @ columns + np.diag(_PRECISION)
                step = np.linalg.solve(information, (is_hit - chances) @ columns - _PRECISION * (own - _PRIOR))
                own += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
                if np.abs(step).max() < _CONVERGED:
                    break
        return cls(overall, slopes, points)

    def probabilities(self, shares: Floats, effects: Floats, sizes: Floats) -> Floats:
        """(rows, atoms)."""
        logs = [
            sum(slopes[:, None] * _columns(usual, shares[:, atom], effects[:, atom], sizes), logit(usual))
            for atom, (usual, slopes) in enumerate(zip(self.overall, self.slopes, strict=True))
        ]
        chances = 1 / (1 + np.exp(-np.clip(logs, -12, 12)))
        if len(chances) == 1:
            return chances.T
        if 0 < self.points < len(chances):
            chances[-1] *= ~_is_at_a_point(shares, self.points)
        variances = chances * (1 - chances)
        excess = np.maximum(chances.sum(axis=0) - 1, 0)
        chances = np.maximum(chances - excess * variances / (variances.sum(axis=0) + 1e-300), 0)
        return (chances / np.maximum(chances.sum(axis=0) + 1e-6, 1)).T
