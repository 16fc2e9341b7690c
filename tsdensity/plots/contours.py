"""Highest-density regions on a plane, and those of a joint forecast."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.weights import check_known
from tsdensity.plots.style import PALETTE, label, legend, name_of, new_axes, shades

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS = 200
_JOINT_COVERAGES = (0.25, 0.5, 0.8, 0.95)


def mass_above(density: Floats) -> Floats:
    """At each cell of an even grid, the share of the mass that lies at a density at least as high."""
    order = np.argsort(-density, axis=None)
    shares = np.empty(density.size)
    shares[order] = density.ravel()[order].cumsum() / density.sum()
    return shares.reshape(density.shape)


def shade_regions(ax: "Axes", x: Floats, y: Floats, masses: Floats, coverage: ArrayLike) -> None:
    """`masses` is `mass_above`, with a row for each y."""
    for level, colour in shades(ax, coverage).items():
        ax.contourf(x, y, masses, [-1, level], colors=[colour])
        ax.contour(x, y, masses, [level], colors=PALETTE[0], linewidths=0.4)
        ax.fill_between([], [], color=colour, linewidth=0, label=f"{100 * level:g}% region")


def plot_joint_contours(
    joint: JointForecast,
    ax: "Axes | None" = None,
    series: Sequence[Hashable] | None = None,
    step: int | None = None,
    coverage: ArrayLike = _JOINT_COVERAGES,
) -> "Axes":
    """Highest-density regions of two series, by default the first two, this many steps ahead or at the last date."""
    names = joint.names[:2] if series is None else [series] if isinstance(series, str) else series
    check_known("series", names, joint.names)
    draws = joint.draws_at(step)[[joint.names.index(name) for name in names]]
    if len(set(names)) != 2 or len(names) != 2 or not np.ptp(draws, axis=1).all():
        raise InputError("Contours need two series that vary. Name them as series=.")
    low, high = np.quantile(draws, [0.002, 0.998], axis=1)
    edges: Floats = np.linspace(low - (high - low) / 10, high + (high - low) / 10, _CELLS + 1).T
    counts = np.histogramdd(draws.T, list(edges))[0]
    # Scott's rule, on the spread across the cloud, so that a narrow one stays narrow.
    across = np.sqrt(1 - np.corrcoef(*draws)[0, 1] ** 2) * draws.clip(low[:, None], high[:, None]).std(axis=1)
    widths = np.maximum(across * draws.shape[1] ** (-1 / 6) / (edges[:, 1] - edges[:, 0]), 1)
    ax, (x, y) = new_axes(ax, (6.4, 5.2)), ((each[1:] + each[:-1]) / 2 for each in edges)
    shade_regions(ax, x, y, mass_above(scipy.ndimage.gaussian_filter(counts, widths)).T, coverage)
    row = name_of(joint.index[joint.row_of(step)])
    label(ax, f"Joint density, {'step ' * (joint.index.name == 'step')}{row}", *map(name_of, names))
    legend(ax)
    return ax
