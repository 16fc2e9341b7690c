"""Cross-validation of the density, by least squares or likelihood, and of the distribution function."""

from tsdensity.kde.selectors.cross_validation.selector import CrossValidation

__all__ = ["CrossValidation"]
