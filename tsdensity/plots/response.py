"""The plot of an impulse response."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.transition.response import ImpulseResponse
from tsdensity.plots.style import GREY, ink, label, legend, line_style, name_of, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_response(
    response: ImpulseResponse,
    ax: "Axes | None" = None,
    series: Hashable = None,
    quantiles: ArrayLike = (0.05, 0.5, 0.95),
) -> "Axes":
    """The change in the mean and in some quantiles by step. Of a vector it shows one `series`, or the first."""
    baseline, shocked = response.baseline, response.shocked
    if isinstance(baseline, JointForecast):
        baseline, shocked = (each[each.names[0] if series is None else series] for each in (baseline, shocked))
    ax, steps, levels = new_axes(ax), np.arange(1, len(baseline) + 1), np.atleast_1d(quantiles).tolist()
    marker = "o" if len(steps) == 1 else ""
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(steps, (shocked.mean() - baseline.mean()).to_numpy(), color=ink(), linewidth=2, marker=marker, label="Mean")
    for place, (level, change) in enumerate((shocked.quantile(levels) - baseline.quantile(levels)).items()):
        ax.plot(steps, change.to_numpy(), marker=marker, label=f"{100 * level:g}% quantile", **line_style(place))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    label(ax, "Impulse response", "Steps after the shock", f"Change in {name_of(baseline.name, 'the value')}")
    legend(ax)
    return ax
