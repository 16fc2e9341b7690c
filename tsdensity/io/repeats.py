"""Rows that share a time: the hour that clocks repeat in autumn, copies, and a row for each sale."""

import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.io.hints import Hints

# One for each common rule of changing the clocks.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago"),
)


def _in_zone(times: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """Of a time that comes twice, the earlier is summer time. One that the clocks skip is NaT."""
    if times.tz is not None:
        return times.tz_convert(zone)
    is_summer = ~times.duplicated("first" if times[0] <= times[-1] else "last")
    return times.tz_localize(zone, ambiguous=is_summer, nonexistent="shift_forward" if times.is_normalized else "NaT")


def _zoned(rows: pd.DataFrame, hints: Hints, notes: list[str]) -> pd.DataFrame:
    times = rows.index
    if hints.time_zone is not None:
        if not isinstance(times, pd.DatetimeIndex):
            raise InputError("A time zone needs dates, and the file has none. Leave it out, or give --date-column.")
        zoned = _in_zone(times, hints.time_zone)
        if (is_skipped := zoned.isna() & rows.iloc[:, 0].notna().to_numpy()).any():
            raise InputError(f"Clocks in {hints.time_zone} skip {times[is_skipped][0]}. Check the time zone.")
        return rows.set_axis(zoned)[zoned.notna()]
    if isinstance(times, pd.DatetimeIndex) and times.tz is None and times.has_duplicates and hints.repeats is None:
        for zone in _ZONES:
            zoned = _in_zone(times, zone)
            if zoned.is_unique and not zoned.hasnans:
                repeated = times[times.duplicated()].min()
                notes.append(f"{repeated} comes twice, as in {zone}. For another zone, pass --time-zone (time_zone=).")
                return rows.set_axis(zoned)
    return rows


def one_row_each(rows: pd.DataFrame, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The rows in their time zone, with those of one time merged and counted in `notes`. The values come first.

    Unless `hints.repeats` merges them, rows whose values differ stay, for `as_history` to refuse.
    """
    rows = _zoned(rows, hints, notes)
    if rows.index.is_unique:
        return rows
    if hints.repeats is None:
        merged = rows[~pd.MultiIndex.from_arrays([rows.index, *(rows[name] for name in rows)]).duplicated()]
        how = "copies count once. To add them up, pass --repeats sum (repeats= in read_series)"
    else:
        groups = rows.groupby(level=0, sort=False)
        merged = groups.agg({name: "mean" if rows[name].dtype.kind == "f" else "last" for name in rows})
        if hints.repeats == "sum":
            merged[rows.columns[0]] = groups[rows.columns[0]].sum(min_count=1)
        how = f"each date has the {hints.repeats} of its values"
    if len(merged) < len(rows):
        notes.append(f"Merged {len(rows):,} rows into {len(merged):,}, {len(rows) - len(merged):,} fewer: {how}.")
    return merged
