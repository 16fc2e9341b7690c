"""Steps ahead in bands, which share what is learnt. They hang on the calendar alone, never on the horizon asked for."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from math import ceil

from tsdensity.series.calendars import Calendar

_SHORTEST, _LONGEST, _GROWTH = 12, 400, 7
"""The first wide band ends with the first whole cycle that reaches the shortest number of steps, and each is this many
times as long as the last: a day and then a week of hours, or two and then fourteen weeks of days."""


def wide_bands(calendar: Calendar) -> Iterator[range]:
    """The steps that share one forest."""
    cycle = min(round(calendar.seasons[0]), _LONGEST) if calendar.seasons else 1
    first, last = 1, cycle * ceil(_SHORTEST / cycle)
    while True:
        yield range(first, last + 1)
        first, last = last + 1, last * _GROWTH


def narrow_bands(calendar: Calendar, horizon: int) -> list[range]:
    """The steps that share a pool's weights, as far as a horizon needs. Near steps get narrower bands."""
    ends = [0]
    for band in takewhile(lambda band: band[0] <= horizon, wide_bands(calendar)):
        last = band[-1]
        ends += [1, 4, *[last // 4] * (last // 4 >= _SHORTEST), last] if band[0] == 1 else [2 * (band[0] - 1), last]
    return [range(start + 1, end + 1) for start, end in pairwise(ends) if start < horizon]
