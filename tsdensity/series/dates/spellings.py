"""The ways in which a day, a month, a quarter or a week is spelt, reduced to formats that pandas reads."""

import datetime

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.text import Text, matches, substitute

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTHS = (
    "jan(?:uary?|v|vier|uari|eiro)?|jän(?:ner)?|ene(?:ro)?|gen(?:naio)?",
    "feb(?:ruary?|ruari|rero|braio)?|f[eé]v(?:r|rier|ereiro)?",
    "mar(?:ch|s|zo|ço)?|märz?|mrz|mrt|maart",
    "apr(?:il|ile)?|avr(?:il)?|abr(?:il)?",
    "ma[iy]o?|mag(?:gio)?|mei",
    "jun(?:e|i|io|ho)?|juin|giu(?:gno)?",
    "jul(?:y|i|io|ho)?|juil(?:let)?|lug(?:lio)?",
    "aug(?:ust|ustus)?|ao[uû]t|ago(?:sto)?",
    "sep(?:t|tember|tembre|tiembre)?|set(?:tembre|embro)?",
    "o[ck]t(?:ober|obre|ubre)?|ott(?:obre)?|out(?:ubro)?",
    "nov(?:ember|embre|iembre|embro)?",
    "d[eé][cz](?:ember|embre|embro)?|dic(?:iembre|embre)?",
)
_FIRST_MONTHS = [*enumerate(MONTHS, 1), *((3 * q - 2, f"q 0?{q}") for q in range(1, 5)), (1, "[hs] 1"), (7, "[hs] 2")]
_REWRITES = (
    # 2020.1 and -1234.5 are numbers and 10:11:12 is a time, though their digits could be dates.
    (r"^(\D*|0000.*|[-–]?\d*[.,]\d*-?|\d[.,\s\pZ']\d{3}.*|\d\d?:\d\d:\d\d)$", ""),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|de)\b", " "),
    (r"(\p{Latin}+)", r" \1 "),
    (r"\b(?:quarter|qtr)\b", "q"),
    (r"[-–/.,:'_\s\pZ年月日]+", " "),
    (r"^ ?(0?[1-4]) q ", r"q \1 "),
    *((f"(?:^| )(?:{name})(?: |$)", f" @{month} ") for month, name in _FIRST_MONTHS),
    (r"( w \d+)$", r"\1 1"),  # A week begins on its first day, a Monday.
    (r"^ | $", ""),
)
FORMATS = (
    *("%Y %m %d", "%d @%m %Y", "%d @%m %y", "@%m %d %Y", "@%m %d %y", "%Y @%m %d"),
    *("%Y %m", "%Y m %m", "%m %Y", "@%m %Y", "@%m %y", "%Y @%m", "%G w %V %u"),
)
_YEARS_AHEAD = 5


def plain(text: Text) -> Text:
    """Lower-case dates as numbers with one space between them, and @ on a named month: "2nd jan. 24" is "2 @1 24"."""
    return substitute(text, *_REWRITES)


def is_sorted(values: Floats) -> bool:
    """Whether the values never fall, or never rise."""
    changes = np.diff(values)
    return bool((changes >= 0).all() or (changes <= 0).all())


def with_century(dates: pd.Series) -> pd.Series:
    """Dates whose years had two digits. The latest is at most five years from now, and sorted years run on unbroken."""
    short = dates.dt.year.to_numpy() % 100
    run, latest = np.unwrap(short, period=100), datetime.date.today().year + _YEARS_AHEAD
    years = run + (latest - run.max()) // 100 * 100 if is_sorted(run) else short + (latest - short) // 100 * 100
    days = pd.to_datetime({"year": years, "month": dates.dt.month, "day": dates.dt.day}, errors="coerce")
    return days + (dates - dates.dt.normalize())


def days_by(cells: Text, *formats: str) -> pd.DatetimeIndex:
    """Plain cells read by the first of the formats that fits each, and NaT where none does."""
    days = pd.Series(pd.NaT, range(len(cells)), "M8[us]")
    left = cells.to_pandas()[matches(cells, r".*\d")]
    for form in formats:
        found = pd.to_datetime(left, format=form, errors="coerce").dropna() if len(left) else left
        if len(found):
            days[found.index] = with_century(found) if "%y" in form else found
            left = left.drop(found.index)
    return pd.DatetimeIndex(days)
