"""How far binning and subsampling move the cross-validated bandwidths from those of the whole criterion.

python -m tests.benchmarks.fast_paths
"""

from itertools import product
from unittest.mock import patch

import numpy as np

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tests.support import autoregression
from tsdensity.kde.selectors.cross_validation import selector

PATHS = [
    *(("Binning", method, 1, 2_000) for method in ("nw", "ll", "wnw")),
    *(("Cells", method, lags, 5_000) for method in ("nw", "ll") for lags in (2, 3)),
    ("Cells", "wnw", 2, 3_000),
    ("Cells", "nw", 2, 24_000),
    ("Cells on a subsample", "nw", 3, 24_000),
    ("Cells, `cv_cdf`", "nw", 2, 5_000, ["cv_cdf"]),
    ("Cells, plain leave-one-out", "nw", 2, 5_000, [tsd.CrossValidation(loss, gap=0, trim=0) for loss in ("ls", "ml")]),
]


def chosen(x, method, lags, loss):
    bandwidth = tsd.TransitionDensity(lags=lags, method=method, bandwidth=loss).fit(x).bandwidth
    return np.append(bandwidth.a, bandwidth.b)


def row(name, method, lags, n, losses=("cv_ls", "cv_ml")):
    errors = []
    for seed, loss in product(range(10 // len(losses)), losses):
        x = autoregression(n, (0.6, -0.3, 0.3)[:lags], seed)
        with patch.multiple(selector, _LEAST_COVERAGE=2, _CELLS=n, _MOST_PAIRS=np.inf, _FINE=3e-3):
            exact = chosen(x, method, lags, loss)
        # A b above the series' standard deviation hardly matters, so the criterion hardly determines it.
        errors.extend(np.abs(chosen(x, method, lags, loss) / exact - 1)[exact < x.std()])
    return [name, method, lags, f"{n:,}", f"{np.median(errors):.1%}", f"{np.max(errors):.0%}"]


if __name__ == "__main__":
    print_table(["Path", "Method", "Lags", "n", "Median error", "Largest"], (row(*path) for path in PATHS))
