"""The bandwidths of the estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS, check_count, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.transitions import as_given

PerVariable: TypeAlias = float | tuple[float, ...]


def _plain(name: str, value: ArrayLike, positive: bool = True) -> PerVariable:
    numbers = check_numbers(f"The bandwidth's {name}", value)
    if numbers.ndim > 1 or not numbers.size or not np.isfinite(numbers).all() or (positive and numbers.min() <= 0):
        raise InputError(f"The bandwidth's {name} must be finite{' and positive' * positive}, not {value!r}.")
    return numbers.item() if numbers.size == 1 else tuple(numbers.tolist())


def _required_arguments(function: Callable[..., Any]) -> int:
    return sum(parameter.default is parameter.empty for parameter in signature(function).parameters.values())


@dataclass(frozen=True, init=False)
class Bandwidth:
    """Kernel standard deviations, in the data's units.

    f̂(y|z) = Σ K_a(y − Yᵢ − shear·(z − Zᵢ)) K_b(z − Zᵢ) / Σ K_c(z − Zᵢ), as in Chen, Linton and Robinson (2001).

    Args:
        a: For the next value. For a vector: one value, or one for each column.
        b: For the state, in the numerator: one value, or one for each lag and exogenous column. Defaults to `a`.
            For a categorical variable it is the λ of its discrete kernel, between 0 and 1.
        c: For the state, in the denominator. Defaults to `b`, which gives mass 1.
        shear: The slope along which a past transition is moved to the present state.
        neighbours: Use, in place of b and c, the distance from each state to the past one of this rank in nearness.
        factor: A function of arrays z, or of y and z, by which a, b and c are multiplied wherever the estimate is
            taken. A c other than b is multiplied by its square, as in the Roussas case.
        recursive: A rate r and a count m. The bandwidths of the i-th transition are multiplied likewise by (i/m)^(−r),
            so that a new transition only adds a term to each sum (Roussas, 1991).

    Examples:
        >>> Bandwidth(0.5, b=[1, 2])
        Bandwidth(a=0.5, b=(1.0, 2.0), c=(1.0, 2.0), shear=0.0)
    """

    a: Any
    b: PerVariable
    c: PerVariable
    shear: PerVariable
    neighbours: int | None
    factor: Callable[..., Any] | None
    recursive: tuple[float, float] | None

    def __init__(
        self,
        a: ArrayLike,
        b: ArrayLike | None = None,
        c: ArrayLike | None = None,
        shear: ArrayLike = 0,
        neighbours: int | None = None,
        factor: Callable[..., Any] | None = None,
        recursive: tuple[float, float] | None = None,
    ) -> None:
        object.__setattr__(self, "a", _plain("a", a))
        object.__setattr__(self, "b", self.a if b is None else _plain("b", b))
        object.__setattr__(self, "c", self.b if c is None else _plain("c", c))
        object.__setattr__(self, "shear", _plain("shear", shear, positive=False))
        object.__setattr__(self, "neighbours", neighbours and check_count("neighbours", neighbours, MAX_ROWS))
        object.__setattr__(self, "factor", factor)
        object.__setattr__(self, "recursive", None if recursive is None else _plain("recursive", recursive))
        if neighbours is not None and (not neighbours or self.b != self.c):
            raise InputError("Nearest-neighbour bandwidths need at least one neighbour, and have no separate c.")
        if factor is not None and not (callable(factor) and _required_arguments(factor) in (1, 2)):
            raise InputError(f"factor must be a function of z, or of y and z, not {factor!r:.60}.")
        if recursive is not None and (np.size(recursive) != 2 or recursive[0] >= 1):
            raise InputError(f"recursive must be a rate below 1 and a count, such as (1/6, 500), not {recursive!r}.")
        if len(self._variations) > 1:
            raise InputError(f"A bandwidth varies in one way only. Give one of {' and '.join(self._variations)}.")

    @property
    def _variations(self) -> list[str]:
        return [name for name in ("neighbours", "factor", "recursive") if getattr(self, name) is not None]

    @property
    def varies(self) -> bool:
        """Whether it differs between states, values or transitions."""
        return bool(self._variations)

    @property
    def varies_with_value(self) -> bool:
        return self.factor is not None and _required_arguments(self.factor) == 2

    def factors(self, states: Floats, values: Floats | None = None) -> Floats:
        """`factor` at each row of states. One that depends on y is 1 where no `values` are given."""
        if self.factor is None or (self.varies_with_value and values is None):
            return np.ones(1)
        arguments = (values, as_given(states)) if self.varies_with_value else (as_given(states),)
        found = check_numbers("What factor returns", self.factor(*arguments))
        # An unknown state has no bandwidth of its own.
        found = np.where(np.isnan(states).any(axis=1), 1, found) if found.shape in ((), (len(states),)) else found
        if found.shape != (len(states),) or not (np.isfinite(found) & (found > 0)).all():
            raise InputError("A bandwidth's factor must return one positive number for each state. Correct it.")
        return found

    def __repr__(self) -> str:
        varying = "".join(f", {name}={getattr(self, name)}" for name in self._variations)
        return f"Bandwidth(a={self.a}, b={self.b}, c={self.c}, shear={self.shear}{varying})"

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
