"""From a filter's run to standardised residuals and their kernel estimate, and back."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.quantile_table import MASSES, QuantileTable
from tsdensity.kde.residuals import ResidualKDE, select_residual_kde
from tsdensity.kde.residuals.density import MOST_TRANSITIONS
from tsdensity.kde.transitions import Transitions, robust_scale
from tsdensity.models.members.filtering import FilterOutput, Filters
from tsdensity.models.members.states import FilterState, compressed, raw_states

_VARIANCE_RESTORED = 0.8
"""The share of the variance added by the kernels that is taken back. The rest stands for the scale's own error."""

_TINY = 1e-7
"""The least size of innovations, in units of the series' spread. It matters only for an exactly predictable series."""

_COINCIDENCE = 0.5
"""An exact pattern in few values may be chance. The least size is that of the changes, times this for each value."""

_WILD = 15
"""Residuals count up to this many robust standard deviations in a mean or a variance."""


class Conditioning(NamedTuple):
    """The state's variables, and whether the filter's mean is taken off the next value."""

    variables: tuple[str, ...]
    centred: bool = True


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """The next value is anchor + scale × (centre + unit × u), where u has the density `kde` given the state.

    Attributes:
        variables: The state's variables that have influence, with their `state_centres` and `state_scales`.
        raw_centre, raw_unit: What standardises a past residual.
        optimism: What residuals before the row `fitted_until` are multiplied by, since the filters have seen them.
        deviation: The standard deviation of an innovation over its scale.
        firmness: How surely zero is a floor: one less the chance that forecasts without it would never have passed it.
    """

    centred: bool
    variables: tuple[str | int, ...]
    state_centres: Floats
    state_scales: Floats
    raw_centre: float
    raw_unit: float
    optimism: float
    fitted_until: int
    kde: ResidualKDE
    centre: float
    unit: float
    deviation: float
    firmness: float

    def states(self, now: FilterState) -> Floats:
        """(variables, origins)."""
        return compressed((raw_states(self.variables, now) - self.state_centres[:, None]) / self.state_scales[:, None])

    def errors(self, output: FilterOutput, origins: Ints) -> Floats:
        """NaN for a value in the point mass."""
        errors = (output.innovations[origins + 1] + (not self.centred) * output.mean[origins]) / output.scale[origins]
        errors = errors * np.where(origins + 1 < self.fitted_until, self.optimism, 1)
        return np.where(output.series.in_atom[origins + 1], np.nan, errors)

    def transitions(self, output: FilterOutput, earliest: int) -> Transitions:
        """Those on which a forecast from the row `earliest` or later can draw."""
        origins = output.origins
        origins = origins[max(int(np.searchsorted(origins, earliest)) - MOST_TRANSITIONS, 0) :]
        values = (self.errors(output, origins) - self.raw_centre) / self.raw_unit
        return Transitions(values, self.states(output.at(origins)).T, origins + 1)

    def rescaled(self, table: QuantileTable, count: int) -> QuantileTable:
        """In units of the scale. Among `count` transitions, no chance is taken to be under half of one."""
        least = 0.5 / (count + 1)
        return QuantileTable(self.centre + self.unit * table.quantiles, np.clip(table.atom, least, 1 - least))


def estimate_residuals(filters: Filters, output: FilterOutput, conditioning: Conditioning) -> ResidualModel:
    preparation, series = filters.preparation, output.series
    origins, has_atom = output.origins[-MOST_TRANSITIONS:], bool(series.support.atom)
    now, smooth = output.at(origins), ~series.in_atom[origins + 1]
    count, variables = max(int(smooth.sum()), 1), list[str | int](conditioning.variables)
    variables += (
        ["season"] * bool(variables) + ["point mass"] * has_atom + list(range(series.exog.shape[1] * bool(variables)))
    )
    table = np.nan_to_num(raw_states(variables, now))
    scales = np.array([robust_scale(row) for row in table])
    variables, table = (
        [name for name, scale in zip(variables, scales, strict=True) if scale > _TINY],
        table[scales > _TINY],
    )

    # In-sample residuals are too small by the coefficients fitted, and the effects will also err out of sample.
    fitted = min((preparation.size + filters.mean.size * conditioning.centred) / len(origins), 0.7)
    optimism = (
        float(np.sqrt((1 + min(preparation.size / len(origins), 1)) / (1 - fitted))) if conditioning.centred else 1.0
    )
    idle = ResidualKDE(1, np.zeros(0), 0, 0, 1)
    model = ResidualModel(
        conditioning.centred,
        tuple(variables),
        np.median(table, axis=1),
        scales[scales > _TINY],
        0,
        1,
        optimism,
        len(series.values),
        idle,
        0,
        1,
        1,
        0,
    )

    errors = model.errors(output, origins)[smooth] if smooth.any() else np.ones(1)
    means = preparation.transform.inverse(now.mean + now.effect + series.reading.offsets[origins])
    units = preparation.transform.slope(means) * now.scale
    # The latest quarter says best how large the rounding step is beside the scale of the forecasts to come.
    step = preparation.rounding / float(np.quantile(units[-len(units) // 4 :], 0.2))
    changes = np.sqrt(np.nanmean(np.diff(series.values) ** 2)) if count < 50 else 0
    least = max(changes * _COINCIDENCE ** (count - 1), _TINY) / float(np.median(now.scale))
    raw_unit = max(robust_scale(errors), step / 4 * (not has_atom or series.support.is_count), least)
    limits = np.median(errors) + np.array([-_WILD, _WILD]) * raw_unit
    model = replace(model, raw_centre=float(np.clip(errors, *limits).mean()), raw_unit=raw_unit)

    past = model.transitions(output, len(series.values))
    kde = select_residual_kde(
        past, step / raw_unit * (0.3 if series.support.is_count else 0.5) * (series.support.atom != 2)
    )
    variance = float(np.clip((errors - model.raw_centre) / raw_unit, -3, 3).var())
    added = kde.bandwidth**2 * (1 + variance / 2) / (variance + kde.bandwidth**2)
    # Residuals that still hold the signal would be flattened by shrinking. Where the mean filter is the whole of the
    # mean, the residuals' own average is chance, and would add a drift that the filter has not asked for.
    unit = raw_unit * (1 + _VARIANCE_RESTORED * added * conditioning.centred * count / (count + 20)) ** -0.5
    centre = model.raw_centre if has_atom or not conditioning.centred else 0.0
    innovations = (output.innovations[origins + 1] / now.scale)[smooth] if smooth.any() else errors
    deviation = max(float(np.sqrt(np.mean(np.clip(innovations, -_WILD * raw_unit, _WILD * raw_unit) ** 2))), least)
    firmness = -np.expm1(-ndtr(-means / (units * deviation))[len(units) // 10 :].sum())
    used = kde.inverse_bandwidths > 0
    return replace(
        model,
        variables=tuple(name for name, is_used in zip(variables, used, strict=True) if is_used),
        state_centres=model.state_centres[used],
        state_scales=model.state_scales[used],
        kde=replace(kde, inverse_bandwidths=kde.inverse_bandwidths[used]),
        centre=centre,
        unit=unit,
        deviation=deviation,
        firmness=float(firmness),
    )


def widened(quantiles: Floats, extra_sd: Floats) -> Floats:
    """Rows of quantiles, stretched about their means so that their variances grow by the squares of `extra_sd`."""
    means = quantiles @ MASSES[:, None]
    variances = (quantiles - means) ** 2 @ MASSES[:, None]
    return means + (quantiles - means) * np.sqrt(1 + extra_sd[:, None] ** 2 / (variances + 1e-300))
