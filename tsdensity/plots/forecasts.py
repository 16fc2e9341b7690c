"""Which picture suits a `Predictive`, and many of them side by side."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.plots.densities import MOST_OVERLAID, plot_densities, plot_regions, plot_stacked
from tsdensity.plots.fan import plot_fan
from tsdensity.plots.style import label, name_of, new_grid, share_legend
from tsdensity.plots.timeline import is_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KINDS: dict[str, Callable[..., "Axes"]] = {
    "fan": plot_fan,
    "density": plot_densities,
    "stacked": plot_stacked,
    "regions": plot_regions,
}
_FIRST_SERIES, _MOST_SERIES = 12, 60


def _usual_kind(forecast: Predictive) -> str:
    if len(forecast) > 1 and forecast.origin is not None:
        return "fan"
    if len(forecast) <= MOST_OVERLAID:
        return "density"
    return "fan" if is_time(forecast.index) else "stacked"


def plot_forecast(forecast: Predictive, ax: "Axes | None" = None, kind: str | None = None, **options: Any) -> "Axes":
    """`Predictive.plot`."""
    if not len(forecast):
        raise InputError("The forecast has no rows to plot. Select at least one.")
    return look_up("kind", _usual_kind(forecast) if kind is None else kind, KINDS)(forecast, ax, **options)


def plot_panel(
    panel: Mapping[Hashable, Predictive],
    names: Sequence[Hashable] | None = None,
    figure: "Figure | None" = None,
    **options: Any,
) -> "Figure":
    """A fan chart for each of `names`, by default the first twelve series. The options are those of `plot_fan`."""
    chosen = list(panel)[:_FIRST_SERIES] if names is None else [names] if isinstance(names, str) else list(names)
    if not 0 < len(chosen) <= _MOST_SERIES:
        raise InputError(f"One figure holds from 1 to {_MOST_SERIES} series, not {len(chosen):,}. Choose by names=.")
    forecasts = [panel[name] for name in chosen]
    figure, axes = new_grid(figure, len(chosen), 2 if len(chosen) == 4 else 3, (3.8, 2.5))
    for name, forecast, ax in zip(chosen, forecasts, axes, strict=True):
        label(plot_fan(forecast, ax, **options), name_of(name), ax.get_xlabel(), "")
    share_legend(figure, axes)
    if names is None and len(chosen) < len(panel):
        figure.suptitle(f"The first {len(chosen)} of {len(panel):,} series")
    return figure
