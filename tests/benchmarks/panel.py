"""A panel of daily sales over three years, fitted and forecast four weeks ahead, by size and by workers.

python -m tests.benchmarks.panel [SERIES]
"""

import sys
import time
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds_and_megabytes
from tests.local_cluster import two_workers
from tsdensity._util.parallel import parallel_map

DAYS, HORIZON = pd.date_range("2022-01-01", "2024-12-31"), 28


def sales(count):
    """Counts of many sizes, with a weekly and a yearly cycle and a wandering level."""
    rng = np.random.default_rng(0)
    cycles = 0.3 * (DAYS.day_of_week > 4) + 0.2 * np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)
    logs = rng.normal(2, 1.2, count) + cycles[:, None] + rng.normal(0, 0.01, (len(DAYS), count)).cumsum(axis=0)
    return pd.DataFrame(rng.poisson(np.exp(logs)), DAYS)


def fit_and_forecast(count):
    return tsd.fit_panel(sales(count), progress=False).forecast(HORIZON).to_frame()


def two_processes():
    return joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1)


@contextmanager
def two_dask_workers():
    with two_workers(), joblib.parallel_config("dask"):
        yield


def warm_up(_):
    """So that the workers have started and loaded their libraries."""
    tsd.forecast(sales(1)[0], HORIZON).to_frame()


def main(count):
    sizes = [(each, *seconds_and_megabytes(fit_and_forecast, each)) for each in (count // 2, count)]
    print_table(["Series", "CPU seconds", "Peak MB"], [[f"{figure:,.0f}" for figure in row] for row in sizes])
    rows, first = [], None
    for name, workers in {"Two": two_processes, "Two, through Dask": two_dask_workers}.items():
        with workers():
            list(parallel_map(warm_up, range(6)))
            start = time.perf_counter()
            table = fit_and_forecast(count)
            elapsed = time.perf_counter() - start
        first = table if first is None else first
        pd.testing.assert_frame_equal(table, first, rtol=1e-9)
        rows.append([name, f"{elapsed:.0f}", f"{sizes[-1][1] / elapsed:.2f}"])
    print_table(["Workers", "Seconds", "Times as fast as one"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 800)
