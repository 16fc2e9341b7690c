"""The size and power of `markov_test` and `specification_test` at the 5% level, and the time of one test.

python -m tests.benchmarks.markov markov|specification [REPLICATIONS]
"""

import sys
import time

import numpy as np

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tsdensity.processes import (
    AR,
    ARCH,
    ARMA,
    GARCH,
    CoxIngersollRoss,
    GaussianCopula,
    StochasticVolatility,
    ThresholdAR,
)

N = 1_000
MARKOV = [
    *((process, 1, True) for process in (AR(0.5), AR(0.95), ARCH(), ThresholdAR(), GaussianCopula())),
    (ThresholdAR(0.5, 0.5, intercepts=(1, -1)), 1, True),
    (CoxIngersollRoss(), 1, True),
    (CoxIngersollRoss(step=1 / 12), 1, True),
    (AR([0.4, 0.3]), 2, True),
    (ARCH(), 3, True),
    *((process, 1, False) for process in (AR([0.4, 0.3]), ARMA((), 0.7), GARCH(), StochasticVolatility())),
    (GARCH(0.02, 0.1, 0.88), 1, False),
]
SPECIFICATION = [
    *((process, 1, True) for process in (AR(0.5), AR(0.95))),
    *((process, 1, False) for process in (ThresholdAR(0.6, 0.2), ARCH(0.7, 0.3), AR(0.5, df=6), CoxIngersollRoss())),
]


def rejections(cases, test, replications):
    rows = []
    for process, lags, holds in cases:
        start, count = time.process_time(), replications if holds else replications // 4
        share = np.mean([test(process.simulate(N, [1, seed]), lags, seed).pvalue <= 0.05 for seed in range(count)])
        error, seconds = np.sqrt(share * (1 - share) / count), (time.process_time() - start) / count
        rows.append([f"`{process!r}`", lags, holds, f"{100 * share:.1f} ± {100 * error:.1f}", f"{seconds:.2f}"])
    print_table(["Process", "Lags", "Hypothesis", "Rejected, %", "CPU seconds"], rows)


if __name__ == "__main__":
    count = int(sys.argv[2]) if sys.argv[2:] else 400
    if sys.argv[1] == "markov":
        rejections(MARKOV, lambda x, lags, seed: tsd.markov_test(x, lags, rng=seed), count)
    else:
        model = tsd.GaussianAR(1)
        rejections(
            SPECIFICATION, lambda x, lags, seed: tsd.specification_test(x, model, lags, draws=39, rng=seed), count
        )
