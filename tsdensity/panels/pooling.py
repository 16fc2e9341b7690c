"""A model whose series learn together: what they share is estimated once, on a bounded sample of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity._util.parallel import parallel_map
from tsdensity._util.storable import storable
from tsdensity._util.threads import one_blas_thread
from tsdensity.evaluation.schedule import Schedule, count_before
from tsdensity.kde.transitions import subsample
from tsdensity.models.base import Fit, Model
from tsdensity.models.pretrained.model import Chronos
from tsdensity.models.protocol.bands import narrow_bands
from tsdensity.models.protocol.estimated import Specification, is_native
from tsdensity.series.history import History
from tsdensity.series.layout import kind_of

Item = TypeVar("Item")
Read = TypeVar("Read")
Shared: TypeAlias = Mapping[str, Any]

MOST_SERIES = 400
"""The shared estimates come from at most this many series, whatever the panel's size."""

_MOST_VERSIONS = 8
"""In a backtest they are made at most this many times."""


def group_of(history: History) -> tuple[Any, ...]:
    """Series can learn together if they have the same cycles and regressors, and labels that can be compared."""
    return history.calendar.seasons, history.known_names, history.exog_names, kind_of(history.index)


def sample_of(items: Iterable[Item], read: Callable[[Item], Read], most: int | None = MOST_SERIES) -> list[Read]:
    """A series that cannot be read is passed over here, and reported when its own turn comes."""
    items, histories = list(items), []
    with held_warnings():
        for number in subsample(len(items), most or len(items)):
            with suppress(Exception):
                histories.append(read(items[number]))
    return histories


def can_pool(model: Any) -> bool:
    return is_native(model) and type(model).share is not Specification.share


def _for_workers(shared: Shared, horizon: int) -> Shared:
    """What has been learnt for the steps up to the horizon, without the series that it was learnt from."""
    return {
        name: _for_workers(part, horizon) if name == "holdout" else part.up_to(horizon) for name, part in shared.items()
    }


def _judge(shared: Shared, bands: list[range], history: History) -> Any:
    with held_warnings(), one_blas_thread():
        return shared["evidence"].judge(shared, bands, history)


@storable
@dataclass(frozen=True, eq=False)
class Pooled(Model):
    """The `model`, fitted to each series with what its group shares, and a pretrained model's `answers`."""

    takes_known_exog: ClassVar[bool] = True
    model: Specification
    groups: dict[tuple[Any, ...], Shared]
    answers: Shared = field(default_factory=dict)

    @classmethod
    def of(cls, model: Specification, sample: Sequence[History]) -> "Pooled":
        panels = defaultdict(list)
        with held_warnings(), one_blas_thread():
            for history in sample:
                with suppress(Exception):
                    if not history.is_constant:
                        model.setting(history, log=False)
                        panels[group_of(history)].append(model.prepare(history))
            groups = dict[tuple[Any, ...], Shared]()
            for group, panel in panels.items():
                # If the group cannot learn together, each series is fitted alone, and answers for itself.
                with suppress(Exception):
                    groups[group] = model.share(panel) if len(panel) > 1 else {}
            return cls(model, groups)

    def shared(self, history: History) -> Shared:
        return {**self.groups.get(group_of(history), {}), **self.answers}

    def _fit(self, history: History) -> Fit:
        return self.model._fit(history, self.shared(history))

    def _fit_constant(self, history: History) -> Fit:
        return self.model._fit_constant(history)

    def ready(self, horizon: int, n_jobs: int | None) -> "Pooled":
        """With all that the steps up to the horizon need, learnt here once, in a form that is quick to send."""
        for shared in self.groups.values():
            with held_warnings(), one_blas_thread():
                sent = _for_workers(shared, horizon)
            if peers := shared.get("evidence"):
                bands = [
                    band for band in narrow_bands(peers.histories[0].calendar, horizon) if band[0] not in peers.records
                ]
                if bands:
                    peers.note(bands, list(parallel_map(partial(_judge, sent, bands), peers.histories, n_jobs, False)))
        return replace(self, groups={group: _for_workers(shared, horizon) for group, shared in self.groups.items()})


@dataclass(frozen=True, eq=False)
class PooledOverTime(Model):
    """For a backtest: each fit takes the latest shared estimates that saw no series after its own last date.

    Attributes:
        versions: For each group, ascending dates with the model as it was pooled on the values up to each.
    """

    takes_known_exog: ClassVar[bool] = True
    model: Specification
    versions: dict[tuple[Any, ...], list[tuple[Any, Pooled]]]

    @classmethod
    def of(
        cls, model: Specification, sample: Sequence[History], settings: Mapping[str, Any], n_jobs: int | None
    ) -> "PooledOverTime":
        groups, versions = defaultdict(list), {}
        for history in sample:
            groups[group_of(history)].append(history)
        for group, histories in groups.items():
            dates = sorted({date for history in histories for date in _sample_ends(history, settings)})
            chosen = (
                [dates[k] for k in np.unique(np.linspace(0, len(dates) - 1, _MOST_VERSIONS).astype(int))]
                if dates
                else []
            )
            versions[group] = [
                (date, Pooled.of(model, _until(histories, date, settings["window"])).ready(settings["horizon"], n_jobs))
                for date in (chosen if len(histories) > 1 else [])
            ]
        return cls(model, versions)

    @property
    def stands_for(self) -> Model:
        return self.model

    @property
    def allows_holes(self) -> bool:
        return self.model.allows_holes

    def fit(self, x: Any, exog: Any = None, freq: Any = None, known_exog: Any = None) -> Fit:
        earlier = [pooled for date, pooled in self.versions.get(group_of(x), []) if date <= x.index[-1]]
        return (earlier[-1] if earlier else self.model).fit(x, exog, freq, known_exog)

    def _fit(self, history: History) -> Fit:
        return self.fit(history)


def _sample_ends(history: History, settings: Mapping[str, Any]) -> list[Any]:
    """The last date of each of a backtest's samples. Labels with no order cannot be set against others."""
    if history.index.dtype == object:
        return []
    with suppress(InputError):
        options = [settings[name] for name in ("refit", "horizon", "window", "cumulative", "step")]
        schedule = replace(Schedule(count_before(history, settings["start"]), *options), allows_holes=True)
        return [history.index[block.stop - 1] for block in schedule.blocks(history)]
    return []


def _until(histories: Sequence[History], date: Any, window: int | None) -> list[History]:
    stops = ((history, int(history.index.searchsorted(date, side="right"))) for history in histories)
    return [
        history.window(max(stop - (window or stop), 0), stop)
        for history, stop in stops
        if not np.isnan(history.values[max(stop - (window or stop), 0) : stop]).all()
    ]


def with_answers(
    model: Any, items: Iterable[Item], read: Callable[[Item], tuple[History, int]], horizon: int, together: bool
) -> Any:
    """With its pretrained member's forecasts of all the series, made in batches. `read` adds a sample's size."""
    pooled = model if isinstance(model, Pooled) else Pooled(model, {})
    member = pooled.model if isinstance(pooled.model, Chronos) else getattr(pooled.model, "pretrained_member", None)
    if member is None or not is_native(pooled.model):
        return model
    with held_warnings():
        return replace(pooled, answers=member.batch_answers(sample_of(items, read, None), horizon, together))


def for_forecasts(
    model: Any, items: Collection[Item], read: Callable[[Item], History], pooled: bool, horizon: int, n_jobs: int | None
) -> Any:
    """The model as it forecasts each series of a panel. One that has nothing to share stays as it is."""
    if pooled and can_pool(model):
        model = Pooled.of(model, sample_of(items, read)).ready(horizon, n_jobs)
    return with_answers(model, items, lambda item: (history := read(item), len(history)), horizon, pooled)


def for_backtests(
    model: Any,
    items: Collection[Item],
    read: Callable[[Item], History],
    pooled: bool,
    settings: Mapping[str, Any],
    n_jobs: int | None,
) -> Any:
    return PooledOverTime.of(model, sample_of(items, read), settings, n_jobs) if pooled and can_pool(model) else model
