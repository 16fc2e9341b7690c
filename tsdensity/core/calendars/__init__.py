"""Calendars: which label follows which, where a series has gaps, and what its future dates are."""

from tsdensity.core.calendars.base import Calendar
from tsdensity.core.calendars.clock import Clock, TradingHours
from tsdensity.core.calendars.counted import Events, Numbers, Periods
from tsdensity.core.calendars.days import Days, HalfMonths, Months, TradingDays
from tsdensity.core.calendars.infer import infer_calendar

__all__ = [
    "Calendar",
    "Clock",
    "Days",
    "Events",
    "HalfMonths",
    "Months",
    "Numbers",
    "Periods",
    "TradingDays",
    "TradingHours",
    "infer_calendar",
]
