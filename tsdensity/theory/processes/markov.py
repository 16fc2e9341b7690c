"""Markov chains whose densities have closed forms."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
import scipy
from scipy import special

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.models.baselines.short_rate import cir_chi_square
from tsdensity.theory.processes.base import POSITIVE, STABLE, Range, Stationary, normal_pdf
from tsdensity.theory.processes.linear import AR


@dataclass(frozen=True, repr=False)
class IID(Stationary):
    """Independent draws from a frozen continuous scipy distribution, by default the standard normal.

    Examples:
        >>> IID(scipy.stats.t(4))
        IID(t(4))
    """

    distribution: Any = field(default_factory=lambda: scipy.stats.norm())

    def __post_init__(self) -> None:
        if not isinstance(getattr(self.distribution, "dist", None), scipy.stats.rv_continuous):
            raise InputError("distribution must be a frozen continuous distribution, such as scipy.stats.t(4).")
        if np.ndim(self.distribution.median()) or np.isnan(self.distribution.median()):
            raise InputError(f"The parameters of {self!r} do not give one distribution. Correct them.")

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.distribution.rvs(n, random_state=rng)

    def _transition(self, y: Floats, z: Floats) -> Floats:
        return self._marginal(y)

    def _marginal(self, z: Floats) -> Floats:
        return np.asarray(self.distribution.pdf(z))

    def __repr__(self) -> str:
        frozen = self.distribution
        arguments = [*map(str, frozen.args), *(f"{name}={value}" for name, value in frozen.kwds.items())]
        return f"IID({frozen.dist.name}({', '.join(arguments)}))"


@dataclass(frozen=True)
class CoxIngersollRoss(Stationary):
    """dX = speed (mean − X) dt + volatility √X dW, observed every `step`.

    Transitions are scaled non-central χ² and the stationary law is gamma, so draws and densities are exact.

    Examples:
        >>> bool(CoxIngersollRoss().simulate(100, rng=0).min() > 0)
        True
    """

    speed: float = 0.5
    mean: float = 1.0
    volatility: float = 0.4
    step: float = 1.0

    def __post_init__(self) -> None:
        Range(0, reason=" for the process to be stationary").check(self, "speed", "mean")
        POSITIVE.check(self, "volatility", "step")

    @property
    def _chi_square(self) -> tuple[float, float, float]:
        return cir_chi_square(self.speed, self.mean, self.volatility, self.step)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        df, scale, carry = self._chi_square
        start = rng.gamma(df / 2, 2 * self.mean / df)
        path = accumulate(range(n - 1), lambda x, _: scale * rng.noncentral_chisquare(df, carry * x), initial=start)
        return np.fromiter(path, float, n)

    def _transition(self, y: Floats, z: Floats) -> Floats:
        df, scale, carry = self._chi_square
        return np.asarray(scipy.stats.ncx2.pdf(y, df, carry * z, scale=scale))

    def _marginal(self, z: Floats) -> Floats:
        df = self._chi_square[0]
        return np.asarray(scipy.stats.gamma.pdf(z, df / 2, scale=2 * self.mean / df))


@dataclass(frozen=True)
class GaussianCopula(Stationary):
    """A Gaussian AR(1) with correlation `rho`, mapped onto Student t margins with `df` degrees of freedom.

    With df ≤ 2 it has no variance. Draws and densities are exact.

    Examples:
        >>> round(float(GaussianCopula(df=1).marginal_pdf(0) * np.pi), 6)
        1.0
    """

    rho: float = 0.5
    df: float = 3.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        STABLE.check(self, "rho")
        POSITIVE.check(self, "df", "scale")

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        scores = AR(self.rho, np.sqrt(1 - self.rho**2)).simulate(n, rng)
        return self.scale * np.copysign(special.stdtrit(self.df, special.ndtr(-np.abs(scores))), scores)

    def _score(self, x: Floats) -> Floats:
        tail = np.maximum(special.stdtr(self.df, -np.abs(x) / self.scale), 1e-300)
        return np.copysign(special.ndtri(tail), x)

    def _transition(self, y: Floats, z: Floats) -> Floats:
        score = self._score(y)
        jacobian = self._marginal(y) / normal_pdf(score, 0, 1)
        return normal_pdf(score, self.rho * self._score(z), np.sqrt(1 - self.rho**2)) * jacobian

    def _marginal(self, z: Floats) -> Floats:
        return np.asarray(scipy.stats.t.pdf(z, self.df, scale=self.scale))
