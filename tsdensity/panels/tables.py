"""The table of one series in this package's columns or in Nixtla's, and many such tables as a long one."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.checks import check_probability
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.losses import interval_levels
from tsdensity.evaluation.record import Backtest
from tsdensity.series.panel import ID, TIME, VALUE

_CUTOFF = "cutoff"


def long_table(tables: Mapping[Hashable, pd.DataFrame]) -> pd.DataFrame:
    """The tables one below another, with the series' name and then their index as the first columns."""
    table = pd.concat([table.reset_index() for table in tables.values()], ignore_index=True)
    names = pd.Index(list(tables), tupleize_cols=False)
    table.insert(0, ID, names.repeat([len(part) for part in tables.values()]))
    return table


def forecast_table(quantiles: ArrayLike, shortfall: float | None, forecast: Predictive) -> pd.DataFrame:
    return forecast.to_frame(quantiles, shortfall).rename_axis(TIME)


def backtest_table(quantiles: ArrayLike, record: Backtest) -> pd.DataFrame:
    return record.to_frame(quantiles).rename_axis(TIME)


@dataclass(frozen=True)
class Nixtla:
    """Nixtla's columns: the mean under the model's name, and central intervals as in `name-lo-90`."""

    name: str
    coverages: Sequence[float]

    @classmethod
    def of(cls, name: str, coverage: ArrayLike) -> "Nixtla":
        if not isinstance(name, str) or name in ("", ID, TIME, VALUE, _CUTOFF):
            raise InputError(f"name must be text that no other column has, not {name!r}. Choose another.")
        return cls(name, np.unique(check_probability("coverage", coverage)).tolist())

    def forecasts(self, forecast: Predictive) -> pd.DataFrame:
        levels = {
            f"{self.name}-{side}-{100 * coverage:.10g}": level
            for coverage in self.coverages
            for side, level in zip(("lo", "hi"), interval_levels(coverage), strict=True)
        }
        names = sorted(levels, key=levels.__getitem__)
        table = forecast.quantile([levels[name] for name in names]).set_axis(names, axis=1)
        table.insert(0, self.name, forecast.mean().to_numpy())
        return table.rename_axis(TIME)

    def backtest(self, record: Backtest) -> pd.DataFrame:
        tables = []
        for forecasts, origins, observed in record.every_step():
            table = self.forecasts(forecasts)
            table.insert(0, VALUE, observed.array)
            table.insert(0, _CUTOFF, origins.array)
            tables.append(table)
        return pd.concat(tables)
