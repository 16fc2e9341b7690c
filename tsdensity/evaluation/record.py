"""`Backtest`: out-of-sample forecasts beside what happened."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Ints, Seed
from tsdensity._util.checks import check_probability, look_up
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.arguments import check_level, lower_tail
from tsdensity.evaluation.calibration import calibration_tests
from tsdensity.evaluation.losses import LOSSES, interval_levels
from tsdensity.evaluation.measures import Measures
from tsdensity.evaluation.outcomes import disjoint_sets
from tsdensity.evaluation.risk import BASEL_DAYS, TrafficLight, coverage_tests, light_of, shortfall_test
from tsdensity.evaluation.rolling import FailedFit, Roller
from tsdensity.evaluation.schedule import Schedule
from tsdensity.evaluation.scores import QUADRATURE_LEVELS
from tsdensity.evaluation.verdicts import findings_of, percent, shown_tests, verdict_table
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEVELS = (0.01, 0.05)


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` returns. Rows are labelled by their targets.

    A `level` is that of the value at risk; one above 0.5 means the upper tail. A `coverage` is that of the central
    interval.

    Attributes:
        forecasts: A distribution for each target.
        observed: What happened: the value, or for a cumulative backtest the sum.
        model: The specification.
        history: The whole series.
        schedule: `start`, `refit`, `horizon`, `window` and `cumulative`.
        positions: Each origin's row in the history.
    """

    forecasts: Predictive
    observed: pd.Series
    model: Any
    history: History
    schedule: Schedule
    positions: Ints
    _measures: Measures
    _failures: tuple[FailedFit, ...] = ()
    _freq: Any = None

    def __len__(self) -> int:
        return len(self.observed)

    def _series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self.forecasts.index, name=name, copy=True)

    @property
    def horizon(self) -> int:
        return self.schedule.horizon

    @property
    def origins(self) -> pd.Series:
        """For each target, the label of the last value that its forecast knew."""
        return self._series(self.history.index[self.positions], "origin")

    @property
    def errors(self) -> dict[Hashable, str]:
        """Why each fit that failed did so, by the label of the last value that it saw."""
        return {self.history.index[failure.block.stop - 1]: failure.reason for failure in self._failures}

    def every_step(self) -> Iterator[tuple[Predictive, pd.Series, pd.Series]]:
        """Forecasts, their origins and their outcomes for each observed step up to the horizon, a fit at a time.

        Only the last step's are kept, so for a horizon above 1 this fits and forecasts again.
        """
        if self.horizon == 1:
            yield self.forecasts, self.origins, self.observed
            return
        history, steps = self.history, np.arange(1, self.horizon + 1)
        roller, failed = Roller(self.model, history, self.schedule, self._freq), {f.block.stop for f in self._failures}
        for block in self.schedule.blocks(history):
            if block.stop in failed:
                continue
            targets = block.origins[:, None] + steps
            outcomes = history.values[targets].cumsum(axis=1) if self.schedule.cumulative else history.values[targets]
            rows = np.flatnonzero(~np.isnan(outcomes))
            labels = history.index[targets.ravel()[rows]]
            yield (
                Predictive(roller.every_step(block).take(rows), labels, history.name),
                pd.Series(history.index[block.origins[rows // self.horizon]], labels, name="origin"),
                pd.Series(outcomes.ravel()[rows], labels, name=history.name),
            )

    @property
    def at_point_mass(self) -> pd.Series:
        """Whether each outcome had a probability of its own."""
        return self._series(self._measures.at_outcomes("point_mass") > 0, "at_point_mass")

    @property
    def _sets(self) -> list[Ints]:
        return disjoint_sets(self.positions, self.horizon)

    def pit(self, rng: Seed = 0) -> pd.Series:
        """F(observed); at a point mass, a uniform draw from within the jump. Uniform if the forecasts are right."""
        return self._series(self._measures.pit(rng), "pit")

    def normal_scores(self, rng: Seed = 0) -> pd.Series:
        """Φ⁻¹(PIT), precise in both tails and cut off at ±37.5."""
        return self._series(self._measures.normal_scores(rng), "normal_score")

    def value_at_risk(self, level: float = 0.01) -> pd.Series:
        """Each forecast's quantile at this level."""
        return self._series(self._measures.quantiles(check_level("level", level))[:, 0], "value_at_risk")

    def hits(self, level: float = 0.01) -> pd.Series:
        """Whether each outcome lay beyond its value at risk. The PIT decides a tie with a point mass."""
        sign = lower_tail(level := check_level("level", level))[0]
        return (sign * self.pit() < sign * level).rename("hit")

    def loss(self, name: str, level: float = 0.01, coverage: float = 0.9) -> pd.Series:
        """One column of `losses`."""
        rule = look_up("score", name, LOSSES)
        return self._series(rule(self._measures, check_level("level", level), check_level("coverage", coverage)), name)

    def losses(self, level: float = 0.01, coverage: float = 0.9) -> pd.DataFrame:
        """Each forecast's losses, and `coverage`: 1 if its interval held the outcome, else 0."""
        ends = interval_levels(check_level("coverage", coverage))
        self._measures.quantiles(check_level("level", level), *ends, *QUADRATURE_LEVELS)  # all in one pass
        return pd.DataFrame({name: self.loss(name, level, coverage) for name in LOSSES})

    def scores(self, level: float = 0.01, coverage: float = 0.9) -> pd.Series:
        """The mean of each of `losses`. Lower is better, except that `coverage` should be near the one asked for."""
        return self.losses(level, coverage).mean(skipna=False).rename("score")

    def calibration(self, tail: float = 0.05) -> pd.DataFrame:
        """The tests of `pit_test`."""
        return calibration_tests(self._measures.normal_scores(0), tail, self._sets)

    def risk(self, level: float = 0.01) -> pd.DataFrame:
        """The tests of `var_test` and `es_test`."""
        sign, p = lower_tail(level := check_level("level", level))
        measures, hits, sets = self._measures, self.hits(level).to_numpy(), self._sets
        variance = measures.moment("var")
        std = np.sqrt(np.where((variance > 0) & (variance < np.inf), variance, np.nan))
        residuals = sign * (measures.tail_mean(level) - measures.observed) / std
        tables = coverage_tests(hits, measures.quantiles(level)[:, 0], p, sets), shortfall_test(hits, residuals, sets)
        return pd.concat(tables)

    def traffic_light(self, level: float = 0.01, days: int | None = BASEL_DAYS) -> TrafficLight:
        """The Basel zone for the latest `days` forecasts that do not overlap, or for all if None."""
        return light_of(self.hits(level).to_numpy(), lower_tail(level)[1], days, self._sets)

    def verdicts(self, levels: ArrayLike = LEVELS, significance: float = 0.05) -> pd.DataFrame:
        """Every test's `statistic`, `pvalue`, `holm_pvalue`, `result` and `finding`.

        The result is "passed", "failed" or "undefined". The finding says in plain words what failed, or why the test
        is undefined. `holm_pvalue` allows for the number of tests.
        """
        return verdict_table(self, _distinct(levels), check_level("significance", significance))

    def findings(self, levels: ArrayLike = LEVELS, significance: float = 0.05) -> list[str]:
        """Sentences: how many tests failed, what each failure means, and what to bear in mind."""
        return findings_of(self, self.verdicts(levels, significance), significance)

    def to_frame(self, quantiles: ArrayLike = (0.01, 0.05, 0.5, 0.95)) -> pd.DataFrame:
        """A row for each target: `origin`, `observed`, `pit`, `mean`, `std` and quantiles such as `q0.05`."""
        columns = [self.origins, self.observed.rename("observed"), self.pit(), self.forecasts.to_frame(quantiles, None)]
        return pd.concat(columns, axis=1).rename_axis("target")

    def _span(self) -> str:
        ahead = f"{self.horizon:,} step{'s' * (self.horizon > 1)} ahead"
        first, last = (show_label(label) for label in self.forecasts.index[[0, -1]])
        summed = ", cumulative" * (self.schedule.cumulative and self.horizon > 1)
        return f"{len(self):,}, {ahead}{summed}, for {first} to {last}"

    def _left_out(self) -> str:
        unscored = len(self.history) - self.horizon - self.schedule.first_origin(self.history.values) - len(self)
        unfitted = sum(len(failure.block.origins) for failure in self._failures)
        regressors = " or in known_exog" * bool(self.history.known_names)
        causes = {
            f"gaps at the origin or the target{regressors}": unscored - unfitted,
            f"{len(self._failures):,} fit(s) that failed": unfitted,
        }
        return "; ".join(f"{count:,}, for {cause}" for cause, count in causes.items() if count)

    def _facts(self, levels: list[float]) -> dict[str, str]:
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        facts |= {"Model": type(self.model).__name__, "Forecasts": self._span(), "Schedule": self.schedule.describe()}
        if left_out := self._left_out():
            facts["Left out"] = left_out
        for level in levels:
            expected = lower_tail(level)[1] * len(self)
            facts[f"Hits at {percent(level)}"] = f"{self.hits(level).sum():,}, against {expected:,.1f} expected"
        light = self.traffic_light()
        return facts | {"Traffic light": f"{light.zone}, {light.hits} hit(s) at 1% in the last {light.days}"}

    def summary(self, levels: ArrayLike = LEVELS, coverage: float = 0.9, significance: float = 0.05) -> Summary:
        """The settings, the scores, the tests and the findings. Scores of one quantile use the first of `levels`."""
        levels = _distinct(levels)
        scores, tests = self.scores(levels[0], coverage), self.verdicts(levels, significance)
        notes = findings_of(self, tests, significance)
        if np.isnan(scores["fissler_ziegel"]):
            notes.append("The Fissler-Ziegel loss is undefined, because an expected shortfall is not a loss.")
        labels = {name: f"{name} {percent(levels[0])}" for name in ("pinball", "fissler_ziegel")}
        labels |= {name: f"{name} {percent(coverage)}" for name in ("interval_score", "coverage")}
        shown = shown_tests(tests.drop(columns="finding"))
        return Summary("Backtest", self._facts(levels), [scores.rename(labels).to_frame(), shown], notes)

    def _plot(self, name: str, *arguments: Any) -> Any:
        from tsdensity import plots

        return getattr(plots, name)(self, *arguments)

    def plot(self, figure: "Figure | None" = None, level: float = 0.01) -> "Figure":
        """`plot_risk`, `plot_pit` and `plot_autocorrelations` in one figure."""
        return self._plot("plot_backtest", figure, level)

    def plot_risk(self, ax: "Axes | None" = None, level: float = 0.01) -> "Axes":
        """The outcomes, the value at risk and its hits."""
        return self._plot("plot_risk", ax, level)

    def plot_pit(self, ax: "Axes | None" = None, bins: int | None = None) -> "Axes":
        """The histogram of the PITs, which is flat if the forecasts are right."""
        return self._plot("plot_pit", ax, bins)

    def plot_autocorrelations(self, ax: "Axes | None" = None, lags: int | None = None) -> "Axes":
        """The autocorrelations of the normal scores and of their squares."""
        return self._plot("plot_autocorrelations", ax, lags)

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def __repr__(self) -> str:
        return f"<Backtest of {type(self.model).__name__}. Forecasts: {self._span()}>"


def _distinct(levels: ArrayLike) -> list[float]:
    distinct = list(dict.fromkeys(check_probability("Each level", levels).ravel().tolist()))
    if not distinct:
        raise InputError("levels is empty. Give at least one, such as 0.01.")
    return distinct
