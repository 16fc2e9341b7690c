"""The usual distance between labels, and their usual days of the week."""

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.series.calendars.base import MONDAY_TO_FRIDAY, weekday_of

MOST = 0.9
"""The share of labels that must follow a pattern for it to be the series' calendar."""

_SAMPLE = 20_000


def commonest(values: Ints) -> tuple[int, float]:
    """The most frequent value, the least of them in a tie, and its share."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]), counts.max() / len(values)


def short_distance(distances: Floats | Ints) -> float:
    """A distance that is one step even when most rows are missing, and that a few stray labels do not move."""
    return np.quantile(distances, 0.2, method="lower").item()


def usual_step(distances: Floats | Ints) -> float | None:
    """The step of which nearly all distances are multiples, give or take a tenth; None for irregular times."""
    if len(distances) > _SAMPLE:
        # Whole stretches, since every k-th distance could be the same night of each week.
        distances = distances[(np.arange(10)[:, None] * (len(distances) // 10) + np.arange(_SAMPLE // 10)).ravel()]
    short = short_distance(distances)
    if short <= 0:
        return None
    step = np.quantile(distances[(distances >= 0.8 * short) & (distances <= 1.25 * short)], 0.5, method="lower").item()
    ratios = distances / step
    # A long hole may end anywhere: a logger restarts on a new phase, and a rounded step adds up.
    fits = (np.abs(ratios - np.round(ratios)) <= 0.1) & (ratios > 0.5) | (ratios > 10)
    is_single = np.abs(ratios - 1) <= 0.1
    is_exact = fits.all() and (distances[is_single] == step).all() and (distances % step == 0).all()
    return step if fits.mean() >= MOST and is_single.mean() >= (0.25 if is_exact else 0.5) else None


def open_weekdays(days: Ints) -> str:
    """A numpy weekmask of the days of the week in regular use among sorted, distinct days."""
    counts = np.bincount(weekday_of(days), minlength=7)
    if days[-1] - days[0] >= 21:
        return "".join("1" if count > 0.2 * counts.max() else "0" for count in counts)
    # In so short a span only a whole weekend left out is evidence of a closure.
    skips_weekend = counts[5:].sum() == 0 and weekday_of(days)[0] + days[-1] - days[0] > 6
    return MONDAY_TO_FRIDAY if skips_weekend else "1111111"
