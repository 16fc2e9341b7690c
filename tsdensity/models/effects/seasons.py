"""Which cycles a series may have: its calendar's, the user's, and those that are found in the data."""

from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft
from scipy.ndimage import median_filter

from tsdensity._util.arrays import Floats, Ints, by_cycle, lag_products
from tsdensity._util.compiled import compiled
from tsdensity._util.order import column_medians, median, order_statistic
from tsdensity.models.effects.estimation import Regression
from tsdensity.models.effects.evidence import evidence, evidence_of_columns
from tsdensity.models.effects.terms import Cycle, Steps
from tsdensity.models.effects.whitening import Whitener, local_sizes, weights_from_changes
from tsdensity.series.calendars.base import DAY, WEEK

_USUAL_PERIODS = (4, 7, 12, 24, 48, 52.18, 96, 168, 288, 336, 365.25)
"""What calendars give rise to. Without dates these need less evidence than a period found by search."""

_WEEKS = (168, 336)
"""These are usual only beside their days."""

_MONTHLY_HURDLE, _HURDLE, _UNDATED_HURDLE = 0.5, 2.0, 4.0
"""Log Bayes factors. Most monthly series are seasonal. Noise passes the second about once in fifty times."""

_MOST_HARMONICS = {"day": 72, "week": 84, "month": 15, "year": 26, "steps": 84}
"""These resolve ten minutes of a day, an hour of a week, a day of a month and a week of a year."""

_RIVAL_LAGS = 3
"""Enough for a pseudo-cycle, and too few to mimic a fixed one."""

_APART = 3
"""Two periods that are closer than this factor are taken for the same season."""

_CYCLES_REMOVED, _SAME_PERIOD = 6, 0.03
"""A calendar's pattern is taken off once it has been seen this often, and a period belongs to it if their
ratio is this near to a whole number."""

_TYPICAL_LEVEL = 0.02

_YEAR = 365.25 * DAY
_SHORTEST_MONTH = 28 * DAY
_OVERSAMPLING = 16
"""The periodogram is read at this many points for each Fourier frequency, which places a line to 3% of a cycle."""

_CLIPPED_AT = 5
"""In local standard deviations. One outlier would otherwise raise the whole spectrum."""

_SMOOTHED_OVER = 21
"""Fourier frequencies: enough for a steady median, and few enough to follow the peak of a pseudo-cycle."""

_LINE_MARGIN = 3
"""The highest of n periodogram values of noise passes log n by this about once in twenty times."""

_CLEAR_PEAK, _USUAL_PEAK, _USUAL_POWER = 3.5, 2.5, 4
"""Autocorrelations in standard errors, and the periodogram over its mean, that put a period on the shortlist."""

_CLOSE_REPEAT, _FEWEST_REPEATS, _REPEAT_WINDOW = 0.42, 2.2, 500
"""A series repeats itself if its changes over some lag vary by this share of those over shorter ones, and if the lag
fits this often into this many of its latest values. Of noise and random walks, under 1% come as close."""

_PEAK_DAYS, _PEAK_SHARE = 2, 0.8
"""A monthly pattern that has this share of its squares in so few days is left to the special days, which can count
from the month's end and have a spread of their own."""

_ROUNDING_ERROR = 1e-6
"""As a share of the range. Without it, the last digits of a straight line would show cycles."""


def step_length(steps: Steps) -> float:
    """The usual time between steps, or infinity if they have no dates."""
    return np.inf if steps.times is None else median(np.diff(steps.times)) or np.inf


def _cycle(unit: str, period: float, hurdle: float, shorter: list[Cycle], finest: float | None = None) -> Cycle:
    """`finest` is the period in steps if the calendar had no closures. Harmonics of a shorter cycle are left to it."""
    harmonics = np.arange(1, min(int((finest or period) / 2), _MOST_HARMONICS[unit]) + 1)
    for other in shorter:
        ratio = 7 if (other.unit, unit) == ("day", "week") else period / other.period
        harmonics = harmonics[harmonics % ratio != 0] if ratio % 1 == 0 else harmonics
    return Cycle(unit, int(period) if period % 1 == 0 else round(period, 2), harmonics, hurdle)


def _rows_in(length: float, times: Ints, step: float, periods: tuple[float, ...]) -> float:
    """The steps in a cycle: the calendar's own figure or, since markets close, the count in a usual whole one."""
    if any(abs(period * step / length - 1) < 0.01 for period in periods):
        return length / step
    counts = np.bincount((times - times[0] // DAY * DAY) // int(length))[:-1]
    return float(np.median(counts[counts > 0]) // 1)


def calendar_cycles(steps: Steps, periods: tuple[float, ...]) -> list[Cycle]:
    """The local day, week and year where steps are shorter than months; else the calendar's `periods` in steps.

    Each must have been seen whole.
    """
    step = step_length(steps)
    cycles = list[Cycle]()
    if steps.times is None or step >= _SHORTEST_MONTH / 2:
        return [_cycle("steps", period, _MONTHLY_HURDLE, []) for period in periods if len(steps.positions) > period]
    for unit, length in (("day", DAY), ("week", WEEK), ("year", _YEAR)):
        if length >= 2 * step and np.ptp(steps.times) >= length:
            period = _rows_in(length, steps.times, step, periods)
            cycles.append(_cycle(unit, period, _HURDLE, cycles if unit == "week" else [], length / step))
    return cycles


def given_cycles(periods: tuple[float, ...], of_calendar: list[Cycle]) -> list[Cycle]:
    """The user's periods, which need no evidence. One that is the calendar's follows the local clock."""
    cycles = list[Cycle]()
    for period in periods:
        unit = next((cycle.unit for cycle in of_calendar if abs(cycle.period / period - 1) < 0.005), "steps")
        finest = next((2 * cycle.harmonics.max() for cycle in of_calendar if cycle.unit == unit != "steps"), None)
        cycles.append(_cycle(unit, period, -np.inf, cycles, finest))
    return cycles


def or_month(cycle: Cycle, values: Floats, steps: Steps) -> Cycle:
    """A cycle that was found in daily values, or else the calendar month if that explains them better."""
    if step_length(steps) != DAY or cycle.period < _SHORTEST_MONTH / DAY:
        return cycle
    series, month = pd.Series(values), _cycle("month", _YEAR / DAY / 12, _HURDLE, [])
    deviations = series - series.rolling(round(cycle.period), 1, center=True).mean()
    own, by_day = (deviations.groupby(np.rint(each.phases(steps) * np.ceil(each.period))) for each in (cycle, month))

    def misfit(groups: Any) -> float:
        return (deviations - groups.transform("mean")).abs().sum() / max(deviations.count() - groups.ngroups, 1)

    squares = (by_day.median() - deviations.median()) ** 2
    is_peak = squares.nlargest(_PEAK_DAYS).sum() > _PEAK_SHARE * squares.sum()
    return month if misfit(by_day) < misfit(own) and not is_peak else cycle


def _shortlist(residuals: Floats, favours_usual: bool) -> set[float]:
    """Periods at which the autocorrelations or the periodogram of standardised residuals stand out."""
    count = len(residuals)
    # The highest of many autocorrelations of noise is about √(2 log count) standard errors.
    clear_peak, clear_power = max(_CLEAR_PEAK, np.sqrt(2 * np.log(count))), np.log(count) + _LINE_MARGIN
    # Few cycles cannot tell a period from a calendar's that lies near it.
    usual_peak, usual_power, cycles = (_USUAL_PEAK, _USUAL_POWER, 2) if favours_usual else (clear_peak, clear_power, 10)
    scores = lag_products(residuals)[: count // 3 + 2] / np.sqrt(count)
    power = np.abs(fft.rfft(residuals, _OVERSAMPLING * count)) ** 2 / count
    frequencies = np.arange(len(power)) / (_OVERSAMPLING * count)
    lags = np.arange(3, len(scores) - 1)
    peaks = lags[scores[lags] > np.maximum(np.maximum(scores[lags - 1], scores[lags + 1]), clear_peak)].tolist()
    highest = sorted(peaks, key=lambda lag: -scores[lag])
    divisors = [lag for lag in peaks if any(top % lag == 0 for top in highest[:2])]
    periods: set[float] = {*highest[:4], *peaks[:1], *divisors[:6]}
    for period in _USUAL_PERIODS:
        repeats = period % 1 == 0 and period < len(scores) and scores[int(period)] > usual_peak
        if count >= cycles * period and (repeats or np.interp(1 / period, frequencies, power) > usual_power):
            periods.add(period)
    line = int(np.where((frequencies > 4 / count) & (frequencies < 1 / 3), power, 0).argmax())
    if not line or power[line] <= clear_power:
        return periods
    # In cycles over the sample. A usual season that drifts has side lines, up to one or so away.
    distances = {period: abs(1 / period - frequencies[line]) * count for period in periods}
    if any(distance <= 1.5 for period, distance in distances.items() if period in _USUAL_PERIODS):
        return periods
    # A long smooth cycle's autocorrelations peak only near its period, which the line places better.
    exact = round(float(1 / frequencies[line]), 2)
    return periods | {round(exact)} | ({exact} if min(distances.values(), default=1) > 0.3 else set())


def _flattened(values: Floats) -> Floats:
    """Standardised AR(1) residuals, zero at gaps, with their spectrum divided by its running median.

    A line then stands out only if it is narrower than any peak that the series' own dynamics can make.
    """
    observed = ~np.isnan(values)
    residuals = np.zeros(len(values))
    weights = weights_from_changes(values[observed])
    errors = Whitener.of(values[observed], weights, 1, thetas=(1.0,)).innovations(values[observed], weights)
    residuals[observed] = np.clip(errors / local_sizes(errors), -_CLIPPED_AT, _CLIPPED_AT)
    spectrum = fft.rfft(residuals)
    spectrum[0] = 0
    flat = fft.irfft(spectrum / (median_filter(np.abs(spectrum), _SMOOTHED_OVER) + 1e-9), len(values))
    return flat / (flat.std() + 1e-300)


def _without_calendar(values: Floats, periods: tuple[float, ...]) -> Floats:
    """Less the usual change at each point of the longest whole period that is seen often enough."""
    whole = [int(period) for period in periods if period % 1 == 0 and len(values) >= _CYCLES_REMOVED * period]
    if not whole:
        return values
    usual = np.nan_to_num(column_medians(by_cycle(np.diff(values, prepend=np.nan), whole[-1], np.nan)))
    return values - np.resize((usual - usual.mean()).cumsum(), len(values))


def _is_of_calendar(period: float, periods: tuple[float, ...]) -> bool:
    """Whether it is about a divisor of one of the calendar's periods, or a multiple of over four."""
    ratios = np.array([max(other / period, period / other) for other in periods if not 1.5 < period / other < 4.5])
    return bool((np.abs(ratios - np.rint(ratios)) < _SAME_PERIOD).any())


def _divisors(period: float, of_calendar: tuple[float, ...]) -> list[Cycle]:
    """The calendar's cycles that a longer one holds. A fortnight must show more than its weeks do."""
    return [_cycle("steps", other, 0, []) for other in of_calendar if other < period]


def found_cycles(values: Floats, first: int, of_calendar: tuple[float, ...], is_dated: bool) -> list[Cycle]:
    """The cycles in the values from the row `first` on, other than the calendar's."""
    steps = Steps(first + np.arange(len(values)), None, np.empty((len(values), 0)))
    values = _without_calendar(values, of_calendar)
    observed = values[~np.isnan(values)]
    if len(observed) < 3 * min(_USUAL_PERIODS):
        return []
    low, high = order_statistic(observed, _TYPICAL_LEVEL), order_statistic(observed, 1 - _TYPICAL_LEVEL)
    if low == high:
        return []
    # One typo would otherwise hide every cycle.
    values = ((values - low) / (high - low)).clip(-1, 2)
    if cycles := _by_evidence(values, steps, of_calendar, is_dated):
        return cycles
    period = _repeating_lag(values[-_REPEAT_WINDOW:])
    # Two seasons repeat as well as one does, so here no multiple of one is new.
    if period is None or _is_of_calendar(period, of_calendar) or any(period % other < 1 for other in of_calendar):
        return []
    return [_cycle("steps", period, _HURDLE, [])]


@compiled
def _spread_of_changes(values: Floats, lag: int) -> float:
    """Their mean distance from their mean, or infinity if gaps leave under a third of them."""
    total, count, distances = 0.0, 0, 0.0
    for row in range(lag, len(values)):
        change = values[row] - values[row - lag]
        total, count = total + (0.0 if np.isnan(change) else change), count + (not np.isnan(change))
    for row in range(lag, len(values)):
        distance = abs(values[row] - values[row - lag] - total / count)
        distances += 0.0 if np.isnan(distance) else distance
    return distances / count if 3 * count >= len(values) else np.inf


def _repeating_lag(values: Floats) -> int | None:
    """The first lag at which the values all but repeat (de Cheveigné and Kawahara, 2002).

    This finds a cycle whose few sharp turns, like a sawtooth's, are outliers to the search by evidence.
    """
    lags = np.arange(1, int(len(values) / _FEWEST_REPEATS) + 2)
    spreads = np.array([_spread_of_changes(values, lag) for lag in lags.tolist()]) + _ROUNDING_ERROR
    is_close = (spreads < _CLOSE_REPEAT * spreads.cumsum() / lags) & (lags > 2) & np.isfinite(spreads).all()
    return next(iter(lags[:-1][is_close[:-1] & (spreads[:-1] < spreads[1:])].tolist()), None)


def _by_evidence(values: Floats, steps: Steps, of_calendar: tuple[float, ...], is_dated: bool) -> list[Cycle]:
    """The one or two periods whose log Bayes factors pass their hurdles furthest."""
    residuals = _flattened(values)
    # A search over all periods finds a chance one about n times as easily, and its phase is less sure to hold.
    searched = _UNDATED_HURDLE + 2 * np.log(len(values))
    merits, favours_usual = dict[Cycle, float](), not (of_calendar or is_dated)
    for period in sorted(
        each for each in _shortlist(residuals, favours_usual) if not _is_of_calendar(each, of_calendar)
    ):
        has_days = any(7 * cycle.period == period and merit > 0 for cycle, merit in merits.items())
        is_usual = favours_usual and period in _USUAL_PERIODS and (period not in _WEEKS or has_days)
        cycle = _cycle("steps", period, _UNDATED_HURDLE if is_usual else searched, _divisors(period, of_calendar))
        merits[cycle] = _merit(cycle, steps, residuals)[0]
    cycles = sorted((cycle for cycle in merits if merits[cycle] > 0), key=merits.__getitem__, reverse=True)
    if not cycles:
        return []
    # A week's harmonics can mimic its days, so the best divisor also gets to go first.
    divisors = [cycle for cycle in cycles[1:] if cycles[0].period % cycle.period == 0]
    _, chosen = max(
        (_with_second(first, cycles, steps, residuals) for first in (cycles[0], *divisors[:1])), key=itemgetter(0)
    )
    chosen.sort(key=lambda cycle: cycle.period)
    chosen = [cycle for cycle in chosen if cycle.hurdle == _UNDATED_HURDLE or _beats_dynamics(cycle, values, steps)]
    return [
        _cycle("steps", cycle.period, _HURDLE, chosen[:number] + _divisors(cycle.period, of_calendar))
        for number, cycle in enumerate(chosen[: 2 - bool(of_calendar)])
    ]


def _beats_dynamics(cycle: Cycle, values: Floats, steps: Steps) -> bool:
    """Whether the cycle adds to an autoregression that was fitted without it, and so is no pseudo-cycle."""
    observed = ~np.isnan(values)
    values = values[observed]
    weights = np.ones(observed.sum())
    regress = Regression(Whitener.of(values, weights, min(_RIVAL_LAGS, len(values) // 10)), weights)
    columns = regress(cycle.columns(steps.take(observed)))
    return evidence_of_columns(columns, cycle.orders, regress(values)).log_factor > cycle.hurdle


def _merit(cycle: Cycle, steps: Steps, residuals: Floats) -> tuple[float, Floats]:
    """The cycle's log Bayes factor beyond its hurdle, and the residuals without it."""
    waves, slots = cycle.waves(steps)
    counted = waves * np.sqrt(np.bincount(slots))[:, None]
    found = evidence(counted.T @ counted, np.bincount(slots, residuals) @ waves, cycle.orders, residuals)
    return found.log_factor - cycle.hurdle, residuals - (waves @ found.coefficients)[slots]


def _with_second(first: Cycle, cycles: list[Cycle], steps: Steps, residuals: Floats) -> tuple[float, list[Cycle]]:
    """The first cycle and the best of a clearly other length, if any adds to it; and their merit together."""
    merit, residuals = _merit(first, steps, residuals)
    others = (c for c in cycles if max(c.period, first.period) > _APART * min(c.period, first.period))
    choices = [(merit + _merit(other, steps, residuals)[0], [first, other]) for other in others]
    return max([(merit, [first]), *choices], key=itemgetter(0))
