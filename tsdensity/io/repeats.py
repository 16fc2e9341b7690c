"""Rows that share a time: the hour that clocks repeat in autumn, copies, and a row for each sale."""

import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.io.hints import Hints

_SHARED = ("America/New_York", "Australia/Sydney", "Pacific/Auckland", "America/Santiago", "Asia/Jerusalem")
"""Zones with other offsets repeat the same local hour as these, so it does not show where a file is from."""
_EUROPE = ("Europe/Berlin", "Europe/London", "Europe/Athens")
"""Europe changes its clocks at one instant, so the hour shows the offset."""


def _in_zone(times: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """Of a time that comes twice, the earlier is summer time. One that the clocks skip is NaT."""
    if times.tz is not None:
        return times.tz_convert(zone)
    is_summer = ~times.duplicated("first" if times[0] <= times[-1] else "last")
    return times.tz_localize(zone, ambiguous=is_summer, nonexistent="shift_forward" if times.is_normalized else "NaT")


def _has_clock_changes(times: pd.Index, zone: str) -> bool:
    """Whether these are local times, and those that come twice are the ones that the zone repeats."""
    is_local = isinstance(times, pd.DatetimeIndex) and times.tz is None and times.has_duplicates
    return is_local and (zoned := _in_zone(times, zone)).is_unique and not zoned.hasnans


def _zoned(rows: pd.DataFrame, zone: str) -> pd.DataFrame:
    if not isinstance(rows.index, pd.DatetimeIndex):
        raise InputError("A time zone needs dates, and the file has none. Leave it out, or give --date-column.")
    zoned = _in_zone(rows.index, zone)
    if (is_skipped := zoned.isna() & rows.iloc[:, 0].notna().to_numpy()).any():
        raise InputError(f"Clocks in {zone} skip {rows.index[is_skipped][0]}. Check the time zone.")
    return rows.set_axis(zoned)[zoned.notna()]


def one_row_each(rows: pd.DataFrame, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The rows in their time zone, with those of one time merged and counted in `notes`. The values come first.

    Unless `hints.repeats` merges them, rows whose values differ stay, for `as_history` to refuse.
    """
    zone, repeats = hints.time_zone, hints.repeats
    zones = () if zone or repeats else _SHARED + _EUROPE
    if rule := next((rule for rule in zones if _has_clock_changes(rows.index, rule)), None):
        zone, repeats = (rule, None) if rule in _EUROPE else (None, "mean")
        found = f"as in {zone}. For another zone" if zone else "as in several zones. To keep both hours"
        notes.append(f"{rows.index[rows.index.duplicated()][0]} comes twice, {found}, pass --time-zone or time_zone=.")
    rows = rows if zone is None else _zoned(rows, zone)
    if rows.index.is_unique:
        return rows
    if repeats is None:
        merged = rows[~rows.reset_index(allow_duplicates=True).duplicated().to_numpy()]
        how = "copies count once. To add them up, pass --repeats sum or repeats='sum'"
    else:
        groups = rows.groupby(level=0, sort=False)
        merged = groups.agg({name: "mean" if rows[name].dtype.kind == "f" else "last" for name in rows})
        if repeats == "sum":
            merged[rows.columns[0]] = groups[rows.columns[0]].sum(min_count=1)
        how = f"each date has the {repeats} of its values"
    if len(merged) < len(rows):
        notes.append(f"Merged {len(rows):,} rows into {len(merged):,}, {len(rows) - len(merged):,} fewer: {how}.")
    return merged
