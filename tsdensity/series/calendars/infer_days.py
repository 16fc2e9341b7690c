"""Recognise the calendar of dates that are at least a day apart."""

from dataclasses import replace

import numpy as np

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import DAY, HOUR, MONDAY_TO_FRIDAY, Calendar, weekday_of
from tsdensity.series.calendars.days import Days, HalfMonths, Months, TradingDays, first_days, month_numbers
from tsdensity.series.calendars.spacing import MOST, commonest, open_weekdays, short_distance, usual_step

RECENT = 400
"""Markets change their days and hours, and the future continues the latest: this many rows."""


def usual_time_of_day(times: Ints) -> int:
    """The latest time of day in regular use, or noon if the times are scattered over the day."""
    clock = times[-RECENT:] % DAY
    usual, share = commonest(clock[-5:])
    usual = usual if share > 0.5 else commonest(clock)[0]
    is_near = np.abs((clock - usual + DAY // 2) % DAY - DAY // 2) <= 3 * HOUR
    return usual if is_near.mean() >= MOST else DAY // 2


def best_months(days: Ints) -> tuple[Months, float]:
    """The day of the month that fits best, and the share of dates that fall on it."""
    days = days[-RECENT:]
    months = month_numbers(days)
    day_of_month = days - first_days(months) + 1
    day, week = commonest(day_of_month)[0], commonest((day_of_month - 1) // 7)[0]
    weekday = commonest(weekday_of(days))[0]
    one_weekday = "".join("1" if other == weekday else "0" for other in range(7))
    rules = [Months(day=1), Months(day=31), Months(day=day)]
    for anchor, roll in [(31, "backward"), (1, "forward"), (day, "modifiedfollowing"), (day, "modifiedpreceding")]:
        rules.append(Months(day=anchor, roll=roll, weekmask=MONDAY_TO_FRIDAY))
    rules.append(Months(day=31, roll="backward", weekmask=one_weekday))
    rules.append(Months(day=min(7 * week + 1, 22), weekmask=one_weekday))
    shares = [float(np.mean(rule.days_in(months) == days)) for rule in rules]
    return rules[int(np.argmax(shares))], max(shares)


def _monthly(days: Ints) -> Calendar | None:
    distances = np.diff(month_numbers(days))
    if short_distance(distances) < 1:
        return None
    rule, share = best_months(days)
    step = usual_step(distances)
    if share == 1 and (distances > 0).all() and (len(days) > 2 or rule.day in (1, 31)):
        step = step if step and (distances % step == 0).all() else int(np.gcd.reduce(distances))
        is_weekly = rule.weekmask.count("1") == 1 and np.ptp(np.diff(days)) == 0
        return None if is_weekly else replace(rule, step=int(step))
    # A survey taken on any day of each month is monthly too, but four-weekly dates only seem so.
    is_steady = share >= 0.6 or np.mean(distances == step) >= MOST
    return (
        replace(rule, step=int(step))
        if (step and is_steady and commonest(np.diff(days))[1] < MOST) or (step and share >= MOST)
        else None
    )


def _twice_monthly(days: Ints) -> Calendar | None:
    months = month_numbers(days)
    day_of_month = np.where(month_numbers(days + 1) > months, 31, days - first_days(months) + 1)
    used = np.unique(day_of_month)
    if len(used) == 2 and len(days) >= 4 and 13 <= used[1] - used[0] <= 16:
        return HalfMonths(int(used[0]), int(used[1]))
    return None


def _weekly(days: Ints) -> Calendar | None:
    weekday, share = commonest(weekday_of(days[-RECENT:]))
    weeks = (days - weekday + 6) // 7
    step = usual_step(np.diff(weeks))
    if share < 0.6 or step is None:
        return None
    return Days(7 * int(step), int(7 * weeks[-1] + weekday - 3) % (7 * int(step)))


def _daily(days: Ints) -> Calendar | None:
    recent = np.unique(days[-RECENT:])
    weekmask, step = open_weekdays(recent), usual_step(np.diff(days))
    if weekmask != "1111111":
        open_days = np.busday_count(recent[0].astype("M8[D]"), (recent[-1] + 1).astype("M8[D]"), weekmask)
        is_dense = len(recent) >= max(MOST * open_days, 2 * weekmask.count("1"))
        if step == 1 or is_dense:
            return TradingDays(weekmask)
    return None if step is None else Days(int(step), int(days[-1] % step))


def infer_days(days: Ints, time_of_day: int) -> Calendar | None:
    """The calendar of at least two sorted day numbers, or None if they are irregular."""
    short = short_distance(np.diff(days))
    for least, recognise in [(15, _monthly), (13, _twice_monthly), (4, _weekly), (1, _daily)]:
        if short >= least and (calendar := recognise(days)) is not None:
            return replace(calendar, time_of_day=time_of_day)  # type: ignore[type-var]
    return None
