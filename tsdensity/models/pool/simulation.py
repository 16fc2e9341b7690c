"""Paths of a pool: at each step one member draws the value, and every filter takes it in."""

from collections.abc import Iterator

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.models.filters.paths import Paths
from tsdensity.models.pool.member import Forecaster

_FARTHEST = 1e9
"""Paths stay within this many standard deviations of the median, so that no horizon overflows."""

_HEADROOM = 2


def _ceilings(history: Floats, steps: int) -> Floats:
    """Twice the record, rising as fast as the record has risen since the first half of the history.

    Above this a log-scale member's moves stop growing with the level. A few paths would otherwise own the mean.
    """
    sizes = np.abs(history)
    record, early = np.nanmax(sizes), np.nanmax(sizes[: len(sizes) // 2 + 1])
    growth = 2 * np.log(record / (early or record)) / len(sizes)
    return _HEADROOM * record * np.exp(np.minimum(growth * np.arange(steps), np.log(_FARTHEST)))


def simulate_steps(
    members: list[Forecaster],
    shares: Floats,
    history: Floats,
    limits: Bounds,
    exog: Floats,
    paths: int,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """The values of all paths at each step. `exog` has a row for each step but the last."""
    sharing = {each.member.filter: each for each in members}
    runs = {place: Paths(each.filter, each.track, exog, paths) for place, each in sharing.items()}
    middle, reach = np.nanmedian(history), _FARTHEST * np.nanstd(history)
    values = np.full(paths, history[-1])
    for step, ceiling in enumerate(_ceilings(history, len(exog) + 1)):
        for run in runs.values() if step else ():
            run.advance(values)
        choice, noise = rng.choice(len(shares), paths, p=shares), rng.standard_normal(paths)
        previous, values = values, np.empty(paths)
        for number, each in enumerate(members):
            rows = np.flatnonzero(choice == number)
            stream = np.random.default_rng(rng.integers(2**63))
            centres, scales, zero = each.draw(runs[each.member.filter].moment, rows, stream)
            if each.filter.gauge.knee:
                pace = ceiling / np.maximum(previous[rows], ceiling)
                centres, scales = centres + (1 - pace) * (previous[rows] - centres), pace * scales
            drawn = np.clip(limits.draw(centres, scales, noise[rows]), middle - reach, middle + reach)
            values[rows] = np.where(zero, 0, drawn)
        yield values
