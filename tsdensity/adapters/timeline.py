"""Series as other forecasting libraries have them: exogenous rows dated at the value they explain, and any horizon."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.checks import MAX_HORIZON, check_count
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Fit
from tsdensity.series.calendars import Events, infer_calendar
from tsdensity.series.history import History, as_history
from tsdensity.series.labels import show_label
from tsdensity.series.layout import following, following_until

_IRREGULAR = "The series' index has no regular step. Give it a frequency, or use reset_index(drop=True)."


def history_with_leads(y: pd.Series, exog: pd.DataFrame | None, freq: Any) -> History:
    """A history whose exogenous rows are moved one step back, to the date from which they condition the next value."""
    history = as_history(y, None if exog is None else exog.reindex(y.index), freq)
    return replace(history, exog=np.vstack([history.exog[1:], np.full_like(history.exog[:1], np.nan)]))


def labels_ahead(index: pd.Index, steps: Ints) -> pd.Index:
    """The labels that lie some ascending numbers of the index's own steps after its end."""
    calendar = infer_calendar(index)
    if isinstance(calendar, Events):
        raise InputError(_IRREGULAR)
    return following(calendar, index, check_count("The horizon", int(steps[-1]), MAX_HORIZON))[steps - 1]


def forecast_at(fit: Fit, labels: pd.Index, exog: pd.DataFrame | None) -> Predictive:
    """The forecasts for some ascending future labels, from a fit with `known_exog` or on `history_with_leads`."""
    history = fit.history
    rows = _rows_ahead(history, labels)
    horizon = int(rows[-1]) + 1
    if not history.exog_names:
        options: dict[str, Any] = {"known_exog": exog} if history.known_names else {}
        return fit.forecast(horizon, **options).iloc[rows]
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
        raise InputError(_IRREGULAR)
    rows = following_until(history.calendar, history.index, labels[-1]).get_indexer(labels)
    if (rows < 0).any():
        raise InputError(
            f"{show_label(labels[rows < 0][0])} is not among the {MAX_HORIZON:,} steps that follow "
            f"{show_label(history.index[-1])} on the series' calendar ({history.calendar}). Ask only for those."
        )
    return rows
