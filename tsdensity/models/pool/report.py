"""The summary of a fitted pool."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsdensity._util.summary import Summary
from tsdensity.distributions.bounds import Bounds
from tsdensity.models.filters.filter import Filter
from tsdensity.models.filters.signals import harmonics
from tsdensity.models.pool.member import Member
from tsdensity.models.pool.states import KINDS

if TYPE_CHECKING:
    from tsdensity.models.pool.fit import PoolFit

_NOTICEABLE = 0.25
"""A state variable counts as in use when its bandwidth is under four of its standard deviations."""


def member_name(member: Member, filter: Filter) -> str:
    return member.frame.kind + (" (log)" if filter.gauge.knee else "")


def _state(fit: "PoolFit", member: Member) -> str:
    phases = ["season"] * sum(harmonics(np.arange(1), period, 1).size for period in fit.seasons[-1:])
    names = [*KINDS[member.frame.kind].variables, *phases, *map(str, fit.history.exog_names)]
    sharpness = member.shape.sharpness
    return ", ".join(dict.fromkeys(names[k] for k in np.argsort(-sharpness) if sharpness[k] > _NOTICEABLE))


def _sentences(fit: "PoolFit", member: Member, share: float) -> str:
    filter, state = fit.filters[member.filter], _state(fit, member)
    words = [f"{member_name(member, filter).capitalize()}, weight {share:.1%}."]
    if KINDS[member.frame.kind].centred:
        words.append(f"Location: {filter.location.description}.")
        words.append(f"Scale: {filter.volatility.describe() if filter.volatility else 'constant'}.")
    words.append(f"The kernel weights depend on: {state}." if state else "The kernel weights ignore the state.")
    if member.shape.forgetting * len(fit.history) > 0.5:
        words.append(f"A transition's weight halves in {np.log(2) / member.shape.forgetting:,.0f} steps.")
    return " ".join(words)


def _support(fit: "PoolFit") -> str:
    support = fit.support_at(len(fit.history) - 1)
    parts = [] if fit.bounds == Bounds() else [f"from {fit.bounds.lower:g} to {fit.bounds.upper:g}"]
    parts += ["next to no mass below zero, as the series has none"] * (support.limits != support.bounds)
    return "; ".join([*parts, *["a point mass at zero"] * fit.has_atom]) or "unbounded"


def summarise(fit: "PoolFit") -> Summary:
    facts = {} if fit.history.name is None else {"Series": str(fit.history.name)}
    seasons = " and ".join(f"{period:.5g}" for period in fit.seasons)
    facts |= {"Sample": fit.history.describe(), "Seasons": f"{seasons} steps" if seasons else "none"}
    facts["Support"] = _support(fit)
    bandwidths = [member.shape.bandwidth for member in fit.members]
    table = pd.DataFrame({"weight": fit.weights.round(3), "bandwidth": np.round(bandwidths, 3)})
    heaviest = [number for number in np.argsort(-fit.shares) if fit.shares[number]]
    return Summary(fit.title, facts, [table], [_sentences(fit, fit.members[k], fit.shares[k]) for k in heaviest])
