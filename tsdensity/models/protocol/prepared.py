"""A series as all its forecasters see it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import assemble_rows
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.base import check_within
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Prepared:
    """A history, its support, and the work on it that the members of a pool share.

    Attributes:
        sample_support: What the estimation sample showed of where the series can be.
        exog_ahead: The rows of `exog` after the history, where the user has given them.
    """

    history: History
    sample_support: Support = field(default_factory=Support)
    exog_ahead: Floats | None = None
    _results: dict[Hashable, Any] = field(default_factory=dict)
    _earlier: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, bounds: Bounds) -> "Prepared":
        """For estimation on the whole history."""
        check_within(bounds, history.values, history.index)
        return cls(history, Support.of(history.values, bounds))

    def __len__(self) -> int:
        return len(self.history)

    @property
    def last_row(self) -> Ints:
        return np.array([len(self) - 1])

    def along(self, history: History) -> "Prepared":
        """The same series with more or fewer rows."""
        if history is self.history:
            return self
        return Prepared(history, self.sample_support, _earlier=dict(self._earlier))

    def until(self, stop: int) -> "Prepared":
        """The series as it was when it had `stop` rows."""
        return self if stop == len(self) else self.along(self.history.window(0, int(stop)))

    def with_exog(self, rows: Floats) -> "Prepared":
        return self if np.isnan(rows).all() else replace(self, exog_ahead=rows)

    def future_exog(self, horizon: int) -> Floats:
        """A row for each step but the last, NaN where it is not given."""
        return self.history.future_exog(horizon) if self.exog_ahead is None else self.exog_ahead[: horizon - 1]

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """What `make` gives for the first member that asks under this key."""
        if key not in self._results:
            self._results[key] = make()
        return self._results[key]

    def carried(self, key: Hashable, update: Callable[[Result | None], Result]) -> Result:
        """As `once`, for a result that `update` makes from the one for the series that this one was made from."""
        result = self.once(key, lambda: update(self._earlier.get(key)))
        self._earlier[key] = result
        return result

    @cached_property
    def support(self) -> Support:
        """As it stands after the last row."""
        return self.sample_support.after(self.history.values)

    def supports(self, origins: Ints) -> Iterator[tuple[Ints, Support]]:
        """Row numbers of the origins, in groups that have the same support."""
        values = self.history.values
        groups = np.searchsorted(self.sample_support.revisions(values), origins, side="right")
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            yield rows, self.sample_support.after(values[: origins[rows[0]] + 1])

    def distributions(self, table: QuantileTable, origins: Ints) -> Distribution:
        """Each row of the table, within the support as it stood at its origin."""
        last = self.history.values[origins, None]
        return assemble_rows(
            [(rows, support.distribution(table.take(rows), last[rows])) for rows, support in self.supports(origins)]
        )

    def tables(self, forecasts: Distribution, origins: Ints) -> QuantileTable:
        """The reverse, for distributions that may know nothing of the support."""
        last = self.history.values[origins, None]
        return QuantileTable.assembled(
            [(rows, support.table_of(forecasts.take(rows), last[rows])) for rows, support in self.supports(origins)]
        )
