"""Which lags make a study's state, and at which points it looks."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError
from tsdensity.kde.transitions import lagged, robust_scale
from tsdensity.models.base import Model
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.targets import BY_LEVEL
from tsdensity.theory.truth import Truth

MAX_POINTS = 2_000
_TYPICAL = 9
"""How many states stand for the stationary law."""
_TAIL_LEVELS = [0.05, 0.1, 0.95]


def as_points(points: Sequence[Any], target: str) -> Floats:
    """A row of y, or the level, and then the state for each of a user's points."""
    try:
        is_bare = target == "mean" and all(map(np.isscalar, points))
        table = check_numbers("points", [np.hstack((0, point) if is_bare else point) for point in points])
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or table.shape[1] < 2 or not np.isfinite(table).all():
        raise InputError("points must be a list of finite pairs (y, z), such as [(0, 0)]. Several lags make z a list.")
    if len(table) > MAX_POINTS or len(np.unique(table, axis=0)) < len(table):
        raise InputError(f"points must be distinct, and at most {MAX_POINTS:,}. Leave some out.")
    if target in BY_LEVEL:
        check_probability("The level in a point (level, z)", table[:, 0])
    return table


def memory_of(model: Model, process: object) -> int | None:
    """How many of the latest values both enter a model's forecast and matter to the process. None if neither says."""
    limits = [limit for limit in (getattr(model, "lags", None), getattr(process, "order", None)) if type(limit) is int]
    return min(limits, default=None)


def lags_of(models: Collection[Any], process: object, given: int | None) -> tuple[int, ...]:
    """The lags that make a state, where the points have `given`.

    They are the kernel models' own if those agree. Otherwise they are enough of the latest for every model, so that
    none is scored against a truth that knows less than it does.
    """
    kernels = {model.lag_list for model in models if isinstance(model, TransitionDensity)}
    others = [model for model in models if not isinstance(model, TransitionDensity)]
    if len(kernels) == 1 and not any(isinstance(model, Model) for model in others):
        (lags,) = kernels
        if given not in (None, len(lags)):
            raise InputError(f"The model has {len(lags)} lag(s) but each z has {given}. Give a value for each lag.")
        return lags
    needs = [memory_of(model, process) or 1 for model in others if isinstance(model, Model) or given is None]
    return tuple(range(1, max([given or 1, *needs, *map(max, kernels)]) + 1))


def _past(truth: Truth) -> Floats:
    return lagged(truth.path, truth.lags)[max(truth.lags) :]


def _rounded(values: Floats, truth: Truth) -> Floats:
    return np.round(values, -int(np.floor(np.log10(min(truth.scale, robust_scale(truth.pilot)) / 3)))) + 0.0


def completed(points: Floats, truth: Truth) -> Floats:
    """Points that lack the older lags, with what the newer ones predict of them by least squares."""
    given, past = points.shape[1] - 1, _past(truth)
    centre = past.mean(axis=0)
    slopes = np.linalg.lstsq((past - centre)[:, :given], (past - centre)[:, given:])[0]
    return np.hstack([points, _rounded(centre[given:] + (points[:, 1:] - centre[:given]) @ slopes, truth)])


def default_points(truth: Truth, target: str) -> Floats:
    """Three values at the median state, and the conditional median at a lower and a higher state. All are rounded.

    With several lags a state holds that quantile of each, unless the process keeps away from such states.
    """
    past, shares = _past(truth), [0.5, 0.16, 0.84]
    states, scale = np.quantile(past, shares, axis=0), robust_scale(truth.pilot)
    distances = np.abs(past - states[:, None]).max(axis=2)
    is_visited = np.quantile(distances, 0.2 ** past.shape[1] / 4, axis=1) < scale / 3
    states = _rounded(np.where(is_visited[:, None], states, _along(past, shares)), truth)
    points = []
    for z, levels in zip(states, (shares, shares[:1], shares[:1]), strict=True):
        values = levels if target in BY_LEVEL else _rounded(truth.section(z).quantile(levels), truth)
        values = {"mean": [0.0], "shortfall": _TAIL_LEVELS[: len(levels)]}.get(target, values)
        points += [(y, *z) for y in values]
    return np.array(list(dict.fromkeys(points)))


def _along(past: Floats, shares: Sequence[float] | Floats) -> Floats:
    """The past states whose first lag lies at some of its quantiles."""
    return past[np.argsort(past[:, 0])[(np.asarray(shares) * len(past)).astype(int)]]


def typical_states(truth: Truth) -> Floats:
    """States that each stand for an equal share of the stationary law."""
    return _along(_past(truth), (np.arange(_TYPICAL) + 0.5) / _TYPICAL)
