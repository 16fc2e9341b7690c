"""One fitted member: a filter, and a kernel estimate of what the filter leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture
from tsdensity.kde.residuals.selection import select_shape
from tsdensity.kde.residuals.shape import COVER_SCALES, COVER_WEIGHTS, MEMORY, Residuals, Shape, widening
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.filters.filter import Filter, Moment, Track
from tsdensity.models.filters.quasi_likelihood import TINY
from tsdensity.models.pool.states import KINDS, Standardiser, raw_states

_STATE_KNEE = 3
"""Standardised states are compressed beyond about this, so that an extreme one keeps some neighbours."""

_VARIANCE_RESTORED = 0.4
"""The share of the variance added by the kernels that is taken back. The rest stands for estimation error."""


@dataclass(frozen=True, eq=False)
class Frame:
    """How a filter's run becomes standardised residuals and states.

    Attributes:
        optimism: What residuals before the position `fitted_until` are multiplied by, since the filter has seen them.
        largest: The largest rise in the sample. The log scale is undone linearly beyond it, which keeps means sane.
    """

    kind: str
    periods: tuple[float, ...]
    states: Standardiser
    centre: float
    spread: float
    optimism: float
    fitted_until: int
    largest: float

    def states_at(self, now: Moment) -> Floats:
        states = np.nan_to_num(self.states(raw_states(KINDS[self.kind], now, self.periods)))
        return _STATE_KNEE * np.arcsinh(states / _STATE_KNEE)

    def anchor(self, now: Moment) -> Floats:
        return now.location * KINDS[self.kind].centred

    def errors(self, track: Track, origins: Ints) -> Floats:
        now = track.at(origins)
        errors = (track.values[origins + 1] - self.anchor(now)) / now.scale
        return errors * np.where(origins + 1 < self.fitted_until, self.optimism, 1)

    def residuals(self, track: Track, in_atom: Bools, origins: Ints) -> Residuals:
        values = (self.errors(track, origins) - self.centre) / self.spread
        return Residuals(values, self.states_at(track.at(origins)), origins, in_atom[origins + 1])


def usable_origins(track: Track) -> Ints:
    return np.flatnonzero(~np.isnan(track.surprises[1:]))


@dataclass(frozen=True, eq=False)
class Member:
    """`filter` is the member's place among its pool's filters. Kernels are drawn together by `shrinkage`."""

    filter: int
    frame: Frame
    shape: Shape
    shrinkage: float


def estimate_member(
    kind: str,
    place: int,
    filter: Filter,
    track: Track,
    in_atom: Bools,
    periods: tuple[float, ...],
    step: float,
    rows: int,
) -> Member:
    """`step` is the data's rounding step, below half of which no bandwidth is searched for. `rows` are scored."""
    origins = usable_origins(track)[-MEMORY:]
    now, smooth = track.at(origins), ~in_atom[origins + 1]
    # With hardly a value off the point mass, only the series' own spread says how large one is.
    least = TINY if smooth.sum() > 1 else 1
    smooth |= not smooth.any()
    optimism = 1 / max(1 - filter.location.size / smooth.sum(), 0.5) if KINDS[kind].centred else 1.0
    states = Standardiser.of(raw_states(KINDS[kind], now, periods), least=TINY)
    frame = Frame(kind, periods, states, 0, 1, optimism, len(track.values), np.inf)
    errors = frame.errors(track, origins)[smooth]
    # The latest quarter says best how large a step is beside the scale of the forecasts to come.
    units = (filter.gauge.back(track.values[origins + 1])[1] * now.scale)[smooth][-len(errors) // 4 :]
    floor = step / 2 / float(np.quantile(units, 0.2))
    spread = max(robust_scale(errors), floor, least / float(np.median(now.scale)))
    largest = float(np.max(errors * now.scale[smooth], initial=0))
    frame = replace(frame, centre=float(np.median(errors)), spread=spread, largest=largest)
    residuals = frame.residuals(track, in_atom, origins)
    shape = select_shape(residuals, floor / spread, bool(in_atom.any()), rows)
    variance = np.clip(residuals.values[smooth], -3, 3).var()
    added = shape.bandwidth**2 * (1 + variance / 2) / (variance + shape.bandwidth**2)
    # A plain member's residuals still hold the signal, which shrinking would flatten.
    return Member(place, frame, shape, float(1 + _VARIANCE_RESTORED * added * KINDS[kind].centred) ** -0.5)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A member on a history."""

    member: Member
    filter: Filter
    track: Track
    in_atom: Bools
    has_atom: bool

    @cached_property
    def origins(self) -> Ints:
        return usable_origins(self.track)

    def _past(self, first: int, last: int) -> Residuals:
        """The transitions on which forecasts from the origins `first` to `last` can draw."""
        start, stop = np.searchsorted(self.origins, [first, last])
        return self.member.frame.residuals(self.track, self.in_atom, self.origins[max(start - MEMORY, 0) : stop])

    @cached_property
    def latest(self) -> Residuals:
        return self._past(len(self.in_atom), len(self.in_atom))

    def _components(self, now: Moment, rows: Any, residuals: Floats, widths: Floats) -> tuple[Floats, Floats]:
        """Kernels on the residual's scale as Gaussians on the series' own. `rows` indexes the moment's arrays."""
        frame, unit = self.member.frame, self.member.frame.spread * self.member.shrinkage
        anchor, scale, doubt = frame.anchor(now)[rows], now.scale[rows], self.filter.location.doubt(now.exog)[rows]
        offsets = scale * (frame.centre + unit * residuals)
        bent = np.minimum(offsets, frame.largest)
        centres, slopes = self.filter.gauge.back(anchor + bent)
        return centres + slopes * (offsets - bent), slopes * np.hypot(scale * unit * widths, doubt)

    def mixture(self, origins: Ints, gap: int | None = None) -> tuple[Mixture, Floats]:
        """The kernels, with the cover last, and the probability of zero, which their weights leave over.

        With a `gap` they are cross-validated, among the transitions from the first origin on.
        """
        frame, shape, now = self.member.frame, self.member.shape, self.track.at(origins)
        if gap is None:
            past = self._past(origins.min(), origins.max())
        else:
            past = self.latest.take(self.latest.origins >= origins.min())
        nodes, widths, weights = shape.mixture(past, frame.states_at(now), origins, gap)
        cover = shape.cover / (1 + self.has_atom)
        zero = (1 - shape.cover) * weights[:, -1:] + cover * self.has_atom
        weights = np.hstack([(1 - shape.cover) * weights[:, :-1], np.tile(cover * COVER_WEIGHTS, (len(origins), 1))])
        nodes, widths = np.pad(nodes, (0, len(COVER_SCALES))), np.concatenate([widths, COVER_SCALES])
        kernels = self._components(now, np.s_[:, None], nodes, widths)
        return Mixture(GAUSSIAN, weights, *kernels), zero

    def draw(self, now: Moment, paths: Ints, rng: np.random.Generator) -> tuple[Floats, Floats, Bools]:
        """For some paths, the centre and scale of a kernel drawn from the mixture, and whether zero was drawn."""
        frame, shape, past = self.member.frame, self.member.shape, self.latest
        picks = shape.draw(past, frame.states_at(now)[paths], int(now.position[0]), rng)
        luck = rng.random(len(paths)) / shape.cover
        covered = luck < 1
        residuals = np.where(covered, 0, past.values[picks])
        cover = rng.choice(COVER_SCALES, len(paths), p=COVER_WEIGHTS)
        widths = np.where(covered, cover, shape.bandwidth * widening(residuals))
        zero = np.where(covered, self.has_atom & (luck < 0.5), past.in_atom[picks])
        return *self._components(now, paths, residuals, widths), zero
