"""A series as all its forecasters see it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import assemble_rows
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.base import check_within
from tsdensity.models.protocol.support import LATEST, Support, first_row
from tsdensity.series.history import History

Result = TypeVar("Result")

RECENT, _RECENT_CYCLES = 5000, 4
"""What has no yearly pattern to learn is estimated on this many rows or, if they are more, this many cycles."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """A history, its support, and the work on it that the members of a pool share.

    Attributes:
        sample_support: What the estimation sample showed of where the series can be.
        exog_ahead: The rows of `exog` after the history, where the user has given them.
        shared: What the series of a panel have estimated together, under the name of the model that it is for.
        is_holdout: Whether the estimates serve only to weigh a pool's members, and so may be rough.
    """

    history: History
    sample_support: Support = field(default_factory=Support)
    exog_ahead: Floats | None = None
    shared: Mapping[str, Any] = field(default_factory=dict)
    is_holdout: bool = False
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

    @property
    def recent(self) -> int:
        """The number of rows that show all but the yearly patterns."""
        return min(max(RECENT, round(_RECENT_CYCLES * max(self.history.calendar.seasons, default=0))), LATEST)

    @cached_property
    def first(self) -> int:
        """The row at which the filters start. With steps under an hour, no window would hold a year."""
        is_brief = self.is_holdout or min(self.history.calendar.seasons, default=0) > 24
        return first_row(self.history.values, self.recent if is_brief else LATEST)

    def along(self, history: History) -> "Prepared":
        """The same series with more or fewer rows."""
        if history is self.history:
            return self
        return Prepared(history, self.sample_support, shared=self.shared, _earlier=dict(self._earlier))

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

    @cached_property
    def revisions(self) -> list[int]:
        """The ascending rows at which the support changes."""
        return self.sample_support.revisions(self.history.values)

    def supports(self, origins: Ints) -> Iterator[tuple[Ints, Support]]:
        """Row numbers of the origins, in groups that have the same support."""
        for first, stop in pairwise([0, *self.revisions, len(self)]):
            if len(rows := ((origins >= first) & (origins < stop)).nonzero()[0]):
                yield rows, self.sample_support.after(self.history.values[: first + 1])

    def _grouped(self, origins: Ints) -> Iterator[tuple[Ints, Support, Floats]]:
        """As `supports`, with the value (rows, 1) at each origin."""
        return ((rows, support, self.history.values[origins[rows], None]) for rows, support in self.supports(origins))

    # The methods of `Support`, for rows from different origins.

    def distributions(self, table: QuantileTable, origins: Ints) -> Distribution:
        return assemble_rows(
            [(rows, own.distribution(table.take(rows), last)) for rows, own, last in self._grouped(origins)]
        )

    def mixtures(self, tables: Sequence[QuantileTable], weights: Floats, origins: Ints) -> Distribution:
        groups = self._grouped(origins)
        return assemble_rows(
            [(rows, own.mixture([each.take(rows) for each in tables], weights, last)) for rows, own, last in groups]
        )

    def tables(self, forecasts: Distribution, origins: Ints) -> QuantileTable:
        groups = self._grouped(origins)
        return QuantileTable.assembled([(rows, own.table_of(forecasts.take(rows), last)) for rows, own, last in groups])

    def resampled(self, draws: Floats, atoms: Ints, origins: Ints) -> QuantileTable:
        groups = self._grouped(origins)
        return QuantileTable.assembled(
            [(rows, own.resampled(draws[rows], atoms[rows], last)) for rows, own, last in groups]
        )

    def quantiles(self, table: QuantileTable, origins: Ints, levels: Floats) -> Floats:
        values = np.empty((len(origins), levels.shape[1]))
        for rows, support, last in self._grouped(origins):
            values[rows] = support.quantiles(table.take(rows), last, levels)
        return values
