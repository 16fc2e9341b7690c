"""The package's classes that a file may hold, under the names that the format gives them.

Every later release must open a file of this one. A class may move or be renamed freely. Any change to the names,
the fields or their meaning is a new `VERSION`, and the older versions must still load.
"""

from tsdensity.io.saved.backtests import BACKTEST
from tsdensity.io.saved.kind import record
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.bivariate import BivariateKernel
from tsdensity.kde.categories import Categories
from tsdensity.kde.selectors.auto import AutoBandwidth
from tsdensity.kde.selectors.base import Selection
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.neighbours import NearestNeighbours
from tsdensity.kde.selectors.pilot import LocalPlugIn, PilotPlugIn, PointFactors, StateFactors
from tsdensity.kde.selectors.plugin import PlugIn
from tsdensity.kde.selectors.power_law import PowerLaw
from tsdensity.kde.selectors.recursive import Recursive
from tsdensity.kde.transitions import Transitions
from tsdensity.models import mean, volatility
from tsdensity.models.baselines import (
    CIR,
    HAR,
    FilteredHistoricalSimulation,
    GaussianAR,
    HistoricalSimulation,
    QuantileRegression,
    RiskMetrics,
    SeasonalNaive,
    Vasicek,
)
from tsdensity.models.baselines.autoregression import AutoregressionFit
from tsdensity.models.baselines.filtered_historical import FilteredHistoricalFit
from tsdensity.models.baselines.har import HARFit
from tsdensity.models.baselines.historical import HistoricalFit
from tsdensity.models.baselines.quantile_regression import QuantileRegressionFit
from tsdensity.models.baselines.riskmetrics import RiskMetricsFit
from tsdensity.models.baselines.seasonal_naive import SeasonalNaiveFit
from tsdensity.models.baselines.short_rate import CIRFit, VasicekFit
from tsdensity.models.direct.model import DirectDensity
from tsdensity.models.joint.model import JointDensity
from tsdensity.models.joint.portfolio import Portfolio
from tsdensity.models.location_scale import members
from tsdensity.models.pool.auto import AutoDensity
from tsdensity.models.pool.pool import Pool
from tsdensity.models.pretrained.model import Chronos
from tsdensity.models.transition.fit import TransitionFit
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.models.transition.pairs import PairsFit
from tsdensity.models.transition.vector import VectorTransitionFit
from tsdensity.panels.fit import PanelModel
from tsdensity.panels.regressors import Layout
from tsdensity.series import calendars
from tsdensity.series.history import History

VERSION, OLDEST_WRITTEN = 3, 2
"""A file gets the oldest version that holds it, so that as many releases as possible can open it."""

RECORDS = {
    "fit.kernel": record(TransitionFit, "history model selection sigma rho exog_categories"),
    "fit.pairs": record(PairsFit, "model selection pairs names", lead=3),
    "fit.vector": record(VectorTransitionFit, "history model selection slopes", since=3),
    "fit.autoregression": record(AutoregressionFit, "history intercept slopes scale", exog_slopes=3),
    "fit.historical": record(HistoricalFit, "history window bandwidth"),
    "fit.riskmetrics": record(RiskMetricsFit, "history decay mean first_variance"),
    "fit.filtered_historical": record(
        FilteredHistoricalFit, "history mean omega alpha gamma beta first_variance residuals"
    ),
    "fit.har": record(HARFit, "history lags intercept slopes scale floor", exog_slopes=3),
    "fit.quantile_regression": record(QuantileRegressionFit, "history lags levels intercepts slopes scale", since=3),
    "fit.vasicek": record(VasicekFit, "history step speed mean volatility", since=3),
    "fit.cir": record(CIRFit, "history step speed mean volatility", since=3),
    "fit.seasonal_naive": record(SeasonalNaiveFit, "history period scale"),
    "backtest": BACKTEST,
    "history": record(History, "values index name calendar exog exog_names skipped known known_names known_levels"),
    "pairs": record(Transitions, "y z time categories", groups=3),
    "calendar.numbers": record(calendars.Numbers, "step periods"),
    "calendar.periods": record(calendars.Periods, "step words periods"),
    "calendar.events": record(calendars.Events, ""),
    "calendar.clock": record(calendars.Clock, "step local"),
    "calendar.trading_hours": record(calendars.TradingHours, "step hours"),
    "calendar.days": record(calendars.Days, "time_of_day zone step phase"),
    "calendar.trading_days": record(calendars.TradingDays, "time_of_day zone weekmask holidays step"),
    "calendar.months": record(calendars.Months, "time_of_day zone step day roll weekmask holidays"),
    "calendar.half_months": record(calendars.HalfMonths, "time_of_day zone first second"),
    "calendar.exchange": record(calendars.Exchange, "time_of_day zone code"),
    "calendar.business_hours": record(calendars.BusinessHours, "step hours weekmask holidays"),
    "model.auto": record(AutoDensity, "seasons bounds holidays mean", pretrained=3),
    "model.pool": record(Pool, "seasons bounds holidays members weights"),
    "model.filtered": record(members.FilteredDensity, "seasons bounds holidays log max_order mean volatility"),
    "model.sheared": record(members.ShearedDensity, "seasons bounds holidays log max_order"),
    "model.plain": record(members.PlainDensity, "seasons bounds holidays log max_order"),
    "model.level": record(members.LevelDensity, "seasons bounds holidays log"),
    "model.trend": record(members.TrendDensity, "seasons bounds holidays log"),
    "model.random_walk": record(members.RandomWalkDensity, "seasons bounds holidays log drift"),
    "model.local_linear": record(members.LocalLinearDensity, "seasons bounds holidays log"),
    "model.direct": record(DirectDensity, "seasons bounds holidays", since=3),
    "model.chronos": record(Chronos, "seasons bounds holidays pretrained", since=3),
    "model.panel": record(PanelModel, "model pooled freq layout columns names", since=3),
    "panel.layout": record(Layout, "id_column time_column value_column", since=3),
    "model.autoregression": record(GaussianAR, "lags"),
    "model.historical": record(HistoricalSimulation, "window"),
    "model.riskmetrics": record(RiskMetrics, "decay mean"),
    "model.joint": record(JointDensity, "margins", since=3, ties=3),
    "model.portfolio": record(Portfolio, "weights model money"),
    "model.filtered_historical": record(FilteredHistoricalSimulation, "window"),
    "model.quantile_regression": record(QuantileRegression, "lags levels", since=3),
    "model.vasicek": record(Vasicek, "step", since=3),
    "model.cir": record(CIR, "step", since=3),
    "model.har": record(HAR, "lags log"),
    "model.seasonal_naive": record(SeasonalNaive, "period"),
    "mean.autoregression": record(mean.Autoregression, "max_order slow_means"),
    "mean.sparse_autoregression": record(mean.SparseAutoregression, "max_order slow_means", since=3),
    "mean.constant": record(mean.ConstantMean, ""),
    "mean.zero": record(mean.ZeroMean, ""),
    "mean.local_level": record(mean.LocalLevel, ""),
    "mean.damped_trend": record(mean.DampedTrend, ""),
    "mean.random_walk": record(mean.RandomWalk, "drift"),
    "mean.local_linear": record(mean.LocalLinear, ""),
    "volatility.constant": record(volatility.ConstantVolatility, ""),
    "volatility.components": record(volatility.ComponentVolatility, ""),
    "kernel.model": record(TransitionDensity, "lags kernel method bandwidth bounds shear"),
    "kernel.bandwidth": record(Bandwidth, "a b c shear neighbours", factor=3, recursive=3),
    "kernel.state_factors": record(StateFactors, "states factors", since=3),
    "kernel.point_factors": record(PointFactors, "states values slope factors", since=3),
    "kernel.bivariate": record(BivariateKernel, "function", since=3),
    "selector.local": record(LocalPlugIn, "case pointwise", since=3),
    "selector.recursive": record(Recursive, "rate case", since=3),
    "kernel.selection": record(Selection, "bandwidth rule criterion converged at_bound smoothed_away plugin"),
    "kernel.categories": record(Categories, "levels ordered"),
    "selector.auto": record(AutoBandwidth, ""),
    "selector.neighbours": record(NearestNeighbours, "k"),
    "selector.cross_validation": record(CrossValidation, "loss gap trim weight"),
    "selector.pilot": record(PilotPlugIn, "case z y"),
    "selector.plugin": record(PlugIn, "case independent printed"),
    "selector.power_law": record(PowerLaw, "constant rate case scale power"),
}
