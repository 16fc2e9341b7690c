"""The variance of a weighted mean of responses, and the critical value of an interval or a band."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_PATHS, check_count, check_probability, look_up
from tsdensity._util.errors import InputError
from tsdensity.kde.inference.quadratic import LocalQuadratic
from tsdensity.kde.inference.responses import Response

INTERVALS = dict.fromkeys(["corrected", "bootstrap", "plain"])
MAX_BAND_POINTS = 2_000
_BAND_DRAWS = 10_000


@dataclass(frozen=True)
class Request:
    """How intervals are to be built. The fields are the arguments of `fit.inference`."""

    coverage: float = 0.95
    interval: str = "corrected"
    band: bool = False
    draws: int = 499
    block: int | None = None
    rng: Seed = 0

    def __post_init__(self) -> None:
        if check_probability("coverage", self.coverage).ndim:
            raise InputError(f"coverage must be one fraction, not {self.coverage!r}.")
        look_up("interval", self.interval, INTERVALS)
        check_count("draws", self.draws, MAX_PATHS, least=20)
        if self.band and self.interval == "plain":
            raise InputError("The plain interval is pointwise. For a band, use interval='corrected' or 'bootstrap'.")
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

    def block_length(self, count: int) -> int:
        if self.block is None:
            return int(np.ceil(count ** (1 / 3)))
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


def _blocks(response: Response, values: Floats) -> Iterator[tuple[slice, Floats]]:
    return ((part, response(values[part])) for part in chunks(len(values), len(response.y)))


def _weighted(response: Response, values: Floats, weights: Floats) -> Floats:
    return np.sum([weights[..., part] @ table.T for part, table in _blocks(response, values)], axis=0)


def spread(local: LocalQuadratic, weights: Floats, response: Response, request: Request) -> Spread:
    """θ̂ = Σ wᵢψᵢ has the sandwich variance Σ wᵢ² (ψᵢ − θ̂)² / (1 − Σ wᵢ²).

    The terms are uncorrelated if the state is Markov, and asymptotically so under mixing. The bootstrap keeps the
    correlation within blocks.
    """
    count = len(response.y)
    if request.band and count > MAX_BAND_POINTS:
        raise InputError(f"A band has at most {MAX_BAND_POINTS:,} points for each state, not {count:,}. Use fewer.")
    mean, sandwich = _weighted(response, local.values, weights), np.zeros(count)
    products = np.zeros((count, count) if request.band else 0)
    for part, table in _blocks(response, local.values):
        terms = (table - mean[:, None]) * weights[part]
        sandwich += np.einsum("ij,ij->i", terms, terms) / (1 - weights @ weights)
        if request.band:
            products += terms @ terms.T
    variance = sandwich
    if request.interval == "bootstrap":
        resamples = local.resampled_weights(request.draws, request.block_length(len(weights)), request.seed)
        draws = np.vstack([_weighted(response, local.values, rows) for rows in resamples])
        variance = draws.var(axis=0, ddof=1)
        products = np.atleast_2d(np.cov(draws.T)) if request.band else products
    return Spread(mean, sandwich, variance, _uniform(products, request) if request.band else request.pointwise)


def _uniform(covariance: Floats, request: Request) -> float:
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
    mean: Floats, variance: Floats, squared_weights: Floats | float, ceiling: Floats, critical: float
) -> tuple[Floats, Floats]:
    """The θ ≥ 0 with (θ − θ̂)² ≤ critical² · V(θ), where V(θ) = V̂ + Σw² [θ(M − θ) − θ̂(M − θ̂)].

    An estimate that is too low by chance has too low a variance as well. Letting the variance follow θ, as Wilson's
    interval for a proportion does, keeps the coverage where few values are near.
    """
    mean, share = np.maximum(mean, 0), critical**2 * squared_weights
    shift = share * (ceiling / 2 - mean) / (1 + share)
    half = np.sqrt(shift**2 + critical**2 * variance / (1 + share))
    return np.maximum(mean + shift - half, 0), mean + shift + half
