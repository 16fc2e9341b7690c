"""`AutoDensity`, its members, and pools of one's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias, cast

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_LAGS, check_count, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds, BoundsLike, plain_bounds
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.base import Model
from tsdensity.models.filters.seasons import MOST_SEASONS
from tsdensity.models.pool.estimation import Recipe, count_transitions, estimate_pool
from tsdensity.models.pool.fit import PoolFit
from tsdensity.models.pool.states import KINDS
from tsdensity.series.history import History

Seasons: TypeAlias = Literal["auto"] | float | Sequence[float] | None

_MAX_ORDER = 24
_SHORT = 40
_WANDERING = 0.3
"""Where changes are this small beside the level's spread, a member that cannot extrapolate is of no use."""

_LOG_WORTHY = 1.5
"""Below this ratio of the largest value to the smallest, the log scale is nearly the plain one."""


def _periods(seasons: Seasons) -> tuple[float, ...] | None:
    if isinstance(seasons, str) and seasons == "auto":
        return None
    periods = np.unique(check_numbers("seasons, if not 'auto',", () if seasons is None else seasons))
    if len(periods) > MOST_SEASONS or not ((periods >= 2) & np.isfinite(periods)).all():
        raise InputError(f"seasons must be 'auto', None, or one or two periods of at least 2 steps, not {seasons!r}.")
    return tuple(periods.tolist())


def _kinds(history: History) -> list[str]:
    if count_transitions(history) < _SHORT:
        return ["sheared"]
    values = history.values[~np.isnan(history.values)]
    wanders = robust_scale(np.diff(values)) < _WANDERING * robust_scale(values)
    return ["filtered", "sheared"] if wanders else list(KINDS)


@dataclass(frozen=True, kw_only=True)
class _PoolModel(Model):
    seasons: Seasons = "auto"
    bounds: BoundsLike = None

    def __post_init__(self) -> None:
        if (periods := _periods(self.seasons)) is not None:
            object.__setattr__(self, "seasons", periods)
        object.__setattr__(self, "bounds", plain_bounds(self.bounds))

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> PoolFit:
        """Estimate the model. The arguments are those of `Model.fit`."""
        return cast(PoolFit, super().fit(x, exog, freq, known_exog))

    def _estimate(self, history: History, recipes: Sequence[Recipe], shares: Floats | None = None) -> PoolFit:
        periods, lowest = _periods(self.seasons), np.nanmin(history.values)
        if periods and len(history) < 1.5 * periods[-1]:
            raise InputError(
                f"The series is too short for a season of {periods[-1]:g} steps: it has {len(history)} and needs one "
                "and a half seasons. Give a longer series, or leave that season out."
            )
        if lowest < 0 and any(recipe.log for recipe in recipes):
            raise InputError(f"log=True is for a series that is never negative, but this one reaches {lowest:g}.")
        return estimate_pool(type(self).__name__, history, recipes, periods, Bounds.parse(self.bounds), shares)


@dataclass(frozen=True, kw_only=True)
class AutoDensity(_PoolModel):
    """The default forecaster: a pool of filtered, sheared and plain kernel estimates, weighted by cross-validation.

    A series that is never negative gets each of them on a log scale too. A wandering series gets no plain member,
    and one of under 40 transitions only sheared ones.

    Args:
        seasons: "auto" takes up to two periods from the calendar or, if it has none, from the data. Or give them in
            steps, as in `12` or `[48, 336]`, or None for no season.
        bounds: The least and greatest possible value, such as `(0, None)`.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = AutoDensity().fit(tsd.datasets.load("elnino"))
        >>> fit.seasons, len(fit.forecast(3))
        ((12,), 3)
    """

    def _fit(self, history: History) -> PoolFit:
        lowest, highest = np.nanmin(history.values), np.nanmax(history.values)
        scales = (False, True) if lowest >= 0 and highest > _LOG_WORTHY * lowest else (False,)
        return self._estimate(history, [Recipe(kind, log, _MAX_ORDER) for log in scales for kind in _kinds(history)])


@dataclass(frozen=True, kw_only=True)
class _Member(_PoolModel):
    kind: ClassVar[str]
    log: bool = False
    max_order: int = _MAX_ORDER

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("max_order", self.max_order, MAX_LAGS)

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.kind, bool(self.log), self.max_order)

    def _fit(self, history: History) -> PoolFit:
        return self._estimate(history, [self.recipe])


class FilteredDensity(_Member):
    """Next value = location + scale × residual, with a kernel estimate of the residual's density.

    Its state is the last residual, the volatility, the predicted change and the level. It is the member for returns.

    Args:
        log: Work on a log scale; for a series that is never negative.
        max_order: The longest autoregression that the location may use.
        seasons: As for `AutoDensity`.
        bounds: As for `AutoDensity`.
    """

    kind = "filtered"


class ShearedDensity(_Member):
    """Next value = location + residual, given two lags, two changes and the predicted change.

    The arguments are those of `FilteredDensity`.
    """

    kind = "sheared"


class PlainDensity(_Member):
    """The next value itself, given three lags, the last change and a linear prediction. It never extrapolates.

    The arguments are those of `FilteredDensity`.
    """

    kind = "plain"


@dataclass(frozen=True)
class Pool(_PoolModel):
    """A linear pool of `FilteredDensity`, `ShearedDensity` and `PlainDensity` models.

    Args:
        members: The models. Seasons and bounds are common to all, so they are given to the pool.
        weights: One for each member; by default they come from cross-validation.
        seasons: As for `AutoDensity`.
        bounds: As for `AutoDensity`.

    Examples:
        >>> import tsdensity as tsd
        >>> model = Pool([FilteredDensity(), PlainDensity(log=True)], weights=[3, 1])
        >>> model.fit(tsd.datasets.load("sunspots")).weights.to_dict()
        {'filtered': 0.75, 'plain (log)': 0.25}
    """

    members: Sequence[_Member] = field()
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        members = tuple(self.members) if isinstance(self.members, Sequence) else ()
        if not members or not all(isinstance(member, _Member) for member in members):
            raise InputError("members must be a list of FilteredDensity, ShearedDensity and PlainDensity models.")
        if any(m.seasons not in ("auto", self.seasons) or m.bounds not in (None, self.bounds) for m in members):
            raise InputError("The members of a pool share their seasons and bounds. Give those to the Pool.")
        object.__setattr__(self, "members", members)
        if self.weights is not None:
            weights = check_numbers("weights", self.weights)
            if weights.shape != (len(members),) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
                raise InputError(f"weights must be {len(members)} numbers, none negative and not all zero.")
            object.__setattr__(self, "weights", tuple((weights / weights.sum()).tolist()))

    def _fit(self, history: History) -> PoolFit:
        shares = None if self.weights is None else np.array(self.weights)
        return self._estimate(history, [member.recipe for member in self.members], shares)
