"""Autoregressions and ARMA processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_LAGS, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.theory.processes.base import (
    FINITE,
    POSITIVE,
    Law,
    Range,
    Stationary,
    burn_in,
    gaussian_law,
    resolution_gap,
)
from tsdensity.theory.processes.fourier import StudentFilter


def _coefficients(name: str, value: float | Sequence[float]) -> tuple[float, ...]:
    numbers = np.atleast_1d(check_numbers(name, value))
    if numbers.ndim > 1 or len(numbers) > MAX_LAGS or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be one finite number or a list of at most {MAX_LAGS}, not {value!r}.")
    return tuple(np.trim_zeros(numbers, "b").tolist())


@dataclass(frozen=True, init=False)
class ARMA(Stationary):
    """Xₜ − μ = Σ arⱼ (Xₜ₋ⱼ − μ) + εₜ + Σ maⱼ εₜ₋ⱼ. It is strongly mixing, and with `ma` not Markov in any lags.

    With Gaussian noise the start and the densities are exact. With Student t noise the start follows a burn-in, and
    the densities come from the characteristic function, to within `truth_error`.

    Args:
        ar: The autoregressive coefficients, latest lag first.
        ma: The moving-average coefficients.
        scale: The standard deviation of ε.
        df: The degrees of freedom of Student t noise, above 2. None is Gaussian.
        mean: μ.

    Examples:
        >>> ARMA(0.5, 0.4).mixing
        'alpha'
    """

    ar: tuple[float, ...]
    ma: tuple[float, ...]
    scale: float
    df: float | None
    mean: float

    def __init__(
        self,
        ar: float | Sequence[float] = 0.5,
        ma: float | Sequence[float] = 0.4,
        scale: float = 1.0,
        df: float | None = None,
        mean: float = 0.0,
    ) -> None:
        vars(self).update(ar=_coefficients("ar", ar), ma=_coefficients("ma", ma), scale=scale, df=df, mean=mean)
        POSITIVE.check(self, "scale")
        FINITE.check(self, "mean")
        if df is not None:
            Range(2, reason=" for the noise to have a standard deviation").check(self, "df")
        if self._persistence > 1 - 1e-9:
            raise InputError(
                f"The coefficients {list(self.ar)} are not stationary: a root of the autoregression has the modulus "
                f"{self._persistence:.6g}. Choose coefficients whose roots are all below 1."
            )

    @cached_property
    def _filter(self) -> tuple[Floats, Floats]:
        """The numerator and the denominator that turn noise of variance 1 into the series, at one length."""
        polynomials = np.zeros((2, max(len(self.ar), len(self.ma), 1) + 1))
        polynomials[0, : len(self.ma) + 1], polynomials[1, : len(self.ar) + 1] = (1, *self.ma), (-1, *self.ar)
        return self.scale * polynomials[0], -polynomials[1]

    @cached_property
    def _persistence(self) -> float:
        return float(np.abs(np.roots(self._filter[1])).max())

    @cached_property
    def _memory(self) -> int:
        return 2 * burn_in(self._persistence) + len(self._filter[0])

    @cached_property
    def _state_root(self) -> Floats:
        """A square root of the stationary covariance of the filter's state."""
        top, bottom = self._filter
        loading = top[1:] - top[0] * bottom[1:]
        values, vectors = np.linalg.eigh(
            scipy.linalg.solve_discrete_lyapunov(scipy.linalg.companion(bottom).T, np.outer(loading, loading))
        )
        return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T

    @property
    def mixing(self) -> str | None:
        return "beta" if len(self.ar) < 2 and not self.ma else "alpha"

    @property
    def order(self) -> int | None:
        return None if self.ma else max(len(self.ar), 1)

    def autocovariances(self, count: int) -> Floats:
        """γ(0), …, γ(count − 1)."""
        from statsmodels.tsa.arima_process import arma_acovf

        top, bottom = self._filter
        return arma_acovf(bottom, top / self.scale, count + len(top))[:count] * self.scale**2

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        if self.df is not None:
            noise = rng.standard_t(self.df, n + self._memory) * np.sqrt(1 - 2 / self.df)
            return self.mean + scipy.signal.lfilter(*self._filter, noise)[self._memory :]
        noise = rng.standard_normal(n + len(self._state_root))
        return self.mean + scipy.signal.lfilter(*self._filter, noise[:n], zi=self._state_root @ noise[n:])[0]

    def _law(self, lags: tuple[int, ...]) -> Law | None:
        return gaussian_law(self.mean, self.autocovariances, lags) if self.df is None else super()._law(lags)

    @cached_property
    def _first_autocovariances(self) -> Floats:
        return self.autocovariances(2)

    @property
    def _gaussian(self) -> Law:
        return gaussian_law(self.mean, lambda _: self._first_autocovariances, (1,))

    @cached_property
    def _sd(self) -> float:
        return float(np.sqrt(self._first_autocovariances[0]))

    @cached_property
    def _inversions(self) -> list[StudentFilter]:
        """The one in use, and a coarser one."""
        psi = scipy.signal.lfilter(*self._filter, scipy.signal.unit_impulse(self._memory)) / self._sd
        psi = psi[: np.count_nonzero(np.cumsum(psi[::-1] ** 2) > 1e-10)]
        return [StudentFilter(psi, self.df or np.inf, period) for period in (100, 60)]

    def _transition(self, y: Floats, z: Floats, coarse: bool = False) -> Floats:
        if self.df is None:
            return self._gaussian.conditional(y, z[..., None])
        if self.mixing == "beta":
            centre = self.mean + sum(self.ar) * (z - self.mean)
            return scipy.stats.t.pdf(y, self.df, centre, self.scale * np.sqrt(1 - 2 / self.df))
        return self._inversions[coarse].transition((y - self.mean) / self._sd, (z - self.mean) / self._sd) / self._sd

    def _marginal(self, z: Floats, coarse: bool = False) -> Floats:
        if self.df is None:
            return self._gaussian.marginal(z[..., None])
        return self._inversions[coarse].marginal((z - self.mean) / self._sd) / self._sd

    @property
    def truth_error(self) -> float:
        if self.df is None:
            return 0.0
        return resolution_gap(
            lambda y, z, coarse: (self._transition(y, z, coarse), self._marginal(z, coarse)), self.mean, self._sd
        )


class AR(ARMA):
    """Xₜ − μ = Σ coefficientsⱼ (Xₜ₋ⱼ − μ) + εₜ. The other arguments are those of `ARMA`.

    With several coefficients, `transition_pdf` still conditions on the latest value alone.

    Examples:
        >>> round(float(AR(0.5).transition_pdf(1.0, 2.0)), 6)
        0.398942
    """

    def __init__(
        self, coefficients: float | Sequence[float] = 0.5, scale: float = 1.0, df: float | None = None, mean: float = 0
    ) -> None:
        super().__init__(coefficients, (), scale, df, mean)

    def __repr__(self) -> str:
        return f"AR({list(self.ar)}, scale={self.scale}, df={self.df}, mean={self.mean})"
