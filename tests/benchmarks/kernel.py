"""The transition density on a grid against statsmodels, and a forecast from a million values.

python -m tests.benchmarks.kernel
"""

import numpy as np
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds, seconds_and_megabytes
from tests.support import autoregression


def long_forecast():
    tsd.TransitionDensity().fit(autoregression(1_000_000)).forecast(10).to_frame()


def main():
    long_time, megabytes = seconds_and_megabytes(long_forecast)
    x, (y, z) = autoregression(10_001), np.meshgrid(*[np.linspace(-3, 3, 200)] * 2)
    fit, results = tsd.TransitionDensity().fit(x), []
    peer = KDEMultivariateConditional(x[1:], x[:-1], "c", "c", bw=[fit.bandwidth.a] * 2)
    slow = seconds(lambda: results.append(peer.pdf(y.ravel(), z.ravel())), repeats=1)
    fast = seconds(lambda: fit.pdf(y, z))
    np.testing.assert_allclose(fit.pdf(y, z).ravel(), results[0], atol=1e-12)
    rows = [
        ["statsmodels: 200 × 200 grid", "10,000", f"{slow:.1f}", "1", ""],
        ["tsdensity: the same", "10,000", f"{fast:.3f}", f"{slow / fast:.0f}", ""],
        ["tsdensity: fit and 10-step forecast", "1,000,000", f"{long_time:.1f}", "", f"{megabytes:.0f}"],
    ]
    print_table(["Work", "n", "CPU seconds", "Times as fast", "Peak MB"], rows)


if __name__ == "__main__":
    main()
