"""A change of slope: the one broken trend that a series bears out, if any (Perron, 1989)."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.storable import storable
from tsdensity.models.effects.terms import Steps, Term
from tsdensity.models.effects.whitening import Whitener, weights_from_changes

_FEWEST_EACH_SIDE = 8
_MARGIN = 10
"""The log likelihood must rise by Schwarz's price for three parameters, as the date is searched for, and this more."""

_RIVAL_LAGS = 2
"""Enough for a slope that wanders, which is no break."""

_NEXT_TO_NOTHING = 1e-6
"""A weight that still fixes the constant of a model in changes, which only the first value shows."""


@storable
@dataclass(frozen=True, eq=False)
class Kink(Term):
    """The steps since the row `start`."""

    start: int
    name = "change of slope"
    hurdle = 0.0

    def columns(self, steps: Steps) -> Floats:
        return np.maximum(steps.positions[:, None] - self.start, 0.0)

    @property
    def orders(self) -> Floats:
        return np.ones(1)


def _log_variance(values: Floats, weights: Floats) -> float:
    """Of the innovations under the best rough model."""
    whitener = Whitener.of(values, weights, _RIVAL_LAGS)
    # The first errors are the series' whole distance from its trend. A hinge that mends those has explained nothing.
    weights = np.append(_NEXT_TO_NOTHING * weights[:_RIVAL_LAGS], weights[_RIVAL_LAGS:])
    return float(np.log(weights @ whitener.innovations(values, weights) ** 2 + 1e-300))


def _best(products: Floats, squares: Floats) -> tuple[int, float]:
    """Which of some columns least squares prefers, and its coefficient."""
    slopes = products / np.maximum(squares, 1e-12)
    place = int(np.argmax(slopes * products))
    return place, float(slopes[place])


def find_kink(values: Floats, steps: Steps) -> Kink | None:
    """The date is that of least squares. The rivals are a level shift, and a level or a slope that wanders."""
    observed = ~np.isnan(values)
    values, positions, count = values[observed], steps.positions[observed], int(observed.sum())
    if count < 3 * _FEWEST_EACH_SIDE:
        return None
    times = (positions - positions.mean()) / positions.std()
    residuals = values - values.mean() - times * (times @ values) / count
    # Sums from each date on give every hinge's and step's products with the residuals, the line and itself.
    ones, firsts, seconds, totals, moments = np.cumsum(
        np.array([times**0, times, times**2, residuals, residuals * times])[:, ::-1], axis=1
    )[:, ::-1]
    sums, with_times = firsts - times * ones, seconds - times * firsts
    squares = with_times - times * sums - (sums**2 + with_times**2) / count
    inner = slice(_FEWEST_EACH_SIDE, count - _FEWEST_EACH_SIDE)
    row, slope = _best((moments - times * totals)[inner], squares[inner])
    row += _FEWEST_EACH_SIDE
    needed = 1.5 * np.log(count) + _MARGIN
    # Dependence over time flatters a hinge, so one that least squares hardly favours needs no closer look.
    if count * slope**2 * squares[row] <= needed * (residuals @ residuals):
        return None
    before, size = _best(totals[1:], (ones - (ones**2 + firsts**2) / count)[1:])
    weights = weights_from_changes(residuals)
    kinked, shifted, plain = (
        _log_variance(residuals - change, weights)
        for change in (slope * np.maximum(times - times[row], 0), size * (times > times[before]), 0)
    )
    gain = count / 2 * (min(shifted, plain) - kinked)
    return Kink(int(positions[row])) if gain > needed and residuals.std() > 1e-6 else None
