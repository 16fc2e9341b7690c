"""`PanelFit`: the fits of a panel's series, to forecast, append to and save together."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from tsdensity._util.checks import MAX_HORIZON, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.storable import derived, storable, without_derived
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Model, Saveable
from tsdensity.models.protocol.adapted import Stepped
from tsdensity.models.protocol.estimated import EstimatedFit, Tabulated, fit_model
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.stepwise import checked_forecast
from tsdensity.models.protocol.support import Support
from tsdensity.panels.each import check_some_left, for_each, warn_of
from tsdensity.panels.pooling import Pooled, can_pool, sample_of, with_answers
from tsdensity.panels.regressors import Inputs, Layout, with_future, with_usual_calendar
from tsdensity.panels.results import PanelForecast
from tsdensity.series.history import History


@dataclass(frozen=True)
class PanelModel:
    """What the user said of a panel.

    Attributes:
        names: Those of the series that could be read.
        columns: For `exog` and `known_exog`, the frame's own columns that hold them.
    """

    model: Any
    pooled: bool
    freq: Any
    layout: Layout
    columns: tuple[tuple[str, tuple[Hashable, ...]], ...]
    names: tuple[Hashable, ...] = ()

    def fit(self, series: Mapping[Hashable, Any], n_jobs: int | None, progress: bool | None) -> "PanelFit":
        """From each series' `Inputs` or `History`."""
        shared = None
        if self.pooled and can_pool(self.model):
            shared = Pooled.of(self.model, sample_of(series.values(), partial(_history, self.freq)))
        work = partial(_fitted, shared.ready(1, n_jobs) if shared else self.model, self.freq)
        entries, errors = for_each(work, series, n_jobs, progress, "Fitting")
        errors |= _refusals(entries)
        check_some_left(errors, len(series))
        warn_of(errors, len(series))
        return PanelFit(
            replace(self, names=tuple(entries)),
            tuple(entries.values()),
            shared,
            tuple(errors.items()),
            n_jobs,
            progress,
        )

    def refit(self, histories: tuple[History, ...], sizes: tuple[int, ...]) -> "PanelFit":
        """The fit on the first rows of each history, with the rest appended."""
        whole = dict(zip(self.names, histories, strict=True))
        ends = {name: size or len(whole[name]) for name, size in zip(whole, sizes, strict=True)}
        samples = {name: history.window(0, ends[name]) for name, history in whole.items()}
        fit = self.fit(samples, None, None)
        return replace(fit, _entries=tuple(entry.on(whole[name], fit._pooled) for name, entry in fit._all.items()))


@storable
class _Entry(NamedTuple):
    """One series' fit. Of an `EstimatedFit` only the parameters are kept: its state would take ten times the memory.

    A series that the model refused has a `sample_size` of 0 and the reason as its `fit`. It waits for more values.
    """

    history: History
    sample_size: int
    fit: Any
    support: Support | None = None

    @classmethod
    def of(cls, fit: Any, history: History, sample_size: int) -> "_Entry":
        if type(fit) is EstimatedFit:
            return cls(fit.history, fit.sample_size, without_derived(fit._forecaster), fit._support)
        return cls(history, sample_size, fit)

    def whole(self, pooled: Pooled | None) -> Any:
        if not isinstance(self.fit, Tabulated) or self.support is None:
            return self.fit
        return EstimatedFit(
            self.history,
            self.fit.model,
            self.sample_size,
            self.support,
            # A copy, or the members of each series' holdout would stay in memory with the entry.
            without_derived(self.fit),
            pooled.shared(self.history) if pooled else {},
        )

    def on(self, history: History, pooled: Pooled | None) -> "_Entry":
        """After the rows that a longer history has."""
        if not self.sample_size or (self.support is not None and self.fit.can_go_back):
            return self._replace(history=history)
        moved = Stepped(self.whole(pooled), len(self.history)).moved(Prepared(history))
        return _Entry.of(moved.fit, history, self.sample_size)


def _history(freq: Any, given: Inputs | History) -> History:
    return given if isinstance(given, History) else given.history(freq)


def _fitted(model: Any, freq: Any, given: Inputs | History) -> _Entry:
    history = _history(freq, given)
    try:
        return _Entry.of(fit_model(model, history, **({} if freq is None else {"freq": freq})), history, len(history))
    except InputError as error:
        return _Entry(history, 0, str(error))


def _refusals(entries: Mapping[Hashable, _Entry]) -> dict[Hashable, str]:
    return {name: entry.fit for name, entry in entries.items() if not entry.sample_size}


def _appended(model: Any, pooled: Pooled | None, freq: Any, revise: bool, task: tuple[_Entry | None, Inputs]) -> _Entry:
    entry, inputs = task
    if entry is None or not entry.sample_size:
        return _fitted(pooled or model, freq, inputs.after(entry.history) if entry else inputs)
    regressors = inputs.regressors(optional=True)
    if isinstance(model, Model):
        fit = entry.whole(pooled).append(inputs.x, **regressors, **({"revise": True} if revise else {}))
        return _Entry.of(fit, fit.history, entry.sample_size)
    if revise:
        raise InputError("revise=True needs one of the package's models. Fit again with the revised values.")
    return entry.on(entry.history.extend(inputs.x, **regressors), pooled)


def _ahead(horizon: int, task: tuple[_Entry, Inputs]) -> tuple[History, int]:
    entry, inputs = task
    future = inputs.regressors(optional=True).get("known_exog")
    return with_future(entry.history, inputs.lead(entry.history, horizon) + horizon, future), entry.sample_size


def _forecast(model: Any, horizon: int, options: dict[str, Any], task: tuple[_Entry, Inputs]) -> Predictive:
    entry, inputs = task
    fit, history = entry.whole(model if isinstance(model, Pooled) else None), _ahead(horizon, task)[0]
    exog = {name: rows for name, rows in inputs.regressors(optional=True).items() if name == "exog"}
    lead = 0 if options else inputs.lead(history, horizon)
    return checked_forecast(fit, history, len(history) - 1, lead + horizon, **options, **exog).iloc[lead:]


@storable
@dataclass(frozen=True, eq=False, repr=False)
class PanelFit(Saveable, Mapping[Hashable, Any]):
    """What `fit_panel` returns: each series' fit by name, as in a dict."""

    _specification: PanelModel
    _entries: tuple[_Entry, ...]
    _pooled: Pooled | None
    _errors: tuple[tuple[Hashable, str], ...]
    _n_jobs: int | None = derived()
    _progress: bool | None = derived()

    @property
    def model(self) -> Any:
        """The specification."""
        return self._specification.model

    @property
    def errors(self) -> dict[Hashable, str]:
        """For each series that the last `fit_panel` or `append` could not take, the reason."""
        return dict(self._errors)

    def given(self) -> tuple[PanelModel, tuple[History, ...], tuple[int, ...]]:
        """All that is needed to estimate it again."""
        return (
            self._specification,
            tuple(entry.history for entry in self._entries),
            tuple(entry.sample_size for entry in self._entries),
        )

    @cached_property
    def _all(self) -> dict[Hashable, _Entry]:
        return dict(zip(self._specification.names, self._entries, strict=True))

    @cached_property
    def _by_name(self) -> dict[Hashable, _Entry]:
        return {name: entry for name, entry in self._all.items() if entry.sample_size}

    def _entry(self, name: Hashable) -> _Entry:
        if name not in self._by_name and name in self.errors:
            raise KeyError(f"The series {name!r} failed. {self.errors[name]}")
        return self._by_name[name]

    def __getitem__(self, name: Hashable) -> Any:
        return self._entry(name).whole(self._pooled)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def forecast(
        self,
        horizon: int = 1,
        cumulative: bool = False,
        exog: Any = None,
        known_exog: Any = None,
        *,
        n_jobs: int | None = None,
    ) -> PanelForecast:
        """Forecast each series from its own last value.

        `exog` and `known_exog` hold future rows that the fit has not been given: a long frame, a frame by date for all
        the series, or a dict of frames by series. `n_jobs` is by default that of `fit_panel`.
        """
        check_count("horizon", horizon, MAX_HORIZON)
        n_jobs = self._n_jobs if n_jobs is None else n_jobs
        future = self._specification.layout.future(self._by_name, exog=exog, known_exog=known_exog)
        tasks = {name: (entry, future[name]) for name, entry in self._by_name.items()}
        model = self._pooled.ready(horizon, n_jobs) if self._pooled else self.model
        model = with_answers(model, tasks.values(), partial(_ahead, horizon), horizon, self._specification.pooled)
        work = partial(_forecast, model, horizon, {"cumulative": True} if cumulative else {})
        results, errors = for_each(work, tasks, n_jobs, self._progress, "Forecasting")
        warn_of(errors, len(self))
        unfitted = {name: error for name, error in self._errors if name not in self}
        return PanelForecast(results, unfitted | errors, self.model, n_jobs, self._progress)

    def append(
        self, frame: Any, exog: Any = None, known_exog: Any = None, *, revise: bool = False, n_jobs: int | None = None
    ) -> "PanelFit":
        """A new panel fit with more values, in any layout that `fit_panel` takes.

        A series that is not in the frame stays as it is, and a new one joins, with what the others share. One whose new
        rows are refused keeps its fit, and is named in a warning and in `errors`. Columns that `fit_panel` took as
        regressors are taken again. `revise` is as for one series.
        """
        specification, n_jobs = self._specification, self._n_jobs if n_jobs is None else n_jobs
        given = {"exog": exog, "known_exog": known_exog}
        series = specification.layout.inputs(frame, dict(specification.columns), **given)
        # A file whose names happen to be all digits is read with numbers for them.
        by_text = {str(name): name for name in self._all}
        series = {name if name in self._all else by_text.get(str(name), name): each for name, each in series.items()}
        if self._pooled:
            series = with_usual_calendar(series, max((entry.history for entry in self._entries), key=len))
        work = partial(
            _appended, self.model, self._pooled and self._pooled.ready(1, n_jobs), specification.freq, revise
        )
        tasks = {name: (self._all.get(name), inputs) for name, inputs in series.items()}
        results, errors = for_each(work, tasks, n_jobs, self._progress, "Appending")
        warn_of(errors | _refusals(results), len(series))
        entries = self._all | results
        return replace(
            self,
            _specification=replace(specification, names=tuple(entries)),
            _entries=tuple(entries.values()),
            _errors=tuple((_refusals(entries) | errors).items()),
        )

    def __repr__(self) -> str:
        failed = f"; {len(self._errors):,} failed, see .errors" * bool(self._errors)
        return f"<PanelFit of {len(self):,} series by {type(self.model).__name__}{failed}>"
