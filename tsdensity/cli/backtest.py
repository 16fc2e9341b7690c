"""`tsdensity backtest`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import click
import pandas as pd

from tsdensity._util.checks import MAX_HORIZON, MAX_ROWS, check_count, check_probability
from tsdensity._util.errors import InputError
from tsdensity.cli.backtest_results import TABLES, BacktestRequest
from tsdensity.cli.inputs import Prepared, Source, input_options
from tsdensity.cli.models import model_options
from tsdensity.cli.options import NumberList, option_group
from tsdensity.cli.outputs import Output, output_options
from tsdensity.cli.panels import Panel, jobs_option, panel_options
from tsdensity.cli.pictures import Pictures, picture_options
from tsdensity.evaluation.losses import RANKED
from tsdensity.models.baselines.choice import BASELINES
from tsdensity.panels.pooling import for_backtests
from tsdensity.panels.tables import Nixtla
from tsdensity.series.panel import TIME


def _settings(
    start: str | None,
    refit: int,
    horizon: int,
    window: int | None,
    cumulative: bool,
    step: int,
    all_horizons: bool,
    jobs: int | None,
) -> dict[str, Any]:
    return {
        "start": int(start) if start is not None and start.isdecimal() else start,
        "refit": check_count("--refit", refit, MAX_ROWS, least=0) or None,
        "horizon": check_count("--horizon", horizon, MAX_HORIZON),
        "window": window if window is None else check_count("--window", window, MAX_ROWS, least=2),
        "cumulative": cumulative,
        "step": check_count("--step", step, MAX_ROWS),
        "all_horizons": all_horizons,
        "n_jobs": jobs,
    }


_schedule_options = option_group(
    "settings",
    _settings,
    click.option(
        "--start",
        metavar="COUNT|DATE",
        help="How many values the first fit sees, or the date before which it ends.  [default: 500, at most half]",
    ),
    click.option("--refit", type=int, default=250, show_default=True, help="Values between fits; 0 is never."),
    click.option("-n", "--horizon", type=int, default=1, show_default=True, help="How far ahead each target lies."),
    click.option("--window", type=int, help="Fit on this many of the latest values.  [default: all]"),
    click.option("--cumulative", is_flag=True, help="Judge the sum over the horizon, such as a ten-day return."),
    click.option("--step", type=int, default=1, show_default=True, help="Steps between one origin and the next."),
    click.option("--all-horizons", is_flag=True, help="Also show the scores of each step."),
    jobs_option,
)


def _series_table(
    trial: BacktestRequest, kind: str | None, nixtla: Nixtla | None, model: Any, series: Prepared
) -> pd.DataFrame:
    """The rows of one series in a panel's table."""
    results = replace(trial, model=model).run(series.history)
    if nixtla is not None:
        return nixtla.backtest(results.record)
    if kind is None:
        return results.overview()
    return results.table(kind).rename_axis(TIME) if kind in ("forecasts", "traffic_light") else results.table(kind)


def _shared(
    model: Any, settings: dict[str, Any], items: Collection[Any], read: Callable[[Any], Prepared], pooled: bool
) -> Any:
    return for_backtests(model, items, lambda item: read(item).history, pooled, settings, settings["n_jobs"])


@click.command()
@_schedule_options
@click.option(
    "-q",
    "--quantiles",
    "levels",
    type=NumberList(),
    help="Levels of the value at risk to test. One above 0.5 tests the upper tail.  [default: 0.01,0.05 for returns]",
)
@click.option("--score", type=click.Choice(RANKED), default="crps", show_default=True, help="What to rank by.")
@click.option(
    "--baselines/--no-baselines", default=True, help="Compare with baselines that suit the series.  [default: do]"
)
@click.option(
    "--baseline",
    "named",
    type=click.Choice(list(BASELINES)),
    multiple=True,
    help="Compare with this one instead. May be repeated.",
)
@click.option("--table", type=click.Choice(TABLES), help="Write this one table, not the report.")
@panel_options
@model_options
@input_options
@picture_options
@output_options
def backtest(
    source: Source,
    model: Any,
    output: Output,
    pictures: Pictures,
    panel: Panel | None,
    settings: dict[str, Any],
    levels: tuple[float, ...] | None,
    score: str,
    baselines: bool,
    named: tuple[str, ...],
    table: str | None,
) -> None:
    """Judge a model by its forecasts of the series' own past.

    Each forecast uses only what was known at its origin. The report gives the scores over all steps up to the
    horizon, tests of calibration and, for returns, of value at risk, a comparison with baselines that suit the
    series, and what failed. With --panel it has a row for each series.
    """
    check_probability("Each of --quantiles", levels or ())
    nixtla = None if panel is None else panel.nixtla(model)
    if nixtla is not None and table not in (None, "forecasts"):
        raise click.UsageError(f"--nixtla writes the forecasts. Drop it, or drop --table {table}.")
    if named and not baselines:
        raise click.UsageError("--baseline names a rival and --no-baselines wants none. Drop one of them.")
    settings = settings | {"all_horizons": True} if table == "horizons" else settings
    baselines = baselines and nixtla is None and (table in (None, "comparison") or pictures.are_wanted)
    trial = BacktestRequest(
        click.get_current_context().params["model"],
        model,
        settings,
        levels,
        score,
        (named or None) if baselines else (),
        nixtla is None and table in (None, "scores", "comparison"),
    )
    if panel is not None:
        alone = replace(trial, settings=settings | {"n_jobs": 1, "progress": False})
        share = partial(_shared, model, settings)
        output.write(panel.table(source, share, partial(_series_table, alone, table, nixtla), settings["n_jobs"]))
        return
    history = source.series().history
    if isinstance(start := settings["start"], int) and start >= len(history) and 1000 <= start < 3000:
        raise InputError(
            f"--start {start} is a count, and more than there are values. For the year, write {start}-01-01."
        )
    results = trial.run(history)
    if table is not None:
        output.write(results.table(table))
    elif output.format == "csv":
        output.write(results.as_cells())
    else:
        output.write_text(results.as_json() if output.format == "json" else results.as_text())
    shown = results.renamed(source.caption(history))
    pictures.write(shown.draw, shown.as_page)
