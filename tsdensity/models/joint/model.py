"""`JointDensity` and its fit."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, chain, islice, repeat
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints, Seed
from tsdensity._util.checks import MAX_HORIZON, MAX_PATHS, check_cells, check_count, check_model, check_paths
from tsdensity._util.errors import CalendarWarning, InputError, warn
from tsdensity._util.storable import storable
from tsdensity._util.summary import Summary
from tsdensity.models.base import FORECAST_SEED, Saveable
from tsdensity.models.joint.copula import Copula, estimate_copula, ranks
from tsdensity.models.joint.correlation import HALF_LIVES, Memory
from tsdensity.models.joint.estimation import aligned, fit_margins, modelled_table, with_regressors, without_regressors
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.margin import MOST_ROWS, Margin
from tsdensity.models.joint.moments import as_correlation, power
from tsdensity.models.joint.ties import Course, Ties
from tsdensity.models.joint.weights import check_known
from tsdensity.models.pool.auto import AutoDensity
from tsdensity.models.protocol.forecaster import PATHS, strata, stratified_scores
from tsdensity.series.calendars import Events
from tsdensity.series.history import History, as_history
from tsdensity.series.labels import show_label
from tsdensity.series.layout import following
from tsdensity.series.scale import warn_if_out_of_scale
from tsdensity.series.table import about, as_table, check_overlap, extended, history_of, labels_of, series_of

_STRATA = strata(PATHS)

_STALE = 5
"""A series that is more steps behind the others than this has probably ended, and is not just published later."""

_FEWEST_PATHS = 256
"""The series' betas on their market are taken across the paths, so no fewer are simulated."""

_MOST_SHOWN = 12
"""A summary shows the correlations of at most this many series."""


def _by_name(names: tuple[Hashable, ...]) -> list[int]:
    """The order in which columns are worked on, so that the order in which they were given changes nothing."""
    return sorted(range(len(names)), key=lambda column: repr(names[column]))


def _in_order(table: History) -> History:
    order = _by_name(table.names)
    return replace(table, values=table.values[:, order], name=tuple(table.names[column] for column in order))


def _by_series(role: str, regressors: Any, names: tuple[Hashable, ...]) -> dict[Hashable, Any]:
    """From a dict by series, a table with a column for each series, or one table for them all."""
    if isinstance(regressors, pd.Series) and set(regressors.index) <= set(names) and regressors.index.dtype.kind == "O":
        return regressors.to_dict()
    if isinstance(regressors, pd.DataFrame) and regressors.shape[1] > 1 and set(regressors.columns) <= set(names):
        return {name: column.rename(role) for name, column in regressors.items()}
    if isinstance(regressors, Mapping):
        check_known(f"{role}, a dict by series", regressors, names)
        return dict(regressors)
    return {} if regressors is None else dict.fromkeys(names, regressors)


def _split_rows(tables: Iterator[Floats], count: int) -> list[Iterator[Floats]]:
    """For each row number, that row of every table. A table is kept only until all its rows have been taken."""
    queues = [deque[Floats]() for _ in range(count)]

    def rows(queue: deque[Floats]) -> Iterator[Floats]:
        while queue or (table := next(tables, None)) is not None:
            if not queue:
                for each, row in zip(queues, table, strict=True):  # type: ignore[arg-type]
                    each.append(row)
            yield queue.popleft()

    return [rows(queue) for queue in queues]


@dataclass(frozen=True)
class JointDensity:
    """The joint distribution of several series: each one's own model, joined by a copula that changes over time.

    By Sklar's theorem, F(x₁, …, x_d) = Cₜ(F₁(x₁), …, F_d(x_d)). The copula Cₜ is a kernel estimate from the past joint
    innovations Φ⁻¹(Fᵢ(xᵢ)), moved to correlations that weigh the past by its age and by the state of the market.

    Series whose model is `AutoDensity` also move each other. One may follow another's past, the gap between two related
    levels is forecast as a series of its own, and so is the common move of three or more returns.
    `summary()` names these ties.

    Args:
        margins: The model of every series, or a dict of models by column. By default, and for columns that the dict
            leaves out, it is `AutoDensity()`.
        ties: With False each series keeps its own model's forecast, and only their shocks are joined.

    Examples:
        >>> normal = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500)
        >>> joint = JointDensity().fit(pd.DataFrame(normal, columns=["a", "b"])).forecast(10, cumulative=True)
        >>> float(joint.correlation(step=1).loc["a", "b"].round(1))
        0.8
    """

    margins: Any = None
    ties: bool = True

    def __post_init__(self) -> None:
        # A file from before this option has None.
        object.__setattr__(self, "ties", self.ties is None or bool(self.ties))
        if isinstance(self.margins, Mapping):
            object.__setattr__(self, "margins", tuple(self.margins.items()))
        if isinstance(self.margins, tuple) and all(isinstance(pair, tuple) for pair in self.margins):
            for name, model in self.margins:
                check_model(model, f"The margin of {name!r}")
        elif self.margins is not None:
            check_model(self.margins, "margins")

    def _model_of(self, name: Hashable) -> Any:
        model = dict(self.margins).get(name) if isinstance(self.margins, tuple) else self.margins
        return AutoDensity() if model is None else model

    def for_columns(self, names: tuple[Hashable, ...]) -> "JointDensity":
        """Without the models of other columns."""
        if not isinstance(self.margins, tuple):
            return self
        return replace(self, margins=tuple(pair for pair in self.margins if pair[0] in names))

    def fit(
        self, frame: Any, freq: Any = None, *, exog: Any = None, known_exog: Any = None, n_jobs: int | None = None
    ) -> "JointFit":
        """Estimate each margin on all its own values, and then the ties and the dependence.

        Args:
            frame: A row for each date and a column for each series, with NaN before its start and on its holidays.
            freq: The calendar, where it cannot be read from the index.
            exog: Regressors as for `Model.fit`: a dict of them by series; a table with the columns of `frame`, which
                gives each series its own, such as a realised variance; or any other table, for all the series.
            known_exog: Regressors that are known ahead, in the same forms.
            n_jobs: How many workers fit the margins; -1 is all cores. The result does not depend on it.
        """
        table = as_table(frame, freq)
        if isinstance(self.margins, tuple):
            check_known("margins", dict(self.margins), table.names)
        check_overlap(table)
        past, ahead = _by_series("exog", exog, table.names), _by_series("known_exog", known_exog, table.names)
        histories = {name: history_of(table, column) for column, name in enumerate(table.names)}
        for name in past | ahead:
            with about(name):
                series = pd.DataFrame(frame)[name]
                histories[name] = as_history(series, past.get(name), histories[name].calendar, ahead.get(name))
        return self._fit(table, histories, n_jobs)

    def _fit(self, table: History, histories: Mapping[Hashable, History], n_jobs: int | None) -> "JointFit":
        ordered = _in_order(table)
        models, own = [self._model_of(name) for name in ordered.names], [histories[name] for name in ordered.names]
        ties, fitted, unled = fit_margins(ordered, models, own, self.ties, n_jobs)
        copula, memory = estimate_copula(aligned([each.innovations for each in fitted], table.index[-MOST_ROWS:]))
        return JointFit(table, self, len(table), tuple(each.margin for each in fitted), copula, memory, ties, unled)

    def refit(self, given: History | tuple[History, ...], sample_size: int) -> "JointFit":
        """The fit on the first rows of a table, with the rest appended. Series with regressors follow the table."""
        table, *regressed = given if isinstance(given, tuple) else (given,)
        sample, whole = table.window(0, sample_size), {history.name: history for history in regressed}
        histories = {name: history_of(sample, column) for column, name in enumerate(table.names)}
        histories |= {name: each.window(0, len(histories[name])) for name, each in whole.items()}
        fit = self._fit(sample, histories, None)
        return fit._moved(table, fit._histories(table, whole=whole)) if sample_size < len(table) else fit


@storable
@dataclass(frozen=True, eq=False, repr=False)
class JointFit(Saveable):
    """What `JointDensity.fit` returns. `fit[name]` is the fit of one series alone, without its ties.

    Attributes:
        history: All series on one calendar.
        model: The specification.
        sample_size: How many rows the estimates come from.
        margins: Those of the series that the ties model. The columns come first, in the order of their names.
        copula: The dependence, in the same order.
        memory: What the copula's correlations remember after the last row.
        ties: How the series move each other, with the columns in that order.
        unled: Each follower's own margin, as it was fitted.
    """

    history: History
    model: JointDensity
    sample_size: int
    margins: tuple[Margin, ...]
    copula: Copula
    memory: Memory
    ties: Ties
    unled: tuple[Margin, ...]

    @property
    def columns(self) -> pd.Index:
        return labels_of(self.history.names)

    def given(self) -> tuple[JointDensity, History | tuple[History, ...], int]:
        """All that is needed to estimate it again."""
        regressed = [each.history for each in self._own if each.history.has_regressors]
        return self.model, (self.history, *regressed) if regressed else self.history, self.sample_size

    @cached_property
    def _places(self) -> Ints:
        """Where each column is among the margins."""
        return np.argsort(_by_name(self.history.names))

    @cached_property
    def _own(self) -> list[Margin]:
        """Each column's own margin, in the order of their names."""
        own, table = list(self.margins[: len(self._places)]), _in_order(self.history)
        for follower, margin in zip(self.ties.followers, self.unled, strict=True):
            own[follower.column] = margin.moved(
                margin.history.extend(series_of(table, follower.column, self.sample_size))
            )
        return own

    def __getitem__(self, name: Hashable) -> Any:
        check_known("the brackets", [name], self.history.names)
        return self._own[self._places[self.history.names.index(name)]].fit

    def _histories(
        self, table: History, exog: Any = None, known_exog: Any = None, whole: Mapping[Hashable, History] | None = None
    ) -> list[History]:
        """Each margin's history, up to the end of a longer table. `whole` has those that are already at hand."""
        modelled, width, histories = modelled_table(_in_order(table), self.ties), len(self._places), []
        past, ahead = _by_series("exog", exog, table.names), _by_series("known_exog", known_exog, table.names)
        for column, (margin, name) in enumerate(zip(self.margins, modelled.names, strict=True)):
            new = series_of(modelled, column, len(self.history))
            history = margin.history if column < width else without_regressors(margin.history)
            with about(name):
                histories.append((whole or {}).get(name) or history.extend(new, past.get(name), ahead.get(name)))
        return histories[:width] + with_regressors(self.ties, histories, histories[width:])

    def _new_innovations(self, table: History, histories: list[History]) -> Floats:
        pairs = enumerate(zip(self.margins, histories, strict=True))
        innovations = [margin.innovations(longer, len(margin.history), seed) for seed, (margin, longer) in pairs]
        return aligned(innovations, table.index[len(self.history) :])

    def _moved(self, table: History, histories: list[History]) -> "JointFit":
        margins = []
        for column, (margin, longer) in enumerate(zip(self.margins, histories, strict=True)):
            with about(longer.name):
                if column < len(self._places):
                    warn_if_out_of_scale(longer, len(margin.history))
                margins.append(margin.moved(longer))
        memory = self.copula.after(self.memory, self._new_innovations(table, histories), len(self.history))
        return replace(self, history=table, margins=tuple(margins), memory=memory)

    def append(self, new_rows: Any, exog: Any = None, known_exog: Any = None) -> "JointFit":
        """A new fit with a longer history and the same parameters. Volatilities and correlations move on.

        `new_rows` is a DataFrame, or one row as a Series or a dict by column. A series with no value has NaN. The
        regressors' new rows are given as to `fit`.
        """
        table = extended(self.history, new_rows)
        return self._moved(table, self._histories(table, exog, known_exog))

    def _courses(self, table: History, stops: Sequence[int] | Ints) -> Iterator[Course]:
        return self.ties.courses(_in_order(table).values, stops)

    def _values(self, course: Course, drawn: Floats) -> Floats:
        """(columns, paths) from the modelled series' next draws. A tie keeps to each series' bounds and counts."""
        values = course.step(drawn)
        for column in np.flatnonzero(self.ties.is_tied):
            support = self._own[column].series.support
            values[column] = support.rounded(values[column].clip(*support.limits()))
        return values[self._places]

    def next_draws(self, table: History, origins: Ints) -> Iterator[Floats]:
        """(columns, paths) of the next values, from some ascending complete rows at or after the end of the history.

        `table` is the history or a longer one. No draw depends on a row after its origin.
        """
        histories = self._histories(table)
        seen = len(self.history)
        innovations = self._new_innovations(table, histories)
        memory = self.memory
        done = seen
        quantiles = [
            margin.next_quantiles(longer, longer.index.get_indexer(table.index[origins]), _STRATA)
            for margin, longer in zip(self.margins, histories, strict=True)
        ]
        for origin, course, *ordered in zip(origins, self._courses(table, origins + 1), *quantiles, strict=True):
            memory = self.copula.after(memory, innovations[done - seen : origin + 1 - seen], done)
            done = origin + 1
            yield self._values(course, self._coupled(ordered, memory))

    @cached_property
    def _spherical(self) -> Floats:
        return self.copula.spherical(PATHS, np.random.default_rng(FORECAST_SEED))

    def _coupled(self, ordered: list[Floats], memory: Memory) -> Floats:
        """Each margin's ascending draws, put in the copula's order."""
        places = ranks(power(self.copula.correlations.now(memory), 0.5) @ self._spherical)
        return np.array([row[order] for row, order in zip(ordered, places, strict=True)])

    @cached_property
    def _lags(self) -> list[int]:
        """How many of its own steps each margin must take to catch up. A holiday is no step."""
        if isinstance(self.history.calendar, Events):
            return [0] * len(self.margins)
        first = following(self.history.calendar, self.history.index, 1)
        histories = [margin.history for margin in self.margins]
        return [max(int(each.calendar.steps(each.index[-1:].append(first))[0]) - 1, 0) for each in histories]

    def warn_of_calendars(self) -> None:
        """Say where a series' own next steps are not the table's."""
        for margin, lag in zip(self.margins[: len(self._places)], self._lags, strict=False):
            name, calendar = margin.history.name, margin.history.calendar
            if lag > _STALE:
                warn(
                    f"{name!r} ends on {show_label(margin.history.index[-1])}, {lag:,} steps before the others, so it "
                    "is forecast across them. Drop it if it has ceased.",
                    CalendarWarning,
                )
            if calendar != self.history.calendar:
                warn(
                    f"{name!r} has another calendar ({calendar}) than the table ({self.history.calendar}), and is "
                    "forecast as if it moved on every date. Keep only the days of the week that all series have.",
                    CalendarWarning,
                )

    def _scores(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """(margins, paths) of normal scores: for the parameters, whose errors go as the shocks do; then by step."""
        total, correlations = max(count, PATHS), self.copula.correlations
        spherical, stratified = self.copula.spherical(total, rng), stratified_scores(total, rng)
        shuffled = (spherical[:, rng.permutation(total)] for _ in repeat(None))
        first = power(as_correlation(correlations.long_run), 0.5) @ rng.standard_normal(spherical.shape)
        for scores in chain([first], correlations.paths(self.memory, shuffled)):
            yield np.sort(next(stratified))[ranks(scores)[:, :count]]

    def paths(self, horizon: int, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """(columns, paths) of simulated values, a step at a time."""
        wanted, count = count, max(count, _FEWEST_PATHS)
        check_paths(0, len(self.margins) * count)
        # A series that is there twice gets the same draws twice.
        seeds = {margin.history.values.tobytes(): rng.integers(2**63) for margin in self.margins}
        (course,), each = self._courses(self.history, [len(self.history)]), []
        for margin, lag, scores in zip(
            self.margins, self._lags, _split_rows(self._scores(count, rng), len(self.margins)), strict=True
        ):
            own = np.random.default_rng(seeds[margin.history.values.tobytes()])
            check_cells(f"The table of steps by paths for {margin.history.name!r}", lag, count)
            driving = chain([next(scores)], own.standard_normal((lag, count)), scores)
            each.append(islice(margin.paths(driving, lag + horizon, count, own), lag, None))
        return (self._values(course, np.array(drawn))[:, :wanted] for drawn in zip(*each, strict=True))

    def draws(self, steps: Ints, cumulative: bool) -> Floats:
        """(some ascending steps, columns, paths), the same on every call. Step 1 has exact margins."""
        check_cells("The table of steps and series by paths", len(steps) * len(self._places), PATHS)
        values, is_first_exact = np.empty((len(steps), len(self._places), PATHS)), steps[0] == 1 and not any(self._lags)
        if len(steps) > 1 or not is_first_exact:
            paths = self.paths(int(steps[-1]), PATHS, np.random.default_rng(FORECAST_SEED))
            rows = {step: row for row, step in enumerate(steps.tolist())}
            for step, drawn in enumerate(accumulate(paths) if cumulative else paths, 1):
                if step in rows:
                    values[rows[step]] = drawn
            for column, place in enumerate(self._places if cumulative else ()):
                if not self._lags[place]:
                    values[:, column] = self.margins[place].matched(values[:, column], steps, _STRATA)
        if is_first_exact:
            lasts = ((margin, np.array([len(margin.history) - 1])) for margin in self.margins)
            ordered = [next(margin.next_quantiles(margin.history, last, _STRATA)) for margin, last in lasts]
            (course,) = self._courses(self.history, [len(self.history)])
            values[0] = self._values(course, self._coupled(ordered, self.memory))
        return values

    def _with_known(self, horizon: int, known_exog: Any) -> "JointFit":
        ahead, histories = _by_series("known_exog", known_exog, self.history.names), []
        for margin, lag in zip(self.margins[: len(self._places)], self._lags, strict=False):
            with about(name := margin.history.name):
                histories.append(margin.history.with_known(lag + horizon, ahead.get(name)))
        if not ahead:
            return self
        histories += with_regressors(self.ties, histories, [each.history for each in self.margins[len(histories) :]])
        return replace(self, margins=tuple(map(Margin.moved, self.margins, histories)))

    def forecast(
        self, horizon: int = 1, cumulative: bool = False, *, known_exog: Any = None, steps: Sequence[int] | None = None
    ) -> JointForecast:
        """The joint distribution of each of the next `horizon` rows, or of their running sums. It never varies.

        `known_exog` has the future rows that the fit has not been given. `steps` keeps only some steps, such as
        `[1, 10, 250]`, and takes the memory of only those.
        """
        self.warn_of_calendars()
        index, fit = (
            self.history.future(check_count("horizon", horizon, MAX_HORIZON)),
            self._with_known(horizon, known_exog),
        )
        kept = (
            np.arange(1, horizon + 1)
            if steps is None
            else np.unique([check_count("A step", step, horizon) for step in np.ravel(steps)])
        )
        if not len(kept):
            raise InputError("steps is empty. Give some steps from 1 to the horizon, or leave it out.")
        exact = {
            margin.history.name: partial(margin.forecast, kept, cumulative)
            for margin, lag, is_tied in zip(fit.margins, self._lags, self.ties.is_tied, strict=False)
            if not (lag or is_tied) and (margin.can_sum or not cumulative)
        }
        origin = self.history.origin(horizon, cumulative).take(kept - 1)
        return JointForecast(fit.draws(kept, cumulative), index[kept - 1], self.history.names, origin, exact)

    def simulate(self, horizon: int, paths: int = 1000, rng: Seed = None, *, known_exog: Any = None) -> pd.DataFrame:
        """Joint future paths: a row for each date, and a column for each series and path.

        `simulate(...)[name]` is one series' table of dates by paths. Those with the same number belong together.
        """
        self.warn_of_calendars()
        index = self.history.future(check_count("horizon", horizon, MAX_HORIZON))
        check_paths(horizon, len(self._places) * check_count("paths", paths, MAX_PATHS))
        steps = self._with_known(horizon, known_exog).paths(horizon, paths, np.random.default_rng(rng))
        values = np.fromiter(map(np.ravel, steps), np.dtype((float, (len(self._places) * paths,))), horizon)
        columns = pd.MultiIndex.from_product([self.columns, range(paths)], names=["series", "path"])
        return pd.DataFrame(values, index, columns, copy=False)

    def correlation(self) -> pd.DataFrame:
        """The correlations of the next innovations' normal scores. A forecast has those of the values."""
        matrix = self.copula.correlations.now(self.memory)[np.ix_(self._places, self._places)]
        varies = np.array([not self.margins[place].history.is_constant for place in self._places])
        return pd.DataFrame(np.where(np.outer(varies, varies), matrix, np.nan), self.columns, self.columns)

    def summary(self) -> Summary:
        """The sample, the ties between the series, what the correlations rest on, and where they stand."""
        facts = {"Series": f"{len(self._places):,}", "Rows": self.history.describe()}
        sources = [*(f"recent rows, half-life {life}" for life in HALF_LIVES), "rows in a like state", "the long run"]
        tables = [pd.DataFrame({"share in the correlations": self.copula.correlations.shares.round(3)}, sources)]
        if 1 < len(self._places) <= _MOST_SHOWN:
            tables.append(self.correlation().round(2))
        ties = self.ties.describe(_in_order(self.history).names)
        return Summary("JointDensity", facts | {"Ties": f"{len(ties) or 'none'}"}, tables, ties)

    def __repr__(self) -> str:
        return f"<JointFit of {len(self._places):,} series on {len(self.history):,} rows, to {self.history.index[-1]}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
