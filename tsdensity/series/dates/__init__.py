"""Dates as they are spelt in files and in indexes of strings."""

from tsdensity.series.dates.days import dates_from_digits
from tsdensity.series.dates.parsing import looks_like_date, parse_dates

__all__ = ["dates_from_digits", "looks_like_date", "parse_dates"]
