"""A backtest as plain values and arrays. This layout is part of the format, and so falls under its `VERSION`.

Forecasts are stored whole where they are of a known form and small, and otherwise as a fine table of quantiles. What
has been measured of them is stored too, so that the scores and tests of a loaded backtest are those of the saved one.
"""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tsdensity._util.errors import InputError
from tsdensity.distributions.abridged import Abridged
from tsdensity.distributions.bounds import Bounds, Folded
from tsdensity.distributions.constant import PointMasses, constant
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.interpolated import Interpolated, from_quantiles
from tsdensity.distributions.kernels import get_kernel
from tsdensity.distributions.maps import Linear
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.partitioned import Stacked
from tsdensity.distributions.pooled import Pooled
from tsdensity.distributions.predictive import Predictive
from tsdensity.distributions.rounded import Rounded
from tsdensity.distributions.scipy_laws import from_named, named
from tsdensity.distributions.spline import Spline
from tsdensity.distributions.transformed import MappedCounts, Rescaled, location_scale, mapped
from tsdensity.evaluation.measures import Measures
from tsdensity.evaluation.record import LEVELS, SHORTFALL_LEVEL, Backtest, Description
from tsdensity.evaluation.rolling import FailedFit
from tsdensity.evaluation.schedule import Block, Schedule
from tsdensity.evaluation.short_forms import is_small
from tsdensity.io.saved.kind import Kind

_TABLE_LEVELS = ndtr(np.arange(-110, 111) / 20)
"""Between these, a smooth distribution's quantiles are interpolated to about 1e-4 of its standard deviation."""

_BUILDERS: dict[str, Any] = {
    "stacked": lambda *parts: Stacked(tuple((rows, _built(part)) for rows, part in parts)),
    "mixture": lambda kernel, *tables: Mixture(get_kernel(kernel), *tables),
    "folded": lambda inner, *bounds: Folded(_built(inner), Bounds(*bounds)),
    "rounded": lambda inner: Rounded(_built(inner)),
    "inflated": lambda rest, *tables: Inflated(_built(rest), *tables),
    "location_scale": lambda standard, *tables: location_scale(_built(standard), *tables),
    "linear": lambda inner, *tables: mapped(_built(inner), Linear(*tables)),
    "pooled": lambda shares, *parts: Pooled(tuple(map(_built, parts)), shares),
    "constant": constant,
    "spline": Spline,
    "point_masses": PointMasses,
    "interpolated": Interpolated,
    "scipy": from_named,
    "quantiles": from_quantiles,
}


def _built(form: tuple[Any, ...]) -> Any:
    return _BUILDERS[form[0]](*form[1:])


def _form(rows: Distribution, total: int) -> tuple[Any, ...]:
    """A key of `_BUILDERS`, then its arguments."""
    if (family := named(rows)) is not None:
        return "scipy", *family
    match rows:
        case Abridged():
            return _form(rows.short, total)
        case Mixture() if len(rows) == 1 or is_small(rows := rows.condensed(), total):
            return "mixture", rows.kernel.name, rows.weights, rows.centres, rows.scales, rows.shift
        case Folded() if (inner := _form(rows.inner, total))[0] == "mixture":
            return "folded", inner, *map(float, rows.bounds)
        case Rounded() if type(rows) is Rounded:
            return "rounded", _form(rows.inner, total)
        case Inflated():
            return "inflated", _form(rows.rest, total), rows.probability, rows.at
        case Spline():
            return "spline", rows.quantiles, rows.limits
        case Rescaled(function=Linear() as line) | MappedCounts(function=Linear() as line):
            return "linear", _form(rows.inner, total), line.factor, line.divisor, line.shift
        case Pooled():
            return "pooled", rows.shares, *(_form(part, total) for part in rows.parts)
        case PointMasses():
            return "point_masses", rows.values, rows.masses
        case Interpolated():
            return "interpolated", rows.levels, rows.scores, rows.quantiles
    quantiles = np.maximum.accumulate(rows.quantile(_TABLE_LEVELS[None]), axis=1)
    if isinstance(rows, Continuous):
        return "interpolated", _TABLE_LEVELS, ndtri(_TABLE_LEVELS), quantiles
    return "quantiles", _TABLE_LEVELS, quantiles


def _storable(model: Any) -> Any:
    """The specification, unless it is the user's own code."""
    from tsdensity.io.saved.tree import Encoder

    try:
        Encoder()(model)
    except InputError:
        return None
    return model


def _forecasts(record: Backtest) -> tuple[Any, ...]:
    """What differs from one horizon to the next."""
    measures = record._measures
    blocks = record.forecasts.distribution.blocks()
    record.losses()
    for level in (*LEVELS, SHORTFALL_LEVEL):
        measures.tail_mean(level)
    measures.moment("var")
    forms = ("stacked", *((rows, _form(block, len(record))) for rows, block in blocks))
    known = tuple(measures.known.items())
    return (
        astuple(record.schedule),
        tuple(record._description),
        record.positions,
        measures.observed,
        measures.places,
        forms,
        known,
    )


def _split(record: Backtest) -> tuple[Any, ...]:
    failures = tuple((*astuple(failure.block), failure.reason) for failure in record._failures)
    horizons = tuple(map(_forecasts, record._by_horizon))
    # Without what its panel shared, the model would make the earlier steps otherwise.
    is_whole = not hasattr(record._fitter, "stands_for") or record.horizon == 1 or record._shorter
    model = _storable(record.model) if is_whole else None
    return model, record.history.plain(), failures, horizons, record.is_over_steps or None


def _build(model: Any, history: Any, failures: Any, horizons: Any, over_steps: Any) -> Backtest:
    failed = tuple(FailedFit(Block(*block), reason) for *block, reason in failures)
    records = []
    for settings, description, positions, outcomes, places, forms, known in horizons:
        schedule = Schedule(*settings)
        distribution = _built(forms)
        targets = history.index[positions + schedule.horizon]
        if not len(distribution) == len(targets) == len(places):
            raise ValueError("the forecasts and their targets differ in number")
        forecasts = Predictive(distribution, targets, history.name)
        observed = pd.Series(outcomes, targets, name=history.name)
        measures = Measures(distribution, outcomes, places, known=dict(known))
        records.append(
            Backtest(
                forecasts, observed, model, history, schedule, positions, measures, Description(*description), failed
            )
        )
    return replace(records[-1], _shorter=tuple(records[:-1]), is_over_steps=over_steps is True)


BACKTEST = Kind(
    Backtest, ["model", "history", "failures", "horizons", "over_steps"], _split, _build, 3, {"over_steps": 3}
)
