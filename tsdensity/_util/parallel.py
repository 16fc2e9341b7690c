"""An ordered, lazy map over processes or a cluster, with a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from numbers import Integral
from typing import TypeVar

from tsdensity._util.errors import InputError, warn
from tsdensity._util.held_warnings import Held, held_warnings

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_JOBS = 4096


def check_jobs(n_jobs: object) -> None:
    """Refuse what joblib cannot take as a number of workers."""
    is_count = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool) and 0 < abs(int(n_jobs)) <= _MAX_JOBS
    if n_jobs is not None and not is_count:
        raise InputError(f"n_jobs must be a number of workers up to {_MAX_JOBS}, or -1 for all cores, not {n_jobs!r}.")


def _run(work: Callable[[Item], Result], item: Item) -> tuple[Result, Held]:
    with held_warnings() as held:
        return work(item), held


def _results(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> Iterator[Result]:
    if n_jobs == 1:
        # The Dask backend would use the whole cluster even so, also for a map within one of its own tasks.
        return (task() for task in tasks)
    from joblib import Parallel, delayed

    # Tasks have no arguments, because the Dask backend parks large ones on a worker and they are lost if that dies.
    return Parallel(n_jobs, return_as="generator")(delayed(task)() for task in tasks)


def parallel_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    progress: bool | None = None,
    label: str = "",
    total: int | None = None,
) -> Iterator[Result]:
    """`work(item)` for each item, in order. The work's warnings are given here, wherever it ran.

    Args:
        work: What to do with one item.
        items: Taken only a little ahead of the results.
        n_jobs: How many workers; -1 is all cores. None is one, unless `joblib.parallel_config` says otherwise, which
            also chooses the backend. 1 is always this process.
        progress: Whether to draw a bar on standard error. None draws it on a terminal, once a second has passed.
        label: The bar's title.
        total: The number of items, if they have no length.

    Examples:
        >>> list(parallel_map(abs, [-1, 2, -3]))
        [1, 2, 3]
    """
    from tqdm import tqdm

    check_jobs(n_jobs)
    total = len(items) if isinstance(items, Sized) else total
    results = _results((partial(_run, work, item) for item in items), n_jobs)
    hidden = None if progress is None else not progress
    with tqdm(desc=label, total=total, disable=hidden, delay=0 if progress else 1, leave=False, file=sys.stderr) as bar:
        for result, caught in results:
            for message, category in caught:
                warn(message, category)
            bar.update()
            yield result
