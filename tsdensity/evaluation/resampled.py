"""The result of a test whose p-value comes from a bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.summary import Summary


def bootstrap_pvalues(observed: Floats, draws: Floats) -> Floats:
    """For each statistic, the share of draws whose largest statistic reaches it (Westfall and Young, 1993).

    The sample counts as one of the draws. The least p-value is that of all the statistics together.
    """
    return (1 + (draws.max(axis=1)[:, None] >= observed).sum(axis=0)) / (len(draws) + 1)


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapTest:
    """A test that looks for several kinds of departure at once.

    Attributes:
        name: The test's name.
        hypothesis: What it tests, in words.
        parts: `statistic` and `pvalue` for each kind of departure. The p-values allow for there being several.
        nobs: The number of transitions.
        draws: The number of bootstrap samples. No p-value is below 1/(draws + 1).
    """

    name: str
    hypothesis: str
    parts: pd.DataFrame
    nobs: int
    draws: int

    @property
    def statistic(self) -> float:
        """The largest of the parts' statistics."""
        return float(np.max(self.parts["statistic"]))

    @property
    def pvalue(self) -> float:
        """A small one speaks against the hypothesis."""
        return float(np.min(self.parts["pvalue"]))

    def summary(self) -> Summary:
        """The hypothesis, the p-value, and where the data depart from it."""
        facts = {"Hypothesis": self.hypothesis, "Transitions (n)": f"{self.nobs:,}"}
        facts |= {"Statistic": f"{self.statistic:.3f}", "p-value": f"{self.pvalue:.3f}, from {self.draws:,} draws"}
        return Summary(self.name, facts, [self.parts.round(3)])

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
