"""How one type of object is stored."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple


class Unstorable(Exception):
    """A value that the format cannot hold. The text says what it is."""


class Kind(NamedTuple):
    """A type, its fields' names in the file, and the ways from an object to their values and back.

    `since` is the first version of the format that holds it as it is written now. `added` has the version in which
    each later field came. Such a field is left out where it is None.
    """

    type: type
    fields: Sequence[str]
    split: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]
    since: int = 1
    added: Mapping[str, int] = MappingProxyType({})


def record(cls: type, fields: str, since: int = 1, **added: int) -> Kind:
    """A class whose attributes and constructor's arguments have the names that the file uses."""
    names = [*fields.split(), *added]
    return Kind(
        cls,
        names,
        lambda value: [getattr(value, name) for name in names],
        lambda *values: cls(**dict(zip(names, values, strict=True))),
        since,
        added,
    )
