"""A location and a scale together: their estimation, and their run over a history."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.models.filters.averaging import Search
from tsdensity.models.filters.gauge import Gauge
from tsdensity.models.filters.location import Location
from tsdensity.models.filters.quasi_likelihood import estimate_volatility
from tsdensity.models.filters.sample import Sample
from tsdensity.models.filters.volatility import Volatility

_ROUNDS = 2
_SAY_OF_ZEROS = 0.02
"""The location is for the values off a point mass. This much keeps it in range where there are none, as at night."""


class Moment(NamedTuple):
    """What a filter knows at each of several origins, or on each of several paths, on its own scale."""

    recent: tuple[Floats, Floats, Floats]
    """The last three values, newest first."""
    residual: Floats
    """The last surprise over its scale."""
    location: Floats
    scale: Floats
    position: Ints
    exog: Floats


@dataclass(frozen=True, eq=False)
class Track:
    """A filter's run over a history. Row t of `location` and `scale` is for the value at t + 1."""

    values: Floats
    surprises: Floats
    location: Floats
    scale: Floats
    exog: Floats
    memory: Floats

    def at(self, origins: Ints) -> Moment:
        last, second, third = (self.values[np.maximum(origins - lag, 0)] for lag in range(3))
        residual = np.nan_to_num(self.surprises[origins]) / self.scale[np.maximum(origins - 1, 0)]
        return Moment(
            (last, second, third), residual, self.location[origins], self.scale[origins], origins, self.exog[origins]
        )


@dataclass(frozen=True, eq=False)
class Filter:
    """With no `volatility` the scale is 1. Surprises count from the position `first`."""

    gauge: Gauge
    location: Location
    volatility: Volatility | None
    first: int

    def run(self, series: Floats, exog: Floats) -> Track:
        observed = self.gauge.forward(series)
        values = self.location.bridge(observed, exog)
        location = self.location.predict(values, exog)
        # The value after a gap is no one-step surprise.
        surprises = np.concatenate([[np.nan], observed[1:] - np.where(np.isnan(observed), np.nan, location)[:-1]])
        surprises[: self.first] = np.nan
        scale, memory = self.volatility.run(surprises) if self.volatility else (np.ones(len(values)), np.empty((0, 1)))
        return Track(values, surprises, location, scale, exog, memory)


def estimate_filter(gauge: Gauge, sample: Sample, periods: tuple[float, ...], step: float, varying: bool) -> Filter:
    """Least squares; then, for a `varying` scale, quasi-likelihood and reweighted least squares in turn.

    Only that second location may use slow means. The first stays quick to follow a jump, which suits a pool of both.
    `step` is the data's rounding step.
    """
    candidates = sample.candidates(periods)
    targets = sample.origins + 1
    skipped = min(int(np.searchsorted(targets, candidates.warm_up)), max(len(targets) // 2, len(targets) - 10))
    scored = ~sample.in_atom[targets[skipped:]]
    if scored.sum() < 2:
        scored[:] = True
    rounding = step / gauge.back(sample.values[targets[skipped:]])[1]

    def regress(weights: Floats, memory: bool) -> Location:
        weights = np.pad(weights * np.where(scored, 1, _SAY_OF_ZEROS), (skipped, 0))
        return Search(candidates, weights, int(scored.sum()), memory).average()

    location, volatility, guess = regress(np.ones(len(scored)), memory=False), None, None
    for finished in range(varying * (_ROUNDS + 1)):
        surprises = sample.values[targets] - location.predict(sample.joined, sample.exog)[sample.origins]
        volatility, weights, guess = estimate_volatility(
            surprises[skipped:], targets[skipped:], scored, rounding, periods, guess
        )
        if finished < _ROUNDS:
            location = regress(weights, memory=True)
    return Filter(gauge, location, volatility, min(candidates.warm_up, int(targets[skipped])))
