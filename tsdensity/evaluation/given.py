"""Forecasts made elsewhere, matched with their outcomes."""

from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.series.calendars import Events
from tsdensity.series.history import History
from tsdensity.series.labels import show_label
from tsdensity.series.values import as_values, one_column


def _in_order(series: pd.Series) -> pd.Series:
    is_timed = series.index.dtype.kind in "iufmM" or isinstance(series.index, pd.PeriodIndex)
    return series.sort_index() if is_timed else series


def matched(forecasts: Any, observed: Any) -> tuple[History, Ints, Ints]:
    """The outcomes as a history, the forecasts that have one in order of time, and their targets' rows in it."""
    if not isinstance(forecasts, Predictive):
        raise InputError(
            f"The forecasts must be a Predictive, not a {type(forecasts).__name__}. Build one with "
            "Predictive.from_scipy, from_samples or from_quantiles."
        )
    observed = one_column(observed)
    values, labels = as_values(observed, "observed"), forecasts.index
    index = observed.index if isinstance(observed, pd.Series) else None
    # Rows that are only numbered from 0, on either side, go by position unless every forecast finds its number.
    is_numbered = [each is None or each.equals(pd.RangeIndex(len(each))) for each in (labels, index)]
    if index is None or (any(is_numbered) and not labels.isin(index).all()):
        if len(values) != len(labels):
            raise InputError(
                f"observed has {len(values):,} values for {len(labels):,} forecasts. Give one for each, or label both "
                "by their targets."
            )
        labels = index = labels if index is None or is_numbered[1] else index
    for subject, each in (("The forecasts have", labels), ("observed has", index)):
        if each.has_duplicates:
            raise InputError(
                f"{subject} the label {show_label(each[each.duplicated()][0])} more than once. Give one row for each "
                "target, and make a backtest for each horizon."
            )
    series = _in_order(pd.Series(values, index, copy=True))
    targets = series.index.get_indexer(labels)
    rows = np.flatnonzero((targets >= 0) & series.notna().to_numpy()[targets]) if len(series) else targets[:0]
    if not rows.size:
        raise InputError("No forecast has an outcome under its label. Label each by its target, as observed is.")
    rows = rows[np.argsort(targets[rows])]
    name = observed.name if isinstance(observed, pd.Series) else None
    name = forecasts.name if name is None else name
    history = History(series.to_numpy(), series.index, name, Events(), np.empty((len(series), 0)), ())
    return history, rows, targets[rows]
