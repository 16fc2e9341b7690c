"""The location filter: a linear prediction of the next value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tsdensity._util.arrays import Floats
from tsdensity.models.filters.signals import Cycle, Signal, delayed

_SPAN = 150


@dataclass(frozen=True, eq=False)
class Term:
    """Σⱼ weights[j] × the signal at t − delay − j."""

    signal: Signal
    delay: int
    weights: Floats

    def of(self, values: Floats, settled: bool = False) -> Floats:
        return np.convolve(delayed(self.signal.of(values, settled), self.delay), self.weights)[: len(values)]


@dataclass(frozen=True, eq=False)
class Location:
    """A constant, terms in the series' past, seasonal patterns and slopes on standardised exogenous columns.

    Attributes:
        warm_up: How many values the terms need before their prediction is in full.
        size: The effective number of estimated coefficients.
        description: The likeliest of the averaged models, in words.
    """

    constant: float
    terms: tuple[Term, ...]
    cycles: tuple[Cycle, ...]
    slopes: Floats
    warm_up: int
    size: float
    description: str

    def predict(self, values: Floats, exog: Floats) -> Floats:
        """Row t predicts the value at t + 1. No value may be missing; a missing column counts as typical."""
        predicted = self.constant + np.nan_to_num(exog) @ self.slopes
        for term in self.terms:
            predicted += term.of(values)
        for cycle in self.cycles:
            predicted += cycle.at(np.arange(1, len(values) + 1))
        return predicted

    def doubt(self, exog: Floats) -> Floats:
        """The standard deviation that the missing columns of each row add to the prediction's error."""
        return np.sqrt(np.isnan(exog) @ self.slopes**2)

    @cached_property
    def response(self) -> Floats:
        """How much the prediction moves with the latest value, the one before, and so on while it matters."""
        impulse = np.zeros(max([500, *(100 * term.signal.period for term in self.terms)]))
        impulse[0] = 1
        response = sum((term.of(impulse, settled=True) for term in self.terms), np.zeros(len(impulse)))
        remaining = np.abs(response[::-1]).cumsum()[::-1]
        return response[: max(int((remaining > 1e-6).sum()), 1)]

    def explodes(self) -> bool:
        """Whether a shock's effect grows faster than a low power of time."""
        impulse = np.append(1.0, np.zeros(2 * _SPAN - 1))
        effects = np.abs(lfilter([1], np.append(1, -self.response[: 2 * _SPAN]), impulse))
        return not effects[_SPAN:].max() <= 6 * effects[:_SPAN].max() < np.inf

    def bridge(self, values: Floats, exog: Floats) -> Floats:
        """The values with each missing one replaced by what was expected of it, so that the filter can carry on."""
        gaps = np.flatnonzero(np.isnan(values))
        if not gaps.size:
            return values
        bridged = pd.Series(values).ffill().to_numpy(copy=True)
        predicted = self.predict(bridged, exog)
        for gap in gaps:
            later = predicted[gap : gap + len(self.response)]
            later += (predicted[gap - 1] - bridged[gap]) * self.response[: len(later)]
            bridged[gap] = predicted[gap - 1]
        return bridged
