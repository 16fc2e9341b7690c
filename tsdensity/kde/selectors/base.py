"""What a bandwidth selector is given, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import Method


@dataclass(frozen=True, eq=False)
class Problem:
    """The transitions to smooth, after any shear, and the estimator that will smooth them.

    Under a shear, `slopes` holds it and `unsheared` the values as they were observed. Slopes of zero rule one out.
    """

    transitions: Transitions
    reference: GaussianReference
    kernel: Kernel
    method: Method
    slopes: Floats | None = None
    unsheared: Floats | None = None

    @classmethod
    def of(
        cls,
        transitions: Transitions,
        kernel: Kernel,
        method: Method,
        slopes: Floats | None = None,
        reference: GaussianReference | None = None,
    ) -> "Problem":
        """Shear the transitions if there are slopes. `reference` is that of the unsheared ones, if it is known.

        A kernel of higher order gets the bandwidths of the density that stands in for it.
        """
        kernel = kernel.positive
        if slopes is None or not slopes.any():
            return cls(transitions, reference or GaussianReference.of_pairs(transitions), kernel, method, slopes)
        sheared = transitions.sheared(slopes)
        if sheared.y.std() < 1e-9 * transitions.y.std():
            raise InputError("The shear predicts every value exactly, so no rule gives a bandwidth. Pass a Bandwidth.")
        return cls(sheared, GaussianReference.of_pairs(sheared), kernel, method, slopes, transitions.y)

    def with_levels_apart(self, bandwidth: Bandwidth) -> Bandwidth:
        """A rule of thumb's bandwidth, with λ = 1/n for categorical variables: no rule knows how alike levels are."""
        if not self.transitions.categories:
            return bandwidth
        widths = bandwidth.per_variable(self.transitions.z.shape[1])[:2]
        return Bandwidth(bandwidth.a, *np.where(self.transitions.continuous, widths, 1 / len(self.transitions)))


@dataclass(frozen=True)
class Selection:
    """A bandwidth and how it was found.

    Attributes:
        bandwidth: The choice.
        rule: The rule in words.
        criterion: The cross-validation criterion at the choice, if there is one.
        converged: Whether the search converged, if there was one.
        at_bound: The bandwidths, such as "a" or "b2", that ended at the lower limit of the search.
        smoothed_away: The positions of the state variables that ended with no influence.
        plugin: The plug-in rule's value, if the selector weighed it against another.
    """

    bandwidth: Bandwidth
    rule: str
    criterion: float | None = None
    converged: bool | None = None
    at_bound: tuple[str, ...] = ()
    smoothed_away: tuple[int, ...] = ()
    plugin: Bandwidth | None = None


class Selector(ABC):
    """A way to choose bandwidths from data."""

    varies: ClassVar[bool] = False
    """Whether its bandwidths differ between states, values or transitions."""

    @abstractmethod
    def select(self, problem: Problem) -> Selection: ...
