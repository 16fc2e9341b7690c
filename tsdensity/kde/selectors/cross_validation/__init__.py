"""Least-squares and likelihood cross-validation."""

from tsdensity.kde.selectors.cross_validation.selector import CrossValidation

__all__ = ["CrossValidation"]
