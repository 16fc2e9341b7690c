"""Many series on one and on two workers, each with one BLAS thread.

python -m tests.benchmarks.panel [SERIES]
"""

import sys
import time
from contextlib import contextmanager

import joblib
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


def main(count):
    frame = pd.DataFrame({f"s{seed}": autoregression(VALUES, seed=seed) for seed in range(count)})
    rows, serial = [], None
    for name, workers in {"One": one_process, "Two": two_processes, "Two, through Dask": two_dask_workers}.items():
        with workers():
            threads = max(parallel_map(blas_threads, [frame.iloc[:, :1]] * 8))
            start = time.perf_counter()
            table = tsd.forecast_panel(frame, HORIZON, progress=False).to_frame()
            elapsed = time.perf_counter() - start
        serial = serial or (table, elapsed)
        pd.testing.assert_frame_equal(table, serial[0], rtol=1e-9)
        rows.append([name, f"{count:,} of {VALUES}", threads, f"{elapsed:.1f}", f"{serial[1] / elapsed:.2f}"])
    print_table(["Workers", "Series of values", "BLAS threads a worker", "Seconds", "Times as fast"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
