"""The errors of a volatility model, drawn from its own standardised residuals."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.transitions import robust_scale


def smoothed_residuals(residuals: Floats) -> Mixture:
    """A Gaussian kernel on each, with the bandwidth of `HistoricalSimulation`, drawn in to keep their variance."""
    mean, share = residuals.mean(), robust_scale(residuals) / residuals.std()
    share = min(share, 1) * len(residuals) ** (-1 / 3)
    centres = mean + (residuals - mean) * np.sqrt(1 - share**2)
    weights = np.full((1, len(residuals)), 1 / len(residuals))
    return Mixture(GAUSSIAN, weights, centres[None], np.array([[share * residuals.std()]]))


def resample(errors: Mixture, size: int | tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draws from `smoothed_residuals`."""
    return rng.normal(rng.choice(errors.centres[0], size), errors.scales.item())
