"""A pool of members fitted to a series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, tee
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.estimated import EstimatedFit
from tsdensity.models.members.fit import MemberFit
from tsdensity.models.members.report import describe_support
from tsdensity.models.members.support import Support
from tsdensity.models.members.supported import SupportedFit
from tsdensity.models.pool import membership
from tsdensity.models.pool.combining import allocate, average_paths, average_tables, linear_pool
from tsdensity.models.pool.weights import Schedule
from tsdensity.models.volatility import ConstantVolatility

_FEWEST_PATHS = 4096
"""The members' quantiles are read from at least so many paths, however few are asked for."""


@dataclass(frozen=True, eq=False, repr=False)
class PoolFit(SupportedFit, EstimatedFit):
    """A fit of `AutoDensity` or `Pool`.

    Attributes:
        names: Those of all the members.
        fits: Theirs, or None for one that has no weight.
        is_linear: Whether the pool is a mixture with the user's weights, or else a calibrated average of quantiles.
        replays: Whether every member's fit is replayable.
    """

    names: tuple[str, ...]
    fits: tuple[Any, ...]
    schedule: Schedule
    sample_support: Support
    is_linear: bool
    replays: bool

    def __post_init__(self) -> None:
        if self.replays:
            fits = (
                fit and (fit if fit.history is self.history else replace(fit, history=self.history))
                for fit in self.fits
            )
            object.__setattr__(self, "fits", tuple(fits))

    @property
    def is_replayable(self) -> bool:
        return self.replays

    def append(self, new_values: Any, exog: Any = None, known_exog: Any = None) -> Self:
        longer = super().append(new_values, exog, known_exog)
        return longer if self.replays else longer._with_members_of(self)

    def _with_known(self, horizon: int, known_exog: Any) -> Self:
        fit = super()._with_known(horizon, known_exog)
        return fit if self.replays or fit is self else fit._with_members_of(self)

    def _with_members_of(self, earlier: "PoolFit") -> Self:
        moved = (None if fit is None else membership.moved(fit, earlier.history, self.history) for fit in earlier.fits)
        return replace(self, fits=tuple(moved))

    @property
    def support(self) -> Support:
        return self.sample_support

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.schedule.weights[0], pd.Index(self.names, name="member"), name="weight", copy=True)

    @property
    def weights_by_horizon(self) -> pd.DataFrame:
        """Each member's weight at some steps ahead. It is interpolated between them, and stays as it is beyond."""
        steps = pd.Index(self.schedule.steps, name="steps ahead")
        return pd.DataFrame(self.schedule.weights.T, pd.Index(self.names, name="member"), steps, copy=True)

    def _tables(self, origins: Ints) -> tuple[list[QuantileTable], Floats]:
        weights, history = self.schedule.weights[0], self.history
        used = np.flatnonzero(weights)
        tables = [membership.first_steps(self.fits[k], history, history, origins, self.support) for k in used]
        return tables, weights[used]

    def first_steps(self, origins: Ints) -> QuantileTable:
        tables, weights = self._tables(origins)
        averages = (np.empty_like(part) for part in tables[0])
        table = QuantileTable(*averages)
        for rows, support in self._by_support(origins):
            some = [each.take(rows) for each in tables]
            table.quantiles[rows], table.atom[rows] = average_tables(
                some, weights, self.schedule.spreads[0], support, self.is_linear
            )
        return table

    def _one_step(self, origins: Ints) -> Distribution:
        if not self.is_linear:
            return super()._one_step(origins)
        weights, history, support = self.schedule.weights[0], self.history, self.support
        if not (support.atom or support.is_count) and support.bounds == Bounds():
            parts = [membership.next_values(self.fits[k], history, history, origins) for k in np.flatnonzero(weights)]
            if (exact := linear_pool(parts, weights[weights > 0])) is not None:
                return exact
        return self._mixture(*self._tables(origins), origins)

    def driven(self, scores: Iterator[Floats], paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """Each path keeps one member. Under learnt weights, its values are then moved to the pool's quantiles."""
        if len(self.fits) == 1 and self.is_linear:
            return membership.driven(self.fits[0], self.history, scores, paths, exog, rng, self.latest_support)
        total = max(paths, _FEWEST_PATHS)
        schedule = self.schedule
        support = self.latest_support
        counts = allocate(schedule.weights.mean(axis=0), total)
        places = rng.permutation(counts.sum())[:paths]
        used = np.flatnonzero(counts)
        ends = counts.cumsum()
        streams = rng.spawn(len(counts) + 1)

        def spread_out(score: Floats) -> Floats:
            whole = streams[-1].standard_normal(ends[-1]) if paths < ends[-1] else np.empty(paths)
            whole[places] = score
            return whole

        def part(copy: Iterator[Floats], k: int) -> Iterator[Floats]:
            own = (score[ends[k] - counts[k] : ends[k]] for score in copy)
            return membership.driven(self.fits[k], self.history, own, int(counts[k]), exog, streams[k], support)

        members = zip(*map(part, tee(map(spread_out, scores), len(used)), used.tolist()), strict=False)
        if self.is_linear:
            return (np.concatenate(values)[places] for values in members)
        settings = ((weights[used], spread) for weights, spread in map(schedule.at, count(1)))
        return (
            values[places] for values in average_paths(members, settings, support, self.history.values[-1], streams[-1])
        )

    @cached_property
    def _own(self) -> list[MemberFit]:
        """The members that are ours, heaviest first."""
        order = np.argsort(-self.schedule.weights.mean(axis=0), kind="stable")
        return [self.fits[k] for k in order if isinstance(self.fits[k], MemberFit)]

    @property
    def _heaviest(self) -> MemberFit:
        if not self._own:
            raise InputError("No member of this pool has filters to show. Add one such as FilteredDensity().")
        return self._own[0]

    @property
    def _volatile(self) -> MemberFit:
        """The member with a varying scale that is heaviest one step ahead, or else the heaviest of all."""
        varying = [fit for fit in self._own if fit.estimates.filters.volatility != ConstantVolatility()]
        return max(varying, key=lambda fit: self.schedule.weights[0, self.fits.index(fit)], default=self._heaviest)

    def _warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        if self._own:
            self._own[0]._warn_of_extrapolation(horizon, exog)

    @property
    def seasons(self) -> tuple[float, ...]:
        return self._own[0].seasons if self._own else ()

    def effects(self) -> pd.DataFrame:
        return self._heaviest.effects()

    def effect_sizes(self) -> pd.DataFrame:
        return self._heaviest.effect_sizes()

    def events(self) -> pd.DataFrame:
        return self._heaviest.events()

    def volatility(self) -> pd.Series:
        return self._volatile.volatility()

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        return self._volatile.news_impact(surprises)

    def summary(self) -> Summary:
        """What was found and chosen, and with what weight at each horizon, in words."""
        title = type(self.model).__name__
        table = self.weights_by_horizon
        table = table[table.any(axis=1)].rename(columns="step {:g}".format).rename_axis(columns=None)
        if not self.is_linear:
            table.loc["factor on the spread"] = self.schedule.spreads
        notes = [f"{fit.model.name.capitalize()}. {fit.describe()}" for fit in self._own]
        if self._own:
            return self._own[0].overview(title, [table.round(3)], notes)
        facts = {} if self.history.name is None else {"Series": str(self.history.name)}
        facts |= {"Sample": self.history.describe(), "Support": describe_support(self.latest_support)}
        return Summary(title, facts, [table.round(3)])
