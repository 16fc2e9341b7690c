"""How estimates describe themselves for saving."""

import dataclasses
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

STORABLE: dict[str, type] = {}
"""The classes that a saved fit's estimates may be made of, by name."""


def storable(cls: Class) -> Class:
    """Mark a dataclass or a named tuple as one that is saved field by field."""
    STORABLE[cls.__name__] = cls
    return cls


def derived() -> Any:
    """A field that is left out of a file, because it can be worked out again from the series."""
    return dataclasses.field(default=None, metadata={"derived": True})


def stored_fields(value: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(value):
        return dict(value._asdict())
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if not field.metadata}


def without_derived(value: Any) -> Any:
    """The estimates as a file would hold them."""
    if type(value) is tuple:
        return tuple(map(without_derived, value))
    if not dataclasses.is_dataclass(value) or STORABLE.get(type(value).__name__) is not type(value):
        return value
    kind: Any = type(value)
    return kind(**{name: without_derived(part) for name, part in stored_fields(value).items()})
