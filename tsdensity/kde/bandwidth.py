"""The bandwidths of the estimator."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS, check_count, check_numbers
from tsdensity._util.errors import InputError

PerVariable: TypeAlias = float | tuple[float, ...]


def _plain(name: str, value: ArrayLike, positive: bool = True) -> PerVariable:
    numbers = check_numbers(f"The bandwidth's {name}", value)
    if numbers.ndim > 1 or not numbers.size or not np.isfinite(numbers).all() or (positive and numbers.min() <= 0):
        raise InputError(f"The bandwidth's {name} must be finite{' and positive' * positive}, not {value!r}.")
    return numbers.item() if numbers.size == 1 else tuple(numbers.tolist())


@dataclass(frozen=True, init=False)
class Bandwidth:
    """Kernel standard deviations, in the data's units.

    f̂(y|z) = Σ K_a(y − Yᵢ − shear·(z − Zᵢ)) K_b(z − Zᵢ) / Σ K_c(z − Zᵢ), as in Chen, Linton and Robinson (2001).

    Args:
        a: For the next value.
        b: For the state, in the numerator: one value, or one for each lag and exogenous column. Defaults to `a`.
            For a categorical variable it is the λ of its discrete kernel, between 0 and 1.
        c: For the state, in the denominator. Defaults to `b`, which gives mass 1.
        shear: The slope along which a past transition is moved to the present state.
        neighbours: Use, in place of b and c, the distance from each state to the past one of this rank in nearness.

    Examples:
        >>> Bandwidth(0.5, b=[1, 2])
        Bandwidth(a=0.5, b=(1.0, 2.0), c=(1.0, 2.0), shear=0.0)
    """

    a: float
    b: PerVariable
    c: PerVariable
    shear: PerVariable
    neighbours: int | None

    def __init__(
        self,
        a: float,
        b: ArrayLike | None = None,
        c: ArrayLike | None = None,
        shear: ArrayLike = 0,
        neighbours: int | None = None,
    ) -> None:
        if np.ndim(a):
            raise InputError(f"The bandwidth's a must be one number, not {a!r}. Give the lags' bandwidths as b.")
        object.__setattr__(self, "a", _plain("a", a))
        object.__setattr__(self, "b", self.a if b is None else _plain("b", b))
        object.__setattr__(self, "c", self.b if c is None else _plain("c", c))
        object.__setattr__(self, "shear", _plain("shear", shear, positive=False))
        object.__setattr__(self, "neighbours", neighbours and check_count("neighbours", neighbours, MAX_ROWS))
        if neighbours is not None and (not neighbours or self.b != self.c):
            raise InputError("Nearest-neighbour bandwidths need at least one neighbour, and have no separate c.")

    def __repr__(self) -> str:
        neighbours = "" if self.neighbours is None else f", neighbours={self.neighbours}"
        return f"Bandwidth(a={self.a}, b={self.b}, c={self.c}, shear={self.shear}{neighbours})"

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> "Bandwidth":
        """The sheared form of a bandwidth matrix: the kernel's covariance of (next value, state), equation (2.7).

        Examples:
            >>> Bandwidth.from_matrix([[2, 2], [2, 4]])
            Bandwidth(a=1.0, b=2.0, c=2.0, shear=0.5)
        """
        full = check_numbers("The bandwidth matrix", matrix)
        square = full.ndim == 2 and len(full) == full.shape[1] > 1 and np.isfinite(full).all()
        if not (square and np.allclose(full, full.T, atol=0) and np.linalg.eigvalsh(full).min() > 0):
            raise InputError("The bandwidth matrix must be symmetric, positive definite and at least 2 × 2.")
        variances = np.diag(full)[1:]
        if np.any(full[1:, 1:] != np.diag(variances)):
            raise InputError("The state's kernel is a product, so set the entries between state variables to zero.")
        shear = full[0, 1:] / variances
        return cls(np.sqrt(full[0, 0] - shear @ full[0, 1:]), np.sqrt(variances), shear=shear)

    def per_variable(self, count: int) -> tuple[Floats, Floats, Floats]:
        """`b`, `c` and `shear`, each with one value for each of `count` state variables."""
        for name, value in (("b", self.b), ("c", self.c), ("shear", self.shear)):
            if isinstance(value, tuple) and len(value) != count:
                raise InputError(
                    f"The bandwidth's {name} has {len(value)} values, but the state has {count}. "
                    "Give one value, or one for each lag and exogenous column."
                )
        return np.full(count, self.b), np.full(count, self.c), np.full(count, self.shear)
