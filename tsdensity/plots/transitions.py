"""Plots of a kernel estimate of f(y|z)."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_count, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.models.base import Fit
from tsdensity.models.transition.conditional import ConditionalDensity
from tsdensity.models.transition.states import state_labels
from tsdensity.plots import densities
from tsdensity.plots.contours import mass_above, shade_regions
from tsdensity.plots.style import COVERAGES, PALETTE, accent, label, legend, name_of, new_axes, tint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 101
_PERSISTENT_SHARE = 0.1
"""Where changes have under this share of the values' variance, the densities of the values are too thin to read."""
_CONTOUR_STATES, _CONTOUR_VALUES, _CONTOUR_DRAWS = 80, 300, 20_000
_FENCE = 2
"""Contours end this many interquartile ranges beyond the quartiles, where the states grow too sparse."""


def _column(fit: ConditionalDensity, variable: Hashable) -> int:
    if variable is not None and variable not in fit.variables:
        raise InputError(f"The state has no variable {variable!r}. Choose one of {list(fit.variables)}.")
    return 0 if variable is None else fit.variables.index(variable)


def response_name(fit: ConditionalDensity) -> str:
    if not isinstance(fit, Fit):
        lead = getattr(fit, "lead", None)
        return "y" if lead is None else "Next value" if lead == 1 else f"Value {lead:,} steps later"
    return "Next value" if fit.history.name is None else f"Next value of {name_of(fit.history.name)}"


def _round_values(values: Floats, count: int) -> Floats:
    """About `count` round numbers across all but the outermost values."""
    from matplotlib.ticker import MaxNLocator

    low, high = np.quantile(values, [0.01, 0.99])
    ticks = np.asarray(MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high)] if low < high else np.unique(values)


def _labelled(fit: ConditionalDensity, states: Floats) -> np.ndarray:
    """Some states as `fit.given` takes them."""
    categories = fit.transitions.categories
    return np.array(state_labels(states, categories), dtype=object if categories else float).T


def _middle(fit: ConditionalDensity, centre: Callable[..., Floats]) -> Floats:
    """The centre of each continuous variable, and the commonest level of each categorical one."""
    pairs = fit.transitions
    return np.array(
        [
            centre(column) if is_number else pd.Series(column).mode()[0]
            for column, is_number in zip(pairs.z.T, pairs.continuous, strict=True)
        ]
    )


def states_along(
    fit: ConditionalDensity, z: ArrayLike | None, variable: Hashable, count: int
) -> tuple[np.ndarray, pd.Index]:
    """States in which one variable moves, and its values.

    The others follow it by least squares, to stay among the data. Categorical ones stay at their commonest level.
    """
    column, pairs, middle = _column(fit, variable), fit.transitions, _middle(fit, np.mean)
    levels, past, name = pairs.categories[column] if pairs.categories else None, pairs.z, fit.variables[column]
    if levels is None:
        values = _round_values(past[:, column], count) if z is None else np.atleast_1d(check_numbers("z", z))
    else:
        values = np.unique(past[:, column]) if z is None else np.atleast_1d(levels.encode(z, name))
    if values.ndim > 1 or not values.size:
        raise InputError("z takes a flat list of values of one variable. For whole states, use given(z).plot().")
    slopes = np.linalg.lstsq((past - middle)[:, [column]], past - middle)[0] * pairs.continuous * (levels is None)
    states = middle + (values[:, None] - middle[column]) * slopes
    states[:, column] = values
    title = name_of(name) + ", with the other variables following it" * bool(np.count_nonzero(slopes) > 1)
    shown = values if levels is None else [name_of(level) for level in levels.decode(values)]
    return _labelled(fit, states), pd.Index(shown, name=title)


def _shows_change(fit: ConditionalDensity, variable: Hashable, change: bool | None, least_share: float) -> bool:
    """By default, whether the change from the variable has under this share of the next value's variance."""
    pairs, column = fit.transitions, _column(fit, variable)
    if change and not pairs.continuous[column]:
        raise InputError("A change is taken from a continuous variable. Choose one, or leave out change.")
    is_persistent = pairs.continuous[column] and np.var(pairs.y - pairs.z[:, column]) < least_share * pairs.y.var()
    return bool(is_persistent if change is None else change)


def _along(fit: ConditionalDensity, z: ArrayLike | None, variable: Hashable, count: int, change: bool) -> Predictive:
    states, index = states_along(fit, z, variable, count)
    laws = replace(fit.given(states), index=index, name=response_name(fit))
    return replace(laws - pd.Series(index, index), name=f"{laws.name}, less the state") if change else laws


def plot_transitions(
    fit: ConditionalDensity,
    ax: "Axes | None" = None,
    z: ArrayLike | None = None,
    variable: Hashable = None,
    change: bool | None = None,
) -> "Axes":
    """Stacked densities of the next value, or of its `change`, at the values `z` of one state variable."""
    ax = densities.plot_stacked(
        _along(fit, z, variable, 20, _shows_change(fit, variable, change, _PERSISTENT_SHARE)), ax
    )
    ax.set_title(ax.get_title().replace("Predictive", _kind(fit)))
    return ax


def plot_transition_regions(
    fit: ConditionalDensity,
    ax: "Axes | None" = None,
    z: ArrayLike | None = None,
    variable: Hashable = None,
    coverage: ArrayLike = COVERAGES,
    change: bool | None = None,
) -> "Axes":
    """Highest-density regions of the next value, or of its `change`, at the values `z` of one state variable."""
    return densities.plot_regions(
        _along(fit, z, variable, 32, _shows_change(fit, variable, change, _PERSISTENT_SHARE)), ax, coverage
    )


def plot_transition_contours(
    fit: ConditionalDensity,
    ax: "Axes | None" = None,
    z: ArrayLike | None = None,
    variable: Hashable = None,
    coverage: ArrayLike = COVERAGES,
    change: bool | None = None,
) -> "Axes":
    """Contours of the highest-density regions over one state variable, with the median and the line of no change."""
    pairs, column = fit.transitions, _column(fit, variable)
    if not pairs.continuous[column]:
        raise InputError("Contours are drawn over a continuous variable. Choose one, or use plot_regions.")
    low, first, third, high = np.quantile(pairs.z[:, column], [0.005, 0.25, 0.75, 0.995])
    reach = _FENCE * (third - first) or np.inf
    low, high = max(low, first - reach), min(high, third + reach)
    z = np.linspace(low, high, _CONTOUR_STATES) if z is None else np.unique(check_numbers("z", z))
    if len(np.unique(z)) < 2:
        raise InputError("Contours need at least two states. Give more as z, or use plot.")
    is_change = _shows_change(fit, variable, change, _PERSISTENT_SHARE / 2)
    laws, ax = _along(fit, z, variable, 0, is_change), new_axes(ax, (6.4, 5.2))
    # Draws are far quicker than a density at each cell, whose cost grows with the series.
    draws = laws.sample(_CONTOUR_DRAWS, rng=0).to_numpy()
    bottom, top = np.quantile(draws, [0.002, 0.998])
    edges = np.linspace(bottom, top, _CONTOUR_VALUES + 1)
    counts = scipy.ndimage.gaussian_filter([np.histogram(row, edges)[0] + 1e-9 for row in draws], (len(z) / 80, 2))
    shade_regions(ax, z, (edges[1:] + edges[:-1]) / 2, np.transpose([mass_above(row) for row in counts]), coverage)
    ax.plot(z, np.median(draws, axis=1), color=accent(), linewidth=1.4, label="Median")
    if is_change or (column == 0 and (isinstance(fit, Fit) or pairs.groups is not None)):
        ax.plot(z, z * (not is_change), "--", color=PALETTE[1], linewidth=1.2, label="No change")
    label(ax, f"{_kind(fit)} density", str(laws.index.name), str(laws.name))
    legend(ax)
    return ax


def _kind(fit: ConditionalDensity) -> str:
    return "Transition" if isinstance(fit, Fit) or getattr(fit, "lead", None) else "Conditional"


def plot_band(
    fit: ConditionalDensity,
    ax: "Axes | None" = None,
    z: ArrayLike | None = None,
    coverage: float = 0.95,
    band: bool = True,
    **options: Any,
) -> "Axes":
    """f̂(y|z) at one state, by default the median one, with a confidence band. The options are `fit.inference`'s."""
    state = _labelled(fit, _middle(fit, np.median)[None])[0] if z is None else np.array(z, dtype=object).ravel()
    if len(state) != len(fit.variables):
        raise InputError(f"z must be one state, with a value for each of {list(fit.variables)}. Plot others apart.")
    low, high = fit.given(state).interval(0.995).iloc[0]
    y = np.linspace(low, high, 121)
    table = fit.inference(y, state, coverage, band=band, **options)
    ax, kind = new_axes(ax), "band" if band else "at each value"
    if table["lower"].notna().any():
        name = f"{100 * coverage:g}% {kind}"
        ax.fill_between(y, table["lower"], table["upper"], color=tint(ax, 0.25), linewidth=0, label=name)
    ax.plot(y, table["density"].to_numpy(), color=PALETTE[0], label="Estimate")
    if table["bias"].any():
        corrected = (table["density"] - table["bias"]).to_numpy()
        ax.plot(y, corrected, "--", color=PALETTE[1], linewidth=1.2, label="Less its bias")
    ax.set_ylim(bottom=min(0, table["density"].min()))
    shown = (f"{value:.4g}" if isinstance(value, float) else name_of(value) for value in state)
    where = ", ".join(f"{name_of(name)} = {value}" for name, value in zip(fit.variables, shown, strict=True))
    label(ax, f"Density at {where}", response_name(fit), "Density")
    legend(ax)
    return ax


def plot_criterion(
    fit: ConditionalDensity,
    ax: "Axes | None" = None,
    variable: Hashable = None,
    selector: CrossValidation | None = None,
    points: int | None = None,
) -> "Axes":
    """`fit.criterion` from a quarter to four times the fit's a, and its b for one state variable.

    The grid is `points` by `points`: by default 11, or 7 for several variables, where each point costs more.
    """
    from matplotlib import colormaps, ticker

    column, own = _column(fit, variable), fit.bandwidth.per_variable(len(fit.variables))[0]
    if not fit.transitions.continuous[column]:
        raise InputError("The surface is drawn for a continuous variable. Choose one, or call fit.criterion.")
    points = (11 if len(own) == 1 else 7) if points is None else check_count("points", points, _MOST_POINTS, least=3)
    a, b = np.outer([fit.bandwidth.a, own[column]], np.geomspace(1 / 4, 4, points))
    is_varied = np.arange(len(own)) == column
    candidates = [Bandwidth(across, np.where(is_varied, up, own)) for up in b for across in a]
    values = np.ma.masked_invalid(fit.criterion(candidates, selector).reshape(len(b), len(a)))
    # Levels crowd near the minimum, where the surface is flat and the choice is made.
    levels = np.unique(np.quantile(values.compressed() if values.count() else [0], np.linspace(0, 1, 11) ** 1.7))
    if len(levels) < 2:
        raise InputError("The criterion is infinite or constant near these bandwidths. Use the Gaussian kernel.")
    ax = new_axes(ax, (6.4, 4.8))
    surface = ax.contourf(a, b, values, levels, colors=colormaps["viridis_r"](np.linspace(0, 1, len(levels) - 1)))
    ax.figure.colorbar(surface, ax=ax, label="Criterion (lower is better)", format="{x:.5g}")
    row, place = np.unravel_index(values.argmin(), values.shape)
    marks: dict[str, Any] = {"color": "black", "mfc": "white", "markersize": 11, "linestyle": "none", "clip_on": False}
    ax.plot(fit.bandwidth.a, own[column], marker="o", label="The fit's bandwidths", **marks)
    ax.plot(a[place], b[row], marker="+", label="Lowest on the grid", **marks)
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_locator=ticker.LogLocator(subs=(1, 2, 5)), minor_locator=ticker.NullLocator())
        axis.set_major_formatter("{x:g}")
    label(ax, "Cross-validation", "a, for the next value", f"b, for {name_of(fit.variables[column])}")
    ax.legend(fontsize="small", loc="upper right", framealpha=0.9)
    return ax
