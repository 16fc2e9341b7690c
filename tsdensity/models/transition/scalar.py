"""The Markov chain of one series' kernel estimate."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice, pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints, in_blocks
from tsdensity._util.checks import MAX_HORIZON, check_count, check_numbers, plainly_named
from tsdensity._util.errors import InputError
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.spline import spline_of_draws
from tsdensity.kde.propagation import Atoms, Propagator
from tsdensity.models.base import FORECAST_SEED
from tsdensity.models.transition.dynamics import LONG_RUN, PATHS, Dynamics, step_index
from tsdensity.series.values import as_values

_MOST_CLASSES, _STATES_A_CLASS = 1_000, 100
_KERNEL_TRANSITIONS = 10
"""In a transition matrix, the kernel estimate of a row counts as this many transitions."""


@plainly_named
class ScalarDynamics(Dynamics):
    """The first step is the estimator's own. Later ones follow its `Chain`, by quadrature for one lag."""

    @abstractmethod
    def _proper(self, states: Floats, seen: Ints | None = None) -> Distribution: ...

    @property
    def _name(self) -> Hashable:
        return None

    @property
    def _forecast_paths(self) -> int:
        # Balanced weights on several variables cost a pass over the sample for each path and step.
        return PATHS // 10 if self._chain.estimator.method.balanced and len(self.variables) > 1 else PATHS

    @property
    def _has_one_number(self) -> bool:
        return len(self.variables) == 1 and self._chain.lags == (1,)

    @cached_property
    def _propagator(self) -> Propagator:
        if not self._has_one_number:
            raise InputError(
                f"That needs a state of the latest value alone, but this one is {list(self.variables)}. Fit with "
                "lags=1 and no regressors, or use given and simulate."
            )
        return Propagator(self._chain)

    def _first_step(self, state: Floats, paths: int, rng: np.random.Generator) -> Floats:
        return self._proper(state[None]).sample(paths, rng).T

    def _smoothed(self, draws: Floats) -> Distribution:
        return spline_of_draws(draws, *self._chain.bounds)

    def _later(self, start: Floats, steps: range, first: Distribution | None = None) -> Iterator[Distribution]:
        """The distributions of some steps after the `first`, one or a few at a time."""
        if self._has_one_number:
            laws = self._propagator.laws(Atoms.of(first or self._proper(start[None])))
            return islice(laws, steps.start - 2, steps.stop - 2)
        paths = self._paths(start, steps.stop - 1, self._forecast_paths, np.random.default_rng(FORECAST_SEED))
        return map(self._smoothed, in_blocks(values[:, 0] for values in islice(paths, steps.start - 1, None)))

    def _ahead(self, start: Floats, horizon: int, is_present: bool) -> Predictive:
        first = self._proper(self._state_of(start)[None])
        later = self._later(start, range(2, horizon + 1), first) if horizon > 1 else ()
        return Predictive(stack([first, *later]), step_index(horizon), self._name)

    def stationary(self) -> Predictive:
        """The chain's long-run distribution, as one row.

        Raises:
            InputError: The chain is sheared and a unit root is not rejected, so it has no such law.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.6, 0.8).simulate(20_000, rng=0))
            >>> fit.stationary().std().round(1).item()
            1.0
        """
        self._check_stationary()
        law = self._propagator.stationary() if self._has_one_number else self._smoothed(self._long_run_draws())
        return Predictive(law, LONG_RUN, self._name)

    def evolve(self, distribution: Any, steps: int = 1) -> Predictive:
        """What a distribution of states becomes after each of the next `steps` steps.

        It is a `Predictive` of one row, a scipy distribution, or some values, such as a panel's latest ones.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(20_000, rng=0))
            >>> fit.evolve([0.8, 1.6], 2).mean().round(1).tolist()
            [0.6, 0.3]
        """
        laws = self._propagator.laws(_as_atoms(distribution))
        check_count("steps", steps, MAX_HORIZON)
        return Predictive(stack(list(islice(laws, steps))), step_index(steps), self._name)

    def transition_matrix(self, edges: ArrayLike = 5) -> pd.DataFrame:
        """The probability of a step from each class of values (rows) to each (columns). A row adds up to 1.

        A row holds the past transitions from its class, and the kernel estimate as ten more. So it is smooth where
        they are few, and where they are many no tied value is smeared across a limit.

        Args:
            edges: The ascending limits of the classes, or a number of classes that hold equally many past states. If
                past values lie beyond the first or the last limit, they get a class of their own. Otherwise the
                outermost class takes whatever passes it.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(20_000, rng=0))
            >>> fit.transition_matrix([0]).round(1).to_numpy().tolist()
            [[0.7, 0.3], [0.3, 0.7]]
        """
        propagator, pairs = self._propagator, self._chain.estimator.transitions
        past = np.sort(pairs.z[:, 0])
        limits = _limits(edges, past, pairs.y)
        stops, count = np.r_[0, np.searchsorted(past, limits[1:-1], side="right"), len(past)], len(limits) - 1
        before, after = (np.searchsorted(limits[1:-1], values) for values in (pairs.z[:, 0], pairs.y))
        rows = np.bincount(before * count + after, minlength=count**2).reshape(count, count).astype(float)
        for row, (first, stop), ends in zip(rows, pairwise(stops), pairwise(limits), strict=True):
            # A class that no past state lies in is represented by its middle.
            states = past[first:stop] if first < stop else np.array([np.mean(ends, where=np.isfinite(ends))])
            states = np.quantile(states, (np.arange(_STATES_A_CLASS) + 0.5) / _STATES_A_CLASS, method="inverted_cdf")
            below = propagator.cdf(limits[1:-1], states).mean(axis=0) if count > 1 else []
            row += _KERNEL_TRANSITIONS * np.diff(below, prepend=0, append=1).clip(0)
            row /= row.sum()
        classes = pd.IntervalIndex.from_breaks(limits)
        return pd.DataFrame(rows, classes.rename("from"), classes.rename("to"))


def _as_atoms(distribution: Any) -> Atoms:
    if hasattr(distribution, "cdf") and not isinstance(distribution, Predictive):
        distribution = Predictive.from_scipy(distribution)
    if isinstance(distribution, Predictive):
        if len(distribution) != 1:
            raise InputError(f"The distribution must have one row, not {len(distribution):,}. Select one with iloc.")
        return Atoms.of(distribution.distribution)
    values = as_values([distribution] if np.isscalar(distribution) else distribution, "The distribution")
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError("The distribution has no values. Give some, a scipy distribution or a Predictive.")
    return Atoms(values, np.ones(len(values))).gathered()


def _limits(edges: ArrayLike, past: Floats, following: Floats) -> Floats:
    if isinstance(edges, Integral):
        count = check_count("The number of classes", edges, _MOST_CLASSES, least=2)
        inner = np.quantile(past, np.arange(1, count) / count)
        # The limits are labels too, so they keep only the digits that tell them apart.
        least = np.diff(np.unique([past[0], *inner, past[-1]])).min(initial=np.ptp(past) or 1.0)
        return np.unique([-np.inf, *inner.round(2 - int(np.floor(np.log10(least)))), np.inf])
    limits = np.atleast_1d(check_numbers("edges", edges))
    if (
        limits.ndim > 1
        or not 0 < len(limits) <= _MOST_CLASSES
        or np.isnan(limits).any()
        or (limits[1:] <= limits[:-1]).any()
    ):
        raise InputError(f"edges must be a number of classes, or at most {_MOST_CLASSES:,} limits in ascending order.")
    below, above = min(past[0], following.min()) < limits[0], max(past[-1], following.max()) > limits[-1]
    below |= np.sum(past == limits[0]) > 1  # A class holds its upper limit, and not its lower one.
    return np.concatenate([[-np.inf] * int(below), limits, [np.inf] * int(above)])
