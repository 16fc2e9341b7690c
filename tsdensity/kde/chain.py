"""The Markov chain that a kernel estimate defines, for one series or a vector."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.borrowing import estimation_variance, extrapolation_error
from tsdensity.kde.estimator import Estimator

_UNIT_ROOT_T = 3.43
"""Dickey and Fuller's critical value at 1%, with an intercept."""
_LARGEST_COMPANION = 400
"""The roots of a larger companion matrix would take seconds."""


@dataclass(frozen=True, eq=False)
class Chain:
    """X′ = β·z + m + T (eᵢ + aε), where transition i is drawn with the estimator's weights at z and ε from the kernel.

    m + eᵢ = Yᵢ − β·Zᵢ, so each transition is moved to the state, along the shear or else the least-squares line. T
    shrinks eᵢ + aε back to the covariance of eᵢ (Silverman, 1986, section 6.4.1). Without the two, every step would
    add the variance of both kernels, and pull the mean towards the middle.

    Attributes:
        estimators: One for each column. They differ in their values, their a and their shear.
        lags: Those of the state's first variables. Each lag has all the columns.
        lead: The number of overlapping transitions that share a step of the series.
        widening: The factor on b. Where the line explains all, a wider window has less noise and no more bias.
    """

    estimators: tuple[Estimator, ...]
    bounds: Bounds
    lags: tuple[int, ...]
    lead: int = 1
    widening: float = 1.0

    @cached_property
    def estimator(self) -> Estimator:
        """The estimator whose weights pick the transitions."""
        first = self.estimators[0]
        return (
            first
            if self.widening == 1
            else replace(first, bandwidth=Bandwidth(first.bandwidth.a, self.widening * first.widths))
        )

    @property
    def is_sheared(self) -> bool:
        return any(each.slopes.any() for each in self.estimators)

    @cached_property
    def slopes(self) -> Floats:
        """β, as (state variables, columns)."""
        return np.column_stack(
            [each.slopes if self.is_sheared else each.transitions.robust_slopes() for each in self.estimators]
        )

    @cached_property
    def _values(self) -> Floats:
        return np.column_stack([each.transitions.y for each in self.estimators])

    @cached_property
    def _residuals(self) -> Floats:
        return self._values - self.estimator.transitions.z @ self.slopes

    @cached_property
    def noise(self) -> Floats:
        """T diag(a), which turns draws from the kernel into noise."""
        a = np.array([each.bandwidth.a for each in self.estimators])
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(self._residuals.T, ddof=0)) / np.outer(a, a))
        # Values that the line predicts exactly still need a density.
        variances = np.maximum(variances, 1e-12)
        return a[:, None] * (directions * np.sqrt(variances / (variances + 1))) @ directions.T

    @cached_property
    def centres(self) -> Floats:
        """m + T eᵢ, as (transitions, columns)."""
        mean, a = self._residuals.mean(axis=0), np.array([each.bandwidth.a for each in self.estimators])
        return mean + (self._residuals - mean) / a @ self.noise.T

    @cached_property
    def _largest_root(self) -> tuple[float, float]:
        """The modulus of the line's largest autoregressive root, and its standard error."""
        (count, columns), lags = self._values.shape, np.array(self.lags)
        places = ((lags[:, None] - 1) * columns + np.arange(columns)).ravel()
        slopes, states = self.slopes[: len(places)], self.estimator.transitions.z[:, : len(places)]
        if lags.max() * columns > _LARGEST_COMPANION:
            # The sum of the slopes is 1 at a unit root too.
            slopes, places = slopes.reshape(len(lags), columns, columns).sum(axis=0), np.arange(columns)
        companion = np.eye(places.max() + 1, k=columns)
        companion[places, :columns] = slopes
        roots, directions = np.linalg.eig(companion)
        root, direction = float(np.abs(roots).max()), directions[:, np.abs(roots).argmax()]
        # The root is the slope of one combination of the state. If lags are skipped, the sample does not show that one.
        share = abs(1 - root**2)
        if lags.max() == len(lags) and (signal := np.var(states @ direction[places])):
            share = np.var(self._residuals @ direction[:columns]) / signal
        return root, float(np.sqrt(share * self.lead / count))

    @property
    def persistence(self) -> float:
        """The factor by which the line shrinks a departure from the mean in one step, at the slowest."""
        return self._largest_root[0]

    @property
    def reverts(self) -> bool:
        """Whether the line clearly pulls back to a mean, so that a unit root is rejected."""
        root, error = self._largest_root
        return root + _UNIT_ROOT_T * error < 1

    @cached_property
    def _range(self) -> tuple[Floats, Floats]:
        past, columns = self.estimator.transitions.z, self._values.shape[1]
        lowest, highest = past.min(axis=0), past.max(axis=0)
        own = slice(len(self.lags) * columns)
        lowest[own] = np.minimum(lowest[own], np.tile(self._values.min(axis=0), len(self.lags)))
        highest[own] = np.maximum(highest[own], np.tile(self._values.max(axis=0), len(self.lags)))
        return lowest, highest

    def within_reach(self, states: Floats) -> Floats:
        """Without a shear, the line is followed beyond the range of the data only if it leads back."""
        return states if self.is_sheared or self.reverts else states.clip(*self._range)

    def _draw(self, states: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The centres of the drawn kernels, and their noise."""
        uniforms = rng.random((len(states), len(self.estimators)))
        picks = self.estimator.draw(states, rng)
        states = np.where(np.isnan(states), self.estimator.transitions.z[picks], states)
        return states @ self.slopes + self.centres[picks], self.estimator.kernel.positive.quantile(
            uniforms
        ) @ self.noise.T

    def step(self, states: Floats, rng: np.random.Generator) -> Floats:
        """The next values (paths, columns) from the states (paths, variables)."""
        centres, noise = self._draw(self.within_reach(states), rng)
        return self.bounds.fold(centres.clip(*self.bounds) + noise)

    def first_step(self, state: Floats, paths: int, rng: np.random.Generator) -> Floats:
        """From one state, however far out. As in `Estimator.proper`, the draws spread out where the window borrows."""
        centres, noise = self._draw(np.tile(state, (paths, 1)), rng)
        (weights,), (borrowed,) = self.estimator.window(state[None])
        if borrowed:
            past = self.estimator.transitions
            mean = weights @ (np.where(np.isnan(state), past.z, state) @ self.slopes + self.centres)
            spread = np.sqrt(1 + borrowed * estimation_variance(past, state))
            centres, noise = mean + spread * (centres - mean), spread * noise
            if not self.is_sheared:
                centres += rng.standard_normal((paths, 1)) * extrapolation_error(past, state, self.slopes)
        return self.bounds.fold(centres.clip(*self.bounds) + noise)
