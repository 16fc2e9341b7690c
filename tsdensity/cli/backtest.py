"""`tsdensity backtest`."""

import json
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import click
import pandas as pd

from tsdensity.cli.inputs import Source, input_options
from tsdensity.cli.messages import note
from tsdensity.cli.models import model_options
from tsdensity.cli.options import NumberList, option_group
from tsdensity.cli.outputs import Output, output_options
from tsdensity.core.checks import MAX_HORIZON, MAX_ROWS, check_count, check_probability
from tsdensity.core.errors import InputError
from tsdensity.core.history import History
from tsdensity.evaluation import backtesting
from tsdensity.evaluation.comparison import compare, comparison_findings
from tsdensity.evaluation.losses import RANKED
from tsdensity.evaluation.record import Backtest
from tsdensity.io.writing import as_json, printable
from tsdensity.models.baselines import GaussianAR, HistoricalSimulation, RiskMetrics

BASELINES = {"historical": HistoricalSimulation(), "gaussian_ar": GaussianAR(), "riskmetrics": RiskMetrics()}
_REPORTED = ("scores", "tests", "comparison")


def _settings(
    start: str | None, refit: int, horizon: int, window: int | None, cumulative: bool, jobs: int | None
) -> dict[str, Any]:
    return {
        "start": int(start) if start is not None and start.isdecimal() else start,
        "refit": check_count("--refit", refit, MAX_ROWS, least=0) or None,
        "horizon": check_count("--horizon", horizon, MAX_HORIZON),
        "window": window if window is None else check_count("--window", window, MAX_ROWS, least=2),
        "cumulative": cumulative,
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
    click.option("-j", "--jobs", type=int, help="How many processes; -1 is all cores.  [default: 1]"),
)


@dataclass(frozen=True)
class _Results:
    """A model's backtest under its name, and those of the baselines."""

    name: str
    record: Backtest
    rivals: dict[str, Backtest]
    levels: tuple[float, ...]
    score: str

    def table(self, kind: str) -> pd.DataFrame:
        if kind == "scores":
            return self.record.scores(self.levels[0]).rename_axis("score").to_frame("value")
        if kind == "tests":
            return self.record.verdicts(self.levels)
        if kind == "forecasts":
            return self.record.to_frame(sorted({*self.levels, 0.05, 0.5, 0.95}))
        return compare({self.name: self.record, **self.rivals}, self.score, self.name, self.levels[0])

    def findings(self) -> list[str]:
        return self.record.findings(self.levels) + comparison_findings(self.table("comparison"))

    def as_text(self) -> str:
        summary, comparison = self.record.summary(self.levels), self.table("comparison")
        shown = comparison.drop(columns=["n", "note"]).round({"statistic": 2, "pvalue": 4}).rename_axis(None)
        report = replace(
            summary,
            facts={name: printable(fact) for name, fact in summary.facts.items()},
            tables=[*summary.tables, shown] if self.rivals else summary.tables,
            notes=(),
        )
        lines = [*summary.notes, *comparison_findings(comparison)]
        points = [textwrap.fill(line, 78, initial_indent="- ", subsequent_indent="  ") for line in lines]
        return "\n".join([report.as_text(), *points, ""])

    def as_json(self) -> str:
        tables = {kind: json.loads(as_json(self.table(kind))) for kind in _REPORTED}
        light = json.loads(as_json(pd.DataFrame([self.record.traffic_light()]).set_index("zone")))[0]
        return json.dumps(tables | {"traffic_light": light, "findings": self.findings()}, indent=2) + "\n"

    def as_cells(self) -> pd.DataFrame:
        """All the tables as one, with a row for each cell."""
        cells = [
            (kind, row, column, value)
            for kind in _REPORTED
            for row, values in self.table(kind).to_dict("index").items()
            for column, value in values.items()
        ]
        return pd.DataFrame(cells, columns=["table", "row", "column", "value"]).set_index("table")


def _baseline_backtests(history: History, settings: dict[str, Any]) -> dict[str, Backtest]:
    records = {}
    for name, model in BASELINES.items():
        try:
            records[name] = backtesting.backtest(model, history, **settings)
        except InputError as error:
            note(f"Note: {name} is left out. {error}")
    return records


@click.command()
@_schedule_options
@click.option(
    "-q",
    "--quantiles",
    "levels",
    type=NumberList(),
    default="0.01,0.05",
    show_default=True,
    help="Levels of the value at risk to test. One above 0.5 tests the upper tail.",
)
@click.option("--score", type=click.Choice(RANKED), default="crps", show_default=True, help="What to rank by.")
@click.option("--baselines/--no-baselines", default=True, help="Compare with the three baselines.  [default: do]")
@click.option("--table", type=click.Choice([*_REPORTED, "forecasts"]), help="Write this one table, not the report.")
@model_options
@input_options
@output_options
def backtest(
    source: Source,
    model: Any,
    output: Output,
    settings: dict[str, Any],
    levels: tuple[float, ...],
    score: str,
    baselines: bool,
    table: str | None,
) -> None:
    """Judge a model by its forecasts of the series' own past.

    Each forecast uses only what was known at its origin. The report gives the scores, tests of calibration and of
    value at risk, a comparison with historical simulation, a Gaussian autoregression and RiskMetrics, and what failed.
    """
    check_probability("Each of --quantiles", levels)
    history = source.history()
    record = backtesting.backtest(model, history, **settings)
    rivals = _baseline_backtests(history, settings) if baselines and table in (None, "comparison") else {}
    results = _Results(click.get_current_context().params["model"], record, rivals, levels, score)
    if table is not None:
        output.write(results.table(table))
    elif output.format == "csv":
        output.write(results.as_cells())
    else:
        output.write_text(results.as_json() if output.format == "json" else results.as_text())
