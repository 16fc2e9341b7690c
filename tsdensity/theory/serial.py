"""The covariance of estimates at finite bandwidths, with the terms between transitions that Lemma 2 leaves out.

To first order an estimate's error is the mean of ψᵢ = [r(Yᵢ) K_b(z − Zᵢ) − θ K_c(z − Zᵢ)] / E K_c(z − Z), where r is
its `Influence` and θ makes the mean zero. So the covariance of two estimates is Σₖ (1 − |k|/n) Cov(ψₖ, ψ′₀) / n.

A persistent series visits a state often in one sample and seldom in the next, and a variance is inversely proportional
to the visits. So each is multiplied by 1 + v, where v is the squared coefficient of variation of the denominator.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from tsdensity._util.arrays import Floats, Ints, chunks, lag_products
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.transitions import Transitions, normal_scores
from tsdensity.theory.expansion import Expansion, Influence
from tsdensity.theory.processes.base import is_gaussian, transition_covariances, transition_means
from tsdensity.theory.truth import simulated, transitions_in

_NEAR_GAPS, _FAR_GAPS = 600, 100
"""Gaps up to the first are summed one by one. Beyond it this many stand for the rest, since their terms are smooth."""
_FORGOTTEN = 1e-7
_FACTOR = np.linspace(-6.5, 6.5, 209)
_FACTOR_MASSES = GAUSSIAN.pdf(_FACTOR) / GAUSSIAN.pdf(_FACTOR).sum()
"""The trapezoid rule for a standard normal variable. It is exact to 1e-6 if a is over 1/15 of the next value's s.d."""
_PATH = (200_000, 2_000_000)
_PATH_OVER_N = 50
"""A simulated path is this many times as long as a sample, within those limits. That gives a variance to about 2%."""
_WINDOWS, _SHORTEST_WINDOW, _FAINT = 8, 20, 0.05
"""Sums run over this many times the lag at which the path's autocorrelations have become faint."""


@dataclass(frozen=True, eq=False)
class Serial:
    """The theory at n transitions. It is exact for a Gaussian process and kernel, and else taken from a long path."""

    theory: Expansion
    n: float
    bandwidth: Bandwidth

    def covariance(self, y: Floats, states: Floats, diagonal: bool = False) -> Floats:
        """Between the estimates at pairs of a point and a state; or only their variances."""
        influence = self.theory.influence(y, states)
        if not (is_gaussian(self.theory.truth.process) and self.theory.kernel is GAUSSIAN):
            sums = self._simulated_sums(influence, states)
            sums = sums[0] * np.sqrt(1 + np.vecdot(sums[1], sums[1]))[:, None]
            return np.vecdot(sums, sums) if diagonal else sums @ sums.T
        (distinct, slots), result = np.unique(states, axis=0, return_inverse=True), np.empty((len(y),) * (2 - diagonal))
        groups = [np.flatnonzero(slots.ravel() == slot) for slot in range(len(distinct))]
        for first, second in combinations_with_replacement(range(len(distinct)), 2):
            if first == second or not diagonal:
                own, other = ((influence.take(groups[slot]), distinct[slot]) for slot in (first, second))
                block = self._gaussian_sums(own, other, diagonal)
                block = block + (block if first == second else self._gaussian_sums(other, own, diagonal)).T
                result[np.ix_(*[groups[first], groups[second]][diagonal:])] = block
                result[np.ix_(*[groups[second], groups[first]][diagonal:])] = block.T
        factors = np.array([1 + self._gaussian_variation(state) for state in distinct])[slots.ravel()]
        return result * (factors if diagonal else np.sqrt(np.outer(factors, factors)))

    @cached_property
    def _widths(self) -> tuple[Floats, Floats, Floats]:
        return self.bandwidth.per_variable(self.theory.truth.width)

    @cached_property
    def _gaps(self) -> tuple[Floats, Floats]:
        """The covariances between transitions at some gaps from 0, and each one's weight in the sum."""
        truth, count = self.theory.truth, math.ceil(self.n)
        far = np.geomspace(_NEAR_GAPS, max(count - 1, _NEAR_GAPS), _FAR_GAPS)
        gaps: Ints = np.unique(np.append(np.arange(_NEAR_GAPS), far).astype(int).clip(max=count - 1))
        table = transition_covariances(truth.process.autocovariances, truth.lags, gaps)  # type: ignore[attr-defined]
        scales = np.sqrt(np.diag(table[0]))
        kept = np.flatnonzero(np.abs(table / np.outer(scales, scales)).max(axis=(1, 2)) > _FORGOTTEN)[-1] + 1
        spans = (np.diff(gaps, prepend=0) + np.diff(gaps, append=gaps[-1] + 1)) / 2
        return table[:kept], (spans * (1 - gaps / self.n) / self.n)[:kept]

    @cached_property
    def _joint(self) -> Floats:
        """The covariance of two transitions together, at each gap."""
        table = self._gaps[0]
        own = np.broadcast_to(table[0], table.shape)
        return np.block([[own, table], [table.mT, own]])

    def _gaussian_variation(self, state: Floats) -> float:
        (table, weights), c = self._gaps, self._widths[1]
        products = self._tilted(self._joint, np.array([state, state]), np.array([c, c]))[0]
        return float(2 * weights @ (products / self._tilted(table[:1], state[None], c)[0] ** 2 - 1))

    def _tilted(self, covariances: Floats, states: Floats, widths: Floats) -> tuple[Floats, Floats, Floats]:
        """For some transitions that are jointly normal, each with a Gaussian kernel on its state.

        Returns the mean of the kernels' product, and under those weights the mean and covariance of the sheared values.
        `covariances` is (gaps, variables, variables), with each transition's Y and then its Z.
        """
        count, size = states.shape
        means = transition_means(self.theory.truth.process.mean, self.theory.truth.lags)  # type: ignore[attr-defined]
        values, rest = (
            np.kron(np.eye(count), np.append(1, -self._widths[2])),
            np.kron(np.eye(count), np.eye(size + 1)[1:]),
        )
        offsets, spread = (states - means[1:]).ravel(), rest @ covariances @ rest.T + np.diag(widths.ravel() ** 2)
        cross, precision = values @ covariances @ rest.T, np.linalg.inv(spread)
        mass = np.exp(-(offsets @ precision @ offsets + np.linalg.slogdet(2 * np.pi * spread)[1]) / 2)
        centres = means[0] + (states - means[1:]) @ self._widths[2] + cross @ precision @ offsets
        return mass, centres, values @ covariances @ values.T - cross @ precision @ cross.mT

    def _gaussian_sums(
        self, later: tuple[Influence, Floats], earlier: tuple[Influence, Floats], diagonal: bool
    ) -> Floats:
        """Σₖ over the gaps from 0, of which the first counts half, of the weighted E ψₖ ψ′₀."""
        (table, weights), (b, c, _), a = self._gaps, self._widths, self.bandwidth.a
        joint, states = self._joint, np.array([later[1], earlier[1]])
        ratios, denominators = [], []
        for influence, state in (later, earlier):
            mass, centre, variance = self._tilted(table[:1], state[None], b)
            denominators.append(self._tilted(table[:1], state[None], c)[0].item())
            ratios.append(influence.of(centre[0], GAUSSIAN, np.sqrt(variance.item() + a**2)) * mass / denominators[-1])
        total: Floats | float = 0.0
        for part in chunks(len(table), len(_FACTOR) * max(map(len, ratios))):
            for numerators in ((True, True), (True, False), (False, True), (False, False)):
                mass, centres, spread = self._tilted(joint[part], states, np.where(np.c_[numerators,], b, c))
                # The two values are independent given a common factor.
                variances = np.maximum(spread.diagonal(axis1=1, axis2=2), 1e-300).T
                correlation = (spread[:, 0, 1] / np.sqrt(variances.prod(axis=0))).clip(-1, 1)
                loadings = np.sqrt(np.abs(correlation) * variances) * [np.sign(correlation), 0 * correlation + 1]
                rests = np.sqrt((1 - np.abs(correlation)) * variances + a**2)
                first, second = (
                    each[0]
                    .of((centre[:, None] + loading[:, None] * _FACTOR)[None], GAUSSIAN, rest[:, None])
                    .reshape(len(ratio), -1)
                    if is_numerator
                    else -ratio
                    for each, is_numerator, centre, loading, rest, ratio in zip(
                        (later, earlier), numerators, centres.T, loadings, rests, ratios, strict=True
                    )
                )
                masses = np.outer(weights[part] * mass, _FACTOR_MASSES).ravel()
                first, second = first * masses, np.broadcast_to(second, (len(second), len(masses)))
                total = total + (np.vecdot(first, second) if diagonal else first @ second.T)
        return np.asarray(total) / np.prod(denominators)

    @cached_property
    def _path(self) -> tuple[Transitions, int]:
        """Transitions, and the length of the stretches that are summed."""
        truth = self.theory.truth
        pairs = transitions_in(simulated(truth.process, int(np.clip(_PATH_OVER_N * self.n, *_PATH)), 2), truth.lags)
        scores, memory = normal_scores(pairs.y[: _PATH[0]]), 0
        for series in (scores, scores**2 - np.mean(scores**2)):
            products = lag_products(series)
            memory = max(memory, int(np.argmax(np.abs(products) < _FAINT * products[0])))
        return pairs, int(min(max(_WINDOWS * memory, _SHORTEST_WINDOW), self.n, len(pairs) / _PATH_OVER_N))

    def _simulated_sums(self, influence: Influence, states: Floats) -> Floats:
        """Sums of ψ, and of the denominator's relative error, over half-overlapping stretches: (2, points, stretches).

        They are scaled so that their products are covariances.
        """
        (pairs, length), (b, c, shear), kernel = self._path, self._widths, self.theory.kernel
        halves = np.minimum(np.arange(len(pairs)) * 2 // max(length, 2), 2 * len(pairs) // max(length, 2) - 1)
        sums = np.empty((2, len(states), halves[-1] + 1))
        for state in np.unique(states, axis=0):
            near = np.flatnonzero((np.abs(pairs.z - state) < min(kernel.reach, 5) * np.maximum(b, c)).all(axis=1))
            top, bottom = ((kernel.pdf((state - pairs.z[near]) / each) / each).prod(axis=1) for each in (b, c))
            values, total = pairs.y[near] + (state - pairs.z[near]) @ shear, bottom.sum() or np.nan
            for point in np.flatnonzero((states == state).all(axis=1)):
                terms = influence.take([point]).of(values, kernel, self.bandwidth.a)[0] * top
                sums[0, point] = np.bincount(halves[near], terms - bottom * terms.sum() / total, sums.shape[2]) / total
                sums[1, point] = np.bincount(halves[near], bottom, sums.shape[2]) / total - np.bincount(halves) / len(
                    pairs
                )
        return (sums[..., 1:] + sums[..., :-1]) * np.sqrt(len(pairs) / (2 * self.n))
