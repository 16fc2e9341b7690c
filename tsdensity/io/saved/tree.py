"""A fit as a tree of JSON values and a list of arrays, and back. Only the types in `KINDS` are ever built."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity.io.saved.kind import Kind, Unstorable
from tsdensity.io.saved.labels import LABELS
from tsdensity.io.saved.records import RECORDS

_NUMBERS = {
    name: np.dtype(name).type
    for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()  # noqa: SIM905
}
_NUMBER = Kind(
    np.generic,
    ["dtype", "value"],
    lambda number: (number.dtype.name, number.item()),
    lambda dtype, value: _NUMBERS[dtype](value),
)
KINDS = RECORDS | LABELS | {"number": _NUMBER}
# The type must match exactly: a user's subclass would come back without its behaviour.
_NAMES = {kind.type: name for name, kind in KINDS.items()} | dict.fromkeys(_NUMBERS.values(), "number")
_ARRAY_KINDS = "biufmM"

_REMEDIES = {
    "fit.history": "Give the series, its index and its columns plain labels such as text, numbers or dates.",
    "fit.model.bandwidth": "Fit again with bandwidth=fit.bandwidth, which forecasts the same, and save that.",
    "fit": "A file holds no code, so only the package's own models can be saved. Use pickle for one of your own.",
}


def encode(value: Any, arrays: list[np.ndarray], place: str = "fit") -> Any:
    """The tree of a value. Its arrays are added to `arrays`, and `place` says where it is in the fit."""
    if value is None or type(value) in (bool, int, str, np.str_) or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is tuple:
        return [encode(item, arrays, place) for item in value]
    if type(value) is np.ndarray and value.dtype.kind in _ARRAY_KINDS:
        arrays.append(value)
        return {"type": "array", "number": len(arrays) - 1}
    try:
        name, parts = _split(value)
    except Unstorable as what:
        remedy = next(remedy for start, remedy in _REMEDIES.items() if place.startswith(start))
        raise InputError(f"Cannot save this fit: {place} is {what}. {remedy}") from None
    return {"type": name} | {field: encode(part, arrays, f"{place}.{field}") for field, part in parts.items()}


def _split(value: Any) -> tuple[str, dict[str, Any]]:
    if type(value) not in _NAMES:
        raise Unstorable(f"of the type {type(value).__name__}, which a file cannot hold")
    name = _NAMES[type(value)]
    return name, dict(zip(KINDS[name].fields, KINDS[name].split(value), strict=True))


def decode(tree: Any, arrays: Sequence[np.ndarray]) -> Any:
    """The value of a tree."""
    if isinstance(tree, list):
        return tuple(decode(item, arrays) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if tree["type"] == "array":
        return arrays[tree["number"]]
    kind = KINDS.get(tree["type"])
    if kind is None or set(tree) != {"type", *kind.fields}:
        raise ValueError(f"the format has no {tree['type']!r} with these fields")
    return kind.build(*(decode(tree[field], arrays) for field in kind.fields))
