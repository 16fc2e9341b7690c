"""Bandwidth selectors, and their short names."""

from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Selector
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.pilot import PilotPlugIn
from tsdensity.kde.selectors.plugin import PlugIn

SELECTORS: dict[str, Selector] = {
    "plugin": PlugIn(),
    "plugin_roussas": PlugIn("roussas"),
    "pilot": PilotPlugIn(),
    "cv_ls": CrossValidation("ls"),
    "cv_ml": CrossValidation("ml"),
}


def resolve(bandwidth: object) -> Bandwidth | Selector:
    """A user's `bandwidth` argument, with a short name replaced by its selector."""
    if isinstance(bandwidth, Bandwidth | Selector):
        return bandwidth
    if isinstance(bandwidth, str):
        return look_up("bandwidth selector", bandwidth, SELECTORS)
    raise InputError(
        f"bandwidth must be a Bandwidth such as tsd.Bandwidth(0.5), a selector, or one of: {', '.join(SELECTORS)}. "
        f"It is {bandwidth!r}."
    )
