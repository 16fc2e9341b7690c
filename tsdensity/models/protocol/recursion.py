"""Paths of a model whose next values depend on some lags and the latest regressors."""

from collections.abc import Callable, Iterator

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_cells
from tsdensity.models.effects.exog_dynamics import ExogPaths


def recursive_paths(
    draw: Callable[[int, Floats], Floats],
    latest: Floats,
    lags: tuple[int, ...],
    horizon: int,
    paths: int,
    exog: ExogPaths | None,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """The values (paths, columns) at each step, after the `latest` ones (newest first, [paths,] columns).

    `draw(step, states)` gives them from the states (paths, variables): each lag's columns, and then the regressors.
    """
    check_cells("The table of lags by paths", min(len(latest), horizon) * latest.shape[-1], paths)
    recent = [np.broadcast_to(row, (paths, latest.shape[-1])) for row in latest]
    for step in range(1, horizon + 1):
        values = draw(
            step, np.hstack([np.empty((paths, 0)), *(recent[lag - 1] for lag in lags), *([exog.row] if exog else [])])
        )
        yield values
        if exog and step < horizon:
            exog.advance(values[:, 0], recent[0][:, 0], rng)
        recent = [values, *recent[:-1]]
