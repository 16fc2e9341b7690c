"""What the filters know at an origin, and the variables of it on which a residual's density can depend."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats


class FilterState(NamedTuple):
    """At each of several origins, or on each of several paths, on the member's scale.

    Attributes:
        recent: The last three values, newest first.
        residual: The last innovation over its scale.
        in_atom: Whether the last value was in the point mass.
        mean, scale, effect, effect_change: Those of the next value.
        exog: The standardised regressors, a column each.
    """

    recent: tuple[Floats, Floats, Floats]
    residual: Floats
    in_atom: Bools
    mean: Floats
    scale: Floats
    effect: Floats
    effect_change: Floats
    exog: Floats


VARIABLES: dict[str, Callable[[FilterState], Floats]] = {
    "lag 1": lambda now: now.recent[0],
    "lag 2": lambda now: now.recent[1],
    "lag 3": lambda now: now.recent[2],
    "last change": lambda now: now.recent[0] - now.recent[1],
    "change before": lambda now: now.recent[1] - now.recent[2],
    "last residual": lambda now: now.residual,
    "volatility": lambda now: np.log(now.scale),
    "prediction": lambda now: now.mean,
    "predicted change": lambda now: (now.mean - now.recent[0]) / now.scale,
    "season": lambda now: now.effect,
    "seasonal change": lambda now: now.effect_change,
    "point mass": lambda now: 1.0 * now.in_atom,
}

_KNEE = 3
"""Standardised states are compressed beyond about this, so that an extreme one keeps some neighbours."""


def raw_states(variables: Sequence[str | int], now: FilterState) -> Floats:
    """(variables, origins). A number stands for that column of the regressors."""
    table = np.empty((len(variables), len(now.mean)))
    for row, name in zip(table, variables, strict=True):
        row[:] = VARIABLES[name](now) if isinstance(name, str) else now.exog[:, name]
    return table


def compressed(standardised: Floats) -> Floats:
    return _KNEE * np.arcsinh(np.where(np.isnan(standardised), 0, standardised) / _KNEE)
