"""Distributions as their quantiles at fixed levels: the form in which forecasters' answers are compared and pooled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from tsdensity._util.arrays import Floats, Ints

SPACING, _REACH = 0.125, 4.75
SCORES = np.arange(-_REACH, _REACH + SPACING / 2, SPACING)
"""The levels as normal scores. They reach to one in a million."""

LEVELS = ndtr(SCORES)
MEDIAN = len(SCORES) // 2
MASSES = softmax(-(SCORES**2) / 2)
"""The probability that each quantile stands for."""


class QuantileTable(NamedTuple):
    """The probabilities `masses` (rows, atoms) of some point masses, and the rest's `quantiles` (rows, `LEVELS`).

    The series' `Support` says where the point masses lie. The quantiles of a count are those before it is rounded.
    """

    quantiles: Floats
    masses: Floats

    @classmethod
    def joined(cls, tables: Sequence["QuantileTable"]) -> "QuantileTable":
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    @classmethod
    def assembled(cls, parts: Sequence[tuple[Ints, "QuantileTable"]]) -> "QuantileTable":
        """From tables, each with the ascending row numbers that it fills."""
        if len(parts) == 1:
            return parts[0][1]
        rows, tables = zip(*parts, strict=True)
        return cls.joined(tables).take(np.concatenate(rows).argsort())

    def take(self, rows: np.ndarray) -> "QuantileTable":
        return QuantileTable(self.quantiles[rows], self.masses[rows])
