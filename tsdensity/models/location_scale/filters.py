"""A member's recursions for the mean and the volatility, their estimation, and their run over a series."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.models.effects.whitening import student_weights
from tsdensity.models.location_scale.adjusted import Adjusted, spliced
from tsdensity.models.location_scale.preparation import Preparation
from tsdensity.models.mean import Mean, MeanFilter, MeanSample
from tsdensity.models.volatility import ConstantVolatility, Volatility, VolatilityFilter

_WARM_UP, _WARM_UP_SHARE = 24, 0.1
"""This many innovations at the start, or this share of a short sample, come from filters that have yet to settle."""

_FEWEST_FOR_VOLATILITY = 5
"""With fewer innovations the scale is constant."""

_FEWEST_TO_REWEIGHT = 250
"""With fewer, the estimated volatility gives no better weights than the rough filter's."""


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

    def repeated(self, count: int) -> "FilterState":
        """For this many paths from each origin."""
        last, second, third = (values.repeat(count) for values in self.recent)
        others: list[Any] = [np.repeat(column, count, axis=0) for column in self[1:]]
        return FilterState((last, second, third), *others)


class Checkpoint(NamedTuple):
    """Both filters' states when they have taken in the rows before `row`."""

    row: int
    mean: Floats
    volatility: Floats


def _advanced(
    advance: Callable[[Floats, slice], Floats], state: Floats, settled: int, count: int
) -> tuple[Floats, Floats]:
    """A filter's outputs after each of `count` rows, and its state after the first `settled` of them."""
    state = state.copy("K")
    outputs = [advance(state, slice(settled))] if settled else []
    return np.concatenate([*outputs, advance(state.copy("K"), slice(settled, count))]), state


@storable
@dataclass(frozen=True, eq=False)
class Filters:
    """A preparation, and the recursions for the mean and the volatility. Innovations count from the row `warm_up`."""

    preparation: Preparation
    mean: MeanFilter
    volatility: VolatilityFilter
    warm_up: int

    def start(self) -> Checkpoint:
        return Checkpoint(0, self.mean.start(), self.volatility.start())

    def regressors(self, exog: Floats) -> Floats:
        """Rows of `exog` as the mean filter takes them."""
        return (self.preparation.exog.split(exog) if exog.size else exog)[:, None]

    def factors(self, calendar: Floats, exog: Floats) -> Floats:
        """What the next value's scale is multiplied by: the calendar's factor times that of each row of `exog`."""
        return calendar * self.preparation.exog_factor(exog, self.mean.exog_confidence) if exog.shape[1] else calendar

    def run(self, series: Adjusted, earlier: "FilterRun | None" = None) -> "FilterRun":
        """Over all rows of the series. Those that an `earlier` run has settled are taken from it."""
        settled = series.resumption(series.history).row
        start = self.start()
        if earlier:
            start = earlier.checkpoint(min(earlier.series.resumption(series.history).row, settled), self)
        first, count = start.row, len(series.values) - start.row
        values, exog = series.values[first:], self.regressors(series.exog[first:])
        draws, mean_state = _advanced(
            lambda state, rows: self.mean.advance(state, values[rows, None], exog[rows]),
            start.mean,
            settled - first,
            count,
        )

        def whole(name: str, later: Floats) -> Floats:
            return spliced(getattr(earlier, name, None), first, later)

        means = whole("mean", draws.mean(axis=1))
        draws -= means[first:, None]
        factors = whole("factor", self.factors(series.outlook.factor[first + 1 :], series.exog[first:]))
        errors = (
            values - np.append(means[first - 1] if first else np.nan, means[first:-1]) + series.reading.shocks[first:]
        )
        errors[~series.is_transition[first:]] = errors[: max(self.warm_up - first, 0)] = np.nan
        driving = errors / np.append(factors[first - 1] if first else 1, factors[first:-1])
        scales, volatility_state = _advanced(
            lambda state, rows: self.volatility.advance(state, driving[rows, None]),
            start.volatility,
            settled - first,
            count,
        )
        return FilterRun(
            series=series,
            mean=means,
            mean_sd=whole("mean_sd", np.sqrt(np.vecdot(draws, draws) / draws.shape[1])),
            factor=factors,
            scale=whole("scale", scales[:, 0] * factors[first:]),
            innovations=whole("innovations", errors),
            driving=whole("driving", driving),
            resumed=start,
            settled=Checkpoint(settled, mean_state, volatility_state),
        )


@dataclass(frozen=True, eq=False)
class FilterRun:
    """The filters' outputs for each row t of `series`.

    Attributes:
        mean, mean_sd: The mean of the value at t + 1, and that mean's standard deviation over the parameters' draws.
        factor, scale: What the calendar and the regressors multiply that value's scale by, and the whole scale.
        innovations: The value at t less its mean; NaN where it ends no transition.
        driving: The innovations without their factors, as the volatility filter takes them.
        resumed, settled: Where this run began, and where the next can begin.
    """

    series: Adjusted
    mean: Floats
    mean_sd: Floats
    factor: Floats
    scale: Floats
    innovations: Floats
    driving: Floats
    resumed: Checkpoint
    settled: Checkpoint

    def checkpoint(self, row: int, filters: Filters) -> Checkpoint:
        """The latest at or before a row."""
        return next((each for each in (self.settled, self.resumed) if each.row <= row), None) or filters.start()

    def at(self, rows: Ints) -> FilterState:
        series, innovations = self.series, self.innovations[rows]
        last, second, third = (series.values.take(rows - lag, mode="clip") for lag in range(3))
        effect = series.outlook.effect[rows + 1]
        return FilterState(
            recent=(last, second, third),
            residual=np.where(np.isnan(innovations), 0, innovations) / self.scale.take(rows - 1, mode="clip"),
            in_atom=series.atoms[rows] >= 0,
            mean=self.mean[rows],
            scale=self.scale[rows],
            effect=effect,
            effect_change=effect - series.outlook.effect[rows],
            exog=series.preparation.exog.standardised(series.exog[rows]),
        )

    def origins(self, first: int = 0) -> Ints:
        """The rows from `first` on whose next value has an innovation."""
        return first + np.flatnonzero(~np.isnan(self.innovations[first + 1 :]))


def estimate_filters(
    series: Adjusted, sample: MeanSample, mean: Mean, volatility: Volatility
) -> tuple[Filters, FilterRun]:
    """The mean and then the volatility; and where that is worth it, both again with the first volatility's weights."""
    preparation = series.preparation
    counted = np.flatnonzero(sample.precisions)
    warm_up = int(counted[min(_WARM_UP, int(_WARM_UP_SHARE * len(counted)))])
    rounding = preparation.rounding / preparation.transform.slope(series.history.values[preparation.first :])
    for is_last in (False, True) if mean.reweighted and len(counted) >= _FEWEST_TO_REWEIGHT else (True,):
        filters = Filters(preparation, mean.estimate(sample), ConstantVolatility(), warm_up)
        run = filters.run(series)
        is_scored = ~np.isnan(run.driving)
        if volatility == ConstantVolatility() or np.count_nonzero(is_scored) < _FEWEST_FOR_VOLATILITY:
            break
        filters = replace(filters, volatility=volatility.estimate(run.driving, is_scored, rounding))
        run = _rescaled(run, filters)
        if not is_last:
            scale = np.append(np.nan, run.scale[:-1])
            residuals = run.innovations / scale
            precisions = np.where(sample.precisions > 0, 1 / scale**2, 0)
            robust = student_weights(
                np.nan_to_num(residuals / (np.sqrt(np.pi / 2) * np.nanmean(np.abs(residuals)) + 1e-300))
            )
            sample = replace(sample, precisions=precisions, weights=precisions * robust)
    return filters, run


def _rescaled(run: FilterRun, filters: Filters) -> FilterRun:
    """A run from the start, under another volatility filter."""
    start, advance = filters.start(), filters.volatility.advance
    scales, state = _advanced(
        lambda state, rows: advance(state, run.driving[rows, None]), start.volatility, run.settled.row, len(run.mean)
    )
    return replace(run, scale=scales[:, 0] * run.factor, resumed=start, settled=run.settled._replace(volatility=state))
