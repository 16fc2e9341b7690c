"""A member's estimates at some origins: the exact first step, and what its paths draw on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.kde.residuals import Cells
from tsdensity.kde.transitions import Transitions
from tsdensity.models.exog_dynamics import ExogDynamics
from tsdensity.models.members.filtering import FilterOutput, Filters, run
from tsdensity.models.members.residuals import ResidualModel, widened
from tsdensity.series.history import History

UNSETTLED_SD = 0.3
"""The relative doubt about how much of a jump in the latest values will last."""


@dataclass(frozen=True, eq=False)
class Estimates:
    """All that a member has estimated."""

    filters: Filters
    residuals: ResidualModel
    exog_dynamics: ExogDynamics | None


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A member at some ascending origins of a history, at all of which the past reads the same."""

    estimates: Estimates
    history: History
    origins: Ints

    @cached_property
    def rows(self) -> Ints:
        return self.origins - self.estimates.filters.preparation.first

    @cached_property
    def output(self) -> FilterOutput:
        return run(self.history, self.estimates.filters, int(self.origins[-1]) + 1)

    @cached_property
    def _past(self) -> Transitions:
        return self.estimates.residuals.transitions(self.output, int(self.rows[0]))

    @cached_property
    def residuals_at_origins(self) -> QuantileTable:
        model = self.estimates.residuals
        now = self.output.at(self.rows)
        return model.rescaled(model.kde.quantiles(self._past, model.states(now).T, self.rows), model.fitted_until)

    def confined(self, values: Floats, means: Floats, scales: Floats) -> Floats:
        """From the member's scale to the series' own, and inside its support."""
        transform, model = self.estimates.filters.preparation.transform, self.estimates.residuals
        values = transform.inverse(values)
        support = self.output.series.support
        if support.is_clear_of_limits(values):
            return values
        means = transform.inverse(means)
        return support.confine(values, means, transform.slope(means) * scales * model.deviation, model.firmness)

    def first_step(self) -> QuantileTable:
        """In the series' units. The doubt about the parameters widens it as the paths' own draws do."""
        output, rows, model = self.output, self.rows, self.estimates.residuals
        outlook = output.series.outlook
        table = self.residuals_at_origins
        mean, scale = output.mean[rows, None], output.scale[rows, None]
        unsettled = self.estimates.filters.preparation.events.unsettled(output.series.reading, rows)
        doubts = [model.centred * output.mean_sd[rows], outlook.passing_sd[rows + 1], UNSETTLED_SD * unsettled]
        extra_sd = np.linalg.norm(doubts, axis=0)
        base = (outlook.effect[rows + 1] + output.series.reading.offsets[rows])[:, None]
        values = base + model.centred * mean + widened(scale * table.quantiles, extra_sd)
        return QuantileTable(self.confined(values, base + mean, scale), table.atom * bool(output.series.support.atom))

    @cached_property
    def cells(self) -> Cells:
        model = self.estimates.residuals
        cells = Cells.of(
            model.kde, self._past, int(self.rows[0]), model.centred and not self.output.series.support.atom
        )
        return replace(cells, table=model.rescaled(cells.table, model.fitted_until))
