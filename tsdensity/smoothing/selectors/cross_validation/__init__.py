"""Least-squares and likelihood cross-validation."""

from tsdensity.smoothing.selectors.cross_validation.selector import CrossValidation

__all__ = ["CrossValidation"]
