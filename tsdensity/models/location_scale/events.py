"""One-off values and level shifts, recognised as they come (after Tsay, 1988, and Chen and Liu, 1993)."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.order import median
from tsdensity._util.storable import storable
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
_UNSETTLED_FOR, _LONGEST_ONE_OFF = 3, 12
_LASTING = 2 / 3
"""A jump lasts while this share of it is left."""

_BACK_WITHIN = 3
"""Standard deviations."""

_ALARM, _LEAST_THRESHOLD = 3.5, 6.0
"""In standard deviations: an innovation that is looked into, and the least that counts as a jump or a shift."""

_ISOLATION = 1.5
"""A jump is this many times as large as the series' own usual extremes, so that floods and crashes stay in."""

_FEW, _APART = 3, 3
"""This many extremes, and one more in 200, never count as usual; nor do those that are this many times the next."""

_CHANCE_AUTOCORRELATION = 0.3
"""One below this counts as none. By chance alone it would make a share of a typo last."""

_SCALE_DECAY = 0.94
"""That of RiskMetrics."""

_FEWEST = 5
"""Among fewer values none can be told from the rest."""


class Reading(NamedTuple):
    """For each value: its event; itself without events; the shifts so far; and what an event adds to its innovation."""

    events: Ints
    cleaned: Floats
    offsets: Floats
    shocks: Floats
    standardised: Floats
    """The reference filter's innovations over their scale."""
    errors: Floats
    """The same before they are scaled."""
    levels: Floats
    scales: Floats
    """The reference filter's state after each value, from which a reading can be resumed."""


class Resumption(NamedTuple):
    """The reference filter's state when it has taken in the rows before `row`."""

    row: int
    level: float
    scale: float
    offset: float


@compiled
def _shift(ahead: Floats, level: float, gain: float, scale: float) -> tuple[float, float]:
    """The least-squares size of a shift at the first value, and its t statistic, which is 0 if the shift has faded."""
    lasting = ahead[len(ahead) // 2 :].mean() - level
    response, products, information, squares = 1.0, 0.0, 0.0, 0.0
    for value in ahead:
        error = value - level
        products += response * error
        information += response**2
        squares += error**2
        level += gain * error
        response *= 1 - gain
    size = products / information
    scatter = np.sqrt(max(squares - size * products, 0.0) / (len(ahead) - 1))
    return size, abs(size) * np.sqrt(information) / max(scale, scatter) * (lasting * size > _LASTING * size**2)


@compiled
def _return(errors: Floats, scale: float) -> int:
    """After how many values a jump at the first is undone, or 0. After a longer spell the return must be a jump too."""
    tolerance = max(_BACK_WITHIN * scale, (1 - _LASTING) * abs(errors[0]))
    for later in range(1, len(errors)):
        if abs(errors[later]) < tolerance:
            is_abrupt = abs(errors[later] - errors[later - 1]) > _LASTING * abs(errors[0])
            return later if later <= _UNSETTLED_FOR or is_abrupt else 0
    return 0


@compiled
def _read(
    values: Floats, elapsed: Ints, state: tuple[float, float, float], settings: tuple[float, ...]
) -> tuple[Ints, Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """The fields of a `Reading`, for values without their drift that come `elapsed` steps after the ones before."""
    count, passing_until = len(values), 0
    level, scale, offset = state
    gain, least_scale, threshold, persistence, reads_shifts = settings
    events = np.zeros(count, np.int64)
    cleaned = values.copy()
    offsets, shocks, standardised, errors, levels, scales = np.zeros((6, count))
    for t in range(count):
        error = errors[t] = values[t] - offset - level
        # Over a gap the level may have gone anywhere that its drift could take it.
        allowance = 1 + gain * (elapsed[t] - 1)
        standardised[t] = error / scale / allowance
        is_jump = abs(standardised[t]) > threshold
        if is_jump and t >= passing_until:
            passing_until = t + _return(values[t : t + _LONGEST_ONE_OFF + 1] - offset - level, scale)
        if t < passing_until:
            events[t] = Event.ONE_OFF
        elif reads_shifts and abs(standardised[t]) > _ALARM:
            window = 0
            for length in _WINDOWS:
                window = length if length <= count - t else window
            if window > _WINDOWS[0] or (window and is_jump):
                size, statistic = _shift(values[t : t + window] - offset, level, gain, scale * allowance)
                if statistic > threshold:
                    events[t] = Event.SHIFT
                    offset += size
            if is_jump and not events[t] and count - t <= _UNSETTLED_FOR:
                events[t] = Event.UNSETTLED
                offset += persistence * error * min(max((values[-1] - offset - level) / error, 0.0), 1.0)
        cleaned[t] = values[t] - offset if events[t] in (Event.NONE, Event.SHIFT) else level
        offsets[t] = offset
        # The later values of a spell are no new shocks.
        if events[t] and not (t and events[t] == events[t - 1] == Event.ONE_OFF):
            shocks[t] = np.sign(error) * min(abs(error), threshold * scale) - (cleaned[t] - level)
            scale = np.sqrt(_SCALE_DECAY + (1 - _SCALE_DECAY) * threshold**2) * scale
        elif not events[t]:
            scale = max(
                np.sqrt(_SCALE_DECAY + (1 - _SCALE_DECAY) * min(standardised[t] ** 2, threshold**2)) * scale,
                least_scale,
            )
        level += min(gain * elapsed[t], 1.0) * (cleaned[t] - level)
        levels[t], scales[t] = level, scale
    return events, cleaned, offsets, shocks, standardised, errors, levels, scales


def _usual_extreme(sizes: Floats) -> float:
    """The largest size but for a few, and but for any that stand apart from the rest: those may be typos."""
    largest = np.sort(sizes)[::-1][: len(sizes) // 10 + _FEW + 1]
    apart = np.flatnonzero(largest[:-1] > _APART * np.maximum(largest[1:], _ALARM))
    return float(largest[max(_FEW + len(sizes) // 200, apart.max(initial=0) + 1)])


@storable
@dataclass(frozen=True)
class EventReader:
    """A robust local level with drift, beside which a value can be called a jump.

    A jump that is soon undone is a one-off value, and one that lasts is a level shift. Until that is known, the share
    `persistence` of it is taken to last a step, and to fade by the series' `autocorrelation`. Filters get the series
    without events, and an innovation cut off at the `threshold`. So an event still raises the volatility, and stays
    among the things that can happen.
    """

    level: float
    gain: float
    drift: float
    least_scale: float
    threshold: float
    persistence: float
    autocorrelation: float
    reads_shifts: bool = True

    @classmethod
    def of(cls, values: Floats, fitted: float = 0, reads_shifts: bool = True) -> "EventReader":
        """From values that are too close together by the effects' `fitted` coefficients."""
        rows = np.flatnonzero(~np.isnan(values))
        observed = values[rows]
        changes, elapsed, spread = np.diff(observed), np.diff(rows), robust_scale(observed) if len(rows) else 0.0
        # A typo spoils two changes, which may be half of them. No true scale of changes is over twice the values'.
        if len(rows) < _FEWEST or not (change_scale := min(robust_scale(changes), 2 * spread)):
            return cls(0.0, 1.0, 0.0, 1.0, np.inf, 0.0, 0.0)
        middle = median(changes)
        changes = middle + np.clip(changes - middle, -3 * change_scale, 3 * change_scale)
        is_usual = elapsed <= _LONGEST_ONE_OFF
        drift = float(changes[is_usual].sum() / max(elapsed[is_usual].sum(), 1))
        changes -= changes.mean()
        # The changes of a local level are an MA(1), whose slope follows from their autocorrelation.
        correlation = np.clip(changes[1:] @ changes[:-1] / (changes @ changes + 1e-300), -0.497, -1e-6)
        theta = float((np.sqrt(1 - 4 * correlation**2) - 1) / (2 * correlation))
        autocorrelation = 1 - (change_scale / spread) ** 2 / 2
        autocorrelation = max(autocorrelation - _CHANCE_AUTOCORRELATION, 0) / (1 - _CHANCE_AUTOCORRELATION)
        draft = cls(
            level=median((observed - drift * rows)[:3]),
            gain=1 - theta,
            drift=drift,
            least_scale=float(change_scale / np.hypot(1, theta) / max(1 - fitted / len(rows), 0.3)),
            threshold=_LEAST_THRESHOLD,
            persistence=min(autocorrelation, 1 - theta),
            autocorrelation=autocorrelation,
            reads_shifts=reads_shifts,
        )
        reading = draft._read_rows(observed, rows, draft.start())
        # Only the first value of a spell is an extreme.
        is_later = (reading.events == Event.ONE_OFF.value) & (reading.shocks == 0)
        usual = _usual_extreme(np.abs(np.where(is_later, 0, reading.standardised)))
        return replace(draft, threshold=max(_LEAST_THRESHOLD, _ISOLATION * usual))

    def start(self) -> Resumption:
        return Resumption(0, self.level, self.least_scale, 0.0)

    def _read_rows(self, values: Floats, rows: Ints, start: Resumption) -> Reading:
        """Of some observed values, which are in the given rows from `start` on."""
        settings = tuple(map(float, (self.gain, self.least_scale, self.threshold, self.persistence, self.reads_shifts)))
        elapsed = rows - np.append(start.row - 1 if start.row else rows[:1] - 1, rows[:-1])
        state = float(start.level), float(start.scale), float(start.offset)
        return Reading(*_read(values - self.drift * rows, elapsed, state, settings))

    def read(self, values: Floats, start: Resumption | None = None) -> Reading:
        """The events in the values from `start` on, as they look at the last of them. A NaN is passed over."""
        start, observed = start or self.start(), ~np.isnan(values)
        rows = start.row + np.flatnonzero(observed)
        found = self._read_rows(values[observed], rows, start)
        reading = Reading(np.zeros(len(values), int), values.copy(), *np.zeros((6, len(values))))
        for whole, part in zip(reading, found, strict=True):
            whole[observed] = part
        reading.cleaned[observed] += self.drift * rows
        return reading._replace(offsets=np.append(start.offset, found.offsets)[observed.cumsum()])

    def resumption(self, reading: Reading, stop: int) -> Resumption:
        """The latest state that no value from the row `stop` on can change."""
        for first in (max(stop - 4 * SETTLED_AFTER, 0), 0):
            rows = first + np.flatnonzero(reading.scales[first:stop])[:-SETTLED_AFTER]
            if len(rows := rows[reading.events[rows] == Event.NONE.value]):
                row = int(rows[-1])
                return Resumption(row + 1, reading.levels[row], reading.scales[row], reading.offsets[row])
        return self.start()

    def unsettled(self, reading: Reading, rows: Ints) -> tuple[Floats, Floats]:
        """At some rows, the part of the offset that may not last, and the size of the jump that it comes from."""
        parts, sizes = np.zeros((2, len(rows)))
        for row in np.flatnonzero(reading.events == Event.UNSETTLED.value):
            parts += (reading.offsets[row] - (reading.offsets[row - 1] if row else 0)) * (rows >= row)
            sizes = np.maximum(sizes, abs(reading.errors[row]) * (rows >= row))
        return parts, sizes

    def revisions(self, values: Floats, whole: Reading, origins: Ints) -> list[int]:
        """The places among ascending `origins` at which the past reads otherwise than at the origin before."""
        observed = np.flatnonzero(~np.isnan(values))
        alarms = np.flatnonzero(np.abs(whole.standardised[observed]) > _ALARM)
        # An origin's reading is the final one unless an alarm is still open there.
        seen = np.searchsorted(observed, origins, side="right")
        is_open = np.searchsorted(alarms, seen) > np.searchsorted(alarms, seen - SETTLED_AFTER)
        found = []
        for place in np.flatnonzero((is_open[1:] | is_open[:-1]) & np.isfinite(self.threshold)):
            start = self.resumption(whole, origins[place] + 1)
            rows = observed[np.searchsorted(observed, start.row) :]
            counts = np.searchsorted(rows, origins[place : place + 2], side="right")
            before, now = (self._read_rows(values[rows[:count]], rows[:count], start) for count in counts)
            if (before.events != now.events[: counts[0]]).any() or (before.offsets != now.offsets[: counts[0]]).any():
                found.append(int(place) + 1)
        return found


@storable
class Spike(NamedTuple):
    """A sample's one value that stands out far more than any other, and what it counts as.

    `EventReader` sees it only once the effects are taken off, which it may have spoilt, and only beside values that
    are in no point mass. This takes no estimate, so it can come first.
    """

    row: int
    value: float

    @classmethod
    def of(cls, values: Floats) -> "Spike | None":
        """It counts as lying no further beyond its neighbours than `_APART` times the largest other change."""
        rows = np.flatnonzero(~np.isnan(values))
        if len(observed := values[rows]) < _FEWEST:
            return None
        before, here, after = observed[:-2], observed[1:-1], observed[2:]
        nearest = here.clip(np.minimum(before, after), np.maximum(before, after))
        place = int(np.abs(here - nearest).argmax())
        height, most = here[place] - nearest[place], _APART * np.abs(np.diff(np.delete(observed, place + 1))).max()
        if not 0 < most < abs(height):
            return None
        return cls(int(rows[place + 1]), float(nearest[place] + np.sign(height) * most))
