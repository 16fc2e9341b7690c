"""The conditional mean and variance functions of a kernel fit, as users ask for them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.errors import InputError
from tsdensity.kde.inference.moments import mean_intervals, variance_intervals
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.models.inference import Inference
from tsdensity.models.states import state_index

_GRID, _RANGE = 41, (0.025, 0.975)


class Moments(Inference):
    """The part of `ConditionalDensity` that estimates E(Y|z) and Var(Y|z)."""

    def conditional_mean(
        self, z: ArrayLike | None = None, coverage: float = 0.95, *, band: bool = False, rng: Seed = 0
    ) -> pd.DataFrame:
        """E(Y|z) by local quadratic regression (Fan and Gijbels, 1996), with a confidence interval at each state.

        Like `inference`, it chooses its own bandwidths at each state.

        Args:
            z: States. With one variable, the default is a grid over the middle 95% of the past states.
            coverage: The confidence level, as a fraction.
            band: Cover all the given states at once.
            rng: Seeds the band's critical value.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(20_000, rng=0))
            >>> fit.conditional_mean([-1, 1])["mean"].round(1).tolist()
            [-0.5, 0.5]
        """
        return self._moment("mean", mean_intervals, z, Request(coverage, band=band, rng=rng))

    def conditional_variance(
        self, z: ArrayLike | None = None, coverage: float = 0.95, *, band: bool = False, rng: Seed = 0
    ) -> pd.DataFrame:
        """Var(Y|z), by the same regression of squared residuals (Fan and Yao, 1998), with `conditional_mean`'s options.

        The variance of `given(z)` is larger: it holds the kernel's own a², and the mean's movement within the window.

        Examples:
            >>> import tsdensity as tsd
            >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.9).simulate(20_000, rng=0))
            >>> round(fit.conditional_variance(0)["variance"].item(), 1)
            1.0
        """
        return self._moment("variance", variance_intervals, z, Request(coverage, band=band, rng=rng))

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
        return pd.DataFrame(build(self._localiser, states, request).T, index, [name, "std_error", "lower", "upper"])
