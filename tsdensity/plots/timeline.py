"""Labels of any kind on the horizontal axis, and lines through long series with gaps."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.plots.style import PLAIN, name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLICES = 1500
_UNITS = {"Days": "1D", "Hours": "1h", "Minutes": "1min", "Seconds": "1s"}


def is_time(index: pd.Index) -> bool:
    """Whether labels are dates, periods, durations or step numbers."""
    return isinstance(index, pd.PeriodIndex) or index.dtype.kind in "Mmiu"


def index_name(index: pd.Index) -> str:
    return name_of(tuple(name for name in index.names if name is not None))


def share_shown(shown: int, count: int) -> str:
    """Words for a title, if some rows are left out."""
    return f" ({shown:,} of {count:,})" * (shown < count)


def spread_rows(count: int, most: int) -> Ints:
    """At most `most` of `count` rows, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _dates(ax: "Axes", dates: pd.DatetimeIndex) -> Floats:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

    if getattr(ax, "freq", None) is not None:
        # pandas has drawn here, and counts the axis in its own periods.
        ax.set_autoscalex_on(True)
        return np.asarray(ax.convert_xunits(dates.tz_localize(None)), dtype=float)
    locator = AutoDateLocator(dates.tz, minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, dates.tz))
    return date2num((dates if dates.tz is None else dates.tz_convert(None)).to_numpy())


def _as_dates(index: pd.Index) -> pd.DatetimeIndex | None:
    """None for other labels, and for years that matplotlib cannot show."""
    if (
        not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
        or not 100 < index.min().year <= index.max().year < 9000
    ):
        return None
    try:
        return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    except pd.errors.OutOfBoundsDatetime:
        return None


def place(ax: "Axes", index: pd.Index) -> tuple[Floats, str]:
    """Give the horizontal axis ticks that suit the labels. Returns their positions, and a name for the axis."""
    if (dates := _as_dates(index)) is not None:
        return _dates(ax, dates), "" if dates.tz is None else f"Time in {dates.tz}"
    if isinstance(index, pd.TimedeltaIndex):
        span = index.max() - index.min()
        unit = next((name for name, length in _UNITS.items() if span >= 3 * pd.Timedelta(length)), "Seconds")
        return (index / pd.Timedelta(_UNITS[unit])).to_numpy(), unit
    is_whole = index.dtype.kind in "iu"
    if is_whole or index.dtype.kind == "f":
        from matplotlib.ticker import MaxNLocator

        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=is_whole, steps=[1, 2, 5, 10], min_n_ticks=1))
        return index.to_numpy(dtype=float), name_of(index.name, "Step" * is_whole)
    rows = spread_rows(len(index), 5)
    ax.set_xticks(rows, [name_of(label) for label in index[rows]], **PLAIN)
    return np.arange(len(index), dtype=float), index_name(index)


def _visible(y: Floats) -> Ints:
    """The rows that decide how a line looks: its ends, and in each thin slice the extremes or else a gap."""
    if len(y) <= 4 * _SLICES:
        return np.arange(len(y))
    width = -(-len(y) // _SLICES)
    slices = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    starts, is_gap = np.arange(len(slices)) * width, np.isnan(slices)
    extremes = [starts + np.where(is_gap, np.inf, sign * slices).argmin(axis=1) for sign in (1, -1)]
    return np.unique(np.concatenate([[0, len(y) - 1], *extremes]))


def _alone(y: Floats) -> Bools:
    is_known = np.pad(np.isfinite(y), 1)
    return is_known[1:-1] & ~is_known[:-2] & ~is_known[2:]


def draw_series(ax: "Axes", x: Floats, y: Floats, **style: Any) -> None:
    """A line that breaks at gaps, with a dot for each value between two gaps. A long one keeps its extremes."""
    rows = _visible(y)
    x, y = x[rows], y[rows]
    dots = {"marker": ".", "markersize": 4, "markevery": alone.tolist()} if (alone := _alone(y)).any() else {}
    ax.plot(x, y, **dots | style)
