"""What ten times the rows, steps, paths or series costs. Memory is the peak of what the work itself allocates.

python -m tests.benchmarks.scaling
"""

import tracemalloc
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds
from tests.support import autoregression, garch

LEVELS = [0.05, 0.5, 0.95]


@cache
def returns(n):
    return garch(n)[0]


@cache
def hourly(n):
    hours = np.arange(n)
    cycles = 5 * np.sin(2 * np.pi * hours / 24) + 3 * (hours // 24 % 7 < 5)
    return pd.Series(50 + cycles + autoregression(n, (0.8,)), pd.date_range("2000-01-03", periods=n, freq="h"))


@cache
def panel(count):
    return pd.DataFrame({f"s{seed}": garch(1200, seed=seed)[0] for seed in range(count)})


@cache
def fit_of(name):
    return tsd.AutoDensity().fit(tsd.datasets.load(name))


def kernel(n, **options):
    return tsd.TransitionDensity(**options).fit(returns(n))


WORK = [
    ("Rows", "Default forecast, returns", 500, lambda n: tsd.forecast(returns(n), 10).quantile(LEVELS)),
    ("Rows", "Default forecast, returns", 50_000, lambda n: tsd.forecast(returns(n), 10).quantile(LEVELS)),
    ("Rows", "Default forecast, hourly", 400, lambda n: tsd.forecast(hourly(n), 24).quantile(LEVELS)),
    ("Rows", "Default forecast, hourly", 4_000, lambda n: tsd.forecast(hourly(n), 24).quantile(LEVELS)),
    ("Rows", "Kernel forecast", 10_000, lambda n: kernel(n).forecast(10).quantile(LEVELS)),
    ("Rows", "Kernel forecast", 100_000, lambda n: kernel(n).forecast(10).quantile(LEVELS)),
    ("Rows", "Cross-validation, two lags", 1_000, lambda n: kernel(n, lags=2, bandwidth="cv_ls")),
    ("Rows", "Cross-validation, two lags", 10_000, lambda n: kernel(n, lags=2, bandwidth="cv_ls")),
    (
        "Origins",
        "Default backtest",
        500,
        lambda n: tsd.backtest(tsd.AutoDensity(), returns(9000), start=9000 - n).pit(),
    ),
    ("Steps", "Default forecast", 100, lambda n: fit_of("elnino").forecast(n).quantile(LEVELS)),
    ("Steps", "Default paths", 200, lambda n: fit_of("elnino").simulate(n, 1000, 0)),
    ("Steps", "Kernel forecast", 30, lambda n: kernel(2000).forecast(n).quantile(LEVELS)),
    ("Paths", "Default, a pool", 10_000, lambda n: fit_of("elnino").simulate(20, n, 0)),
    ("Paths", "Default, a pool", 100_000, lambda n: fit_of("elnino").simulate(20, n, 0)),
    ("Paths", "Kernel", 10_000, lambda n: kernel(2000).simulate(20, n, 0)),
    ("Series", "Each on its own", 10, lambda n: tsd.forecast_panel(panel(n), horizon=5).to_frame()),
    ("Series", "Jointly", 5, lambda n: tsd.JointDensity().fit(panel(n)).forecast(10, True)),
]


def cost(work, size):
    tracemalloc.start()
    # The check for enough memory reserves some that it never touches, which tracemalloc would count.
    with patch("tsdensity._util.checks._check_memory"):
        work(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds(lambda: work(size)), peak / 1e6])


def row(what, name, size, work):
    work(size)
    small, large = cost(work, size), cost(work, 10 * size)
    return [name, f"{size:,} {what.lower()}", f"{small[0]:.2f}", *(f"{ratio:.1f}" for ratio in large / small)]


if __name__ == "__main__":
    print_table(["Work", "From", "CPU seconds", "Times the time", "Times the memory"], (row(*each) for each in WORK))
