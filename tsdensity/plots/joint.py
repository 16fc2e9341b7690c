"""Plots of a joint forecast."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.weights import by_column
from tsdensity.plots.style import PALETTE, PLAIN, USUAL, ink, label, legend, name_of, new_axes
from tsdensity.plots.timeline import share_shown, spread_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_MOST_BARS, _MOST_TICKS, _MOST_WRITTEN = 15, 25, 12


def _check(joint: Any) -> None:
    if not isinstance(joint, JointForecast):
        raise InputError(f"This plot takes JointDensity().fit(frame).forecast(), not a {type(joint).__name__}.")


def with_commas(axis: "Axis") -> None:
    """Write an axis' numbers out, as amounts of money are."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_formatter(lambda value, _: f"{value:z,.12g}".replace("-", "\N{MINUS SIGN}"))
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))


def plot_contributions(
    joint: JointForecast, ax: "Axes | None" = None, weights: Any = None, level: float = 0.025
) -> "Axes":
    """The largest contributions to the expected shortfall at the last date, and each holding's shortfall alone."""
    _check(joint)
    vector = np.ones(len(joint.names)) if weights is None else by_column(weights, joint.names)
    shares = joint.contributions(weights, level).iloc[-1].to_numpy()
    largest = np.argsort(-np.abs(shares), kind="stable")
    shown = largest[vector[largest] != 0][:_MOST_BARS]
    shown = shown[np.argsort(shares[shown] * (1 if level <= 0.5 else -1), kind="stable")]
    alone = [(joint[joint.names[k]].iloc[-1] * vector[k]).expected_shortfall(level).item() for k in shown]
    ax, rows = new_axes(ax, USUAL), np.arange(len(shown))
    ax.barh(rows, shares[shown], 0.65, color=PALETTE[0], label="In the portfolio")
    ax.plot(alone, rows, "D", color=PALETTE[1], markersize=5, label="Held alone")
    ax.axvline(0, color=ink(), linewidth=0.8)
    ax.set_yticks(rows, [name_of(joint.names[k]) for k in shown], **PLAIN)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.grid(False, axis="y")
    with_commas(ax.xaxis)
    title = f"Contributions{share_shown(len(shown), int(np.count_nonzero(vector)))}"
    label(ax, title, f"Expected shortfall at {100 * level:g}%, {name_of(joint.index[-1])}", "")
    legend(ax, below=True)
    return ax


def plot_correlation(joint: JointForecast, ax: "Axes | None" = None, step: int | None = None) -> "Axes":
    """`joint.correlation(step)` as a heat map, with its numbers if there is room."""
    _check(joint)
    matrix, ax = joint.correlation(step).to_numpy(), new_axes(ax, (6.4, 5.2))
    image = ax.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1)
    ticks = spread_rows(len(matrix), _MOST_TICKS)
    names = [name_of(joint.names[tick]) for tick in ticks]
    ax.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor", **PLAIN)
    ax.set_yticks(ticks, names, **PLAIN)
    ax.grid(False)
    for row, column in np.argwhere(np.isfinite(matrix) & (len(matrix) <= _MOST_WRITTEN)):
        value = matrix[row, column]
        colour = "white" if abs(value) > 0.6 else "black"
        ax.text(column, row, f"{value:z.2f}", ha="center", va="center", fontsize="x-small", color=colour)
    ax.figure.colorbar(image, ax=ax, shrink=0.8)
    date = name_of(joint.index[joint.row_of(step)])
    label(ax, f"Correlations {'of the sums up to' if joint.cumulative else 'for'} {date}", "", "")
    return ax
