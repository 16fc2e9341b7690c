"""Plots. matplotlib is imported inside functions, so that importing the package does not load it.

Most are also methods of the object that they show.
"""

from tsdensity.plots.backtest import (
    plot_autocorrelations,
    plot_backtest,
    plot_pit,
    plot_risk,
    plot_score_differences,
)
from tsdensity.plots.densities import plot_densities, plot_regions, plot_stacked
from tsdensity.plots.fan import plot_fan
from tsdensity.plots.forecasts import plot_forecast, plot_panel
from tsdensity.plots.transitions import plot_band, plot_criterion, plot_transition_regions, plot_transitions
from tsdensity.plots.volatility import plot_news_impact, plot_volatility

__all__ = [
    "plot_autocorrelations",
    "plot_backtest",
    "plot_band",
    "plot_criterion",
    "plot_densities",
    "plot_fan",
    "plot_forecast",
    "plot_news_impact",
    "plot_panel",
    "plot_pit",
    "plot_regions",
    "plot_risk",
    "plot_score_differences",
    "plot_stacked",
    "plot_transition_regions",
    "plot_transitions",
    "plot_volatility",
]
