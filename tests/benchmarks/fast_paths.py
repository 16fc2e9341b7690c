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

PATHS = {"Binning": (1, 2_000), "Compiled loops": (2, 3_000), "Compiled loops on a subsample": (2, 12_000)}


def chosen(x, lags, loss):
    bandwidth = tsd.TransitionDensity(lags=lags, bandwidth=loss).fit(x).bandwidth
    return np.append(bandwidth.a, bandwidth.b)


def main():
    rows = []
    for name, (lags, n) in PATHS.items():
        errors = []
        for seed, loss in product(range(5), ("cv_ls", "cv_ml")):
            x = autoregression(n, (0.6, -0.3)[:lags], seed)
            with patch.multiple(selector, _LEAST_COVERAGE=2, _MOST_PAIRS=n**2, _FINE=1e-3):
                exact = chosen(x, lags, loss)
            errors.extend(np.abs(chosen(x, lags, loss) / exact - 1))
        rows.append([name, lags, f"{n:,}", f"{np.median(errors):.1%}", f"{np.max(errors):.0%}"])
    print_table(["Path", "Lags", "n", "Median error", "Largest"], rows)


if __name__ == "__main__":
    main()
