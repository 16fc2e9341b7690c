"""The variance of a weighted mean of responses, and the critical value of an interval or a band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_PATHS, check_count, check_probability, look_up
from tsdensity._util.errors import InputError

if TYPE_CHECKING:
    from tsdensity.kde.inference.local import Local
    from tsdensity.kde.inference.responses import Response

INTERVALS = dict.fromkeys(["corrected", "bootstrap", "plain"])
MAX_BAND_POINTS = 2_000
_BAND_DRAWS = 10_000
_CHANCE_RATIO, _MOST_INFLATION = 1.2, 1.5
"""Chance often gives the stretches this much more variance. Beyond it theirs is raised in proportion, up to a limit."""
_MOST_SHARE = 0.75
"""A series that has all the weight would otherwise divide by zero."""


@dataclass(frozen=True)
class Request:
    """How intervals are to be built. The fields are the arguments of `fit.inference`."""

    coverage: float = 0.95
    interval: str = "corrected"
    band: bool = False
    draws: int = 499
    block: int | None = None
    rng: Seed = 0
    bandwidth: Any = None

    def __post_init__(self) -> None:
        if check_probability("coverage", self.coverage).ndim:
            raise InputError(f"coverage must be one fraction, not {self.coverage!r}.")
        look_up("interval", self.interval, INTERVALS)
        check_count("draws", self.draws, MAX_PATHS, least=20)
        if self.band and self.interval == "plain":
            raise InputError("The plain interval is pointwise. For a band, use interval='corrected' or 'bootstrap'.")
        if self.bandwidth is not None and self.interval == "plain":
            raise InputError("The plain interval uses the fit's own bandwidths. Give yours to the model.")
        if self.block is not None and self.interval != "bootstrap":
            raise InputError("block is the bootstrap's block length. Add interval='bootstrap', or leave it out.")

    @cached_property
    def seed(self) -> int:
        """Every state gets the same resamples, so that its result does not depend on which others are asked for."""
        return as_seed(self.rng)

    @cached_property
    def pointwise(self) -> float:
        """The normal critical value."""
        return float(-ndtri((1 - self.coverage) / 2))

    def block_length(self, count: int, serial: bool) -> int:
        if self.block is None:
            return int(np.ceil(count ** (1 / 3))) if serial else 1
        return check_count("block, which can be at most half the transitions,", self.block, count // 2)


def as_seed(rng: Seed) -> int:
    """One whole number that stands for a user's `rng`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a whole number from 0, a numpy Generator or None, not {rng!r}.") from None
    return int(rng) if isinstance(rng, int | np.integer) else int(generator.integers(2**63))


class Spread(NamedTuple):
    """Weighted means, their sandwich variances, the variances asked for, and the critical value that goes with them."""

    mean: Floats
    sandwich: Floats
    variance: Floats
    critical: float

    @property
    def dependence(self) -> Floats:
        """The design effect: by what factor dependence lowers the effective number of transitions."""
        return np.divide(self.variance, self.sandwich, out=np.ones_like(self.mean), where=self.sandwich > 1e-20)


def squared_sums(terms: Floats, local: "Local") -> Floats:
    """The variance of each row's sum of terms, whose mean is zero.

    The terms are uncorrelated if the state is Markov. Otherwise, as under stochastic volatility, their sums over
    stretches of √n steps nearly are, and show more variance. The greater of the two estimates is taken. Where
    dependence is clear, the stretches understate it: they cut it off, and a few of them carry the sum.

    A panel's series are independent clusters. Each one's sum is scaled as by a jackknife that leaves it out (MacKinnon,
    Nielsen and Webb, 2023).
    """
    variance = np.vecdot(terms, terms)
    if local.blocks is None:
        return variance
    sums = np.add.reduceat(terms, local.blocks, axis=1)
    if local.groups is not None:
        return np.maximum(variance, np.sum((sums / (1 - local.shares.clip(0, _MOST_SHARE))) ** 2, axis=1))
    clustered = np.vecdot(sums, sums)
    ratio = np.divide(clustered, variance, out=np.ones_like(variance), where=variance > 0)
    return np.maximum(variance, clustered * (ratio / _CHANCE_RATIO).clip(1, _MOST_INFLATION))


def studentised(critical: float, freedom: Any) -> Any:
    """A normal critical value as Student's t."""
    return np.where(np.isinf(freedom), critical, -stdtrit(freedom, ndtr(-critical)))[()]


def spread(local: "Local", response_at: Callable[[slice], "Response"], count: int, request: Request) -> Spread:
    """θ̂ = Σ wᵢψᵢ, with the sandwich variance Σ wᵢ² (ψᵢ − θ̂)² / (1 − Σ wᵢ²), for some slices of `count` responses."""
    if request.band and count > MAX_BAND_POINTS:
        raise InputError(f"A band has at most {MAX_BAND_POINTS:,} points for each state, not {count:,}. Use fewer.")
    regression, values = local.regression, local.values
    weights, correction = regression.weights, 1 / (1 - 1 / regression.effective)
    mean, sandwich, variance = np.empty((3, count))
    for part in chunks(count, len(values)):
        table = response_at(part)(values)
        mean[part] = np.vecdot(table, weights)
        terms = (table - mean[part, None]) * weights
        sandwich[part] = correction * np.vecdot(terms, terms)
        variance[part] = correction * squared_sums(terms, local)
    if not request.band and request.interval != "bootstrap":
        return Spread(mean, sandwich, variance, studentised(request.pointwise, local.freedom))
    response, parts = response_at(slice(None)), list(chunks(len(values), count))
    if request.interval == "bootstrap":
        if local.groups is not None and request.block is not None:
            raise InputError("A panel's bootstrap resamples whole series. Leave out block.")
        block = request.block_length(regression.total, local.blocks is not None)
        resamples = regression.resampled_weights(request.draws, block, request.seed, local.groups)
        draws = np.vstack([sum(rows[:, part] @ response(values[part]).T for part in parts) for rows in resamples])
        variance, products = draws.var(axis=0, ddof=1), np.atleast_2d(np.cov(draws.T))
    else:
        products = np.zeros((count, count))
        for part in parts:
            terms = (response(values[part]) - mean[:, None]) * weights[part]
            products += terms @ terms.T
    critical = uniform_critical(products, request) if request.band else request.pointwise
    return Spread(mean, sandwich, variance, studentised(critical, local.freedom))


def uniform_critical(covariance: Floats, request: Request) -> float:
    """The quantile of the greatest |t| over Gaussian estimates whose covariance is a multiple of this one."""
    scales = np.sqrt(np.diag(covariance))
    varying = scales > 1e-9 * scales.max()
    if varying.sum() < 2:
        return request.pointwise
    values, vectors = np.linalg.eigh((covariance[varying] / scales[varying, None])[:, varying] / scales[varying])
    # The symmetric root is unique, so the draws do not depend on the signs that the eigenvectors were given.
    root, rng = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T, np.random.default_rng(request.seed)
    sizes = (part.stop - part.start for part in chunks(_BAND_DRAWS, len(root)))
    peaks = np.concatenate([np.abs(rng.standard_normal((size, len(root))) @ root).max(axis=1) for size in sizes])
    return max(float(np.quantile(peaks, request.coverage)), request.pointwise)


def score_interval(
    mean: Floats,
    variance: Floats,
    squared_weights: Floats | float,
    ceiling: Floats,
    critical: float,
    rise: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """The θ ≥ 0 with (θ − θ̂)² ≤ critical² · V(θ), where V(θ) = V̂ + Σw² [θ(M − θ) − θ̂(M − θ̂)] + rise · (θ − θ̂).

    An estimate that is too low by chance has too low a variance as well. Letting the variance follow θ, as Wilson's
    interval for a proportion does, keeps the coverage where few values are near.
    """
    mean, share = np.maximum(mean, 0), critical**2 * squared_weights
    shift = (share * (ceiling / 2 - mean) + critical**2 * rise / 2) / (1 + share)
    half = np.sqrt(shift**2 + critical**2 * variance / (1 + share))
    return np.maximum(mean + shift - half, 0), mean + shift + half
