"""Plug-in rules under a Gaussian reference."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem, Selection, Selector

CASES = {"equal": "(3.12)", "roussas": "(3.11)"}
_DEGENERATE = 1e-12


def equal_rule(reference: GaussianReference, kernel: Kernel, n: int, outputs: int = 1) -> float:
    """a/σ for a = b = c; (3.12) for one state variable. The reference's first `outputs` variables are the next values.

    With the slopes B and the residual covariance S, the bias is a² tr(M ∂²f/∂y∂y′)/2 for M = I + B′B.
    """
    slopes, noise, volume = reference.regression(outputs)
    if volume <= 0 or np.linalg.eigvalsh(reference.correlation)[0] < _DEGENERATE:
        raise InputError(
            "The next value or a conditioning variable is an exact linear function of the others, so no rule gives "
            "a bandwidth. Drop the redundant variable, or pass a Bandwidth."
        )
    count, curvature = len(reference.scales), np.linalg.solve(noise, np.eye(outputs) + slopes.T @ slopes)
    variance = count * kernel.roughness**count * np.sqrt((2 * np.pi) ** len(slopes) * volume)
    squared_bias = (2 * np.sum(curvature * curvature.T) + curvature.trace() ** 2) / 4
    squared_bias /= np.sqrt((4 * np.pi) ** outputs * np.linalg.det(noise))
    return float((variance / (n * squared_bias)) ** (1 / (count + 4)))


def roussas_rule(reference: GaussianReference, kernel: Kernel, n: int, sigma: float = 1.0) -> float:
    """a/σ by (3.11). The printed form is this with the series' own `sigma`."""
    rho, r = single_correlation(reference, "The Roussas rule"), kernel.roughness
    w = 1 - rho**2
    top = 16 * np.sqrt(np.pi) * w**2.5 * (np.sqrt(2 * np.pi) * r**2 + r / np.sqrt(2 * w)) / sigma
    return float((top / (n * (3 * rho**4 - 2 * rho**2 + 11))) ** (1 / 6))


def single_correlation(reference: GaussianReference, rule: str) -> float:
    if len(reference.scales) != 2:
        raise InputError(f"{rule} is defined for one conditioning variable. Use lags=1, or bandwidth='plugin'.")
    return float(reference.correlation[0, 1])


def scaled(standard: float, reference: GaussianReference, case: str) -> Bandwidth:
    """The bandwidths in the data's units, given a = b on the standardised variables."""
    a, b = standard * reference.scales[0], standard * reference.scales[1:]
    return Bandwidth(a, b, b * standard if case == "roussas" else None)


@dataclass(frozen=True)
class PlugIn(Selector):
    """The bandwidth that minimises the asymptotic integrated error at z = μ, were the series Gaussian.

    With w = 1 − ρ², the equal case has a = b = c = σ [16π√2 w^(5/2) R² / (3n (1 + ρ²)²)]^(1/6). These are (3.11) and
    (3.12) of Chen, Linton and Robinson (2001), with their printed forms corrected.

    Args:
        case: "equal", or "roussas" for a = b and c = a²/σ.
        independent: Take ρ = 0.
        printed: Use the formula as it is printed, to replicate the paper. It is wrong: see the errata.

    Examples:
        >>> import tsdensity as tsd
        >>> round(tsd.TransitionDensity(bandwidth=PlugIn()).fit(tsd.datasets.load("sunspots")).bandwidth.a, 6)
        9.151643
    """

    case: str = "equal"
    independent: bool = False
    printed: bool = False

    def __post_init__(self) -> None:
        look_up("case", self.case, CASES)

    def select(self, problem: Problem) -> Selection:
        reference = problem.reference.independent() if self.independent else problem.reference
        n, kernel = len(problem.transitions), problem.kernel
        if self.printed:
            bandwidth = self._as_printed(reference, kernel, n)
        else:
            rule = roussas_rule if self.case == "roussas" else equal_rule
            bandwidth = scaled(rule(reference, kernel, n), reference, self.case)
        notes = ", ρ = 0" * self.independent + ", as printed" * self.printed
        return Selection(problem.with_levels_apart(bandwidth), f"Gaussian plug-in {CASES[self.case]}{notes}")

    def _as_printed(self, reference: GaussianReference, kernel: Kernel, n: int) -> Bandwidth:
        square = single_correlation(reference, "The printed rule") ** 2
        if self.case == "roussas":
            sigma = float(reference.scales[0])
            a = sigma * roussas_rule(reference, kernel, n, sigma)
            return Bandwidth(a, a, a**2)
        misprint = 3 * (1 + square) ** 2 / (15 * square**2 - 50 * square + 39)
        return scaled(equal_rule(reference, kernel, n) * misprint ** (1 / 6), reference, self.case)
