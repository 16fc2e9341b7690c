"""A Monte Carlo study against a loop over statsmodels' simulator and estimator, and its memory."""

import time
import tracemalloc
from unittest.mock import patch

import numpy as np
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional
from statsmodels.tsa.arima_process import arma_generate_sample

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds

N, REPLICATIONS, ROUNDS = 5_000, 2_000, 2
PROCESS = tsd.processes.AR(0.5, 0.75**0.5)
SHARED = [(0, 0), (-1, 0), (1, 0), (-0.5, -1), (0.5, 1)]
DISTINCT = [(0, 0), (-1, -0.5), (1, 0.5), (-0.5, -1), (0.5, 1)]
FIXED = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.22))


def peer():
    """Estimates only, with rule (3.12): no intervals, integrated errors or theory."""
    rng, (y, z) = np.random.default_rng(0), np.transpose(SHARED)
    for _ in range(REPLICATIONS):
        x = arma_generate_sample([1, -0.5], [1], N + 1, 0.75**0.5, rng.standard_normal, burnin=100)
        square = np.corrcoef(x[1:], x[:-1])[0, 1] ** 2
        a = 1.111499 * x.std(ddof=1) * ((1 - square) ** 2.5 / (1 + square) ** 2 / N) ** (1 / 6)
        KDEMultivariateConditional(x[1:], x[:-1], "c", "c", bw=[a, a]).pdf(y, z)


def study(model=None, points=SHARED, replications=REPLICATIONS, intervals=0, **options):
    return tsd.monte_carlo(
        PROCESS, model, N, points, replications, intervals=intervals, progress=False, **options
    ).table


def general_path(**options):
    with patch("tsdensity.theory.studies.replication.is_plain", return_value=False):
        return study(**options)


def speed():
    cases = {
        "statsmodels loop": peer,
        "monte_carlo, five points at three states, intervals=0": study,
        "the same without the specialised path": general_path,
        "five points at five states": lambda: study(points=DISTINCT),
        "three states, a fixed bandwidth": lambda: study(FIXED),
        "three states, integrated=True": lambda: study(integrated=True),
        "three states, integrated=False": lambda: study(integrated=False),
        "three states, with every interval": lambda: study(intervals=None),
    }
    # Taking turns exposes every case to the same load.
    times = np.min([[seconds(work, 1) for work in cases.values()] for _ in range(ROUNDS)], axis=0)
    rows = [(name, f"{each:.2f}", f"{times[0] / each:.1f}") for name, each in zip(cases, times, strict=True)]
    print_table(["2,000 replications, n = 5,000", "CPU seconds", "Times as fast"], rows)


def cores():
    cases = {
        "One worker": (study, ROUNDS),
        "Two workers, first call, which starts them": (lambda: study(n_jobs=2), 1),
        "Two workers, later calls": (lambda: study(n_jobs=2), ROUNDS),
    }
    times = [seconds(work, repeats, time.perf_counter) for work, repeats in cases.values()]
    rows = [(name, f"{each:.2f}", f"{times[0] / each:.1f}") for name, each in zip(cases, times, strict=True)]
    print_table(["Workers", "Seconds", "Speed-up"], rows)


def memory():
    rows = []
    for replications in (500, 2_000, 8_000):
        tracemalloc.start()
        plan = tsd.monte_carlo(PROCESS, None, N, SHARED, replications, intervals=0, progress=False).plan
        peak, results = tracemalloc.get_traced_memory()[1] / 1e6, 8 * plan.width * replications / 1e6
        tracemalloc.stop()
        rows.append((f"{replications:,}", f"{peak:.2f}", f"{results:.2f}", f"{peak - results:.2f}"))
    print_table(["Replications", "Peak MB", "Results MB", "The rest"], rows)


if __name__ == "__main__":
    for part in (speed, cores, memory):
        part()
        print()
