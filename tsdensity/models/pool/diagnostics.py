"""A member's scale filter as a standard deviation in the series' units."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.models.pool.member import Forecaster

_WILD = 15
"""Residuals count up to this many robust standard deviations, so that one cannot inflate the whole path."""


def _deviations(member: Forecaster) -> Floats:
    """At each origin, the standard deviation that a scale of 1 stands for."""
    track, origins = member.track, member.origins[member.origins + 1 < member.member.frame.fitted_until]
    limit = _WILD * member.member.frame.spread
    residuals = np.clip(track.surprises[origins + 1] / track.scale[origins], -limit, limit)
    return np.std(residuals) * member.filter.gauge.back(track.location)[1]


def volatility_path(member: Forecaster) -> Floats:
    path = np.append(np.nan, (_deviations(member) * member.track.scale)[:-1])
    path[: member.filter.first] = np.nan
    return path


def news_impact(member: Forecaster, surprises: Floats | None) -> tuple[Floats, Floats]:
    """The surprises, and the standard deviation after each."""
    unit, volatility = _deviations(member)[-1], member.filter.volatility
    usual = unit * (volatility.floor + volatility.at_rest().sum() if volatility else 1)
    sizes = usual * np.linspace(-5, 5, 101) if surprises is None else surprises.ravel()
    if volatility is None:
        return sizes, np.full(len(sizes), usual)
    shocks = np.clip(sizes / member.filter.gauge.back(member.track.location[-1:])[1], -volatility.cap, volatility.cap)
    return sizes, unit * (volatility.floor + volatility.step(volatility.at_rest(), shocks).sum(axis=0))
