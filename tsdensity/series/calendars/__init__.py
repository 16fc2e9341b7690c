"""Calendars: which label follows which, where a series has gaps, and what its future dates are."""

from tsdensity.series.calendars.base import Calendar
from tsdensity.series.calendars.business_hours import BusinessHours
from tsdensity.series.calendars.clock import Clock, TradingHours
from tsdensity.series.calendars.counted import Events, Numbers, Periods
from tsdensity.series.calendars.days import Days, HalfMonths, Months, TradingDays
from tsdensity.series.calendars.exchanges import Exchange
from tsdensity.series.calendars.infer import infer_calendar

__all__ = [
    "BusinessHours",
    "Calendar",
    "Clock",
    "Days",
    "Events",
    "Exchange",
    "HalfMonths",
    "Months",
    "Numbers",
    "Periods",
    "TradingDays",
    "TradingHours",
    "infer_calendar",
]
