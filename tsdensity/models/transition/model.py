"""`TransitionDensity`: the kernel estimate of a Markov transition density."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_LAGS, MAX_ROWS, check_count
from tsdensity._util.errors import InputError
from tsdensity.distributions.bounds import Bounds, BoundsLike, plain_bounds
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde import selectors
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.transitions import Transitions
from tsdensity.kde.weights import get_method
from tsdensity.models.base import Model, check_within
from tsdensity.models.transition.conditional import PairsFit
from tsdensity.models.transition.fit import TransitionFit, states_of, transitions_of, variable_names
from tsdensity.models.transition.states import CategoriesByVariable, categories_of, encoded
from tsdensity.series.history import History, as_history
from tsdensity.series.values import as_values, one_column


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalHistory(History):
    """A history whose `exog` holds the positions of some categories. Its windows keep them."""

    categories: CategoriesByVariable = ()

    def plain(self) -> History:
        return History(**{name: value for name, value in vars(self).items() if name != "categories"})


@dataclass(frozen=True)
class TransitionDensity(Model):
    """f̂(y|z) = Σ K_a(y − Yᵢ) K_b(z − Zᵢ) / Σ K_c(z − Zᵢ), equation (2.1) of Chen, Linton and Robinson (2001).

    Args:
        lags: How many of the latest values make the state, or which: `[1, 12]`.
        kernel: "gaussian", "epanechnikov", "biweight", "triangular" or "uniform"; of higher order, "gaussian4",
            "gaussian6" or "epanechnikov4"; or your own symmetric function of an array.
        method: "nw" (Nadaraya-Watson), "ll" (local linear) or "wnw" (weighted Nadaraya-Watson).
        bandwidth: A `Bandwidth`, a selector, a function of (y, z) that returns a `Bandwidth`, or "auto", "plugin",
            "plugin_roussas", "pilot", "cv_ls", "cv_ml", "cv_cdf" or "neighbours". "auto" is the plug-in rule where the
            data bear it out, and "cv_ml" where they clearly do not.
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

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> TransitionFit:
        """Choose the bandwidths on a series. The arguments are those of `Model.fit`.

        A column of `exog` that is a `Categorical` or text is smoothed by a discrete kernel, as in `fit_pairs`.
        """
        history = self.as_history(x, exog, freq, known_exog)
        return cast(TransitionFit, super().fit(history))

    def as_history(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> History:
        """The series as `fit` reads it, and so a backtest."""
        is_table = isinstance(exog, Mapping) and any(isinstance(c, pd.Series | pd.Categorical) for c in exog.values())
        is_labelled = is_table or isinstance(exog, pd.DataFrame | pd.Series | pd.Categorical)
        if not (categories := categories_of(pd.DataFrame(exog)) if is_labelled else ()):
            return as_history(x, exog, freq, known_exog)
        history = as_history(x, encoded(pd.DataFrame(exog), categories), freq, known_exog)
        return CategoricalHistory(**vars(history), categories=categories)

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

    def fit_pairs(self, y: Any, z: Any) -> PairsFit:
        """Estimate f(y|z) from pairs that are not lags; `lags` plays no part.

        `z` has a column for each conditioning variable. pandas objects are matched by their index. Pairs in which a
        value is missing are left out. The pairs are taken to be independent, so their order changes nothing. A
        `Categorical` or a column of text is smoothed by a discrete kernel, ordered if the `Categorical` is.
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
        pairs = replace(Transitions.complete(values, states), categories=categories)
        names = tuple(name if isinstance(name, str) else f"z{j + 1}" for j, name in enumerate(frame.columns))
        self._check(pairs, names)
        return PairsFit(self, self._select(pairs.unordered(), None), pairs, names)

    def _check(self, transitions: Transitions, names: tuple[Hashable, ...]) -> None:
        needed = 2 if isinstance(self.bandwidth, Bandwidth) else len(names) + 3
        if len(transitions) < needed:
            raise InputError(
                f"The series is too short: it gives {len(transitions)} complete transition(s) and this model needs "
                f"{needed}. Give a longer series, or use fewer lags."
            )
        if isinstance(self.bandwidth, Bandwidth):
            return
        for name, column in zip(("The next value", *names), (transitions.y, *transitions.z.T), strict=True):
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
        if method.balanced and (b != c).any():
            raise InputError(f"The {method.title} estimator has no separate denominator. Use c = b, or method='nw'.")
        if slopes is None:
            return selection
        return replace(
            selection, bandwidth=Bandwidth(selection.bandwidth.a, b, c, slopes, selection.bandwidth.neighbours)
        )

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
