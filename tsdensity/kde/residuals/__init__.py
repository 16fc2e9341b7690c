"""The kernel density of a standardised residual, given a state of several variables and the age of each transition."""

from tsdensity.kde.residuals.cells import Cells
from tsdensity.kde.residuals.density import ResidualKDE
from tsdensity.kde.residuals.selection import select_residual_kde

__all__ = ["Cells", "ResidualKDE", "select_residual_kde"]
