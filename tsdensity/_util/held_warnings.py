"""Holding warnings back, each thread its own: `warnings.catch_warnings` alone would mix those of a worker's threads."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from tsdensity._util.errors import warn

Held = list[tuple[str, Any]]
"""Messages and their categories."""

_lock = threading.Lock()
_holders: dict[int, list[Held]] = {}
"""By thread, with the innermost last."""
_interception = ExitStack()
"""Open while any thread holds."""


def _route(show: Any, message: Warning | str, category: type[Warning], *place: Any) -> None:
    if stack := _holders.get(threading.get_ident()):
        stack[-1].append((str(message), category))
    else:
        show(message, category, *place)


@contextmanager
def held_warnings() -> Iterator[Held]:
    """A list that takes this thread's warnings in place of their being shown."""
    thread, held = threading.get_ident(), Held()
    with _lock:
        if not _holders:
            _interception.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = partial(_route, warnings.showwarning)
        _holders.setdefault(thread, []).append(held)
    try:
        yield held
    finally:
        with _lock:
            _holders[thread].pop()
            if not _holders[thread]:
                del _holders[thread]
            if not _holders:
                _interception.close()


class summed_warnings:
    """Hold warnings back, then give the first of each category with a count of the others.

    It is a class because `contextmanager` would put a frame of its own where the user's line should be named.
    """

    def __init__(self, during: str) -> None:
        self._during, self._holder = during, held_warnings()

    def __enter__(self) -> None:
        self._held = self._holder.__enter__()

    def __exit__(self, failure: object, *_: object) -> None:
        self._holder.__exit__(None, None, None)
        messages: dict[Any, list[str]] = defaultdict(list)
        for message, category in () if failure else self._held:
            messages[category].append(message)
        for category, (first, *others) in messages.items():
            warn(first + (f" ({len(others):,} more like this during {self._during}.)" if others else ""), category)
