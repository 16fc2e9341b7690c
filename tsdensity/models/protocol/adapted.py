"""Any fit as a `Forecaster`: the kernel estimate, a baseline, or a user's own."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.base import Fit, check_within
from tsdensity.models.protocol.forecaster import PATHS, Forecaster, Scores, step_scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.stepwise import appended, checked_forecast, forecast_stepwise, origin_by_origin
from tsdensity.series.history import History

_FEWEST_RANKED = 64
"""More paths than this get their levels by rank, which makes each step's distribution exact."""


def _given_exog(series: Prepared, horizon: int) -> dict[str, Any]:
    rows = series.future_exog(horizon)
    return {} if np.isnan(rows).all() else {"exog": rows}


class Adapted(Forecaster):
    """A fit that answers in whole distributions, from which its tables and its driven paths are made."""

    @property
    def drives_own_paths(self) -> bool:
        return False

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        return series.tables(self.forecasts(series, origins, steps), origins)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        given = np.array(list(islice(step_scores(scores, count, rng), horizon)))
        values = _coupled(self.as_fit(series), series.history, given, _given_exog(series, horizon))
        return iter(series.support.confined(values, series.history.values[-1:, None]))


@storable
@dataclass(frozen=True, eq=False)
class Replayed(Adapted):
    """A replayable fit, as its class and its fields other than the history. It has no state."""

    kind: type
    parameters: tuple[tuple[str, Any], ...]

    @classmethod
    def of(cls, fit: Fit) -> "Replayed":
        names = [field.name for field in fields(fit) if field.init and field.name != "history"]
        return cls(type(fit), tuple((name, getattr(fit, name)) for name in names))

    def as_fit(self, series: Prepared) -> Fit:
        return self.kind(history=series.history, **dict(self.parameters))

    def moved(self, series: Prepared) -> Self:
        check_within(self.as_fit(series)._bounds, series.history.values, series.history.index)
        return self

    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        latest = series.until(origins.max() + 1)
        fit = self.moved(latest).as_fit(latest)
        if series.exog_ahead is None and (steps == steps[0]).all():
            return fit.forecast_from(origins, int(steps[0]), cumulative)

        def forecast(origin: int, horizon: int) -> Distribution:
            here = series.until(origin + 1)
            return self.as_fit(here).forecast(horizon, cumulative, **_given_exog(here, horizon)).distribution

        return origin_by_origin(forecast, origins, steps)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        if scores is not None:
            return super().paths(series, horizon, count, rng, scores)
        values = self.as_fit(series).simulate(horizon, count, rng, **_given_exog(series, horizon))
        return iter(series.support.confined(values.to_numpy(), series.history.values[-1:, None]))


@storable
@dataclass(frozen=True, eq=False)
class Stepped(Adapted):
    """A fit that has only `append` and `forecast`, and has `seen` this many rows. It is its own state.

    Its `append` may change it in place, so it is copied first, unless it is `disposable`.
    """

    fit: Any
    seen: int
    disposable: bool = False

    @property
    def can_go_back(self) -> bool:
        return False

    def _copy(self) -> Any:
        return self.fit if self.disposable else deepcopy(self.fit)

    def as_fit(self, series: Prepared) -> Any:
        return self.fit

    def moved(self, series: Prepared) -> Self:
        if len(series) <= self.seen:
            return self
        return replace(self, fit=appended(self._copy(), series.history, self.seen, len(series)), seen=len(series))

    def forecasts(self, series: Prepared, origins: Ints, steps: Ints, cumulative: bool = False) -> Distribution:
        fit = self.fit if origins.max() < self.seen else self._copy()
        given = _given_exog(series, int(steps.max()))
        return forecast_stepwise(fit, series.history, self.seen, origins, steps, cumulative, **given)


def _coupled(fit: Any, history: History, scores: Floats, given: dict[str, Any]) -> Floats:
    """Paths (steps, paths) with the fit's own distribution at each step, joined by a Gaussian copula.

    The copula is that of a moving average whose weights are the forecasts' response to the next value, which makes
    the paths exact for a linear Gaussian model.
    """
    horizon = len(scores)
    origin = len(history) - 1
    forecast = checked_forecast(fit, history, origin, horizon, **given)
    responses = np.eye(1, horizon)[0]
    (low, high) = forecast.iloc[0].quantile([0.2, 0.8]).to_numpy()[0]
    if horizon > 1 and high > low:
        rows = np.where(np.isnan(history.exog[-1:]), 0, history.exog[-1:]) if history.exog_names else None
        later = {"exog": given["exog"][1:]} if given and horizon > 2 else {}
        medians = []
        for value in (low, high):
            longer = history.extend([value], rows)
            after = appended(deepcopy(fit), longer, len(history), len(longer))
            medians.append(checked_forecast(after, longer, origin + 1, horizon - 1, **later).median().to_numpy())
        responses[1:] = (medians[1] - medians[0]) / (high - low)
    if not np.isfinite(responses).all():
        raise InputError(f"The member {type(fit).__name__} gave a forecast whose median is not finite.")
    latent = (
        scipy.signal.fftconvolve(scores, responses[:, None], axes=0)[:horizon]
        / np.sqrt(np.cumsum(responses**2))[:, None]
    )
    count = latent.shape[1]
    levels = (scipy.stats.rankdata(latent, axis=1) - 0.5) / count if count > _FEWEST_RANKED else ndtr(latent)
    return forecast.distribution.quantile(levels)
