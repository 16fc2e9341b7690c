"""Minimising a criterion over bandwidths, of which those of the state may be infinite."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import optimize

from tsdensity._util.arrays import Floats

Criterion: TypeAlias = Callable[[Floats], tuple[float, Floats | None]]

WIDEST = 1e6
"""A state variable with this bandwidth, in standard units, has no influence."""
NO_INFLUENCE = 10
"""From this one on it is reported as having none."""
_DIFFERENCE = 1e-5


class Optimum(NamedTuple):
    bandwidths: Floats
    value: float
    converged: bool


def _position(bandwidths: Floats, outputs: int) -> Floats:
    # Like −log b for a narrow kernel and like 1/b² for a wide one, so that b = ∞ is an ordinary boundary.
    return np.append(np.log(bandwidths[:outputs]), np.log1p(bandwidths[outputs:] ** -2.0) / 2)


def _bandwidths(position: Floats, outputs: int) -> Floats:
    return np.append(np.exp(position[:outputs]), np.expm1(2 * position[outputs:]) ** -0.5)


def best_of(criterion: Criterion, candidates: Sequence[Floats]) -> Floats:
    return min(candidates, key=lambda bandwidths: criterion(bandwidths)[0])


def minimise(
    criterion: Criterion,
    start: Floats,
    floor: Floats,
    count: int,
    tolerance: float = 1e-3,
    outputs: int = 1,
    least_gain: float | None = None,
) -> Optimum:
    """A local minimum of a criterion that averages `count` losses. The first `outputs` bandwidths are the values'."""
    # Near its minimum the criterion's curvature falls about as count^(−2/3); this keeps steps and tolerances apt.
    unit = count ** (2 / 3) / 4

    def objective(position: Floats) -> tuple[float, Floats]:
        bandwidths = _bandwidths(position, outputs)
        value, slopes = criterion(bandwidths)
        if slopes is None:
            nearby = [
                criterion(_bandwidths(position + step, outputs))[0] for step in _DIFFERENCE * np.eye(len(position))
            ]
            return unit * value, unit * (np.array(nearby) - value) / _DIFFERENCE
        return unit * value, unit * slopes * np.append(np.ones(outputs), -1 - bandwidths[outputs:] ** 2)

    limits = np.sort([_position(floor, outputs), _position(np.full(len(floor), WIDEST), outputs)], axis=0)
    found = optimize.minimize(
        objective,
        np.clip(_position(start, outputs), *limits),
        jac=True,
        method="L-BFGS-B",
        bounds=limits.T,
        options={"gtol": tolerance, "ftol": least_gain or tolerance**2 / 1000, "maxfun": 80, "maxls": 8},
    )
    # The line search also gives up at a kink, or where rounding hides the last gain; a small slope tells those apart.
    slope = np.abs(np.clip(found.x - found.jac, *limits) - found.x).max()
    converged = bool(found.success or slope < 0.05)
    return Optimum(_bandwidths(found.x, outputs), found.fun / unit, converged)
