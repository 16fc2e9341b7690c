"""Paths for a forecaster that knows each step's distribution, but not how the steps depend on one another."""

from collections.abc import Iterator

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.models.location_scale.members import FilteredDensity
from tsdensity.models.protocol.coupling import with_margins
from tsdensity.models.protocol.estimated import Tabulated
from tsdensity.models.protocol.forecaster import Scores
from tsdensity.models.protocol.prepared import Prepared


def borrowed_paths(
    forecaster: Tabulated, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None
) -> Iterator[Floats]:
    """They have the forecaster's distribution at each step, and the dependence of a `FilteredDensity`."""
    model = FilteredDensity(seasons=forecaster.model.seasons, holidays=forecaster.model.holidays)
    own = series.once("whole sample", lambda: Prepared.of(series.history, series.support.bounds))
    template = series.once("template", lambda: model.estimate(own))
    paths = template.paths(own.with_exog(series.future_exog(horizon)), horizon, count, rng, scores)
    return with_margins(forecaster, series, paths, horizon, count, rng)
