"""What every process offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints, Seed, chunks
from tsdensity._util.checks import MAX_ROWS, check_count, check_numbers, plainly_named
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import GAUSSIAN


class Process(Protocol):
    """What studies and the theory need of a stationary process. Any object will do.

    Only `simulate` is needed. With `transition_pdf(y, z)`, the density of the next value given the present one, a
    study's truth is exact and not simulated. With `marginal_pdf(z)` as well, it has the theory. Both take arrays that
    broadcast. An attribute `order` says that the process is a Markov chain in this many lags.
    """

    def simulate(self, n: int, rng: Seed = None) -> Floats:
        """n consecutive values, the first from the stationary law. All randomness comes from `rng`."""


class Law(NamedTuple):
    """f(y|state) and f(state), for states whose last axis runs over the lags."""

    conditional: Callable[[Floats, Floats], Floats]
    marginal: Callable[[Floats], Floats]


@plainly_named
class Stationary(ABC):
    """The base of the built-in processes.

    Attributes:
        mixing: The assumption of Chen, Linton and Robinson (2001) that the process meets: "beta" for a Markov chain
            with summable β-mixing coefficients, "alpha" for another strongly mixing process, None for neither.
    """

    @property
    def mixing(self) -> str | None:
        return "beta"

    @property
    def order(self) -> int | None:
        """The number of lags in which the process is a Markov chain, if there is one."""
        return 1 if self.mixing == "beta" else None

    @property
    def truth_error(self) -> float:
        """The estimated error of the densities within two s.d. of the mean, times the s.d. 0 for a closed form."""
        return 0.0

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _transition(self, y: Floats, z: Floats) -> Floats: ...

    @abstractmethod
    def _marginal(self, z: Floats) -> Floats: ...

    def simulate(self, n: int, rng: Seed = None) -> Floats:
        """n consecutive values, the first from the stationary law."""
        return self._draw(check_count("n", n, MAX_ROWS), np.random.default_rng(rng))

    def transition_pdf(self, y: ArrayLike, z: ArrayLike) -> Any:
        """The density of the next value at y, given only that the present one is z. The arguments broadcast."""
        return self._transition(*np.broadcast_arrays(check_numbers("y", y), check_numbers("z", z)))[()]

    def marginal_pdf(self, z: ArrayLike) -> Any:
        """The stationary density."""
        return self._marginal(check_numbers("z", z))[()]

    def _law(self, lags: tuple[int, ...]) -> Law | None:
        """The densities given other lags than the first, where they are known."""
        if self.mixing != "beta" or lags != tuple(range(1, len(lags) + 1)):
            return None
        return Law(
            lambda y, z: self.transition_pdf(y, z[..., 0]),
            lambda z: self.transition_pdf(z[..., :-1], z[..., 1:]).prod(axis=-1) * self.marginal_pdf(z[..., -1]),
        )


def is_gaussian(process: Any) -> bool:
    """Whether a process is Gaussian with known autocovariances."""
    return hasattr(process, "autocovariances") and getattr(process, "df", None) is None


def transition_covariances(autocovariances: Callable[[int], Floats], lags: tuple[int, ...], gaps: Ints) -> Floats:
    """For each gap k, the covariances of the transition (Y, Z) k steps later, in the rows, with the present one.

    `autocovariances(count)` gives those at the lags 0 to count − 1. Of a vector, Y is the first variable.
    """
    table = autocovariances(int(gaps.max()) + max(lags) + 1)
    table = table[:, None, None] if table.ndim == 1 else table
    times = -np.append(0, np.repeat(lags, table.shape[1]))
    variables = np.append(0, np.tile(np.arange(table.shape[1]), len(lags)))
    apart = gaps[:, None, None] + times[:, None] - times
    return np.where(
        apart >= 0, table[abs(apart), variables[:, None], variables], table[abs(apart), variables, variables[:, None]]
    )


def transition_means(mean: Any, lags: tuple[int, ...]) -> Floats:
    return np.append(np.ravel(mean)[0], np.tile(mean, len(lags)))


def gaussian_law(mean: Any, autocovariances: Callable[[int], Floats], lags: tuple[int, ...]) -> Law:
    """The densities of a stationary Gaussian process given some lags."""
    (covariance,), means = transition_covariances(autocovariances, lags, np.zeros(1, int)), transition_means(mean, lags)
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    scale = np.sqrt(covariance[0, 0] - slopes @ covariance[0, 1:])
    whiten = np.linalg.inv(np.linalg.cholesky(covariance[1:, 1:]))
    return Law(
        lambda y, z: normal_pdf(y, means[0] + (z - means[1:]) @ slopes, scale),
        lambda z: (normal_pdf((z - means[1:]) @ whiten.T, 0, 1) * np.diag(whiten)).prod(axis=-1),
    )


def known_law(process: Any, lags: tuple[int, ...]) -> Law | None:
    """The true densities that an estimator with these lags aims at, if the process gives them."""
    if not callable(getattr(process, "transition_pdf", None)):
        return None
    if np.ndim(getattr(process, "mean", 0)) and is_gaussian(process):
        return gaussian_law(process.mean, process.autocovariances, lags)
    if lags != (1,):
        return process._law(lags) if isinstance(process, Stationary) else None
    marginal = getattr(process, "marginal_pdf", lambda z: np.full(np.shape(z), np.nan))
    return Law(
        lambda y, z: np.asarray(process.transition_pdf(*np.broadcast_arrays(y, z[..., 0]))),
        lambda z: np.asarray(marginal(z[..., 0])),
    )


def law_of(process: Process, lags: tuple[int, ...]) -> Law:
    """`known_law`, where the theory cannot do without it."""
    if law := known_law(process, lags):
        return law
    if not callable(getattr(process, "transition_pdf", None)):
        raise InputError(f"{process!r} has no method transition_pdf(y, z). Pass a process such as processes.AR(0.5).")
    raise InputError(
        f"The density of {process!r} given the lags {list(lags)} is not known. Use one lag, a Gaussian process, "
        "or a built-in Markov chain with consecutive lags."
    )


@dataclass(frozen=True)
class Range:
    """The open interval in which a parameter must lie, and why."""

    low: float = -np.inf
    high: float = np.inf
    reason: str = ""

    def check(self, process: object, *names: str) -> None:
        """Refuse the named fields of a frozen dataclass unless they lie inside, and store them as floats."""
        for name in names:
            given = getattr(process, name)
            value = check_numbers(name, given)
            if value.ndim or not self.low < value < self.high:
                limits = [f"{word} {x:g}" for word, x in (("above", self.low), ("below", self.high)) if np.isfinite(x)]
                wanted = f"one number {' and '.join(limits)}" if limits else "one finite number"
                raise InputError(f"{name} must be {wanted}{self.reason}, not {given!r}.")
            object.__setattr__(process, name, float(value))


FINITE, POSITIVE, STABLE = Range(), Range(0), Range(-1, 1, " for the process to be stationary")


def burn_in(contraction: float) -> int:
    """The steps after which a start, whose effect shrinks by this factor a step, is forgotten to 1e-12."""
    steps = int(np.log(1e-12) / np.log(max(contraction, 0.1))) + 1
    if steps > MAX_ROWS:
        raise InputError("The process is too close to non-stationary to be started. Lower its persistence.")
    return steps


def normal_pdf(x: Floats, mean: Floats | float, scale: Floats | float) -> Floats:
    return GAUSSIAN.pdf((x - mean) / scale) / scale


def pointwise(function: Callable[..., Floats], width: int, *arguments: Floats) -> Floats:
    """`function` of columns, which builds `width` numbers a row, over arguments of one shape in bounded memory."""
    flat = [argument.reshape(-1, 1) for argument in arguments]
    result = np.empty(len(flat[0]))
    for part in chunks(len(result), width):
        result[part] = function(*(column[part] for column in flat))
    return result.reshape(arguments[0].shape)


def resolution_gap(densities: Callable[[Floats, Floats, bool], tuple[Floats, Floats]], mean: float, sd: float) -> float:
    """How far f(y|z) and f(z), in standard units, move when `densities(y, z, coarse)` lowers its resolution."""
    y, z = np.meshgrid(*[mean + sd * np.linspace(-2, 2, 9)] * 2)
    return float(sd * np.nanmax(np.abs(np.subtract(densities(y, z, False), densities(y, z, True)))))
