"""A Gaussian vector autoregression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import MAX_ROWS, check_cells, check_count, check_numbers
from tsdensity._util.errors import InputError


@dataclass(frozen=True)
class VAR:
    """Xₜ − μ = A (Xₜ₋₁ − μ) + εₜ, with normal εₜ. A study's y is the first variable's next value, and z holds them all.

    Args:
        coefficients: A, a square matrix.
        covariance: That of ε; by default the identity.
        mean: μ.

    Examples:
        >>> VAR([[0.5, 0.2], [0, 0.8]]).simulate(100, rng=0).shape
        (100, 2)
    """

    coefficients: Any = ((0.5, 0.2), (0.1, 0.6))
    covariance: Any = None
    mean: Any = 0.0

    mixing, order, truth_error = "beta", 1, 0.0

    def __post_init__(self) -> None:
        slopes = check_numbers("coefficients", self.coefficients)
        if slopes.ndim != 2 or not len(slopes) == slopes.shape[1] > 1 or not np.isfinite(slopes).all():
            raise InputError("coefficients must be a finite square matrix of at least 2 × 2. For one series, use AR.")
        if (root := np.abs(np.linalg.eigvals(slopes)).max()) > 1 - 1e-9:
            raise InputError(f"The coefficients are not stationary: a root has the modulus {root:.6g}. Lower them.")
        noise = np.eye(len(slopes)) if self.covariance is None else check_numbers("covariance", self.covariance)
        if noise.shape != slopes.shape or not np.allclose(noise, noise.T) or not np.linalg.eigvalsh(noise)[0] > 0:
            raise InputError("covariance must be symmetric and positive definite, with the shape of the coefficients.")
        mean = check_numbers("mean", self.mean)
        if mean.shape not in ((), (len(slopes),)) or not np.isfinite(mean).all():
            raise InputError("mean must be one finite number, or one for each variable.")
        vars(self).update(coefficients=tuple(map(tuple, slopes.tolist())), covariance=tuple(map(tuple, noise.tolist())))
        vars(self).update(mean=tuple(np.broadcast_to(mean, len(slopes)).tolist()))

    @cached_property
    def _variance(self) -> Floats:
        return scipy.linalg.solve_discrete_lyapunov(np.array(self.coefficients), np.array(self.covariance))

    def autocovariances(self, count: int) -> Floats:
        """Cov(Xₜ₊ₖ, Xₜ) for each k below `count`, as (count, variables, variables)."""
        table, power = self._variance[None], np.array(self.coefficients)
        while len(table) < count:
            table, power = np.vstack([table, power @ table]), power @ power
        return table[:count]

    def simulate(self, n: int, rng: Seed = None) -> Floats:
        """n consecutive rows, the first from the stationary law."""
        check_cells("The table of values", check_count("n", n, MAX_ROWS), len(self.mean))
        draws = np.random.default_rng(rng).standard_normal((n, len(self.mean)))
        values = draws @ np.linalg.cholesky(self.covariance).T
        values[0] = np.linalg.cholesky(self._variance) @ draws[0]
        # Each pass doubles the number of past shocks that a row has taken in.
        power, span = np.array(self.coefficients), 1
        while span < n:
            values[span:] += values[:-span] @ power.T
            power, span = power @ power, 2 * span
        return values + self.mean

    def transition_pdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The joint density of the next row y given the present one z. Their last axes run over the variables."""
        shocks = (
            check_numbers("y", y) - self.mean - (check_numbers("z", z) - self.mean) @ np.transpose(self.coefficients)
        )
        return scipy.stats.multivariate_normal.pdf(shocks, cov=self.covariance)

    def marginal_pdf(self, z: ArrayLike) -> Any:
        """The stationary joint density."""
        return scipy.stats.multivariate_normal.pdf(check_numbers("z", z), self.mean, self._variance)
