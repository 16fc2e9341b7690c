"""A bandwidth that shrinks with the sample size at a chosen rate."""

from dataclasses import dataclass, replace

import numpy as np

from tsdensity._util.checks import check_numbers, look_up
from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Problem, Selection, Selector

_POWERS = {"equal": 1.0, "roussas": 2.0, "rosenblatt": 1.5}


@dataclass(frozen=True)
class PowerLaw(Selector):
    """a = b = constant · σ · n^(−rate), for n transitions.

    The rate 1/6 balances bias and variance with one lag. Theorem 3 of Chen, Linton and Robinson (2001) needs a rate
    between 1/6 and 1/2.

    Args:
        constant: The bandwidth at n = 1, in units of σ.
        rate: The exponent, as a positive number.
        case: "equal" for c = b, "roussas" for c = b²/σ, or "rosenblatt" for c = σ (b/σ)^power.
        scale: σ. By default it is each variable's sample standard deviation.
        power: In Rosenblatt's case (2.6), b = o(√c), it lies between 0 and 2. The default is 1.5.

    Examples:
        >>> import tsdensity as tsd
        >>> tsd.TransitionDensity(bandwidth=PowerLaw(rate=0.25, scale=1.0)).fit(np.sin(np.arange(17))).bandwidth.a
        0.5
    """

    constant: float = 1.0
    rate: float = 1 / 6
    case: str = "equal"
    scale: float | None = None
    power: float | None = None

    def __post_init__(self) -> None:
        look_up("case", self.case, _POWERS)
        for name in ("constant", "rate", *(name for name in ("scale", "power") if getattr(self, name) is not None)):
            value = check_numbers(name, getattr(self, name))
            if value.ndim or not 0 < value < np.inf:
                raise InputError(f"{name} must be one positive number, not {getattr(self, name)!r}.")
            object.__setattr__(self, name, float(value))
        if self.power is not None and (self.case != "rosenblatt" or self.power >= 2):
            raise InputError("power belongs to case='rosenblatt', and must be below 2, which is the Roussas case.")

    def select(self, problem: Problem) -> Selection:
        reference = problem.reference
        if self.scale is not None:
            reference = replace(reference, scales=np.full(len(reference.scales), self.scale))
        standard, (own, *states) = self.constant * len(problem.transitions) ** -self.rate, reference.scales
        b, c = np.outer([standard, standard ** (self.power or _POWERS[self.case])], states)
        bandwidth = problem.with_levels_apart(Bandwidth(standard * own, b, c))
        return Selection(bandwidth, f"power law, {self.constant:g} σ n^(−{self.rate:.4g}), {self.case} case")
