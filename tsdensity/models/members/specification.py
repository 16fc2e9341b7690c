"""What `AutoDensity`, its members and `Pool` can all be told about a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, cast

import numpy as np

from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds, BoundsLike, plain_bounds
from tsdensity.models.base import Model
from tsdensity.models.effects.seasons import LEAST_CYCLES, MOST_SEASONS
from tsdensity.models.estimated import EstimatedFit
from tsdensity.models.members.preparing import Setting
from tsdensity.series.history import History
from tsdensity.series.holidays import plain_holidays

Seasons: TypeAlias = Literal["auto"] | float | Sequence[float] | None


def _periods(seasons: Seasons) -> tuple[float, ...] | None:
    if isinstance(seasons, str) and seasons == "auto":
        return None
    periods = np.unique(check_numbers("seasons, if not 'auto',", () if seasons is None else seasons))
    if len(periods) > MOST_SEASONS or not ((periods >= 2) & np.isfinite(periods)).all():
        raise InputError(f"seasons must be 'auto', None, or one or two periods of at least 2 steps, not {seasons!r}.")
    return tuple(periods.tolist())


@dataclass(frozen=True, kw_only=True)
class Specification(Model):
    """A model that takes seasons, bounds and holidays."""

    takes_known_exog: ClassVar[bool] = True
    seasons: Seasons = "auto"
    bounds: BoundsLike = None
    holidays: Any = None

    def __post_init__(self) -> None:
        if (periods := _periods(self.seasons)) is not None:
            object.__setattr__(self, "seasons", periods)
        object.__setattr__(self, "bounds", plain_bounds(self.bounds))
        object.__setattr__(self, "holidays", plain_holidays(self.holidays) or None)

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> EstimatedFit:
        """Estimate the model. The arguments are those of `Model.fit`."""
        return cast(EstimatedFit, super().fit(x, exog, freq, known_exog))

    def _setting(self, history: History, log: bool) -> Setting:
        periods = _periods(self.seasons)
        lowest = np.nanmin(history.values)
        if periods and len(history) < LEAST_CYCLES * periods[-1]:
            raise InputError(
                f"The series is too short for a season of {periods[-1]:g} steps: it has {len(history)} and needs one "
                "and a half seasons. Give a longer series, or leave that season out."
            )
        if log and lowest < 0 <= np.nanmax(history.values):
            raise InputError(f"log=True is for a series that is never negative, but this one reaches {lowest:g}.")
        return Setting(log, periods, Bounds.parse(self.bounds), self.holidays or ())
