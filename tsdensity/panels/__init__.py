"""Many series at once."""

from tsdensity.panels.each import FailedSeriesWarning
from tsdensity.panels.fit import PanelFit
from tsdensity.panels.results import PanelBacktest, PanelForecast
from tsdensity.panels.running import backtest_panel, fit_panel, forecast_panel

__all__ = [
    "FailedSeriesWarning",
    "PanelBacktest",
    "PanelFit",
    "PanelForecast",
    "backtest_panel",
    "fit_panel",
    "forecast_panel",
]
