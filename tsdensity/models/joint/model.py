"""`JointDensity` and its fit."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints, Seed
from tsdensity._util.checks import MAX_HORIZON, MAX_PATHS, check_cells, check_count, check_model
from tsdensity._util.errors import CalendarWarning, warn
from tsdensity._util.parallel import parallel_map
from tsdensity._util.storable import storable
from tsdensity._util.summary import Summary
from tsdensity.models.base import FORECAST_SEED, Saveable
from tsdensity.models.joint.copula import Copula, estimate_copula, ranks
from tsdensity.models.joint.correlation import HALF_LIVES, Memory
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.margin import MOST_ROWS, Margin
from tsdensity.models.joint.moments import power
from tsdensity.models.joint.weights import check_known
from tsdensity.models.pool.auto import AutoDensity
from tsdensity.models.protocol.estimated import fit_model
from tsdensity.models.protocol.forecaster import PATHS, strata, stratified_scores
from tsdensity.series.calendars import Events
from tsdensity.series.history import History
from tsdensity.series.labels import show_label
from tsdensity.series.layout import following
from tsdensity.series.scale import warn_if_out_of_scale
from tsdensity.series.table import (
    about,
    as_table,
    check_overlap,
    extended,
    frame_of,
    history_of,
    labels_of,
    series_of,
)

_STRATA = strata(PATHS)

_STALE = 5
"""A series that is more steps behind the others than this has probably ended, and is not just published later."""

_MOST_SHOWN = 12
"""A summary shows the correlations of at most this many series."""


def _by_name(names: tuple[Hashable, ...]) -> list[int]:
    """The order in which columns are worked on, so that the order in which they were given changes nothing."""
    return sorted(range(len(names)), key=lambda column: repr(names[column]))


def _fit_margin(task: tuple[int, Any, History]) -> tuple[Margin, pd.Series]:
    seed, model, history = task
    with about(history.name):
        margin = Margin.of(fit_model(model, history), history)
        return margin, margin.past_innovations(model, seed)


def _aligned(innovations: list[pd.Series], index: pd.Index) -> Floats:
    return np.column_stack([each.reindex(index).to_numpy() for each in innovations])


@dataclass(frozen=True)
class JointDensity:
    """The joint distribution of several series: each one's own model, joined by a copula that changes over time.

    By Sklar's theorem, F(x₁, …, x_d) = Cₜ(F₁(x₁), …, F_d(x_d)). The copula Cₜ is a kernel estimate from the past joint
    innovations Φ⁻¹(Fᵢ(xᵢ)), moved to correlations that weigh the past by its age and by the state of the market.

    Args:
        margins: The model of every series, or a dict of models by column. By default, and for columns that the dict
            leaves out, it is `AutoDensity()`.

    Examples:
        >>> normal = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500)
        >>> joint = JointDensity().fit(pd.DataFrame(normal, columns=["a", "b"])).forecast(10, cumulative=True)
        >>> float(joint.correlation(step=1).loc["a", "b"].round(1))
        0.8
    """

    margins: Any = None

    def __post_init__(self) -> None:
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

    def fit(self, frame: Any, freq: Any = None, *, n_jobs: int | None = None) -> "JointFit":
        """Estimate each margin on all its own values, and then the dependence.

        Args:
            frame: A row for each date and a column for each series, with NaN before its start and on its holidays.
            freq: The calendar, where it cannot be read from the index.
            n_jobs: How many workers fit the margins; -1 is all cores. The result does not depend on it.
        """
        table = as_table(frame, freq)
        names = table.names
        if isinstance(self.margins, tuple):
            check_known("margins", dict(self.margins), names)
        check_overlap(table)
        tasks = [(seed, self._model_of(names[k]), history_of(table, k)) for seed, k in enumerate(_by_name(names))]
        margins, innovations = zip(*parallel_map(_fit_margin, tasks, n_jobs, label="Fitting"), strict=True)
        copula, memory = estimate_copula(_aligned(list(innovations), table.index[-MOST_ROWS:]))
        return JointFit(table, self, len(table), margins, copula, memory)

    def refit(self, table: History, sample_size: int) -> "JointFit":
        """The fit on the first rows of a table, with the rest appended."""
        fit = self.fit(frame_of(table, 0, sample_size), table.calendar)
        return fit.append(frame_of(table, sample_size)) if sample_size < len(table) else fit


@storable
@dataclass(frozen=True, eq=False, repr=False)
class JointFit(Saveable):
    """What `JointDensity.fit` returns. `fit[name]` is the fit of one series.

    Attributes:
        history: All series on one calendar.
        model: The specification.
        sample_size: How many rows the estimates come from.
        margins: In the order of their names.
        copula: The dependence, in the same order.
        memory: What the copula's correlations remember after the last row.
    """

    history: History
    model: JointDensity
    sample_size: int
    margins: tuple[Margin, ...]
    copula: Copula
    memory: Memory

    @property
    def columns(self) -> pd.Index:
        return labels_of(self.history.names)

    @cached_property
    def _places(self) -> Ints:
        """Where each column is among the margins."""
        return np.argsort(_by_name(self.history.names))

    def __getitem__(self, name: Hashable) -> Any:
        check_known("the brackets", [name], self.history.names)
        return self.margins[self._places[self.history.names.index(name)]].fit

    def _histories(self, table: History) -> list[History]:
        """Each margin's history, up to the end of a longer table."""
        columns = (series_of(table, column, len(self.history)) for column in _by_name(table.names))
        return [margin.history.extend(new) for margin, new in zip(self.margins, columns, strict=True)]

    def _new_innovations(self, table: History, histories: list[History]) -> Floats:
        pairs = enumerate(zip(self.margins, histories, strict=True))
        innovations = [margin.innovations(longer, len(margin.history), seed) for seed, (margin, longer) in pairs]
        return _aligned(innovations, table.index[len(self.history) :])

    def append(self, new_rows: Any) -> "JointFit":
        """A new fit with a longer history and the same parameters. Volatilities and correlations move on.

        `new_rows` is a DataFrame, or one row as a Series or a dict by column. A series with no value has NaN.
        """
        table = extended(self.history, new_rows)
        histories = self._histories(table)
        margins = []
        for margin, longer in zip(self.margins, histories, strict=True):
            with about(longer.name):
                warn_if_out_of_scale(longer, len(margin.history))
                margins.append(margin.moved(longer))
        memory = self.copula.after(self.memory, self._new_innovations(table, histories), len(self.history))
        return replace(self, history=table, margins=tuple(margins), memory=memory)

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
        for origin, *ordered in zip(origins, *quantiles, strict=True):
            memory = self.copula.after(memory, innovations[done - seen : origin + 1 - seen], done)
            done = origin + 1
            yield self._coupled(ordered, memory)

    @cached_property
    def _spherical(self) -> Floats:
        return self.copula.spherical(PATHS, np.random.default_rng(FORECAST_SEED))

    def _coupled(self, ordered: list[Floats], memory: Memory) -> Floats:
        """Each margin's ascending draws, put in the copula's order."""
        places = ranks(power(self.copula.correlations.now(memory), 0.5) @ self._spherical)
        return np.array([ordered[k][places[k]] for k in self._places])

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
        for margin, lag in zip(self.margins, self._lags, strict=True):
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

    def paths(self, horizon: int, count: int, rng: np.random.Generator) -> Floats:
        """(steps, columns, paths) of simulated values."""
        check_cells("The table of steps and series by paths", horizon * len(self.margins), count)
        total = max(count, PATHS)
        spherical = self.copula.spherical(total, rng)
        stratified = stratified_scores(total, rng)
        values = np.empty((horizon, len(self.margins), count))
        shuffled = (spherical[:, rng.permutation(total)] for _ in range(horizon))
        for step, scores in zip(values, self.copula.correlations.paths(self.memory, shuffled), strict=False):
            step[:] = np.sort(next(stratified))[ranks(scores)[self._places, :count]]
        # A series that is there twice gets the same draws twice.
        seeds = {margin.history.values.tobytes(): rng.integers(2**63) for margin in self.margins}
        for column, place in enumerate(self._places):
            margin, lag = self.margins[place], self._lags[place]
            own = np.random.default_rng(seeds[margin.history.values.tobytes()])
            check_cells(f"The table of steps by paths for {margin.history.name!r}", lag + horizon, count)
            with about(margin.history.name):
                scores = np.vstack([own.standard_normal((lag, count)), values[:, column]])
                values[:, column] = margin.paths(scores, own)[lag:]
        return values

    def draws(self, horizon: int, cumulative: bool) -> Floats:
        """(steps, columns, paths), the same on every call. As for one series, the first step has exact margins."""
        if horizon > 1 or any(self._lags):
            values = self.paths(horizon, PATHS, np.random.default_rng(FORECAST_SEED))
            if cumulative:
                np.cumsum(values, axis=0, out=values)
                for column, place in enumerate(self._places):
                    if not self._lags[place]:
                        values[:, column] = self.margins[place].matched(values[:, column], _STRATA)
        else:
            values = np.empty((1, len(self.margins), PATHS))
        if not any(self._lags):
            lasts = ((margin, np.array([len(margin.history) - 1])) for margin in self.margins)
            ordered = [next(margin.next_quantiles(margin.history, last, _STRATA)) for margin, last in lasts]
            values[0] = self._coupled(ordered, self.memory)
        return values

    def forecast(self, horizon: int = 1, cumulative: bool = False) -> JointForecast:
        """The joint distribution of each of the next `horizon` rows, or of their running sums. It never varies."""
        self.warn_of_calendars()
        index = self.history.future(check_count("horizon", horizon, MAX_HORIZON))
        exact = {
            margin.history.name: partial(margin.forecast, horizon, cumulative)
            for margin, lag in zip(self.margins, self._lags, strict=True)
            if not lag and (margin.can_sum or not cumulative)
        }
        origin = self.history.origin(horizon, cumulative)
        return JointForecast(self.draws(horizon, cumulative), index, self.history.names, origin, exact)

    def simulate(self, horizon: int, paths: int = 1000, rng: Seed = None) -> pd.DataFrame:
        """Joint future paths: a row for each date, and a column for each series and path.

        `simulate(...)[name]` is one series' table of dates by paths. Those with the same number belong together.
        """
        self.warn_of_calendars()
        index = self.history.future(check_count("horizon", horizon, MAX_HORIZON))
        values = self.paths(horizon, check_count("paths", paths, MAX_PATHS), np.random.default_rng(rng))
        columns = pd.MultiIndex.from_product([self.columns, range(paths)], names=["series", "path"])
        return pd.DataFrame(values.reshape(horizon, -1), index, columns, copy=False)

    def correlation(self) -> pd.DataFrame:
        """The correlations of the next innovations' normal scores. A forecast has those of the values."""
        matrix = self.copula.correlations.now(self.memory)[np.ix_(self._places, self._places)]
        varies = np.array([not self.margins[place].history.is_constant for place in self._places])
        return pd.DataFrame(np.where(np.outer(varies, varies), matrix, np.nan), self.columns, self.columns)

    def summary(self) -> Summary:
        """The sample, what the correlations rest on, and where they stand."""
        facts = {"Series": f"{len(self.margins):,}", "Rows": self.history.describe()}
        sources = [*(f"recent rows, half-life {life}" for life in HALF_LIVES), "rows in a like state", "the long run"]
        tables = [pd.DataFrame({"share in the correlations": self.copula.correlations.shares.round(3)}, sources)]
        if 1 < len(self.margins) <= _MOST_SHOWN:
            tables.append(self.correlation().round(2))
        return Summary("JointDensity", facts, tables)

    def __repr__(self) -> str:
        return f"<JointFit of {len(self.margins):,} series on {len(self.history):,} rows, to {self.history.index[-1]}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
