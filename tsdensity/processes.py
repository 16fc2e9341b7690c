"""Stationary processes to simulate from and to check estimates against."""

from tsdensity.theory.processes import *  # noqa: F403
from tsdensity.theory.processes import __all__ as __all__
