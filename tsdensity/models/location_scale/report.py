"""What a member has found of a series, in the series' units and in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import ExtrapolationWarning, warn
from tsdensity.models.effects.special_days import SpecialDays
from tsdensity.models.effects.terms import CategoryEffects, Steps
from tsdensity.models.location_scale.events import Event
from tsdensity.models.location_scale.filters import FilterRun, Filters
from tsdensity.models.location_scale.residuals import ResidualModel
from tsdensity.models.mean.base import branched
from tsdensity.models.protocol.estimated import Findings
from tsdensity.models.protocol.support import leading_zeros
from tsdensity.models.volatility import ConstantVolatility
from tsdensity.series.history import History

_NOTICEABLE = 0.25
"""A state variable counts as in use when its bandwidth is under four of its standard deviations."""

_NOTABLE_EXCESS = 0.25
"""In ranges. Any regressor sets a small record now and then."""

_EVENT_WORDS = {Event.ONE_OFF: "one-off value", Event.SHIFT: "level shift", Event.UNSETTLED: "jump, not yet settled"}


@dataclass(frozen=True, eq=False)
class MemberFindings(Findings):
    """Read from a member's parameters and its run over the series."""

    filters: Filters
    residuals: ResidualModel
    run: FilterRun

    @property
    def _history(self) -> History:
        return self.run.series.history

    @property
    def seasons(self) -> tuple[float, ...]:
        return self.filters.preparation.seasons

    @property
    def spread_terms(self) -> list[str]:
        return [term.name for term in self.filters.preparation.spread.terms]

    @property
    def has_varying_scale(self) -> bool:
        return self.filters.volatility != ConstantVolatility()

    def describe(self) -> str:
        filters, model = self.filters, self.residuals
        words = [f"Mean: {filters.mean.describe()}. Volatility: {filters.volatility.describe()}."] * model.centred
        names = [name if isinstance(name, str) else str(self._history.exog_names[name]) for name in model.variables]
        inverses = model.kde.inverse_bandwidths
        state = ", ".join(names[k] for k in np.argsort(-inverses) if inverses[k] > _NOTICEABLE)
        words.append(f"The kernel weights depend on: {state}." if state else "The kernel weights ignore the state.")
        if model.kde.forgetting * model.fitted_until > 0.5:
            words.append(f"A transition's weight halves in {np.log(2) / model.kde.forgetting:,.0f} steps.")
        return " ".join(words)

    def effects(self) -> pd.DataFrame:
        """How much each value would change without each effect."""
        history, preparation = self._history, self.filters.preparation
        first, transform, centre = preparation.first, preparation.transform, preparation.centre
        values = history.values[first:]
        each = [
            values - transform.inverse(transform.forward(values) - effect)
            for effect in centre.each(Steps.of(history, first, len(history)))
        ]
        return pd.DataFrame(
            np.reshape(each, (len(each), len(values))).T, history.index[first:], [term.name for term in centre.terms]
        )

    def _named_effects(self) -> Iterator[tuple[str, Floats]]:
        """Each effect's name, and its values on the member's scale where it applies."""
        centre = self.filters.preparation.centre
        steps = Steps.of(self._history, self.filters.preparation.first, len(self._history))
        for term, slopes, values in zip(centre.terms, centre.coefficients, centre.each(steps), strict=True):
            if not isinstance(term, SpecialDays):
                yield term.name, values
            elif steps.times is not None:
                own = (term.columns(steps) * slopes).reshape(len(values), -1, len(term.keys)).sum(axis=1)
                for key, effect, holds in zip(term.keys, own.T, term.indicators(steps).T, strict=True):
                    yield term.days.describe(key), effect[holds > 0]

    def effect_sizes(self) -> pd.DataFrame:
        history, preparation = self._history, self.filters.preparation
        transform = preparation.transform
        recent = Steps.of(history, max(len(history) - 30, preparation.first), len(history))
        level = np.nanmedian(transform.forward(history.values[recent.positions]) - preparation.centre.at(recent))
        sizes = {name: level + np.array([values.min(), values.max(), 0]) for name, values in self._named_effects()}
        table = transform.inverse(np.reshape(list(sizes.values()), (-1, 3)))
        return pd.DataFrame(table[:, :2] - table[:, 2:], pd.Index(list(sizes), name="effect"), ["lowest", "highest"])

    def events(self) -> pd.DataFrame:
        values, found, preparation = self._history.values, self.run.series.reading.events, self.filters.preparation
        words = {preparation.first + int(row): _EVENT_WORDS[found[row]] for row in np.flatnonzero(found)}
        if preparation.spike:
            words[preparation.first + preparation.spike.row] = _EVENT_WORDS[Event.ONE_OFF]
        if preparation.kink:
            words[preparation.kink[0]] = "change of slope"
        if launch := leading_zeros(values):
            words[launch] = "launch"
        if zeros := leading_zeros(values[launch:][::-1]):
            words[len(values) - zeros] = "discontinuation"
        rows = sorted(words)
        columns = {"event": pd.array([words[row] for row in rows], dtype=str), "value": values[rows]}
        return pd.DataFrame(columns, self._history.index[rows])

    def _slopes(self) -> Floats:
        """At each origin, the series' units in one of the member's."""
        transform, series = self.filters.preparation.transform, self.run.series
        return transform.slope(transform.inverse(self.run.mean + series.outlook.effect[1:] + series.reading.offsets))

    def volatility(self) -> Floats:
        path = (self.residuals.deviation * self._slopes() * self.run.scale)[:-1]
        unknown = self.filters.preparation.first + self.filters.warm_up
        return np.append(np.full(unknown, np.nan), path[self.filters.warm_up - 1 :])

    def news_impact(self, innovations: Floats | None) -> tuple[Floats, Floats]:
        filter, slope = self.filters.volatility, self._slopes()[-1]
        unit = self.residuals.deviation * slope
        usual = unit * filter.advance(filter.at_rest(), np.full((1, 1), np.nan)).item()
        sizes = usual * np.linspace(-5, 5, 101) if innovations is None else innovations.ravel()
        return sizes, unit * filter.advance(branched(filter.at_rest()[None], len(sizes)), sizes[None] / slope)[0]

    def warn_of_extrapolation(self, horizon: int, exog: Floats) -> None:
        """Name the regressors that a forecast takes well beyond their past range, or to a new category."""
        history, filters = self._history, self.filters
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
            if isinstance(term, CategoryEffects) and not np.isin(known[:, term.column], term.codes).all():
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
                f"Regressor {name!r} lies beyond its past values, by {excess[column]:.2g} times their range. "
                f"{outcome}.",
                ExtrapolationWarning,
            )
