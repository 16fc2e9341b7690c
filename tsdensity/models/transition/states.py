"""Conditioning variables as users give them: numbers, and labels for categorical ones."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError, SparseStateWarning, UndefinedEstimateWarning, warn
from tsdensity.kde.categories import Categories
from tsdensity.kde.estimator import Estimator

CategoriesByVariable: TypeAlias = tuple[Categories | None, ...]

EMPTY = "no past state lies in the kernel's window (an empty window). Use a larger bandwidth or the Gaussian kernel"
UNSOLVED = "the state lies outside the hull of its neighbours, so the weighted problem has no solution. Use `given`"


def categories_of(frame: pd.DataFrame) -> CategoriesByVariable:
    """An entry for each column; none at all if every column holds numbers."""
    categories = tuple(Categories.of(column) for _, column in frame.items())
    return categories if any(categories) else ()


def encoded(frame: pd.DataFrame, categories: CategoriesByVariable) -> pd.DataFrame:
    """The frame with each categorical column's labels replaced by their positions."""
    frame = frame.copy()
    for place, levels in enumerate(categories):
        if levels is not None:
            frame.isetitem(place, levels.encode(frame.iloc[:, place], frame.columns[place]))
    return frame


def encoded_rows(rows: Any, names: Sequence[Hashable], categories: CategoriesByVariable) -> Any:
    """`encoded`, for later rows of the same columns in any form that `exog` takes."""
    if rows is None or not categories:
        return rows
    if isinstance(rows, Mapping):
        rows = pd.DataFrame([rows] if all(np.ndim(column) == 0 for column in rows.values()) else rows)
    elif isinstance(rows, pd.Series) and len(names) == 1:
        rows = rows.to_frame(names[0])
    elif not isinstance(rows, pd.DataFrame) and np.size(rows) % len(names) == 0:
        rows = pd.DataFrame(np.array(rows, dtype=object).reshape(-1, len(names)), columns=list(names))
    if not isinstance(rows, pd.DataFrame) or not set(names) <= set(rows.columns):
        raise InputError(f"exog must have the columns {list(names)}. Pass a DataFrame with those.")
    return encoded(rows[list(names)], categories)


def read_states(z: Any, variables: Sequence[Hashable], categories: CategoriesByVariable, role: str = "z") -> Floats:
    """`z` as numbers, with a last axis that runs over the variables."""
    if isinstance(z, pd.DataFrame) and set(z.columns) == set(variables):
        z = z[list(variables)]
    elif isinstance(z, pd.Series | Mapping) and len(variables) > 1 and set(z.keys()) == set(variables):
        z = [z[name] for name in variables]
    given = np.array(z, dtype=object) if categories else check_numbers(role, z)
    if len(variables) == 1:
        given = given[..., None]
    elif given.shape[-1:] != (len(variables),):
        raise InputError(
            f"The last axis of {role} must hold {list(variables)}, but {role} has the shape {given.shape}."
        )
    for place, levels in enumerate(categories):
        if levels is not None:
            given[..., place] = levels.encode(given[..., place], variables[place])
    states = check_numbers(role, given)
    if not (np.isfinite(states) if role == "z" else ~np.isnan(states)).all():
        raise InputError(f"{role} holds a missing or infinite value. Give finite numbers.")
    return states


def state_labels(states: Floats, categories: CategoriesByVariable) -> list[np.ndarray]:
    """A column for each variable, with labels in place of positions."""
    kinds = categories or (None,) * states.shape[1]
    return [column if levels is None else levels.decode(column) for column, levels in zip(states.T, kinds, strict=True)]


def state_index(states: Floats, variables: Sequence[Hashable], categories: CategoriesByVariable) -> pd.Index:
    labels = state_labels(states, categories)
    return (
        pd.Index(labels[0], name=variables[0])
        if len(labels) == 1
        else pd.MultiIndex.from_arrays(labels, names=variables)
    )


def paired(points: Floats, states: Floats) -> tuple[Floats, Floats]:
    """Both, broadcast over all but their last axes."""
    try:
        shape = np.broadcast_shapes(points.shape[:-1], states.shape[:-1])
    except ValueError:
        raise InputError(
            f"The shapes {points.shape[:-1]} and {states.shape[:-1]} of the points and states differ."
        ) from None
    return np.broadcast_to(points, (*shape, points.shape[-1])), np.broadcast_to(states, (*shape, states.shape[-1]))


def warn_undefined(cause: str) -> None:
    warn(f"Some results are NaN because {cause}.", UndefinedEstimateWarning)


def warn_if_sparse(estimator: Estimator, states: Floats, seen: Ints) -> None:
    sparse = estimator.sparse(states, seen) if len(states) else np.zeros(0, dtype=bool)
    if sparse.any():
        first = ", ".join(f"{value:g}" for value in states[sparse][0])
        others = f" (and {sparse.sum() - 1:,} more)" if sparse.sum() > 1 else ""
        warn(
            f"No past state is near the state {first}{others}: the kernel's window is empty. "
            "The forecast extrapolates from the nearest transitions.",
            SparseStateWarning,
        )
