"""Which cycles a series may have: its calendar's, the user's, or else up to two that are found in the data."""

import numpy as np
from scipy import fft

from tsdensity._util.arrays import Floats
from tsdensity.models.effects.estimation import evidence, rough_regression
from tsdensity.models.effects.terms import Cycle, Steps
from tsdensity.series.calendars.base import DAY, WEEK

MOST_SEASONS = 2
LEAST_CYCLES = 1.5

_USUAL_PERIODS = (4, 7, 12, 24, 48, 52.18, 96, 168, 288, 336, 365.25)
"""What calendars give rise to. Without dates these need less evidence than a period found by search."""

_HURDLE, _UNDATED_HURDLE = 2.0, 5.0
"""Log Bayes factors. Noise passes the first about once in fifty times."""

_MOST_HARMONICS = {"day": 72, "week": 84, "year": 26, "steps": 84}
"""These resolve ten minutes of a day, an hour of a week and a week of a year."""

_YEAR = 365.25 * DAY
_SHORTEST_MONTH = 28 * DAY
_OVERSAMPLING = 16
_CLEAR_PEAK, _USUAL_PEAK, _USUAL_POWER = 3.5, 2.5, 4
"""Autocorrelations in standard errors, and the periodogram over its mean, that put a period on the shortlist."""


def step_length(steps: Steps) -> float:
    """The usual time between steps, or infinity if they have no dates."""
    return np.inf if steps.times is None else float(np.median(np.diff(steps.times))) or np.inf


def _cycle(unit: str, period: float, hurdle: float, shorter: list[Cycle], finest: float | None = None) -> Cycle:
    """`finest` is the period in steps if the calendar had no closures. Harmonics of a shorter cycle are left to it."""
    harmonics = np.arange(1, min(int((finest or period) / 2), _MOST_HARMONICS[unit]) + 1)
    for other in shorter:
        ratio = 7 if (other.unit, unit) == ("day", "week") else period / other.period
        harmonics = harmonics[harmonics % ratio != 0] if ratio % 1 == 0 else harmonics
    return Cycle(unit, int(period) if period % 1 == 0 else round(period, 2), harmonics, hurdle)


def calendar_cycles(steps: Steps, periods: tuple[float, ...]) -> list[Cycle]:
    """The local day, week and year where steps are shorter than months; else the calendar's `periods` in steps."""
    step, cycles = step_length(steps), list[Cycle]()
    if steps.times is None or step >= _SHORTEST_MONTH / 2:
        return [
            _cycle("steps", period, _HURDLE, []) for period in periods if len(steps.positions) >= LEAST_CYCLES * period
        ]
    for unit, length in (("day", DAY), ("week", WEEK), ("year", _YEAR)):
        if length >= 2 * step and np.ptp(steps.times) + step >= LEAST_CYCLES * length:
            # Markets close, so a week may hold five days: count the rows in a usual whole one.
            counts = np.bincount(
                (steps.times - steps.times[0]) // int(length)
                if unit != "day"
                else steps.times // DAY - steps.times[0] // DAY
            )
            rows = (
                length / step
                if unit == "year" and any(abs(p * step / length - 1) < 0.01 for p in periods)
                else np.median(counts[:-1][counts[:-1] > 0]) // 1
            )
            cycles.append(_cycle(unit, float(rows), _HURDLE, cycles if unit == "week" else [], length / step))
    return cycles


def given_cycles(periods: tuple[float, ...], of_calendar: list[Cycle]) -> list[Cycle]:
    """The user's periods, which need no evidence. One that is the calendar's follows the local clock."""
    cycles = list[Cycle]()
    for period in periods:
        unit = next((cycle.unit for cycle in of_calendar if abs(cycle.period / period - 1) < 0.005), "steps")
        finest = next((2 * cycle.harmonics.max() for cycle in of_calendar if cycle.unit == unit != "steps"), None)
        cycles.append(_cycle(unit, period, -np.inf, cycles, finest))
    return cycles


def _shortlist(residuals: Floats) -> set[float]:
    """Periods at which the autocorrelations or the periodogram of standardised residuals stand out."""
    count = len(residuals)
    scores = fft.irfft(np.abs(fft.rfft(residuals, 2 * count)) ** 2)[: count // 3 + 2] / np.sqrt(count)
    power = np.abs(fft.rfft(residuals, _OVERSAMPLING * count)) ** 2 / count
    frequencies = np.arange(len(power)) / (_OVERSAMPLING * count)
    lags = np.arange(3, len(scores) - 1)
    peaks = lags[scores[lags] > np.maximum(np.maximum(scores[lags - 1], scores[lags + 1]), _CLEAR_PEAK)].tolist()
    highest = sorted(peaks, key=lambda lag: -scores[lag])
    divisors = [lag for lag in peaks if any(top % lag == 0 for top in highest[:2])]
    periods: set[float] = {*highest[:4], *peaks[:1], *divisors[:6]}
    for period in _USUAL_PERIODS:
        repeats = period % 1 == 0 and period < len(scores) and scores[int(period)] > _USUAL_PEAK
        if count >= 2 * period and (repeats or np.interp(1 / period, frequencies, power) > _USUAL_POWER):
            periods.add(period)
    line = int(np.where((frequencies > 4 / count) & (frequencies < 1 / 3), power, 0).argmax())
    if line and power[line] > np.log(count) + 3 and all(abs(1 / p - frequencies[line]) > 0.3 / count for p in periods):
        periods.add(round(float(1 / frequencies[line]), 2))
    return periods


def found_cycles(values: Floats, steps: Steps) -> list[Cycle]:
    """For a series whose calendar has no seasons: the shortlisted periods with the most evidence."""
    observed = ~np.isnan(values)
    if observed.sum() < 3 * min(_USUAL_PERIODS):
        return []
    regress, steps = rough_regression(values[observed]), steps.take(observed)
    residuals, spaced = regress(values[observed, None])[:, 0], np.zeros(len(values))
    spaced[observed] = np.clip(residuals / (residuals.std() + 1e-300), -3, 3)
    # A search over all periods finds a chance one about n times as easily, and its phase is less sure to hold.
    hurdles = {
        p: _UNDATED_HURDLE + (p not in _USUAL_PERIODS) * 2 * np.log(len(values)) for p in sorted(_shortlist(spaced))
    }
    cycles = [_cycle("steps", period, hurdle, []) for period, hurdle in hurdles.items()]
    columns, chosen = {cycle: regress(cycle.columns(steps)) for cycle in cycles}, list[Cycle]()
    while cycles and len(chosen) < MOST_SEASONS:
        found = {cycle: evidence(columns[cycle], cycle.orders, residuals) for cycle in cycles}
        best = max(cycles, key=lambda cycle: found[cycle].log_factor - cycle.hurdle)
        if found[best].log_factor <= best.hurdle:
            break
        chosen.append(best)
        residuals = residuals - columns[best] @ found[best].coefficients
        cycles = [cycle for cycle in cycles if max(cycle.period, best.period) > 3 * min(cycle.period, best.period)]
    chosen.sort(key=lambda cycle: cycle.period)
    return [_cycle("steps", cycle.period, cycle.hurdle, chosen[:number]) for number, cycle in enumerate(chosen)]
