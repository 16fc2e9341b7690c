"""One-off values and level shifts, recognised as they come (after Tsay, 1988, and Chen and Liu, 1993)."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity.kde.transitions import robust_scale


class Event(IntEnum):
    NONE = 0
    ONE_OFF = 1
    SHIFT = 2
    UNSETTLED = 3
    """A jump in the latest values, which may yet turn out to be either."""


SETTLED_AFTER = 24
"""How many values it takes until the reading of an event is final."""

_WINDOWS = (3, 6, 12, SETTLED_AFTER)
_LONGEST_ONE_OFF = 3
_ALARM, _LEAST_THRESHOLD = 3.5, 6.0
"""In standard deviations: an innovation that is looked into, and the least that counts as a jump or a shift."""

_ISOLATION = 1.5
"""A jump is so many times as large as the series' own usual extremes, so that floods and crashes stay in."""

_SCALE_DECAY = 0.94
_FEWEST = 8


class Reading(NamedTuple):
    """For each value: its event; itself without events; the shifts so far; and what an event adds to its innovation."""

    events: Ints
    cleaned: Floats
    offsets: Floats
    shocks: Floats
    standardised: Floats
    """The reference filter's innovations over their scale."""


@compiled
def _shift(ahead: Floats, level: float, gain: float, drift: float, scale: float) -> tuple[float, float]:
    """The least-squares size of a shift at the first value, and its t statistic, which is 0 if the shift has faded."""
    before, response, products, information, squares, late = level, 1.0, 0.0, 0.0, 0.0, 0.0
    for k in range(len(ahead)):
        error = ahead[k] - level - drift
        products = products + response * error
        information = information + response**2
        squares = squares + error**2
        level = level + drift + gain * error
        response = response * (1 - gain)
        late += (ahead[k] - before - (k + 1) * drift) * (k >= len(ahead) // 2) / (len(ahead) - len(ahead) // 2)
    size = products / information
    scatter = np.sqrt(max(squares - size * products, 0.0) / (len(ahead) - 1))
    return size, abs(size) * np.sqrt(information) / max(scale, scatter) * (late * size > 2 / 3 * size**2)


@compiled
def _read(
    values: Floats, level: float, gain: float, drift: float, least_scale: float, threshold: float, persistence: float
) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    count = len(values)
    offset = 0.0
    scale = least_scale
    passing_until = 0
    events = np.zeros(count, np.int64)
    cleaned = values.copy()
    offsets = np.zeros(count)
    shocks = np.zeros(count)
    standardised = np.zeros(count)
    for t in range(count):
        expected = level + drift
        error = values[t] - offset - expected
        standardised[t] = error / scale
        is_jump = abs(error) > threshold * scale
        if is_jump and t >= passing_until:
            for later in range(min(t + _LONGEST_ONE_OFF, count - 1), t, -1):
                if abs(values[later] - offset - expected) < max(3 * scale, abs(error) / 3):
                    passing_until = later
        if t < passing_until:
            events[t] = Event.ONE_OFF
        elif abs(error) > _ALARM * scale:
            window = 0
            for length in _WINDOWS:
                window = length if length <= count - t else window
            if window > _WINDOWS[0] or (window and is_jump):
                size, statistic = _shift(values[t : t + window] - offset, level, gain, drift, scale)
                if statistic > threshold:
                    events[t] = Event.SHIFT
                    offset = offset + size
            if is_jump and not events[t] and count - t <= _LONGEST_ONE_OFF:
                left = min(max((values[-1] - offset - expected) / error, 0.0), 1.0)
                events[t] = Event.UNSETTLED
                offset = offset + persistence * left * error
        cleaned[t] = values[t] - offset if events[t] in (Event.NONE, Event.SHIFT) else expected
        offsets[t] = offset
        if events[t]:
            shocks[t] = np.sign(error) * min(abs(error), threshold * scale) - (cleaned[t] - expected)
        level = expected + gain * (cleaned[t] - expected)
        variance = _SCALE_DECAY * scale**2 + (1 - _SCALE_DECAY) * min(error**2, (threshold * scale) ** 2)
        scale = max(np.sqrt(variance), least_scale)
    return events, cleaned, offsets, shocks, standardised


@dataclass(frozen=True)
class EventReader:
    """A robust local level with drift, beside which a value can be called a jump.

    A jump that is undone within three steps is a one-off value, and one that lasts is a level shift. Until that is
    known, the share `persistence` of it is taken to last a step, and to fade by the series' `autocorrelation`.
    Filters get the series without events, and an innovation
    cut off at the `threshold`, so that an event still raises the volatility and stays among the things that happen.
    """

    level: float
    gain: float
    drift: float
    least_scale: float
    threshold: float
    persistence: float
    autocorrelation: float

    @classmethod
    def of(cls, values: Floats, fitted: float = 0) -> "EventReader":
        """From values that are too close together by the effects' `fitted` coefficients."""
        values = values[~np.isnan(values)]
        changes = np.diff(values)
        if len(values) < _FEWEST or not (change_scale := robust_scale(changes)):
            return cls(0.0, 1.0, 0.0, 1.0, np.inf, 0.0, 0.0)
        middle = np.median(changes)
        changes = np.clip(changes - middle, -3 * change_scale, 3 * change_scale)
        drift = float(middle + changes.mean())
        changes = changes - changes.mean()
        # The changes of a local level are an MA(1), whose slope follows from their autocorrelation.
        correlation = np.clip(changes[1:] @ changes[:-1] / (changes @ changes + 1e-300), -0.497, -1e-6)
        theta = float((np.sqrt(1 - 4 * correlation**2) - 1) / (2 * correlation))
        autocorrelation = max(1 - (change_scale / robust_scale(values)) ** 2 / 2, 0)
        persistence = min(autocorrelation, 1 - theta)
        scale = float(change_scale / np.hypot(1, theta) / max(1 - fitted / len(values), 0.3))
        settings = float(np.median(values[:3]) - 2 * drift), 1 - theta, drift, scale
        # A typo or a collapse makes two or three extremes of its own, which must not count as usual.
        sizes = np.sort(np.abs(cls(*settings, _LEAST_THRESHOLD, persistence, 0.0).read(values).standardised))
        return cls(
            *settings,
            max(_LEAST_THRESHOLD, _ISOLATION * float(sizes[-4 - len(sizes) // 200])),
            persistence,
            autocorrelation,
        )

    def read(self, values: Floats) -> Reading:
        """The events as they look at the last value. A NaN is passed over."""
        observed = ~np.isnan(values)
        settings = self.level, self.gain, self.drift, self.least_scale, self.threshold, self.persistence
        found = _read(values[observed], *settings)
        reading = Reading(np.zeros(len(values), int), values.copy(), *np.zeros((3, len(values))))
        for whole, part in zip(reading, found, strict=True):
            whole[observed] = part
        return reading._replace(offsets=np.append(0, found[2])[observed.cumsum()])

    def unsettled(self, reading: Reading, rows: Ints) -> Floats:
        """The part of the offset at each of some rows that may not last."""
        return np.cumsum(np.diff(reading.offsets, prepend=0) * (reading.events == Event.UNSETTLED))[rows]

    def revisions(self, values: Floats, origins: Ints) -> list[int]:
        """The rows among ascending `origins` at which the past reads otherwise than at the origin before."""
        observed = np.flatnonzero(~np.isnan(values))
        found = []
        whole = self.read(values)
        alarms = (
            np.flatnonzero((np.abs(whole.standardised) > _ALARM)[observed])
            if np.isfinite(self.threshold)
            else observed[:0]
        )
        # An origin's reading is the final one unless an alarm is still open there.
        seen = np.searchsorted(observed, origins, side="right")
        is_open = np.searchsorted(alarms, seen) > np.searchsorted(alarms, seen - SETTLED_AFTER)
        earlier = None
        for row, origin in enumerate(origins):
            if not row or is_open[row] or is_open[row - 1]:
                now = self.read(values[: origin + 1]) if is_open[row] else whole
                shared = origins[row - 1] + 1
                if earlier is not None and not all(
                    np.array_equal(a[:shared], b[:shared])
                    for a, b in ((earlier.events, now.events), (earlier.offsets, now.offsets))
                ):
                    found.append(row)
                earlier = now
        return found
