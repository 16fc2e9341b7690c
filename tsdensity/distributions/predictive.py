"""`Predictive`: the labelled vector of distributions that every model returns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.checks import MAX_PATHS, check_cells, check_count, check_numbers, check_probability, look_up
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions import interpolated, regions, scipy_laws
from tsdensity.distributions.bounds import Bounds, BoundsLike
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.empirical import from_draws
from tsdensity.distributions.maps import CHECKED_LEVELS, Function, Signed, checked_map
from tsdensity.distributions.origin import Origin
from tsdensity.distributions.partitioned import stack
from tsdensity.distributions.tables import check_same_index, read_operand, read_quantiles, read_table
from tsdensity.distributions.transformed import linear, mapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """One proper distribution for each label of `index`.

    A function of a value or a probability takes a scalar and gives a Series, takes a list and gives a DataFrame with
    a column for each entry, or takes a Series with the same index and works row by row.

    Adding, subtracting, multiplying or dividing by a number, or by a Series with the same index, gives the
    distributions of the result.

    Examples:
        >>> import tsdensity as tsd
        >>> forecast = tsd.TransitionDensity(bandwidth="plugin").fit(tsd.datasets.load("sunspots")).forecast()
        >>> forecast.quantile([0.05, 0.5, 0.95]).round(2).to_numpy().tolist()
        [[-7.53, 12.66, 45.47]]
    """

    distribution: Distribution
    index: pd.Index
    name: Hashable = None
    origin: Origin | None = None

    # With these, numpy and pandas on the left of an operator leave the arithmetic to this class.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __post_init__(self) -> None:
        if not isinstance(self.distribution, Distribution):
            raise InputError(
                f"A Predictive is not built directly from {type(self.distribution).__name__}. Use "
                "Predictive.from_scipy(distribution, index), from_samples(draws) or from_quantiles(table)."
            )

    @classmethod
    def from_scipy(cls, frozen: Any, index: Any = None) -> "Predictive":
        """From a continuous or discrete scipy distribution, whose parameters may be arrays with a value for each row.

        The index is by default that of a parameter that is a Series, or else 0, 1, … A moment that does not exist is
        infinite or NaN, as scipy gives it.

        Examples:
            >>> from scipy import stats
            >>> Predictive.from_scipy(stats.poisson([2, 20])).quantile(0.95).tolist()
            [5.0, 28.0]
        """
        labelled = [values.index for values in scipy_laws.parameters_of(frozen) if isinstance(values, pd.Series)]
        if not all(labels.equals(labelled[0]) for labels in labelled):
            raise InputError("The parameters are Series with different indexes. Align them, or pass arrays.")
        if index is None:
            index = labelled[0] if labelled else None
        elif not isinstance(index, pd.Index):
            index = pd.Index(index if pd.api.types.is_list_like(index) else [index])
        distribution = scipy_laws.from_scipy(frozen, None if index is None else len(index))
        return cls(distribution, pd.RangeIndex(len(distribution)) if index is None else index)

    @classmethod
    def from_samples(cls, frame: Any, bounds: BoundsLike = None) -> "Predictive":
        """From a table of rows by draws, such as `simulate` gives.

        The draws are smoothed into a Gaussian mixture with their mean, variance and shape, which is reflected at any
        `bounds`. A value that recurs, such as an exact zero, keeps its share as a point mass. Whole numbers give a
        distribution on the whole numbers.

        Examples:
            >>> rain = np.random.default_rng(0).gamma(2, size=(1, 1000)) * (np.arange(1000) >= 600)
            >>> Predictive.from_samples(rain).point_mass(0).tolist()
            [0.6]
        """
        (draws, index, _), limits = read_table(frame, "draw"), Bounds.parse(bounds)
        if draws.min() < limits.lower or draws.max() > limits.upper:
            raise InputError(f"The draws run from {draws.min():g} to {draws.max():g}, outside the bounds {bounds}.")
        return cls(stack([from_draws(row, limits) for row in draws]), index)

    @classmethod
    def from_quantiles(cls, frame: Any) -> "Predictive":
        """From a table of rows by levels, such as `quantile` gives. The result has exactly these quantiles.

        The quantile function is linear in Φ⁻¹(level) between them, and the outermost lines go on as normal tails.
        Equal neighbours are a point mass; if they are the outermost two, nothing lies beyond them.

        Examples:
            >>> table = pd.DataFrame({0.1: [8.0], 0.5: [10.0], 0.9: [14.0]})
            >>> Predictive.from_quantiles(table).quantile([0.01, 0.5, 0.99]).round(2).to_numpy().tolist()
            [[6.37, 10.0, 17.26]]
        """
        levels, quantiles, index = read_quantiles(frame)
        return cls(interpolated.from_quantiles(levels, quantiles), index)

    @classmethod
    def concat(cls, parts: Sequence["Predictive"]) -> "Predictive":
        """The rows of all parts, in order."""
        index = parts[0].index.append([part.index for part in parts[1:]])
        return cls(stack([part.distribution for part in parts]), index, parts[0].name)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def iloc(self) -> "_PredictiveRows":
        """Select rows by position. The result is always a `Predictive`."""
        return _PredictiveRows(self, "iloc")

    @property
    def loc(self) -> "_PredictiveRows":
        """Select rows by label. The result is always a `Predictive`."""
        return _PredictiveRows(self, "loc")

    def _linear(self, factor: Any = 1, divisor: Any = 1, shift: Any = 0) -> "Predictive":
        if any(isinstance(operand, Predictive) for operand in (factor, divisor, shift)):
            raise InputError(
                "Two forecasts cannot be combined, because that depends on how they move together. For a sum over "
                "time use forecast(cumulative=True); otherwise combine joint draws and use Predictive.from_samples."
            )
        factor, divisor, shift = operands = [read_operand(each, self.index) for each in (factor, divisor, shift)]
        if not divisor.all():
            raise InputError("A forecast cannot be divided by zero.")
        # Operands that differ from row to row say nothing about the past.
        times, over, plus = (each[0, 0] if np.unique(each).size == 1 else np.nan for each in operands)
        origin = self.origin and self.origin.mapped(lambda path: path * times / over + plus)
        return replace(self, distribution=linear(self.distribution, factor, divisor, shift), origin=origin)

    def __add__(self, other: ArrayLike) -> "Predictive":
        return self._linear(shift=other)

    def __mul__(self, other: ArrayLike) -> "Predictive":
        return self._linear(factor=other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: ArrayLike) -> "Predictive":
        return self._linear(divisor=other)

    def __neg__(self) -> "Predictive":
        return self._linear(factor=-1)

    def __sub__(self, other: ArrayLike) -> "Predictive":
        return self._linear(
            shift=other if isinstance(other, Predictive) else -read_operand(other, self.index).squeeze()
        )

    def __rsub__(self, other: ArrayLike) -> "Predictive":
        return self._linear(factor=-1, shift=other)

    def transform(self, function: Function, inverse: Function) -> "Predictive":
        """The distributions of function(X), for a function of arrays that only rises or only falls.

        Quantiles and point masses are mapped, the density is f(x) / |function′(x)|, and moments are integrated. Both
        functions are checked between the quantiles at 10⁻⁶ and 1 − 10⁻⁶.

        Examples:
            >>> from scipy import stats
            >>> lognormal = Predictive.from_scipy(stats.norm()).transform(np.exp, np.log)
            >>> lognormal.median().item(), lognormal.mean().round(6).item()
            (1.0, 1.648721)
        """
        if not len(self):
            return self
        sign, increasing = checked_map(function, inverse, self.distribution.quantile(CHECKED_LEVELS))
        source = self.distribution if sign > 0 else self.distribution.negated()
        origin = self.origin and self.origin.mapped(Signed(function))
        return replace(self, distribution=mapped(source, increasing), origin=origin)

    def _column(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values[:, 0], self.index, name=name)

    def _evaluate(
        self, method: str, argument: Any, numbers: Floats, ceiling: float | None = None, rule: Function | None = None
    ) -> Any:
        def evaluate(points: Floats) -> Floats:
            if not (points.size and len(self)):
                return np.empty((len(self), points.shape[1]))
            values = (rule or getattr(self.distribution, method))(points)
            return values if ceiling is None else np.minimum(values, ceiling)

        if isinstance(argument, pd.Series):
            check_same_index(argument, self.index, ", or pass a list to evaluate every value in every row")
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
        """P(X = y), which is zero except for counts and at point masses."""
        return self._evaluate("point_mass", y, check_numbers("y", y))

    def quantile(self, p: ArrayLike) -> Any:
        """The least y with cdf(y) ≥ p. The value at risk is `quantile(0.01)`."""
        return self._evaluate("quantile", p, check_probability("The level", p))

    def expected_shortfall(self, p: ArrayLike, tail: Literal["lower", "upper"] | None = None) -> Any:
        """The mean beyond the p-quantile, in the series' own sign: below it up to p = 0.5, and above it after that.

        `tail` chooses the side at any level. The lower one is ∫₀ᵖ quantile(u) du / p, so a point mass at the quantile
        counts with the part of it that falls in the tail.

        Examples:
            >>> from scipy import stats
            >>> Predictive.from_scipy(stats.norm()).expected_shortfall([0.025, 0.975]).round(3).to_numpy().tolist()
            [[-2.338, 2.338]]
        """
        upper_above = 0.5 if tail is None else look_up("tail", tail, {"lower": 1.0, "upper": 0.0})

        def tail_means(levels: Floats) -> Floats:
            is_upper = levels > upper_above
            means: Floats = np.empty((len(self), levels.shape[1]))
            if not is_upper.all():
                means = self.distribution.expected_shortfall(np.where(is_upper, 0.5, levels))
            if is_upper.any():
                shares = np.where(is_upper, np.minimum(1 - levels, 1 - np.finfo(float).epsneg), 0.5)
                means = np.where(is_upper, 0.0 - self.distribution.negated().expected_shortfall(shares), means)
            return means

        return self._evaluate("expected_shortfall", p, check_probability("The level", p), rule=tail_means)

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
        """The highest-density region (Hyndman, 1996): `lower` and `upper`, with a label repeated for each interval.

        For counts it is the fewest values that have at least this probability, with both ends included.
        """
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
        """A table of `mean`, `std`, quantiles such as `q0.05` and the expected shortfall, such as `es0.05`.

        A `shortfall` above 0.5 is that of the upper tail.
        """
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
class _PredictiveRows:
    source: Predictive
    kind: str

    def __getitem__(self, key: Any) -> Predictive:
        positions = pd.Series(np.arange(len(self.source)), self.source.index)
        rows = np.atleast_1d(np.asarray(getattr(positions, self.kind)[key]))
        source = self.source
        origin = source.origin and source.origin.take(rows)
        return Predictive(source.distribution.take(rows), source.index[rows], source.name, origin)
