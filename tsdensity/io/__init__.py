"""Reading series from files, and writing results."""

from tsdensity.io.reading import read_series
from tsdensity.io.regressors import read_frame

__all__ = ["read_frame", "read_series"]
