"""Timing and memory for the benchmarks."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain


def seconds(work, repeats=3, clock=time.process_time):
    """The least time that `work()` takes: CPU time, unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def _measure(work, args):
    import resource  # Windows lacks it, and can still run the benchmarks that only time.

    elapsed = seconds(lambda: work(*args), repeats=1)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


def seconds_and_megabytes(work, *args):
    """CPU time and peak resident memory of `work(*args)` in a fresh process."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, work, args).result()


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
