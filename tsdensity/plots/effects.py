"""Plots of a fit's calendar and regressor effects."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.plots.style import GREY, PALETTE, PLAIN, WIDE, label, name_of, new_axes
from tsdensity.plots.timeline import draw_series, place

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20
_SHOWN_CYCLES = 2
_SHOWN_STEPS = 400
"""An effect that is no cycle is drawn over this many of the latest steps: a year of days."""
_SHOWN_POINTS = 2000


def plot_effects(fit: Any, ax: "Axes | None" = None, effect: str | None = None) -> "Axes":
    """A bar from each effect's lowest value to its highest; or one column of `fit.effects()`.

    A known regressor's effect is drawn against its values, and any other over the latest steps.
    """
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
    ax.set_yticks(np.arange(len(rows)), [name_of(name) for name in sizes.index[rows]], **PLAIN)
    ax.axvline(0, color=GREY, linewidth=1)
    title = "No effects were found" if sizes.empty else "Effects" if len(rows) == len(sizes) else "The largest effects"
    label(ax, title, f"Change in {series}, at its latest level", "")
    return ax


def _against(ax: "Axes", regressor: pd.Series, effect: pd.Series) -> None:
    """A dot for each step. On a log scale the dots at one value spread out, since the effect grows with the level."""
    codes, levels = pd.factorize(regressor, sort=True)
    is_known = codes >= 0
    has_levels = not pd.api.types.is_numeric_dtype(regressor) or len(levels) <= 2
    x = codes if has_levels else regressor.to_numpy(float)
    ax.plot(x[is_known], effect.to_numpy()[is_known], "o", color=PALETTE[0], markersize=4, alpha=0.5)
    if has_levels:
        names = [name_of(f"{each:g}" if isinstance(each, float) else each) for each in levels]
        ax.set_xticks(range(len(levels)), names, **PLAIN)
        ax.set_xlim(-0.5, len(levels) - 0.5)


def _shape(fit: Any, ax: "Axes | None", effect: str, series: str) -> "Axes":
    effects = fit.effects()
    if effect not in effects:
        raise InputError(f"This fit has no effect {effect!r}. It has: {', '.join(effects) or 'none'}.")
    ax = new_axes(ax, WIDE)
    ax.axhline(0, color=GREY, linewidth=1)
    history = fit.history
    regressors = history.known_frame(len(history) - len(effects), effects.index).rename(columns=str)
    if effect in regressors:
        _against(ax, regressors[effect].iloc[-_SHOWN_POINTS:], effects[effect].iloc[-_SHOWN_POINTS:])
        label(ax, f"Effect of {effect}", effect, f"Change in {series}")
        return ax
    column = effects.columns.get_loc(effect)
    # The cycles come first among the effects, in the order of the seasons.
    count = int(_SHOWN_CYCLES * fit.seasons[column]) + 1 if column < len(fit.seasons) else _SHOWN_STEPS
    values = effects[effect].iloc[-count:]
    x, axis = place(ax, values.index)
    draw_series(ax, x, values.to_numpy(), color=PALETTE[0], linewidth=1.5)
    label(ax, f"Effect of {effect}", axis, f"Change in {series}")
    return ax
