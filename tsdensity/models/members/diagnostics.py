"""What a member has found, in the series' units: effects, events and volatility."""

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity.models.effects.terms import Steps
from tsdensity.models.mean.base import branched
from tsdensity.models.members.events import Event
from tsdensity.models.members.filtering import FilterOutput
from tsdensity.models.members.forecaster import Estimates
from tsdensity.models.members.preparation import Adjusted, Preparation
from tsdensity.models.members.support import leading_zeros
from tsdensity.series.history import History

_EVENT_WORDS = {Event.ONE_OFF: "one-off value", Event.SHIFT: "level shift", Event.UNSETTLED: "jump, not yet settled"}


def effects(history: History, preparation: Preparation) -> pd.DataFrame:
    """How much each value would change without each effect."""
    first, transform, centre = preparation.first, preparation.transform, preparation.centre
    values = history.values[first:]
    each = [
        values - transform.inverse(transform.forward(values) - effect)
        for effect in centre.each(Steps.of(history, first, len(history)))
    ]
    return pd.DataFrame(
        np.reshape(each, (len(each), len(values))).T, history.index[first:], [term.name for term in centre.terms]
    )


def events(history: History, preparation: Preparation, series: Adjusted) -> pd.DataFrame:
    values, found = history.values, series.reading.events
    words = {preparation.first + int(row): _EVENT_WORDS[found[row]] for row in np.flatnonzero(found)}
    if preparation.kink:
        words[preparation.kink[0]] = "change of slope"
    if launch := leading_zeros(values):
        words[launch] = "launch"
    if zeros := leading_zeros(values[launch:][::-1]):
        words[len(values) - zeros] = "discontinuation"
    rows = sorted(words)
    return pd.DataFrame(
        {"event": pd.array([words[row] for row in rows], dtype=str), "value": values[rows]}, history.index[rows]
    )


def _slopes(estimates: Estimates, output: FilterOutput) -> Floats:
    """At each origin, the series' units in one of the member's."""
    transform, series = estimates.filters.preparation.transform, output.series
    return transform.slope(transform.inverse(output.mean + series.outlook.effect[1:] + series.reading.offsets))


def volatility(estimates: Estimates, output: FilterOutput) -> Floats:
    path = (estimates.residuals.deviation * _slopes(estimates, output) * output.scale)[:-1]
    unknown = estimates.filters.preparation.first + estimates.filters.warm_up
    return np.append(np.full(unknown, np.nan), path[estimates.filters.warm_up - 1 :])


def news_impact(estimates: Estimates, output: FilterOutput, innovations: Floats | None) -> tuple[Floats, Floats]:
    """The innovations, and the standard deviation after each."""
    filter = estimates.filters.volatility
    slope = _slopes(estimates, output)[-1]
    unit = estimates.residuals.deviation * slope
    usual = unit * filter.advance(filter.at_rest(), np.full((1, 1), np.nan)).item()
    sizes = usual * np.linspace(-5, 5, 101) if innovations is None else innovations.ravel()
    return sizes, unit * filter.advance(branched(filter.at_rest()[None], len(sizes)), sizes[None] / slope)[0]
