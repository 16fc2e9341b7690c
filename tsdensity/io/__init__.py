"""Reading series from files, and writing results."""

from tsdensity.io.reading import read_frame, read_series

__all__ = ["read_frame", "read_series"]
