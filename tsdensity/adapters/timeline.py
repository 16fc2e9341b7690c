"""Series as other forecasting libraries have them: exogenous rows dated at the value they explain, and any horizon."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.checks import MAX_HORIZON
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Fit
from tsdensity.series.calendars import Events
from tsdensity.series.history import History, as_history
from tsdensity.series.labels import show_label


def history_with_leads(y: pd.Series, exog: pd.DataFrame | None, freq: Any) -> History:
    """A history whose exogenous rows are moved one step back, to the date from which they condition the next value."""
    history = as_history(y, None if exog is None else exog.reindex(y.index), freq)
    return replace(history, exog=np.vstack([history.exog[1:], np.full_like(history.exog[:1], np.nan)]))


def forecast_at(fit: Fit, labels: pd.Index, exog: pd.DataFrame | None) -> Predictive:
    """The forecasts for some ascending future labels, from a fit on `history_with_leads`."""
    history = fit.history
    rows = _rows_ahead(history, labels)
    horizon = int(rows[-1]) + 1
    if not history.exog_names:
        return fit.forecast(horizon).iloc[rows]
    future = history.future(horizon)
    given = None if exog is None else exog.reindex(future)
    if given is None or given.isna().any(axis=None):
        raise InputError(
            f"The forecaster was fitted with X, so it needs the columns {list(history.exog_names)} for every step "
            f"from {show_label(future[0])} to {show_label(future[-1])}. Pass them as X."
        )
    leads = history.future_exog(horizon + 1, given)
    completed = replace(history, exog=np.vstack([history.exog[:-1], leads[:1]]))
    return replace(fit, history=completed).forecast(horizon, exog=leads[1:]).iloc[rows]


def _rows_ahead(history: History, labels: pd.Index) -> np.ndarray:
    """Where each label lies in the history's future. Matching by label means that no forecast can be misdated."""
    if isinstance(history.calendar, Events) or history.index.dtype.kind != labels.dtype.kind:
        raise InputError("The series' index has no regular step. Give it a frequency, or use reset_index(drop=True).")
    future = history.future(1)
    while future[-1] < labels[-1] and len(future) < MAX_HORIZON:
        future = history.future(min(2 * len(future), MAX_HORIZON))
    rows = future.get_indexer(labels)
    if (rows < 0).any():
        raise InputError(
            f"{show_label(labels[rows < 0][0])} is not among the {MAX_HORIZON:,} steps that follow "
            f"{show_label(history.index[-1])} on the series' calendar ({history.calendar}). Ask only for those."
        )
    return rows
