"""`Pool`: a combination of any models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_model, check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.transitions import subsample
from tsdensity.models.pool.average import QuantileAverage
from tsdensity.models.pool.evidence import Evidence, Prior
from tsdensity.models.pool.holdout import early_part
from tsdensity.models.pool.mixture import Combination, LinearPool
from tsdensity.models.pool.peers import PeerEvidence
from tsdensity.models.protocol.estimated import Specification, estimate_member
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared

_COMMON = {"seasons": "auto", "bounds": None, "holidays": None}
"""What a pool hands down to its members, and the value that leaves it open."""

_OWN = ("holdout", "evidence")
"""What a pool shares for its own weights. An inner pool learns its weights on each series alone."""

_MOST_HELD_OUT = 60
"""What only serves to weigh the members is estimated on at most this many of a panel's series."""


def _names(members: Sequence[Any]) -> tuple[str, ...]:
    """Repeated names are numbered from their second use."""
    uses = Counter[str]()
    names = []
    for member in members:
        name = name if isinstance(name := getattr(member, "name", None), str) else type(member).__name__
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} {uses[name]}")
    return tuple(names)


def with_settings(pool: Specification, members: Sequence[Any]) -> list[Any]:
    common = {name: getattr(pool, name) for name, unset in _COMMON.items() if getattr(pool, name) != unset}
    return [replace(each, **common) if isinstance(each, Specification) else each for each in members]


def evidence_of(pool: Specification, members: Sequence[Any]) -> Evidence:
    return Evidence(pool, _names(members), tuple(with_settings(pool, members)))


def mixture(pool: Specification, series: Prepared, members: Sequence[Any], shares: Floats) -> LinearPool:
    models = zip(with_settings(pool, members), shares, strict=True)
    return LinearPool(
        pool, _names(members), tuple(estimate_member(each, series) if share else None for each, share in models), shares
    )


def average(
    pool: Specification, evidence: Evidence, members: Sequence[Forecaster | None], prior: Prior
) -> QuantileAverage:
    """Of members that have been estimated, or are None if they could not be."""
    judges = tuple(None if member is None or member.can_go_back else member for member in members)
    prior = replace(prior, log_weights=np.where([member is None for member in members], -np.inf, prior.log_weights))
    return QuantileAverage(pool, evidence.names, tuple(members), prior, evidence, judges)


def shared_by_members(pool: Specification, members: Sequence[Any], panel: Sequence[Prepared]) -> dict[str, Any]:
    """What the members share, the same for the series without their holdouts, and the means to share the evidence."""
    ours = [member for member in with_settings(pool, members) if isinstance(member, Specification)]

    def of(some: Sequence[Prepared]) -> dict[str, Any]:
        return {name: part for member in ours if some for name, part in member.share(some).items() if name not in _OWN}

    earlier = [early for series in panel if (early := early_part(series))]
    earlier = [earlier[k] for k in subsample(len(earlier), _MOST_HELD_OUT)]
    return of(panel) | {"holdout": of(earlier), "evidence": PeerEvidence.of(pool, panel)}


@dataclass(frozen=True)
class Pool(Specification):
    """A combination of any models: ours, or one whose `fit(x)` has `append` and a `forecast` that gives a `Predictive`.

    By default its quantiles are Σ wₖ(h) Qₖ (Lichtendahl, Grushka-Cockayne and Winkler, 2013), with each Qₖ cut off near
    the members' consensus, and then stretched about their median. The weights and the stretch for each step h come
    from forecasts of values that the members were fitted without, and go on learning in `append`. With your own
    `weights` it is the mixture Σ wₖ Fₖ, at every step.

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

    @property
    def allows_holes(self) -> bool:
        return all(getattr(member, "allows_holes", False) for member in self.members)

    def evidence(self, series: Prepared) -> Evidence:
        return evidence_of(self, self.members)

    def share(self, panel: Sequence[Prepared]) -> dict[str, Any]:
        shared = shared_by_members(self, self.members, panel)
        return shared if self.weights is None else {name: part for name, part in shared.items() if name not in _OWN}

    def estimate(self, series: Prepared) -> Combination:
        if self.weights is not None:
            return mixture(self, series, self.members, np.array(self.weights))
        evidence = self.evidence(series)
        members = [estimate_member(each, series) for each in evidence.models]
        return average(self, evidence, members, Prior.even(len(members)))
