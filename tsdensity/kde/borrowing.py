"""Where few transitions lie in the kernel's window, a forecast borrows the nearest ones beyond it."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import Transitions

COUNT_SCALE = 3.0
"""The borrowed share falls by the factor e with each this many transitions in the window. So a lone transition keeps
28% of the weight, and ten keep 96%."""

_FULL_WINDOW = 21.0
"""A window with this many borrows nothing, and its forecast is the estimator as defined."""

_FEWEST_BORROWED = 30
"""A normal 90% interval from this many values covers 88%."""

FEWEST_AT_A_LEVEL = 3
"""No line moves a transition from another categorical level, so those are borrowed only if the own has fewer."""


def borrowed_share(counts: Floats) -> Floats:
    """For windows that hold Σ K((z − Zᵢ)/b)/K(0) transitions."""
    least = np.exp(-_FULL_WINDOW / COUNT_SCALE)
    return (np.exp(-np.minimum(counts, _FULL_WINDOW) / COUNT_SCALE) - least) / (1 - least)


def borrowed_count(transitions: int) -> int:
    return min(max(_FEWEST_BORROWED, int(2 * np.sqrt(transitions))), transitions)


def nearest_weights(logs: Floats, counts: Floats | None = None) -> Floats:
    """Equal weights on the nearest transitions, by each row's log closeness. The next fade in, so that none jumps.

    A column stands for `counts` transitions, or by default for one.
    """
    if counts is None:
        rank = borrowed_count(logs.shape[1])
        edge = np.partition(logs, -rank)[:, [-rank]]
        edge = np.maximum(edge, logs.min(axis=1, keepdims=True, where=np.isfinite(logs), initial=np.inf))
    else:
        order = np.argsort(-logs)
        last = (counts[order].cumsum(axis=1) < borrowed_count(int(counts.sum()))).sum(axis=1, keepdims=True)
        edge = np.take_along_axis(logs, np.take_along_axis(order, last, 1), 1)
    weights = np.clip(logs - edge + 1, 0, 1) * (1 if counts is None else counts)
    return weights / weights.sum(axis=1, keepdims=True)


def estimation_variance(past: Transitions, state: Floats) -> float:
    """That of the borrowed transitions' mean once a regression line has moved it to the state, over their variance."""
    is_used = past.continuous & ~np.isnan(state) & (np.ptp(past.z, axis=0) > 0)
    z = past.z[:, is_used]
    centre, scales = z.mean(axis=0), z.std(axis=0)
    standard, offset = (z - centre) / scales, (state[is_used] - centre) / scales
    leverage = offset @ np.linalg.pinv(standard.T @ standard, hermitian=True) @ offset if is_used.any() else 0
    return float(1 / borrowed_count(len(past)) + leverage)


def extrapolation_error(past: Transitions, state: Floats, slopes: Floats) -> Floats:
    """The standard deviation for not knowing that a line goes on beyond the past states: half its rise out there."""
    return np.nan_to_num(state - state.clip(past.z.min(axis=0), past.z.max(axis=0))) @ slopes / 2
