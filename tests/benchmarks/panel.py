"""Many series on one and on two workers, each with one BLAS thread.

python -m tests.benchmarks.panel [SERIES]
"""

import os
import sys
import time
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tests.local_cluster import two_workers
from tests.support import autoregression
from tsdensity._util.parallel import parallel_map

VALUES, HORIZON = 250, 1


@contextmanager
def one_process():
    with threadpool_limits(1):
        yield


def two_processes():
    return joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1)


@contextmanager
def two_dask_workers():
    with two_workers(), joblib.parallel_config("dask"):
        yield


def blas_threads(frame):
    """After a first forecast, so that the workers have started and loaded their libraries."""
    tsd.forecast_panel(frame, HORIZON, n_jobs=1).to_frame()
    return max(pool["num_threads"] for pool in threadpool_info())


def usage(_):
    """The pause lets each worker take some of these."""
    time.sleep(0.05)
    import resource

    used = resource.getrusage(resource.RUSAGE_SELF)
    return os.getpid(), (used.ru_utime + used.ru_stime, used.ru_minflt)


def seconds_and_faults():
    """CPU time and minor page faults so far, summed over this process and the workers."""
    return np.sum(list(dict([*parallel_map(usage, range(16)), usage(None)]).values()), axis=0)


def main(count):
    frame = pd.DataFrame({f"s{seed}": autoregression(VALUES, seed=seed) for seed in range(count)})
    rows, serial = [], None
    for name, workers in {"One": one_process, "Two": two_processes, "Two, through Dask": two_dask_workers}.items():
        with workers():
            threads = max(parallel_map(blas_threads, [frame.iloc[:, :1]] * 8))
            before = seconds_and_faults()
            start = time.perf_counter()
            table = tsd.forecast_panel(frame, HORIZON, progress=False).to_frame()
            elapsed = time.perf_counter() - start
            cpu, faults = seconds_and_faults() - before
        serial = serial or (table, elapsed)
        pd.testing.assert_frame_equal(table, serial[0], rtol=1e-9)
        rows.append(
            [
                name,
                f"{count:,} of {VALUES}",
                threads,
                f"{cpu:.1f}",
                f"{faults:,.0f}",
                f"{elapsed:.1f}",
                f"{serial[1] / elapsed:.2f}",
            ]
        )
    print_table(
        [
            "Workers",
            "Series of values",
            "BLAS threads a worker",
            "CPU seconds",
            "Page faults",
            "Seconds",
            "Times as fast",
        ],
        rows,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
