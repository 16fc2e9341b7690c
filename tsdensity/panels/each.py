"""Doing the same to each series, so that one that fails costs only itself."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from tsdensity._util.errors import InputError, TsdensityWarning, warn
from tsdensity._util.held_warnings import Held, held_warnings
from tsdensity._util.parallel import parallel_map

Result = TypeVar("Result")

_NAMES_SHOWN = 10


class FailedSeriesWarning(TsdensityWarning):
    """Some series of a panel were left out. The panel's `errors` says why."""


def _attempt(work: Callable[[Any], Any], item: Any) -> tuple[Any, str | None, Held]:
    with held_warnings() as held:
        try:
            return work(item), None, held
        except Exception as error:
            return None, str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}", []


def _failed(reason: str) -> tuple[Any, str | None, Held]:
    return None, reason, []


def _listed(names: Sequence[Hashable]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def for_each(
    work: Callable[[Any], Result], items: Mapping[Hashable, Any], n_jobs: int | None, progress: bool | None, label: str
) -> tuple[dict[Hashable, Result], dict[Hashable, str]]:
    """The results by name, and why the other names have none. Each kind of warning is given once, with its series."""
    results, errors = {}, {}
    warned: dict[Any, dict[Hashable, str]] = defaultdict(dict)
    attempts = parallel_map(partial(_attempt, work), items.values(), n_jobs, progress, label, if_fatal=_failed)
    for name, (result, error, held) in zip(items, attempts, strict=True):
        if error is None:
            results[name] = result
        else:
            errors[name] = error
        for message, category in held:
            warned[category].setdefault(name, message)
    for category, messages in warned.items():
        first, *others = messages
        warn(f"Series {first!r}: {messages[first]}" + f" Likewise {_listed(others)}." * bool(others), category)
    check_some_left(errors, len(items))
    return results, errors


def check_some_left(errors: Mapping[Hashable, str], total: int) -> None:
    if len(errors) == total:
        first = next(iter(errors))
        raise InputError(f"No series of {total:,} succeeded. The first, {first!r}: {errors[first]}")


def warn_of(errors: Mapping[Hashable, str], total: int) -> None:
    """Name the series that failed, with the first one's reason."""
    if errors:
        first = next(iter(errors))
        message = f"Left out {len(errors):,} of {total:,} series: {_listed(list(errors))}. {first!r}: {errors[first]}"
        warn(message, FailedSeriesWarning)
