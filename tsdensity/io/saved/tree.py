"""A fit as a tree of JSON values and a list of arrays, and back. Only `KINDS` and `CLASSES` are ever built."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity.io.saved.estimates import CLASSES, FITS, fields_of, restore
from tsdensity.io.saved.kind import Kind, Unstorable
from tsdensity.io.saved.labels import LABELS
from tsdensity.io.saved.records import RECORDS
from tsdensity.models.estimated import METHOD
from tsdensity.models.transition import TransitionDensity
from tsdensity.series.history import History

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

ESTIMATED, ESTIMATED_FIELDS = "fit.estimated", ("model", "history", "sample_size", "method", "estimates")

_REMEDIES = {
    History: "Give the series, its index and its columns plain labels such as text, numbers or dates.",
    TransitionDensity: "Fit again with bandwidth=fit.bandwidth if the selector is your own; else use pickle.",
}
"""What to do about a value that cannot be stored, by the class that holds it."""

_OWN_CODE = "A file holds no code, so only the package's own models can be saved. Use pickle for one of your own."


class Encoder:
    """Turns values into trees, and gathers their `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._numbers: dict[int, int] = {}

    def __call__(self, value: Any, place: str = "fit", remedy: str = _OWN_CODE) -> Any:
        """`place` says where the value is in the fit."""
        if value is None or type(value) in (bool, int, str, np.str_) or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is tuple:
            return [self(item, place, remedy) for item in value]
        if type(value) is np.ndarray and value.dtype.kind in _ARRAY_KINDS:
            self.arrays.append(value)
            return {"type": "array", "number": len(self.arrays) - 1}
        if id(value) in self._numbers:
            return {"type": "same", "number": self._numbers[id(value)]}
        if type(value) in FITS and not self._numbers:
            given = {field: self(getattr(value, field), f"{place}.{field}") for field in ESTIMATED_FIELDS[:3]}
            self._numbers[id(value.history)] = 0
            return {"type": ESTIMATED, **given, "method": METHOD, "estimates": self(value, place)}
        if self._numbers and CLASSES.get(type(value).__name__) is type(value):
            fields = {field: self(part, f"{place}.{field}") for field, part in fields_of(value).items()}
            # Members share much, and go on sharing it once they are loaded.
            self._numbers[id(value)] = len(self._numbers)
            return {"type": "estimate", "class": type(value).__name__, "fields": fields}
        try:
            name, parts = _split(value)
        except Unstorable as what:
            raise InputError(f"Cannot save this fit: {place} is {what}. {remedy}") from None
        remedy = _REMEDIES.get(type(value), remedy)
        return {"type": name} | {field: self(part, f"{place}.{field}", remedy) for field, part in parts.items()}


def _split(value: Any) -> tuple[str, dict[str, Any]]:
    if type(value) not in _NAMES:
        raise Unstorable(f"of the type {type(value).__name__}, which a file cannot hold")
    name = _NAMES[type(value)]
    return name, dict(zip(KINDS[name].fields, KINDS[name].split(value), strict=True))


class Decoder:
    """Turns trees into values."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = arrays
        self._built = list[Any]()

    def __call__(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return tuple(map(self, tree))
        if not isinstance(tree, dict):
            return tree
        if tree["type"] in ("array", "same"):
            return (self._arrays if tree["type"] == "array" else self._built)[tree["number"]]
        if tree["type"] == "estimate":
            self._built.append(CLASSES[tree["class"]](**{field: self(part) for field, part in tree["fields"].items()}))
            return self._built[-1]
        if tree["type"] == ESTIMATED and set(tree) == {"type", *ESTIMATED_FIELDS}:
            model, history, sample_size, method = (self(tree[field]) for field in ESTIMATED_FIELDS[:4])
            self._built.append(history)
            return restore(model, history, sample_size, method, lambda: self(tree["estimates"]))
        kind = KINDS.get(tree["type"])
        if kind is None or set(tree) != {"type", *kind.fields}:
            raise ValueError(f"the format has no {tree['type']!r} with these fields")
        return kind.build(*(self(tree[field]) for field in kind.fields))
