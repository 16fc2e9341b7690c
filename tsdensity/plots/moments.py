"""Plots of the conditional mean and variance functions, and of a rate's drift and diffusion."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.errors import InputError
from tsdensity.models.transition.conditional import ConditionalDensity
from tsdensity.models.transition.fit import TransitionFit
from tsdensity.plots.style import GREY, PALETTE, PLAIN, label, legend, new_axes, tint
from tsdensity.plots.transitions import response_name, states_along

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STATES, _MOST_TICKS = 50, 300


def plot_with_band(
    fit: ConditionalDensity,
    estimate: Callable[..., pd.DataFrame],
    titles: tuple[str, str],
    ax: "Axes | None",
    z: ArrayLike | None,
    variable: Hashable = None,
    coverage: float = 0.95,
    band: bool = True,
    bandwidth: Any = None,
) -> "Axes":
    states, index = states_along(fit, z, variable, _STATES)
    table, ax = estimate(states, coverage=coverage, band=band, bandwidth=bandwidth), new_axes(ax)
    name, x = f"{100 * coverage:g}% {'band' if band else 'at each state'}", index.to_numpy()
    if x.dtype.kind == "f":
        ax.fill_between(x, table["lower"], table["upper"], color=tint(ax, 0.25), linewidth=0, label=name)
        ax.plot(x, table.iloc[:, 0].to_numpy(), color=PALETTE[0], label="Estimate")
        past = fit.transitions.thinned(_MOST_TICKS).z[:, 0 if variable is None else fit.variables.index(variable)]
        past = past[(x.min() <= past) & (past <= x.max())]
        ax.plot(past, np.full(len(past), 0.015), "|", color=GREY, alpha=0.4, transform=ax.get_xaxis_transform())
    else:
        places = np.arange(len(x))
        ax.vlines(places, table["lower"], table["upper"], color=tint(ax, 0.35), linewidth=6, label=name)
        ax.plot(places, table.iloc[:, 0].to_numpy(), "o", color=PALETTE[0], label="Estimate")
        ax.set_xticks(places, map(str, x), **PLAIN)
    label(ax, titles[0], str(index.name), titles[1])
    legend(ax)
    return ax


def plot_mean(fit: ConditionalDensity, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
    """E(Y|z) in its confidence band, along one `variable`. Other options are `coverage`, `band` and `bandwidth`."""
    return plot_with_band(fit, fit.conditional_mean, ("Conditional mean", response_name(fit)), ax, z, **options)


def plot_conditional_variance(
    fit: ConditionalDensity, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any
) -> "Axes":
    """Var(Y|z) in its confidence band, with the options of `plot_mean`."""
    return plot_with_band(fit, fit.conditional_variance, ("Conditional variance", "Variance"), ax, z, **options)


def _of_series(fit: ConditionalDensity) -> TransitionFit:
    if not isinstance(fit, TransitionFit):
        raise InputError("Drift and diffusion belong to a series. Pass the result of TransitionDensity().fit(x).")
    return fit


def plot_drift(
    fit: TransitionFit, ax: "Axes | None" = None, z: ArrayLike | None = None, step: float = 1.0, **options: Any
) -> "Axes":
    """The drift μ(z) in its confidence band. `step` is the time between values; the options are `plot_mean`'s."""
    ax = plot_with_band(
        fit, partial(_of_series(fit).drift, step=step), ("Drift", "Change per unit of time"), ax, z, **options
    )
    ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
    return ax


def plot_diffusion(
    fit: TransitionFit, ax: "Axes | None" = None, z: ArrayLike | None = None, step: float = 1.0, **options: Any
) -> "Axes":
    """The diffusion σ(z) in its confidence band, with the arguments of `plot_drift`."""
    titles = "Diffusion", "Standard deviation over a unit of time"
    return plot_with_band(fit, partial(_of_series(fit).diffusion, step=step), titles, ax, z, **options)
