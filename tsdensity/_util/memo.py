"""Results that are kept for as long as the object that they came from."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


def shared(function: Function) -> Function:
    """Remember results while the first argument lives, so that a pool's members work once on their one history.

    A result must not refer to that argument, which would keep it alive.
    """
    results: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(owner: Any, *key: Hashable) -> Any:
        known = results.setdefault(owner, {})
        if key not in known:
            known[key] = function(owner, *key)
        return known[key]

    return cast(Function, remembering)
