"""Forecasts kept in a short form, so that a backtest's many scores do not each pass over the whole sample."""

import pickle
from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.distribution import Continuous, Distribution, rows_of
from tsdensity.distributions.partitioned import Stacked

ShortForms = list[tuple[Ints, Continuous]]

_BYTES_A_ROW, _BYTES_IN_ALL = 10_000, 250_000_000
_FAINT = 1e-6
"""A short form is exact in absolute terms only, so values below this come from the full one."""


@dataclass(frozen=True, eq=False)
class Abridged(Continuous):
    """Rows that are built on demand, and the same rows condensed."""

    full: Distribution
    short: Continuous

    def __len__(self) -> int:
        return len(self.short)

    def take(self, rows: Ints) -> "Abridged":
        return Abridged(self.full.take(rows), self.short.take(rows))

    def _at(self, method: str, y: Floats, floor: Floats | float) -> Floats:
        values = getattr(self.short, method)(y)
        rows = np.flatnonzero((values < floor).any(axis=1))
        if rows.size:
            values[rows] = getattr(self.full.take(rows), method)(rows_of(y, rows))
        return values

    def logpdf(self, y: Floats) -> Floats:
        return self._at("logpdf", y, np.log(_FAINT) - np.log(self.var()) / 2)

    def cdf(self, y: Floats) -> Floats:
        return self._at("cdf", y, _FAINT)

    def sf(self, y: Floats) -> Floats:
        return self._at("sf", y, _FAINT)

    def shortfall(self, y: Floats) -> Floats:
        return self._at("shortfall", y, _FAINT * np.sqrt(self.var()))

    def quantile(self, p: Floats) -> Floats:
        return (self.short if np.minimum(p, 1 - p).min() >= _FAINT else self.full).quantile(p)

    def crps(self, y: Floats) -> Floats:
        return self.short.crps(y)

    def mean(self) -> Floats:
        return self.short.mean()

    def var(self) -> Floats:
        return self.short.var()

    def spread(self) -> Floats:
        return self.short.spread()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.short.sample(size, rng)

    def support(self) -> tuple[Floats, Floats]:
        return self.short.support()

    def knots(self) -> Floats:
        return self.short.knots()

    def condensed(self) -> Continuous:
        return self.short


def short_forms(forecasts: Distribution, total: int) -> ShortForms:
    """All rows condensed; none if some cannot be, or if `total` rows like them would take too much memory."""
    forms = []
    for rows, block in forecasts.blocks():
        if not isinstance(block, Continuous) or (short := block.condensed()) is block:
            return []
        if len(pickle.dumps(short)) > len(rows) * min(_BYTES_A_ROW, _BYTES_IN_ALL / total):
            return []
        forms.append((rows, short))
    return forms


def abridge(full: Distribution, forms: ShortForms) -> Distribution:
    """The same distributions, evaluated through their short forms if they have any."""
    return Stacked(tuple((rows, Abridged(full.take(rows), short)) for rows, short in forms)) if forms else full
