"""Fan charts."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity.distributions.origin import Origin
from tsdensity.distributions.predictive import Predictive
from tsdensity.plots.style import COVERAGES, WIDE, accent, ink, label, legend, name_of, new_axes, shades
from tsdensity.plots.timeline import draw_series, place, share_shown, spread_rows
from tsdensity.series.labels import show_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 2000


def quantity(forecast: Predictive) -> str:
    """What the forecast is of, as the name of an axis."""
    name, origin = name_of(forecast.name, "Value"), forecast.origin
    return f"{name},\nsummed after {show_label(origin.index[-1])}" if origin and origin.cumulative else name


def _draw_history(ax: "Axes", forecast: Predictive, origin: Origin, count: int) -> tuple[Floats, str]:
    """Returns the positions of the origin and of the forecast's rows, and the name of the axis."""
    path, labels = origin.path()[-count:], origin.index[-count:]
    if origin.is_dated:
        x, name = place(ax, labels.append(forecast.index))
    else:
        steps = np.append(np.arange(1 - len(path), 1), origin.steps)
        x, name = place(ax, pd.Index(steps))[0], f"Steps after {name_of(labels[-1])}"
    draw_series(ax, x[: len(path)], path, color=ink(), linewidth=1.2, label="History", zorder=3)
    return x[len(path) - 1 :], name


def _draw_bands(ax: "Axes", x: Floats, quantiles: Floats, colours: dict[float, str]) -> None:
    """`quantiles` has the lower ends, the median and the upper ends, all ascending."""
    for k, (coverage, colour) in enumerate(colours.items()):
        lower, upper, name = quantiles[:, k], quantiles[:, -1 - k], f"{100 * coverage:g}% interval"
        if len(x) == 1:
            ax.vlines(x, lower, upper, color=colour, linewidth=10, label=name, zorder=1)
        else:
            ax.fill_between(x, lower, upper, color=colour, linewidth=0, label=name)
    marker = "o" if len(x) == 1 else ""
    ax.plot(x, quantiles[:, len(colours)], color=accent(), linewidth=1.4, marker=marker, markersize=4, label="Median")


def plot_fan(
    forecast: Predictive, ax: "Axes | None" = None, coverage: ArrayLike = COVERAGES, history: int | None = None
) -> "Axes":
    """The median and central intervals through time, after the last `history` values of the series (at most 250)."""
    if history is not None:
        check_count("history", history, MAX_ROWS, least=0)
    ax, origin = new_axes(ax, WIDE), forecast.origin
    colours = shades(ax, coverage)
    order = np.arange(len(forecast)) if origin is None else np.argsort(origin.steps, kind="stable")
    shown = forecast.iloc[order[spread_rows(len(forecast), _MOST_ROWS)]]
    tails = (1 - np.array(list(colours))) / 2
    quantiles = shown.quantile([*tails, 0.5, *(1 - tails[::-1])]).to_numpy()
    origin = shown.origin
    if origin is None or history == 0 or np.isnan(origin.path()).all():
        x, axis = place(ax, shown.index)
        x, quantiles = np.sort(x), quantiles[np.argsort(x)]
    else:
        x, axis = _draw_history(ax, shown, origin, history or max(40, 4 * int(origin.steps[-1])))
        if origin.steps[0] == 1 and len(shown) > 1 and np.isfinite(origin.path()[-1]):
            quantiles = np.vstack([np.full(quantiles.shape[1], origin.path()[-1]), quantiles])
        else:
            x = x[1:]
    _draw_bands(ax, x, quantiles, colours)
    title = "Forecasts" if origin is None else f"Forecast from {name_of(origin.index[-1])}"
    label(ax, title + share_shown(len(shown), len(forecast)), axis, quantity(forecast))
    legend(ax)
    return ax
