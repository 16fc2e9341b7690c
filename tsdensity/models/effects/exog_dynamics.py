"""Regressors whose future is not given, forecast along with the series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.kde.reference import GaussianReference
from tsdensity.models.effects.regressors import Regressors
from tsdensity.series.history import History

_LEVEL_DECAY = 0.85
"""Beside its last value a regressor follows a mean of about its last seven, as realised volatility does."""

_MOST_PERSISTENCE = 0.999
_FEW_VALUES = 10
"""A column with no more distinct values than this is a code, and takes only those."""

_LARGEST_SHOCK = 8


_FEEDBACK_T = 3
"""The series' last value enters only with this t statistic: two wandering series seem related more often than not."""


def _series_columns(shocks: Floats, levels: Floats) -> Floats:
    shocks = np.clip(np.nan_to_num(shocks), -_LARGEST_SHOCK, _LARGEST_SHOCK)
    return np.column_stack([np.ones(len(shocks)), shocks, np.abs(shocks), np.nan_to_num(levels)])


def _slopes(design: Floats, target: Floats) -> Floats:
    """With a ridge of one row's worth, which keeps a short sample from fitting exactly. The last may be dropped."""
    inverse = np.linalg.inv(design.T @ design + np.eye(design.shape[1]))
    slopes = inverse @ (target @ design)
    variance = np.sum((target - design @ slopes) ** 2) / max(len(target) - design.shape[1], 1)
    is_clear = slopes[-1] ** 2 > _FEEDBACK_T**2 * variance * inverse[-1, -1]
    return slopes if is_clear else slopes - inverse[-1] * slopes[-1] / inverse[-1, -1]


def _memories(standard: Floats) -> Floats:
    """At each row, each column's last observed value and its exponentially weighted mean: (rows, columns, 2)."""
    last = pd.DataFrame(standard).ffill().fillna(0)
    return np.stack([last.to_numpy(), last.ewm(alpha=1 - _LEVEL_DECAY).mean().to_numpy()], axis=-1)


@storable
@dataclass(frozen=True, eq=False)
class ExogDynamics:
    """zₜ = c + φ zₜ₋₁ + ψ EWMAₜ₋₁ + θ εₜ + η |εₜ| + κ xₜ₋₁ + uₜ for each column, in logarithms if it is positive.

    ε is the series' own standardised innovation, so a fall in prices raises a volatility index. x is its standardised
    value, kept within its past range. The errors u of all columns are drawn together from past rows.
    """

    scaling: Regressors
    own_slopes: Floats
    shock_slopes: Floats
    errors: Floats
    codes: tuple[Floats, ...]
    level_range: Floats

    @classmethod
    def of(cls, exog: Floats, shocks: Floats, levels: Floats) -> "ExogDynamics":
        scaling = Regressors.of(exog, log_positive=True)
        standard = scaling.standardised(exog)
        by_shock = _series_columns(shocks[1:], levels[:-1])
        memories = _memories(standard)[:-1]
        slopes = np.zeros((exog.shape[1], 6))
        for number, column in enumerate(standard[1:].T):
            rows = ~np.isnan(column)
            design = np.column_stack([memories[rows, number], by_shock[rows]])
            slopes[number] = _slopes(design, column[rows])
        slopes[:, :2] /= np.maximum(np.abs(slopes[:, :2].sum(axis=1, keepdims=True)) / _MOST_PERSISTENCE, 1)
        errors = standard[1:] - np.vecdot(memories, slopes[:, :2]) - by_shock @ slopes[:, 2:].T
        errors = errors[~np.isnan(errors).all(axis=1)] if not np.isnan(errors).all() else errors
        distinct = (np.unique(column[~np.isnan(column)]) for column in exog.T)
        codes = tuple(values[: len(values) * (len(values) <= _FEW_VALUES)] for values in distinct)
        return cls(scaling, slopes[:, :2], slopes[:, 2:], np.nan_to_num(errors), codes, np.nanquantile(levels, [0, 1]))

    def start(self, exog: Floats, origins: Ints) -> Floats:
        """The state of a path from each origin."""
        return _memories(self.scaling.standardised(exog))[origins]

    def advance(self, state: Floats, given: Floats, shocks: Floats, levels: Floats, rng: np.random.Generator) -> Floats:
        """The next row on each path: `given`, and a draw where that is NaN. `levels` came before the `shocks`."""
        scaling = self.scaling
        errors = self.errors[rng.integers(len(self.errors), size=len(state))]
        drawn = (
            np.vecdot(state, self.own_slopes)
            + _series_columns(shocks, levels.clip(*self.level_range)) @ self.shock_slopes.T
            + errors
        )
        drawn = scaling.centres + scaling.scales * drawn
        drawn[:, scaling.logged] = np.exp(drawn[:, scaling.logged])
        for number, codes in enumerate(self.codes):
            if len(codes):
                drawn[:, number] = codes[np.searchsorted((codes[1:] + codes[:-1]) / 2, drawn[:, number])]
        row = np.where(np.isnan(given), drawn, given)
        state[..., 0] = scaling.standardised(row)
        state[..., 1] += (1 - _LEVEL_DECAY) * (state[..., 0] - state[..., 1])
        return row


class ExogPaths:
    """The regressors along the paths of a model that has no innovations of its own. Those of an AR(1) stand in.

    Attributes:
        row: Their present values on each path.
    """

    def __init__(self, history: History, future: Floats, paths: int, present: Floats | None = None) -> None:
        """`future` has NaN for a value that is to be forecast. `present` takes the place of the history's last row."""
        past = history.exog if present is None else present[None]
        self.row, self._future = np.tile(past[-1], (paths, 1)), iter(future)
        self._dynamics: ExogDynamics | None = None
        if np.isnan(future).any():
            values, reference = history.values, GaussianReference.of_series(history.values, (1,))
            self._mean, self._sigma, self._rho = np.nanmean(values), reference.scales[0], reference.correlation[0, 1]
            self._dynamics = ExogDynamics.of(
                history.exog, self._shocks(values, np.append(np.nan, values[:-1])), self._levels(values)
            )
            self._state = self._dynamics.start(past, np.full(paths, len(past) - 1))

    def _levels(self, values: Floats) -> Floats:
        return (values - self._mean) / self._sigma

    def _shocks(self, values: Floats, before: Floats) -> Floats:
        return (self._levels(values) - self._rho * self._levels(before)) / np.sqrt(1 - self._rho**2)

    def advance(self, values: Floats, before: Floats, rng: np.random.Generator) -> None:
        """To the next row, once the series has gone from `before` to `values`."""
        given = next(self._future)
        if self._dynamics:
            self.row = self._dynamics.advance(
                self._state, given, self._shocks(values, before), self._levels(before), rng
            )
        else:
            self.row = np.tile(given, (len(values), 1))
