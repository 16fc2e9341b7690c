"""One location-scale member as a `Forecaster`."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import derived, storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.kde.transitions import Transitions
from tsdensity.models.base import FORECAST_SEED
from tsdensity.models.effects.exog_dynamics import ExogDynamics
from tsdensity.models.location_scale.adjusted import Adjusted, spliced
from tsdensity.models.location_scale.filters import FilterRun, Filters
from tsdensity.models.location_scale.occurrence import Occurrence
from tsdensity.models.location_scale.predictive import Departure, Paths
from tsdensity.models.location_scale.report import MemberFindings
from tsdensity.models.location_scale.residuals import ResidualModel
from tsdensity.models.mean.base import DRAWS, whole_draws
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Scores, random_scores, stratified_scores, tabulate_paths
from tsdensity.models.protocol.prepared import Prepared


@storable
@dataclass(frozen=True, eq=False)
class MemberForecaster(Tabulated):
    """The parameters of `FilteredDensity` or one of its kin, and its state.

    Attributes:
        run: The state of the filters, and what they have given so far.
        past: The standardised residuals of that run, with their states.
    """

    filters: Filters
    residuals: ResidualModel
    occurrence: Occurrence
    exog_dynamics: ExogDynamics | None
    run: FilterRun | None = derived()
    past: Transitions | None = derived()

    def moved(self, series: Prepared) -> Self:
        adjusted = Adjusted.of(series, self.filters.preparation)
        run, past = self.run, self.past
        if run and past is not None and run.series is adjusted:
            return self
        run = run if run and run.series is adjusted else self.filters.run(adjusted, run)
        first = 0 if past is None else max(run.resumed.row - 1, 0)
        new = self.residuals.transitions(run, run.origins(first))
        if past is not None:
            kept = int(np.searchsorted(past.time, first, side="right"))
            new = Transitions(*(spliced(getattr(past, name), kept, getattr(new, name)) for name in ("y", "z", "time")))
        return replace(self, run=run, past=new)

    def _departure(self, origins: Ints) -> Departure:
        assert self.run is not None
        assert self.past is not None
        return Departure(
            self.filters, self.residuals, self.occurrence, self.run, self.past, origins - self.filters.preparation.first
        )

    def _paths(self, series: Prepared, start: Departure, horizon: int, count: int, rng: np.random.Generator) -> Paths:
        ahead = int(start.rows[-1]) + self.filters.preparation.first + horizon + 1 - len(series)
        outlook = Adjusted.of(series, self.filters.preparation).outlook_ahead(series, ahead)
        return Paths(start, outlook, self.exog_dynamics, count, horizon, rng)

    def _epochs(self, series: Prepared, origins: Ints) -> Iterator[tuple[Ints, Self]]:
        """Row numbers of origins at which the past reads the same, and the member as it stands at the last of them."""
        if origins.min() < (first := self.filters.preparation.first):
            raise InputError(
                f"The estimates begin at row {first:,}, so there is no forecast from row {origins.min():,}."
            )
        # The last epoch runs on to the series' end if it can, since the member mostly stands there already.
        member, ends = self, np.unique(np.append(origins, series.last_row))
        for epoch in Adjusted.of(series, self.filters.preparation).epochs(series, ends):
            if len(rows := np.flatnonzero((origins >= epoch[0]) & (origins <= epoch[-1]))):
                member = member.moved(series.until(epoch[-1] + 1))
                yield rows, member

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        parts = []
        for inside, member in self._epochs(series, origins):
            if len(rows := inside[steps[inside] == 1]):
                parts.append((rows, member._departure(origins[rows]).first_step()))
            if len(rows := inside[steps[inside] > 1]):
                parts.append((rows, member._simulated(series, origins[rows], steps[rows], paths, None)))
        return QuantileTable.assembled(parts)

    def totals(self, series: Prepared, origins: Ints, steps: Ints, paths: int, of: Prepared) -> QuantileTable:
        """`tables` for a series `of` which this member's series holds the changes."""
        parts = (
            (rows, member._simulated(series, origins[rows], steps[rows], paths, of))
            for rows, member in self._epochs(series, origins)
        )
        return QuantileTable.assembled(list(parts))

    def _simulated(
        self, series: Prepared, origins: Ints, steps: Ints, paths: int, total: Prepared | None
    ) -> QuantileTable:
        """From paths that all origins drive with the same scores; or from their sums, added to a running `total`."""
        starts, slots = np.unique(origins, return_inverse=True)
        count, horizon, start = whole_draws(paths), int(steps.max()), self._departure(starts)
        rng = np.random.default_rng([FORECAST_SEED, zlib.crc32(self.model.name.encode())])
        scores = (np.concatenate([score] * len(starts)) for score in stratified_scores(count, rng))
        values = self._paths(series, start, horizon, count, rng).run(scores, series.future_exog(horizon))
        last = (total or series).history.values[origins, None]
        support = next((total or series).supports(starts[-1:]))[1]

        def tabulate(draws: Floats, rows: Ints) -> QuantileTable:
            own = draws.reshape(len(rows), len(starts), count)[np.arange(len(rows)), slots[rows]]
            return support.tabulate(own + last[rows] if total else own, last[rows])

        return tabulate_paths(accumulate(values) if total else values, steps, tabulate)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        total, start = whole_draws(count), self.moved(series)._departure(series.last_row)
        bundle = self._paths(series, start, horizon, total, rng)
        if total == count and scores is None:
            return bundle.run(random_scores(count, rng), series.future_exog(horizon))
        # Few paths must be as likely to have any draw of the parameters.
        kept = np.roll(np.arange(total), rng.integers(total))[:count]
        if scores is None:
            scores = random_scores(count, rng)
        else:
            kept[np.argsort(next(scores))] = kept[np.argsort(start.drifts()[kept % DRAWS], kind="stable")]

        def padded(score: Floats) -> Floats:
            whole = np.zeros(total)
            whole[kept] = score
            return whole

        return (values[kept] for values in bundle.run(map(padded, scores), series.future_exog(horizon)))

    def findings(self, series: Prepared) -> MemberFindings:
        return MemberFindings(self.filters, self.residuals, self.moved(series)._departure(series.last_row).run)

    def describe(self, series: Prepared) -> str:
        return self.findings(series).describe()
