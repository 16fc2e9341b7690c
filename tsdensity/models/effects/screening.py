"""Picking, from about a thousand ways to name a day, the few that the data support."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.order import quantile
from tsdensity.models.effects.special_days import Activity, DayKeys, SpecialDays
from tsdensity.models.effects.terms import Cycle, Effects, Steps
from tsdensity.models.effects.whitening import Whitener
from tsdensity.series.calendars.base import DAY

_MOST_KEYS = 60
_MARGIN = 4
"""The k-th of m keys needs t² > 2 log(m/k) plus this, to bound the false discovery rate (Abramovich et al., 2006)."""

_GIVEN_HURDLE, _NEAR_HURDLE = 4, 9
"""The t² that a user's own holiday needs, and that of a day next to one, of which the user has said nothing."""

_TAIL_INDEX = 3
"""Days are taken to have tails as heavy as those of returns, or two crashes a year apart would make a date special."""

_GIVEN_PREFERENCE = 1.5
"""A holiday wins over a fixed date that fits about as well, since it knows where the day falls next."""

_FEWEST_DAYS = 1.4
"""The effective number of days behind a key. A date that once fell on a busy weekday has about one."""


def _taming(squares: Floats) -> Floats:
    """What turns an error into a normal one that is as rare, if beyond √ν standard deviations its tail is a power."""
    excess = np.maximum(squares / _TAIL_INDEX, 1)
    return np.sqrt((1 + np.log(excess)) / excess)


def _activity(effects: Effects, steps: Steps) -> Activity | None:
    pattern = effects.only([term for term in effects.terms if isinstance(term, Cycle) and term.unit in ("day", "week")])
    values = pattern.at(steps)
    return Activity(pattern, float(values.min()), float(values.mean() - values.min())) if np.ptp(values) else None


class Screen:
    """Matching pursuit (Mallat and Zhang, 1993) on whitened residuals.

    A key's t statistic takes the larger of two variances: that of all days, and that among its own. So one wild day
    does not make a date special. Nor do a few, until the series has shown that it has special days: the first key
    must also pass with its errors tamed.
    """

    def __init__(self, days: DayKeys, steps: Steps) -> None:
        assert steps.times is not None
        distinct, self._day = np.unique(steps.times // DAY, return_inverse=True)
        table = days.table(distinct)
        counts = table.sum(axis=0)
        is_given = days.is_given()
        self._keys = np.flatnonzero((counts >= np.where(is_given, 1, 2)) & (counts < len(distinct)))
        self._days = days
        self._steps = steps
        self._table = table[:, self._keys].T.tocsr()
        self._counts, self._is_given = counts[self._keys], is_given[self._keys]
        self._given_hurdles = np.where(days.is_near_holiday()[self._keys], _NEAR_HURDLE, _GIVEN_HURDLE)

    def _by_day(self, values: Floats) -> Floats:
        return np.bincount(self._day, values).astype(float)

    def _squared_t(self, pulls: Floats, information: Floats, hurdle: Floats, is_first: bool) -> Floats:
        """From each day's score and information. It is 0 for a key that does not clear its hurdle."""
        information = information + 1e-9 * information.mean()
        ratios = pulls**2 / information
        variance = np.minimum(ratios, 4 * quantile(ratios, 0.9)).mean() + 1e-300
        by_day = np.column_stack([pulls, pulls * _taming(ratios / variance), information, ratios, information**2])
        totals, tamed, sizes, squares, squared_sizes = (self._table @ by_day).T
        explained = totals**2 / sizes * (self._is_given | (sizes**2 > _FEWEST_DAYS * squared_sizes))
        squared_t = explained / np.maximum(variance, (squares - explained) / np.maximum(self._counts - 1, 1))
        is_no_accident = self._is_given | (not is_first) | (tamed**2 / sizes > hurdle * variance)
        return squared_t * (is_no_accident & (squared_t > hurdle))

    def select(
        self, residuals: Floats, weights: Floats, whiten: Whitener, effects: Effects
    ) -> tuple[SpecialDays, Floats] | None:
        """The special days, and the prior variance of each of their columns."""
        activity = _activity(effects, self._steps)
        shapes = np.column_stack([np.ones(len(residuals)), *([activity.at(self._steps)] if activity else [])])
        chosen = list[int]()
        sizes = list[float]()
        while len(chosen) < min(_MOST_KEYS, len(self._keys)):
            pulls = whiten.adjoint(weights * residuals)
            hurdle = np.where(
                self._is_given, self._given_hurdles, 2 * np.log(len(self._keys) / (len(chosen) + 1)) + _MARGIN
            )
            by_shape = [
                self._squared_t(self._by_day(s * pulls), self._by_day(s * s * weights), hurdle, not chosen)
                for s in shapes.T
            ]
            merits = np.max(by_shape, axis=0) * np.where(self._is_given, _GIVEN_PREFERENCE, 1)
            merits[chosen] = 0
            if not merits.any():
                break
            chosen.append(int(merits.argmax()))
            # The constant is fitted again too, or all other days would seem to lie below it after a high one.
            raw = self._table[[chosen[-1]]].toarray()[0, self._day] * shapes.T
            columns = np.column_stack([whiten.innovations(np.ascontiguousarray(each), weights) for each in raw])
            gram = columns.T @ (columns * weights[:, None])
            slopes = np.linalg.solve(gram + np.diag(1e-6 * gram.diagonal() + 1e-12), (weights * residuals) @ columns)
            residuals = residuals - columns @ slopes
            sizes.append(float(slopes @ gram @ slopes / gram[0, 0]))
        if not chosen:
            return None
        holds, pattern = self._table[chosen][:, self._day], shapes[:, -1]
        usual, squares = (holds @ each / holds.sum(axis=1) for each in (pattern, pattern**2))
        # A day shows how its effect grows with the activity only as far as it has met both busy and quiet times.
        variety = np.clip((squares - usual**2) / (pattern.var() or 1), 1e-6, 1)
        priors = np.array([sizes, sizes * variety])[: shapes.shape[1]]
        return SpecialDays(self._days, self._keys[chosen], activity, usual), priors.ravel()
