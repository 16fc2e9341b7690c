"""scipy's distributions as vectors of distributions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.distributions.constant import PointMasses
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.maps import Linear
from tsdensity.distributions.quadrature import Integrated, Sides, continuous_sides
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.transformed import mapped

_KNOT_LEVELS = ndtr(np.arange(-7, 7.1, 0.25))[None]
_QUARTILES = np.array([[0.25, 0.5, 0.75]])
_NEWER_NAMES = {"sf": "ccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}
_MOST_TERMS = 20_000
"""Where scipy finds a cdf by adding up probabilities, it is asked for no count this far above the median."""


class ScipyLaw(ABC):
    """scipy's methods, under their older names, for tables with a row for each distribution."""

    is_summed = False
    """Whether the cost of the cdf grows with its argument."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Ints) -> "ScipyLaw": ...

    @abstractmethod
    def _call(self, method: str, *points: Floats) -> Any: ...

    def __call__(self, method: str, *points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._call(method, *points), dtype=float)


@dataclass(frozen=True, eq=False)
class _Family(ScipyLaw):
    """A family such as `stats.t`, and a table of its shapes, location and scale."""

    family: Any
    parameters: Floats
    is_summed: bool = False

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def is_standard(self) -> bool:
        """Whether this is one of scipy's named families. Others, such as a histogram, hold data of their own."""
        from scipy import stats

        return type(self.family) is type(getattr(stats, self.family.name, None))

    def take(self, rows: Ints) -> "_Family":
        return replace(self, parameters=self.parameters[rows])

    def _call(self, method: str, *points: Floats) -> Any:
        return getattr(self.family, method)(*points, *self.parameters.T[..., None])


@dataclass(frozen=True, eq=False)
class _Variable(ScipyLaw):
    """Some `rows` of a random variable such as `stats.Uniform`. It cannot be sliced, so all `count` are evaluated."""

    variable: Any
    count: int
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> "_Variable":
        return replace(self, rows=self.rows[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.variable, self.count, self.rows, self("ppf", _QUARTILES))

    def _call(self, method: str, *points: Floats) -> Any:
        evaluate = getattr(self.variable, _NEWER_NAMES.get(method, method))
        if not points:
            whole = np.asarray(evaluate())
            return whole.reshape(*[2] * (method == "support"), self.count, 1)[..., self.rows, :]
        order, layers = np.argsort(self.rows), np.empty(len(self), dtype=int)
        layers[order] = np.arange(len(self)) - np.searchsorted(self.rows[order], self.rows[order])
        table = np.full((layers.max() + 1, points[0].shape[1], self.count), np.nan)
        table[layers, :, self.rows] = points[0]
        return evaluate(table)[layers, :, self.rows]


def _restored(variable: Any, count: int, rows: Ints, quartiles: Floats) -> _Variable:
    """Unpickling turns a `stats.Normal` inside a random variable into the standard normal, silently (scipy 1.17)."""
    law = _Variable(variable, count, rows)
    if not np.allclose(law("ppf", _QUARTILES), quartiles, atol=1e-9 * np.ptp(quartiles), rtol=1e-9):
        raise InputError("scipy changed this random variable in pickling. Use n_jobs=1, or a frozen distribution.")
    return law


@dataclass(frozen=True, eq=False)
class ScipyDensity(Integrated, Continuous):
    """`sign` times a draw from a continuous law. The moments are scipy's, and may be infinite or NaN."""

    law: ScipyLaw
    sign: int = 1

    def __len__(self) -> int:
        return len(self.law)

    def take(self, rows: Ints) -> Self:
        return replace(self, law=self.law.take(rows))

    def negated(self) -> Self:
        return replace(self, sign=-self.sign)

    def joined(self, others: Sequence[Distribution]) -> Self | None:
        laws = [part.law for part in (self, *others) if type(part) is type(self) and part.sign == self.sign]
        families = [law for law in laws if isinstance(law, _Family) and law.is_standard]
        if len(families) <= len(others) or len({type(law.family) for law in families}) > 1:
            return None
        return replace(self, law=replace(families[0], parameters=np.vstack([law.parameters for law in families])))

    def _at(self, method: str, x: Floats) -> Floats:
        return self.law(method, x)

    def logpdf(self, y: Floats) -> Floats:
        return np.where(np.isinf(y), -np.inf, self._at("logpdf", self.sign * y))

    def cdf(self, y: Floats) -> Floats:
        return self._at("cdf" if self.sign > 0 else "sf", self.sign * y)

    def sf(self, y: Floats) -> Floats:
        return self._at("sf" if self.sign > 0 else "cdf", self.sign * y)

    def quantile(self, p: Floats) -> Floats:
        return self.sign * self.law("ppf" if self.sign > 0 else "isf", p) + 0.0

    def mean(self) -> Floats:
        return self.sign * self.law("mean")

    def var(self) -> Floats:
        return self.law("var")

    def _limits(self) -> Floats:
        return self.law("support")

    def support(self) -> tuple[Floats, Floats]:
        lowest, highest = self.sign * self._limits()[:: self.sign]
        return lowest, highest

    def knots(self) -> Floats:
        ends = np.hstack([self.support()[0], self.quantile(_KNOT_LEVELS), self.support()[1]])
        return np.sort(np.where(np.isfinite(ends), ends, self.bulk()[0]))

    def bulk(self) -> tuple[Floats, Floats]:
        lower, median, upper = self.quantile(_QUARTILES).T[..., None]
        return median, upper - lower

    def sides(self) -> Sides:
        return continuous_sides(self)


class _Histogram(ScipyDensity):
    """A law on the whole numbers with each probability spread over its cell, as far as `Rounded` reads it."""

    @cached_property
    def _last(self) -> Floats:
        """The greatest count at which the cdf is evaluated."""
        highest = self.law("support")[1]
        is_cut = self.law.is_summed & np.isinf(highest)
        return np.where(is_cut, self.law("median") + _MOST_TERMS, highest) if is_cut.any() else highest

    def _limits(self) -> Floats:
        return np.array([self.law("support")[0] - 0.5, self._last + 0.5])

    def _at(self, method: str, x: Floats) -> Floats:
        if method == "logpdf":
            return self.law("logpmf", np.rint(x))
        position = np.where(np.isinf(x), x, np.minimum(x - 0.5, self._last))
        count = np.floor(position)
        share, value = np.where(np.isinf(x), 0, position) % 1, self.law(method, count)
        if not share.any():
            return value
        # Sums over many counts read between them, and need a parabola where a line would be biased.
        after, before = self.law(method, count + 1), self.law(method, count - 1)
        return value + share * (after - before + share * (after - 2 * value + before)) / 2

    def knots(self) -> Floats:
        levels = np.minimum(_KNOT_LEVELS, self.law("cdf", self._last))
        return np.sort(self.sign * np.minimum(self.law("ppf", levels), self._last))


class ScipyCounts(Rounded):
    """A law on the whole numbers, with scipy's own probabilities and moments."""

    inner: _Histogram

    def logpdf(self, y: Floats) -> Floats:
        return np.where(y > np.floor(y), -np.inf, self.inner.logpdf(y))

    def mean(self) -> Floats:
        return self.inner.mean()

    def var(self) -> Floats:
        return self.inner.var()

    def shortfall(self, y: Floats) -> Floats:
        if self.inner.law.is_summed and self.inner.sign < 0:
            # The far tail cannot be summed, but the mean accounts for it.
            return np.maximum(self.negated().shortfall(-y) + y - self.mean(), 0)
        return super().shortfall(y)


def named(rows: Distribution) -> tuple[str, Floats, int] | None:
    """The name, parameters and sign of rows from one of scipy's named families; for any others None."""
    rows = rows.inner if isinstance(rows, ScipyCounts) else rows
    if isinstance(rows, ScipyDensity) and isinstance(rows.law, _Family) and rows.law.is_standard:
        return rows.law.family.name, rows.law.parameters, rows.sign
    return None


def from_named(name: str, parameters: Floats, sign: int) -> Distribution:
    """The inverse of `named`."""
    from scipy import stats

    if not isinstance(family := getattr(stats, name, None), stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"This version of scipy has no distribution called {name!r}.")
    rows = from_scipy(family(*parameters.T), None)
    return rows if sign > 0 else rows.negated()


def _is_scipy(candidate: object) -> bool:
    """Whether this looks like one of scipy's univariate distributions, of either generation."""
    return hasattr(candidate, "support") and (hasattr(candidate, "ppf") or hasattr(candidate, "icdf"))


def parameters_of(frozen: Any) -> list[Any]:
    """The shapes, location and any scale of a frozen distribution, as given. None are known for other objects."""
    if not hasattr(frozen, "dist"):
        return []
    defaults = {"loc": 0} if hasattr(frozen.dist, "pmf") else {"loc": 0, "scale": 1}
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), *defaults]
    given = defaults | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    return [given[name] for name in names]


def from_scipy(frozen: Any, count: int | None) -> Distribution:
    """A row for each set of parameters; `count` rows if there is only one set."""
    from scipy import stats

    if isinstance(frozen, stats.rv_continuous | stats.rv_discrete) and not frozen.numargs:
        frozen = frozen()
    elif type(frozen) is stats.Normal:
        frozen = stats.norm(frozen.mu, frozen.sigma)  # which can be sliced and pickled
    if not _is_scipy(frozen) or isinstance(frozen, type | stats.rv_continuous | stats.rv_discrete):
        raise InputError(
            f"from_scipy takes a univariate distribution with its parameters, such as scipy.stats.t(5, loc, scale), "
            f"not {type(frozen).__name__}."
        )
    columns = [check_numbers("Each parameter", values) for values in parameters_of(frozen)]
    try:
        shape = np.broadcast_shapes(*map(np.shape, columns or frozen.support()))
    except ValueError:
        raise InputError(f"The parameters differ in length: {[values.size for values in columns]}.") from None
    if len(shape) > 1:
        raise InputError(f"Each parameter must be a number or a flat array, but together they have the shape {shape}.")
    size = shape[0] if shape else 1
    if count is not None and size not in (1, count):
        raise InputError(f"The parameters describe {size:,} distributions, but the index has {count:,} labels.")
    rows = np.broadcast_to(np.arange(size), size if count is None else count)
    if not columns:
        law: ScipyLaw = _Variable(frozen, size, rows)
        _check(law)
        is_discrete = hasattr(frozen, "pmf") and law("pmf", law("median")).any()
        return ScipyCounts(_Histogram(law)) if is_discrete else ScipyDensity(law)
    family, table = frozen.dist, np.column_stack([np.broadcast_to(values, size) for values in columns])[rows]
    _check(_Family(family, table))
    if isinstance(family, stats.rv_continuous):
        return ScipyDensity(_Family(family, table))
    shift = table[:, -1:]
    if hasattr(family, "xk"):
        return PointMasses(family.xk + shift, family.pk[None].astype(float))
    counts = ScipyCounts(_Histogram(_Family(family, table[:, :-1], type(family)._cdf is stats.rv_discrete._cdf)))
    return mapped(counts, Linear(np.ones((1, 1)), np.ones((1, 1)), shift)) if shift.any() else counts


def _check(law: ScipyLaw) -> None:
    try:
        invalid = np.flatnonzero(~np.isfinite(law("median")))
    except (IndexError, ValueError) as error:
        raise InputError(f"Each parameter must be one number a row, which scipy could not use ({error}).") from None
    if invalid.size:
        raise InputError(
            f"scipy rejects the parameters of row {invalid[0]}. Look for a NaN, or a scale that is not positive."
        )
