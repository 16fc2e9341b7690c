"""`Predictive`: the labelled vector of distributions that every model returns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import MAX_PATHS, check_cells, check_count, check_numbers, check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions import regions
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.origin import Origin
from tsdensity.distributions.partitioned import stack

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """One proper distribution for each label of `index`.

    A function of a value or a probability takes a scalar and gives a Series, takes a list and gives a DataFrame with
    a column for each entry, or takes a Series with the same index and works row by row.

    Examples:
        >>> import tsdensity as tsd
        >>> forecast = tsd.TransitionDensity().fit(tsd.datasets.load("sunspots")).forecast()
        >>> forecast.quantile([0.05, 0.5, 0.95]).round(2).to_numpy().tolist()
        [[-7.53, 12.66, 45.47]]
    """

    distribution: Distribution
    index: pd.Index
    name: Hashable = None
    origin: Origin | None = None

    @classmethod
    def concat(cls, parts: Sequence["Predictive"]) -> "Predictive":
        """The rows of all parts, in order."""
        index = parts[0].index.append([part.index for part in parts[1:]])
        return cls(stack([part.distribution for part in parts]), index, parts[0].name)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def iloc(self) -> "_Selector":
        """Select rows by position. The result is always a `Predictive`."""
        return _Selector(self, "iloc")

    @property
    def loc(self) -> "_Selector":
        """Select rows by label. The result is always a `Predictive`."""
        return _Selector(self, "loc")

    def _column(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values[:, 0], self.index, name=name)

    def _evaluate(self, method: str, argument: Any, numbers: Floats, ceiling: float | None = None) -> Any:
        def evaluate(points: Floats) -> Floats:
            if not (points.size and len(self)):
                return np.empty((len(self), points.shape[1]))
            values = getattr(self.distribution, method)(points)
            return values if ceiling is None else np.minimum(values, ceiling)

        if isinstance(argument, pd.Series):
            if not argument.index.equals(self.index):
                raise InputError(
                    "A Series is matched row by row, so it needs the forecast's own index. Use "
                    "series.reindex(forecast.index), or pass a list to evaluate every value in every row."
                )
            return self._column(evaluate(numbers[:, None]), method)
        if numbers.ndim > 1:
            raise InputError(f"{method} takes a scalar, a flat list or a Series, not the shape {numbers.shape}.")
        check_cells("The table of results", len(self), numbers.size)
        values = evaluate(numbers.reshape(1, -1))
        return self._column(values, method) if numbers.ndim == 0 else pd.DataFrame(values, self.index, numbers)

    def pdf(self, y: ArrayLike) -> Any:
        """The density; at a point mass, its probability."""
        return self._evaluate("pdf", y, check_numbers("y", y))

    def logpdf(self, y: ArrayLike) -> Any:
        """The logarithm of `pdf`, finite however far out y lies under the Gaussian kernel."""
        return self._evaluate("logpdf", y, check_numbers("y", y))

    def cdf(self, y: ArrayLike) -> Any:
        """P(X ≤ y)."""
        return self._evaluate("cdf", y, check_numbers("y", y), ceiling=1)

    def sf(self, y: ArrayLike) -> Any:
        """P(X > y), computed directly so that small tails keep their precision."""
        return self._evaluate("sf", y, check_numbers("y", y), ceiling=1)

    def point_mass(self, y: ArrayLike) -> Any:
        """P(X = y), which is zero unless the model gives exact zeros a probability."""
        return self._evaluate("point_mass", y, check_numbers("y", y))

    def quantile(self, p: ArrayLike) -> Any:
        """The least y with cdf(y) ≥ p. The value at risk is `quantile(0.01)`."""
        return self._evaluate("quantile", p, check_probability("The level", p))

    def expected_shortfall(self, p: ArrayLike) -> Any:
        """The mean below the p-quantile, in the series' own sign."""
        return self._evaluate("expected_shortfall", p, check_probability("The level", p))

    def crps(self, y: ArrayLike) -> Any:
        """The continuous ranked probability score, E|X − y| − E|X − X′|/2 (Gneiting and Raftery, 2007)."""
        return self._evaluate("crps", y, check_numbers("y", y))

    def mean(self) -> pd.Series:
        """The mean of each row."""
        return self._column(self.distribution.mean(), "mean")

    def median(self) -> pd.Series:
        """The median of each row."""
        return self.quantile(0.5).rename("median")

    def var(self) -> pd.Series:
        """The variance of each row."""
        return self._column(self.distribution.var(), "var")

    def std(self) -> pd.Series:
        """The standard deviation of each row."""
        return (self.var() ** 0.5).rename("std")

    def interval(self, coverage: float = 0.9) -> pd.DataFrame:
        """The central interval, as columns `lower` and `upper`."""
        tail = (1 - check_probability("coverage", coverage).item()) / 2
        return self.quantile([tail, 1 - tail]).set_axis(["lower", "upper"], axis=1)

    def hdr(self, coverage: float = 0.9) -> pd.DataFrame:
        """The highest-density region (Hyndman, 1996): `lower` and `upper`, with a label repeated for each interval."""
        mass = check_probability("coverage", coverage).item()
        return self._several_a_row(lambda row: regions.highest_density(row, mass), ["lower", "upper"])

    def modes(self, prominence: float = 0.01) -> pd.DataFrame:
        """Local modes: `mode` and `density`, with a label repeated for each.

        A peak counts if it rises above its valley by `prominence` times the highest density.
        """
        rise = check_probability("prominence", prominence).item()
        return self._several_a_row(lambda row: regions.modes(row, rise), ["mode", "density"])

    def _several_a_row(self, find: Callable[[Distribution], Floats], columns: list[str]) -> pd.DataFrame:
        found = [np.empty((0, 2))] * len(self)
        for rows, block in self.distribution.blocks():
            for place, row in enumerate(rows):
                found[row] = find(block.take(np.array([place])))
        index = self.index.repeat([len(pairs) for pairs in found])
        return pd.DataFrame(np.vstack([np.empty((0, 2)), *found]), index, columns)

    def sample(self, size: int, rng: Seed = None) -> pd.DataFrame:
        """Independent draws from each row. For joint paths use the fit's `simulate`."""
        check_cells("The table of draws", len(self), check_count("size", size, MAX_PATHS))
        return pd.DataFrame(self.distribution.sample(size, np.random.default_rng(rng)), self.index)

    def to_frame(self, quantiles: ArrayLike = (0.05, 0.5, 0.95), shortfall: float | None = 0.05) -> pd.DataFrame:
        """A table of `mean`, `std`, quantiles such as `q0.05` and the expected shortfall, such as `es0.05`."""
        levels = np.atleast_1d(check_probability("A quantile's level", quantiles))
        columns = {"mean": self.mean().to_numpy(), "std": self.std().to_numpy()}
        columns |= {f"q{p:.12g}": values for p, values in zip(levels, self.quantile(levels).to_numpy().T, strict=True)}
        if shortfall is not None:
            columns[f"es{shortfall:.12g}"] = self.expected_shortfall(shortfall).to_numpy()
        return pd.DataFrame(columns, self.index)

    def plot(self, ax: "Axes | None" = None, kind: str | None = None, **options: Any) -> "Axes":
        """A fan chart after the recent history; for a single row or for `given`, densities.

        Args:
            ax: Where to draw; by default in a new figure.
            kind: "fan", "density", "stacked" or "regions" (of highest density).
            options: `coverage`, the masses to shade; for a fan, `history`, how many past values to show.
        """
        from tsdensity.plots import plot_forecast

        return plot_forecast(self, ax, kind, **options)

    def _title(self) -> str:
        subject = "" if self.name is None else f" of {self.name}"
        shown = f", the first {_SHOWN_ROWS} shown" if len(self) > _SHOWN_ROWS else ""
        return f"Predictive{subject}: {len(self):,} distribution{'' if len(self) == 1 else 's'}{shown}"

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.iloc[:_SHOWN_ROWS].to_frame()}" if len(self) else self._title()

    def _repr_html_(self) -> str:
        return Summary(self._title(), {}, [self.iloc[:_SHOWN_ROWS].to_frame()] if len(self) else []).as_html()


@dataclass(frozen=True)
class _Selector:
    source: Predictive
    kind: str

    def __getitem__(self, key: Any) -> Predictive:
        positions = pd.Series(np.arange(len(self.source)), self.source.index)
        rows = np.atleast_1d(np.asarray(getattr(positions, self.kind)[key]))
        source = self.source
        origin = source.origin and source.origin.take(rows)
        return Predictive(source.distribution.take(rows), source.index[rows], source.name, origin)
