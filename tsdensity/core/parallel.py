"""An ordered, lazy map over processes or a cluster, with a progress bar."""

import os
import sys
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

from tsdensity.core.errors import InputError, warn

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_JOBS = 4096
_MODULE_ID = uuid.uuid4().hex


def _this_process() -> tuple[str, int]:
    # A process number alone can repeat across a cluster's machines.
    return _MODULE_ID, os.getpid()


def check_jobs(n_jobs: object) -> None:
    """Refuse what joblib cannot take as a number of workers."""
    is_count = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool) and 0 < abs(int(n_jobs)) <= _MAX_JOBS
    if n_jobs is not None and not is_count:
        raise InputError(f"n_jobs must be a number of workers up to {_MAX_JOBS}, or -1 for all cores, not {n_jobs!r}.")


def _run(work: Callable[[Item], Result], item: Item, caller: tuple[str, int]) -> tuple[Result, list[Any]]:
    """The result, and the warnings that the caller would not otherwise see."""
    if caller == _this_process():
        return work(item), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return work(item), [(str(warning.message), warning.category) for warning in caught]


def parallel_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    progress: bool | None = None,
    label: str = "",
    total: int | None = None,
) -> Iterator[Result]:
    """`work(item)` for each item, in order. Warnings given in other processes are given again here.

    Args:
        work: What to do with one item.
        items: Taken only a little ahead of the results.
        n_jobs: How many workers; -1 is all cores. None is one, unless `joblib.parallel_config` says otherwise, which
            also chooses the backend.
        progress: Whether to draw a bar on standard error. None draws it on a terminal, once a second has passed.
        label: The bar's title.
        total: The number of items, if they have no length.

    Examples:
        >>> list(parallel_map(abs, [-1, 2, -3]))
        [1, 2, 3]
    """
    from joblib import Parallel, delayed
    from tqdm import tqdm

    check_jobs(n_jobs)
    total = len(items) if isinstance(items, Sized) else total
    results = Parallel(n_jobs, return_as="generator")(delayed(_run)(work, item, _this_process()) for item in items)
    hidden = None if progress is None else not progress
    with tqdm(desc=label, total=total, disable=hidden, delay=0 if progress else 1, leave=False, file=sys.stderr) as bar:
        for result, caught in results:
            for message, category in caught:
                warn(message, category)
            bar.update()
            yield result


@contextmanager
def summed_warnings(during: str) -> Iterator[None]:
    """Hold warnings back, then give the first of each category with a count of the others."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    messages: dict[Any, list[str]] = defaultdict(list)
    for warning in caught:
        messages[warning.category].append(str(warning.message))
    for category, (first, *others) in messages.items():
        warn(first + (f" ({len(others):,} more like this during {during}.)" if others else ""), category)
