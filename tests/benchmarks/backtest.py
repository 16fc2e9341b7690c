"""A long backtest against a statsmodels loop, and the memory of a very long one.

python -m tests.benchmarks.backtest
"""

import numpy as np
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds, seconds_and_megabytes
from tests.support import autoregression

LEVELS = [0.01, 0.05, 0.5]


def ours(values, forecasts):
    record = tsd.backtest(tsd.TransitionDensity(), autoregression(values), start=values - forecasts)
    return record.pit(), record.loss("log_score"), record.forecasts.quantile(LEVELS)


def statsmodels_loop(values, forecasts):
    x, rows = autoregression(values), []
    for t in range(values - forecasts, values):
        fit = KDEMultivariateConditional(x[1:t], x[: t - 1], "c", "c", bw="normal_reference")
        rows.append((fit.cdf([x[t]], [x[t - 1]]), -np.log(fit.pdf([x[t]], [x[t - 1]]))))
    return rows


def main():
    # First, since a child's peak memory starts from its parent's.
    long_time, megabytes = seconds_and_megabytes(ours, 50_000, 20_000)
    ours(500, 100)
    peer, own = (seconds(lambda work=work: work(5_000, 2_000)) for work in (statsmodels_loop, ours))
    rows = [
        ["statsmodels loop: PITs and log scores", "2,000 on 5,000", f"{peer:.2f}", "1.0", ""],
        ["tsdensity: those and three quantiles", "2,000 on 5,000", f"{own:.2f}", f"{peer / own:.1f}", ""],
        ["tsdensity: the same", "20,000 on 50,000", f"{long_time:.1f}", "", f"{megabytes:.0f}"],
    ]
    print_table(["Work", "Forecasts on values", "CPU seconds", "Times as fast", "Peak MB"], rows)


if __name__ == "__main__":
    main()
