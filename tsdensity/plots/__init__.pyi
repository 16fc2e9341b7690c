from .backtest import (
    plot_autocorrelations,
    plot_backtest,
    plot_fans,
    plot_pit,
    plot_risk,
    plot_score_differences,
    plot_traffic_light,
)
from .contours import plot_joint_contours
from .densities import plot_densities, plot_regions, plot_stacked
from .effects import plot_effects
from .fan import plot_fan
from .forecasts import plot_forecast, plot_panel
from .joint import plot_contributions, plot_correlation
from .moments import plot_conditional_variance, plot_diffusion, plot_drift, plot_mean
from .response import plot_response
from .study_overview import plot_study
from .transitions import plot_band, plot_criterion, plot_transition_contours, plot_transition_regions, plot_transitions
from .volatility import plot_news_impact, plot_volatility

__all__ = [
    "plot_autocorrelations",
    "plot_backtest",
    "plot_band",
    "plot_conditional_variance",
    "plot_contributions",
    "plot_correlation",
    "plot_criterion",
    "plot_densities",
    "plot_diffusion",
    "plot_drift",
    "plot_effects",
    "plot_fan",
    "plot_fans",
    "plot_forecast",
    "plot_joint_contours",
    "plot_mean",
    "plot_news_impact",
    "plot_panel",
    "plot_pit",
    "plot_regions",
    "plot_response",
    "plot_risk",
    "plot_score_differences",
    "plot_stacked",
    "plot_study",
    "plot_traffic_light",
    "plot_transition_contours",
    "plot_transition_regions",
    "plot_transitions",
    "plot_volatility",
]
