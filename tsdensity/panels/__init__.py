"""Many series at once."""

from tsdensity.panels.each import FailedSeriesWarning
from tsdensity.panels.results import PanelBacktest, PanelForecast
from tsdensity.panels.running import backtest_panel, forecast_panel

__all__ = ["FailedSeriesWarning", "PanelBacktest", "PanelForecast", "backtest_panel", "forecast_panel"]
