"""Bandwidth selectors, and their short names."""

from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.auto import AutoBandwidth
from tsdensity.kde.selectors.base import Selector
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.function import FunctionSelector
from tsdensity.kde.selectors.neighbours import NearestNeighbours
from tsdensity.kde.selectors.pilot import LocalPlugIn, PilotPlugIn
from tsdensity.kde.selectors.plugin import PlugIn
from tsdensity.kde.selectors.recursive import Recursive

SELECTORS: dict[str, Selector] = {
    "auto": AutoBandwidth(),
    "plugin": PlugIn(),
    "plugin_roussas": PlugIn("roussas"),
    "pilot": PilotPlugIn(),
    "local": LocalPlugIn(),
    "recursive": Recursive(),
    "cv_ls": CrossValidation("ls"),
    "cv_ml": CrossValidation("ml"),
    "cv_cdf": CrossValidation("cdf"),
    "neighbours": NearestNeighbours(),
}


def resolve(bandwidth: object) -> Bandwidth | Selector:
    """A user's `bandwidth` argument, with a short name replaced by its selector."""
    if isinstance(bandwidth, Bandwidth | Selector):
        return bandwidth
    if isinstance(bandwidth, str):
        return look_up("bandwidth selector", bandwidth, SELECTORS)
    if callable(bandwidth) and not isinstance(bandwidth, type):
        return FunctionSelector(bandwidth)
    raise InputError(
        "bandwidth must be a Bandwidth such as tsd.Bandwidth(0.5), a selector, a function of (y, z), or one of: "
        f"{', '.join(SELECTORS)}. It is {bandwidth!r}."
    )
