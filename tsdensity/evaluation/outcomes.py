"""The result of a test, and how tests are applied to forecasts that overlap."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from tsdensity._util.arrays import Ints
from tsdensity._util.checks import MAX_HORIZON, check_count


class Outcome(NamedTuple):
    """A statistic and its p-value. Both are NaN if the test is undefined, and the note then says why."""

    statistic: float
    pvalue: float
    note: str = ""


def undefined(reason: str) -> Outcome:
    return Outcome(np.nan, np.nan, f"undefined: {reason}")


def chi_squared(statistic: float, degrees: int) -> Outcome:
    statistic = max(0.0, float(statistic))
    return Outcome(statistic, float(chdtrc(degrees, statistic)))


def stride(positions: Ints) -> int:
    """The spacing of the grid that some ascending origins lie on."""
    return int(np.gcd.reduce(np.diff(positions))) or 1


def overlap(positions: Ints, horizon: int) -> float:
    """How many places on that grid a forecast spans; 1 if it is over before the next is made."""
    return max(check_count("horizon", horizon, MAX_HORIZON) / stride(positions), 1)


def disjoint_sets(positions: Ints, horizon: int) -> list[Ints]:
    """The rows, split so that within a set no forecast is made before the previous one's target is known."""
    phases = positions // stride(positions) % math.ceil(overlap(positions, horizon))
    return [np.flatnonzero(phases == phase) for phase in np.unique(phases)]


def _bonferroni(outcomes: list[Outcome]) -> Outcome:
    """The worst result, its p-value multiplied by the number of tries (Diebold, Gunther and Tay, 1998)."""
    defined = [outcome for outcome in outcomes if not np.isnan(outcome.pvalue)]
    if len(outcomes) == 1 or not defined:
        return outcomes[0]
    worst, count = min(defined, key=lambda outcome: outcome.pvalue), len(outcomes)
    return Outcome(worst.statistic, min(1, count * worst.pvalue), f"the worst of {count} sets that do not overlap")


def run_tests(tests: Mapping[str, Callable[[Ints], Outcome]], sets: list[Ints]) -> pd.DataFrame:
    """`statistic`, `pvalue` and `note` for each test. A test is a function of the rows that it may use."""
    outcomes = [_bonferroni([test(rows) for rows in sets]) for test in tests.values()]
    return pd.DataFrame(outcomes, pd.Index(list(tests), name="test"))
