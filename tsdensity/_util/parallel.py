"""An ordered, lazy map over processes or a cluster, with a progress bar."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

from tsdensity._util.dask_tasks import dask_results
from tsdensity._util.errors import InputError, WorkerDiedError, warn
from tsdensity._util.held_warnings import Held, held_warnings

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_JOBS = 4096
_DIED = "The worker process died each time that it ran this, perhaps for lack of memory."


def check_jobs(n_jobs: object) -> None:
    """Refuse what joblib cannot take as a number of workers."""
    is_count = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool) and 0 < abs(int(n_jobs)) <= _MAX_JOBS
    if n_jobs is not None and not is_count:
        raise InputError(f"n_jobs must be a number of workers up to {_MAX_JOBS}, or -1 for all cores, not {n_jobs!r}.")


def _run(work: Callable[[Item], Result], item: Item) -> tuple[Result, Held]:
    with held_warnings() as held:
        return work(item), held


def _workers(n_jobs: int | None, total: int | None) -> tuple[Callable[[Iterator[Any]], Iterable[Any]], type[Exception]]:
    """What turns tasks into their results under joblib's settings, and what it raises when a worker dies."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.externals.loky.process_executor import TerminatedWorkerError
    from joblib.parallel import BACKENDS, get_active_backend

    backend, _ = get_active_backend()
    if isinstance(backend, BACKENDS.get("dask", ())):
        from distributed import KilledWorker

        # Counted once: while a dead worker is being replaced there may be none, and joblib soon gives up waiting.
        threads = max(backend.effective_n_jobs(-1), 1)
        return partial(dask_results, backend, threads, total), KilledWorker
    options = {"n_jobs": n_jobs, "return_as": "generator" if backend.supports_return_generator else "list"}
    if type(backend) is BACKENDS.get("multiprocessing"):
        # Its pool waits for ever for a worker that has died. loky's processes do the same work, and notice.
        options = {"n_jobs": effective_n_jobs(n_jobs), "return_as": "generator", "backend": "loky"}
    return lambda tasks: Parallel(**options)(delayed(task)() for task in tasks), TerminatedWorkerError


class _Handout(Iterator[Callable[[], Any]]):
    """Hands tasks out until it is closed, and remembers them. joblib takes them from a thread of its own."""

    def __init__(self, tasks: Iterator[Callable[[], Any]]) -> None:
        self.unanswered: deque[Callable[[], Any]] = deque()
        self._tasks, self._lock = tasks, threading.Lock()

    def __next__(self) -> Callable[[], Any]:
        with self._lock:
            self.unanswered.append(task := next(self._tasks))
            return task

    def close(self) -> None:
        with self._lock:
            self._tasks = iter(())


def _results(tasks: Iterator[Callable[[], Result]], n_jobs: int | None, total: int | None) -> Iterator[Result | None]:
    """Each task's result in order, or None for one that kills its worker."""
    if n_jobs == 1:
        # The Dask backend would use the whole cluster even so, also for a map within one of its own tasks.
        yield from (task() for task in tasks)
        return
    run, death = _workers(n_jobs, total)
    while True:
        handout = _Handout(tasks)
        try:
            for result in run(handout):
                handout.unanswered.popleft()
                yield result
            return
        except death:
            handout.close()
        # A dying worker takes innocent tasks with it, so each suspect is tried alone.
        for task in handout.unanswered:
            try:
                yield from run(iter([task]))
            except death:
                yield None


def parallel_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    progress: bool | None = None,
    label: str = "",
    total: int | None = None,
    if_fatal: Callable[[str], Result] | None = None,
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
        if_fatal: Gives the result, from the reason, for an item that kills its worker. By default that is an error.

    Examples:
        >>> list(parallel_map(abs, [-1, 2, -3]))
        [1, 2, 3]
    """
    from tqdm import tqdm

    check_jobs(n_jobs)
    total = len(items) if isinstance(items, Sized) else total
    results = _results((partial(_run, work, item) for item in items), n_jobs, total)
    hidden = None if progress is None else not progress
    with tqdm(desc=label, total=total, disable=hidden, delay=0 if progress else 1, leave=False, file=sys.stderr) as bar:
        for outcome in results:
            if outcome is None:
                if if_fatal is None:
                    raise WorkerDiedError(f"{_DIED} Use fewer workers, or less data.")
                outcome = if_fatal(_DIED), []
            result, caught = outcome
            for message, category in caught:
                warn(message, category)
            bar.update()
            yield result
