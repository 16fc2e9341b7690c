"""A model's backtest beside those of the baselines, in each form that the command writes."""

import json
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tsdensity import plots
from tsdensity._util.errors import InputError, TsdensityWarning, warn
from tsdensity._util.terminal import printable
from tsdensity.evaluation.backtesting import backtest
from tsdensity.evaluation.comparison import compare, comparison_findings, shown_comparison
from tsdensity.evaluation.record import LEVELS, Backtest, thinning
from tsdensity.evaluation.schedule import Schedule, count_before
from tsdensity.evaluation.verdicts import percent
from tsdensity.io.table_formats import as_json
from tsdensity.models.baselines.choice import BASELINES, suitable_baselines
from tsdensity.report.backtest import backtest_page
from tsdensity.report.page import Page
from tsdensity.series.history import History

_REPORTED = ("scores", "tests", "comparison")
TABLES = (*_REPORTED, "forecasts", "horizons", "shortfall", "traffic_light")


@dataclass(frozen=True)
class BacktestRequest:
    """A model under its name, the arguments of `backtest`, and what to judge it by. Baselines of None are chosen.

    With `levels` of None, value at risk is reported for returns alone.
    """

    name: str
    model: Any
    settings: dict[str, Any]
    levels: tuple[float, ...] | None
    score: str
    baselines: tuple[str, ...] | None
    scores_steps: bool

    def _backtest(self, model: Any, history: History, all_horizons: bool) -> Backtest:
        """Over all steps, where there are several; and from fewer origins, if their forecasts would be too many."""
        settings = self.settings | {"all_horizons": all_horizons}
        if not self.scores_steps or settings["horizon"] == 1 or settings["cumulative"]:
            return backtest(model, history, **settings)
        schedule = Schedule(
            count_before(history, settings["start"]), None, settings["horizon"], None, False, settings["step"]
        )
        step = settings["step"] * (1 if self.settings["all_horizons"] else thinning(history, schedule))
        settings.update(all_horizons=True, step=step)
        return backtest(model, history, **settings).over_all_steps()

    def run(self, history: History) -> "BacktestResults":
        record, rivals = self._backtest(self.model, history, self.settings["all_horizons"]), {}
        # The baselines use the series alone.
        alone = replace(history, exog=history.exog[:, :0], exog_names=(), known_names=(), known_levels=())
        names = (
            suitable_baselines(history, record.horizon, record.schedule.start)
            if self.baselines is None
            else self.baselines
        )
        for name in names:
            try:
                rivals[name] = self._backtest(BASELINES[name], alone, all_horizons=False)
            except InputError as error:
                warn(f"{name} is left out. {error}", TsdensityWarning)
        return BacktestResults(self.name, record, rivals, self.levels, self.score, self.settings["all_horizons"])


@dataclass(frozen=True)
class BacktestResults:
    """A model's backtest under its name, and those of the baselines."""

    name: str
    record: Backtest
    rivals: dict[str, Backtest]
    given_levels: tuple[float, ...] | None
    score: str
    shows_horizons: bool = False

    @property
    def levels(self) -> tuple[float, ...]:
        """Those of the tables, which are the same for every kind of series."""
        return self.given_levels or LEVELS

    @property
    def records(self) -> dict[str, Backtest]:
        return {self.name: self.record, **self.rivals}

    @property
    def _reported(self) -> tuple[str, ...]:
        return (*_REPORTED, "horizons") if self.shows_horizons else _REPORTED

    def renamed(self, series: str) -> "BacktestResults":
        return replace(self, record=replace(self.record, history=replace(self.record.history, name=series)))

    def draw(self, figure: Any) -> None:
        comparison = {"backtests": self.records, "score": self.score, "reference": self.name} if self.rivals else {}
        plots.plot_backtest(self.record, figure, self.levels[0] if self.given_levels else None, **comparison)

    def as_page(self) -> Page:
        return backtest_page(self.name, self.records, self.given_levels, self.score)

    def table(self, kind: str) -> pd.DataFrame:
        if kind == "scores":
            return self.record.scores(self.levels[0]).rename_axis("score").to_frame("value")
        if kind == "tests":
            return self.record.verdicts(self.levels)
        if kind == "forecasts":
            return self.record.to_frame(sorted({*self.levels, 0.05, 0.5, 0.95}))
        if kind == "horizons":
            return self.record.scores_by_horizon(self.levels[0])
        if kind == "traffic_light":
            return self.record.rolling_traffic_light(self.levels[0]).rename_axis("target")
        if kind == "shortfall":
            return pd.concat(
                self.record.acerbi_szekely(level).rename(index=f"{{}} {percent(level)}".format)
                for level in dict.fromkeys(self.levels)
            )
        return compare(self.records, self.score, self.name, self.levels[0])

    def overview(self) -> pd.DataFrame:
        """The report in one row, labelled by the number of forecasts."""
        record, is_of_risk = self.record, bool(self.record.risk_levels(self.given_levels))
        tests, names = record._tests(self.given_levels, 0.05), ("crps", "log_score", "coverage", "mase", "bias")
        row = {name: record.loss(name, self.levels[0]).mean() for name in (self.score, *names)}
        row["tests_failed"], row["after_holm"] = ((tests[name] < 0.05).sum() for name in ("pvalue", "holm_pvalue"))
        row |= {"traffic_light": record.traffic_light().zone} if is_of_risk else {}
        if self.rivals:
            ranks = self.table("comparison")["rank"]
            row |= {"rank": ranks[self.name], "best": ranks.index[0]}
        return pd.DataFrame([row], pd.Index([len(record)], name="forecasts"))

    def findings(self) -> list[str]:
        return self.record.findings(self.given_levels) + comparison_findings(self.table("comparison"))

    def as_text(self) -> str:
        summary, comparison = self.record.summary(self.given_levels), self.table("comparison")
        tables = [*summary.tables, shown_comparison(comparison)] if self.rivals else [*summary.tables]
        if "horizons" in self._reported:
            tables.append(
                self.table("horizons")[list(dict.fromkeys(["forecasts", self.score, "crps", "log_score", "coverage"]))]
            )
        report = replace(
            summary,
            facts={name: printable(fact) for name, fact in summary.facts.items()},
            tables=tables,
            notes=(),
        )
        lines = [*summary.notes, *comparison_findings(comparison)]
        points = [textwrap.fill(line, 78, initial_indent="- ", subsequent_indent="  ") for line in lines]
        return "\n".join([report.as_text(), *points, ""])

    def as_json(self) -> str:
        tables = {kind: json.loads(as_json(self.table(kind))) for kind in self._reported}
        light = json.loads(as_json(pd.DataFrame([self.record.traffic_light()]).set_index("zone")))[0]
        return json.dumps(tables | {"traffic_light": light, "findings": self.findings()}, indent=2) + "\n"

    def as_cells(self) -> pd.DataFrame:
        """All the tables as one, with a row for each cell."""
        cells = [
            (kind, row, column, value)
            for kind in self._reported
            for row, values in self.table(kind).to_dict("index").items()
            for column, value in values.items()
        ]
        return pd.DataFrame(cells, columns=["table", "row", "column", "value"]).set_index("table")
