"""The rows of a `Predictive` as densities: on one pair of axes, stacked, or as highest-density regions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity.distributions.predictive import Predictive
from tsdensity.plots.fan import quantity
from tsdensity.plots.profiles import Profile, profiles
from tsdensity.plots.style import (
    COVERAGES,
    MARKERS,
    PALETTE,
    PLAIN,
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
_OVERLAP = 2.5
_MOST_NAMED = 3
"""Of a row's point masses, the legend names this many."""


def _some(forecast: Predictive, most: int) -> tuple[Predictive, str]:
    """Evenly spaced rows, and words for the title if any are left out."""
    shown = forecast.iloc[spread_rows(len(forecast), most)]
    return shown, share_shown(len(shown), len(forecast))


def _row_kind(forecast: Predictive) -> str:
    """The name of the labels. Dates need none."""
    is_dated = isinstance(forecast.index, pd.DatetimeIndex | pd.PeriodIndex)
    return "" if is_dated else index_name(forecast.index)


def _mass_names(profile: Profile) -> list[str]:
    """Such as "P(0) = 40%" for each point mass; nothing for any but the largest."""
    named = np.argsort(-profile.masses)[:_MOST_NAMED]
    pairs = enumerate(zip(profile.points, profile.masses, strict=True))
    return [f"P({point:z,.10g}) = {_percent(mass)}" if k in named else "" for k, (point, mass) in pairs]


def _percent(mass: float) -> str:
    """Whole percents, unless that would show a chance as impossible or as certain."""
    rarer = min(mass, 1 - mass)
    return f"{mass:.{max(0, int(np.ceil(-np.log10(rarer) - 2 - 1e-6))) if rarer > 1e-9 else 0}%}"


def plot_densities(forecast: Predictive, ax: "Axes | None" = None, coverage: ArrayLike = COVERAGES) -> "Axes":
    """Up to six densities. A single one has its central intervals shaded.

    Counts show their probabilities: as bars or dots if they are few, and else as a curve. A point mass is a stem, whose
    share of the plot's height is its probability.
    """
    ax, (shown, count) = new_axes(ax), _some(forecast, MOST_OVERLAID)
    colours, is_single, drawn = shades(ax, coverage), len(shown) == 1, profiles(shown)
    height = "Density" if any(profile.is_density for profile in drawn) else "Probability"
    for k, (row, profile) in enumerate(zip(shown.index, drawn, strict=True)):
        style, names = line_style(k), _mass_names(profile)
        if is_single and profile.is_dotted:
            _draw_bars(ax, shown, profile, colours)
        elif profile.y.size or not is_single:
            style |= {"marker": MARKERS[k], "markersize": 4, "linewidth": 0.8} if profile.is_dotted else {}
            name = height if is_single else ", ".join(filter(None, [name_of(row), *names]))
            ax.plot(profile.y, profile.heights, label=name, **style)
        for point, mass, name in zip(profile.points, profile.masses, names, strict=True):
            stem = {"color": PALETTE[1], "label": name} if is_single else {"color": style["color"]}
            ax.axvline(point, 0, mass, marker="o", markevery=[1], linewidth=2, clip_on=False, zorder=3, **stem)
        if is_single and profile.y.size and not profile.is_dotted:
            _shade_intervals(ax, shown, profile.y, profile.heights, colours)
    ax.set_ylim(0, None if any(profile.y.size for profile in drawn) else 1)
    _whole_ticks(ax, drawn)
    kind, first = _row_kind(shown), name_of(shown.index[0])
    where = f"at {kind} = {first}" if kind else f"for {'step ' * (shown.index.dtype.kind == 'i')}{first}"
    label(ax, f"{height} {where}" if is_single else _title(drawn) + count, quantity(shown), height)
    legend(ax, None if is_single else kind)
    return ax


def _title(drawn: list[Profile]) -> str:
    return f"Predictive {'densities' if any(profile.is_density for profile in drawn) else 'probabilities'}"


def _whole_ticks(ax: "Axes", drawn: list[Profile]) -> None:
    if all(profile.is_dotted and not (profile.y % 1).any() for profile in drawn) and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)


def _draw_bars(ax: "Axes", row: Predictive, profile: Profile, colours: dict[float, str]) -> None:
    """Each bar has the shade of the narrowest central interval that holds its value."""
    y, heights, widths = profile.y, profile.heights, profile.widths
    ax.bar(y, heights, widths, fill=False, edgecolor=PALETTE[0], linewidth=0.6, label="Probability", zorder=2)
    for coverage, colour in colours.items():
        lower, upper = row.interval(coverage).iloc[0]
        inside = (lower <= y) & (y <= upper)
        ax.bar(y[inside], heights[inside], widths[inside], color=colour, label=f"{100 * coverage:g}% interval")
    median = row.median().item()
    ax.vlines(median, 0, row.point_mass(median).item(), color=accent(), linewidth=1.4, label="Median")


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

    A point mass is a stem, which would reach the next row if its probability were 1. A few counts are bars.
    """
    ax, (shown, count) = new_axes(ax, (6.4, 4.8)), _some(forecast, _MOST_STACKED)
    drawn, rows = profiles(shown), np.arange(len(shown))
    peaks = np.array([profile.heights.max() for profile in drawn if profile.y.size] or [1])
    # One sharp peak must not flatten all the others. Bars line up, so they would hide those behind them.
    has_bars = any(profile.is_dotted for profile in drawn)
    scale = 0.9 / peaks.max() if has_bars else _OVERLAP / max(np.median(peaks), peaks.max() / 2.5)
    for row, profile in zip(rows, drawn, strict=True):
        depth, y, height = 2 - row / len(shown), profile.y, scale * profile.heights
        if profile.is_dotted:
            ax.bar(y, height, profile.widths, row, color=tint(ax, 0.6), linewidth=0, zorder=depth)
        else:
            ax.fill_between(y, row, row + height, color=tint(ax, 0.25), alpha=0.9, linewidth=0, zorder=depth)
            ax.plot(y, row + height, color=PALETTE[0], linewidth=1, zorder=depth)
    points, masses = np.hstack([[profile.points, profile.masses] for profile in drawn])
    if points.size:
        feet = rows.repeat([len(profile.points) for profile in drawn])
        name = "Point mass" if np.ptp(points) else f"P({points[0]:z,.10g})"
        ax.vlines(points, feet, feet + masses, color=PALETTE[1], linewidth=3, label=f"{name}, as a share\nof one row")
        legend(ax)
    _whole_ticks(ax, drawn)
    named = rows[:: -(-len(rows) // 13)]
    ax.set_yticks(named, [name_of(row) for row in shown.index[named]], **PLAIN)
    label(ax, _title(drawn) + count, quantity(shown), _row_kind(shown))
    return ax


def plot_regions(forecast: Predictive, ax: "Axes | None" = None, coverage: ArrayLike = COVERAGES) -> "Axes":
    """Highest-density regions as a bar for each of up to 60 rows, with a dot at the highest mode (Hyndman, 1996)."""
    ax, (shown, count) = new_axes(ax), _some(forecast, _MOST_REGIONS)
    x, axis = place(ax, shown.index)
    steps = np.diff(np.unique(x))
    width = 0.7 * (np.quantile(steps, 0.1) if steps.size else 1)
    if not steps.size:
        ax.set_xticks(x, [name_of(row) for row in shown.index], **PLAIN)
        ax.set_xlim(x[0] - 2, x[0] + 2)
    by_position = Predictive(shown.distribution, pd.Index(x))
    for mass, colour in shades(ax, coverage).items():
        region = by_position.hdr(mass)
        heights, name = region["upper"] - region["lower"], f"{100 * mass:g}% region"
        bars = ax.bar(region.index, heights, width, region["lower"], color=colour, linewidth=0, label=name)
        for bar in bars:
            bar.sticky_edges.y.clear()
        # A single value has no height, so it is a line.
        alone = region[heights.to_numpy() == 0]
        ax.hlines(alone["lower"], alone.index - width / 2, alone.index + width / 2, color=colour, linewidth=3, zorder=1)
    peaks = by_position.modes().sort_values("density")
    peaks = peaks[~peaks.index.duplicated(keep="last")].sort_index()
    ax.plot(peaks.index, peaks["mode"], "o", markersize=4, mfc=ax.get_facecolor(), mec=ink(), mew=0.8, label="Mode")
    label(ax, f"Highest-density regions{count}", axis, quantity(shown))
    legend(ax)
    return ax
