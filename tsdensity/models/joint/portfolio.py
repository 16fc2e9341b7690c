"""`Portfolio`: a weighted sum of several series as a model of one, which can be backtested."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.empirical import from_draws
from tsdensity.distributions.partitioned import stack
from tsdensity.models.base import Fit, Model
from tsdensity.models.joint.model import PATHS, JointDensity, JointFit
from tsdensity.models.joint.weights import check_known, gain, read_weights
from tsdensity.series.history import History
from tsdensity.series.table import as_frame, as_table, check_overlap, exog_as_table, extended, frame_of


@dataclass(frozen=True)
class Portfolio(Model):
    """The series Σ wᵢxᵢ, forecast from the joint distribution of the xᵢ. It is fitted and backtested on their table.

    The sum has a gap wherever one of its series has no value.

    Args:
        weights: A dict or a Series by column. Other columns are not used.
        model: The joint model.
        money: The weights are amounts of money and the series are percent log returns, so the sum is each step's
            profit and loss, Σ wᵢ (exp(xᵢ/100) − 1), with the same amounts held at the start of every step.

    Examples:
        >>> import pandas as pd
        >>> import tsdensity as tsd
        >>> frame = pd.DataFrame(np.random.default_rng(0).normal(size=(320, 2)), columns=["a", "b"])
        >>> len(tsd.backtest(Portfolio({"a": 0.6, "b": 0.4}), frame, start=300))
        20
    """

    weights: Any
    model: JointDensity = field(default_factory=JointDensity)
    money: bool = False

    def __post_init__(self) -> None:
        is_stored = isinstance(self.weights, tuple) and all(isinstance(pair, tuple) for pair in self.weights)
        weights = read_weights(dict(self.weights) if is_stored else self.weights)
        object.__setattr__(self, "weights", tuple(weights.items()))
        if not isinstance(self.model, JointDensity):
            raise InputError("model must be a JointDensity. To choose each series' model, pass JointDensity(margins).")

    @property
    def _held(self) -> dict[Hashable, float]:
        return {name: weight for name, weight in self.weights if weight}

    def total(self, values: Floats) -> Floats:
        """The portfolio's values from those of its holdings, which are along the last axis but one."""
        return np.array(list(self._held.values())) @ (gain(values) if self.money else values)

    def _summed(self, table: History) -> History:
        return replace(
            table, values=self.total(table.values.T), name="portfolio", exog=table.values, exog_names=table.names
        )

    def _table(self, x: Any, exog: Any, freq: Any, known_exog: Any) -> History:
        if exog is not None or known_exog is not None:
            raise InputError("Portfolio takes no regressors. Leave out exog and known_exog.")
        if isinstance(x, History) and x.exog_names == tuple(self._held):
            return x
        frame = as_frame(x.to_series() if isinstance(x, History) else x)
        check_known("weights", dict(self.weights), tuple(frame.columns))
        if isinstance(self.model.margins, tuple):
            check_known("margins", dict(self.model.margins), tuple(frame.columns))
        table = as_table(frame.iloc[:, [frame.columns.get_loc(name) for name in self._held]], freq)
        check_overlap(table)
        return self._summed(table)

    def as_history(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> History:
        """The portfolio's own series, from the first date on which all holdings have a value, with them as `exog`."""
        return self._table(x, exog, freq, known_exog).window(None, None)

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> "PortfolioFit":
        """Estimate the joint model on the held columns of the table `x`."""
        return self._fit(self._table(x, exog, freq, known_exog))

    def _fit(self, history: History) -> "PortfolioFit":
        return self.refit(history, len(history))

    def refit(self, history: History, sample_size: int) -> "PortfolioFit":
        """The fit on the first rows of a history, with the rest appended."""
        joint = self.model.for_columns(history.exog_names).fit(
            frame_of(exog_as_table(history), 0, sample_size), history.calendar
        )
        return PortfolioFit(history, self, sample_size, joint)


@storable
@dataclass(frozen=True, eq=False, repr=False)
class PortfolioFit(Fit):
    """What `Portfolio.fit` returns. Its history has the holdings as `exog`, and may begin or end with a gap.

    Attributes:
        sample_size: How many rows the estimates come from.
        estimated: The joint fit on those rows.
    """

    model: Portfolio
    sample_size: int
    estimated: JointFit

    forecasts_exog = True
    _forecast_paths = PATHS

    @property
    def is_replayable(self) -> bool:
        return True

    @cached_property
    def joint(self) -> JointFit:
        """The joint fit of the holdings, at the end of the history."""
        self._check_origin(len(self.history) - 1)
        later = frame_of(exog_as_table(self.history), self.sample_size)
        return self.estimated.append(later) if len(later) else self.estimated

    def _check_origin(self, origin: int) -> None:
        if origin < self.sample_size - 1:
            raise InputError("A portfolio's fit cannot forecast from within its own sample. Use backtest for that.")

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False) -> Self:
        """A new fit with more rows of the holdings, given as for `JointFit.append`."""
        if revise:
            raise InputError("A portfolio's fit cannot take back values that it has seen. Fit it again.")
        # A backtest passes the portfolio's own values, with the holdings as `exog`.
        table = extended(exog_as_table(self.history), new_values if exog is None else exog)
        return replace(self, history=self.model._summed(table))

    def _one_step(self, origins: Ints) -> Distribution:
        ascending, order = np.unique(origins, return_inverse=True)
        self._check_origin(ascending[0])
        if ascending[0] == len(self.history) - 1:
            draws = iter(self.joint.draws(np.array([1]), cumulative=False))
        elif np.isnan(self.history.values[ascending]).any():
            raise InputError("No forecast starts from a date on which a holding has no value. Leave those origins out.")
        else:
            draws = self.estimated.next_draws(exog_as_table(self.history), ascending)
        rows = [from_draws(self.model.total(each), Bounds()) for each in draws]
        return stack([rows[place] for place in order])

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        if not np.isnan(exog).all():
            raise InputError("A portfolio's forecast takes no exog. For a scenario, use fit.joint.forecast().given().")
        return map(self.model.total, self.joint.paths(len(exog) + 1, paths, rng))

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        # Money is summed step by step, which takes whole paths.
        if self.model.money or not np.isnan(exog).all():
            return super()._later_steps(steps, cumulative, exog)
        return [
            from_draws(self.model.total(draws), Bounds()) for draws in self.joint.draws(np.array(steps), cumulative)
        ]

    def _warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        self.joint.warn_of_calendars()

    def _from_draws(self, draws: Floats, terms: Floats) -> Distribution:
        return stack([from_draws(row, Bounds()) for row in draws])

    def summary(self) -> Summary:
        """That of the joint fit."""
        return replace(self.joint.summary(), title="Portfolio")
