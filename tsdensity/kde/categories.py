"""State variables whose values are labels, and the discrete kernels that smooth them."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError


@dataclass(frozen=True)
class Categories:
    """The levels of a categorical variable. Its bandwidth λ runs from 0, which keeps the levels apart, to `widest`.

    Of c unordered levels, a past state at the same one weighs 1 − λ and any other λ/(c − 1) (Aitchison and Aitken,
    1976). Among ordered levels the weights are 1 − λ and, at the distance d, (1 − λ) λᵈ/2 (Wang and van Ryzin, 1981).

    Examples:
        >>> Categories(("dry", "wet"), ordered=False).encode(["wet", "dry"], "weather").tolist()
        [1.0, 0.0]
    """

    levels: tuple[Hashable, ...]
    ordered: bool

    @classmethod
    def of(cls, column: pd.Series) -> "Categories | None":
        """Those of a pandas `Categorical` or of text; None for numbers."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column if column.cat.ordered else column.cat.remove_unused_categories()
            return cls(tuple(used.cat.categories.tolist()), bool(column.cat.ordered))
        labels = column.dropna()
        is_text = pd.api.types.infer_dtype(labels) == "string" and pd.to_numeric(labels, errors="coerce").isna().all()
        return cls(tuple(sorted(set(labels))), ordered=False) if is_text and len(labels) else None

    @property
    def positions(self) -> Floats:
        """The number that stands for each level. Whole numbers stand for themselves, and so keep their distances."""
        if all(isinstance(level, Integral) for level in self.levels):
            own = np.array(self.levels, dtype=float)
            if not self.ordered or (np.diff(own) > 0).all():
                return own
        return np.arange(len(self.levels), dtype=float)

    @property
    def widest(self) -> float:
        """The λ that smooths most. Unordered levels then weigh the same."""
        return 1.0 if self.ordered else max(1 - 1 / len(self.levels), 0.5)

    def encode(self, labels: Any, name: Hashable) -> Floats:
        """The positions of some labels, NaN where one is missing."""
        given = np.asarray(labels, dtype=object)
        slots = pd.Index(self.levels, dtype=object).get_indexer(given.ravel()).reshape(given.shape)
        unknown = given[(slots < 0) & ~pd.isna(given)]
        if unknown.size:
            raise InputError(f"{name} has no level {unknown[0]!r}. Use one of {list(self.levels)!r:.200}.")
        return np.where(slots < 0, np.nan, self.positions[slots])

    def decode(self, positions: Floats) -> np.ndarray:
        """The labels at some positions."""
        return pd.Index(self.levels).to_numpy()[pd.Index(self.positions).get_indexer(positions)]

    def log_weight(self, gaps: Floats, width: Floats | float) -> Floats:
        """The logarithm of the weight at each gap between positions, relative to that at no gap."""
        if self.ordered:
            return np.abs(gaps) * np.log(width) - np.log(2) * (gaps != 0)
        return (gaps != 0) * np.log(width / ((1 - width) * max(len(self.levels) - 1, 1)))

    def elasticity(self, gaps: Floats, width: float) -> Floats:
        """The derivative of `log_weight` by log λ."""
        return np.abs(gaps) if self.ordered else (gaps != 0) / (1 - width)
