"""The estimator f̂(y|z) as users call it, at any points."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import BLOCK_CELLS, Floats, Ints, chunks
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError, SparseStateWarning, UndefinedEstimateWarning, warn
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds, BoundsLike
from tsdensity.distributions.distribution import Continuous
from tsdensity.distributions.kernels import get_kernel
from tsdensity.distributions.partitioned import Deferred
from tsdensity.distributions.predictive import Predictive
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.selectors import resolve
from tsdensity.kde.selectors.auto import AutoBandwidth
from tsdensity.kde.selectors.base import Problem, Selection
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import get_method
from tsdensity.models.moments import Moments
from tsdensity.models.pictured import Pictured
from tsdensity.models.saveable import Saveable
from tsdensity.models.states import read_states, state_index

_EMPTY = "no past state lies in the kernel's window (an empty window). Use a larger bandwidth or the Gaussian kernel"
_UNSOLVED = "the state lies outside the hull of its neighbours, so the weighted problem has no solution. Use `given`"
_ABOVE_MASS = "the level is above the estimate's total mass, which is not 1 when b ≠ c (the Roussas case). Use `given`"


class Specification(Protocol):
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


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalDensity(Moments, Pictured):
    """A fitted kernel estimate of f(y|z).

    `pdf`, `cdf` and `quantile` broadcast as numpy does. With several conditioning variables, the last axis of `z`
    runs over them: the lags in the model's order, then the exogenous columns. A categorical variable is given by its
    labels.

    Attributes:
        model: The specification.
        selection: The bandwidth, the rule that chose it and how the search ended.
    """

    model: Specification
    selection: Selection

    @property
    @abstractmethod
    def transitions(self) -> Transitions:
        """The pairs that are smoothed."""

    @property
    @abstractmethod
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the conditioning variables."""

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

    def pdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """f̂(y|z). It can be negative under local linear weights, and its mass is 1 only if b = c."""
        return self._evaluate(lambda shape, mass, y: mass * shape.pdf(y), check_numbers("y", y), z)

    def cdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The integral of `pdf` up to y."""
        return self._evaluate(lambda shape, mass, y: mass * shape.cdf(y), check_numbers("y", y), z)

    def quantile(self, p: ArrayLike, z: ArrayLike) -> Any:
        """The first y at which `cdf` reaches p."""
        return self._evaluate(_quantile, check_probability("The level", p), z, _ABOVE_MASS)

    def given(self, z: ArrayLike) -> Predictive:
        """The proper distribution of the next value for each state."""
        states = self._states(z).reshape(-1, len(self.variables))
        if isinstance(z, pd.DataFrame) or (isinstance(z, pd.Series) and len(z) == len(states)):
            index = z.index
        else:
            index = state_index(states, self.variables, self.transitions.categories)
        self._warn_if_sparse(states, np.full(len(states), self.nobs))
        return Predictive(Deferred(self._proper, states, self.nobs), index)

    def criterion(self, bandwidths: Sequence[Bandwidth], selector: CrossValidation | None = None) -> Floats:
        """A cross-validation criterion at each of some bandwidths; by default the model's own, else least squares."""
        own, estimator = resolve(self.model.bandwidth), self.estimator
        if selector is None and self.selection.plugin is not None and self.selection.criterion is not None:
            selector = AutoBandwidth.validation
        selector = selector or (own if isinstance(own, CrossValidation) else CrossValidation())
        pairs = self.transitions.unordered() if self._series is None else self.transitions
        return selector.evaluate(Problem.of(pairs, estimator.kernel, estimator.method, estimator.slopes), bandwidths)

    def _proper(self, states: Floats, seen: Ints | None = None) -> Continuous:
        return self._bounds.confine(self.estimator.proper(states, seen))

    def _warn_if_sparse(self, states: Floats, seen: Ints) -> None:
        sparse = self.estimator.sparse(states, seen) if len(states) else np.zeros(0, dtype=bool)
        if sparse.any():
            first = ", ".join(f"{value:g}" for value in states[sparse][0])
            others = f" (and {sparse.sum() - 1:,} more)" if sparse.sum() > 1 else ""
            warn(
                f"No past state is near the state {first}{others}: the kernel's window is empty. "
                "The forecast uses the nearest transitions instead.",
                SparseStateWarning,
            )

    def _states(self, z: ArrayLike) -> Floats:
        """`z` with a last axis that runs over the variables."""
        return read_states(z, self.variables, self.transitions.categories)

    def _evaluate(
        self, measure: Callable[[Continuous, Floats, Floats], Floats], points: Floats, z: ArrayLike, cause: str = ""
    ) -> Any:
        states, points, rows, columns = _tabulate(points, self._states(z))
        table, causes = np.empty((len(states), points.shape[1])), set()
        for part in chunks(len(states) if table.size else 0, self.nobs, 4 * BLOCK_CELLS):
            mixture, mass, empty = self.estimator.estimate(states[part])
            mixture.weights[empty, 0] = 1  # any stand-in will do where the mass is NaN
            table[part] = measure(self._bounds.confine(mixture), mass, points if len(points) == 1 else points[part])
            undefined = np.isnan(mass[:, 0])
            causes |= {_EMPTY if is_empty else _UNSOLVED for is_empty in empty[undefined]}
            if cause and np.isnan(table[part][~undefined]).any():
                causes.add(cause)
        for found in sorted(causes):
            warn(f"Some results are NaN because {found}.", UndefinedEstimateWarning)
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
    try:
        shape = np.broadcast_shapes(points.shape, states.shape[:-1])
    except ValueError:
        raise InputError(
            f"The shapes {points.shape} and {states.shape[:-1]} of the points and states differ."
        ) from None
    size, count = int(np.prod(shape)), states.shape[-1]
    distinct_points, columns = np.unique(points, return_inverse=True)
    flat = states.reshape(-1, count)
    distinct, rows = np.unique(flat[:, 0], return_inverse=True) if count == 1 else np.unique(flat, False, True, axis=0)
    if len(distinct) * len(distinct_points) <= 16 * size:
        rows, columns = rows.reshape(states.shape[:-1]), columns.reshape(points.shape)
        return distinct.reshape(-1, count), distinct_points[None], rows, columns
    pairs = np.broadcast_to(states, (*shape, count)).reshape(-1, count), np.broadcast_to(points, shape).reshape(-1, 1)
    return *pairs, np.arange(size).reshape(shape), np.zeros(shape, dtype=int)


@dataclass(frozen=True, eq=False, repr=False)
class PairsFit(ConditionalDensity, Saveable):
    """The estimator on pairs (Y, Z) that are not lags of one series."""

    pairs: Transitions
    names: tuple[Hashable, ...]

    @property
    def transitions(self) -> Transitions:
        return self.pairs

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return self.names

    def summary(self) -> Summary:
        """The sample, the bandwidths and the rule that chose them."""
        return self._summary("Kernel conditional density", {"Pairs (n)": str(self.nobs)})

    def __repr__(self) -> str:
        return f"<PairsFit on {self.nobs:,} pairs>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
