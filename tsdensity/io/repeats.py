"""One row for each time: the hour that clocks repeat in autumn, copies, a feed's slips, and a row for each sale."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Ints
from tsdensity._util.errors import InputError
from tsdensity.io.hints import Hints
from tsdensity.series.calendars.base import DAY, instants, wall_times

_SHARED = ("America/New_York", "Australia/Sydney", "Pacific/Auckland", "America/Santiago", "Asia/Jerusalem")
"""Zones with other offsets repeat the same local hour as these, so it does not show where a file is from."""
_EUROPE = ("Europe/Berlin", "Europe/London", "Europe/Athens")
"""Europe changes its clocks at one instant, so the hour shows the offset."""
_TOLERANCE = 0.1
"""A reading within this share of a step is on time, as it is for the calendar."""
_NEIGHBOURS = 4
"""A reading is judged by this many on either side, so that a logger may restart on a new phase."""
_MOST_LATE, _MOST_REPEATED = 0.2, 0.02
"""Beyond these shares of the rows, the times are irregular or hold several series. Two slips are always few."""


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


def _are_late(stamps: Ints, step: int) -> Bools:
    """Which of some ascending, distinct times are out of phase with their neighbours."""
    in_phase, error = np.zeros((2, len(stamps)))
    for lag in range(1, _NEIGHBOURS + 1):
        apart = (stamps[lag:] - stamps[:-lag]) / step
        miss = np.abs(apart - apart.round())
        for side in (slice(lag, None), slice(-lag)):
            in_phase[side] += miss <= _TOLERANCE
            error[side] += miss
    is_late = in_phase < _NEIGHBOURS / 2
    # Of two readings in one step, the less punctual belongs elsewhere or is a repeat.
    crowded = np.flatnonzero(np.diff(stamps) < step / 2)
    is_late[crowded + (error[crowded + 1] >= error[crowded])] = True
    return is_late


def _on_steps(stamps: Ints, is_late: Bools, step: int) -> Ints:
    """Each late time moved to the step before or after it: to a free one first, and then to the nearer."""
    due, punctual = stamps.copy(), stamps[~is_late]
    for at in np.flatnonzero(is_late):
        following = np.searchsorted(punctual, stamps[at])
        earlier = stamps[at] - (stamps[at] - punctual[max(following - 1, 0)]) % step
        taken = np.append(due[max(at - 1, 0) : at], punctual[following : following + 1])
        slots = np.array([earlier, earlier + step])
        is_free = np.abs(slots[:, None] - taken).min(axis=1) >= step / 2
        choices = slots[is_free] if is_free.any() else taken
        due[at] = choices[np.abs(choices - stamps[at]).argmin()]
    return due


def _due_times(times: pd.Index) -> pd.Index | None:
    """For a regular feed within the day, the time at which each reading was due. None for any other times."""
    if not isinstance(times, pd.DatetimeIndex) or times.nunique() <= 2 * _NEIGHBOURS:
        return None
    stamps, first, slots = np.unique(instants(times), return_index=True, return_inverse=True)
    step = int(np.quantile(np.diff(stamps), 0.5, method="lower"))
    if step > DAY / 2 or np.mean(np.abs(np.diff(stamps) / step - 1) <= _TOLERANCE) < 0.5:
        return None
    if (is_late := _are_late(stamps, step)).any():
        # A time that comes on most days is part of the timetable, as a market's closing bar is.
        days, clock = np.divmod(wall_times(times)[first], DAY)
        is_late &= pd.Series(clock).groupby(clock).transform("size").to_numpy() < max(2, len(np.unique(days)) / 2)
    if is_late.sum() > max(2, _MOST_LATE * len(stamps)):
        return None
    return times + (_on_steps(stamps, is_late, step) - stamps)[slots].astype("m8[us]")


def _are_slips(rows: pd.DataFrame) -> bool:
    """Whether the readings that share a time are few, and differ by no more than neighbours in time do."""
    values = _without_copies(rows).iloc[:, 0]
    is_shared = values.index.duplicated(keep=False)
    shared, largest = values[is_shared].groupby(level=0), values[~is_shared].sort_index().diff().abs().max()
    is_few = is_shared.sum() - shared.ngroups <= max(2, _MOST_REPEATED * len(rows))
    return bool(is_few and not (shared.max() - shared.min() > largest).any())


def _merged(rows: pd.DataFrame, how: str) -> pd.DataFrame:
    groups = rows.groupby(level=0, sort=False)
    merged = groups.agg({name: "mean" if rows[name].dtype.kind == "f" else "last" for name in rows})
    if how == "sum":
        merged[rows.columns[0]] = groups[rows.columns[0]].sum(min_count=1)
    return merged


def _without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows.reset_index(allow_duplicates=True).duplicated().to_numpy()]


def one_row_each(rows: pd.DataFrame, hints: Hints, freq: Any, notes: list[str]) -> pd.DataFrame:
    """The rows in their time zone, with those of one time merged and counted in `notes`. The values come first.

    Rows whose values differ stay, for `as_history` to refuse, unless `hints.repeats` merges them or they are the few
    slips of a regular feed.
    """
    zone, repeats = hints.time_zone, hints.repeats
    zones = () if zone or repeats else _SHARED + _EUROPE
    if rule := next((rule for rule in zones if _has_clock_changes(rows.index, rule)), None):
        zone, repeats = (rule, None) if rule in _EUROPE else (None, "mean")
        found = f"as in {zone}. For another zone" if zone else "as in several zones. To keep both hours"
        notes.append(f"{rows.index[rows.index.duplicated()][0]} comes twice, {found}, pass --time-zone or time_zone=.")
    rows = rows if zone is None else _zoned(rows, zone)
    due = None if str(freq).lower() == "irregular" else _due_times(rows.index)
    if due is not None and (due.is_unique or repeats or _are_slips(rows.set_axis(due))):
        if (is_late := due != rows.index).any():
            moved = f"{rows.index[is_late][0]} to {due[is_late][0]}"
            notes.append(f"Moved {is_late.sum():,} late or early reading(s) to their steps, the first from {moved}.")
        rows = rows.set_axis(due)
        if due.has_duplicates and _without_copies(rows).index.has_duplicates:
            repeats = repeats or "mean"
    if rows.index.is_unique:
        return rows
    if repeats is None:
        merged, how = _without_copies(rows), "copies count once. To add them up, pass --repeats sum or repeats='sum'"
    else:
        merged, how = _merged(rows, repeats), f"each date has the {repeats} of its values"
    if len(merged) < len(rows):
        notes.append(f"Merged {len(rows):,} rows into {len(merged):,}, {len(rows) - len(merged):,} fewer: {how}.")
    return merged
