"""Threads for compiled loops, where a call has the machine to itself.

Callers cut their work into parts by its size alone and add the parts up in order, so results are the same to the last
bit with any number of threads.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import Any, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

_PAIRS_A_PART, _MOST_PARTS = 500_000, 16
"""A part is worth a thread once it takes about half a millisecond."""


def part_count(pairs: int) -> int:
    """Into how many parts to cut a loop over this many pairs."""
    return min(max(pairs // _PAIRS_A_PART, 1), _MOST_PARTS)


@cache
def _cores() -> int:
    from numba import config

    return int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def thread_count() -> int:
    """One in a worker, whether a process or a thread. Otherwise the usable cores, up to `OMP_NUM_THREADS`."""
    if multiprocessing.parent_process() or threading.current_thread() is not threading.main_thread():
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(max(int(limit), 1), _cores()) if limit.isdecimal() else _cores()


@lru_cache(maxsize=1)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Starting threads takes as long as a small loop, so they are kept. They do not survive a fork."""
    return ThreadPoolExecutor(threads, "tsdensity")


def in_threads(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`work` on each part, in order."""
    if len(parts) < 2 or (threads := thread_count()) == 1:
        return [work(part) for part in parts]
    return list(_pool(threads, os.getpid()).map(work, parts))


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_blas_limiter = threading.Lock()
"""Held by the one thread that has set the limit. No other may lift it: threadpoolctl would ignore that."""


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread, unless an outer call or another thread is already doing so.

    Its threads spin idly between small products, and sums that are split among them round differently. The
    limit ends with the call that set it, even if other threads are still inside.
    """
    with ExitStack() as held:
        if _blas_limiter.acquire(blocking=False):
            held.callback(_blas_limiter.release)
            held.enter_context(_libraries().limit(limits=1))
        yield
