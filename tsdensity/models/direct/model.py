"""`DirectDensity`, its sample of transitions and its forecaster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints, chunks
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.direct.forest import DirectTransitions, Forest
from tsdensity.models.direct.regressors import Encoding, PanelEffects
from tsdensity.models.direct.state import Design, Source, StateMaker, States, unit_of, usual_change
from tsdensity.models.effects.choice import odd_cycles
from tsdensity.models.location_scale.template import borrowed_paths
from tsdensity.models.protocol.bands import wide_bands
from tsdensity.models.protocol.estimated import Setting, Specification, Stateless
from tsdensity.models.protocol.forecaster import PATHS, Scores, strata
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import MOST_POINTS, Support, first_row
from tsdensity.series.calendars import Calendar
from tsdensity.series.history import History

_FEWEST_TARGETS = 4
"""A forest needs transitions that end in this many distinct values."""

_MOST_TRANSITIONS, _FOR_EACH_VALUE, _TREES = 12_000, 8, 10
"""A forest has at most this many transitions, in all and for each value, and this many trees of each kind. Three times
as many transitions gain about 1%. A forest that only serves to weigh a pool's members has half of each."""

_FEW_TARGETS = 300
"""With fewer distinct targets, sampling error outweighs what the second half of the trees would remove."""

_LATEST, _RECENCY = 12_000, 1.6
"""Targets come from this many of the latest rows. Their age is a uniform share to this power."""

_FIRST_ORIGIN, _LONGEST_SHARE = 3, 0.6
"""An origin needs this many rows before it, and a step spans at most this share of its series."""

_CELLS_A_ROW = 1000

_SHOWN, _NOTICEABLE = 6, 0.02


def _source(series: Prepared, setting: Setting) -> Source:
    odd = [round(cycle.period) for cycle in odd_cycles(series)] if setting.seasons is None else []
    period = min(_periods(series.history, setting), default=1)
    encoding = Encoding.of(series.history, period, setting.holidays)
    change = usual_change(series.history.values[first_row(series.history.values) :], period)
    return Source(encoding, max(odd, default=0), series.sample_support, change)


def _periods(history: History, setting: Setting) -> list[int]:
    """In whole steps. A year of days is 52 weeks, which keeps the weekday."""
    periods = history.calendar.seasons if setting.seasons is None else setting.seasons
    return [7 * (int(period) // 7) if period % 1 and periods[0] == 7 else round(period) for period in periods[:2]]


def _slots(support: Support) -> Ints:
    """Series share a forest's point masses by their order: the most frequent fixed value, the next, and no change."""
    return np.array([*range(len(support.points)), *[MOST_POINTS] * support.repeats], int)


@storable
@dataclass(frozen=True, eq=False)
class TransitionSample:
    """The series whose transitions are pooled, and the forest of each band of steps that has been asked for so far."""

    design: Design
    histories: tuple[History, ...]
    sources: tuple[Source, ...]
    calendar: Calendar
    usual_length: float
    is_rough: bool
    forests: dict[int, Forest | None] = field(default_factory=dict)

    @classmethod
    def of(cls, panel: Sequence[Prepared], setting: Setting, sources: Sequence[Source]) -> "TransitionSample":
        longest = max(len(series) - first_row(series.history.values) for series in panel)
        periods = tuple(period for period in _periods(panel[0].history, setting) if period + 4 < longest) or (1,)
        unit = unit_of(periods[0], longest)
        effects = PanelEffects.of([series.history for series in panel], unit if unit == periods[0] else 1)
        design = Design(periods, any(source.own_period for source in sources), unit, setting.seasons is None, effects)
        return cls(
            design,
            tuple(series.history for series in panel),
            tuple(sources),
            panel[0].history.calendar,
            float(np.median([len(series) for series in panel])),
            panel[0].is_holdout,
        )

    def _transitions(self, number: int, steps: range, most: int) -> DirectTransitions | None:
        """Those of one series. Near steps and late origins are drawn more often."""
        history, source, rng = self.histories[number], self.sources[number], np.random.default_rng(number)
        first, values = first_row(history.values), history.values
        outcomes = np.where(history.has_stray_hole, np.nan, values)
        count = len(values) - first
        longest, most = min(steps[-1], int(_LONGEST_SHARE * count)), min(most, _FOR_EACH_VALUE * count)
        if longest < steps[0]:
            return None
        ahead = steps[0] + ((longest + 1 - steps[0]) * rng.random(2 * most) ** 1.4).astype(int)
        origins = len(values) - 1 - ahead - (min(count, _LATEST) * rng.random(2 * most) ** _RECENCY).astype(int)
        is_whole = (origins >= first + _FIRST_ORIGIN) & ~np.isnan(
            values.take(origins, mode="clip") + outcomes.take(origins + ahead, mode="clip")
        )
        origins, ahead = np.divmod(np.unique((origins * (longest + 1) + ahead)[is_whole][:most]), longest + 1)
        if not len(origins):
            return None
        states, targets = StateMaker(self.design, history, source)(origins, ahead), values[origins + ahead]
        numbers = source.support.atom_numbers(targets[:, None], values[origins, None])[:, 0]
        atoms, kept = np.append(_slots(source.support), -1)[numbers], ~np.isnan(states.scale)
        scaled, ends = (targets - states.level) / states.scale, (origins + ahead)[kept]
        states, times = States(*(part[kept] for part in states)), (ends - first) / count
        return DirectTransitions(states, ahead[kept], scaled[kept], atoms[kept], times, len(np.unique(ends)))

    def forest(self, number: int, steps: range) -> Forest | None:
        """The forest of a band, or None if the series are too short for it or were not sent along."""
        if number not in self.forests and self.histories:
            most = _MOST_TRANSITIONS // (1 + self.is_rough) // len(self.histories)
            parts = [part for k in range(len(self.histories)) if (part := self._transitions(k, steps, most))]
            self.forests[number] = None
            if sum(part.targets for part in parts) >= _FEWEST_TARGETS:
                past = DirectTransitions.joined(parts)
                self.forests[number] = Forest.of(past, _TREES // (1 + (self.is_rough or past.targets < _FEW_TARGETS)))
        return self.forests.get(number)

    @property
    def first_forest(self) -> Forest | None:
        return self.forest(0, next(wide_bands(self.calendar)))

    def up_to(self, horizon: int) -> "TransitionSample":
        """The forests of the steps up to the horizon, without the series. Later steps take the last of them."""
        bands = takewhile(lambda band: band[0] <= horizon, wide_bands(self.calendar))
        forests = {k: self.forest(k, band) for k, band in enumerate(bands)}
        return replace(self, histories=(), sources=(), forests=forests)

    def by_band(self, steps: Ints) -> Iterator[tuple[Ints, Forest]]:
        """Row numbers of the steps, with their forest. A band that the series are too short for has the one before."""
        forest = None
        for number, band in enumerate(wide_bands(self.calendar)):
            forest = self.forest(number, band) or forest
            assert forest is not None
            if len(rows := np.flatnonzero((steps >= band[0]) & (steps <= band[-1]))):
                yield rows, forest
            if band[-1] >= steps.max():
                return


@dataclass(frozen=True, kw_only=True)
class DirectDensity(Specification):
    """The transition density over h steps: f̂(y | z) = Σ wⱼ(z) K(y − Yⱼ), where Yⱼ came h steps after a past state.

    The state z is the step, recent values and means, the same point of past cycles, the calendar and the regressors,
    each on the origin's own level and scale. No product kernel can cope with that many variables, so a forest gives the
    weights. Nothing is fed back, so it cannot explode, and it learns interactions that a linear filter cannot.
    It takes `seasons`, `bounds` and `holidays`, as `AutoDensity` does.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = DirectDensity().fit(tsd.datasets.load("seattle_rain"))
        >>> bool(0.2 < fit.forecast(3).point_mass(0).iloc[-1] < 0.7)
        True
    """

    @property
    def name(self) -> str:
        return "direct"

    def source(self, series: Prepared) -> Source:
        setting = self.setting(series.history, log=False)
        return series.once(("source", setting), lambda: _source(series, setting))

    def _sample(self, panel: Sequence[Prepared]) -> TransitionSample:
        setting = self.setting(panel[0].history, log=False)
        return TransitionSample.of(panel, setting, [self.source(series) for series in panel])

    def share(self, panel: Sequence[Prepared]) -> dict[str, Any]:
        sample = self._sample(panel)
        return {self.name: sample} if sample.first_forest else {}

    def estimate(self, series: Prepared) -> "DirectForecaster":
        own = None if self.name in series.shared else self._sample([series])
        forecaster = DirectForecaster(self, own, self.source(series))
        if forecaster.sample(series).first_forest is None:
            needed = _FIRST_ORIGIN + _FEWEST_TARGETS + 1
            raise InputError(f"The series is too short: this model needs at least {needed} values that vary.")
        return forecaster


@storable
@dataclass(frozen=True, eq=False)
class DirectForecaster(Stateless):
    """Its state is the latest stretch of the series itself. In a panel it has no sample of its `own`."""

    own: TransitionSample | None
    source: Source

    def sample(self, series: Prepared) -> TransitionSample:
        return self.own or series.shared[self.model.name]

    def knows_alone(self, series: Prepared, targets: Ints) -> Bools:
        """Whether at each row a regressor moves that has been constant in this series, but not in its panel."""
        effects, known = self.sample(series).design.effects, self.source.encoding.known
        if effects is None or not series.history.known_names:
            return np.zeros(len(targets), bool)
        is_borrowed = (known.lowest == known.highest) & (effects.slopes[: len(known.centres)] != 0)
        has_moved = np.abs(series.history.known.take(targets, axis=0, mode="clip") - known.centres) > 0
        return np.count_nonzero(has_moved & is_borrowed, axis=1) > 0

    def _table(self, series: Prepared, forest: Forest, origins: Ints, steps: Ints) -> QuantileTable:
        history = series.history
        make = StateMaker(self.sample(series).design, history, self.source)
        states = make(origins, steps)
        deviations, slots = forest.draws(states, steps)
        if history.known_names and (holes := np.isnan(history.known[origins + steps])).any():
            # Each missing regressor adds the variance of its own effect.
            centre, variances = forest.predictions(states, steps), np.zeros(len(steps))
            for column in np.flatnonzero(holes.any(axis=0)):
                moved = make(origins, steps, np.eye(holes.shape[1])[column])
                variances += holes[:, column] * (forest.predictions(moved, steps) - centre) ** 2
            scores = np.random.default_rng(0).permutation(strata(deviations.shape[1]))
            deviations = deviations + np.sqrt(variances)[:, None] * scores
        numbers = np.full(MOST_POINTS + 2, -1)
        numbers[_slots(self.source.support)] = np.arange(self.source.support.atom_count)
        values = states.level[:, None] + np.nan_to_num(states.scale)[:, None] * deviations
        return series.resampled(values, numbers[slots], origins)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        parts = []
        for band, forest in self.sample(series).by_band(steps):
            for rows in (band[part] for part in chunks(len(band), _CELLS_A_ROW)):
                parts.append((rows, self._table(series, forest, origins[rows], steps[rows])))
        return QuantileTable.assembled(parts)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        return borrowed_paths(self, series, horizon, count, rng, scores)

    def importances(self, series: Prepared) -> pd.Series:
        """The share of the explained variance that is owed to each group of variables, in the first band of steps."""
        groups = StateMaker(self.sample(series).design, series.history, self.source).groups()
        forest = next(self.sample(series).by_band(np.ones(1, int)))[1]
        shares = (
            pd.Series(forest.importances)
            .groupby([name for names in groups.values() for name in names])
            .sum()
            .clip(lower=0)
        )
        return (shares / (shares.sum() or 1)).sort_values(ascending=False)

    def describe(self, series: Prepared) -> str:
        shares, count = self.importances(series), len(self.sample(series).sources)
        shown = ", ".join(f"{name} ({share:.0%})" for name, share in shares[shares > _NOTICEABLE][:_SHOWN].items())
        pooled = f" The transitions come from {count:,} series." * (count > 1)
        return f"The variables that matter most are: {shown or 'none'}.{pooled}"
