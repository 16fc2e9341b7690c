"""A member's filters, run over a history."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.memo import shared
from tsdensity.models.effects.whitening import student_weights
from tsdensity.models.mean import Mean, MeanFilter
from tsdensity.models.members.preparation import Adjusted, Preparation, adjusted
from tsdensity.models.members.preparing import WEIGHT_OF_AN_ATOM, Setting, prepare
from tsdensity.models.members.states import FilterState
from tsdensity.models.volatility import ConstantVolatility, Volatility, VolatilityFilter
from tsdensity.series.history import History

_WARM_UP, _WARM_UP_SHARE = 24, 0.1
"""The first so many innovations, or this share of a short sample, come from filters that have yet to settle."""

_FEWEST_FOR_VOLATILITY = 5
"""With fewer innovations the scale is constant."""


class MeanOutput(NamedTuple):
    """Row t: the mean of the next value, the s.d. of that mean over the draws, and the value's own innovation."""

    mean: Floats
    mean_sd: Floats
    innovations: Floats


@dataclass(frozen=True, eq=False)
class Filters:
    """A preparation, and the recursions for the mean and the volatility. Innovations count from the row `warm_up`."""

    preparation: Preparation
    mean: MeanFilter
    volatility: VolatilityFilter
    warm_up: int

    def exog_of(self, series: Adjusted) -> Floats:
        return (self.preparation.exog.split(series.exog) if series.exog.size else series.exog)[:, None]

    def factors(self, series: Adjusted) -> Floats:
        """Row t: what the calendar and the regressors multiply the next value's scale by."""
        factors = series.outlook.factor[1:]
        return (
            factors * self.preparation.exog_factor(series.exog, self.mean.exog_confidence)
            if series.exog.shape[1]
            else factors
        )

    def run_mean(self, series: Adjusted) -> MeanOutput:
        means = self.mean.advance(self.mean.start(), series.values[:, None], self.exog_of(series))
        mean = means @ np.full(means.shape[1], 1 / means.shape[1])
        means -= mean[:, None]
        errors = series.values - np.append(np.nan, mean[:-1]) + series.reading.shocks
        innovations = np.where(series.is_transition, errors, np.nan)
        innovations[: self.warm_up] = np.nan
        return MeanOutput(mean, np.sqrt(np.vecdot(means, means) / means.shape[1]), innovations)

    def driving(self, series: Adjusted, innovations: Floats) -> Floats:
        """The innovations without their factors, as the volatility takes them. A point mass says nothing of size."""
        return np.where(series.in_atom, np.nan, innovations) / np.append(1, self.factors(series)[:-1])


@dataclass(frozen=True, eq=False)
class FilterOutput:
    """A run over the rows of `series`. Row t of `mean`, `mean_sd` and `scale` is for the value at t + 1."""

    series: Adjusted
    mean: Floats
    mean_sd: Floats
    innovations: Floats
    scale: Floats
    exog: Floats

    @cached_property
    def _residuals(self) -> Floats:
        return np.where(np.isnan(self.innovations), 0, self.innovations) / np.append(self.scale[0], self.scale[:-1])

    def at(self, rows: Ints) -> FilterState:
        last, second, third = (self.series.values.take(rows - lag, mode="clip") for lag in range(3))
        residual = self._residuals[rows]
        in_atom = self.series.in_atom[rows]
        effect = self.series.outlook.effect[rows + 1]
        change = effect - self.series.outlook.effect[rows]
        return FilterState(
            (last, second, third), residual, in_atom, self.mean[rows], self.scale[rows], effect, change, self.exog[rows]
        )

    @cached_property
    def origins(self) -> Ints:
        """The rows whose next value has an innovation."""
        return np.flatnonzero(~np.isnan(self.innovations[1:]))


@shared
def run(history: History, filters: Filters, stop: int) -> FilterOutput:
    """Over the rows before `stop`."""
    series = adjusted(history, filters.preparation, stop)
    return _with_scale(filters, series, filters.run_mean(series))


def _with_scale(filters: Filters, series: Adjusted, output: MeanOutput) -> FilterOutput:
    driving = filters.driving(series, output.innovations)[:, None]
    scale = filters.volatility.advance(filters.volatility.start(), driving)[:, 0] * filters.factors(series)
    return FilterOutput(series, *output, scale, filters.preparation.exog.standardised(series.exog))


@shared
def estimate_filters(history: History, setting: Setting, mean: Mean, volatility: Volatility) -> Filters:
    """The mean and then the volatility; and where that is worth it, both again with the first volatility's weights."""
    preparation, sample = prepare(history, setting)
    series = adjusted(history, preparation, len(history))
    counted = np.flatnonzero(sample.precisions)
    warm_up = int(counted[min(_WARM_UP, int(_WARM_UP_SHARE * len(counted)))]) if not preparation.support.atom else 1
    rounding = preparation.rounding / preparation.transform.slope(history.values[preparation.first :])
    for is_last in (False, True) if mean.reweighted else (True,):
        filters = Filters(preparation, mean.estimate(sample), ConstantVolatility(), warm_up)
        if volatility == ConstantVolatility():
            break
        output = filters.run_mean(series)
        driving = filters.driving(series, output.innovations)
        if np.count_nonzero(~np.isnan(driving)) < _FEWEST_FOR_VOLATILITY:
            break
        filters = replace(filters, volatility=volatility.estimate(driving, ~np.isnan(driving), rounding))
        if not is_last:
            scale = np.append(np.nan, _with_scale(filters, series, output).scale[:-1])
            residuals = output.innovations / scale
            precisions = np.where(sample.precisions > 0, np.where(series.in_atom, WEIGHT_OF_AN_ATOM, 1) / scale**2, 0)
            robust = student_weights(
                np.nan_to_num(residuals / (np.sqrt(np.pi / 2) * np.nanmean(np.abs(residuals)) + 1e-300))
            )
            sample = replace(sample, precisions=precisions, weights=precisions * robust)
    return filters
