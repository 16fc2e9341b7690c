"""Plots of a fit's calendar and regressor effects."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity.plots.style import GREY, PALETTE, WIDE, label, name_of, new_axes
from tsdensity.plots.timeline import draw_series, place

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20
_SHOWN_CYCLES = 2
_SHOWN_STEPS = 400
"""An effect that is no cycle is drawn over so many of the latest steps: a year of days."""


def plot_effects(fit: Any, ax: "Axes | None" = None, effect: str | None = None) -> "Axes":
    """A bar from each effect's lowest value to its highest; or one column of `fit.effects()` over the latest steps."""
    if not hasattr(fit, "effects"):
        raise InputError(f"A {type(fit).__name__} has no effects. Pass a fit of AutoDensity or one of its members.")
    series = name_of(fit.history.name, "the series")
    return _sizes(fit, new_axes(ax), series) if effect is None else _shape(fit, ax, effect, series)


def _sizes(fit: Any, ax: "Axes", series: str) -> "Axes":
    sizes = fit.effect_sizes()
    lowest = np.minimum(sizes["lowest"].to_numpy(), 0)
    highest = np.maximum(sizes["highest"].to_numpy(), 0)
    rows = np.argsort(highest - lowest)[-_MOST_BARS:]
    ax.use_sticky_edges = False
    ax.barh(np.arange(len(rows)), (highest - lowest)[rows], left=lowest[rows], color=PALETTE[0], height=0.6)
    ax.set_yticks(np.arange(len(rows)), [name_of(name) for name in sizes.index[rows]])
    ax.axvline(0, color=GREY, linewidth=1)
    title = "No effects were found" if sizes.empty else "Effects" if len(rows) == len(sizes) else "The largest effects"
    label(ax, title, f"Change in {series}, at its latest level", "")
    return ax


def _shape(fit: Any, ax: "Axes | None", effect: str, series: str) -> "Axes":
    effects = fit.effects()
    if effect not in effects:
        raise InputError(f"This fit has no effect {effect!r}. It has: {', '.join(effects) or 'none'}.")
    column = effects.columns.get_loc(effect)
    # The cycles come first among the effects, in the order of the seasons.
    count = int(_SHOWN_CYCLES * fit.seasons[column]) + 1 if column < len(fit.seasons) else _SHOWN_STEPS
    values = effects[effect].iloc[-count:]
    ax = new_axes(ax, WIDE)
    x, axis = place(ax, values.index)
    ax.axhline(0, color=GREY, linewidth=1)
    draw_series(ax, x, values.to_numpy(), color=PALETTE[0], linewidth=1.5)
    label(ax, f"Effect of {effect}", axis, f"Change in {series}")
    return ax
