"""The models that are estimated on a `Prepared` series: their specification, their forecaster and their one fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers, plainly_named
from tsdensity._util.errors import InputError
from tsdensity._util.storable import derived, storable
from tsdensity._util.summary import Summary
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.bounds import Bounds, BoundsLike, plain_bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.partitioned import assemble_rows, stack
from tsdensity.models.base import FORECAST_SEED, Fit, Model
from tsdensity.models.protocol.adapted import Replayed, Stepped
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, tabulate_paths
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History
from tsdensity.series.holidays import Holidays, plain_holidays
from tsdensity.series.labels import show_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHOD = 7
"""The version of the method of `AutoDensity`, its members and `Pool`. Raise it when stored estimates would mislead."""

MOST_SEASONS, LEAST_CYCLES = 2, 1.5
"""A series has at most this many seasons, and must show each for this many cycles."""

_SHOWN_EVENTS = 10

Seasons: TypeAlias = Literal["auto"] | float | Sequence[float] | None


def _periods(seasons: Seasons) -> tuple[float, ...] | None:
    if isinstance(seasons, str) and seasons == "auto":
        return None
    periods = np.unique(check_numbers("seasons, if not 'auto',", () if seasons is None else seasons))
    if len(periods) > MOST_SEASONS or not ((periods >= 2) & np.isfinite(periods)).all():
        raise InputError(f"seasons must be 'auto', None, or one or two periods of at least 2 steps, not {seasons!r}.")
    return tuple(periods.tolist())


@storable
class Setting(NamedTuple):
    """What a user may say of a series' scale and calendar. `seasons` is None if the data are to say."""

    log: bool
    seasons: tuple[float, ...] | None
    holidays: Holidays


@plainly_named
@dataclass(frozen=True, kw_only=True)
class Specification(Model):
    """A model that takes seasons, bounds and holidays."""

    takes_known_exog: ClassVar[bool] = True
    seasons: Seasons = "auto"
    bounds: BoundsLike = None
    holidays: Any = None

    def __post_init__(self) -> None:
        if (periods := _periods(self.seasons)) is not None:
            object.__setattr__(self, "seasons", periods)
        object.__setattr__(self, "bounds", plain_bounds(self.bounds))
        object.__setattr__(self, "holidays", plain_holidays(self.holidays) or None)

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> "EstimatedFit":
        """Estimate the model. The arguments are those of `Model.fit`."""
        return cast(EstimatedFit, super().fit(x, exog, freq, known_exog))

    @property
    def name(self) -> str:
        """What a pool calls it."""
        return type(self).__name__

    @property
    def allows_holes(self) -> bool:
        """Whether it forecasts steps whose known regressors have missing values."""
        return True

    @abstractmethod
    def estimate(self, series: Prepared) -> "Tabulated":
        """The parameters from the whole series, with the state at its end."""

    def share(self, panel: Sequence[Prepared]) -> dict[str, Any]:
        """What some series with the same cycles and regressors can estimate together, for `Prepared.shared`."""
        return {}

    def prepare(self, history: History, shared: Mapping[str, Any] | None = None) -> Prepared:
        return replace(Prepared.of(history, Bounds.parse(self.bounds)), shared=shared or {})

    def _fit(self, history: History, shared: Mapping[str, Any] | None = None) -> "EstimatedFit":
        series = self.prepare(history, shared)
        with one_blas_thread():
            return self.estimate(series).as_fit(series)

    def setting(self, history: History, log: bool) -> Setting:
        periods = _periods(self.seasons)
        lowest = np.nanmin(history.values)
        if periods and len(history) < LEAST_CYCLES * periods[-1]:
            raise InputError(
                f"The series is too short for a season of {periods[-1]:g} steps: it has {len(history)} and needs one "
                "and a half seasons. Give a longer series, or leave that season out."
            )
        if log and lowest < 0 < np.nanmax(history.values):
            raise InputError(
                f"log=True is for a series of one sign, but this one is positive and also reaches {lowest:g}."
            )
        return Setting(log, periods, self.holidays or ())


class Findings(ABC):
    """What a forecaster with filters can show of a series. `EstimatedFit` documents the methods."""

    @property
    @abstractmethod
    def seasons(self) -> tuple[float, ...]: ...

    @property
    @abstractmethod
    def spread_terms(self) -> list[str]: ...

    @property
    @abstractmethod
    def has_varying_scale(self) -> bool: ...

    @abstractmethod
    def effects(self) -> pd.DataFrame: ...

    @abstractmethod
    def effect_sizes(self) -> pd.DataFrame: ...

    @abstractmethod
    def events(self) -> pd.DataFrame: ...

    @abstractmethod
    def volatility(self) -> Floats: ...

    @abstractmethod
    def news_impact(self, innovations: Floats | None) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def warn_of_extrapolation(self, horizon: int, exog: Floats) -> None: ...


@dataclass(frozen=True, eq=False)
class Tabulated(Forecaster):
    """A forecaster that answers in tables and paths, from which its full distributions are made."""

    model: Any

    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        parts, forecaster, here = [], self, series
        if len(rows := np.flatnonzero(steps == 1)):
            parts.append((rows, self._distributions(series, origins[rows], steps[rows])))
        self.expect(series, origins[steps > 1], steps[steps > 1])
        # Each origin has paths of its own, so that its forecast is the same whatever else is asked for.
        for origin in np.unique(origins[steps > 1]).tolist():
            rows = np.flatnonzero((origins == origin) & (steps > 1))
            here = series if origin == len(series) - 1 else here.along(series.history.window(0, origin + 1))
            forecaster = forecaster.moved(here)
            if cumulative:
                parts.append((rows, forecaster._sums(here, steps[rows])))
            else:
                parts.append((rows, forecaster._distributions(here, origins[rows], steps[rows])))
        is_in_order = (np.diff(np.concatenate([rows for rows, _ in parts])) > 0).all()
        return stack([part for _, part in parts]) if is_in_order else assemble_rows(parts)

    def expect(self, series: Prepared, origins: Ints, steps: Ints) -> None:
        """Notice of pairs that will be asked for an origin at a time, for one that is quicker in batches."""

    def _distributions(self, series: Prepared, origins: Ints, steps: Ints) -> Distribution:
        return series.distributions(self.tables(series, origins, steps), origins)

    def _sums(self, series: Prepared, steps: Ints) -> Distribution:
        """The sums of the values up to some steps after the series' end."""
        paths = self.paths(series, int(steps.max()), PATHS, np.random.default_rng(FORECAST_SEED))
        last = series.history.values[-1:, None]
        table = tabulate_paths(
            accumulate(paths), steps, lambda draws, rows: series.support.tabulate(draws, last, steps[rows, None])
        )
        return series.support.distribution(table, last.repeat(len(steps), axis=0), steps[:, None])

    def as_fit(self, series: Prepared) -> "EstimatedFit":
        support = series.sample_support
        return EstimatedFit(series.history, self.model, support.seen, support, self, series.shared, series)

    def weights(self, series: Prepared, horizon: int | None = None) -> pd.DataFrame:
        """(members, some steps ahead): those up to the `horizon`, or by default a cycle or so."""
        return pd.DataFrame(1.0, pd.Index([self.model.name], name="member"), pd.Index([1.0], name="steps ahead"))

    def findings(self, series: Prepared) -> Findings | None:
        return None

    def describe(self, series: Prepared) -> str:
        """What was estimated, in words."""
        return ""

    def report(self, series: Prepared) -> tuple[list[pd.DataFrame], list[str]]:
        """The tables and the notes of a summary."""
        return [], [self.describe(series)]


class Stateless(Tabulated):
    """A forecaster that reads the series afresh at each origin, and knows each step's distribution alone."""

    @property
    def has_paths(self) -> bool:
        return False

    def moved(self, series: Prepared) -> Self:
        return self


@storable
@dataclass(frozen=True, eq=False, repr=False)
class EstimatedFit(Fit):
    """What `AutoDensity`, `Pool` and the single members return.

    `append` moves the state on, adds transitions and lets a pool's weights go on learning. Coefficients, bandwidths
    and forests stay, unless it revises the sample that they come from.

    Attributes:
        model: The specification.
        sample_size: How many rows of the history the estimates come from.
    """

    model: Any
    sample_size: int
    _support: Support
    _forecaster: Tabulated
    _shared: Mapping[str, Any] = field(default_factory=dict)
    _prepared: Prepared | None = derived()

    forecasts_exog: ClassVar[bool] = True

    def __post_init__(self) -> None:
        # Whatever gives the fit another history, be it `append`, `dataclasses.replace` or a file, moves its state too.
        series = (self._prepared or Prepared(self.history, self._support, shared=self._shared)).along(self.history)
        if series is not self._prepared:
            object.__setattr__(self, "_prepared", series)
            object.__setattr__(self, "_forecaster", self._forecaster.moved(series))

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False) -> Self:
        longer = super().append(new_values, exog, known_exog, revise=revise)
        unchanged = longer.history.common_rows(self.history) if revise else len(self.history)
        has_stepped = unchanged < len(self.history) and not self._forecaster.can_go_back
        if unchanged >= self.sample_size and not has_stepped:
            return longer
        # The estimates, or the state of a user's own member, rest on values that have been taken back.
        sample = longer.history.window(0, self.sample_size)
        fit = self.model.fit(sample) if sample.is_constant else self.model._fit(sample, self._shared)
        return replace(fit, history=longer.history)

    @property
    def _series(self) -> Prepared:
        assert self._prepared is not None
        return self._prepared

    @property
    def is_replayable(self) -> bool:
        return self._forecaster.can_go_back

    @property
    def _bounds(self) -> Bounds:
        return self._support.bounds

    def _forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        with one_blas_thread():
            return self._forecaster.forecasts(series, origins, steps, cumulative)

    def _one_step(self, origins: Ints) -> Distribution:
        return self._forecasts(self._series, origins, np.ones(len(origins), int))

    def _given(self, exog: Floats) -> Prepared:
        if not (self._forecaster.has_paths or np.isnan(exog).all()):
            raise InputError("This model cannot follow future rows of exog. Leave them out, or pass it as known_exog.")
        return self._series.with_exog(exog)

    def _all_steps(self, horizon: int, cumulative: bool, exog: Floats) -> Distribution:
        origins = self._series.last_row.repeat(horizon)
        return self._forecasts(self._given(exog), origins, np.arange(1, horizon + 1), cumulative)

    def _replay(self, origins: Ints, horizon: int, cumulative: bool) -> Distribution:
        return self._forecasts(self._series, origins, np.full(len(origins), horizon), cumulative)

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        return self._forecaster.paths(self._given(exog), len(exog) + 1, paths, rng)

    def _all_findings(self) -> Iterator[Findings]:
        """Those of the members that have any, heaviest first."""
        for _, leaf in sorted(self._forecaster.leaves(self._series), key=lambda pair: -pair[0]):
            if isinstance(leaf, Tabulated) and (findings := leaf.findings(self._series)):
                yield findings

    @property
    def _volatile(self) -> Findings:
        if not (findings := list(self._all_findings())):
            raise InputError("This fit has no filters to show. Use a model with some, such as FilteredDensity().")
        return next((each for each in findings if each.has_varying_scale), findings[0])

    def _warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        if self.history.has_regressors and (findings := next(self._all_findings(), None)):
            findings.warn_of_extrapolation(horizon, exog)

    @property
    def weights(self) -> pd.Series:
        """Each member's weight in the forecast of one step."""
        return self._forecaster.weights(self._series, 1).iloc[:, 0].rename("weight")

    @property
    def weights_by_horizon(self) -> pd.DataFrame:
        """Each member's weight at some steps ahead, up to a cycle or so. Further steps have weights of their own."""
        return self._forecaster.weights(self._series)

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods in use, in steps."""
        return next((findings.seasons for findings in self._all_findings()), ())

    @property
    def has_atom(self) -> bool:
        """Whether some value, such as zero, a ceiling or the last one, gets a probability of its own."""
        return bool(self._support.atom_count)

    def effects(self) -> pd.DataFrame:
        """The calendar's and the known regressors' effect on each value, a column each, in the series' units."""
        return next((each.effects() for each in self._all_findings()), pd.DataFrame(index=self.history.index))

    def effect_sizes(self) -> pd.DataFrame:
        """The `lowest` and `highest` value of each effect and each special day, at the series' latest level."""
        none = pd.DataFrame(columns=["lowest", "highest"], dtype=float)
        return next((each.effect_sizes() for each in self._all_findings()), none)

    def events(self) -> pd.DataFrame:
        """The launch, one-off values, level shifts and discontinuation that were recognised: `event` and `value`."""
        none = pd.DataFrame(index=self.history.index[:0], columns=["event", "value"])
        return next((each.events() for each in self._all_findings()), none)

    def volatility(self) -> pd.Series:
        """The filter's standard deviation of each value given those before it, in the series' units.

        It is NaN while the filter warms up. For the steps to come, use `forecast(horizon).std()`.
        """
        return pd.Series(self._volatile.volatility(), self.history.index, name="volatility")

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        """The next standard deviation after each innovation, when volatility has been average (Engle and Ng, 1993).

        Innovations are in the series' units, by default up to five standard deviations either way. On a log scale
        both are taken at the present level.
        """
        sizes, after = self._volatile.news_impact(None if surprises is None else check_numbers("surprises", surprises))
        return pd.Series(after, pd.Index(sizes, name="surprise"), name="volatility")

    def summary(self) -> Summary:
        """What was found and chosen, and with what weight at each horizon, in words."""
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        seasons = " and ".join(f"{period:.5g}" for period in self.seasons)
        facts |= {"Sample": self.history.describe(), "Seasons": f"{seasons} steps" if seasons else "none"}
        facts["Support"] = self._series.support.describe()
        tables, notes = self._forecaster.report(self._series)
        if findings := next(self._all_findings(), None):
            if findings.spread_terms:
                facts["Spread moves with"] = ", ".join(findings.spread_terms)
            if len(sizes := findings.effect_sizes()):
                tables.append(sizes.map(lambda size: float(f"{size:.3g}")))
            if shown := [
                f"{kind} at {show_label(at)} ({value:.6g})" for at, kind, value in findings.events().itertuples()
            ]:
                earlier = f", after {len(shown) - _SHOWN_EVENTS:,} earlier ones" * (len(shown) > _SHOWN_EVENTS)
                notes.insert(0, f"Recognised{earlier}: {'; '.join(shown[-_SHOWN_EVENTS:])}.")
        return Summary(type(self.model).__name__, facts, tables, notes)

    def plot_volatility(self, ax: "Axes | None" = None) -> "Axes":
        """`volatility` through time."""
        from tsdensity import plots

        return plots.plot_volatility(self, ax)

    def plot_news_impact(self, ax: "Axes | None" = None, surprises: ArrayLike | None = None) -> "Axes":
        """`news_impact`, beside its mirror image."""
        from tsdensity import plots

        return plots.plot_news_impact(self, ax, surprises)

    def plot_effects(self, ax: "Axes | None" = None, effect: str | None = None) -> "Axes":
        """The size of every effect; or the shape of the one that is named as in `effects`."""
        from tsdensity import plots

        return plots.plot_effects(self, ax, effect)


def fit_model(model: Any, history: History, **options: Any) -> Any:
    """The fit of any model. A user's own gets pandas objects, and the `options`."""
    if isinstance(model, Model):
        return model.fit(history)
    x, regressors = history.to_pandas(0, len(history))
    return model.fit(x, **regressors, **options)


def _wrapped(fit: Any, history: History, disposable: bool = False) -> Forecaster:
    """A fit replays its past only if it opts in, and if its model has not changed the values on their way to it."""
    if isinstance(fit, Fit) and fit.is_replayable and fit.history.common_rows(history) == len(history):
        return Replayed.of(fit)
    return Stepped(fit, len(history), disposable)


def adapt(fit: Any, history: History, disposable: bool = False) -> tuple[Forecaster, Prepared]:
    """Any fit on a history as a forecaster, with the series to pass to it. A `disposable` fit may be changed."""
    if type(fit) is EstimatedFit and fit.history.common_rows(history) == len(history):
        return fit._forecaster, fit._series
    return _wrapped(fit, history, disposable), Prepared(history)


def is_native(model: Any) -> bool:
    """Whether the model is estimated on a `Prepared` series, with no `fit` of a user's in between."""
    return isinstance(model, Specification) and type(model).fit is Specification.fit


def estimate_member(model: Any, series: Prepared) -> Forecaster:
    """Any model as a member of a pool. Those of the package share their work on the series."""
    if is_native(model):
        return model.estimate(series)
    return _wrapped(fit_model(model, series.history), series.history)
