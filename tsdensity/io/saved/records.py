"""The package's classes that a file may hold, under the names that the format gives them.

Every later release must open a file of this one. A class may move or be renamed freely. Any change to the names,
the fields or their meaning is a new `VERSION`, and the older versions must still load.
"""

from tsdensity.distributions.bounds import Bounds
from tsdensity.io.saved.kind import record
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.residuals.shape import Shape
from tsdensity.kde.selectors.base import Selection
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.pilot import PilotPlugIn
from tsdensity.kde.selectors.plugin import PlugIn
from tsdensity.kde.selectors.power_law import PowerLaw
from tsdensity.kde.transitions import Transitions
from tsdensity.models.baselines.autoregression import AutoregressionFit
from tsdensity.models.baselines.historical import HistoricalFit
from tsdensity.models.baselines.riskmetrics import RiskMetricsFit
from tsdensity.models.conditional import PairsFit
from tsdensity.models.filters.filter import Filter
from tsdensity.models.filters.gauge import Gauge
from tsdensity.models.filters.location import Location, Term
from tsdensity.models.filters.signals import Cycle, Signal
from tsdensity.models.filters.volatility import Volatility
from tsdensity.models.pool.fit import PoolFit
from tsdensity.models.pool.member import Frame, Member
from tsdensity.models.pool.states import Standardiser
from tsdensity.models.transition import TransitionDensity
from tsdensity.models.transition_fit import TransitionFit
from tsdensity.series import calendars
from tsdensity.series.history import History

VERSION = 1

RECORDS = {
    "fit.kernel": record(TransitionFit, "history model selection sigma rho"),
    "fit.pairs": record(PairsFit, "model selection pairs names"),
    "fit.pool": record(PoolFit, "history title bounds seasons has_atom exog_scaling filters members shares"),
    "fit.autoregression": record(AutoregressionFit, "history intercept slopes scale"),
    "fit.historical": record(HistoricalFit, "history window bandwidth"),
    "fit.riskmetrics": record(RiskMetricsFit, "history decay mean first_variance"),
    "history": record(History, "values index name calendar exog exog_names skipped"),
    "pairs": record(Transitions, "y z time"),
    "bounds": record(Bounds, "lower upper"),
    "calendar.numbers": record(calendars.Numbers, "step periods"),
    "calendar.periods": record(calendars.Periods, "step words periods"),
    "calendar.events": record(calendars.Events, ""),
    "calendar.clock": record(calendars.Clock, "step local"),
    "calendar.trading_hours": record(calendars.TradingHours, "step hours"),
    "calendar.days": record(calendars.Days, "time_of_day step phase"),
    "calendar.trading_days": record(calendars.TradingDays, "time_of_day weekmask holidays"),
    "calendar.months": record(calendars.Months, "time_of_day step day roll weekmask holidays"),
    "calendar.half_months": record(calendars.HalfMonths, "time_of_day first second"),
    "kernel.model": record(TransitionDensity, "lags kernel method bandwidth bounds shear"),
    "kernel.bandwidth": record(Bandwidth, "a b c shear"),
    "kernel.selection": record(Selection, "bandwidth rule criterion converged at_bound smoothed_away"),
    "selector.cross_validation": record(CrossValidation, "loss gap trim"),
    "selector.pilot": record(PilotPlugIn, "case z y"),
    "selector.plugin": record(PlugIn, "case independent printed"),
    "selector.power_law": record(PowerLaw, "constant rate case scale"),
    "pool.member": record(Member, "filter frame shape shrinkage"),
    "pool.frame": record(Frame, "kind periods states centre spread optimism fitted_until largest"),
    "pool.shape": record(Shape, "bandwidth sharpness forgetting fallback cover"),
    "pool.standardiser": record(Standardiser, "centres scales"),
    "filter": record(Filter, "gauge location volatility first"),
    "filter.gauge": record(Gauge, "knee centre unit"),
    "filter.location": record(Location, "constant terms cycles slopes warm_up size description"),
    "filter.term": record(Term, "signal delay weights"),
    "filter.signal": record(Signal, "source decay period"),
    "filter.cycle": record(Cycle, "period weights"),
    "filter.volatility": record(Volatility, "floor weights cycles start typical cap damping"),
}
