"""Where a forecast starts from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Origin:
    """The end of a history, and how the rows of a forecast follow it.

    Attributes:
        values: The latest values, NaN at gaps.
        index: Their labels.
        steps: How far ahead each row of the forecast lies.
        cumulative: Whether the rows are of the running sum.
        is_dated: Whether the rows' labels continue `index`. After irregular times they only count steps.
        mapped_path: What `path` gives after arithmetic or a transform of the forecast.
    """

    values: Floats
    index: pd.Index
    steps: Ints
    cumulative: bool
    is_dated: bool
    mapped_path: Floats | None = None

    def take(self, rows: Ints) -> "Origin":
        return replace(self, steps=self.steps[rows])

    def mapped(self, function: Callable[[Floats], Floats]) -> "Origin":
        """With the path on the scale of function(forecast), and a gap wherever that is not finite."""
        path = function(self.path())
        return replace(self, mapped_path=np.where(np.isfinite(path), path, np.nan))

    def path(self) -> Floats:
        """The history on the forecast's scale. A running sum is 0 at the origin, and unknown before a gap."""
        if self.mapped_path is not None:
            return self.mapped_path
        return np.append(-np.cumsum(self.values[:0:-1])[::-1], 0) if self.cumulative else self.values
