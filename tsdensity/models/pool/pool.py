"""`Pool`: a combination of any models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_model, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.models.pool.evidence import gather
from tsdensity.models.pool.forecaster import Combination, LinearPool, QuantileAverage
from tsdensity.models.pool.weights import WeightSchedule, learn
from tsdensity.models.protocol.estimated import Specification, estimate
from tsdensity.models.protocol.prepared import Prepared

_COMMON = {"seasons": "auto", "bounds": None, "holidays": None}
"""What a pool hands down to its members, and the value that leaves it open."""


def _names(members: Sequence[Any]) -> tuple[str, ...]:
    """Repeated names are numbered from their second use."""
    uses = Counter[str]()
    names = []
    for member in members:
        name = name if isinstance(name := getattr(member, "name", None), str) else type(member).__name__
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} {uses[name]}")
    return tuple(names)


def estimate_pool(
    model: Specification, series: Prepared, members: Sequence[Any], prior: Floats, is_linear: bool = False
) -> Combination:
    """The weights are learnt from `prior` on, unless the pool `is_linear` and keeps them."""
    common = {name: getattr(model, name) for name, unset in _COMMON.items() if getattr(model, name) != unset}
    members = [replace(each, **common) if isinstance(each, Specification) else each for each in members]
    schedule = WeightSchedule.fixed(prior) if is_linear else learn(*gather(members, series), prior)
    used = zip(members, schedule.weights.sum(axis=0) > 0, strict=True)
    forecasters = tuple(estimate(each, series) if is_used else None for each, is_used in used)
    return (LinearPool if is_linear else QuantileAverage)(model, _names(members), forecasters, schedule)


@dataclass(frozen=True)
class Pool(Specification):
    """A combination of any models: ours, or one whose `fit(x)` has `append` and a `forecast` that gives a `Predictive`.

    By default its quantiles are Σ wₖ(h) Qₖ (Lichtendahl, Grushka-Cockayne and Winkler, 2013), stretched about their
    median. The weights and the stretch for each horizon h come from forecasts of the latest values by members that
    were fitted without them. With your own `weights` it is the mixture Σ wₖ Fₖ, at every horizon.

    Args:
        members: The models. Seasons, bounds and holidays are common to all, so they are given to the pool.
        weights: One for each member.
        seasons: As for `AutoDensity`.
        bounds: As for `AutoDensity`.
        holidays: As for `AutoDensity`.

    Examples:
        >>> import tsdensity as tsd
        >>> model = Pool([tsd.FilteredDensity(), tsd.GaussianAR()], weights=[3, 1])
        >>> model.fit(tsd.datasets.load("sunspots")).weights.to_dict()
        {'filtered': 0.75, 'GaussianAR': 0.25}
    """

    members: Sequence[Any] = field()
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.members, Sequence) or isinstance(self.members, str) or not self.members:
            raise InputError("members must be a list of models, such as [tsd.FilteredDensity(), tsd.GaussianAR()].")
        object.__setattr__(self, "members", tuple(self.members))
        for member in self.members:
            check_model(member, "Each member")
            for name, unset in _COMMON.items() if isinstance(member, Specification) else ():
                if getattr(member, name) not in (unset, getattr(self, name)):
                    raise InputError(
                        "The members of a pool share their seasons, bounds and holidays. Give those to the Pool."
                    )
        if self.weights is not None:
            weights = check_numbers("weights", self.weights)
            if weights.shape != (len(self.members),) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
                raise InputError(f"weights must be {len(self.members)} numbers, none negative and not all zero.")
            if abs(weights.sum() - 1) > 1e-12:
                weights = weights / weights.sum()
            object.__setattr__(self, "weights", tuple(weights.tolist()))

    def estimate(self, series: Prepared) -> Combination:
        prior = np.ones(len(self.members)) if self.weights is None else np.array(self.weights)
        return estimate_pool(self, series, self.members, prior, is_linear=self.weights is not None)
