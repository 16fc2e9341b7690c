"""Bandwidths for the recursive estimator."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.plugin import CASES, PlugIn, scaled


@dataclass(frozen=True)
class Recursive(Selector):
    """f̂(y|z) = Σ K_aᵢ(y − Yᵢ) K_bᵢ(z − Zᵢ) / Σ K_cᵢ(z − Zᵢ), with aᵢ ∝ i^(−rate) (Roussas, 1991).

    Each transition keeps the bandwidths that it came with. So `append` only adds terms, and yet the estimate stays
    consistent, which it does not under fixed bandwidths. The result's a and b are those of the last transition.
    They are the plug-in rule's, narrowed for the wider ones before it.

    Args:
        rate: Below 1/2. By default the best one, 1/(5 + q) for q state variables.
        case: As for `PlugIn`.

    Examples:
        >>> import tsdensity as tsd
        >>> tsd.TransitionDensity(bandwidth=Recursive(0.2)).fit(tsd.datasets.load("sunspots")).bandwidth.recursive
        (0.2, 308.0)
    """

    rate: float | None = None
    case: str = "equal"
    varies: ClassVar[bool] = True

    def __post_init__(self) -> None:
        look_up("case", self.case, CASES)
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < 0.5):
            raise InputError(f"rate must be a number between 0 and 1/2, such as 1/6, not {self.rate!r}.")

    def select(self, problem: Problem) -> Selection:
        count, variables = problem.transitions.z.shape
        rate = self.rate or 1 / (5 + variables)
        # Over the last bandwidth's, the bias is 1/(1 − 2 rate) and the variance 1/(1 + (q + 1) rate).
        narrowing = ((1 - 2 * rate) ** 2 / (1 + (variables + 1) * rate)) ** (1 / (5 + variables))
        standard = narrowing * PlugIn(self.case).select(problem).bandwidth.a / problem.reference.scales[0]
        bandwidth = replace(scaled(standard, problem.reference, self.case), recursive=(rate, count))
        return Selection(bandwidth, f"recursive, i^(−{rate:.4g}), {self.case} case")
