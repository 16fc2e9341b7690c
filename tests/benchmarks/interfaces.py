"""The same default forecast through Python, sktime and the command line, on a short series and a long one.

python -m tests.benchmarks.interfaces

It needs the extra `sktime`. The first two are warm CPU times. The others are whole processes, on the wall clock.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds
from tsdensity.adapters.sktime import DensityForecaster

HORIZON, LEVELS = 24, [0.05, 0.5, 0.95]
SCRIPT = f"import sys, tsdensity as tsd; tsd.forecast(tsd.read_series(sys.argv[1]), {HORIZON}).to_frame()"


def seasonal(count, period, freq):
    rng = np.random.default_rng(count)
    logs = 0.3 * np.sin(2 * np.pi * np.arange(count) / period) + 0.01 * rng.standard_normal(count).cumsum()
    dates = pd.date_range("2012-01-01", periods=count, freq=freq, name="date")
    return pd.Series(np.exp(4 + logs + 0.05 * rng.standard_normal(count)), dates, name="value")


def in_python(x):
    tsd.forecast(x, HORIZON).quantile(LEVELS)


def in_sktime(x):
    DensityForecaster().fit(x).predict_quantiles(np.arange(1, HORIZON + 1), alpha=LEVELS)


def process(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def times(x, file):
    x.to_csv(file)
    warm = [seconds(partial(work, x), 3) for work in (in_python, in_sktime)]
    commands = ["-c", SCRIPT, file], ["-m", "tsdensity", "forecast", file, "--horizon", HORIZON]
    return warm + [seconds(partial(process, *each), 3, time.perf_counter) for each in commands]


if __name__ == "__main__":
    cases = {"120 months": seasonal(120, 12, "MS"), "100,000 hours": seasonal(100_000, 24, "h")}
    with tempfile.TemporaryDirectory() as folder:
        rows = [[name, *map("{:.2f}".format, times(x, Path(folder, "x.csv")))] for name, x in cases.items()]
    print_table(["Series", "Python, CPU seconds", "sktime", "A script, seconds", "The command"], rows)
