"""`backtest`: forecast a series' past as if it were unknown."""

from typing import Any

from tsdensity._util.checks import check_model
from tsdensity._util.parallel import check_jobs
from tsdensity.evaluation.record import Backtest, run
from tsdensity.evaluation.schedule import Schedule, count_before
from tsdensity.models.base import Model
from tsdensity.series.history import as_history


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
        known_exog: Columns that are known ahead, as for `fit`. A forecast that lacks some of their values is left
            out, unless the model can do without them, as the default can.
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
    options = bool(cumulative), step, bool(all_horizons), getattr(model, "allows_holes", False)
    schedule = Schedule(count_before(history, start), refit, horizon, window, *options)
    return run(model, history, schedule, freq, n_jobs, progress)
