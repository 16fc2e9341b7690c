"""The stretch of a series on which filters are estimated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.filters.candidates import Candidates

LATEST = 20_000
"""Parameters come from at most this many transitions. More would cost time and change little."""


def complete_origins(values: Floats) -> Ints:
    """The positions at which a value and the next are both observed."""
    return np.flatnonzero(~np.isnan(values[:-1] + values[1:]))


@dataclass(frozen=True, eq=False)
class Sample:
    """Values on a filter's scale, standardised exogenous columns, and which values a point mass accounts for."""

    values: Floats
    exog: Floats
    in_atom: Bools
    most_lags: int

    @cached_property
    def origins(self) -> Ints:
        return complete_origins(self.values)[-LATEST:]

    @cached_property
    def order(self) -> int:
        return max(min(self.most_lags, int(np.count_nonzero(~self.in_atom[self.origins + 1])) // 6), 1)

    @cached_property
    def joined(self) -> Floats:
        """Gaps are spanned by straight lines, which serve only as distant lags: no transition starts or ends in one."""
        return pd.Series(self.values).interpolate().to_numpy()

    def candidates(self, periods: tuple[float, ...]) -> Candidates:
        return Candidates(self.joined, np.nan_to_num(self.exog), self.origins, periods, self.order)
