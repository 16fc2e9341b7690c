"""Confidence intervals for a kernel estimate, as users ask for them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError, warn
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.estimator import Estimator
from tsdensity.kde.inference import intervals
from tsdensity.kde.inference.local import Localiser
from tsdensity.kde.inference.memory import DependenceWarning, doubt_about
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.models.states import state_labels


class Inference(ABC):
    """The part of `ConditionalDensity` that says how sure its estimates are."""

    @property
    @abstractmethod
    def estimator(self) -> Estimator: ...

    @property
    @abstractmethod
    def variables(self) -> tuple[Hashable, ...]: ...

    @property
    @abstractmethod
    def _bounds(self) -> Bounds: ...

    @property
    def _series(self) -> Floats | None:
        """The values in the order of time; None for pairs that are no series."""
        return None

    @cached_property
    def _localiser(self) -> Localiser:
        return Localiser(self.estimator.transitions, self._bounds, serial=self._series is not None)

    @cached_property
    def _doubt(self) -> str | None:
        return None if self._series is None else doubt_about(self._series)

    def _warn_of_dependence(self) -> None:
        if self._doubt:
            warn(self._doubt, DependenceWarning)

    @abstractmethod
    def _states(self, z: ArrayLike) -> Floats: ...

    @abstractmethod
    def pdf(self, y: ArrayLike, z: ArrayLike) -> Any: ...

    @abstractmethod
    def cdf(self, y: ArrayLike, z: ArrayLike) -> Any: ...

    @abstractmethod
    def quantile(self, p: ArrayLike, z: ArrayLike) -> Any: ...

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
    ) -> pd.DataFrame:
        """f̂(y|z) with its estimated bias and a confidence interval for f(y|z), a row for each pair of y and z.

        `density − bias` is a local quadratic regression of a fourth-order kernel, and `std_error` is that corrected
        estimate's own. It takes its bandwidths from the data around each state, whatever the fit's are. The interval
        leans upwards where few values are near, as Wilson's for a proportion does. A `DependenceWarning` says if the
        series looks non-stationary or has long memory.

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

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.datasets.load("sunspots"))
            >>> list(fit.inference([40, 60], 50).columns)
            ['density', 'bias', 'std_error', 'lower', 'upper']
        """
        request = Request(coverage, interval, band, draws, block, rng)
        return self._inference("density", "y", y, z, self.pdf, request)

    def cdf_inference(self, y: ArrayLike, z: ArrayLike, coverage: float = 0.95, **options: Any) -> pd.DataFrame:
        """`inference` for the distribution function, with the same options. The first column is `cdf`."""
        return self._inference("cdf", "y", y, z, self.cdf, Request(coverage, **options))

    def quantile_inference(self, p: ArrayLike, z: ArrayLike, coverage: float = 0.95, **options: Any) -> pd.DataFrame:
        """`inference` for quantiles, with the same options. A limit is infinite where the data cannot set one."""
        request = Request(coverage, **options)
        return self._inference("quantile", "p", p, z, self.quantile, request)

    def _inference(
        self, name: str, argument: str, at: ArrayLike, z: ArrayLike, measure: Any, request: Request
    ) -> pd.DataFrame:
        points = check_numbers(argument, at)
        if not np.isfinite(points).all():
            raise InputError(f"{argument} holds a missing or infinite value. Give finite numbers.")
        estimate, count = np.asarray(measure(points, z)), len(self.variables)
        points = np.broadcast_to(points, estimate.shape).ravel()
        states = np.broadcast_to(self._states(z), (*estimate.shape, count)).reshape(-1, count)
        if request.interval != "plain":
            table = intervals.INTERVALS_FOR[name](self._localiser, points, states, estimate.ravel(), request)
        elif name == "density":
            table = intervals.plain_intervals(self.estimator, self._bounds, points, states, estimate.ravel(), request)
        else:
            raise InputError("The plain interval is Theorem 3's, for the density only. Use interval='corrected'.")
        self._warn_of_dependence()
        labels = state_labels(states, self.estimator.transitions.categories)
        index = pd.MultiIndex.from_arrays([points, *labels], names=[argument, *self.variables])
        return pd.DataFrame(np.vstack([estimate.ravel(), table]).T, index, [name, *intervals.COLUMNS])
