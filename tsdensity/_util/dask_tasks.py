"""Tasks on a Dask cluster. They go through its client, since joblib's backend never hears of a task that erred."""

import ctypes
import os
import pickle
import platform
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

Result = TypeVar("Result")

_BATCH_SECONDS = 2.0
"""A round trip through the scheduler costs CPU time, so quick tasks travel in batches that take about this long."""
_FASTEST_GROWTH = 4
"""A batch is at most this many times the size of one that was timed, in case those tasks were unusually quick."""
_RUNNING_A_THREAD = 2
"""One batch at work and one ready, so that no worker waits for the scheduler."""
_AHEAD_A_THREAD = 32
"""How many finished batches may wait for a slow one before them."""

_DASKS_TRIM_THRESHOLD = "65536"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
"""The parameters' numbers in glibc's malloc.h."""
_LARGEST_ON_HEAP = 32 * 2**20
"""The limit to which glibc raises its mmap threshold when left alone; it then trims the heap at twice as much."""


@cache
def _restore_allocator() -> None:
    """Undo Dask's default for glibc, under which every large array is mapped and faults its pages afresh."""
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == _DASKS_TRIM_THRESHOLD and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_ON_HEAP)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_ON_HEAP)


def _run_batch(packed: bytes) -> tuple[list[Any], float]:
    _restore_allocator()
    tasks, start = pickle.loads(packed), time.perf_counter()
    return [task() for task in tasks], time.perf_counter() - start


def dask_results(
    backend: Any, threads: int, total: int | None, tasks: Iterator[Callable[[], Result]]
) -> Iterator[Result]:
    """Each task's result, in order, from the cluster of joblib's Dask backend, which has `threads` in all."""
    from distributed import wait
    from distributed.protocol.pickle import dumps

    size = 1
    submit = partial(backend.client.submit, **{"pure": False, **backend.submit_kwargs})
    left = total or sys.maxsize
    order: deque[Any] = deque()
    finished: dict[Any, list[Result]] = {}
    try:
        while True:
            running = [future for future in order if future not in finished]
            room = min(_RUNNING_A_THREAD * threads - len(running), _AHEAD_A_THREAD * threads - len(order))
            # Batches shrink towards the end, so that the workers finish together.
            share = max(1, left // (_RUNNING_A_THREAD * threads))
            if room > 0 and (batch := list(islice(tasks, min(size, share)))):
                left -= len(batch)
                # The scheduler passes bytes on as they are. Objects it would unpickle, search and pickle again.
                order.append(submit(partial(_run_batch, dumps(batch))))
                continue
            if not order:
                return
            for future in wait(running, return_when="FIRST_COMPLETED").done:
                finished[future], seconds = future.result()
                count = len(finished[future])
                size = max(1, int(count * _BATCH_SECONDS / max(seconds, _BATCH_SECONDS / _FASTEST_GROWTH)))
            while order and order[0] in finished:
                yield from finished.pop(order.popleft())
    finally:
        backend.client.cancel(list(order))
