"""The constants of Chen, Linton and Robinson (2001), for one lag. `y` and `z` broadcast, and g = f(y|z).

Every kernel of second order here has unit variance, so the bias constants are the same for all of them.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError, UndefinedEstimateWarning, warn
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.theory.expansion import Expansion, overlap
from tsdensity.theory.processes.base import Process
from tsdensity.theory.truth import Truth


def defined(values: ArrayLike) -> Any:
    """The values, with a warning if the theory leaves some undefined."""
    if np.isnan(values).any():
        warn(
            "Some results are NaN because the theory gives none there: f(z) is zero or unknown, a density has a kink, "
            "or the refined variance is negative. Choose another point, or a smaller bandwidth.",
            UndefinedEstimateWarning,
        )
    return np.asarray(values)[()]


def arguments(truth: Truth, y: ArrayLike, z: ArrayLike) -> tuple[Floats, Floats]:
    """A user's values and states, which must broadcast."""
    values, states = check_numbers("y", y), truth.states(z)
    try:
        return np.broadcast_arrays(values, states[..., 0])[0], states
    except ValueError:
        raise InputError(f"The shapes {values.shape} and {states.shape[:-1]} of y and z do not broadcast.") from None


def _densities(process: Process, y: ArrayLike, z: ArrayLike) -> tuple[Floats, Floats]:
    truth = Truth(process)
    values, states = arguments(truth, y, z)
    return truth.law.conditional(values, states), truth.marginal(states)


def b1(process: Process, y: ArrayLike, z: ArrayLike) -> Any:
    """B₁ = (∂²f(y, z)/∂y² + ∂²f(y, z)/∂z²) / (2 f(z)), the numerator's share of the bias.

    Examples:
        >>> import tsdensity as tsd
        >>> round(float(b1(tsd.processes.IID(), 0, 0)), 5)
        -0.39894
    """
    truth = Truth(process)
    return defined(Expansion(truth).numerator_bias(*arguments(truth, y, z), Bandwidth(1)))


def b2(process: Process, y: ArrayLike, z: ArrayLike) -> Any:
    """B₂ = g f″(z) / (2 f(z)), the denominator's share of the bias."""
    truth = Truth(process)
    return defined(Expansion(truth).denominator_bias(*arguments(truth, y, z), Bandwidth(1)))


def v1(process: Process, y: ArrayLike, z: ArrayLike, kernel: str = "gaussian") -> Any:
    """V₁ = R g² / f(z), the denominator's share of the variance. R = ∫K²."""
    g, marginal = _densities(process, y, z)
    return defined(get_kernel(kernel).roughness * g**2 / marginal)


def v2(process: Process, y: ArrayLike, z: ArrayLike, kernel: str = "gaussian") -> Any:
    """V₂ = R² g / f(z), the numerator's share of the variance."""
    g, marginal = _densities(process, y, z)
    return defined(get_kernel(kernel).roughness ** 2 * g / marginal)


def v3(process: Process, y: ArrayLike, z: ArrayLike, a: float, c: float, kernel: str = "gaussian") -> Any:
    """V₃ = 2 g² ∫K(u) K(au/c) du / f(z), from the covariance of the numerator and the denominator."""
    Bandwidth(a, c=c).per_variable(1)
    g, marginal = _densities(process, y, z)
    return defined(2 * g**2 * c * overlap(get_kernel(kernel), a, c) / marginal)


def limit_variance(
    process: Process, y: ArrayLike, z: ArrayLike, ratio: float = np.inf, kernel: str = "gaussian"
) -> Any:
    """Theorem 3's variance of √(n min(a², c)) (f̂ − g): min(1, ratio) V₂ + min(1, 1/ratio) V₁.

    `ratio` is the limit of c/a². It is 1 in the Roussas case and infinite in the equal case.
    """
    limit = check_numbers("ratio", ratio)
    if not (limit >= 0).all():
        raise InputError(f"ratio is the limit of c/a², from 0 to infinity, not {ratio!r}.")
    return np.minimum(1, limit) * v2(process, y, z, kernel) + v1(process, y, z, kernel) / np.maximum(1, limit)
