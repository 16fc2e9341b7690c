"""Fits in files that hold data only."""

from tsdensity.storage.files import load, save

__all__ = ["load", "save"]
