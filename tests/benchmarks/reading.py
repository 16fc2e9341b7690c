"""Time and memory of `read_series` beside `pandas.read_csv`, which is told the file's form."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds_and_megabytes

FORMS = {
    "plain CSV": {"date_format": "%Y-%m-%d %H:%M:%S"},
    "semicolons, day first, decimal commas": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
}


def write(path, rows, form):
    values = 1000 + np.random.default_rng(0).normal(size=rows).cumsum() / 10
    times = pd.date_range("2015-01-01", periods=rows, freq="min", name="time")
    pd.Series(values.round(4), times, name="value").to_csv(path, **form)


def ours(path):
    tsd.read_series(path, quiet=True)


def peer(path, form):
    assert pd.read_csv(path, index_col=0, parse_dates=True, **form).index.dtype.kind == "M"


def idle():
    pass


def measurements(path):
    _, imports = seconds_and_megabytes(idle)
    for name, form in FORMS.items():
        for rows in (100_000, 1_000_000):
            # A process inherits its parent's peak memory, so the parent must stay small.
            seconds_and_megabytes(write, path, rows, form)
            (time, memory), (peer_time, peer_memory) = (
                seconds_and_megabytes(ours, path),
                seconds_and_megabytes(peer, path, form),
            )
            times = f"{time:.2f}", f"{peer_time:.2f}", f"{time / peer_time:.1f}"
            yield name, f"{rows:,}", *times, f"{memory - imports:.0f}", f"{peer_memory - imports:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["File", "Rows", "Seconds", "pandas", "Ratio", "MB above imports", "pandas"]
        print_table(header, measurements(Path(folder, "series.csv")))
