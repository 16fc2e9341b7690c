"""The rows of a `Predictive` as densities: on one pair of axes, stacked, or as highest-density regions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity.distributions.predictive import Predictive
from tsdensity.plots.fan import quantity
from tsdensity.plots.style import (
    COVERAGES,
    PALETTE,
    accent,
    ink,
    label,
    legend,
    line_style,
    name_of,
    new_axes,
    shades,
    tint,
)
from tsdensity.plots.timeline import index_name, place, share_shown, spread_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_OVERLAID, _MOST_STACKED, _MOST_REGIONS = 6, 25, 60
_TAIL, _OVERLAP = 0.003, 2.5


def _some(forecast: Predictive, most: int) -> tuple[Predictive, str]:
    """Evenly spaced rows, and words for the title if any are left out."""
    shown = forecast.iloc[spread_rows(len(forecast), most)]
    return shown, share_shown(len(shown), len(forecast))


def _row_kind(forecast: Predictive) -> str:
    """The name of the labels. Dates need none."""
    is_dated = isinstance(forecast.index, pd.DatetimeIndex | pd.PeriodIndex)
    return "" if is_dated else index_name(forecast.index)


def curves(forecast: Predictive) -> tuple[Floats, Floats, Floats]:
    """For each row: ascending values, the density there without any point mass, and the probability of zero."""
    zero = forecast.point_mass(0).to_numpy()
    tail = _TAIL * (1 - zero[:, None])
    # A row's own quantiles resolve a peak that is narrow beside the other rows.
    own = forecast.distribution.quantile(tail + (1 - 2 * tail) * np.linspace(0, 1, 41))
    low, high = own.min(), own.max()
    even = np.linspace(low - 0.04 * (high - low), high + 0.04 * (high - low), 400)
    y = np.sort(np.hstack([own, np.tile(even, (len(own), 1))]))
    y = np.sort(np.where((y == 0) & (zero[:, None] > 0), 1e-9 * (high - low), y))
    return y, forecast.distribution.pdf(y), zero


def plot_densities(forecast: Predictive, ax: "Axes | None" = None, coverage: ArrayLike = COVERAGES) -> "Axes":
    """Up to six densities. A single one has its central intervals shaded.

    A point mass at zero is a stem, whose share of the plot's height is its probability.
    """
    ax, (shown, count) = new_axes(ax), _some(forecast, MOST_OVERLAID)
    colours, is_single = shades(ax, coverage), len(shown) == 1
    for k, (row, y, density, zero) in enumerate(zip(shown.index, *curves(shown), strict=True)):
        style, name = line_style(k), name_of(row) + (f", P(0) = {zero:.0%}" if zero else "")
        ax.plot(y, density, label="Density" if is_single else name, **style)
        if zero > 0:
            stem = {"color": PALETTE[1], "label": f"P(0) = {zero:.0%}"} if is_single else {"color": style["color"]}
            ax.axvline(0, 0, zero, marker="o", markevery=[1], linewidth=2, **stem)
    if is_single:
        _shade_intervals(ax, shown, y, density, colours)
    ax.set_ylim(bottom=0)
    kind, first = _row_kind(shown), name_of(shown.index[0])
    where = f"at {kind} = {first}" if kind else f"for {'step ' * (shown.index.dtype.kind == 'i')}{first}"
    label(ax, f"Density {where}" if is_single else f"Predictive densities{count}", quantity(shown), "Density")
    legend(ax, None if is_single else kind)
    return ax


def _shade_intervals(ax: "Axes", row: Predictive, y: Floats, density: Floats, colours: dict[float, str]) -> None:
    for coverage, colour in colours.items():
        lower, upper = row.interval(coverage).iloc[0]
        inside = np.concatenate([[lower], y[(lower < y) & (y < upper)], [upper]])
        name = f"{100 * coverage:g}% interval"
        ax.fill_between(inside, np.interp(inside, y, density), color=colour, linewidth=0, label=name)
    median = row.median().item()
    ax.vlines(median, 0, np.interp(median, y, density), color=accent(), linewidth=1.4, label="Median")


def plot_stacked(forecast: Predictive, ax: "Axes | None" = None) -> "Axes":
    """Up to 25 densities, one behind another and all on one scale (Hyndman, Bashtannyk and Grunwald, 1996).

    A point mass at zero is a stem, which would reach the next row if its probability were 1.
    """
    ax, (shown, count) = new_axes(ax, (6.4, 4.8)), _some(forecast, _MOST_STACKED)
    values, densities, zeros = curves(shown)
    peaks, rows = densities.max(axis=1), np.arange(len(shown))
    # One sharp peak must not flatten all the others.
    heights = densities * _OVERLAP / max(np.median(peaks), peaks.max() / 2.5)
    for row, y, height in zip(rows, values, heights, strict=True):
        depth = 2 - row / len(shown)
        ax.fill_between(y, row, row + height, color=tint(ax, 0.25), alpha=0.9, linewidth=0, zorder=depth)
        ax.plot(y, row + height, color=PALETTE[0], linewidth=1, zorder=depth)
    if zeros.any():
        ax.vlines(0 * rows, rows, rows + zeros, color=PALETTE[1], linewidth=3, label="P(0), as a share\nof one row")
        legend(ax)
    named = rows[:: -(-len(rows) // 13)]
    ax.set_yticks(named, [name_of(row) for row in shown.index[named]], parse_math=False, usetex=False)
    label(ax, f"Predictive densities{count}", quantity(shown), _row_kind(shown))
    return ax


def plot_regions(forecast: Predictive, ax: "Axes | None" = None, coverage: ArrayLike = COVERAGES) -> "Axes":
    """Highest-density regions as a bar for each of up to 60 rows, with a dot at the highest mode (Hyndman, 1996)."""
    ax, (shown, count) = new_axes(ax), _some(forecast, _MOST_REGIONS)
    x, axis = place(ax, shown.index)
    steps = np.diff(np.unique(x))
    width = 0.7 * (np.quantile(steps, 0.1) if steps.size else 1)
    if not steps.size:
        ax.set_xticks(x, [name_of(row) for row in shown.index], parse_math=False, usetex=False)
        ax.set_xlim(x[0] - 2, x[0] + 2)
    by_position = Predictive(shown.distribution, pd.Index(x))
    for mass, colour in shades(ax, coverage).items():
        region = by_position.hdr(mass)
        heights, name = region["upper"] - region["lower"], f"{100 * mass:g}% region"
        bars = ax.bar(region.index, heights, width, region["lower"], color=colour, linewidth=0, label=name)
        for bar in bars:
            bar.sticky_edges.y.clear()
    peaks = by_position.modes().sort_values("density")
    peaks = peaks[~peaks.index.duplicated(keep="last")].sort_index()
    ax.plot(peaks.index, peaks["mode"], "o", markersize=4, mfc=ax.get_facecolor(), mec=ink(), mew=0.8, label="Mode")
    label(ax, f"Highest-density regions{count}", axis, quantity(shown))
    legend(ax)
    return ax
