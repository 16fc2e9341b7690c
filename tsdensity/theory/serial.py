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
from tsdensity.theory.targets import QuantileExpansion, ShortfallExpansion
from tsdensity.theory.truth import simulated, transitions_in

_NEAR_GAPS, _FAR_GAPS = 600, 100
"""Gaps up to the first are summed one by one. Beyond it this many stand for the rest, since their terms are smooth."""
_NEGLIGIBLE_CORRELATION = 1e-7
_FACTOR = np.linspace(-6.5, 6.5, 209)
_FACTOR_MASSES = GAUSSIAN.pdf(_FACTOR) / GAUSSIAN.pdf(_FACTOR).sum()
"""The trapezoid rule for a standard normal variable. It is exact to 1e-6 if a is over 1/15 of the next value's s.d."""
_NEWTON_STEPS, _REACH = 4, 5.0
"""The latter is in bandwidths. A transition farther away has under 4e-6 of the greatest weight."""
_PATH = (200_000, 2_000_000)
_PATH_OVER_N = 50
"""A simulated path is this many times as long as a sample, within those limits. That gives a variance to about 2%."""
_WINDOWS, _SHORTEST_WINDOW, _SMALL_CORRELATION = 8, 20, 0.05
"""Sums run over this many times the lag at which the path's autocorrelations have become small."""


@dataclass(frozen=True, eq=False)
class Serial:
    """The theory at n transitions. It is exact for a Gaussian process and kernel, and else taken from a long path."""

    theory: Expansion
    n: float
    bandwidth: Bandwidth

    def covariance(self, y: Floats, states: Floats, diagonal: bool = False) -> Floats:
        """Between the estimates at pairs of a point and a state; or only their variances."""
        influence = self._influence(y, states)
        if not self._is_exact:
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

    @property
    def _is_exact(self) -> bool:
        return is_gaussian(self.theory.truth.process) and self.theory.kernel is GAUSSIAN

    def _influence(self, y: Floats, states: Floats) -> Influence:
        """A quantile is estimated where the smoothed distribution has it, which Newton's method finds."""
        influence = self.theory.influence(y, states)
        if isinstance(self.theory, QuantileExpansion | ShortfallExpansion):
            places, ones = influence.places, np.ones(len(y))
            for _ in range(_NEWTON_STEPS):
                below, density = (self._means(Influence(kind, places, ones), states) for kind in ("cdf", "density"))
                places = places - (below - y) / np.where(density > 0, density, np.nan)
            influence = influence._replace(places=places)
            return influence._replace(factors=-1 / density) if influence.kind == "cdf" else influence
        return influence

    def _means(self, influence: Influence, states: Floats) -> Floats:
        """θ at each point."""
        (b, c, _), means = self._widths, np.empty(len(states))
        for state in np.unique(states, axis=0):
            own = np.flatnonzero((states == state).all(axis=1))
            if self._is_exact:
                (mass, centre, variance), total = (
                    self._tilted(self._gaps[0][:1], state[None], each) for each in (b, c)
                )
                values: Floats = centre[0]
                weights: Floats = mass / total[0]
                scale = np.sqrt(variance.item() + self.bandwidth.a**2)
            else:
                _, values, weights, _ = self._near(state)
                scale = self.bandwidth.a
            means[own] = influence.take(own).of(values, self.theory.kernel, scale) @ weights
        return means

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
        kept = (
            np.flatnonzero(np.abs(table / np.outer(scales, scales)).max(axis=(1, 2)) > _NEGLIGIBLE_CORRELATION)[-1] + 1
        )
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
        ratios = [self._means(each, np.tile(state, (len(each.places), 1)))[:, None] for each, state in (later, earlier)]
        denominators = [self._tilted(table[:1], state[None], c)[0].item() for state in states]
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
        pairs = transitions_in(
            simulated(truth.process, int(np.clip(_PATH_OVER_N * self.n, *_PATH)), np.random.default_rng(2)), truth.lags
        )
        scores, memory = normal_scores(pairs.y[: _PATH[0]]), 0
        for series in (scores, scores**2 - np.mean(scores**2)):
            products = lag_products(series)
            memory = max(memory, int(np.argmax(np.abs(products) < _SMALL_CORRELATION * products[0])))
        return pairs, int(min(max(_WINDOWS * memory, _SHORTEST_WINDOW), self.n, len(pairs) / _PATH_OVER_N))

    def _near(self, state: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """The path's transitions around a state, their sheared values, and their weights in the two sums."""
        pairs, (b, c, shear), kernel = self._path[0], self._widths, self.theory.kernel
        rows = np.flatnonzero((np.abs(pairs.z - state) < min(kernel.reach, _REACH) * np.maximum(b, c)).all(axis=1))
        gaps = state - pairs.z[rows]
        top, bottom = ((kernel.pdf(gaps / each) / each).prod(axis=1) for each in (b, c))
        return rows, pairs.y[rows] + gaps @ shear, top / (bottom.sum() or np.nan), bottom / (bottom.sum() or np.nan)

    def _simulated_sums(self, influence: Influence, states: Floats) -> Floats:
        """Sums of ψ, and of the denominator's relative error, over half-overlapping stretches: (2, points, stretches).

        They are scaled so that their products are covariances.
        """
        pairs, length = self._path
        halves = np.minimum(np.arange(len(pairs)) * 2 // max(length, 2), 2 * len(pairs) // max(length, 2) - 1)
        sums = np.empty((2, len(states), halves[-1] + 1))
        for state in np.unique(states, axis=0):
            (rows, values, top, bottom), own = self._near(state), np.flatnonzero((states == state).all(axis=1))
            sums[1, own] = np.bincount(halves[rows], bottom, sums.shape[2]) - np.bincount(halves) / len(pairs)
            for point in own:
                terms = influence.take([point]).of(values, self.theory.kernel, self.bandwidth.a)[0] * top
                sums[0, point] = np.bincount(halves[rows], terms - bottom * terms.sum(), sums.shape[2])
        return (sums[..., 1:] + sums[..., :-1]) * np.sqrt(len(pairs) / (2 * self.n))
