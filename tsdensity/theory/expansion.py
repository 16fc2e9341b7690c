"""The first terms of the bias and the variance, on arrays, for any method, lags and bandwidths."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from tsdensity._util.arrays import Floats
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.theory.truth import Section, Truth

_NODES, _WEIGHTS = leggauss(64)


def overlap(kernel: Kernel, b: float, c: float) -> float:
    """∫ K_b(u) K_c(u) du."""
    reach = kernel.reach * min(b, c)
    u = reach * (_NODES + 1) / 2
    return float(reach * _WEIGHTS @ (kernel.pdf(u / b) * kernel.pdf(u / c)) / (b * c))


class Influence(NamedTuple):
    """The error at each point is `factors` times that of a weighted mean of a function of the next value.

    That function is a kernel at the `places` ("density"), its integral ("cdf"), the value ("mean"), or the smoothed
    distance beyond the places on the side of the factor's sign ("excess").
    """

    kind: str
    places: Floats
    factors: Floats

    def take(self, rows: Any) -> "Influence":
        return Influence(self.kind, self.places[rows], self.factors[rows])

    def of(self, values: Floats, kernel: Kernel, a: Any) -> Floats:
        """With a first axis for the points, on which `values` may vary too."""
        places, factors = (part.reshape(-1, *[1] * max(values.ndim - 1, 1)) for part in (self.places, self.factors))
        u = (places - values) / a
        if self.kind == "excess":
            return factors * a * kernel.shortfall(-np.sign(factors) * u)
        if self.kind == "mean":
            return factors * values
        return factors * (kernel.cdf(u) if self.kind == "cdf" else kernel.pdf(u) / a)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The theory of one estimator on one process. It is `balanced` for local linear and weighted Nadaraya-Watson."""

    truth: Truth
    kernel: Kernel = GAUSSIAN
    balanced: bool = False

    def influence(self, y: Floats, z: Floats) -> Influence:
        """At pairs of a point and a state."""
        return Influence("density", y, np.ones(len(y)))

    def _along(self, y: Floats, z: Floats, rise: float, run: Floats) -> Floats:
        """Half the curvature, in a direction, of what the weights average: f(y, ·)/f(z), or f(y|·) if balanced."""
        law, marginal = self.truth.law, self.truth.marginal(z)

        def density(t: float) -> Floats:
            tilt = 1 if self.balanced or not run.any() else law.marginal(z + t * run) / marginal
            return law.conditional(y + t * rise, z + t * run) * tilt

        return self.kernel.variance * self.truth.curvature(density, 1 / self.truth.scale) / 2

    def numerator_bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        """a²B₁, when a = b with one lag."""
        b, _, shear = bandwidth.per_variable(z.shape[-1])
        in_states = (b[j] ** 2 * self._along(y, z, shear[j], run) for j, run in enumerate(np.eye(len(b))))
        return sum(in_states, bandwidth.a**2 * self._along(y, z, 1, 0 * b))

    def denominator_bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        """c²B₂, with one lag."""
        c, law, marginal = bandwidth.per_variable(z.shape[-1])[1], self.truth.law, self.truth.marginal(z)

        def along(run: Floats) -> Floats:
            return self.kernel.variance * self.truth.curvature(lambda t: law.marginal(z + t * run) / marginal, 1) / 2

        return law.conditional(y, z) * sum(c[j] ** 2 * along(run) for j, run in enumerate(np.eye(len(c))))

    def bias(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Floats:
        return self.numerator_bias(y, z, bandwidth) - (0 if self.balanced else self.denominator_bias(y, z, bandwidth))

    def _coefficients(self, count: int, bandwidth: Bandwidth, refined: bool) -> tuple[float, float]:
        """The α and β for which n f(z) · variance = α g + β g²."""
        (b, c, _), roughness = bandwidth.per_variable(count), self.kernel.roughness
        numerator, denominator = float(np.prod(roughness / b) * roughness / bandwidth.a), float(np.prod(roughness / c))
        if refined:
            shared = float(np.prod([overlap(self.kernel, *pair) for pair in zip(b, c, strict=True)]))
            return numerator, denominator - 2 * shared
        return numerator, denominator if (b != c).any() else 0

    def _variance(self, y: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        (linear, square), g = self._coefficients(z.shape[-1], bandwidth, refined), self.truth.law.conditional(y, z)
        return g * (linear + square * g) / (n * self.truth.marginal(z))

    def variance(self, y: Floats, z: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        """Lemma 2, or its leading terms. NaN where the refined form is negative."""
        variance = self._variance(y, z, n, bandwidth, refined)
        return np.where(variance >= 0, variance, np.nan)

    def covariance(self, y: Floats, state: Floats, n: float, bandwidth: Bandwidth, refined: bool) -> Floats:
        """Between the estimates at the values `y` of one state. The refined form lets the kernels in y overlap."""
        (linear, square), law = self._coefficients(len(state), bandwidth, refined), self.truth.law
        gaps, g = np.subtract.outer(y, y) / bandwidth.a, law.conditional(y, state)
        shared = self.kernel.convolution(gaps) / self.kernel.roughness if refined else gaps == 0
        between = law.conditional(np.add.outer(y, y) / 2, state)
        return (linear * shared * between + square * np.outer(g, g)) / (n * self.truth.marginal(state))

    def nodes(self, section: Section) -> tuple[Floats, Floats]:
        """The points and weights by which errors are integrated."""
        return section.thinned()[:2]

    def integrated(
        self, section: Section, state: Floats, n: float, bandwidth: Bandwidth, refined: bool
    ) -> tuple[float, float]:
        """The integrals over y of the squared bias and of the variance."""
        y, weights = self.nodes(section)
        variance = weights @ self._variance(y, state, n, bandwidth, refined)
        return float(weights @ self.bias(y, state, bandwidth) ** 2), float(variance) if variance >= 0 else np.nan
