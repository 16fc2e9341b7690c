"""A fitted member in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import ExtrapolationWarning, warn
from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.models.effects.special_days import SpecialDays
from tsdensity.models.effects.terms import Categories, Steps
from tsdensity.models.members.filtering import Filters
from tsdensity.models.members.forecaster import Estimates
from tsdensity.models.members.preparation import Preparation
from tsdensity.models.members.support import Atom, Support
from tsdensity.series.history import History
from tsdensity.series.labels import show_label

_NOTICEABLE = 0.25
"""A state variable counts as in use when its bandwidth is under four of its standard deviations."""

_NOTABLE_EXCESS = 0.25
"""In ranges. Any regressor sets a small record now and then."""

_SHOWN_EVENTS = 10


def describe(history: History, estimates: Estimates) -> str:
    filters, model = estimates.filters, estimates.residuals
    words = [f"Location: {filters.mean.describe()}. Scale: {filters.volatility.describe()}."] * model.centred
    names = [name if isinstance(name, str) else str(history.exog_names[name]) for name in model.variables]
    inverses = model.kde.inverse_bandwidths
    state = ", ".join(names[k] for k in np.argsort(-inverses) if inverses[k] > _NOTICEABLE)
    words.append(f"The kernel weights depend on: {state}." if state else "The kernel weights ignore the state.")
    if model.kde.forgetting * model.fitted_until > 0.5:
        words.append(f"A transition's weight halves in {np.log(2) / model.kde.forgetting:,.0f} steps.")
    return " ".join(words)


def describe_support(support: Support) -> str:
    parts = [] if support.bounds == Bounds() else [f"from {support.bounds.lower:g} to {support.bounds.upper:g}"]
    parts += ["whole numbers"] * support.is_count
    if support.never_negative and support.bounds.lower < 0:
        parts.append("not below zero" + " unless a trend leads there" * (support.limits.lower < -1))
    parts += {Atom.ZERO: ["a point mass at zero"], Atom.UNCHANGED: ["a point mass at no change"]}.get(support.atom, [])  # type: ignore[call-overload]
    return "; ".join(parts) or "unbounded"


def _effects(history: History, preparation: Preparation) -> Iterator[tuple[str, Floats]]:
    """Each effect's name, and its values on the member's scale where it applies."""
    steps = Steps.of(history, preparation.first, len(history))
    centre = preparation.centre
    for term, slopes, values in zip(centre.terms, centre.coefficients, centre.each(steps), strict=True):
        if not isinstance(term, SpecialDays):
            yield term.name, values
        elif steps.times is not None:
            own = (term.columns(steps) * slopes).reshape(len(values), -1, len(term.keys)).sum(axis=1)
            for key, effect, holds in zip(term.keys, own.T, term.indicators(steps).T, strict=True):
                yield term.days.describe(key), effect[holds > 0]


def effect_sizes(history: History, preparation: Preparation) -> pd.DataFrame:
    """Each effect's `lowest` and `highest` value in the series' units, at the level of the latest values."""
    transform, first = preparation.transform, preparation.first
    recent = Steps.of(history, max(len(history) - 30, first), len(history))
    level = np.nanmedian(transform.forward(history.values[recent.positions]) - preparation.centre.at(recent))
    sizes = {
        name: np.array([level + values.min(), level + values.max(), level])
        for name, values in _effects(history, preparation)
    }
    table = transform.inverse(np.reshape(list(sizes.values()), (-1, 3)))
    return pd.DataFrame(table[:, :2] - table[:, 2:], pd.Index(list(sizes), name="effect"), ["lowest", "highest"])


def overview(
    title: str,
    history: History,
    preparation: Preparation,
    events: pd.DataFrame,
    tables: list[pd.DataFrame],
    notes: list[str],
) -> Summary:
    facts = {} if history.name is None else {"Series": str(history.name)}
    seasons = " and ".join(f"{period:.5g}" for period in preparation.seasons)
    facts |= {"Sample": history.describe(), "Seasons": f"{seasons} steps" if seasons else "none"}
    facts["Support"] = describe_support(preparation.support.after(history.values[preparation.first :]))
    if preparation.spread.terms:
        facts["Spread moves with"] = ", ".join(term.name for term in preparation.spread.terms)
    if preparation.centre.terms:
        tables = [*tables, effect_sizes(history, preparation).map(lambda size: float(f"{size:.3g}"))]
    if len(events):
        shown = [f"{event} at {show_label(label)} ({value:.6g})" for label, event, value in events.itertuples()]
        earlier = f", after {len(shown) - _SHOWN_EVENTS:,} earlier ones" * (len(shown) > _SHOWN_EVENTS)
        notes = [f"Recognised{earlier}: {'; '.join(shown[-_SHOWN_EVENTS:])}.", *notes]
    return Summary(title, facts, tables, notes)


def warn_of_extrapolation(history: History, filters: Filters, horizon: int, exog: Floats) -> None:
    """Name the regressors that a forecast takes well beyond their past range, or to a new category."""
    preparation = filters.preparation
    known = history.known[len(history) : len(history) + horizon]
    excess = np.hstack(
        [
            np.where([levels is None for levels in history.known_levels], preparation.known.excess(known), 0).max(
                axis=0, initial=0
            ),
            preparation.exog.excess(np.vstack([history.exog[-1:], exog])).max(axis=0),
        ]
    )
    for term in preparation.centre.terms:
        if isinstance(term, Categories) and not np.isin(known[:, term.column], term.codes).all():
            warn(
                f"{term.name!r} has a category that the fit has not seen. It gets the average effect.",
                ExtrapolationWarning,
            )
    trusted = preparation.trusted(0, len(excess))
    trusted[known.shape[1] :] = np.maximum(trusted[known.shape[1] :], filters.mean.exog_confidence)
    for column in np.flatnonzero(excess > _NOTABLE_EXCESS):
        name = (*history.known_names, *history.exog_names)[column]
        outcome = (
            "Its effect is clear, and is carried on"
            if trusted[column] > 0.5
            else "Its effect there is in doubt, so the forecast is widened"
        )
        warn(
            f"Regressor {name!r} lies beyond its past values, by {excess[column]:.2g} times their range. {outcome}.",
            ExtrapolationWarning,
        )
