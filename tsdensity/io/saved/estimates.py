"""The estimates of the default forecaster, which are stored beside the means to make them again.

They are no part of the format. They are read only under the `METHOD` that wrote them, so their classes change freely.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from tsdensity._util.errors import RefitWarning, warn
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.residuals import ResidualKDE
from tsdensity.models.effects import kinks, special_days, terms
from tsdensity.models.estimated import METHOD
from tsdensity.models.exog_dynamics import ExogDynamics
from tsdensity.models.joint import copula, correlation, margin
from tsdensity.models.joint.model import JointDensity, JointFit
from tsdensity.models.joint.portfolio import Portfolio, PortfolioFit
from tsdensity.models.mean import autoregression, constant, local_linear, signals, smoothing
from tsdensity.models.members import events, filtering, forecaster, preparation, residuals, support, transform
from tsdensity.models.members.fit import MemberFit
from tsdensity.models.pool.constant import ConstantFit
from tsdensity.models.pool.fit import PoolFit
from tsdensity.models.pool.weights import Schedule
from tsdensity.models.regressors import Regressors
from tsdensity.models.saveable import Saveable
from tsdensity.models.volatility.components import ComponentFilter
from tsdensity.series.history import History

FITS = (MemberFit, PoolFit, ConstantFit, JointFit, PortfolioFit)
CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *FITS,
        autoregression.RegressionFilter,
        Bounds,
        ComponentFilter,
        constant.ConstantFilter,
        copula.Copula,
        correlation.CorrelationFilter,
        correlation.Memory,
        events.EventReader,
        ExogDynamics,
        filtering.Filters,
        History,
        local_linear.LocalLinearFilter,
        margin.Margin,
        forecaster.Estimates,
        preparation.Preparation,
        Regressors,
        ResidualKDE,
        residuals.ResidualModel,
        Schedule,
        signals.Signal,
        signals.Signals,
        smoothing.SmoothingFilter,
        special_days.Activity,
        special_days.DayKeys,
        special_days.EasterMonth,
        special_days.SpecialDays,
        kinks.Kink,
        support.Support,
        terms.Categories,
        terms.Curve,
        terms.Cycle,
        terms.Effects,
        transform.Transform,
    )
}


def fields_of(value: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else value._fields
    return {name: getattr(value, name) for name in names}


def restore(model: Any, history: History, sample_size: int, method: object, read: Callable[[], Any]) -> Saveable:
    """The fit that `read` gives, if this method made it; else a new one from the same sample."""
    if method == METHOD:
        return read()
    warn(
        "This fit was saved under another version of the method, so it has been estimated again from the same sample, "
        "and its forecasts differ somewhat. Save it again to load it at once.",
        RefitWarning,
    )
    if isinstance(model, JointDensity | Portfolio):
        return model.refit(history, sample_size)
    return dataclasses.replace(model.fit(history.window(0, sample_size)), history=history)
