"""The ways in which a day, a month, a quarter or a week is spelt."""

import numpy as np
import pyarrow.compute as pc

from tsdensity._util.arrays import Floats
from tsdensity._util.text import Text, as_floats, matches, substitute

# The beginnings of the months' names in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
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
_ANY_MONTH = "|".join(_MONTHS)
_PIECES = {
    "YYYY": r"(?P<year>\d{4})",
    "YY": r"(?P<year>\d{4}|\d\d)",
    "MM": r"(?P<month>\d\d?)",
    "MON": f"(?P<name>{_ANY_MONTH})",
    "DD": r"(?P<day>\d\d?)",
    "A": r"(?P<first>\d\d?)",
    "B": r"(?P<second>\d\d?)",
    "Q": "0?(?P<quarter>[1-4])",
    "H": "(?P<half>[12])",
    "WW": r"(?P<week>\d\d?)",
}
_SPELLINGS = [
    "^" + " ".join(_PIECES.get(piece, piece) for piece in spelling.split()) + "$"
    for spelling in (
        *("YYYY MM DD", "A B YY", "DD MON YY", "MON DD YY", "YYYY MON DD"),
        *("YYYY MM", "YYYY m MM", "MM YYYY", "MON YY", "YYYY MON"),
        *("YYYY q Q", "q Q YY", "Q q YY", "YYYY [hs] H", "[hs] H YYYY", "YYYY w WW"),
    )
]
_FIELDS = ("year", "month", "day", "first", "second", "quarter", "half", "week")
_WEEKDAY = r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"


def _plain(text: Text) -> Text:
    """Lower-case fields with one space between them: "Tue, 2nd Jan. 2024" is "2 jan 2024"."""
    return substitute(
        text,
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
        (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
        (f"{_WEEKDAY}|\\b(?:of|de)\\b", " "),
        (r"(\p{Latin}+)", r" \1 "),
        (r"\b(?:quarter|qtr)\b", "q"),
        (r"[-–/.,:'_\s\pZ年月日]+", " "),
        (r"^ | $", ""),
    )


def month_numbers(names: Text) -> Floats:
    """1 to 12 for the names of months, and NaN for other text."""
    return np.select([matches(names, f"(?:{name})\\.?") for name in _MONTHS], np.arange(1.0, 13), np.nan)


def date_fields(text: Text) -> dict[str, Floats]:
    """The fields of dates in lower case, NaN where a date has no such field. All are NaN for other text.

    `first` and `second` are a day and a month in an order that is yet to be settled.
    """
    fields = {name: np.full(len(text), np.nan) for name in _FIELDS}
    # 2020.1 and -1234.5 are numbers and 10:11:12 is a time, though their digits could be dates.
    rows = np.flatnonzero(~matches(text, r"[-–]?\d*[.,]\d*-?|\d[.,\s\pZ']\d{3}.*|\d\d?:\d\d:\d\d"))
    plain = _plain(text.take(rows))
    for spelling in _SPELLINGS:
        if not len(rows):
            break
        found = pc.extract_regex(plain, spelling)
        is_found = found.is_valid().to_numpy(zero_copy_only=False)
        found = found.filter(is_found)
        for field in found.type if len(found) else ():
            name, read = ("month", month_numbers) if field.name == "name" else (field.name, as_floats)
            fields[name][rows[is_found]] = read(found.field(field.name))
        rows, plain = rows[~is_found], plain.filter(~is_found)
    return fields
