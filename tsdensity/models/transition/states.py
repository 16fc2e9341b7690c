"""Conditioning variables as users give them: numbers, and labels for categorical ones."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers
from tsdensity._util.errors import InputError
from tsdensity.kde.categories import Categories

CategoriesByVariable: TypeAlias = tuple[Categories | None, ...]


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


def read_states(z: Any, variables: Sequence[Hashable], categories: CategoriesByVariable) -> Floats:
    """`z` as numbers, with a last axis that runs over the variables."""
    if isinstance(z, pd.DataFrame) and set(z.columns) == set(variables):
        z = z[list(variables)]
    given = np.array(z, dtype=object) if categories else check_numbers("z", z)
    if len(variables) == 1:
        given = given[..., None]
    elif given.shape[-1:] != (len(variables),):
        raise InputError(f"The last axis of z must hold {list(variables)}, but z has the shape {given.shape}.")
    for place, levels in enumerate(categories):
        if levels is not None:
            given[..., place] = levels.encode(given[..., place], variables[place])
    states = check_numbers("z", given)
    if not np.isfinite(states).all():
        raise InputError("z holds a missing or infinite value. Give finite states.")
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
