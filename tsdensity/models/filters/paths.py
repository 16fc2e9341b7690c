"""A filter carried along simulated paths."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_cells
from tsdensity.models.filters.filter import Filter, Moment, Track
from tsdensity.models.filters.volatility import seasonal_factor


class Paths:
    """The filter's `moment` on each path, for as many steps after the first as `exog` has rows.

    The location is linear, so it is the one that a flat future would give plus the response to each path's departures.
    """

    def __init__(self, filter: Filter, track: Track, exog: Floats, paths: int) -> None:
        origin, steps = len(track.values) - 1, len(exog)
        self._filter, self._exog, self._step, self._last = filter, exog, 0, track.values[-1]
        flat = np.pad(track.values, (0, steps), mode="edge")
        self._baseline = filter.location.predict(flat, np.vstack([track.exog, exog]))[origin + 1 :]
        self._response = filter.location.response[:steps]
        check_cells("The table of lags by paths", len(self._response), paths)
        self._departures, self._memory = np.zeros((len(self._response), paths)), track.memory
        self.moment = track.at(np.full(paths, origin))
        if volatility := filter.volatility:
            self._factors = seasonal_factor(volatility.cycles, origin + 1 + np.arange(steps + 1))
            self._cap = max(volatility.cap, 10 * track.scale[-1] / self._factors[0])

    def advance(self, series: Floats) -> None:
        """Take in the next value of each path."""
        old, step, values = self.moment, self._step, self._filter.gauge.forward(series)
        self._departures[step % len(self._response)] = values - self._last
        location = self._baseline[step] + np.roll(self._response[::-1], step + 1) @ self._departures
        surprises, scale = values - old.location, old.scale
        if volatility := self._filter.volatility:
            shocks = np.clip(surprises / self._factors[step], -self._cap, self._cap)
            self._memory = volatility.step(self._memory, volatility.damping * shocks)
            scale = self._factors[step + 1] * (volatility.floor + self._memory.sum(axis=0))
        exog = np.broadcast_to(self._exog[step], old.exog.shape)
        self.moment = Moment((values, *old.recent[:2]), surprises / old.scale, location, scale, old.position + 1, exog)
        self._step += 1
