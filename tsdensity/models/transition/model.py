"""`TransitionDensity`: the kernel estimate of a Markov transition density."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import MAX_LAGS, MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds, BoundsLike, plain_bounds
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde import selectors
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.bivariate import BivariateKernel
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.auto import AutoBandwidth, is_persistent
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.vector import select_for_vector
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.kde.weights import get_method
from tsdensity.models.base import Model, check_within
from tsdensity.models.transition.fit import TransitionFit, states_of, transitions_of, variable_names
from tsdensity.models.transition.pairs import PairsFit
from tsdensity.models.transition.states import CategoriesByVariable, categories_of, encoded
from tsdensity.models.transition.vector import (
    VectorTransitionFit,
    check_table_within,
    column_transitions,
    vector_variables,
)
from tsdensity.series.history import History, as_history
from tsdensity.series.panel import on_one_calendar, split
from tsdensity.series.table import about, as_table
from tsdensity.series.values import as_values, one_column


def _parts(history: History) -> dict[str, Any]:
    return {each.name: getattr(history, each.name) for each in fields(History)}


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalHistory(History):
    """A history whose `exog` holds the positions of some categories. Its windows keep them."""

    categories: CategoriesByVariable = ()

    def plain(self) -> History:
        return History(**_parts(self))


@dataclass(frozen=True)
class TransitionDensity(Model):
    """f̂(y|z) = Σ K_a(y − Yᵢ) K_b(z − Zᵢ) / Σ K_c(z − Zᵢ), equation (2.1) of Chen, Linton and Robinson (2001).

    Args:
        lags: How many of the latest values make the state, or which: `[1, 12]`.
        kernel: "gaussian", "epanechnikov", "biweight", "triangular" or "uniform"; of higher order, "gaussian4",
            "gaussian6" or "epanechnikov4"; your own symmetric function of an array; or a `BivariateKernel`.
        method: "nw" (Nadaraya-Watson), "ll" (local linear) or "wnw" (weighted Nadaraya-Watson).
        bandwidth: A `Bandwidth`, a selector, a function of (y, z) that returns a `Bandwidth`, or "auto", "plugin",
            "plugin_roussas", "pilot", "local", "recursive", "cv_ls", "cv_ml", "cv_cdf" or "neighbours". "auto" is the
            plug-in rule where the data bear it out, and "cv_ml" where they clearly do not.
        bounds: The least and greatest possible value, such as `(0, None)`. Kernels are reflected there.
        shear: "auto" moves each past transition to the present state along the least-squares line. This is the
            bandwidth-matrix estimator (2.7), also known as the mean-adjusted one. Fixed slopes are accepted too.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = TransitionDensity(bounds=(0, None)).fit(tsd.datasets.load("sunspots"))
        >>> fit.nobs, round(fit.rho, 3), fit.forecast().cdf(0).item()
        (308, 0.82, 0.0)
    """

    lags: int | Sequence[int] = 1
    kernel: str | Callable[[Floats], Any] = "gaussian"
    method: str = "nw"
    bandwidth: Bandwidth | Selector | str | Callable[..., Any] = "auto"
    bounds: BoundsLike = None
    shear: Literal["auto"] | float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if np.iterable(self.lags) and not isinstance(self.lags, str):
            lags = tuple(check_count("A lag", lag, MAX_ROWS) for lag in cast(Sequence[int], self.lags))
            if len(set(lags)) != check_count("The number of lags", len(lags), MAX_LAGS):
                raise InputError(f"lags repeats a lag: {list(lags)}. Give each once.")
            object.__setattr__(self, "lags", lags)
        else:
            check_count("lags", self.lags, MAX_LAGS)
        kernel = get_kernel(self.kernel)
        if get_method(self.method).balanced and kernel.positive is not kernel:
            raise InputError("A kernel of higher order is negative in places, so it needs method='nw'.")
        chosen = selectors.resolve(self.bandwidth)
        if isinstance(self.kernel, BivariateKernel) and (chosen.varies or self.method != "nw"):
            raise InputError("A bivariate kernel needs method='nw' and bandwidths that do not vary.")
        object.__setattr__(self, "bounds", plain_bounds(self.bounds))
        if isinstance(self.shear, str | bool) and self.shear != "auto":
            raise InputError(f"shear must be 'auto', a slope for each state variable, or None, not {self.shear!r}.")
        if self.shear is not None and not isinstance(self.shear, str):
            object.__setattr__(self, "shear", Bandwidth(1, shear=self.shear).shear)
        if self.shear is not None and isinstance(chosen, Bandwidth) and np.any(chosen.shear):
            raise InputError("The shear is given twice. Give it to the model or to the Bandwidth.")

    @property
    def lag_list(self) -> tuple[int, ...]:
        """The lags in the state, in order."""
        return tuple(self.lags) if isinstance(self.lags, Sequence) else tuple(range(1, self.lags + 1))

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> Any:
        """Choose the bandwidths on a series, for a `TransitionFit`. The arguments are those of `Model.fit`.

        A column of `exog` that is a `Categorical` or text is smoothed by a discrete kernel, as in `fit_pairs`. A table
        with several columns gives the transition of their vector, as a `VectorTransitionFit`.
        """
        if _is_table(x):
            if exog is not None or known_exog is not None:
                raise InputError("The transition of a vector takes no regressors. Make them columns of the table.")
            for name, column in pd.DataFrame(x).items():
                if column.dtype.kind not in "fOb" and column.is_unique and column.is_monotonic_increasing:
                    raise InputError(
                        f"The column {name!r} looks like dates or row numbers, and not like a series of the vector. "
                        f"Make it the index: frame.set_index({name!r})."
                    )
            return self._fit_vector(as_table(x, freq))
        return super().fit(self.as_history(x, exog, freq, known_exog))

    def as_history(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> History:
        """The series as `fit` reads it, and so a backtest."""
        if _is_table(x):
            raise InputError("A backtest is of one series. Select its column, and pass the others as exog.")
        is_table = isinstance(exog, Mapping) and any(isinstance(c, pd.Series | pd.Categorical) for c in exog.values())
        is_labelled = is_table or isinstance(exog, pd.DataFrame | pd.Series | pd.Categorical)
        if not (categories := categories_of(pd.DataFrame(exog)) if is_labelled else ()):
            return as_history(x, exog, freq, known_exog)
        history = as_history(x, encoded(pd.DataFrame(exog), categories), freq, known_exog)
        return CategoricalHistory(**_parts(history), categories=categories)

    def _fit(self, history: History) -> TransitionFit:
        categories, history = getattr(history, "categories", ()), history.plain()
        check_within(Bounds.parse(self.bounds), history.values, history.index)
        transitions = transitions_of(history, states_of(history, self.lag_list), categories)
        self._check(transitions, variable_names(history, self.lag_list))
        reference = GaussianReference.of_series(history.values, self.lag_list)
        first = reference if self.lag_list[0] == 1 else GaussianReference.of_series(history.values, (1,))
        selection = self._select(transitions, None if history.exog_names else reference)
        return TransitionFit(
            history, self, selection, float(first.scales[0]), float(first.correlation[0, 1]), categories
        )

    def _fit_vector(self, table: History) -> VectorTransitionFit:
        check_table_within(Bounds.parse(self.bounds), table)
        columns, names = column_transitions(table, self.lag_list), vector_variables(table, self.lag_list)
        chosen, method = selectors.resolve(self.bandwidth), get_method(self.method)
        if (
            isinstance(self.kernel, BivariateKernel)
            or np.any(getattr(chosen, "shear", 0))
            or self.shear not in (None, 0, "auto")
        ):
            raise InputError("A vector takes a kernel of one variable, and a shear of 'auto', 0 or None.")
        for name, each in zip(table.names, columns, strict=True):
            self._check(each, names, f"The column {name!r}", len(columns))
        is_sheared = self.shear == "auto" or (
            self.shear is None and isinstance(chosen, AutoBandwidth) and any(map(is_persistent, columns))
        )
        slopes = np.array([each.slopes() * is_sheared for each in columns])
        if isinstance(chosen, Bandwidth):
            if np.size(chosen.a) not in (1, len(columns)) or chosen.factor or chosen.recursive:
                raise InputError(
                    f"The bandwidth needs one a, or one for each of the {len(columns)} columns, and no factor."
                )
            b, c = (
                np.tile(each, len(self.lag_list)) if np.size(each) == len(columns) else each
                for each in (chosen.b, chosen.c)
            )
            selection = Selection(Bandwidth(chosen.a, b, c, neighbours=chosen.neighbours), "given")
        else:
            selection = select_for_vector(chosen, columns, get_kernel(self.kernel), method, slopes)
        self._check_denominator(*selection.bandwidth.per_variable(len(names))[:2])
        return VectorTransitionFit(
            table, self, replace(selection, rule="sheared " * is_sheared + selection.rule), slopes
        )

    def fit_panel(
        self,
        frame: Any,
        lead: int = 1,
        *,
        freq: Any = None,
        id_column: Hashable = None,
        time_column: Hashable = None,
        value_column: Hashable = None,
    ) -> PairsFit:
        """Quah's (1997) stochastic kernel: the transitions over `lead` steps, pooled over the series of a panel.

        Cross-validation leaves out whole series, and intervals are clustered by series. One step of the chain is
        `lead` steps of the series. The other arguments are those of `forecast_panel`.

        Examples:
            >>> import tsdensity as tsd
            >>> panel = {number: tsd.processes.AR(0.9).simulate(40, rng=number) for number in range(30)}
            >>> TransitionDensity().fit_panel(panel, lead=5).nobs
            1050
        """
        check_count("lead", lead, MAX_ROWS)
        series = on_one_calendar(split(frame, id_column, time_column, value_column), freq)
        parts = []
        for name, history in series.items():
            with about(name):
                check_within(Bounds.parse(self.bounds), history.values, history.index)
            parts.append(Transitions.complete(history.values[lead:], lagged(history.values, self.lag_list)[:-lead]))
        if not any(map(len, parts)):
            raise InputError(f"The series are too short: none has values {lead:,} step(s) apart. Use a shorter lead.")
        groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        y, z = np.concatenate([part.y for part in parts]), np.vstack([part.z for part in parts])
        names = tuple("state" if self.lag_list == (1,) else f"lag {lag}" for lag in self.lag_list)
        return replace(self._fit_pairs(Transitions.complete(y, z, groups=groups), names), lead=lead)

    def fit_pairs(self, y: Any, z: Any, groups: Any = None) -> PairsFit:
        """Estimate f(y|z) from pairs that are not lags; `lags` plays no part.

        `z` has a column for each conditioning variable. pandas objects are matched by their index. Pairs in which a
        value is missing are left out. The pairs are taken to be independent, so their order changes nothing. A
        `Categorical` or a column of text is smoothed by a discrete kernel, ordered if the `Categorical` is.

        `groups` names the series, such as the country, of each pair. Only pairs of different groups are then taken to
        be independent, as in `fit_panel`.
        """
        y, frame = one_column(y), pd.DataFrame(z)
        if isinstance(y, pd.Series) and isinstance(z, pd.Series | pd.DataFrame) and not y.index.equals(z.index):
            if not (y.index.is_unique and z.index.is_unique):
                raise InputError("y and z have different indexes with repeated labels. Align them first.")
            y, frame = y.align(frame, join="inner", axis=0)
        if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            raise InputError("y is categorical, so it has no density. Convert it to numbers, if its levels are such.")
        values = as_values(y, "y")
        if len(values) != len(frame) or frame.columns.empty:
            raise InputError(f"y has {len(values)} values and z has {len(frame)} rows. Give a row of z for each.")
        check_within(Bounds.parse(self.bounds), values, frame.index)
        categories = categories_of(frame)
        states = np.column_stack([as_values(column, "z") for _, column in encoded(frame, categories).items()])
        numbers = None if groups is None else _group_numbers(groups, y)
        pairs = replace(Transitions.complete(values, states, groups=numbers), categories=categories)
        return self._fit_pairs(
            pairs, tuple(name if isinstance(name, str) else f"z{j + 1}" for j, name in enumerate(frame.columns))
        )

    def _fit_pairs(self, pairs: Transitions, names: tuple[Hashable, ...]) -> PairsFit:
        self._check(pairs, names)
        if pairs.groups is not None:
            if np.ptp(pairs.groups) == 0:
                raise InputError("All the transitions belong to one series. Use fit, or give several.")
            pairs = _in_groups(pairs)
        selection = self._select(pairs.unordered(), None)
        if selection.bandwidth.recursive:
            raise InputError(
                "The recursive estimator needs transitions in the order of time. Use fit, or another rule."
            )
        return PairsFit(self, selection, pairs, names)

    def _check(
        self, transitions: Transitions, names: tuple[Hashable, ...], subject: str = "The next value", columns: int = 1
    ) -> None:
        needed = 2 if isinstance(self.bandwidth, Bandwidth) else len(names) + columns + 2
        if len(transitions) < needed:
            raise InputError(
                f"The series is too short: it gives {len(transitions)} complete transition(s) and this model needs "
                f"{needed}. Give a longer series, or use fewer lags."
            )
        if isinstance(self.kernel, BivariateKernel) and (len(names) > 1 or transitions.categories):
            raise InputError(f"A bivariate kernel needs a state of one number, not {list(names)}.")
        if isinstance(self.bandwidth, Bandwidth):
            return
        for name, column in zip((subject, *names), (transitions.y, *transitions.z.T), strict=True):
            if column.min() == column.max():
                raise InputError(f"{name} is constant in the transitions, so no rule gives a bandwidth. Add data.")

    def _slopes(self, transitions: Transitions) -> Floats:
        if self.shear != "auto":
            return Bandwidth(1, shear=self.shear or 0).per_variable(transitions.z.shape[1])[2]
        return transitions.slopes()

    def _select(self, transitions: Transitions, reference: GaussianReference | None) -> Selection:
        chosen, method = selectors.resolve(self.bandwidth), get_method(self.method)
        slopes = None if self.shear is None else self._slopes(transitions)
        if isinstance(chosen, Bandwidth):
            selection = Selection(chosen, "given")
        else:
            selection = chosen.select(Problem.of(transitions, get_kernel(self.kernel), method, slopes, reference))
        b, c, shear = selection.bandwidth.per_variable(transitions.z.shape[1])
        if slopes is not None and shear.any():
            raise InputError("The shear is given twice. Give it to the model or to the Bandwidth.")
        if transitions.categories:
            self._check_categorical(transitions, selection.bandwidth, shear if slopes is None else slopes)
        self._check_denominator(b, c)
        bandwidth, kernel = selection.bandwidth, get_kernel(self.kernel)
        if isinstance(bandwidth.a, tuple):
            raise InputError(
                f"The bandwidth's a must be one number, not {bandwidth.a}. Give the lags' bandwidths as b."
            )
        if (bandwidth.factor or bandwidth.recursive) and (kernel.positive is not kernel or transitions.categories):
            raise InputError("A bandwidth that varies needs continuous states and a kernel of second order.")
        return (
            selection
            if slopes is None
            else replace(selection, bandwidth=replace(bandwidth, b=tuple(b), c=tuple(c), shear=tuple(slopes)))
        )

    def _check_denominator(self, b: Floats, c: Floats) -> None:
        if (method := get_method(self.method)).balanced and (b != c).any():
            raise InputError(f"The {method.title} estimator has no separate denominator. Use c = b, or method='nw'.")

    def _check_categorical(self, transitions: Transitions, bandwidth: Bandwidth, slopes: Floats) -> None:
        b, c, _ = bandwidth.per_variable(len(slopes))
        discrete, kernel = ~transitions.continuous, get_kernel(self.kernel)
        if bandwidth.neighbours or kernel.positive is not kernel:
            raise InputError("Nearest neighbours and higher-order kernels need continuous states. Use another choice.")
        if (b[discrete] >= 1).any() or (b != c)[discrete].any() or slopes[discrete].any():
            raise InputError(
                "A categorical variable's b is a weight λ between 0 and 1, and it has no separate c and no shear. "
                "Give b a value for each variable."
            )


def _is_table(x: Any) -> bool:
    return isinstance(x, pd.DataFrame | np.ndarray) and x.ndim == 2 and min(x.shape) > 1


def _group_numbers(groups: Any, y: Any) -> Ints:
    if isinstance(groups, pd.Series) and isinstance(y, pd.Series) and not groups.index.equals(y.index):
        if not groups.index.is_unique:
            raise InputError("y and groups have different indexes with repeated labels. Align them first.")
        groups = groups.reindex(y.index)
    if np.ndim(groups) != 1 or len(groups) != len(y):
        raise InputError(f"groups must name the series of each of the {len(y):,} pairs.")
    numbers = pd.factorize(pd.Index(groups))[0]
    if (numbers < 0).any():
        raise InputError(f"groups is missing for {np.sum(numbers < 0):,} pair(s). Name their series, or drop them.")
    return numbers


def _in_groups(pairs: Transitions) -> Transitions:
    """Group by group, numbered by their least pairs, so that neither their order nor their names change anything."""
    assert pairs.groups is not None
    order = np.lexsort((pairs.y, *pairs.z.T))
    return replace(pairs.take(order), groups=pd.factorize(pairs.groups[order])[0]).unordered()
