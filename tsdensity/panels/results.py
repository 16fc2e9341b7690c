"""What `forecast_panel` and `backtest_panel` return."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.summary import Summary
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.record import LEVELS, Backtest
from tsdensity.panels.each import for_each, warn_of
from tsdensity.panels.tables import Nixtla, backtest_table, forecast_table, long_table
from tsdensity.series.panel import ID, TIME

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = TypeVar("Result")
_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class _Panel(Mapping[Hashable, Result]):
    _results: dict[Hashable, Result]
    errors: dict[Hashable, str]
    model: Any
    _n_jobs: int | None
    _progress: bool | None

    def __getitem__(self, name: Hashable) -> Result:
        if name in self.errors:
            raise KeyError(f"The series {name!r} failed. {self.errors[name]}")
        return self._results[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def _each(self, work: Callable[[Result], Any]) -> dict[Hashable, Any]:
        results, errors = for_each(work, self._results, self._n_jobs, self._progress, "Tabulating")
        warn_of(errors, len(self))
        return results

    def _nixtla(self, name: str | None, coverage: ArrayLike) -> Nixtla:
        return Nixtla.of(type(self.model).__name__ if name is None else name, coverage)

    def _html(self, caption: str, row: Callable[[Result], pd.Series]) -> str:
        """A row for each of the first series, and the first failures."""
        names = list(self)[:_SHOWN]
        table = pd.DataFrame([row(self[name]) for name in names], pd.Index(names, name=ID, tupleize_cols=False))
        facts = {"Model": type(self.model).__name__, "Shown": f"{caption}, for {len(names)} of {len(self):,} series"}
        facts |= {"Failed": f"{len(self.errors):,} more, see .errors"} if self.errors else {}
        failures = [f"{name}: {error}" for name, error in self.errors.items()][:_SHOWN]
        return Summary(type(self).__name__, facts, [table], failures).as_html()

    def __repr__(self) -> str:
        failed = f"; {len(self.errors):,} more failed, see .errors" * bool(self.errors)
        return f"<{type(self).__name__} of {len(self):,} series by {type(self.model).__name__}{failed}>"


def _on_a_copy(work: Callable[[Predictive], pd.DataFrame], forecast: Predictive) -> pd.DataFrame:
    """A forecast keeps the tables that it has worked out, which for a large panel would triple the memory."""
    return work(forecast.iloc[:])


class PanelForecast(_Panel[Predictive]):
    """A `Predictive` for each series, by name as in a dict.

    Attributes:
        errors: For each series that failed, the reason.
        model: The specification.
    """

    def to_frame(self, quantiles: ArrayLike = (0.05, 0.5, 0.95), shortfall: float | None = 0.05) -> pd.DataFrame:
        """`unique_id`, `ds` and the columns of `Predictive.to_frame`."""
        return long_table(self._each(partial(_on_a_copy, partial(forecast_table, quantiles, shortfall))))

    def to_nixtla(self, coverage: ArrayLike = 0.9, name: str | None = None) -> pd.DataFrame:
        """`unique_id`, `ds`, the mean as `name`, and `name-lo-90` and `name-hi-90` for each coverage.

        `name` is by default that of the model's class.
        """
        return long_table(self._each(self._nixtla(name, coverage).forecasts))

    def plot(self, names: Sequence[Hashable] | None = None, figure: "Figure | None" = None, **options: Any) -> "Figure":
        """A fan chart for each of `names`, by default the first twelve. The options are `coverage` and `history`."""
        from tsdensity.plots import plot_panel

        return plot_panel(self, names, figure, **options)

    def _repr_html_(self) -> str:
        return self._html("the last step", lambda rows: rows.iloc[-1].to_frame().reset_index(names=TIME).iloc[0])


class PanelBacktest(_Panel[Backtest]):
    """A `Backtest` for each series, by name as in a dict.

    Attributes:
        errors: For each series that failed, the reason.
        model: The specification.
    """

    def over_all_steps(self) -> "PanelBacktest":
        """`Backtest.over_all_steps` of each series."""
        return replace(self, _results=self._each(Backtest.over_all_steps))

    def scores(self, level: ArrayLike = 0.01, coverage: float = 0.9) -> pd.DataFrame:
        """`Backtest.scores`, with a row for each series."""
        rows = self._each(methodcaller("scores", level, coverage))
        return pd.DataFrame(list(rows.values())).set_axis(pd.Index(list(rows), name=ID, tupleize_cols=False))

    def verdicts(self, levels: ArrayLike = LEVELS, significance: float = 0.05) -> pd.DataFrame:
        """`unique_id`, `test` and the columns of `Backtest.verdicts`. Holm's correction is within each series."""
        return long_table(self._each(methodcaller("verdicts", levels, significance)))

    def to_frame(self, quantiles: ArrayLike = (0.01, 0.05, 0.5, 0.95)) -> pd.DataFrame:
        """`unique_id`, the target as `ds`, and the columns of `Backtest.to_frame`."""
        return long_table(self._each(partial(backtest_table, quantiles)))

    def to_nixtla(self, coverage: ArrayLike = 0.9, name: str | None = None) -> pd.DataFrame:
        """The columns of `PanelForecast.to_nixtla`, with the origin as `cutoff` and the outcome as `y`.

        Each cutoff has a row for every step up to the horizon, so beyond one step the forecasts are made again.
        """
        return long_table(self._each(self._nixtla(name, coverage).backtest))

    def _repr_html_(self) -> str:
        return self._html("the mean scores", Backtest.scores)
