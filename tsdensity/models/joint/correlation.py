"""Correlations that change: kernel averages of past products of innovations, by age and by state."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.storable import storable
from tsdensity.models.joint.moments import as_correlation, power, shrunk

HALF_LIVES = np.array([8, 32, 128, 512])
"""In steps. Mixtures of these come close to any smooth decline of weight with age."""
_DECAYS = 0.5 ** (1 / HALF_LIVES)

_STATE_DECAY = 0.5 ** (1 / 10)
"""The state is the common factor's move over about the last ten steps, in standard deviations."""
_STATE_GAIN = np.sqrt(1 - _STATE_DECAY**2)
_NODES, _BANDWIDTH = np.linspace(-2.4, 2.4, 7), 0.8

_FALLBACK = 20
"""The long-run moments count as this many rows at every state, so that a rare state leans on them."""

_MOST_PAIRS = 64
"""Five shares are well determined by this many pairs, and the cost then does not grow with the number of series."""

_ROWS_BEHIND = 250
"""Recent moments rest on about this many rows. The long run's share is at least series / (series + this)."""

_COSTS = 6 * np.append(np.sqrt(HALF_LIVES[0] / HALF_LIVES), [0.25, 0])
"""Each share's cost in log-likelihood, in proportion to the noise that it brings. So a short sample leans on the long
run, unless its correlations have clearly moved."""

_LEAST_RATIO = 0.1
"""On no path does the common factor keep less than this share of its expected variance."""

_LOCKED = 1 - 1e-8
"""A pair with a larger correlation is one series twice, and has no likelihood."""


@storable
class Memory(NamedTuple):
    """What the past leaves: the products' average for each half-life, and the state."""

    ewmas: Floats
    state: float


def _hats(states: Floats | float) -> Floats:
    """(…, nodes) weights that interpolate linearly between the nodes."""
    distances = np.clip(np.asarray(states), _NODES[0], _NODES[-1])[..., None] - _NODES
    return np.maximum(1 - np.abs(distances) / (_NODES[1] - _NODES[0]), 0)


@storable
@dataclass(frozen=True, eq=False)
class CorrelationFilter:
    """Rₜ is Σⱼ wₜⱼ zⱼzⱼ′ + s₀ S, scaled to a unit diagonal, with wₜⱼ = Σₖ sₖ (1 − λₖ) λₖ^(t−j) + s K(xₜ − xⱼ₋₁)/ΣK.

    The z are the innovations' normal scores and x is the state. With one half-life and no state, this is Engle's
    (2002) dynamic conditional correlation.

    Attributes:
        long_run: S, the shrunken second moments.
        by_state: The kernel average at each node of the state.
        loadings: What turns a row into the common factor, of variance 1.
        shares: Those of the half-lives, the state and the long run. They add up to 1.
    """

    long_run: Floats
    by_state: Floats
    loadings: Floats
    shares: Floats

    def start(self) -> Memory:
        return Memory(np.tile(self.long_run, (len(_DECAYS), 1, 1)), 0.0)

    def after(self, memory: Memory, scores: Floats) -> Memory:
        """The memory once it has seen some more complete rows."""
        ages = np.arange(len(scores))[::-1]
        decays = _DECAYS[:, None, None]
        ewmas = decays ** len(scores) * memory.ewmas + ((1 - decays) * decays**ages * scores.T) @ scores
        moves = _STATE_GAIN * _STATE_DECAY**ages @ scores @ self.loadings
        return Memory(ewmas, float(_STATE_DECAY ** len(scores) * memory.state + moves))

    def ahead(self, memory: Memory) -> Iterator[Floats]:
        """The correlations of each step to come. Products that are not yet seen count as their expectation."""
        (ewmas, state), (*by_age, of_state, of_long_run) = memory, self.shares
        decays = _DECAYS[:, None, None]
        while True:
            moments = np.tensordot(by_age, ewmas, 1) + of_state * np.tensordot(_hats(state), self.by_state, 1)
            moments += of_long_run * self.long_run
            yield as_correlation(moments)
            ewmas = decays * ewmas + (1 - decays) * moments
            state = _STATE_DECAY * state

    def now(self, memory: Memory) -> Floats:
        """The correlations of the next step."""
        return next(self.ahead(memory))

    def paths(self, memory: Memory, spherical: Iterator[Floats]) -> Iterator[Floats]:
        """Each step's uncorrelated (series, paths) draws, moved to the correlations that each path has come to.

        A matrix for each path would cost too much. So paths differ in the variance of the common factor alone, which
        follows the filter's own recursion: after a joint fall, the next moves are more alike.
        """
        (*by_age, of_state, _), decays = self.shares, _DECAYS[:, None]
        at_nodes = self.by_state @ self.loadings @ self.loadings
        excess = np.zeros((len(decays), 1))
        states = np.array([memory.state])
        for correlations, draws in zip(self.ahead(memory), spherical, strict=False):
            covariances = correlations @ self.loadings
            variance = self.loadings @ covariances
            by_state = np.interp(states, _NODES, at_nodes)
            change = np.array(by_age) @ excess + of_state * (by_state - by_state.mean())
            ratios = np.maximum(1 + change / variance, _LEAST_RATIO)
            betas = covariances[:, None] / variance
            scores = power(correlations, 0.5) @ draws
            scores += betas * ((np.sqrt(ratios) - 1) * (self.loadings @ scores))
            scores /= np.sqrt(1 + betas**2 * variance * (ratios - 1))
            yield scores
            factor = self.loadings @ scores
            excess = decays * excess + (1 - decays) * (factor**2 - np.mean(factor**2))
            states = _STATE_DECAY * states + _STATE_GAIN * factor


def _pairs(long_run: Floats, is_observed: Bools) -> list[tuple[int, int]]:
    """Neighbouring columns first, so that every series takes part before any does so often."""
    width = len(long_run)
    correlations = as_correlation(long_run)
    is_seen = is_observed.sum(axis=0) > 0
    pairs = ((first, first + gap) for gap in range(1, width) for first in range(width - gap))
    useful = (pair for pair in pairs if is_seen[list(pair)].all() and abs(correlations[pair]) < _LOCKED)
    chosen = list(islice(useful, max(width - 1, _MOST_PAIRS)))
    return [chosen[place] for place in np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_PAIRS)).astype(int)]


def _predictions(products: Floats, states: Floats, kernels: Floats) -> Floats:
    """(shares, rows, columns): each row's products as each kind of average predicts them without that row."""
    long_run = (products.sum(axis=0) - products) / (len(products) - 1)
    rows = np.arange(len(products))[:, None]
    by_age = [lfilter([0, 1 - decay], [1, -decay], products, axis=0) + decay**rows * long_run for decay in _DECAYS]
    reach = _hats(states) / (kernels.sum(axis=0) - kernels + _FALLBACK)
    by_state = reach @ (kernels.T @ products) - (reach * kernels).sum(axis=1, keepdims=True) * products
    return np.array([*by_age, by_state + _FALLBACK * reach.sum(axis=1, keepdims=True) * long_run, long_run])


def _best_shares(products: Floats, predictions: Floats, costs: Floats, least: float) -> Floats:
    """By the pairs' composite normal likelihood (Pakel, Shephard, Sheppard and Engle, 2021).

    `products` is (xx, yy and xy, cases), and `predictions` is (the same three, shares, cases).
    """
    squares = products[0] + products[1]
    cross = products[2]

    def loss(shares: Floats) -> tuple[float, Floats]:
        xx, yy, xy = shares @ predictions
        scale = np.sqrt(xx * yy)
        rho = np.clip(xy / scale, -_LOCKED, _LOCKED)
        rest = 1 - rho**2
        distance = (squares - 2 * rho * cross) / rest
        slope = (rho * (distance - 1) - cross) / rest
        gradient = predictions[2] @ (slope / scale)
        gradient -= (predictions[0] @ (slope * rho / xx) + predictions[1] @ (slope * rho / yy)) / 2
        return float(np.mean(np.log(rest) + distance) / 2 + costs @ shares), gradient / len(rho) + costs

    count = predictions.shape[1]
    start = np.append(np.full(count - 1, (1 - least) / (2 * (count - 1))), (1 + least) / 2)
    total = {"type": "eq", "fun": lambda shares: shares.sum() - 1, "jac": np.ones_like}
    bounds = [(0, 1)] * (count - 1) + [(least, 1)]
    shares = minimize(loss, start, jac=True, method="SLSQP", bounds=bounds, constraints=total, tol=1e-7).x.clip(0)
    return shares / shares.sum()


def estimate_filter(scores: Floats, is_observed: Bools) -> CorrelationFilter:
    """From complete rows. Values that were imputed inform the averages, but are not predicted."""
    long_run = shrunk(scores)
    width = scores.shape[1]
    values, vectors = np.linalg.eigh(long_run)
    loadings = vectors[:, -1] * np.copysign(values[-1] ** -0.5, vectors[:, -1].sum())
    states = lfilter([0, _STATE_GAIN], [1, -_STATE_DECAY], scores @ loadings)
    kernels = np.exp(-(((states[:, None] - _NODES) / _BANDWIDTH) ** 2) / 2)
    by_state = np.array([((scores.T * k) @ scores + _FALLBACK * long_run) / (k.sum() + _FALLBACK) for k in kernels.T])
    shares = np.eye(len(_DECAYS) + 2)[-1]
    if pairs := _pairs(long_run, is_observed):
        (first, second) = np.transpose(pairs)
        standard = scores / np.sqrt(np.diag(long_run))
        x = standard[:, first]
        y = standard[:, second]
        is_case = is_observed[:, first] & is_observed[:, second]
        products = np.array([x * x, y * y, x * y])
        predictions = np.array([_predictions(each, states, kernels)[:, is_case] for each in products])
        if is_case.any():
            # Pairs overlap, so a row is worth about as many cases as it has pairs that share no series.
            costs = _COSTS / (is_observed.sum() / 2)
            shares = _best_shares(products[:, is_case], predictions, costs, width / (width + _ROWS_BEHIND))
    return CorrelationFilter(long_run, by_state, loadings, shares)
