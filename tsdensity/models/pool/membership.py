"""What a pool asks of a member, answered for any fit that has `append` and `forecast`."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from scipy.special import ndtr

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity.distributions.distribution import Distribution
from tsdensity.distributions.quantile_table import LEVELS, MASSES, QuantileTable
from tsdensity.models.base import Fit, Model
from tsdensity.models.mean import DRAWS
from tsdensity.models.members.fit import MemberFit
from tsdensity.models.members.support import Support
from tsdensity.models.members.supported import SupportedFit
from tsdensity.models.pool.combining import sample_quantiles
from tsdensity.models.stepwise import appended, checked_forecast, forecast_stepwise
from tsdensity.series.history import History

_EVIDENCE_SEED = 7


def name_of(model: Any) -> str:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else type(model).__name__


def fitted(model: Any, history: History) -> Any:
    if isinstance(model, Model):
        return model.fit(history)
    x, regressors = history.to_pandas(0, len(history))
    return model.fit(x, **regressors)


def replays_on(fit: Any, history: History) -> bool:
    """Whether a fit that was given `history` can be moved to a longer one by replacing it."""
    return isinstance(fit, Fit) and fit.is_replayable and fit.history is history


def moved(fit: Any, old: History, new: History) -> Any:
    """The fit on the history `new`, which begins with its own, `old`. The fit itself stays as it is."""
    return replace(fit, history=new) if replays_on(fit, old) else appended(deepcopy(fit), new, len(old), len(new))


def next_values(fit: Any, seen: History, history: History, origins: Ints) -> Distribution:
    """One-step forecasts along `history` by a fit on `seen`."""
    if replays_on(fit, seen):
        return moved(fit, seen, history).forecast_from(origins)
    return forecast_stepwise(deepcopy(fit), history, len(seen), origins)


def _confined(values: Floats, support: Support, shares: Floats) -> Floats:
    """Rows of a member's values, inside the pool's firm limits."""
    means = values @ shares[:, None]
    deviations = np.sqrt((values - means) ** 2 @ shares[:, None]) + 1e-300
    return support.confine(values, means, deviations, firmness=None)


def first_steps(fit: Any, seen: History, history: History, origins: Ints, support: Support) -> QuantileTable:
    """`next_values` as a table, with the point mass that the pool's `support` has."""
    if isinstance(fit, SupportedFit) and replays_on(fit, seen):
        return (fit if seen is history else moved(fit, seen, history)).first_steps(origins)
    forecasts = next_values(fit, seen, history, origins)
    at = support.atom_after(history.values[origins, None])
    atom = np.minimum(forecasts.point_mass(at), 1 - 1e-6) * bool(support.atom)
    levels = LEVELS * (1 - atom)
    quantiles = forecasts.quantile(levels + atom * (levels > forecasts.cdf(at) - atom))
    return QuantileTable(_confined(quantiles, support, MASSES), atom[:, 0])


def quantiles_ahead(fit: Any, seen: History, history: History, origins: Ints, horizon: int, levels: Floats) -> Floats:
    """(steps, origins, levels), each from nothing later than its origin."""
    if isinstance(fit, MemberFit) and replays_on(fit, seen):
        paths = moved(fit, seen, history).paths_from(origins, horizon, DRAWS, np.random.default_rng(_EVIDENCE_SEED))
        return sample_quantiles(paths, levels)
    fit = deepcopy(fit)
    stop = len(seen)
    tables = np.full((horizon, len(origins), len(levels)), np.nan)
    for column, origin in enumerate(origins):
        fit = appended(fit, history, stop, origin + 1)
        stop = origin + 1
        steps = min(horizon, len(history) - 1 - origin)
        tables[:steps, column] = checked_forecast(fit, history, origin, steps).distribution.quantile(levels[None])
    return tables


def driven(
    fit: Any,
    history: History,
    scores: Iterator[Floats],
    paths: int,
    exog: Floats,
    rng: np.random.Generator,
    support: Support,
) -> Iterator[Floats]:
    """A member's paths. One that is not ours has its own, or else gets them from its forecasts."""
    if isinstance(fit, SupportedFit) and replays_on(fit, history):
        return fit.driven(scores, paths, exog, rng)
    horizon = len(exog) + 1
    given = {} if np.isnan(exog).all() else {"exog": exog}
    if replays_on(fit, history):
        steps = fit.simulate(horizon, paths, rng, **given).to_numpy()
    else:
        steps = coupled(
            fit, history, np.array([score for score, _ in zip(scores, range(horizon), strict=False)]), given
        )
    steps = _confined(steps, support, np.full(paths, 1 / paths))
    return iter(np.rint(steps) + 0.0 if support.is_count else steps)


def coupled(fit: Any, history: History, scores: Floats, given: dict[str, Any]) -> Floats:
    """Paths with the fit's own distribution at each step, joined by a Gaussian copula.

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
    levels = (scipy.stats.rankdata(latent, axis=1) - 0.5) / latent.shape[1] if latent.shape[1] > DRAWS else ndtr(latent)
    return forecast.distribution.quantile(levels)
