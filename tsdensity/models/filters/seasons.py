"""Finding up to two seasons: a generous shortlist, then the location's own criterion."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tsdensity._util.arrays import Floats
from tsdensity.models.filters.averaging import Search
from tsdensity.models.filters.candidates import LEAST_CYCLES
from tsdensity.models.filters.quasi_likelihood import TINY
from tsdensity.models.filters.sample import Sample

MOST_SEASONS = 2
_USUAL_PERIODS = (4, 7, 12, 24, 48, 52.18, 96, 168, 288, 336, 365.25)
"""What calendars give rise to. Without dates these need less evidence than a period found by search."""

_OVERSAMPLING = 16


def _rough_residuals(sample: Sample) -> tuple[Floats, Floats]:
    """Clipped residuals of an AR(1) with trend over their local size, zero in gaps; and weights that do the same."""
    origins, values = sample.origins, sample.values
    regressors = np.column_stack([np.ones(len(origins)), origins / len(values), values[origins]])
    residuals = values[origins + 1] - regressors @ np.linalg.lstsq(regressors, values[origins + 1])[0]
    residuals -= np.median(residuals)
    local = uniform_filter1d(np.abs(residuals), 101) + TINY
    clipped = np.clip(residuals / local, -3, 3)
    spaced = np.zeros(origins[-1] - origins[0] + 1)
    spaced[origins - origins[0]] = clipped - clipped.mean()
    return spaced / (spaced.std() + TINY), 1 / (9 * local**2 + residuals**2)


def _shortlist(residuals: Floats) -> set[float]:
    """Periods at which the autocorrelations or the periodogram stand out."""
    count = len(residuals)
    scores = fft.irfft(np.abs(fft.rfft(residuals, 2 * count)) ** 2)[: count // 3 + 2] / np.sqrt(count)
    power = np.abs(fft.rfft(residuals, _OVERSAMPLING * count)) ** 2 / count
    frequencies = np.arange(len(power)) / (_OVERSAMPLING * count)
    lags = np.arange(3, len(scores) - 1)
    peaks = lags[scores[lags] > np.maximum(np.maximum(scores[lags - 1], scores[lags + 1]), 3.5)].tolist()
    highest = sorted(peaks, key=lambda lag: -scores[lag])
    divisors = [lag for lag in peaks if any(top % lag == 0 for top in highest[:2])]
    periods: set[float] = {*highest[:4], *peaks[:1], *divisors[:6]}
    for period in _USUAL_PERIODS:
        repeats = period % 1 == 0 and period < len(scores) and scores[int(period)] > 2.5
        if count >= LEAST_CYCLES * period and (repeats or np.interp(1 / period, frequencies, power) > 4):
            periods.add(period)
    line = int(np.where((frequencies > 4 / count) & (frequencies < 1 / 3), power, 0).argmax())
    if line and power[line] > np.log(count) + 3 and all(abs(1 / p - frequencies[line]) > 0.3 / count for p in periods):
        periods.add(float(1 / frequencies[line]))
    return periods


def find_seasons(sample: Sample, of_calendar: tuple[float, ...]) -> tuple[float, ...]:
    """The calendar's periods that help to predict the series or, if it has none, such periods found in the data."""
    residuals, weights = _rough_residuals(sample)
    weights[: sample.order] = 0
    if of_calendar:
        hurdles = {period: 0.0 for period in of_calendar if len(residuals) >= LEAST_CYCLES * period}
    else:
        searched = 3 * float(np.log(len(residuals)))
        hurdles = {period: 4.0 if period in _USUAL_PERIODS else searched for period in sorted(_shortlist(residuals))}
    if not hurdles:
        return ()
    count = int(np.count_nonzero(weights))

    def criterion(periods: tuple[float, ...]) -> float:
        return Search(sample.candidates(periods), weights, count, memory=True).criterion + sum(
            map(hurdles.__getitem__, periods)
        )

    chosen: tuple[float, ...] = ()
    best = criterion(chosen)
    for _ in range(MOST_SEASONS):
        apart = [period for period in hurdles if all(max(period, p) > 3 * min(period, p) for p in chosen)]
        value, periods = min(
            ((criterion(p), p) for p in (tuple(sorted((*chosen, new))) for new in apart)), default=(best, ())
        )
        if value >= best:
            break
        best, chosen = value, periods
    return chosen
