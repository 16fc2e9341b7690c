"""Plots of a fit that has a scale filter."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.errors import InputError
from tsdensity.plots.style import GREY, PALETTE, WIDE, label, legend, name_of, new_axes
from tsdensity.plots.timeline import draw_series, place

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _ask(fit: Any, method: str, *arguments: Any) -> pd.Series:
    if not hasattr(fit, method):
        raise InputError(f"A {type(fit).__name__} has no {method}. Pass a fit of AutoDensity or FilteredDensity.")
    return getattr(fit, method)(*arguments)


def plot_volatility(fit: Any, ax: "Axes | None" = None) -> "Axes":
    """`fit.volatility()` through time."""
    path, ax = _ask(fit, "volatility"), new_axes(ax, WIDE)
    x, axis = place(ax, path.index)
    draw_series(ax, x, path.to_numpy(), color=PALETTE[0], linewidth=1)
    ax.set_ylim(0, 1.06 * path.max())
    label(ax, f"Volatility of {name_of(fit.history.name, 'the series')}", axis, "Standard deviation, one step ahead")
    return ax


def plot_news_impact(fit: Any, ax: "Axes | None" = None, surprises: ArrayLike | None = None) -> "Axes":
    """`fit.news_impact()`, beside its mirror image, which shows any asymmetry."""
    impact, ax = _ask(fit, "news_impact", surprises).sort_index(), new_axes(ax)
    sizes = impact.index.to_numpy()
    ax.plot(sizes, impact.to_numpy(), color=PALETTE[0], linewidth=2, label="After the surprise")
    ax.plot(sizes, fit.news_impact(-sizes).to_numpy(), ":", color=GREY, linewidth=1.2, label="Mirror image")
    ax.set_ylim(0, 1.1 * ax.dataLim.ymax)
    label(ax, "News impact", f"Surprise in {name_of(fit.history.name, 'the series')}", "Next standard deviation")
    legend(ax)
    return ax
