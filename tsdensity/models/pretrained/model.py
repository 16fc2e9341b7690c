"""`Chronos` and its forecaster."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.errors import InputError
from tsdensity._util.storable import storable
from tsdensity.distributions.quantile_table import QuantileTable
from tsdensity.models.direct.regressors import Encoding
from tsdensity.models.effects.terms import Steps
from tsdensity.models.location_scale.template import borrowed_paths
from tsdensity.models.pretrained.network import Context, network
from tsdensity.models.protocol.estimated import Specification, Stateless
from tsdensity.models.protocol.forecaster import PATHS, Scores, strata
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.series.history import History

_LONGEST_CONTEXT, _PATCH = 8192, 16
"""Chronos-2 reads this many values, and writes this many steps at a time."""

_DRAWS, _TAIL_CURVE = 400, 0.15
"""The model's quantiles become this many evenly spaced draws. Beyond its outer levels they bend outwards, by this times
the squared excess in normal scores, which is about the tail of a Student t with seven degrees of freedom."""

_FEWEST_FOR_EFFECTS = 20
"""From this many rows on, the regressors' effect is taken out for a model that cannot read them."""

_NEAR_A_POINT = 0.02
"""The model has no point masses. A draw is in one if it lies within this share of the series' standard deviation."""


def check_name(name: Any) -> str:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise InputError(f"A pretrained model is a name such as 'amazon/chronos-2', or a folder, not {name!r}.")
    return str(os.fspath(name))


class _Question(NamedTuple):
    """A context, and the way back from its units: value = `shift` at the step + `scale` × answer."""

    context: Context
    shift: Floats
    scale: float


@dataclass(frozen=True)
class Chronos(Specification):
    """A pretrained transformer, Chronos-2 or Chronos-Bolt, with a full density, paths and backtests.

    It needs the extra `chronos`. Its few quantiles are interpolated, given tails, and held to the series' support.
    Chronos-2 reads the regressors and holidays; for Bolt, the known regressors' effect is taken out and put back.
    It takes `bounds` and `holidays` as `AutoDensity` does, and finds seasons itself.

    Args:
        pretrained: A name on Hugging Face, from where it is downloaded once, or a folder.
    """

    pretrained: str = field(default="amazon/chronos-2")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "pretrained", check_name(self.pretrained))

    @property
    def name(self) -> str:
        return "pretrained"

    def _forecaster(self, history: History) -> "ChronosForecaster":
        period = round(min(history.calendar.seasons, default=1))
        encoding = Encoding.of(history, period, self.holidays or (), _FEWEST_FOR_EFFECTS)
        return ChronosForecaster(self, encoding)

    def estimate(self, series: Prepared) -> "ChronosForecaster":
        network(self.pretrained)
        return self._forecaster(series.history)

    def batch_answers(self, panel: Sequence[tuple[History, int]], horizon: int, together: bool) -> dict[str, Any]:
        """For `Prepared.shared`: the answers for some series, each with its sample's size, asked in batches."""
        groups, answers = defaultdict(list), dict[Any, Floats]()
        for history, size in panel:
            context = self._forecaster(history.window(0, size)).question(history, _whole_patches(horizon)).context
            groups[history.calendar.seasons, context.exog.shape[1], context.known.shape[1]].append(context)
        for contexts in groups.values():
            found = network(self.pretrained).quantiles(contexts, _whole_patches(horizon), together)
            answers |= {context.key: rows for context, rows in zip(contexts, found, strict=True)}
        return {self.pretrained: (_whole_patches(horizon), answers)}


def _whole_patches(steps: int) -> int:
    return -(-int(steps) // _PATCH) * _PATCH


@storable
@dataclass(frozen=True, eq=False)
class ChronosForecaster(Stateless):
    """It holds the model's name and no weights. Its state is the latest stretch of the series itself."""

    encoding: Encoding

    def question(self, history: History, horizon: int) -> _Question:
        """About the steps after the history's end."""
        first = max(len(history) - _LONGEST_CONTEXT, 0)
        values, exog = history.values[first:], history.exog[first:]
        known = self.encoding.known_ahead(steps := Steps.of(history, first, len(history) + horizon), np.nan)
        effect: Floats = np.zeros(len(known))
        if not network(self.model.pretrained).takes_regressors:
            effect = self.encoding.effect(known, steps) if history.known_names else effect
            exog, known = exog[:, :0], known[:, :0]
        # The model reckons in single precision, which a large level would use up.
        values = values - effect[: len(values)]
        centre, scale = np.nanmean(values), float(np.nanstd(values)) or 1.0
        exog = self.encoding.past(exog) if exog.shape[1] else exog
        return _Question(Context((values - centre) / scale, exog, known), centre + effect[len(values) :], scale)

    def _answers(self, series: Prepared, origins: Ints, steps: Ints) -> dict[int, tuple[_Question, Floats]]:
        """For each origin, its question and the quantiles (steps, levels). What is new is asked in batches."""
        name, found, new = self.model.pretrained, {}, defaultdict(list)
        kept: dict[Any, Floats] = series.carried(name, lambda earlier: earlier or {})
        panel_horizon, of_panel = series.shared.get(name, (0, {}))
        for origin in np.unique(origins).tolist():
            horizon = max(_whole_patches(steps[origins == origin].max()), panel_horizon)
            question = self.question(series.history.window(0, origin + 1), horizon)
            key = question.context.key
            if (answer := of_panel.get(key, kept.get(key))) is None:
                new[horizon].append((origin, question))
            else:
                found[origin] = question, answer
        for horizon, asked in new.items():
            answers = network(name).quantiles([question.context for _, question in asked], horizon)
            for (origin, question), answer in zip(asked, answers, strict=True):
                found[origin] = question, answer
        if new:
            # Only the latest request is kept, so a fit that is appended to for years does not grow.
            kept.clear()
            kept.update({question.context.key: answer for question, answer in found.values()})
        return found

    def expect(self, series: Prepared, origins: Ints, steps: Ints) -> None:
        self._answers(series, origins, steps)

    def tables(self, series: Prepared, origins: Ints, steps: Ints, paths: int = PATHS) -> QuantileTable:
        scores, parts = ndtri(network(self.model.pretrained).levels), []
        excess = np.maximum(np.abs(strata(_DRAWS)) - scores[-1], 0)
        places = strata(_DRAWS) + np.sign(strata(_DRAWS)) * _TAIL_CURVE * excess**2
        for origin, (question, answer) in self._answers(series, origins, steps).items():
            rows = np.flatnonzero(origins == origin)
            standard = scipy.interpolate.make_interp_spline(scores, answer[steps[rows] - 1], k=1, axis=1)(places)
            draws = question.shift[steps[rows] - 1, None] + question.scale * standard
            support, last = series.sample_support, series.history.values[origins[rows], None]
            values, (lower, upper) = support.rounded(draws), support.limits(last)
            near = 0 if support.is_count else _NEAR_A_POINT * question.scale
            atoms = np.full(draws.shape, -1)
            for number, at in enumerate(support.atoms(last).T[..., None]):
                is_beyond = ((at <= lower) & (values < at)) | ((at >= upper) & (values > at))
                # The last value may lie anywhere, so only a limit, not nearness, shows that it will stay.
                is_near = np.abs(values - at) <= near * (number < len(support.points))
                atoms[(is_beyond | is_near) & (atoms < 0)] = number
            parts.append((rows, series.resampled(values, atoms, origins[rows])))
        return QuantileTable.assembled(parts)

    def paths(
        self, series: Prepared, horizon: int, count: int, rng: np.random.Generator, scores: Scores | None = None
    ) -> Iterator[Floats]:
        return borrowed_paths(self, series, horizon, count, rng, scores)

    def describe(self, series: Prepared) -> str:
        return f"The model is {self.model.pretrained}."
