"""`backtest`: forecast a series' past as if it were unknown."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.checks import check_model
from tsdensity._util.errors import InputError
from tsdensity._util.parallel import check_jobs
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.measures import Measures
from tsdensity.evaluation.record import Backtest, Description
from tsdensity.evaluation.rolling import FailedFit, Roller
from tsdensity.evaluation.schedule import Schedule, count_before
from tsdensity.models.base import Model
from tsdensity.series.history import History, as_history


def backtest(
    model: Any,
    x: Any,
    start: Any = None,
    refit: int | None = 250,
    horizon: int = 1,
    window: int | None = None,
    *,
    cumulative: bool = False,
    step: int = 1,
    all_horizons: bool = False,
    exog: Any = None,
    known_exog: Any = None,
    freq: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Backtest:
    """Forecast from each past observation in turn, using nothing that came later.

    A window that cannot be fitted costs its own forecasts, with a warning. If none can be fitted, that is an error.

    Args:
        model: Any model. One's own needs only `fit`, whose result has `append` and `forecast`.
        x: The series, or a `Portfolio`'s table. No forecast starts in a gap, or is made for a target that is missing.
        start: How many observations the first fit sees, or a date: it then sees those before that date. By default
            500, or half of a series of under 1,000.
        refit: Estimate again after this many new observations, or never if None. In between, the history grows as
            with `append`.
        horizon: How many steps after its origin each target lies.
        window: Estimate on this many of the latest observations; by default on all.
        cumulative: Forecast the sum over the `horizon` steps, such as a ten-day return.
        step: Forecast from every `step`-th row only. The fits are the same whatever it is.
        all_horizons: Keep the forecasts of the shorter horizons too, for `at_horizon` and `scores_by_horizon`.
        exog: Conditioning columns, as for `fit`. No forecast sees the rows after its origin.
        known_exog: Columns that are known ahead, as for `fit`. No forecast is made whose steps have no value of them.
        freq: The calendar, where it cannot be read from the index.
        n_jobs: How many workers fit, forecast and score; -1 is all cores. The result does not depend on it.
        progress: Whether to draw a bar on standard error; by default only on a terminal.

    Examples:
        >>> import tsdensity as tsd
        >>> record = backtest(tsd.TransitionDensity(), tsd.datasets.load("sunspots"), start="1900", refit=20)
        >>> len(record), record.origins.iloc[0].year, record.observed.index[0].year
        (109, 1899, 1900)
    """
    check_model(model, "The first argument")
    check_jobs(n_jobs)
    # A model of a series that is made from a table, such as a portfolio, says how it is made.
    history = getattr(model, "as_history", as_history)(x, exog, freq, known_exog)
    if isinstance(model, Model):
        model.check_regressors(history)
    schedule = Schedule(
        count_before(history, start), refit, horizon, window, bool(cumulative), step, bool(all_horizons)
    )
    blocks, roller = schedule.blocks(history), Roller(model, history, schedule, freq)
    distributions, failures = roller.forecasts(blocks, n_jobs, progress)
    if horizon not in distributions:
        raise InputError(failures[0].reason)
    failed = {failure.block.stop for failure in failures}
    origins = np.concatenate([block.origins for block in blocks if block.stop not in failed])
    # In a panel the model comes wrapped with what the series share.
    records, fitter, model = [], model, getattr(model, "stands_for", model)
    for each in schedule.by_horizon:
        if (distribution := distributions.get(each.horizon)) is None:
            continue
        positions = origins[each.is_judged(history)[origins]]
        targets = history.index[positions + each.horizon]
        observed = pd.Series(each.outcomes(history.values)[positions], targets, name=history.name)
        forecasts = Predictive(distribution, targets, history.name)
        measures = Measures(distribution, observed.to_numpy(), np.arange(len(positions)), n_jobs, progress)
        about = Description(type(model).__name__, each.describe(), _left_out(history, each, positions, failures))
        records.append(
            Backtest(
                forecasts, observed, model, history, each, positions, measures, about, tuple(failures), freq, (), fitter
            )
        )
    return replace(records[-1], schedule=schedule, _shorter=tuple(records[:-1]))


def _left_out(history: History, schedule: Schedule, positions: Ints, failures: list[FailedFit]) -> str:
    due = len(range(schedule.first_origin(history.values), len(history) - schedule.horizon, schedule.step))
    unfitted = sum(int(schedule.is_judged(history)[failure.block.origins].sum()) for failure in failures)
    regressors = " or in known_exog" * bool(history.known_names)
    causes = {
        f"gaps at the origin or the target{regressors}": due - len(positions) - unfitted,
        f"{len(failures):,} fit(s) that failed": unfitted,
    }
    return "; ".join(f"{count:,}, for {cause}" for cause, count in causes.items() if count)
