"""Fits in files that hold data only."""

from tsdensity.io.saved.files import load, save

__all__ = ["load", "save"]
