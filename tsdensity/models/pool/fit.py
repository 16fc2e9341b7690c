"""A pool of members fitted to a series."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture, normal
from tsdensity.distributions.partitioned import Deferred, Stacked
from tsdensity.distributions.smoothing import smooth_draws
from tsdensity.kde.residuals.shape import COVER_SCALES
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.base import Fit
from tsdensity.models.filters.filter import Filter
from tsdensity.models.pool.diagnostics import news_impact, volatility_path
from tsdensity.models.pool.member import Forecaster, Member
from tsdensity.models.pool.report import member_name, summarise
from tsdensity.models.pool.simulation import simulate_steps
from tsdensity.models.pool.states import Standardiser
from tsdensity.models.pool.support import Support

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KERNELS_A_ROW = 4000
"""Room for a row's kernels and for the temporaries of evaluating them."""


@dataclass(frozen=True, eq=False, repr=False)
class PoolFit(Fit):
    """What `AutoDensity`, `Pool` and the single members return.

    `append` runs the filters on and adds transitions; coefficients, bandwidths and weights stay.

    Attributes:
        seasons: The periods in use, in steps.
        has_atom: Whether exact zeros get a probability of their own.
    """

    title: str
    bounds: Bounds
    seasons: tuple[float, ...]
    has_atom: bool
    exog_scaling: Standardiser
    filters: tuple[Filter, ...]
    members: tuple[Member, ...]
    shares: Floats

    @property
    def weights(self) -> pd.Series:
        """Each member's weight in the pool."""
        names = [member_name(member, self.filters[member.filter]) for member in self.members]
        return pd.Series(self.shares, pd.Index(names, name="member"), name="weight", copy=True)

    @property
    def is_replayable(self) -> bool:
        return True

    @property
    def _bounds(self) -> Bounds:
        return self.bounds

    @cached_property
    def _forecasters(self) -> dict[int, Forecaster]:
        """The members that have a weight, on this history."""
        return self.forecasters(np.flatnonzero(self.shares).tolist())

    def forecasters(self, numbers: list[int]) -> dict[int, Forecaster]:
        values, exog = self.history.values, self.exog_scaling(self.history.exog)
        members = {number: self.members[number] for number in numbers}
        tracks = {place: self.filters[place].run(values, exog) for place in {m.filter for m in members.values()}}
        in_atom = (values == 0) & self.has_atom
        return {
            number: Forecaster(member, self.filters[member.filter], tracks[member.filter], in_atom, self.has_atom)
            for number, member in members.items()
        }

    @cached_property
    def _first_negative(self) -> int:
        return int(np.append(self.history.values < 0, True).argmax())

    def support_at(self, origin: int) -> Support:
        # A series that keeps landing on zero and never passes it has shown that zero is its floor.
        leak = 0 if self.has_atom else min(0.004, 0.1 / self.members[0].frame.fitted_until)
        return Support(self.bounds, leak if origin < self._first_negative else None)

    def pooled(self, parts: list[tuple[float, Mixture, Floats]], support: Support) -> Distribution:
        """One distribution from weights and what `Forecaster.mixture` gives."""
        cover = len(COVER_SCALES)

        def joined(tables: list[Floats]) -> Floats:
            return np.hstack([table[:, :-cover] for table in tables] + [table[:, -cover:] for table in tables])

        tables = zip(*((share * part.weights, part.centres, part.scales) for share, part, _ in parts), strict=True)
        mixture = Mixture(GAUSSIAN, *(joined(list(table)) for table in tables))
        zero = np.sum([share * zero for share, _, zero in parts], axis=0) if self.has_atom else None
        return support.confine(mixture, zero, loose=slice(-cover * len(parts), None))

    def _after(self, support: Support, origins: Ints) -> Distribution:
        return self.pooled(
            [(self.shares[k], *member.mixture(origins)) for k, member in self._forecasters.items()], support
        )

    def _one_step(self, origins: Ints) -> Distribution:
        sides = np.flatnonzero(origins < self._first_negative), np.flatnonzero(origins >= self._first_negative)
        return Stacked(
            tuple(
                (rows, Deferred(partial(self._after, self.support_at(origins[rows[0]])), origins[rows], _KERNELS_A_ROW))
                for rows in sides
                if rows.size
            )
        )

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        members, limits = list(self._forecasters.values()), self.support_at(len(self.history) - 1).limits
        shares = self.shares[list(self._forecasters)]
        return simulate_steps(members, shares, self.history.values, limits, self.exog_scaling(exog), paths, rng)

    def _from_draws(self, draws: Floats, bounds: Bounds) -> Distribution:
        support, others = Support(bounds, self.support_at(len(self.history) - 1).leak), draws[draws != 0]
        if not self.has_atom:
            return support.confine(smooth_draws(draws), None)
        zero = np.array([[1 - max(len(others), 0.5) / len(draws)]])
        if len(others) < 10:  # too few to show a shape
            past = self.history.values
            return support.confine(normal(np.zeros(1), np.array([robust_scale(past[~np.isnan(past)])])), zero)
        return support.confine(smooth_draws(others), zero)

    def volatility(self) -> pd.Series:
        """The filter's standard deviation of each value given those before it, in the series' units.

        It is NaN while the filter warms up. For the steps to come, use `forecast(horizon).std()`.
        """
        return pd.Series(volatility_path(self._volatile), self.history.index, name="volatility")

    def news_impact(self, surprises: ArrayLike | None = None) -> pd.Series:
        """The next standard deviation after each surprise, when volatility has been average (Engle and Ng, 1993).

        Surprises are in the series' units, by default up to five standard deviations either way. On a log scale both
        are taken at the present level.
        """
        sizes, after = news_impact(self._volatile, None if surprises is None else check_numbers("surprises", surprises))
        return pd.Series(after, pd.Index(sizes, name="surprise"), name="volatility")

    @cached_property
    def _volatile(self) -> Forecaster:
        """The heaviest member with a scale filter, or else with a location."""
        rank = [
            (self.filters[member.filter].volatility is not None, member.frame.kind != "plain", share)
            for member, share in zip(self.members, self.shares, strict=True)
        ]
        (forecaster,) = self.forecasters([rank.index(max(rank))]).values()
        return forecaster

    def plot_volatility(self, ax: "Axes | None" = None) -> "Axes":
        """`volatility` through time."""
        from tsdensity import plots

        return plots.plot_volatility(self, ax)

    def plot_news_impact(self, ax: "Axes | None" = None, surprises: ArrayLike | None = None) -> "Axes":
        """`news_impact`, beside its mirror image."""
        from tsdensity import plots

        return plots.plot_news_impact(self, ax, surprises)

    def summary(self) -> Summary:
        """What was chosen and with what weight, in words."""
        return summarise(self)
