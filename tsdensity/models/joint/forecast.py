"""`JointForecast`: the joint distribution of several series at each future date."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_count, check_probability
from tsdensity._util.errors import ExtrapolationWarning, InputError, warn
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.empirical import from_draws
from tsdensity.distributions.origin import Origin
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.tables import read_operand
from tsdensity.models.joint.stress import conditioned
from tsdensity.models.joint.weights import by_column, check_known
from tsdensity.series.labels import show_label
from tsdensity.series.table import labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _one_level(level: Any) -> float:
    levels = check_probability("level", level)
    if levels.size != 1:
        raise InputError(f"level must be one number, not {levels.size}. Make a call for each.")
    return levels.item()


@dataclass(frozen=True, eq=False, repr=False)
class JointForecast:
    """What a joint fit forecasts. `joint[name]` is one series' `Predictive`.

    Weights are a dict or a Series by column. They need not add up to 1, a negative one is short, and a column that is
    left out has none. Without weights, every series has 1.

    Attributes:
        draws: (dates, series, draws). The draws of one date belong together; for paths use the fit's `simulate`.
        index: The dates.
        names: The series.
        origin: Where the forecast starts from, with a column of past values for each series.
        exact: For some series, what gives their own model's forecast.
        limits: The least and the greatest value that any series can have at each date.
    """

    draws: Floats
    index: pd.Index
    names: tuple[Hashable, ...]
    origin: Origin | None = None
    exact: Mapping[Hashable, Callable[[], Predictive]] = field(default_factory=dict)
    limits: Floats | None = None

    def __post_init__(self) -> None:
        self.draws.setflags(write=False)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def columns(self) -> pd.Index:
        return labels_of(self.names)

    def __contains__(self, name: Hashable) -> bool:
        return name in self.names

    def __iter__(self) -> Any:
        return iter(self.names)

    def __getitem__(self, name: Hashable) -> Predictive:
        check_known("the brackets", [name], self.names)
        if name in self.exact:
            return replace(self.exact[name](), index=self.index, name=name)
        return replace(self._sum(self._weights({name: 1}), self.limits), name=name)

    def _weights(self, weights: Any) -> Floats:
        return np.ones(len(self.names)) if weights is None else by_column(weights, self.names)

    def portfolio(self, weights: Any = None) -> Predictive:
        """The distribution of Σ wᵢxᵢ, in the series' own units. For money from log returns, see `profit_and_loss`."""
        return self._sum(self._weights(weights), None)

    def _sum(self, vector: Floats, limits: Floats | None) -> Predictive:
        bounds = [Bounds()] * len(self) if limits is None else [Bounds(*pair) for pair in limits.tolist()]
        rows = stack(list(map(from_draws, vector @ self.draws, bounds)))
        origin = self.origin and replace(self.origin, values=self.origin.values[:, vector != 0] @ vector[vector != 0])
        return Predictive(rows, self.index, "portfolio", origin)

    @property
    def cumulative(self) -> bool:
        """Whether the rows are of running sums."""
        return bool(self.origin and self.origin.cumulative)

    def mean(self) -> pd.DataFrame:
        """Dates by series."""
        return pd.DataFrame(np.column_stack([self[name].mean() for name in self.names]), self.index, self.columns)

    def std(self) -> pd.DataFrame:
        """Dates by series."""
        return pd.DataFrame(np.column_stack([self[name].std() for name in self.names]), self.index, self.columns)

    def contributions(self, weights: Any = None, level: float = 0.025) -> pd.DataFrame:
        """Dates by series: E[wᵢxᵢ | the portfolio is beyond its quantile], the Euler allocation (Tasche, 1999).

        A row adds up to `portfolio(weights).expected_shortfall(level)`. A level above 0.5 means the upper tail.
        """
        vector = self._weights(weights)
        level = _one_level(level)
        totals = self.portfolio(weights).expected_shortfall(level).to_numpy()
        sign, count = (1, level * self.draws.shape[2]) if level <= 0.5 else (-1, (1 - level) * self.draws.shape[2])
        table = np.empty((len(self), len(vector)))
        for row, draws, total in zip(table, self.draws, totals, strict=True):
            sums = sign * vector @ draws
            edge = np.partition(sums, int(count))[int(count)]
            # Draws at the quantile share what is left of the tail.
            shares = (sums < edge) + (sums == edge) * (count - np.sum(sums < edge)) / np.sum(sums == edge)
            row[:] = vector * (draws @ shares) / count
            # Smoothing moves the total a little, and each series takes its beta's share of that.
            betas = vector * (draws @ (sums - sums.mean())) if np.ptp(sums) else np.abs(vector)
            row += (total - row.sum()) * betas / betas.sum()
        return pd.DataFrame(table + 0.0, self.index, self.columns)

    def draws_at(self, step: int | None = None) -> Floats:
        """(series, draws) this many steps ahead; by default at the last date."""
        return self.draws[self.row_of(step)]

    def row_of(self, step: int | None) -> int:
        """The row that lies this many steps ahead; by default the last."""
        steps = self.origin.steps.tolist() if self.origin else list(range(1, len(self) + 1))
        if step is not None and check_count("step", step, steps[-1]) not in steps:
            raise InputError(f"The forecast has no step {step:,}. Choose one of {steps!r:.80}.")
        return -1 if step is None else steps.index(step)

    def covariance(self, step: int | None = None) -> pd.DataFrame:
        """The covariances this many steps ahead; by default at the last date."""
        draws = self.draws_at(step)
        return pd.DataFrame(np.atleast_2d(np.cov(draws - draws[:, :1])), self.columns, self.columns)

    def correlation(self, step: int | None = None) -> pd.DataFrame:
        """The correlations this many steps ahead; by default at the last date. A constant series has NaN."""
        covariance = self.covariance(step)
        scales = np.sqrt(np.diag(covariance))
        return (covariance / np.outer(scales, scales)).clip(-1, 1)

    def given(self, values: Mapping[Hashable, Any] | pd.Series) -> "JointForecast":
        """A stress view: the forecast of each date, given that some series have these values at that date.

        A value is a number, or a Series with one for each date. In a cumulative forecast it is the running sum.
        """
        if not isinstance(values, Mapping | pd.Series) or not len(values):
            raise InputError("given takes a dict of values by column, such as {'KO': -5}.")
        values = dict(values.items())
        check_known("given", values, self.names)
        columns = np.array([self.names.index(name) for name in values])
        wanted = np.hstack([np.broadcast_to(read_operand(v, self.index), (len(self), 1)) for v in values.values()])
        least = self.draws[:, columns].min(axis=2)
        most = self.draws[:, columns].max(axis=2)
        for _, place in np.argwhere(least == most)[:1]:
            raise InputError(f"{list(values)[place]!r} has only one possible value, so nothing follows from it.")
        for row, place in np.argwhere((wanted < least) | (wanted > most))[:1]:
            warn(
                f"{wanted[row, place]:g} for {list(values)[place]!r} lies beyond all {self.draws.shape[2]:,} draws for "
                f"{show_label(self.index[row])}, so the other series are extrapolated along a line.",
                ExtrapolationWarning,
            )
        draws = np.array([conditioned(each, columns, row) for each, row in zip(self.draws, wanted, strict=True)])
        return replace(self, draws=draws, exact={}, limits=None)

    def covar(self, target: Any, given: Hashable, level: float = 0.05) -> pd.Series:
        """CoVaR: a quantile of `target` when the series `given` is at its own (Adrian and Brunnermeier, 2016).

        `target` is a column or weights.
        """
        level = _one_level(level)
        stressed = self.given({given: self[given].quantile(level)})
        weights = target if isinstance(target, Mapping | pd.Series) else {target: 1}
        return stressed.portfolio(weights).quantile(level).rename("covar")

    def to_frame(self, quantiles: Any = (0.05, 0.5, 0.95), shortfall: float | None = 0.05) -> pd.DataFrame:
        """Each margin's `Predictive.to_frame`, with a row for each series and date."""
        tables = [self[name].to_frame(quantiles, shortfall) for name in self.names]
        rows = self.index.to_flat_index()
        return pd.concat(tables).set_axis(pd.MultiIndex.from_product([self.columns.rename("series"), rows]))

    def plot_contributions(self, ax: "Axes | None" = None, weights: Any = None, level: float = 0.025) -> "Axes":
        """`contributions` at the last date, beside each holding's own expected shortfall."""
        from tsdensity import plots

        return plots.plot_contributions(self, ax, weights, level)

    def plot_correlation(self, ax: "Axes | None" = None, step: int | None = None) -> "Axes":
        """`correlation` as a heat map."""
        from tsdensity import plots

        return plots.plot_correlation(self, ax, step)

    def plot_contours(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Highest-density regions of two `series`, by default the first. Other options are `step` and `coverage`."""
        from tsdensity import plots

        return plots.plot_joint_contours(self, ax, **options)

    def __repr__(self) -> str:
        span = f"{len(self):,} row(s)"
        if self.origin:
            span = f"{len(self):,} step(s) to {show_label(self.index[-1])}{', cumulative' * self.cumulative}"
        return f"<JointForecast of {len(self.names):,} series, {span}>"
