"""The kernel estimate on pairs, and on the pooled transitions of a panel."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.kde.chain import Chain
from tsdensity.kde.transitions import Transitions
from tsdensity.models.base import Saveable
from tsdensity.models.transition.conditional import ConditionalDensity
from tsdensity.models.transition.dynamics import step_index


@dataclass(frozen=True, eq=False, repr=False)
class PairsFit(ConditionalDensity, Saveable):
    """The estimator on pairs (Y, Z) that are not lags of one series.

    If Z is one number, or the lags of a panel, the methods that take several steps treat Y as its next value.

    Attributes:
        lead: For a panel, the number of the series' steps that one transition spans.
    """

    pairs: Transitions
    names: tuple[Hashable, ...]
    lead: int | None = None

    @property
    def transitions(self) -> Transitions:
        return self.pairs

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return self.names

    @cached_property
    def _chain(self) -> Chain:
        if self.lead != 1 and (len(self.names) > 1 or self.pairs.categories):
            raise InputError(
                f"A step gives the next value, but not the next {list(self.names)}, so no further step can follow. "
                "Use a state of one number, or a panel with lead=1."
            )
        return Chain((self.estimator,), self._bounds, self.model.lag_list if self.lead == 1 else (1,), self.lead or 1)

    def _present(self) -> Floats:
        raise InputError("These transitions belong to no one series, so there is no present state. Give start=.")

    def simulate(
        self, horizon: int, paths: int = 1000, rng: Seed = None, *, start: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Paths from the state `start`: a row for each step and a column for each path."""
        values = self._simulated(start, horizon, paths, rng)[:, 0]
        return pd.DataFrame(values, step_index(horizon), copy=False).rename_axis(columns="path")

    def summary(self) -> Summary:
        """The sample, the bandwidths and the rule that chose them."""
        facts = {"Transitions (n)" if self.lead else "Pairs (n)": str(self.nobs)}
        facts |= {} if self.pairs.groups is None else {"Series": f"{len(np.unique(self.pairs.groups)):,}"}
        facts |= {"Lead": f"{self.lead:,} step(s)"} if self.lead else {}
        return self._summary(
            "Kernel transition density of a panel" if self.lead else "Kernel conditional density", facts
        )

    def __repr__(self) -> str:
        return f"<PairsFit on {self.nobs:,} pairs>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
