"""Holidays as users name them, and the holiday that falls on each day. The rules are the `holidays` package's."""

import copy
import datetime as dt
import re
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import CalendarWarning, InputError, warn
from tsdensity.series.calendars.exchanges import check_market_name, closures, exchange_code

Holidays = tuple[str | tuple[dt.date, str], ...]
"""Codes such as "DE-BY" and "XNYS", and dates with their names."""

OBSERVED = " (observed)"
"""Follows a holiday's name on the day off that is given in its place."""
UNNAMED = "Holiday"
"""The one name of all dates that were given without any."""

_LISTED_YEARS = range(1900, 2101)
"""A calendar that no code describes is stored as its dates in these years. The package's rules end in 2100."""
_FURTHEST_OBSERVED = dt.timedelta(days=14)
"""Days off are given within this distance of their holiday, even after a week of festival."""
_REMARKS = re.compile(r"\s*\((estimated|substituted from [^)]*)\)")
"""These differ from year to year in the name of one holiday."""
_REMEDY = "Give a country ('DE'), a subdivision ('DE-BY'), a market ('XNYS'), dates ('2024-12-25') or a list of these."


def plain_holidays(spec: Any) -> Holidays:
    """A user's `holidays=`, checked and made of plain values only. The result is itself such a spec.

    Args:
        spec: A country, a subdivision, a market, a date, a dict or Series of names by date, an object of the
            `holidays` package, or a list of any of these. None is no holidays.

    Examples:
        >>> plain_holidays(["de-by", {"2024-11-29": "Black Friday"}])
        ('DE-BY', (datetime.date(2024, 11, 29), 'Black Friday'))
    """
    return () if spec is None else tuple(dict.fromkeys(_entries(spec)))


def holiday_names(plain: Holidays, days: pd.DatetimeIndex) -> np.ndarray:
    """Each day's holiday in English, or "" on an ordinary day.

    A day off in place of a holiday has that holiday's name and then `OBSERVED`. A day with several holidays has one
    name, so that it can be learnt from other years: a holiday's own day before an observed one, then the first listed.

    Examples:
        >>> holiday_names(plain_holidays("US"), pd.date_range("2021-12-23", periods=3)).tolist()
        ['', 'Christmas Day (observed)', 'Christmas Day']
    """
    positions, distinct = pd.factorize(days)
    years, names = distinct.year.unique().tolist(), dict[dt.date, str]()
    for entry in plain:
        listed = [pair for year in years for pair in _of_year(entry, year)] if isinstance(entry, str) else [entry]
        for day, name in listed:
            if day not in names or (names[day].endswith(OBSERVED) and not name.endswith(OBSERVED)):
                names[day] = name
    return np.array([names.get(day, "") for day in distinct.date], dtype=str)[positions]


def warn_of_unknown_years(plain: Holidays, first: int, last: int) -> None:
    """Warn if a calendar has no holidays for some year from `first` to `last`, whose days then pass for ordinary."""
    for code in (entry for entry in plain if isinstance(entry, str)):
        if unknown := [year for year in range(first, last + 1) if not _of_year(code, year)]:
            years = str(unknown[0]) if len(unknown) == 1 else f"{len(unknown)} years from {unknown[0]} to {unknown[-1]}"
            warn(
                f"The holidays of {code} are not known in {years}, so those days count as ordinary. Add their dates "
                "to holidays=, or update the holidays package.",
                CalendarWarning,
            )


def _entries(spec: Any) -> list[str | tuple[dt.date, str]]:
    from holidays import HolidayBase

    if isinstance(spec, HolidayBase):
        return _from_object(spec)
    if isinstance(spec, str) and not spec.strip()[:1].isdigit():
        return [_checked_code(spec)]
    if isinstance(spec, Mapping) or (isinstance(spec, pd.Series) and isinstance(spec.index, pd.DatetimeIndex)):
        return [_named(day, name) for day, name in spec.items()]
    if isinstance(spec, tuple) and len(spec) == 2 and isinstance(spec[0], dt.date) and isinstance(spec[1], str):
        return [_named(*spec)]
    if isinstance(spec, pd.DataFrame):
        raise InputError("holidays cannot be a DataFrame. Pass its names by date: frame.set_index(dates)[names].")
    if isinstance(spec, Iterable) and not isinstance(spec, str | bytes):
        return [entry for part in spec for entry in _entries(part)]
    return [(_as_date(spec), UNNAMED)]


def _named(day: Any, name: Any) -> tuple[dt.date, str]:
    if not isinstance(name, str) or not name:
        raise InputError(f"The holiday on {day} must have a name, not {name!r:.60}. Name it, or pass a list of dates.")
    return _as_date(day), str(name)


def _as_date(day: Any) -> dt.date:
    try:
        if isinstance(day, str):
            return dt.datetime.fromisoformat(day.strip()).date()
        if isinstance(day, dt.date | np.datetime64 | pd.Period) and not pd.isna(day):
            return (day.start_time if isinstance(day, pd.Period) else pd.Timestamp(day)).date()
    except ValueError:
        pass
    raise InputError(f"holidays has {day!r:.60}, which is not a date with the year first. {_REMEDY}")


def _checked_code(text: str) -> str:
    from holidays.registry import EntityLoader

    place, _, part = text.strip().partition("-")
    check_market_name(place := place.upper())
    if place not in {*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes()}:
        raise InputError(f"The holidays of {text!r} are not known. {_REMEDY}")
    if not part:
        return place
    rules = _rules(place)
    parts = {name.upper(): name for name in rules.subdivisions}
    parts |= {alias.upper(): name for alias, name in rules.subdivisions_aliases.items()}
    if part.upper() not in parts:
        raise InputError(
            f"{place} has no subdivision {part!r}. Choose one of: {', '.join([*rules.subdivisions, place])}."
        )
    return f"{place}-{parts[part.upper()]}"


def _rules(code: str, **options: Any) -> Any:
    """The package's object, in a language that does not depend on the machine's locale."""
    import holidays

    place, _, part = code.partition("-")
    kind = getattr(holidays, place)
    language = "en_US" if "en_US" in kind.supported_languages else kind.default_language
    return kind(subdiv=part or None, language=language, **options)


@lru_cache(maxsize=4096)
def _of_year(code: str, year: int, categories: tuple[str, ...] | None = None) -> tuple[tuple[dt.date, str], ...]:
    """The holidays of one year, each day's own before any that is observed on it.

    Outside the years of its rules, a market has the closures that `exchange_calendars` knows, without names.
    """
    rules = _rules(code)
    if not rules.start_year <= year <= rules.end_year:
        exchange = getattr(rules, "market", None) and (exchange_code(code) or exchange_code(rules.market))
        return tuple((day, UNNAMED) for day in (exchange and closures(exchange, year)) or ())
    around = [near for near in (year - 1, year, year + 1) if dt.MINYEAR <= near <= dt.MAXYEAR]
    own = _listed(_rules(code, years=around, observed=False, categories=categories))
    pairs = [
        (day, name if (day, name) in own else _observed_name(day, name, own))
        for day, name in _listed(_rules(code, years=around, categories=categories))
        if day.year == year
    ]
    return tuple(sorted(pairs, key=lambda pair: (pair not in own, pair)))


def _listed(rules: Any) -> list[tuple[dt.date, str]]:
    return [(day, _REMARKS.sub("", name)) for day in sorted(rules) for name in rules.get_list(day)]


def _observed_name(day: dt.date, name: str, own: list[tuple[dt.date, str]]) -> str:
    """Countries word it in many ways, and some not at all: then it stands in for the nearest holiday."""
    near = sorted((abs(other - day), holiday) for other, holiday in own if abs(other - day) <= _FURTHEST_OBSERVED)
    if not near or name in (holiday for _, holiday in near):
        return name
    return max((holiday for _, holiday in near if holiday in name), key=len, default=near[0][1]) + OBSERVED


def _from_object(given: Any) -> list[str | tuple[dt.date, str]]:
    """Its code, or its dates if it has other options or days of its own."""
    from holidays import HolidaySum

    if isinstance(given, HolidaySum):
        parts = [entry for part in given.holidays for entry in _from_object(part)]
        return parts + [(day, name) for day, name in given.items() if not any(day in part for part in given.holidays)]
    place = getattr(given, "country", None) or getattr(given, "market", None)
    # Some rules warn of years that they do not reach, and the user has not asked for those.
    with warnings.catch_warnings(action="ignore"):
        whole = copy.deepcopy(given)
        for year in _LISTED_YEARS:
            whole.get(dt.date(year, 1, 1))
        if place is None:
            return sorted(whole.items())
        code = _checked_code(f"{place}-{given.subdiv or ''}")
        if set(whole) == set(_rules(code, years=whole.years | set(_LISTED_YEARS))):
            return [code]
        categories = tuple(sorted(given.categories))
        names = dict(pair for year in whole.years for pair in reversed(_of_year(code, year, categories)))
    return [(day, names.get(day, name)) for day, name in sorted(whole.items())]
