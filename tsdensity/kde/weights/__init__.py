"""The three ways to weigh past transitions."""

from collections.abc import Callable
from dataclasses import dataclass

from tsdensity._util.checks import look_up
from tsdensity.kde.neighbourhood import Neighbourhood, Weights
from tsdensity.kde.weights.local_linear import local_linear
from tsdensity.kde.weights.nadaraya_watson import nadaraya_watson
from tsdensity.kde.weights.weighted_nw import weighted_nadaraya_watson


@dataclass(frozen=True)
class Method:
    """A weighting scheme. It is `balanced` if the weighted past states average to the state itself."""

    title: str
    weigh: Callable[[Neighbourhood], Weights]
    balanced: bool


METHODS = {
    "nw": Method("Nadaraya-Watson", nadaraya_watson, balanced=False),
    "ll": Method("local linear", local_linear, balanced=True),
    "wnw": Method("weighted Nadaraya-Watson", weighted_nadaraya_watson, balanced=True),
}


def get_method(name: str) -> Method:
    """The method called `name`."""
    return look_up("method", name, METHODS)
