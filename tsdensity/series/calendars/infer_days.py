"""Recognise the calendar of dates that are at least a day apart."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity.series.calendars.base import DAY, HOUR, MONDAY_TO_FRIDAY, Calendar, is_weekend, weekday_of
from tsdensity.series.calendars.days import Days, HalfMonths, Months, TradingDays, first_days, month_numbers
from tsdensity.series.calendars.spacing import MOST, commonest, open_weekdays, short_distance, usual_step

RECENT = 400
"""Markets change their days and hours, and the future continues the latest: this many rows."""
_SETTLED_DAYS = 56
"""A market that has kept to other days of the week for eight weeks has changed them."""
_LATEST, _FEWEST_MISPLACED = 14, 3
"""This many of the latest dates without a step of their own are a new calendar, and no slips."""
_FEWEST_SPACED = 6
"""Five dates a fixed number of days apart can all miss the weekend, but six cannot unless they are weekly."""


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


def _every_few_business_days(days: Ints) -> Calendar | None:
    if len(days) < _FEWEST_SPACED or is_weekend(days).any():
        return None
    dates = days.astype("M8[D]")
    distances = np.busday_count(dates[:-1], dates[1:])
    step, share = commonest(distances)
    # A holiday that is not counted puts the later dates off by a day.
    is_regular = step > 1 and step % 5 and distances.min() == step and np.mean(distances % step == 0) >= MOST
    return TradingDays(step=step) if is_regular and share * len(distances) >= _FEWEST_SPACED - 1 else None


def _fills(days: Ints, weekmask: str) -> bool:
    """Whether the days take nearly all the chances that the weekmask gives them, over two weeks at least."""
    chances = np.busday_count(days[0].astype("M8[D]"), (days[-1] + 1).astype("M8[D]"), weekmask)
    return bool(len(days) >= max(MOST * chances, 2 * weekmask.count("1")))


def _daily(days: Ints) -> Calendar | None:
    recent, step = np.unique(days[-RECENT:]), usual_step(np.diff(days))
    latest = recent[recent > recent[-1] - _SETTLED_DAYS]
    if latest[-1] - latest[0] >= _SETTLED_DAYS - 7 and _fills(latest, open_weekdays(latest)):
        recent = latest
    weekmask = open_weekdays(recent)
    if weekmask != "1111111" and (step == 1 or _fills(recent, weekmask)):
        return TradingDays(weekmask)
    return None if step is None else Days(int(step), int(days[-1] % step))


def _recognised(days: Ints) -> Calendar | None:
    short = short_distance(np.diff(days))
    rules = [(2, _every_few_business_days), (15, _monthly), (13, _twice_monthly), (4, _weekly), (1, _daily)]
    for least, recognise in rules:
        if short >= least and (calendar := recognise(days)) is not None:
            return calendar
    return None


def _since_change(calendar: Calendar, days: Ints) -> Ints | None:
    """The latest days, if they have become more frequent than the calendar allows."""
    days = days[-RECENT:]
    is_misplaced = calendar.steps(pd.DatetimeIndex(days.astype("M8[D]"))) < 1
    if isinstance(calendar, TradingDays):
        is_misplaced |= ~np.is_busday(days[1:].astype("M8[D]"), calendar.weekmask)
    if is_misplaced[-_LATEST:].sum() < _FEWEST_MISPLACED:
        return None
    rows = np.flatnonzero(is_misplaced)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > _LATEST) + 1)
    return days[max(runs[-1][0] - 1, 0) :]


def infer_days(days: Ints, time_of_day: int) -> Calendar | None:
    """The calendar of at least two sorted day numbers, or None if they are irregular. After a change, the later one."""
    calendar = _recognised(days)
    if calendar is None:
        return None
    if (latest := _since_change(calendar, days)) is not None:
        calendar = _recognised(latest) or calendar
    return replace(calendar, time_of_day=time_of_day)  # type: ignore[type-var]
