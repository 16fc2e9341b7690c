"""A fit as a tree of JSON values and a list of arrays, and back. Only `KINDS` and `STORABLE` classes are built.

The latter make up the estimates of the default forecaster. They are no part of the format, and are read only under the
`METHOD` that wrote them, so they change freely.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from tsdensity._util.errors import InputError, RefitWarning, warn
from tsdensity._util.storable import STORABLE, stored_fields
from tsdensity.io.saved.kind import Kind, Unstorable
from tsdensity.io.saved.labels import LABELS
from tsdensity.io.saved.records import OLDEST_WRITTEN, RECORDS
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.models.base import Fit, Saveable
from tsdensity.models.joint.model import JointDensity, JointFit
from tsdensity.models.joint.portfolio import Portfolio
from tsdensity.models.protocol.estimated import METHOD
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.panels.fit import PanelFit, PanelModel
from tsdensity.series.history import History
from tsdensity.series.table import exog_as_table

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

_OWN_CODE = "A file holds no code, so only the package's own models can be saved. Use pickle for one of your own."

_REMEDIES = {
    History: "Give the series, its index and its columns plain labels such as text, numbers or dates.",
    Bandwidth: _OWN_CODE,
    TransitionDensity: "Fit again with bandwidth=fit.bandwidth if the selector is your own; else use pickle.",
}
"""What to do about a value that cannot be stored, by the class that holds it."""


class Encoder:
    """Turns values into trees, and gathers their `arrays` and the oldest `version` that holds them all."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.version = OLDEST_WRITTEN
        # The estimates written so far, by identity, in the order in which `Decoder` will build them. The fit's history
        # comes first, so this is empty until the estimates begin.
        self._written: dict[int, int] = {}
        self._count = 0

    def __call__(self, value: Any, place: str = "fit", remedy: str = _OWN_CODE) -> Any:
        """`place` says where the value is in the fit."""
        if value is None or type(value) in (bool, int, str, np.str_) or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is tuple:
            return [self(item, place, remedy) for item in value]
        if type(value) is np.ndarray and value.dtype.kind in _ARRAY_KINDS:
            self.arrays.append(value)
            return {"type": "array", "number": len(self.arrays) - 1}
        if id(value) in self._written:
            return {"type": "same", "number": self._written[id(value)]}
        is_estimate = STORABLE.get(type(value).__name__) is type(value)
        if is_estimate and isinstance(value, Fit | JointFit | PanelFit) and not self._written:
            inputs = (
                value.given() if isinstance(value, JointFit | PanelFit) else attrgetter(*ESTIMATED_FIELDS[:3])(value)
            )
            given = {name: self(part, f"{place}.{name}") for name, part in zip(ESTIMATED_FIELDS, inputs, strict=False)}
            self._written = {id(history): number for number, history in enumerate(_each(inputs[1]))}
            self._count = len(_each(inputs[1]))
            return {"type": ESTIMATED, **given, "method": METHOD, "estimates": self(value, place)}
        if self._written and isinstance(value, type) and (value in _NAMES or STORABLE.get(value.__name__) is value):
            return {"type": "class", "name": _NAMES.get(value, value.__name__)}
        if self._written and type(value) is dict:
            return {"type": "dict", "items": self(tuple(value.items()), place)}
        if self._written and is_estimate:
            fields = {field: self(part, f"{place}.{field}") for field, part in stored_fields(value).items()}
            # Members share much, and go on sharing it once they are loaded.
            self._written[id(value)] = self._count
            self._count += 1
            return {"type": "estimate", "class": type(value).__name__, "fields": fields}
        try:
            name, parts = _split(value)
        except Unstorable as what:
            raise InputError(f"Cannot save this fit: {place} is {what}. {remedy}") from None
        added = KINDS[name].added
        parts = {field: part for field, part in parts.items() if field not in added or part is not None}
        needed = max([KINDS[name].since, *(version for field, version in added.items() if field in parts)])
        # An older release passes over the estimates, so what is in them needs no newer version.
        self.version = self.version if self._written else max(self.version, needed)
        remedy = _REMEDIES.get(type(value), remedy)
        return {"type": name} | {field: self(part, f"{place}.{field}", remedy) for field, part in parts.items()}


def _each(history: History | tuple[History, ...]) -> tuple[History, ...]:
    return history if isinstance(history, tuple) else (history,)


def _split(value: Any) -> tuple[str, dict[str, Any]]:
    if type(value) not in _NAMES:
        raise Unstorable(f"of the type {getattr(value, '__name__', type(value).__name__)}, which a file cannot hold")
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
        if tree["type"] == "dict":
            return dict(self(tree["items"]))
        if tree["type"] == "class":
            return STORABLE.get(tree["name"]) or KINDS[tree["name"]].type
        if tree["type"] == "estimate":
            self._built.append(STORABLE[tree["class"]](**{field: self(part) for field, part in tree["fields"].items()}))
            return self._built[-1]
        if tree["type"] == ESTIMATED and set(tree) == {"type", *ESTIMATED_FIELDS}:
            model, history, sample_size, method = (self(tree[field]) for field in ESTIMATED_FIELDS[:4])
            self._built.extend(_each(history))
            return _restored(model, history, sample_size, method, lambda: self(tree["estimates"]))
        kind = KINDS.get(tree["type"])
        if kind is None or {*tree, *kind.added} != {"type", *kind.fields}:
            raise ValueError(f"the format has no {tree['type']!r} with these fields")
        return kind.build(*(self(tree.get(field)) for field in kind.fields))


def _restored(model: Any, history: Any, sample_size: Any, method: object, read: Callable[[], Any]) -> Saveable:
    """The fit that `read` gives, if this method made it; else a new one from the same sample."""
    if method == METHOD:
        return read()
    warn(
        "This fit was saved under another version of the method, so it has been estimated again from the same sample, "
        "and its forecasts differ somewhat. Save it again to load it at once.",
        RefitWarning,
    )
    if isinstance(model, JointDensity) and isinstance(history, History) and history.exog_names:
        history = exog_as_table(history)  # Format 2 held the table there.
    if isinstance(model, JointDensity | Portfolio | PanelModel):
        return model.refit(history, sample_size)
    return replace(model.fit(history.window(0, sample_size)), history=history)
