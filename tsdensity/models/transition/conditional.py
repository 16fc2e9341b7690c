"""The estimator f̂(y|z) as users call it: its values, confidence intervals, moments and plots."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import BLOCK_CELLS, Floats, Ints, Seed, chunks
from tsdensity._util.checks import MAX_HORIZON, check_count, check_numbers, check_probability, plainly_named
from tsdensity._util.errors import InputError, warn
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds, BoundsLike
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.kernels import get_kernel
from tsdensity.distributions.partitioned import Deferred, stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.bivariate import BivariateKernel
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.inference.memory import DependenceWarning, doubt_about
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.kde.pointwise import Pointwise
from tsdensity.kde.selectors import resolve
from tsdensity.kde.selectors.auto import AutoBandwidth
from tsdensity.kde.selectors.base import Problem, Selection
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import get_method
from tsdensity.models.transition.scalar import ScalarDynamics
from tsdensity.models.transition.states import (
    EMPTY,
    UNSOLVED,
    paired,
    read_states,
    state_index,
    state_labels,
    warn_if_sparse,
    warn_undefined,
)

if TYPE_CHECKING:
    # Inference loads numba, which a kernel forecast can do without. So each method imports what it needs.
    from matplotlib.axes import Axes

    from tsdensity.kde.inference.local import Localiser

_GRID, _RANGE = 41, (0.025, 0.975)
"""By default a moment is estimated at this many states, between these quantiles of the past ones."""

_ABOVE_MASS = "the level is above the estimate's total mass, which is not 1 when b ≠ c (the Roussas case). Use `given`"


class KernelSettings(Protocol):
    """What a fit reads from its `TransitionDensity`."""

    @property
    def kernel(self) -> Any: ...
    @property
    def method(self) -> str: ...
    @property
    def bandwidth(self) -> Any: ...
    @property
    def bounds(self) -> BoundsLike: ...
    @property
    def lag_list(self) -> tuple[int, ...]: ...


@plainly_named
@dataclass(frozen=True, eq=False, repr=False)
class ConditionalDensity(ScalarDynamics):
    """A fitted kernel estimate of f(y|z).

    `pdf`, `cdf` and `quantile` broadcast as numpy does. With several conditioning variables, the last axis of `z`
    runs over them: the lags in the model's order, then the exogenous columns. A categorical variable is given by its
    labels.

    Attributes:
        model: The specification.
        selection: The bandwidth, the rule that chose it and how the search ended.
    """

    model: KernelSettings
    selection: Selection

    @property
    @abstractmethod
    def transitions(self) -> Transitions:
        """The pairs that are smoothed."""

    @property
    def bandwidth(self) -> Bandwidth:
        return self.selection.bandwidth

    @property
    def nobs(self) -> int:
        """The number of transitions."""
        return len(self.transitions)

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(self.transitions, get_kernel(self.model.kernel), get_method(self.model.method), self.bandwidth)

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds.parse(self.model.bounds)

    @cached_property
    def _pointwise(self) -> Pointwise | None:
        kernel = self.model.kernel if isinstance(self.model.kernel, BivariateKernel) else None
        return Pointwise(self.estimator, self._bounds, kernel) if kernel or self.bandwidth.varies_with_value else None

    def pdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """f̂(y|z). It can be negative under local linear weights, and its mass is 1 only if b = c."""
        if not self._pointwise:
            return self._evaluate(lambda shape, mass, y: mass * shape.pdf(y), check_numbers("y", y), z)
        values, states = paired(check_numbers("y", y)[..., None], self._states(z))
        density = self._pointwise.pdf(values.ravel(), states.reshape(-1, states.shape[-1]))
        if np.isnan(density[~np.isnan(values.ravel())]).any():
            warn_undefined(EMPTY)
        return density.reshape(states.shape[:-1])[()]

    def cdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The integral of `pdf` up to y."""
        return self._evaluate(lambda shape, mass, y: mass * shape.cdf(y), check_numbers("y", y), z)

    def quantile(self, p: ArrayLike, z: ArrayLike) -> Any:
        """The first y at which `cdf` reaches p."""
        return self._evaluate(_quantile, check_probability("The level", p), z, _ABOVE_MASS)

    def given(self, z: ArrayLike, horizon: int = 1) -> Predictive:
        """For each state, the proper distribution of the value `horizon` steps later."""
        is_next = check_count("horizon", horizon, MAX_HORIZON) == 1
        starts = self._states(z).reshape(-1, len(self.variables)) if is_next else self._starts(z)
        states = (
            starts if is_next else np.reshape([self._state_of(start) for start in starts], (-1, len(self.variables)))
        )
        if isinstance(z, pd.DataFrame) or (isinstance(z, pd.Series) and len(z) == len(states)):
            index = z.index
        else:
            index = state_index(states, self.variables, self.transitions.categories)
        warn_if_sparse(self.estimator, states, np.full(len(states), self.nobs))
        if is_next:
            return Predictive(Deferred(self._proper, states, self.nobs), index)
        return Predictive(stack([next(self._later(start, range(horizon, horizon + 1))) for start in starts]), index)

    def criterion(self, bandwidths: Sequence[Bandwidth], selector: CrossValidation | None = None) -> Floats:
        """A cross-validation criterion at each of some bandwidths; by default the model's own, else least squares."""
        own, estimator = resolve(self.model.bandwidth), self.estimator
        if selector is None and self.selection.plugin is not None and self.selection.criterion is not None:
            selector = AutoBandwidth.validation
        selector = selector or (own if isinstance(own, CrossValidation) else CrossValidation())
        pairs = self.transitions.unordered() if self._series is None else self.transitions
        return selector.evaluate(Problem.of(pairs, estimator.kernel, estimator.method, estimator.slopes), bandwidths)

    def inference(
        self,
        y: ArrayLike,
        z: ArrayLike,
        coverage: float = 0.95,
        *,
        interval: str = "corrected",
        band: bool = False,
        draws: int = 499,
        block: int | None = None,
        rng: Seed = 0,
        bandwidth: Any = None,
    ) -> pd.DataFrame:
        """f̂(y|z) with its estimated bias and a confidence interval for f(y|z), a row for each pair of y and z.

        `density − bias` is a local quadratic regression of a fourth-order kernel, and `std_error` is that corrected
        estimate's own. It takes its bandwidths from the data around each state, whatever the fit's are. The interval
        leans upwards where few values are near, as Wilson's for a proportion does. A `DependenceWarning` says if the
        series looks non-stationary or has long memory. In a panel the standard errors are clustered by series.

        Args:
            y: Values, broadcast against the states.
            z: States.
            coverage: The confidence level, as a fraction.
            interval: "corrected"; "bootstrap", which takes the variance from resampled blocks of transitions; or
                "plain", Theorem 3's interval around `density`, which ignores the bias.
            band: Cover all the given y of each state at once.
            draws: The number of bootstrap resamples.
            block: Their block length. Defaults to n^(1/3) for a series, and to 1 for pairs.
            rng: Seeds the bootstrap and the band's critical value.
            bandwidth: The standard deviation of the window around the state, or one for each variable, in place of
                the one that would be chosen. A `Bandwidth` sets a as well.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.datasets.load("sunspots"))
            >>> list(fit.inference([40, 60], 50).columns)
            ['density', 'bias', 'std_error', 'lower', 'upper']
        """
        request = Request(coverage, interval, band, draws, block, rng, bandwidth)
        return self._inference("density", "y", y, z, self.pdf, request)

    def cdf_inference(self, y: ArrayLike, z: ArrayLike, coverage: float = 0.95, **options: Any) -> pd.DataFrame:
        """`inference` for the distribution function, with the same options. The first column is `cdf`."""
        return self._inference("cdf", "y", y, z, self.cdf, Request(coverage, **options))

    def quantile_inference(self, p: ArrayLike, z: ArrayLike, coverage: float = 0.95, **options: Any) -> pd.DataFrame:
        """`inference` for quantiles, with the same options. A limit beyond the data rests on an exponential tail."""
        request = Request(coverage, **options)
        return self._inference("quantile", "p", p, z, self.quantile, request)

    def _inference(
        self, name: str, argument: str, at: ArrayLike, z: ArrayLike, measure: Any, request: Request
    ) -> pd.DataFrame:
        from tsdensity.kde.inference import intervals

        points = check_numbers(argument, at)
        if not np.isfinite(points).all():
            raise InputError(f"{argument} holds a missing or infinite value. Give finite numbers.")
        estimate, count = np.asarray(measure(points, z)), len(self.variables)
        points = np.broadcast_to(points, estimate.shape).ravel()
        states = np.broadcast_to(self._states(z), (*estimate.shape, count)).reshape(-1, count)
        if request.interval != "plain":
            table = intervals.INTERVALS_FOR[name](self._sample(request), points, states, estimate.ravel(), request)
        elif name == "density":
            table = intervals.plain_intervals(self.estimator, self._bounds, points, states, estimate.ravel(), request)
        else:
            raise InputError("The plain interval is Theorem 3's, for the density only. Use interval='corrected'.")
        self._warn_of_dependence()
        labels = state_labels(states, self.estimator.transitions.categories)
        index = pd.MultiIndex.from_arrays([points, *labels], names=[argument, *self.variables])
        return pd.DataFrame(np.vstack([estimate.ravel(), table]).T, index, [name, *intervals.COLUMNS])

    def conditional_mean(
        self,
        z: ArrayLike | None = None,
        coverage: float = 0.95,
        *,
        band: bool = False,
        rng: Seed = 0,
        bandwidth: Any = None,
    ) -> pd.DataFrame:
        """E(Y|z) by local quadratic regression (Fan and Gijbels, 1996), with a confidence interval at each state.

        Like `inference`, it chooses its own bandwidths at each state.

        Args:
            z: States. With one variable, the default is a grid over the middle 95% of the past states.
            coverage: The confidence level, as a fraction.
            band: Cover all the given states at once.
            rng: Seeds the band's critical value.
            bandwidth: As in `inference`.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(20_000, rng=0))
            >>> fit.conditional_mean([-1, 1])["mean"].round(1).tolist()
            [-0.5, 0.5]
        """
        from tsdensity.kde.inference.moments import mean_intervals

        return self._moment("mean", mean_intervals, z, Request(coverage, band=band, rng=rng, bandwidth=bandwidth))

    def conditional_variance(
        self,
        z: ArrayLike | None = None,
        coverage: float = 0.95,
        *,
        band: bool = False,
        rng: Seed = 0,
        bandwidth: Any = None,
    ) -> pd.DataFrame:
        """Var(Y|z), by the same regression of squared residuals (Fan and Yao, 1998), with `conditional_mean`'s options.

        The variance of `given(z)` is larger: it holds the kernel's own a², and the mean's movement within the window.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.9).simulate(20_000, rng=0))
            >>> round(fit.conditional_variance(0)["variance"].item(), 1)
            1.0
        """
        from tsdensity.kde.inference.moments import variance_intervals

        return self._moment(
            "variance", variance_intervals, z, Request(coverage, band=band, rng=rng, bandwidth=bandwidth)
        )

    def _moment(self, name: str, build: Callable[..., Floats], z: ArrayLike | None, request: Request) -> pd.DataFrame:
        pairs = self.estimator.transitions
        if z is not None:
            states = self._states(z).reshape(-1, len(self.variables))
        elif len(self.variables) > 1:
            raise InputError(f"The state has several variables, {list(self.variables)}. Give the states as z.")
        elif pairs.categories:
            states = np.unique(pairs.z, axis=0)
        else:
            low, high = np.quantile(pairs.z, _RANGE)
            states = np.linspace(low, high, _GRID)[:, None]
        self._warn_of_dependence()
        index = state_index(states, self.variables, pairs.categories)
        return pd.DataFrame(
            build(self._sample(request), states, request).T, index, [name, "std_error", "lower", "upper"]
        )

    def _plot(self, name: str, *arguments: Any, **options: Any) -> "Axes":
        from tsdensity import plots

        return getattr(plots, name)(self, *arguments, **options)

    def plot(
        self,
        ax: "Axes | None" = None,
        z: ArrayLike | None = None,
        variable: Hashable = None,
        change: bool | None = None,
    ) -> "Axes":
        """Stacked densities of the next value at the values `z` of one state variable, by default the first.

        With `change` they are of the next value less that variable. By default they are if the series is persistent.
        """
        return self._plot("plot_transitions", ax, z, variable, change)

    def plot_regions(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Highest-density regions by state. The options are `z`, `variable`, `coverage` and `change`."""
        return self._plot("plot_transition_regions", ax, **options)

    def plot_contours(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Contours of the density over the state and the next value, with the line of no change (Quah, 1997).

        The options are those of `plot_regions`.
        """
        return self._plot("plot_transition_contours", ax, **options)

    def plot_band(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The density at one state, by default the median one, in its confidence band. Options are `inference`'s."""
        return self._plot("plot_band", ax, z, **options)

    def plot_mean(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The conditional mean in its band. The options are `variable`, `coverage`, `band` and `bandwidth`."""
        return self._plot("plot_mean", ax, z, **options)

    def plot_variance(self, ax: "Axes | None" = None, z: ArrayLike | None = None, **options: Any) -> "Axes":
        """The conditional variance in its confidence band, with the options of `plot_mean`."""
        return self._plot("plot_conditional_variance", ax, z, **options)

    def plot_criterion(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The cross-validation surface around the bandwidths. The options are `variable`, `selector` and `points`."""
        return self._plot("plot_criterion", ax, **options)

    @property
    def _series(self) -> Floats | None:
        """The values in the order of time; None for pairs that are no series."""
        return None

    @cached_property
    def _localiser(self) -> "Localiser":
        from tsdensity.kde.inference.local import Localiser

        return Localiser(self.estimator.transitions, self._bounds, serial=self._series is not None)

    def _sample(self, request: Request) -> "Localiser":
        if request.bandwidth is None:
            return self._localiser
        is_whole = isinstance(request.bandwidth, Bandwidth)
        given = request.bandwidth if is_whole else Bandwidth(1, request.bandwidth)
        if given.varies or isinstance(given.a, tuple):
            raise InputError("An interval's bandwidth is a number, one for each variable, or a plain Bandwidth.")
        b = given.per_variable(len(self.variables))[0][self.transitions.continuous]
        return replace(self._localiser, a=given.a if is_whole else None, b=b)

    @cached_property
    def _dependence_warning(self) -> str | None:
        return None if self._series is None else doubt_about(self._series)

    def _warn_of_dependence(self) -> None:
        if self._dependence_warning:
            warn(self._dependence_warning, DependenceWarning)

    def _proper(self, states: Floats, seen: Ints | None = None) -> Distribution:
        return self.estimator.proper(states, self._bounds, seen)

    def _states(self, z: ArrayLike) -> Floats:
        """`z` with a last axis that runs over the variables."""
        return read_states(z, self.variables, self.transitions.categories)

    def _evaluate(
        self, measure: Callable[[Continuous, Floats, Floats], Floats], points: Floats, z: ArrayLike, cause: str = ""
    ) -> Any:
        states, points, rows, columns = _tabulate(points, self._states(z))
        table, causes = np.empty((len(states), points.shape[1])), set()
        for part in chunks(len(states) if table.size else 0, self.nobs, 0 if self._pointwise else 4 * BLOCK_CELLS):
            mixture, mass, empty = (
                self._pointwise.estimate(states[part.start])
                if self._pointwise
                else self.estimator.estimate(states[part])
            )
            mixture.weights[empty, 0] = 1  # any stand-in will do where the mass is NaN
            table[part] = measure(self._bounds.confine(mixture), mass, points if len(points) == 1 else points[part])
            undefined = np.isnan(mass[:, 0])
            causes |= {EMPTY if is_empty else UNSOLVED for is_empty in empty[undefined]}
            if cause and np.isnan(table[part][~undefined]).any():
                causes.add(cause)
        for found in sorted(causes):
            warn_undefined(found)
        return table[rows, columns][()]

    def _summary(self, title: str, facts: dict[str, str]) -> Summary:
        selection, bandwidth = self.selection, self.bandwidth
        facts = facts | {"Method": self.estimator.method.title, "Kernel": self.estimator.kernel.name}
        if self._bounds != Bounds():
            facts["Bounds"] = f"{self._bounds.lower:g} to {self._bounds.upper:g}"
        facts |= {"Bandwidth rule": selection.rule, "Bandwidth a": f"{bandwidth.a:.7g}"}
        if selection.plugin is not None:
            verdict = "taken" if selection.plugin.a == bandwidth.a else "not taken: the data speak against it"
            facts["Plug-in a"] = f"{selection.plugin.a:.7g}, {verdict}"
        if selection.criterion is not None:
            facts["Criterion"] = f"{selection.criterion:.7g}"
            facts["Search"] = "converged" if selection.converged else "did not converge"
        b, c, shear = bandwidth.per_variable(len(self.variables))
        table = pd.DataFrame({"b": b, "c": c} | ({"shear": shear} if shear.any() else {}), list(self.variables))
        notes = [f"The bandwidth {name} ended at the lower bound of the search." for name in selection.at_bound]
        notes += [f"The data smooth {self.variables[j]} away: it has no influence." for j in selection.smoothed_away]
        notes += [f"The bandwidths are multiplied by {bandwidth.factor}."] * bool(bandwidth.factor)
        notes += [
            f"{name} has {len(levels.levels):,} {'un' * (not levels.ordered)}ordered levels, and its b is a weight λ."
            for name, levels in zip(self.variables, self.transitions.categories, strict=False)
            if levels is not None
        ]
        return Summary(title, facts, [table], notes)


def _quantile(shape: Continuous, mass: Floats, p: Floats) -> Floats:
    reached = p < mass
    return np.where(reached, shape.quantile(np.divide(p, mass, out=np.full(reached.shape, 0.5), where=reached)), np.nan)


def _tabulate(points: Floats, states: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """A table's states and points, and where in it each result lies.

    Arguments that span a grid share their kernel values; others are taken pair by pair.
    """
    shape = paired(points[..., None], states)[1].shape[:-1]
    size, count = int(np.prod(shape)), states.shape[-1]
    distinct_points, columns = np.unique(points, return_inverse=True)
    flat = states.reshape(-1, count)
    distinct, rows = np.unique(flat[:, 0], return_inverse=True) if count == 1 else np.unique(flat, False, True, axis=0)
    if len(distinct) * len(distinct_points) <= 16 * size:
        rows, columns = rows.reshape(states.shape[:-1]), columns.reshape(points.shape)
        return distinct.reshape(-1, count), distinct_points[None], rows, columns
    pairs = np.broadcast_to(states, (*shape, count)).reshape(-1, count), np.broadcast_to(points, shape).reshape(-1, 1)
    return *pairs, np.arange(size).reshape(shape), np.zeros(shape, dtype=int)
