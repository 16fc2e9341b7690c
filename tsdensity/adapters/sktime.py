"""Any of the package's models as an sktime forecaster."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.adapters.timeline import forecast_at, history_with_leads, labels_ahead
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.models import baselines
from tsdensity.models.base import Fit, Model, check_within
from tsdensity.models.pool.auto import default_model
from tsdensity.models.protocol.stepwise import appended
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.series.history import History, as_history

try:
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

    from tsdensity.adapters.skpro import PredictiveDistribution
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}. Install the extra: pip install 'tsdensity[sktime]'", name=error.name) from None


class DensityForecaster(BaseForecaster):
    """An sktime forecaster whose every prediction comes from the model's predictive distribution.

    `predict` gives its mean. As elsewhere in sktime, the row of `X` dated t explains the value dated t.

    Args:
        model: Any tsdensity model. The default is `AutoDensity()`.
        holidays: Those of the default model, as for `AutoDensity`.

    Attributes:
        fit_: The model's fit.

    Examples:
        >>> import tsdensity as tsd
        >>> from tsdensity.adapters.sktime import DensityForecaster
        >>> model = tsd.TransitionDensity(bandwidth="plugin")
        >>> forecaster = DensityForecaster(model).fit(tsd.datasets.load("sunspots").to_period("Y"))
        >>> forecaster.predict_quantiles(fh=1, alpha=[0.05, 0.95]).round(2).to_numpy().tolist()
        [[-7.53, 45.47]]
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "tsdensity",
        "maintainers": "tsdensity",
        "y_inner_mtype": "pd.Series",
        "X_inner_mtype": "pd.DataFrame",
        "requires-fh-in-fit": False,
        "capability:exogenous": True,
        "capability:categorical_in_X": False,
        "capability:non_contiguous_X": False,
        "capability:missing_values": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
    }

    fit_: Fit

    def __init__(self, model: Model | None = None, holidays: Any = None) -> None:
        self.model = model
        self.holidays = holidays
        super().__init__()
        if isinstance(model, tuple(getattr(baselines, name) for name in baselines.__all__)):
            self.set_tags(**{"capability:exogenous": False})
        self.set_tags(**{"capability:categorical_in_X": self._takes_known_exog})

    @property
    def _takes_known_exog(self) -> bool:
        return bool(getattr(default_model() if self.model is None else self.model, "takes_known_exog", False))

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        self._values = y.copy()
        self._exog = X.copy() if X is not None and self.get_tag("capability:exogenous") else None
        self._freq = y.index.freq if isinstance(y.index, pd.DatetimeIndex) else None
        self._estimate()
        return self

    def _update(self, y: pd.Series, X: pd.DataFrame | None = None, update_params: bool = True) -> Self:
        if self._exog is not None:
            if X is None:
                raise InputError("The forecaster was fitted with X. Pass its new rows to update as well.")
            self._exog = X.combine_first(self._exog)[self._exog.columns]
        self._values = y.combine_first(self._values).rename(self._values.name)
        if update_params:
            self._estimate()
        else:
            self._move_on()
        return self

    def _move_on(self) -> None:
        """The same parameters on the history as it now stands."""
        # The parameters count positions from the first value, so the history must still begin there.
        seen = self.fit_.history
        history = self._history(seen.index[0], seen.calendar)
        if self.fit_.is_replayable:
            check_within(self.fit_._bounds, history.values, history.index)
            self.fit_ = replace(self.fit_, history=history)
        elif not history.exog_names and np.array_equal(history.values[: len(seen)], seen.values, equal_nan=True):
            self.fit_ = appended(self.fit_, history, len(seen), len(history))
        else:
            # A state of its own cannot be revised or taken back.
            self._estimate()

    def _history(self, first: Any, freq: Any) -> History:
        """Up to the cutoff, which sktime moves back when an update repeats earlier values."""
        values = self._values.loc[first : self.cutoff[-1]]
        if self._exog is not None and self._takes_known_exog:
            return as_history(values, freq=freq, known_exog=self._exog.reindex(values.index))
        return history_with_leads(values, self._exog, freq)

    def _estimate(self) -> None:
        model = default_model(holidays=self.holidays) if self.model is None else self.model
        if not isinstance(model, Model):
            raise InputError(f"model must be a tsdensity model such as tsd.AutoDensity(), not {model!r}.")
        if self.model is not None and self.holidays is not None:
            raise InputError("holidays is for the default model. Give it to your model: AutoDensity(holidays=...).")
        self.fit_ = model.fit(self._history(None, self._freq))

    def _labels(self, fh: ForecastingHorizon) -> pd.Index:
        index, steps = self._values.loc[: self.cutoff[-1]].index, fh.to_pandas()
        is_stepped = index.dtype.kind == "i" and len(index) > 1 and np.diff(index).min() > 1
        if fh.is_relative and steps.dtype.kind == "i" and (is_stepped or getattr(index, "tz", None) is not None):
            # sktime counts an integer index in ones whatever its step, and a day as 24 hours if pandas does.
            return labels_ahead(index, steps.to_numpy())
        return fh.to_absolute_index(self.cutoff)

    def _forecast(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Predictive:
        labels = self._labels(fh)
        return replace(forecast_at(self.fit_, labels, X), index=labels)

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        return self._forecast(fh, X).mean().rename(self._values.name)

    def _predict_quantiles(self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]) -> pd.DataFrame:
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return self._forecast(fh, X).quantile(alpha).set_axis(columns, axis=1)

    def _predict_var(self, fh: ForecastingHorizon, X: pd.DataFrame | None = None, cov: bool = False) -> pd.DataFrame:
        return self._predict_proba(fh, X).var()

    def _predict_proba(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, marginal: bool = True
    ) -> PredictiveDistribution:
        return PredictiveDistribution(self._forecast(fh, X), columns=self._get_columns(method="predict"))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The instances that sktime's `check_estimator` tries."""
        # One of its series is a straight line, for which no rule gives a bandwidth.
        return [{}, {"model": TransitionDensity(bandwidth=Bandwidth(1))}, {"model": baselines.RiskMetrics()}]
