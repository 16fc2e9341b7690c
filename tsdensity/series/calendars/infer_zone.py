"""Recognise local dates that were stored in another time zone, such as London's midnights in UTC."""

import datetime as dt
import zoneinfo
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import DAY, HOUR, in_zone, wall_times
from tsdensity.series.calendars.infer_days import RECENT, best_months
from tsdensity.series.calendars.spacing import MOST

_LARGEST_DRIFT = 2 * HOUR
"""Two zones that change their clocks in opposite seasons move apart by this much."""
_SHORTEST_MONTH = 24
"""Days from one month's business day to the next's are more than this."""
_FEWEST_MONTHS = 8
"""Fewer dates may all lie on the eve of some day of the month by chance."""
_DAYS_COMPARED = 730
"""Zones that keep the same time for this long after the series give the same future dates."""


@cache
def _zones() -> list[zoneinfo.ZoneInfo]:
    return [zoneinfo.ZoneInfo(name) for name in sorted(zoneinfo.available_timezones()) if "/" in name]


def _is_eve_of_months(times: Ints) -> bool:
    """Whether the next days keep to a day of the month and these do not, as for Tokyo's month ends in UTC."""
    days = times // DAY
    is_monthly = len(days) >= _FEWEST_MONTHS and np.diff(days).min() > _SHORTEST_MONTH and times[-1] % DAY > 0
    return bool(is_monthly and best_months(days + 1)[1] >= MOST > best_months(days)[1])


def hidden_zone(labels: pd.Index) -> str | None:
    """A zone whose clock shows one time of day at all the latest labels, if their own clock or date is off.

    Dates without a zone are taken to be in UTC. Where zones that fit disagree on the future, most of them decide.
    """
    if not isinstance(labels, pd.DatetimeIndex) or labels[-1].year > dt.MAXYEAR - 3:  # zones' rules must reach ahead
        return None
    labels = labels[-RECENT:]
    times = wall_times(labels)
    drifts = (times - times[0] + DAY // 2) % DAY
    changes = np.flatnonzero(np.diff(drifts))
    if np.ptp(drifts) > _LARGEST_DRIFT or (np.diff(times) < DAY - _LARGEST_DRIFT).any():
        return None
    if not changes.size and not _is_eve_of_months(times):
        return None
    moments = in_zone(labels, "UTC")
    before, after = moments[: changes[-1] + 2 if changes.size else None][-2:].floor("us").to_pydatetime()
    fitting = [zone.key for zone in _zones() if before.astimezone(zone).time() == after.astimezone(zone).time()]
    clocks = {zone: np.unique(wall_times(moments.tz_convert(zone)) % DAY) for zone in fitting}
    fitting = [zone for zone in fitting if len(clocks[zone]) == 1]
    at_midnight = [zone for zone in fitting if clocks[zone][0] == 0]
    # One change of the hour may be the user's own, and meet some zone's by chance.
    return _commonest(at_midnight or (fitting if len(changes) > 1 else []), moments[-1].floor("s").to_pydatetime())


def _commonest(zones: list[str], last: dt.datetime) -> str | None:
    days = pd.date_range(last, periods=_DAYS_COMPARED, unit="s")
    alike = defaultdict(list)
    for zone in zones:
        times = wall_times(days.tz_convert(zone))
        alike[(times - times[0]).tobytes()].append(zone)
    return max(alike.values(), key=len)[0] if zones else None
