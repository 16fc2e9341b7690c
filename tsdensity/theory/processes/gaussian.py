"""A Gaussian process with long memory."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from tsdensity._util.arrays import Floats
from tsdensity.theory.processes.base import FINITE, POSITIVE, Law, Range, Stationary, gaussian_law, normal_pdf


@dataclass(frozen=True)
class FractionalGaussianNoise(Stationary):
    """The increments of fractional Brownian motion: γ(k) = scale² (|k + 1|²ᴴ − 2|k|²ᴴ + |k − 1|²ᴴ)/2.

    Unless H = 1/2 it meets neither mixing assumption, and above 1/2 its correlations are not summable. Draws are
    exact, by circulant embedding.

    Examples:
        >>> FractionalGaussianNoise(0.9).mixing is None
        True
    """

    hurst: float = 0.9
    scale: float = 1.0
    mean: float = 0.0

    def __post_init__(self) -> None:
        Range(0, 1, " for the process to be stationary").check(self, "hurst")
        POSITIVE.check(self, "scale")
        FINITE.check(self, "mean")

    @property
    def mixing(self) -> str | None:
        return "beta" if self.hurst == 0.5 else None

    def autocovariances(self, count: int) -> Floats:
        """γ(0), …, γ(count − 1)."""
        power, k = 2 * self.hurst, np.arange(2.0, count)
        # Second differences of large powers would cancel to rounding error.
        far = k**power * (np.expm1(power * np.log1p(1 / k)) + np.expm1(power * np.log1p(-1 / k))) / 2
        return self.scale**2 * np.concatenate([[1, 2 ** (power - 1) - 1], far])[:count]

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        half = fft.next_fast_len(n)
        spectrum = np.maximum(fft.hfft(self.autocovariances(half + 1))[: half + 1], 0)
        return self.mean + fft.irfft(np.sqrt(spectrum) * fft.rfft(rng.standard_normal(2 * half)))[:n]

    def _law(self, lags: tuple[int, ...]) -> Law:
        return gaussian_law(self.mean, self.autocovariances, lags)

    def _transition(self, y: Floats, z: Floats) -> Floats:
        return self._law((1,)).conditional(y, z[..., None])

    def _marginal(self, z: Floats) -> Floats:
        return normal_pdf(z, self.mean, self.scale)
