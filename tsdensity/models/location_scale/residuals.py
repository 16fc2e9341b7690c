"""From a filter's run to standardised residuals and their kernel estimate, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.order import median, quantile
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import MASSES
from tsdensity.kde.residuals import ResidualKDE, select_residual_kde
from tsdensity.kde.residuals.density import MOST_TRANSITIONS
from tsdensity.kde.residuals.selection import FEWEST_TO_CROSS_VALIDATE
from tsdensity.kde.transitions import Transitions, robust_scale
from tsdensity.models.location_scale.filters import FilterRun, Filters, FilterState

_HALF_RESTORED_AT = 15
"""The variance that kernels add is taken back, but only half with so few residuals: the scale itself is in doubt."""

_MOST_FITTED = 0.7
"""Residuals are too small by the share of them that went into coefficients. It is taken to be at most this."""

_EFFECTS_SHARE, _CHOICES = 0.5, 2.5
"""An effect's error does not add up along a path as an innovation does, so its coefficients count for this share. The
scale and the choices among models count as this many more."""

_TINY = 1e-7
"""The least size of innovations, in units of the series' spread. It matters only for an exactly predictable series."""

_COINCIDENCE = 0.5
"""An exact pattern in few values may be chance. The least size is that of the changes, times this for each value."""

_SCALE_ERROR = 0.04
"""This share of the variance stays in any sample, for the error of the filtered scale."""

_WIDEST_SHRUNK = 4
"""Kernels that are as wide as the residuals themselves stand for rounding, and are not shrunk away."""

_WILD = 15
"""Residuals count up to this many robust standard deviations in a mean or a variance."""

_BULK = 3
"""Kernels are shrunk by the variance of residuals that are cut off at this many robust standard deviations."""

_ROUNDED_BANDWIDTH, _COUNT_BANDWIDTH = 0.5, 0.3
"""The least bandwidth over the data's rounding step. Counts are rounded again, so their density need not be smooth."""

_NO_KERNELS = ResidualKDE(1.0, np.zeros(0), 0.0, 0.0, 1.0)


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


def raw_states(variables: Sequence[str | int], now: FilterState, dtype: type = float) -> Floats:
    """(variables, origins). A number stands for that column of the regressors."""
    table: Floats = np.empty((len(variables), len(now.mean)), dtype)
    for row, name in zip(table, variables, strict=True):
        row[:] = VARIABLES[name](now) if isinstance(name, str) else now.exog[:, name]
    return table


class Conditioning(NamedTuple):
    """The state's variables, and whether the filter's mean is taken off the next value."""

    variables: tuple[str, ...]
    centred: bool = True


@storable
@dataclass(frozen=True, eq=False)
class ResidualModel:
    """The next value is the filter's mean (if `centred`) + scale × (centre + unit × u), where u has the density
    `kde` given the state.

    Attributes:
        variables: The state's variables that have influence, with their `state_centres` and `state_scales`.
        raw_centre, raw_unit: What standardises a past residual.
        optimism: What residuals before the row `fitted_until` are multiplied by, since the filters have seen them.
        deviation: The standard deviation of an innovation over its scale.
        floor_probability: How surely zero is a floor: one less the chance that the sample would have kept above it.
    """

    centred: bool
    variables: tuple[str | int, ...]
    state_centres: Floats
    state_scales: Floats
    optimism: float
    fitted_until: int
    raw_centre: float = 0.0
    raw_unit: float = 1.0
    kde: ResidualKDE = _NO_KERNELS
    centre: float = 0.0
    unit: float = 1.0
    deviation: float = 1.0
    floor_probability: float = 0.0

    def states(self, now: FilterState, dtype: type = float) -> Floats:
        """(variables, origins). Paths only look up their cell, for which single precision is enough."""
        table = raw_states(self.variables, now, dtype)
        table -= self.state_centres.astype(dtype)[:, None]
        table /= _KNEE * self.state_scales.astype(dtype)[:, None]
        table[np.isnan(table)] = 0
        return _KNEE * np.arcsinh(table, out=table)

    def states_at(self, run: FilterRun, origins: Ints) -> Floats:
        """(origins, variables)."""
        return self.states(run.at(origins)).T if self.variables else np.empty((len(origins), 0))

    def errors(self, run: FilterRun, origins: Ints) -> Floats:
        errors = (run.innovations[origins + 1] + (not self.centred) * run.mean[origins]) / run.scale[origins]
        return errors * np.where(origins + 1 < self.fitted_until, self.optimism, 1)

    def transitions(self, run: FilterRun, origins: Ints) -> Transitions:
        """The standardised residuals that followed some origins, with the states there."""
        values = (self.errors(run, origins) - self.raw_centre) / self.raw_unit
        return Transitions(values, self.states_at(run, origins), origins + 1)

    def rescaled(self, quantiles: Floats) -> Floats:
        """From the kernel estimate's units to those of the filter's scale."""
        return self.centre + self.unit * quantiles


def _unstandardised(filters: Filters, run: FilterRun, conditioning: Conditioning, origins: Ints) -> ResidualModel:
    """A model that has its state's variables and the optimism, but as yet no unit and no kernels."""
    variables, table = list[str | int](), np.empty((0, len(origins)))
    if conditioning.variables and len(origins) >= FEWEST_TO_CROSS_VALIDATE:
        variables += [*conditioning.variables, "season", "seasonal change", *range(run.series.exog.shape[1])]
        variables += ["point mass"] * bool(run.series.support.atom_count)
        table = np.nan_to_num(raw_states(variables, run.at(origins)))
    # A season's repeats differ in their last digits, and must count as ties.
    scales = np.array([robust_scale(row) for row in table.round(9)])
    varies = scales > _TINY
    coefficients = _EFFECTS_SHARE * filters.preparation.size + filters.mean.size + _CHOICES
    fitted = min(coefficients / len(origins), _MOST_FITTED) * conditioning.centred
    return ResidualModel(
        centred=conditioning.centred,
        variables=tuple(compress(variables, varies)),
        state_centres=np.array([median(row) for row in table[varies]]),
        state_scales=scales[varies],
        optimism=float((1 - fitted) ** -0.5),
        fitted_until=len(run.mean),
    )


def _with_kernels(model: ResidualModel, past: Transitions, least_bandwidth: float, is_rough: bool) -> ResidualModel:
    """Choose the kernels, drop the variables that they ignore, and take back the variance that they add."""
    kde = select_residual_kde(past, least_bandwidth, is_rough)
    used = kde.inverse_bandwidths > 0
    values = past.y
    variance = float(np.clip(values, -_BULK, _BULK).var()) if values.size else 0.0
    added = kde.bandwidth**2 * (1 + variance / 2) / max(variance, kde.bandwidth**2 * _WIDEST_SHRUNK)
    # Residuals that still hold the signal would be flattened by shrinking.
    restored = model.centred * len(values) / (len(values) + _HALF_RESTORED_AT)
    return replace(
        model,
        variables=tuple(compress(model.variables, used)),
        state_centres=model.state_centres[used],
        state_scales=model.state_scales[used],
        kde=replace(kde, inverse_bandwidths=kde.inverse_bandwidths[used]),
        unit=float(model.raw_unit * (1 + restored * max(added - _SCALE_ERROR, 0)) ** -0.5),
    )


def estimate_residuals(filters: Filters, run: FilterRun, conditioning: Conditioning, is_rough: bool) -> ResidualModel:
    series, transform, support = run.series, filters.preparation.transform, run.series.support
    origins = run.origins()[-MOST_TRANSITIONS:]
    model = _unstandardised(filters, run, conditioning, origins)
    scales = run.scale[origins]
    errors = model.errors(run, origins)

    means = transform.inverse(run.mean[origins] + series.outlook.effect[origins + 1] + series.reading.offsets[origins])
    units = transform.slope(means) * scales
    # The latest quarter says best how large the rounding step is beside the scale of the forecasts to come.
    step = filters.preparation.rounding / quantile(units[-len(units) // 4 :], 0.2)
    step *= _COUNT_BANDWIDTH if support.is_count else _ROUNDED_BANDWIDTH
    changes = np.sqrt(np.mean(np.diff(series.values) ** 2))
    least = max(changes * _COINCIDENCE ** min(len(errors) - 1, 99), _TINY) / median(scales)
    unit = float(max(robust_scale(errors), step, least))
    middle = median(errors)
    # The filters pass over events, so those must not move the centre either.
    ordinary = errors[shocks == 0] if not (shocks := series.reading.shocks[origins + 1]).all() else errors
    centre = float(ordinary.clip(middle - _WILD * unit, middle + _WILD * unit).mean())
    model = replace(model, raw_centre=centre, raw_unit=unit)
    model = _with_kernels(model, model.transitions(run, origins), step / unit, is_rough)

    innovations = run.innovations[origins + 1] / scales
    deviation = max(float(np.sqrt(np.mean(np.minimum(np.abs(innovations), _WILD * unit) ** 2))), least)
    chances_below_zero = ndtr(-support.sign * means / (units * deviation))
    return replace(
        model,
        # Where the filter gives the whole mean, the residuals' average is chance, and would add a drift of its own.
        centre=0.0 if conditioning.centred else centre,
        deviation=float(deviation),
        floor_probability=float(-np.expm1(-chances_below_zero.sum())),
    )


def widened(quantiles: Floats, extra_sd: Floats) -> Floats:
    """Rows of quantiles, stretched about their means so that their variances grow by the squares of `extra_sd`."""
    means = np.vecdot(quantiles, MASSES)[:, None]
    variances = np.vecdot((quantiles - means) ** 2, MASSES)[:, None]
    return means + (quantiles - means) * np.sqrt(1 + extra_sd[:, None] ** 2 / (variances + 1e-300))
