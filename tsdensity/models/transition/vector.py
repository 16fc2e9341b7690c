"""A `TransitionDensity` fitted to several series at once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_HORIZON, check_cells, check_count, check_numbers
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.chain import Chain
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.selectors.auto import looks_gaussian
from tsdensity.kde.selectors.base import Selection
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.kde.weights import get_method
from tsdensity.models.base import FORECAST_SEED, Saveable, check_within
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.weights import check_known
from tsdensity.models.transition.conditional import KernelSettings
from tsdensity.models.transition.dynamics import LONG_RUN, PATHS, Dynamics, step_index
from tsdensity.models.transition.states import (
    EMPTY,
    UNSOLVED,
    paired,
    read_states,
    state_index,
    warn_if_sparse,
    warn_undefined,
)
from tsdensity.series.history import History
from tsdensity.series.table import about, extended, labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINEAR_WIDENING = 2.0
"""For the chain, if the default rule has found a Gaussian autoregression. It halves the noise for two variables."""


def column_transitions(table: History, lags: tuple[int, ...]) -> list[Transitions]:
    """Those of each column, on the rows in which no value of any is missing."""
    values, states = table.values[1:], lagged(table.values, lags)[:-1]
    rows = Transitions.complete(values.sum(axis=1), states, first=1)
    return [replace(rows, y=column[rows.time - 1]) for column in values.T]


def vector_variables(table: History, lags: tuple[int, ...]) -> tuple[Hashable, ...]:
    return table.names if lags == (1,) else tuple(f"{name} lag {lag}" for lag in lags for name in table.names)


def check_table_within(bounds: Bounds, table: History) -> None:
    for name, column in zip(table.names, table.values.T, strict=True):
        with about(name):
            check_within(bounds, column, table.index)


@dataclass(frozen=True, eq=False, repr=False)
class VectorTransitionFit(Dynamics, Saveable):
    """f̂(y|z) = Σ Πⱼ K_aⱼ(yⱼ − Yᵢⱼ) K_b(z − Zᵢ) / Σ K_c(z − Zᵢ) for a vector (Adrian, Boyarchenko and Giannone, 2021).

    The last axis of `y` runs over the columns. That of `z` has the columns of each lag in turn.

    Attributes:
        history: All series on one calendar.
        model: The specification.
        selection: The bandwidths, with an a for each column.
        slopes: The shear, as (columns, state variables).
    """

    history: History
    model: KernelSettings
    selection: Selection
    slopes: Floats

    @property
    def columns(self) -> pd.Index:
        return labels_of(self.history.names)

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return vector_variables(self.history, self.model.lag_list)

    @property
    def bandwidth(self) -> Bandwidth:
        return self.selection.bandwidth

    @property
    def nobs(self) -> int:
        """The number of transitions."""
        return len(self._chain.estimator.transitions)

    @cached_property
    def _chain(self) -> Chain:
        model, widths = self.model, self.bandwidth
        kernel, method = get_kernel(model.kernel), get_method(model.method)
        each = (
            column_transitions(self.history, model.lag_list),
            np.broadcast_to(widths.a, len(self.slopes)),
            self.slopes,
        )
        estimators = tuple(
            Estimator(pairs, kernel, method, Bandwidth(a, widths.b, widths.c, shear, widths.neighbours))
            for pairs, a, shear in zip(*each, strict=True)
        )
        is_linear = self.selection.plugin == widths and all(looks_gaussian(each.transitions) for each in estimators)
        return Chain(
            estimators, Bounds.parse(model.bounds), model.lag_list, widening=_LINEAR_WIDENING if is_linear else 1
        )

    def _states(self, z: ArrayLike) -> Floats:
        return read_states(z, self.variables, ())

    def _present(self) -> Floats:
        return self.history.values[::-1][: max(self.model.lag_list)].ravel()

    def _first_step(self, state: Floats, paths: int, rng: np.random.Generator) -> Floats:
        warn_if_sparse(self._chain.estimator, state[None], np.array([self.nobs]))
        return self._chain.first_step(state, paths, rng)

    def _shock(self, shock: Any) -> Floats:
        if isinstance(shock, Mapping | pd.Series):
            check_known("shock", shock.keys(), self.history.names)
            shock = [shock.get(name, 0) for name in self.history.names]
        sizes = check_numbers("shock", shock)
        if sizes.shape != (len(self.columns),) or not np.isfinite(sizes).all():
            raise InputError(
                f"shock must hold a finite number for each of {list(self.columns)}, or be a dict by column."
            )
        return sizes

    def _evaluate(self, measure: str, y: ArrayLike, z: ArrayLike) -> Any:
        """The weighted sum over the transitions of the product of each column's kernel `measure`."""
        chain, (values, states) = self._chain, paired(read_states(y, self.history.names, (), "y"), self._states(z))
        shape, values, states = (
            states.shape[:-1],
            values.reshape(-1, len(self.columns)),
            states.reshape(-1, len(self.variables)),
        )
        result, causes = np.empty(len(states)), set()
        for part in chunks(len(states), self.nobs):
            distinct, slots = np.unique(states[part], axis=0, return_inverse=True)
            mixture, mass, empty = chain.estimators[0].estimate(distinct)
            terms = (mass * mixture.weights)[slots.ravel()]
            for column, each in zip(values[part].T, chain.estimators, strict=True):
                centres = (each.residuals + states[part] @ each.slopes[:, None]).clip(*chain.bounds)
                terms *= _kernel_terms(each, chain.bounds, measure, column[:, None], centres)
            result[part] = terms.sum(axis=1)
            causes |= {EMPTY if is_empty else UNSOLVED for is_empty in empty[np.isnan(mass[:, 0])]}
        for cause in sorted(causes):
            warn_undefined(cause)
        return result.reshape(shape)[()]

    def pdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The joint density f̂(y|z). The arguments broadcast over all but their last axes."""
        return self._evaluate("pdf", y, z)

    def cdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The estimated probability that every column is at most its y."""
        return self._evaluate("cdf", y, z)

    def _draws(self, start: Floats, steps: range) -> Floats:
        """(steps, columns, paths), the same on every call."""
        check_cells("The table of steps and series by paths", len(steps) * len(self.columns), PATHS)
        paths = self._paths(start, steps.stop - 1, PATHS, np.random.default_rng(FORECAST_SEED))
        wanted = (values.T for values in islice(paths, steps.start - 1, None))
        return np.fromiter(wanted, np.dtype((float, (len(self.columns), PATHS))), len(steps))

    def _joint(self, draws: Floats, index: pd.Index, terms: Floats | None = None) -> JointForecast:
        limits = np.outer(np.ones(len(index)) if terms is None else terms, self._chain.bounds)
        return JointForecast(draws, index, self.history.names, limits=limits)

    def _ahead(self, start: Floats, horizon: int, is_present: bool) -> JointForecast:
        index = self.history.future(horizon) if is_present else step_index(horizon)
        return self._joint(self._draws(start, range(1, horizon + 1)), index)

    def forecast(self, horizon: int = 1, cumulative: bool = False) -> JointForecast:
        """The joint distribution of each of the next `horizon` rows, or of their running sums. It never varies."""
        index, steps = self.history.future(horizon), range(1, horizon + 1)
        draws = self._draws(self._present(), steps)
        joint = self._joint(draws.cumsum(axis=0), index, np.array(steps)) if cumulative else self._joint(draws, index)
        return replace(joint, origin=self.history.origin(horizon, cumulative))

    def given(self, z: ArrayLike, horizon: int = 1) -> JointForecast:
        """For each state, the joint distribution `horizon` steps later."""
        steps, starts = range(check_count("horizon", horizon, MAX_HORIZON), horizon + 1), self._starts(z)
        check_cells("The table of states and series by paths", len(starts) * len(self.columns), PATHS)
        if not len(starts):
            raise InputError("z holds no state. Give at least one.")
        states = np.array([self._state_of(start) for start in starts])
        index = z.index if isinstance(z, pd.DataFrame) else state_index(states, self.variables, ())
        return self._joint(np.vstack([self._draws(start, steps) for start in starts]), index)

    def stationary(self) -> JointForecast:
        """The chain's long-run distribution, as one row. A sheared chain that may have a unit root has none."""
        self._check_stationary()
        return self._joint(self._long_run_draws()[None], LONG_RUN)

    def simulate(
        self, horizon: int, paths: int = 1000, rng: Seed = None, *, start: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Joint paths, with a column for each series and path. From the state `start` the rows count steps."""
        values = self._simulated(start, horizon, paths, rng).reshape(horizon, -1)
        columns = pd.MultiIndex.from_product([self.columns, range(paths)], names=["series", "path"])
        return pd.DataFrame(
            values, self.history.future(horizon) if start is None else step_index(horizon), columns, copy=False
        )

    def append(self, new_rows: Any, *, revise: bool = False) -> "VectorTransitionFit":
        """A new fit with more transitions and the same bandwidths. The rows are given as for `JointFit.append`."""
        table = extended(self.history, new_rows, revise)
        check_table_within(self._chain.bounds, table)
        return replace(self, history=table)

    def plot_contours(
        self, ax: "Axes | None" = None, z: ArrayLike | None = None, horizon: int = 1, **options: Any
    ) -> "Axes":
        """`JointForecast.plot_contours`, `horizon` steps after the state z or the present one."""
        joint = (
            self.forecast(horizon)
            if z is None
            else self._ahead(self._start(z), check_count("horizon", horizon, MAX_HORIZON), False)
        )
        return joint.plot_contours(ax, **options)

    plot = plot_contours

    def summary(self) -> Summary:
        """n, the bandwidths and the rule that chose them."""
        estimator, selection = self._chain.estimator, self.selection
        facts = {"Sample": self.history.describe(), "Transitions (n)": str(self.nobs), "Method": estimator.method.title}
        facts |= {"Kernel": estimator.kernel.name, "Bandwidth rule": selection.rule}
        if selection.criterion is not None:
            facts |= {
                "Criterion": f"{selection.criterion:.7g}",
                "Search": "converged" if selection.converged else "did not converge",
            }
        b, c, _ = self.bandwidth.per_variable(len(self.variables))
        shear = {f"shear of {name}": row for name, row in zip(self.columns, self.slopes, strict=True) if row.any()}
        tables = [
            pd.DataFrame({"a": self.bandwidth.a}, self.columns),
            pd.DataFrame({"b": b, "c": c} | shear, labels_of(self.variables)),
        ]
        notes = [
            f"The data smooth {self.variables[j]} away: forecasts are linear in it." for j in selection.smoothed_away
        ]
        return Summary("Kernel transition density of a vector", facts, tables, notes)

    def __repr__(self) -> str:
        return f"<VectorTransitionFit of {len(self.columns):,} series, to {self.history.index[-1]}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def _kernel_terms(estimator: Estimator, bounds: Bounds, measure: str, y: Floats, centres: Floats) -> Floats:
    """The pdf or the cdf at y of the kernel at each centre, reflected at the bounds."""
    kernel, a, inside = estimator.kernel, estimator.bandwidth.a, y.clip(*bounds)
    images = bounds.images(centres)
    if measure == "pdf":
        return sum(kernel.pdf((y - each) / a) for each in images) * (y == inside) / a
    return sum(kernel.cdf((inside - each) / a) - kernel.cdf((bounds.lower - each) / a) for each in images) + 0 * centres
