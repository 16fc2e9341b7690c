"""The pool with learnt weights: an average of quantiles that no one member can carry away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.storable import storable
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import LEVELS, MEDIAN, SCORES, QuantileTable
from tsdensity.models.direct.model import DirectForecaster
from tsdensity.models.mean.base import whole_draws
from tsdensity.models.pool.evidence import Evidence, Prior
from tsdensity.models.pool.mixture import FEWEST_PATHS, Combination, path_counts
from tsdensity.models.protocol.bands import narrow_bands, wide_bands
from tsdensity.models.protocol.coupling import recoupled
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, Scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support

_VOTE_POWER, _MIDDLE_VOTES = 0.7, (0.46, 0.54)
"""The consensus at a level is the mean of the members' quantiles between these shares of the votes. A member's vote is
its weight to this power, so a dull member restrains the others more than it weighs."""

_MOST_EXTRA_VOTES = 0.25
"""Beyond their weight, the members with a vote factor above 1 take at most this share of the others' votes."""

_DISTANCE, _TAIL_DISTANCE = 0.15, 0.85
"""A member's quantile counts as lying no further from the consensus than this share of the consensus's 80% interval,
plus nearly this share of the way from its median."""

_MASS_DISTANCE, _LEAST_MASS_DISTANCE = 0.7, 0.04
"""The same for a point mass: this many standard deviations of its indicator, plus this probability."""

_DISAGREEMENT = 0.9
"""The average's median errs with a standard deviation of this share of the members' disagreement."""

_LOW, _HIGH = np.searchsorted(LEVELS, [0.1, 0.89])

_PATHS_A_VALUE, _TABULATED = 10, (1024, 5120)
"""The default needs no more paths than this: the error of its estimates is then several times that of the paths."""

_LEAST_PATH_SHARE, _TEMPLATE_STEP = 0.04, 4
"""A member that simulates gets this share of the paths, plus its weight at this step."""


def winsorised(quantiles: Floats, consensus: Floats, slack: Floats | float = 1) -> Floats:
    """The quantiles, cut off near the `consensus` (rows, levels). A corner would give the density a false mode."""
    least = _DISTANCE * (consensus[:, [_HIGH]] - consensus[:, [_LOW]])
    reach = slack * (least + _TAIL_DISTANCE * (np.hypot(consensus - consensus[:, [MEDIAN]], least) - least)) + 1e-300
    gaps = (quantiles - consensus).clip(-1.5 * reach, 1.5 * reach)
    # A parabola leads from the whole gap, at half the reach, to the reach itself.
    beyond = gaps - gaps.clip(-reach / 2, reach / 2)
    return consensus + gaps - beyond * np.abs(beyond / reach) / 2


def shares_of_rest(shares: Floats, masses: Floats) -> Floats:
    """The members' weights off the point masses: the more a member puts in those, the less it knows of the rest."""
    of_rest = shares * (np.maximum(1 - masses.sum(axis=2, keepdims=True), 0) + 1e-12)
    return of_rest / of_rest.sum(axis=0)


def _votes(weights: Floats, factors: Floats) -> Floats:
    """Shares that add up to 1. The members with a factor above 1 may restrain the others, but not outvote them."""
    votes, is_favoured = factors[:, None, None] * weights**_VOTE_POWER, factors > 1
    favoured, others, weight = votes[is_favoured].sum(0), votes[~is_favoured].sum(0), weights[is_favoured].sum(0)
    share = np.minimum(favoured / (favoured + others), weight + _MOST_EXTRA_VOTES * (1 - weight))
    return votes * np.where(is_favoured[:, None, None], share / (favoured + 1e-300), (1 - share) / (others + 1e-300))


def _consensus(values: Floats, votes: Floats) -> Floats:
    """The mean of the members' `values` (members, rows, any) between the middle shares of the votes."""
    order = np.argsort(values, axis=0)
    passed = np.take_along_axis(np.broadcast_to(votes, values.shape), order, 0).cumsum(axis=0)
    shares = np.diff(passed.clip(*_MIDDLE_VOTES), axis=0, prepend=_MIDDLE_VOTES[0]) / np.ptp(_MIDDLE_VOTES)
    return (shares * np.take_along_axis(values, order, 0)).sum(axis=0)


def restrained_mean(quantiles: Floats, weights: Floats, vote_factors: Floats) -> tuple[Floats, Floats]:
    """The weighted mean of members' `quantiles` (members, rows, levels), each first cut off near their consensus.

    Also their disagreement (rows, 1): the mean distance of their medians from its own, each up to one 80% interval.
    The `weights` (members, rows, 1) add up to 1.
    """
    middle = quantiles[weights[..., 0].argmax(axis=0), np.arange(quantiles.shape[1]), MEDIAN][:, None]
    consensus = _consensus(quantiles - middle, _votes(weights, vote_factors))
    width = consensus[:, [_HIGH]] - consensus[:, [_LOW]]
    mean = np.sort((weights * winsorised(quantiles - middle, consensus)).sum(axis=0))
    centre = middle + mean[:, [MEDIAN]]
    disagreement = (weights * np.minimum(np.abs(quantiles[..., [MEDIAN]] - centre), width)).sum(axis=0)
    return middle + mean, disagreement


def _restrained_masses(masses: Floats, weights: Floats, vote_factors: Floats) -> Floats:
    """The same for the probabilities of point masses, whose standard deviation at p is in proportion to √(p(1 − p))."""
    if not masses.size:
        return masses.sum(axis=0)
    consensus = _consensus(masses, _votes(weights, vote_factors))
    reach = _MASS_DISTANCE * np.sqrt(np.abs(consensus * (1 - consensus))) + _LEAST_MASS_DISTANCE
    mean = (weights * masses.clip(consensus - reach, consensus + reach)).sum(axis=0)
    return mean / np.maximum(mean.sum(axis=1, keepdims=True), 1)


def _stretched(quantiles: Floats, factor: Floats, disagreement: Floats, support: Support, last: Floats) -> Floats:
    """About the median: by the factor, and as by a normal error with the disagreement as its standard deviation.

    No quantile goes over halfway to a limit, or to a zero that the median has not passed.
    """
    median, (lower, upper) = quantiles[:, [MEDIAN]], support.limits(last)
    keeps_sign = (support.sign * median > 0) & (not support.is_count)
    floor = np.where(keeps_sign & (support.sign > 0), np.maximum(lower, 0), lower)
    ceiling = np.where(keeps_sign & (support.sign < 0), np.minimum(upper, 0), upper)
    least, most = np.minimum(quantiles, (quantiles + floor) / 2), np.maximum(quantiles, (quantiles + ceiling) / 2)
    return np.clip(
        median + np.sign(SCORES) * np.hypot(factor * (quantiles - median), disagreement * SCORES), least, most
    )


@storable
@dataclass(frozen=True, eq=False)
class QuantileAverage(Combination):
    """Q = `restrained_mean` of the Qₖ (after Vincent, 1912), stretched about its median. Point masses are averaged.

    Attributes:
        judges: For each member that cannot go back, itself at the end of the sample, from where it can be judged.
    """

    prior: Prior
    evidence: Evidence
    judges: tuple[Forecaster | None, ...]

    def _learnt(self, series: Prepared, origins: Ints, steps: Ints) -> tuple[Floats, Floats]:
        judges = [judge or member for judge, member in zip(self.judges, self.members, strict=True)]
        return self.evidence.weights(series, judges, self.prior, origins, steps)

    def _weights(self, series: Prepared, origins: Ints, steps: Ints) -> tuple[Floats, Floats]:
        """The learnt ones, except where only some members can use the regressors."""
        weights, spreads = self._learnt(series, origins, steps)
        for k, member in self._used.items():
            if isinstance(member, DirectForecaster):
                weights[member.knows_alone(series, origins + steps)] = np.arange(len(self.members)) == k
        if series.exog_ahead is not None:
            # Only members that go step by step can follow given rows of `exog`, and their first step shows how well.
            first = self._learnt(series, origins, np.ones_like(steps))[0]
            first = (first + 1e-9) * [bool(member and member.has_paths) for member in self.members]
            weights[steps > 1] = (first / first.sum(axis=1, keepdims=True))[steps > 1]
        return weights, spreads

    def _at_end(self, series: Prepared, steps: Ints) -> tuple[Floats, Floats]:
        return self._weights(series, series.last_row.repeat(len(steps)), steps)

    def _shown_steps(self, series: Prepared, horizon: int | None) -> Ints:
        calendar = series.history.calendar
        return np.array([band[-1] for band in narrow_bands(calendar, horizon or next(wide_bands(calendar))[-1])])

    def weights(self, series: Prepared, horizon: int | None = None) -> pd.DataFrame:
        steps = self._shown_steps(series, horizon)
        return pd.DataFrame(
            self._at_end(series, steps)[0].T,
            pd.Index(self.names, name="member"),
            pd.Index(steps * 1.0, name="steps ahead"),
        )

    def _table(self, series: Prepared) -> pd.DataFrame:
        table = super()._table(series)
        table.loc["factor on the spread"] = self._at_end(series, self._shown_steps(series, None))[1]
        return table

    def _path_weights(self, series: Prepared, origin: Ints) -> Floats:
        """The weights of the members that have paths, and 0 for the others. If none has, the first stands in."""
        has_paths = np.array([bool(member and member.has_paths) for member in self.members])
        has_paths = has_paths if has_paths.any() else np.arange(len(has_paths)) == min(self._used)
        step = _TEMPLATE_STEP if series.exog_ahead is None else 1
        weights = self._learnt(series, origin, np.array([step]))[0][0] * has_paths
        return weights if weights.any() else 1e-9 * has_paths

    def _average(
        self, series: Prepared, tables: dict[int, QuantileTable], origins: Ints, weights: Floats, spreads: Floats
    ) -> QuantileTable:
        shares = weights.T[list(tables), :, None]
        quantiles, masses = (np.array(parts) for parts in zip(*tables.values(), strict=True))
        average, disagreement = restrained_mean(
            quantiles, shares_of_rest(shares, masses), self.prior.votes[list(tables)]
        )
        for rows, support in series.supports(origins):
            average[rows] = _stretched(
                average[rows],
                spreads[rows, None] * np.exp(self.prior.tails * (np.abs(SCORES) - 1)),
                _DISAGREEMENT * disagreement[rows],
                support,
                series.history.values[origins[rows], None],
            )
        return QuantileTable(average, _restrained_masses(masses, shares, self.prior.votes[list(tables)]))

    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        if cumulative or (origins != len(series) - 1).any():
            return super().forecasts(series, origins, steps, cumulative)
        # The first step is a table like the others, so one pass serves them all.
        return self.moved(series)._distributions(series, origins, steps)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        weights, spreads = self._weights(series, origins, steps)
        paths = int(min(np.clip(_PATHS_A_VALUE * self.prior.length, *_TABULATED), paths))
        first, later = np.flatnonzero(steps == 1), np.flatnonzero(steps > 1)
        shares = np.ones(len(self.members))
        if len(later):
            # A member's simulation error matters as its weight does. No later step has a say in the first.
            shares = np.minimum(self._path_weights(series, origins[[origins.argmin()]]) + _LEAST_PATH_SHARE, 1)

        def table(member: Forecaster, share: float) -> QuantileTable:
            if not member.has_paths:
                return member.tables(series, origins, steps, paths)
            parts = ((first, paths), (later, whole_draws(math.ceil(share * paths))))
            return QuantileTable.assembled(
                [(rows, member.tables(series, origins[rows], steps[rows], count)) for rows, count in parts if len(rows)]
            )

        tables = {k: table(member, shares[k]) for k, member in self._used.items() if weights[:, k].any()}
        return self._average(series, tables, origins, weights, spreads)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        """Each path takes its dependence over time from one member, and its values from the pool's quantiles."""
        leaders = self._path_weights(series, series.last_row)
        counts = {k: int(own) for k, own in enumerate(path_counts(leaders, max(count, FEWEST_PATHS))) if own}
        kept, streams = rng.permutation(sum(counts.values()))[:count], rng.spawn(2)
        blocks = self._members_paths(series, horizon, counts, kept, streams[0], scores)
        return recoupled(self, series, horizon, blocks, kept, streams[1])
