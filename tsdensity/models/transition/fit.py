"""A `TransitionDensity` fitted to a series."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints, Seed
from tsdensity._util.checks import MAX_HORIZON, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.abridged import Abridged
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.partitioned import Deferred, assemble
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.chain import Chain
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.base import Fit
from tsdensity.models.effects.exog_dynamics import ExogPaths
from tsdensity.models.transition.conditional import ConditionalDensity
from tsdensity.models.transition.dynamics import step_index
from tsdensity.models.transition.states import CategoriesByVariable, encoded_rows, warn_if_sparse
from tsdensity.series.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tsdensity.kde.gridded import TransitionGrid

_GRID_ROWS, _GRID_PAIRS = 200_000, 5_000_000
"""Above this many transitions, or pairs of a forecast and a transition, a grid repays loading its compiled loops."""


def states_of(history: History, lags: tuple[int, ...]) -> Floats:
    """Row t holds the state from which the value at t + 1 follows."""
    table = lagged(history.values, lags)
    return np.hstack([table, history.exog]) if history.exog_names else table


def transitions_of(history: History, states: Floats, exog_categories: CategoriesByVariable) -> Transitions:
    lags = (None,) * (states.shape[1] - len(exog_categories)) if exog_categories else ()
    return replace(Transitions.complete(history.values[1:], states[:-1], first=1), categories=lags + exog_categories)


def variable_names(history: History, lags: tuple[int, ...]) -> tuple[Hashable, ...]:
    return *(f"lag {lag}" for lag in lags), *history.exog_names


@dataclass(frozen=True, eq=False, repr=False)
class TransitionFit(ConditionalDensity, Fit):
    """The estimator of f(next value | state), and the forecasts of the Markov chain that it defines.

    `append` adds transitions to the sample and keeps the bandwidths.

    Attributes:
        sigma: σ̂, the standard deviation (ddof = 1) of the series that chose the bandwidths.
        rho: ρ̂, its lag-one autocorrelation.
        exog_categories: The levels of the exogenous columns, if any is categorical. The history holds their positions.
    """

    sigma: float
    rho: float
    exog_categories: CategoriesByVariable = ()
    forecasts_exog = True

    @property
    def is_replayable(self) -> bool:
        return True

    @cached_property
    def _past_states(self) -> Floats:
        return states_of(self.history, self.model.lag_list)

    @cached_property
    def transitions(self) -> Transitions:
        return transitions_of(self.history, self._past_states, self.exog_categories)

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return variable_names(self.history, self.model.lag_list)

    @property
    def _series(self) -> Floats:
        return self.history.values

    @property
    def _name(self) -> Hashable:
        return self.history.name

    @cached_property
    def _chain(self) -> Chain:
        return Chain((self.estimator,), self._bounds, self.model.lag_list)

    def _present(self) -> Floats:
        return np.append(self.history.values[::-1][: max(self.model.lag_list)], self.history.exog[-1])

    def _exog_paths(self, future: Floats, paths: int, present: Floats) -> ExogPaths | None:
        is_own = np.array_equal(present, self.history.exog[-1], equal_nan=True)
        return ExogPaths(self.history, future, paths, None if is_own else present) if len(present) else None

    def _ahead(self, start: Floats, horizon: int, is_present: bool) -> Predictive:
        warn_if_sparse(self.estimator, self._state_of(start)[None], np.array([self.nobs]))
        forecast = super()._ahead(start, horizon, is_present)
        return replace(forecast, index=self.history.future(horizon)) if is_present else forecast

    def simulate(
        self,
        horizon: int,
        paths: int = 1000,
        rng: Seed = None,
        exog: Any = None,
        known_exog: Any = None,
        *,
        start: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Joint paths, with a column for each. From the state `start`, and not the present, the rows count steps."""
        if start is None:
            return super().simulate(horizon, paths, rng, exog, known_exog)
        future = self._with_known(horizon, known_exog)._future_exog(check_count("horizon", horizon, MAX_HORIZON), exog)
        values = self._simulated(start, horizon, paths, rng, future)[:, 0]
        return pd.DataFrame(values, step_index(horizon), copy=False).rename_axis(columns="path")

    def drift(self, z: ArrayLike | None = None, step: float = 1.0, **options: Any) -> pd.DataFrame:
        """μ(z) in dX = μ(X) dt + σ(X) dW, as (E(Y|z) − z)/Δ (Stanton, 1997). Its bias is of order Δ.

        `step` is Δ, the time between values: 1/252 gives yearly figures from daily ones. The options, and the other
        columns, are those of `conditional_mean`.

        Examples:
            >>> import tsdensity as tsd
            >>> rate = tsd.processes.CoxIngersollRoss(step=1 / 12).simulate(50_000, rng=0)
            >>> fit = tsd.TransitionDensity().fit(rate)
            >>> round(fit.drift(0.6, step=1 / 12)["drift"].item(), 1)
            0.2
        """
        interval, table = self._time_step(step), self.conditional_mean(z, **options)
        levels = table.index.get_level_values(self.model.lag_list.index(1)).to_numpy()
        table[["mean", "lower", "upper"]] -= levels[:, None]
        return table.rename(columns={"mean": "drift"}) / interval

    def diffusion(self, z: ArrayLike | None = None, step: float = 1.0, **options: Any) -> pd.DataFrame:
        """σ(z), as √(Var(Y|z)/Δ), with the arguments of `drift`."""
        interval, table = self._time_step(step), self.conditional_variance(z, **options)
        roots = (table / interval).pow(0.5).rename(columns={"variance": "diffusion"})
        return roots.assign(std_error=table["std_error"] / (2 * interval * roots["diffusion"]))

    def _time_step(self, step: float) -> float:
        if 1 not in self.model.lag_list:
            raise InputError("Drift and diffusion depend on the latest value. Fit with lag 1 in the state.")
        if not (isinstance(step, Real) and 0 < step < np.inf):
            raise InputError(f"step is the time between two values, a positive number such as 1/252, not {step!r}.")
        return float(step)

    def plot_drift(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """`drift` in its confidence band. The options are `step` and those of `plot_mean`."""
        return self._plot("plot_drift", ax, z, **options)

    def plot_diffusion(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """`diffusion` in its confidence band, with the options of `plot_drift`."""
        return self._plot("plot_diffusion", ax, z, **options)

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False) -> Self:
        """A new fit with more transitions and the same bandwidths."""
        return super().append(
            new_values, encoded_rows(exog, self.history.exog_names, self.exog_categories), known_exog, revise=revise
        )

    def _future_exog(self, horizon: int, exog: Any) -> Floats:
        return super()._future_exog(horizon, encoded_rows(exog, self.history.exog_names, self.exog_categories))

    def _seen(self, origins: Ints) -> Ints:
        return np.searchsorted(self.transitions.time, origins, side="right")

    def _after(self, origins: Ints) -> Distribution:
        return self._proper(self._past_states[origins], self._seen(origins))

    @cached_property
    def _grid(self) -> "TransitionGrid | None":
        estimator, bounds = self.estimator, self._bounds
        is_plain = estimator.kernel is GAUSSIAN and not (estimator.method.balanced or self.bandwidth.varies)
        is_folded = bounds == Bounds() or not (estimator.slopes.any() or self.bandwidth.a > bounds.width)
        if not (is_plain and is_folded) or self.model.lag_list != (1,) or self.history.exog_names:
            return None
        from tsdensity.kde.gridded import TransitionGrid

        return TransitionGrid.of(estimator)

    def _gridded(self, grid: "TransitionGrid", origins: Ints) -> Distribution:
        short, borrows = grid.proper(self._past_states[origins], self._bounds, self._seen(origins))

        def build(is_exact: bool, rows: Ints) -> Distribution:
            exact = Deferred(self._after, origins[rows], self.nobs)
            return self._after(origins[rows]) if is_exact else Abridged(exact, short.take(rows))

        return assemble(borrows, build)

    def _next_values(self, origins: Ints) -> Distribution:
        is_long = self.nobs > _GRID_ROWS or self.nobs * len(origins) > _GRID_PAIRS
        grid = self._grid if is_long else None
        return Deferred(partial(self._gridded, grid) if grid else self._after, origins, self.nobs)

    def _one_step(self, origins: Ints) -> Distribution:
        warn_if_sparse(self.estimator, self._past_states[origins], self._seen(origins))
        return self._next_values(origins)

    def _later_steps(self, steps: range, cumulative: bool, exog: Floats) -> list[Distribution]:
        if cumulative or not self._has_one_number:
            return super()._later_steps(steps, cumulative, exog)
        first = next(self._next_values(np.array([len(self.history) - 1])).blocks())[1]
        return list(self._later(self._present(), steps, first))

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        return (values[:, 0] for values in self._paths(self._present(), len(exog) + 1, paths, rng, exog))

    def summary(self) -> Summary:
        """n, σ̂, ρ̂, the bandwidths and the rule that chose them."""
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        facts |= {"Sample": self.history.describe(), "Transitions (n)": str(self.nobs)}
        facts |= {"sigma": f"{self.sigma:.8g}", "rho": f"{self.rho:.6f}"}
        return self._summary("Kernel transition density", facts)
