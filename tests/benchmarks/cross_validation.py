"""Bandwidth selection against statsmodels; with `scaling`, how its cost grows for each method, kernel and lag count.

python -m tests.benchmarks.cross_validation [scaling]
"""

import sys
from itertools import product

import numpy as np
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds, seconds_and_megabytes
from tests.support import KERNELS, autoregression


def cost(x, repeats=3, **options):
    return seconds(lambda: tsd.TransitionDensity(**options).fit(x), repeats)


def select_on_a_million():
    tsd.TransitionDensity(bandwidth="cv_ls").fit(autoregression(1_000_000))


def against_statsmodels():
    _, megabytes = seconds_and_megabytes(select_on_a_million)
    x = autoregression(2001)
    spoilt = np.where(np.arange(len(x)) == 1000, 10_000 * x.std(), x)
    peer = seconds(lambda: KDEMultivariateConditional(x[1:], x[:-1], "c", "c", bw="cv_ml"), repeats=1)
    rows = [["statsmodels `cv_ml`", "2,000", f"{peer:.1f}", "1", ""]]
    for work, values, selector, memory in [
        ("`cv_ml`", x, "cv_ml", ""),
        ("`cv_ls`", x, "cv_ls", ""),
        ("`cv_ls`, one value 10,000 s.d. out", spoilt, "cv_ls", ""),
        ("`cv_ls`", autoregression(1_000_001), "cv_ls", f"{megabytes:.0f}"),
    ]:
        own = cost(values, bandwidth=selector)
        rows.append([work, f"{len(values) - 1:,}", f"{own:.3f}", f"{peer / own:.0f}", memory])
    print_table(["Work", "n", "CPU seconds", "Times as fast", "Peak MB"], rows)


def by_method():
    x, rows = autoregression(5_000, (0.5, -0.3)), []
    for method, lags in product(("nw", "ll", "wnw"), (1, 2)):
        times = (cost(x, 2, method=method, lags=lags, bandwidth=selector) for selector in ("cv_ls", "cv_ml"))
        rows.append([f"`{method}`", lags, *(f"{each:.2f}" for each in times)])
    print_table(["Method", "Lags", "`cv_ls`, CPU seconds", "`cv_ml`"], rows)


def scaling():
    series, rows = [autoregression(n, (0.5, -0.3)) for n in (5_000, 50_000)], []
    cost(series[0], bandwidth="cv_ls")
    for method, lags in product(("nw", "ll", "wnw"), (1, 2, 3)):
        times = np.array(
            [
                [cost(x, 1, method=method, lags=lags, kernel=kernel, bandwidth=selector) for x in series]
                for kernel, selector in product(KERNELS, ("cv_ls", "cv_ml"))
            ]
        )
        medians = (f"{median:.2f}" for median in np.median(times, axis=0))
        rows.append([f"`{method}`", lags, *medians, f"{(times[:, 1] / times[:, 0]).max():.1f}"])
    print_table(["Method", "Lags", "Median CPU seconds, n = 5,000", "n = 50,000", "Largest ratio"], rows)


if __name__ == "__main__":
    for part in [scaling] if "scaling" in sys.argv else [against_statsmodels, by_method]:
        part()
        print()
