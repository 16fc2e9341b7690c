"""`Backtest`: out-of-sample forecasts beside what happened."""

import math
import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import count as counting
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Ints, Seed
from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity._util.summary import Summary
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.acerbi_szekely import acerbi_szekely_tests
from tsdensity.evaluation.arguments import check_level, check_levels, lower_tail
from tsdensity.evaluation.calibration import calibration_tests
from tsdensity.evaluation.given import matched
from tsdensity.evaluation.losses import HUB_LEVELS, LOSSES, SCALED, UNDEFINED, interval_levels, naive_errors
from tsdensity.evaluation.measures import Measures
from tsdensity.evaluation.outcomes import disjoint_sets, overlap
from tsdensity.evaluation.risk import coverage_tests, shortfall_test
from tsdensity.evaluation.rolling import FailedFit, Roller
from tsdensity.evaluation.schedule import Schedule
from tsdensity.evaluation.scores import QUADRATURE_LEVELS, TAIL_WEIGHTS
from tsdensity.evaluation.traffic_light import BASEL_DAYS, TrafficLight, last_light, lights
from tsdensity.evaluation.verdicts import findings_of, percent, shown_tests, verdict_table
from tsdensity.models.base import Saveable
from tsdensity.models.baselines.choice import looks_like_returns
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEVELS = (0.01, 0.05)
SHORTFALL_LEVEL = 0.025
"""The Basel Committee's level for expected shortfall."""

_NO_MODEL = "This backtest has no model to forecast the earlier steps with. Run it with all_horizons=True."

_MOST_FORECASTS = 100_000
"""That many distributions take about 200 MB and a minute to score."""


class Description(NamedTuple):
    """How a backtest came about, in words. What does not apply is empty."""

    model: str
    schedule: str = ""
    left_out: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Saveable):
    """What `backtest` returns. Rows are labelled by their targets.

    A `level` is that of the value at risk; one above 0.5 means the upper tail. A `coverage` is that of the central
    interval.

    Attributes:
        forecasts: A distribution for each target.
        observed: What happened: the value, or for a cumulative backtest the sum.
        model: The specification; None for forecasts from elsewhere, or if a file could not hold it.
        history: The whole series.
        schedule: `start`, `refit`, `horizon`, `window`, `cumulative`, `step` and `all_horizons`.
        positions: Each origin's row in the history.
        is_over_steps: Whether it came from `over_all_steps`.
    """

    forecasts: Predictive
    observed: pd.Series
    model: Any
    history: History
    schedule: Schedule
    positions: Ints
    _measures: Measures
    _description: Description
    _failures: tuple[FailedFit, ...] = ()
    _freq: Any = None
    _shorter: tuple["Backtest", ...] = ()
    _fitter: Any = None
    is_over_steps: bool = False

    @classmethod
    def from_forecasts(
        cls, predictive: Predictive, observed: Any, horizon: int = 1, cumulative: bool = False
    ) -> "Backtest":
        """Score and test forecasts that were made elsewhere. Those whose outcome is missing are left out.

        Args:
            predictive: A row for each target, under the target's label.
            observed: The outcomes: a Series, which may hold other labels too, or one value for each forecast.
            horizon: How many rows of `observed` each forecast looked ahead, so that tests allow for overlap.
            cumulative: Whether forecasts and outcomes are both of sums over the horizon.

        Examples:
            >>> from scipy import stats
            >>> forecasts = Predictive.from_scipy(stats.norm(0, [1, 2, 3]))
            >>> Backtest.from_forecasts(forecasts, [-2.5, -2.5, 0]).hits(0.01).tolist()
            [True, False, False]
        """
        history, rows, targets = matched(predictive, observed)
        schedule = Schedule(2, None, horizon, None, bool(cumulative))
        outcomes = history.to_series().iloc[targets]
        forecasts = Predictive(predictive.distribution.take(rows), outcomes.index, history.name)
        measures = Measures(forecasts.distribution, outcomes.to_numpy(), np.arange(len(rows)))
        unmatched = len(predictive) - len(rows)
        about = Description("external forecasts", left_out=f"{unmatched:,}, for want of an outcome" * bool(unmatched))
        return cls(forecasts, outcomes, None, history, schedule, targets - horizon, measures, about)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forecasts, the data and the scores to a file that holds no code, for `tsdensity.load`."""
        super().save(path)

    @property
    def loc(self) -> "_BacktestRows":
        """The backtest of some targets, chosen by label: `bt.loc["2008"]`. They stay in order of time."""
        return _BacktestRows(self, "loc")

    @property
    def iloc(self) -> "_BacktestRows":
        """The backtest of some targets, chosen by position."""
        return _BacktestRows(self, "iloc")

    def _take(self, rows: Ints) -> "Backtest":
        """The shorter horizons keep the same origins."""
        positions, measures = self.positions[rows], self._measures.take(rows)
        shorter = ((each, np.flatnonzero(np.isin(each.positions, positions))) for each in self._shorter)
        return replace(
            self,
            forecasts=replace(self.forecasts, distribution=measures.distribution, index=self.forecasts.index[rows]),
            observed=self.observed.iloc[rows],
            positions=positions,
            _measures=measures,
            _description=self._description._replace(left_out=""),
            _failures=tuple(each for each in self._failures if positions[0] < each.block.stop <= positions[-1]),
            _shorter=tuple(each._take(kept) for each, kept in shorter if kept.size),
        )

    def at_horizon(self, horizon: int) -> "Backtest":
        """The backtest this many steps ahead, from a run with `all_horizons=True`."""
        for record in self._by_horizon:
            if record.horizon == horizon:
                return record
        raise InputError(
            f"This backtest has no forecasts {horizon!r} step(s) ahead. Run it with all_horizons=True to keep every "
            f"horizon up to its own, which is {self.horizon:,}."
        )

    @property
    def _by_horizon(self) -> tuple["Backtest", ...]:
        return *self._shorter, replace(self, is_over_steps=False) if self.is_over_steps else self

    @property
    def can_score_steps(self) -> bool:
        """Whether it has earlier steps, and either their forecasts or the model to make them."""
        return self.horizon > 1 and (bool(self._shorter) or self.model is not None)

    def over_all_steps(self) -> "Backtest":
        """The same backtest with each origin's losses averaged over its steps, for `scores`, `summary` and `compare`.

        Tests and `forecasts` stay those of the last step. Unless `all_horizons` was set, this fits and forecasts again,
        from evenly spaced origins if there would be over 100,000 forecasts.

        Examples:
            >>> import tsdensity as tsd
            >>> record = tsd.backtest(tsd.GaussianAR(), tsd.datasets.load("sunspots"), horizon=5, step=5)
            >>> bool(record.over_all_steps().scores()["crps"] < record.scores()["crps"])
            True
        """
        if self.horizon == 1:
            return self
        if self._shorter:
            return replace(self, is_over_steps=True)
        if self.model is None:
            raise InputError(_NO_MODEL)
        step = self.schedule.step * thinning(self.history, self.schedule)
        schedule = replace(self.schedule, step=step, all_horizons=True)
        # What there is to warn of was said the first time.
        with held_warnings():
            whole = run(self._fitter or self.model, self.history, schedule, self._freq, self._measures.n_jobs, None)
        rows = np.flatnonzero(np.isin(whole.positions, self.positions))
        if not rows.size:
            raise InputError("These origins are too few among the backtest's. Run it with all_horizons=True.")
        return replace(whole if len(rows) == len(whole) else whole._take(rows), is_over_steps=True)

    def _mean_over_steps(self, values: Callable[["Backtest"], pd.Series]) -> np.ndarray:
        """For each origin, the mean over the steps that are judged, of what `values` gives for one horizon."""
        if not self.is_over_steps:
            return values(self).to_numpy()
        total, count = np.zeros(len(self)), np.zeros(len(self))
        for record in self._by_horizon:
            # An origin whose last outcome is missing has no row, so its other steps count with the next origin's.
            is_whole = record.positions + self.horizon < len(self.history)
            rows = np.minimum(np.searchsorted(self.positions, record.positions[is_whole]), len(self) - 1)
            total += np.bincount(rows, values(record).to_numpy()[is_whole], len(self))
            count += np.bincount(rows, minlength=len(self))
        return total / count

    def scores_by_horizon(self, level: ArrayLike = 0.01, coverage: float = 0.9) -> pd.DataFrame:
        """The number of `forecasts` and the `scores`, with a row for each horizon that was kept."""
        records = self._by_horizon
        table = pd.DataFrame([record.scores(level, coverage) for record in records])
        table.insert(0, "forecasts", list(map(len, records)))
        return table.set_axis(pd.Index([record.horizon for record in records], name="horizon"))

    def __len__(self) -> int:
        return len(self.observed)

    def _series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self.forecasts.index, name=name, copy=True)

    @property
    def horizon(self) -> int:
        return self.schedule.horizon

    @property
    def overlap(self) -> int:
        """How many forecasts are open at a time: the horizon over the spacing of the origins, rounded up."""
        return math.ceil(overlap(self.positions, self.horizon))

    @property
    def origins(self) -> pd.Series:
        """For each target, the label of the last value that its forecast knew; missing if before the history."""
        return self._series(pd.Series(self.history.index).reindex(self.positions).array, "origin")

    @property
    def errors(self) -> dict[Hashable, str]:
        """Why each fit that failed did so, by the label of the last value that it saw."""
        return {self.history.index[failure.block.stop - 1]: failure.reason for failure in self._failures}

    def _with_fitter(self, fitter: Any) -> "Backtest":
        """`fitter` is the model together with what the series of a panel share."""
        return replace(self, _fitter=fitter, _shorter=tuple(each._with_fitter(fitter) for each in self._shorter))

    def every_step(self) -> Iterator[tuple[Predictive, pd.Series, pd.Series]]:
        """Forecasts, their origins and their outcomes for each observed step up to the horizon, a fit at a time.

        For a horizon above 1 this fits and forecasts again.
        """
        if self.horizon == 1:
            yield self.forecasts, self.origins, self.observed
            return
        history, steps = self.history, np.arange(1, self.horizon + 1)
        if self.model is None:
            raise InputError(_NO_MODEL)
        roller = Roller(self._fitter or self.model, history, self.schedule, self._freq)
        for whole in self.schedule.blocks(history):
            block = replace(whole, origins=np.intersect1d(whole.origins, self.positions))
            if not block.origins.size:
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
    def point_mass_shares(self) -> np.ndarray:
        """For each origin, the share of the scored outcomes that fell on a point mass."""
        return self._mean_over_steps(lambda record: record.at_point_mass)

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

    def loss(self, name: str, level: ArrayLike = 0.01, coverage: float = 0.9) -> pd.Series:
        """One column of `losses`."""
        rule, levels = look_up("score", name, LOSSES), check_levels("level", level)
        if self.is_over_steps:
            return self._series(self._mean_over_steps(lambda record: record.loss(name, level, coverage)), name)
        losses = rule(self._measures, levels, check_level("coverage", coverage))
        return self._series(losses / naive_errors(self.history, self.positions) if name in SCALED else losses, name)

    def losses(self, level: ArrayLike = 0.01, coverage: float = 0.9) -> pd.DataFrame:
        """Each forecast's losses; its `bias`; and `coverage`: 1 if its interval held the outcome, else 0.

        With several levels, the pinball losses are the means over them, and `fissler_ziegel` takes the first.
        """
        levels = *check_levels("level", level), *interval_levels(check_level("coverage", coverage))
        for record in self._by_horizon if self.is_over_steps else [self]:
            record._measures.quantiles(*levels, *HUB_LEVELS, *QUADRATURE_LEVELS)  # all in one pass
        return pd.DataFrame({name: self.loss(name, level, coverage) for name in LOSSES})

    def scores(self, level: ArrayLike = 0.01, coverage: float = 0.9) -> pd.Series:
        """The mean of each of `losses`. Lower is better, but `coverage` should be near its level and `bias` near 0."""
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

    def acerbi_szekely(self, level: float = SHORTFALL_LEVEL) -> pd.DataFrame:
        """Acerbi and Székely's (2014) one-sided tests that the expected shortfall e does not understate the risk.

        With S = Σ y/e over the hits, `z1` is 1 − S/hits and judges their size, and `z2` is 1 − S/(np) and judges their
        size and number together. Both are 0 on average, and negative if risk is understated. The p-values are from
        seeded draws out of the forecasts. They are for returns: every e must be a loss.

        Examples:
            >>> from scipy import stats
            >>> outcomes = 1.3 * np.random.default_rng(0).standard_normal(500)
            >>> record = Backtest.from_forecasts(Predictive.from_scipy(stats.norm(), range(500)), outcomes)
            >>> bool(record.acerbi_szekely().loc["z2", "pvalue"] < 0.001)
            True
        """
        level = check_level("level", level)
        return acerbi_szekely_tests(self._measures, self.hits(level).to_numpy(), level, self._sets)

    def _counted(self, level: float, days: int | None) -> tuple[Any, ...]:
        hits, p = self.hits(level).to_numpy(), lower_tail(check_level("level", level))[1]
        return hits, p, days, overlap(self.positions, self.horizon)

    def traffic_light(self, level: float = 0.01, days: int | None = BASEL_DAYS) -> TrafficLight:
        """The Basel zone for the latest `days` forecasts, or for all if None. Too few give "undefined", never green.

        Where forecasts overlap, all are counted that lie within the span of `days` that do not.
        """
        return last_light(*self._counted(level, days))

    def rolling_traffic_light(self, level: float = 0.01, days: int | None = BASEL_DAYS) -> pd.DataFrame:
        """`traffic_light` as it stood at each target: `zone`, `hits`, `days`, `probability` and `plus_factor`."""
        hits, p, days, span = self._counted(level, days)
        return lights(hits, p, days, span, np.arange(1, len(self) + 1)).set_axis(self.forecasts.index)

    def verdicts(self, levels: ArrayLike = LEVELS, significance: float = 0.05) -> pd.DataFrame:
        """Every test's `statistic`, `pvalue`, `holm_pvalue`, `result` and `finding`.

        The result is "passed", "failed" or "undefined". The finding says in plain words what failed, or why the test
        is undefined. `holm_pvalue` allows for the number of tests.
        """
        return verdict_table(self, _distinct(levels), check_level("significance", significance))

    def risk_levels(self, levels: ArrayLike | None = None) -> list[float]:
        """The levels of value at risk to report: those given; or by default 1% and 5% for returns, and else none."""
        return _distinct(levels) if levels is not None else [*LEVELS] * looks_like_returns(self.history)

    def _tests(self, levels: ArrayLike | None, significance: float) -> pd.DataFrame:
        return verdict_table(self, self.risk_levels(levels), check_level("significance", significance))

    def findings(self, levels: ArrayLike | None = None, significance: float = 0.05) -> list[str]:
        """Sentences: how many tests failed, what each failure means, and what to bear in mind. See `risk_levels`."""
        return findings_of(self, self._tests(levels, significance), significance, bool(self.risk_levels(levels)))

    def to_frame(self, quantiles: ArrayLike = (0.01, 0.05, 0.5, 0.95)) -> pd.DataFrame:
        """A row for each target: `origin`, `observed`, `pit`, `mean`, `std` and quantiles such as `q0.05`."""
        columns = [self.origins, self.observed.rename("observed"), self.pit(), self.forecasts.to_frame(quantiles, None)]
        return pd.concat(columns, axis=1).rename_axis("target")

    def _span(self) -> str:
        ahead = f"{self.horizon:,} step{'s' * (self.horizon > 1)} ahead"
        first, last = (show_label(label) for label in self.forecasts.index[[0, -1]])
        summed = ", cumulative" * (self.schedule.cumulative and self.horizon > 1)
        return f"{len(self):,}, {ahead}{summed}, for {first} to {last}"

    def _facts(self, levels: list[float]) -> dict[str, str]:
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        model, schedule, left_out = self._description
        told = {"Model": model, "Forecasts": self._span(), "Schedule": schedule, "Left out": left_out}
        facts |= {name: text for name, text in told.items() if text}
        for level in levels:
            expected = lower_tail(level)[1] * len(self)
            facts[f"Hits at {percent(level)}"] = f"{self.hits(level).sum():,}, against {expected:,.1f} expected"
        if levels:
            light = self.traffic_light()
            facts["Traffic light"] = f"{light.zone}, {light.hits} hit(s) at 1% in the last {light.days}"
        return facts

    def _score_table(self, levels: list[float], coverage: float) -> pd.DataFrame:
        """Without those that are of no use here: the tails' unless risk is tested, and the scaled ones if it is."""
        columns = {"score": self}
        if self.is_over_steps:
            columns = {f"steps 1 to {self.horizon:,}": self, f"step {self.horizon:,}": self._by_horizon[-1]}
        table = pd.DataFrame({name: each.scores(levels[:1] or 0.5, coverage) for name, each in columns.items()})
        tails = [*TAIL_WEIGHTS, "pinball", "fissler_ziegel", "dawid_sebastiani"]
        unused = [*(SCALED if levels else tails), *["qlike"] * bool(table.loc["qlike"].isna().any())]
        labels = {name: f"{name} {percent(level)}" for name in ("pinball", "fissler_ziegel") for level in levels[:1]}
        labels |= {name: f"{name} {percent(coverage)}" for name in ("interval_score", "coverage")}
        return table.drop(unused).rename(labels)

    def summary(self, levels: ArrayLike | None = None, coverage: float = 0.9, significance: float = 0.05) -> Summary:
        """The settings, the scores, the tests and the findings. Scores of one quantile use the first of `levels`.

        Value at risk is reported for returns, or if `levels` are given.
        """
        tests, levels = self._tests(levels, significance), self.risk_levels(levels)
        scores, notes = self._score_table(levels, coverage), findings_of(self, tests, significance, bool(levels))
        if levels and self.loss("fissler_ziegel", levels[0]).isna().any():
            notes.append(f"The Fissler-Ziegel loss is undefined, because {UNDEFINED['fissler_ziegel']}.")
        if self.is_over_steps:
            notes.append(f"The tests are of step {self.horizon:,} alone.")
        elif self.can_score_steps and not self.schedule.cumulative:
            notes.append(f"This judges step {self.horizon:,} alone. over_all_steps() scores the earlier ones too.")
        return Summary("Backtest", self._facts(levels), [scores, shown_tests(tests.drop(columns="finding"))], notes)

    def _plot(self, name: str, *arguments: Any) -> Any:
        from tsdensity import plots

        return getattr(plots, name)(self, *arguments)

    def plot(self, figure: "Figure | None" = None, level: float | None = None) -> "Figure":
        """`plot_risk` for returns or a given `level`, else `plot_fans`; with `plot_pit` and the autocorrelations."""
        return self._plot("plot_backtest", figure, level)

    def plot_fans(self, ax: "Axes | None" = None, coverage: ArrayLike = (0.5, 0.9), fans: int | None = None) -> "Axes":
        """The latest forecasts that do not overlap, over all their steps, against the outcomes."""
        return self._plot("plot_fans", ax, coverage, fans)

    def plot_risk(self, ax: "Axes | None" = None, level: float = 0.01) -> "Axes":
        """The outcomes, the value at risk and its hits."""
        return self._plot("plot_risk", ax, level)

    def plot_traffic_light(self, ax: "Axes | None" = None, level: float = 0.01, days: int = BASEL_DAYS) -> "Axes":
        """`rolling_traffic_light`: the count of hits through time, over its zone."""
        return self._plot("plot_traffic_light", ax, level, days)

    def plot_pit(self, ax: "Axes | None" = None, bins: int | None = None) -> "Axes":
        """The histogram of the PITs, which is flat if the forecasts are right."""
        return self._plot("plot_pit", ax, bins)

    def plot_autocorrelations(self, ax: "Axes | None" = None, lags: int | None = None) -> "Axes":
        """The autocorrelations of the normal scores and of their squares."""
        return self._plot("plot_autocorrelations", ax, lags)

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def __repr__(self) -> str:
        return f"<Backtest of {self._description.model}. Forecasts: {self._span()}>"


@dataclass(frozen=True)
class _BacktestRows:
    source: Backtest
    kind: str

    def __getitem__(self, key: Any) -> Backtest:
        numbers = pd.Series(np.arange(len(self.source)), self.source.observed.index)
        try:
            rows = np.unique(getattr(numbers, self.kind)[key])
        except (KeyError, IndexError):
            rows = np.arange(0)
        if not rows.size:
            asked = "The selection" if np.ndim(key) else repr(key)
            raise InputError(f"{asked} does not match the targets. The forecasts are {self.source._span()}.")
        return self.source._take(rows)


def _distinct(levels: ArrayLike) -> list[float]:
    return list(dict.fromkeys(check_levels("levels", levels)))


def thinning(history: History, schedule: Schedule) -> int:
    """The factor by which the origins must be thinned if the forecasts of all their steps are to be kept.

    It shares no divisor with a season, or every origin might fall on the same hour.
    """
    least = math.ceil(max(len(history) - schedule.start, 1) / schedule.step * schedule.horizon / _MOST_FORECASTS)
    return next(k for k in counting(least) if math.gcd(k, math.prod(map(round, history.calendar.seasons))) == 1)


def run(
    fitter: Any, history: History, schedule: Schedule, freq: Any, n_jobs: int | None, progress: bool | None
) -> Backtest:
    """Make the forecasts. In a panel the `fitter` stands for a model, which it fits with what the series share."""
    model, horizon = getattr(fitter, "stands_for", fitter), schedule.horizon
    blocks, roller = schedule.blocks(history), Roller(fitter, history, schedule, freq)
    distributions, failures = roller.forecasts(blocks, n_jobs, progress)
    if horizon not in distributions:
        raise InputError(failures[0].reason)
    failed = {failure.block.stop for failure in failures}
    origins = np.concatenate([block.origins for block in blocks if block.stop not in failed])
    records = []
    for each in schedule.by_horizon:
        if (distribution := distributions.get(each.horizon)) is None:
            continue
        positions = origins[each.is_judged(history)[origins]]
        targets = history.index[positions + each.horizon]
        observed = pd.Series(each.outcomes(history.values)[positions], targets, name=history.name)
        forecasts = Predictive(distribution, targets, history.name)
        measures = Measures(distribution, observed.to_numpy(), np.arange(len(positions)), n_jobs, progress)
        about = Description(
            type(model).__name__, each.describe(len(blocks)), _left_out(history, each, positions, failures)
        )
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
