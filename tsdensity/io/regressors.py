"""A series together with the regressors in other columns of its file."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tsdensity._util.errors import InputError
from tsdensity.io.table import Table

_BOOLEANS = {"true": 1, "yes": 1, "y": 1, "wahr": 1, "ja": 1, "false": 0, "no": 0, "n": 0, "falsch": 0, "nein": 0}
NO_CATEGORY = "none"
"""The category of an empty cell, since a column of events names only the days that have one."""


def _regressor(table: Table, name: str) -> pd.Series:
    if name in replace(table, positions={name: table.positions[name]}).numeric_columns():
        return table.values(name)
    text = table.text(name).str.strip()
    flags = text.str.lower().map(_BOOLEANS).astype(float)
    is_boolean = flags.nunique() == 2 and (flags.notna() | (text == "")).all()
    return flags if is_boolean else text.replace("", NO_CATEGORY)


def with_regressors(table: Table, column: str | int | None, regressors: Sequence[str]) -> pd.DataFrame:
    """The values, and then each regressor: numbers, booleans as 1 and 0, or else text. The rows are the file's."""
    others = {name: at for name, at in table.positions.items() if name not in regressors}
    if (column is not None and table.find(column) in regressors) or (regressors and not others):
        raise InputError("The column of values cannot be its own regressor. Name other columns as the regressors.")
    values = table.values(column) if column is not None else replace(table, positions=others).values(None)
    if regressors and len(values) != len(table.index):
        raise InputError("A table of years by months has no place for regressors. Give each month a row.")
    columns = {name: _regressor(table, name).array for name in regressors}
    return pd.DataFrame({values.name: values.array, **columns}, values.index)
