"""One location-scale member as a `Forecaster`."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsdensity._util.arrays import Floats, Ints, in_blocks
from tsdensity._util.storable import derived, storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.kde.transitions import Transitions
from tsdensity.models.base import FORECAST_SEED
from tsdensity.models.effects.exog_dynamics import ExogDynamics
from tsdensity.models.location_scale.adjusted import Adjusted, spliced
from tsdensity.models.location_scale.filters import FilterRun, Filters
from tsdensity.models.location_scale.predictive import Outset, Paths
from tsdensity.models.location_scale.report import MemberFindings
from tsdensity.models.location_scale.residuals import ResidualModel
from tsdensity.models.mean import DRAWS
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import PATHS, Scores, random_scores, stratified_scores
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

    def _outset(self, origins: Ints) -> Outset:
        assert self.run is not None
        assert self.past is not None
        return Outset(self.filters, self.residuals, self.run, self.past, origins - self.filters.preparation.first)

    def _paths(self, series: Prepared, start: Outset, horizon: int, count: int, rng: np.random.Generator) -> Paths:
        ahead = int(start.rows[-1]) + self.filters.preparation.first + horizon + 1 - len(series)
        outlook = Adjusted.of(series, self.filters.preparation).outlook_ahead(series, ahead)
        return Paths(start, outlook, self.exog_dynamics, count, horizon, rng)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        parts, member = [], self
        for epoch in Adjusted.of(series, self.filters.preparation).epochs(series, np.unique(origins)):
            member = member.moved(series.until(epoch[-1] + 1))
            is_inside = (origins >= epoch[0]) & (origins <= epoch[-1])
            if len(rows := np.flatnonzero(is_inside & (steps == 1))):
                parts.append((rows, member._outset(origins[rows]).first_step()))
            if len(rows := np.flatnonzero(is_inside & (steps > 1))):
                parts.append((rows, member._simulated(series, origins[rows], steps[rows], paths)))
        return QuantileTable.assembled(parts)

    def _simulated(self, series: Prepared, origins: Ints, steps: Ints, paths: int) -> QuantileTable:
        """From paths that all origins drive with the same scores."""
        starts, slots = np.unique(origins, return_inverse=True)
        count, horizon, start = -(-paths // DRAWS) * DRAWS, int(steps.max()), self._outset(starts)
        rng = np.random.default_rng([FORECAST_SEED, zlib.crc32(self.model.name.encode())])
        scores = (np.tile(score, len(starts)) for score in stratified_scores(count, rng))
        values = self._paths(series, start, horizon, count, rng).run(scores, series.future_exog(horizon))
        parts, done, last = [], 0, series.history.values[origins, None]
        for block in in_blocks(values):
            if len(rows := np.flatnonzero((steps > done) & (steps <= done + len(block)))):
                draws = block.reshape(len(block), len(starts), count)[steps[rows] - 1 - done, slots[rows]]
                parts.append((rows, start.run.series.support.tabulate(draws, last[rows])))
            done += len(block)
        return QuantileTable.assembled(parts)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        total, scores = -(-count // DRAWS) * DRAWS, scores or random_scores(count, rng)
        bundle = self._paths(series, self.moved(series)._outset(series.last_row), horizon, total, rng)
        if total == count:
            return bundle.run(scores, series.future_exog(horizon))
        # Few paths must be as likely to have any draw of the parameters.
        kept = np.roll(np.arange(total), rng.integers(total))[:count]

        def padded(score: Floats) -> Floats:
            whole = np.zeros(total)
            whole[kept] = score
            return whole

        return (values[kept] for values in bundle.run(map(padded, scores), series.future_exog(horizon)))

    def findings(self, series: Prepared) -> MemberFindings:
        return MemberFindings(self.filters, self.residuals, self.moved(series)._outset(series.last_row).run)

    def describe(self, series: Prepared) -> str:
        return self.findings(series).describe()
