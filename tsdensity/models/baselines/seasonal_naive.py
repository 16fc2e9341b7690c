"""`SeasonalNaive`: the next value is that of one season earlier."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.models.base import Model
from tsdensity.models.baselines.common import SCALE_FLOOR, GaussianFit, observed_values
from tsdensity.series.history import History


@dataclass(frozen=True)
class SeasonalNaive(Model):
    """xₜ = xₜ₋ₘ + sεₜ with standard normal εₜ (Hyndman and Athanasopoulos, 2021, chapter 5).

    s is the root mean square of the changes over m steps. Where the value of a season ago is missing, the one before
    stands for it, with the variance of that many more changes.

    Args:
        period: m, in steps; 1 gives the random walk. By default it is that one of the calendar's periods over which
            the series changes least, among those that it spans twice, or 1 if there is none.

    Examples:
        >>> SeasonalNaive(2).fit([10, 20, 11, 21]).forecast(3).to_frame()[["mean", "std"]].round(2).to_numpy().tolist()
        [[11.0, 1.0], [21.0, 1.0], [11.0, 1.41]]
    """

    period: int | None = None

    def __post_init__(self) -> None:
        if self.period is not None:
            check_count("period", self.period, MAX_ROWS)

    def _fit(self, history: History) -> "SeasonalNaiveFit":
        floor, values = SCALE_FLOOR * observed_values(self, history).std(), history.values
        periods = whole_periods(history) or [1] if self.period is None else [self.period]
        scales = {period: np.sqrt(np.mean(steps**2)) for period in periods if len(steps := changes(values, period))}
        if not scales:
            raise InputError(
                f"The series is too short: no two of its values lie {periods[0]:,} step(s) apart. Give a longer "
                "series, or a shorter period."
            )
        period = min(scales, key=scales.__getitem__)
        return SeasonalNaiveFit(history, period, float(max(scales[period], floor)))


def whole_periods(history: History) -> list[int]:
    """The calendar's periods in whole steps, of those that the series spans twice."""
    return [round(period) for period in history.calendar.seasons if 2 * round(period) <= len(history)]


def changes(values: Floats, steps: int) -> Floats:
    """The differences over this many steps, where both ends are observed."""
    differences = values[steps:] - values[:-steps]
    return differences[~np.isnan(differences)]


@dataclass(frozen=True, eq=False, repr=False)
class SeasonalNaiveFit(GaussianFit):
    """m and s."""

    period: int
    scale: float

    @cached_property
    def _latest(self) -> tuple[Floats, Floats]:
        """For each row, the last value seen at its place in the season, and how many seasons earlier that was.

        At a place that has never been seen, the last value of any place stands in.
        """
        values, rows = self.history.to_series().reset_index(drop=True), np.arange(len(self.history))
        seen = pd.DataFrame({"value": values, "row": values * 0 + rows}).groupby(rows % self.period).ffill()
        ages = (rows - seen["row"].fillna(pd.Series(rows % self.period - self.period))) / self.period
        return seen["value"].fillna(values.ffill()).to_numpy(), ages.to_numpy()

    def _moments(self, origins: Ints, horizon: int, cumulative: bool) -> tuple[Floats, Floats]:
        seasons, places = np.divmod(np.arange(horizon), self.period)
        rows = np.maximum(origins[:, None] + 1 - self.period + places, 0)
        means, ages = (table[rows] for table in self._latest)
        if not cumulative:
            return means, self.scale * np.sqrt(ages + seasons + 1)
        # A sum that holds a place k times has the variance ages·k² + 1² + … + k² from it.
        variances = np.cumsum(ages * (2 * seasons + 1) + (seasons + 1) ** 2, axis=1)
        return means.cumsum(axis=1), self.scale * np.sqrt(variances)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        season = deque[Floats]()
        for value, age in zip(*(table[-self.period :] for table in self._latest), strict=True):
            season.append(rng.normal(value, self.scale * np.sqrt(age + 1), paths))
            yield season[-1]
        while True:
            season.append(rng.normal(season.popleft(), self.scale))
            yield season[-1]

    def summary(self) -> Summary:
        """The period and the errors' standard deviation."""
        return self._summary("Seasonal naive", {"Period": f"{self.period:,}", "Error s.d.": f"{self.scale:.6g}"})
