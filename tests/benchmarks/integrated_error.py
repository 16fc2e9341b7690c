"""The integrated squared error of each method and selector on linear, threshold and ARCH processes.

python -m tests.benchmarks.integrated_error [REPLICATIONS]
"""

import sys
import warnings

import numpy as np
from joblib import Parallel, delayed

import tsdensity as tsd
from tests.benchmarks.measure import print_table

N = 500
PROCESSES = {
    "AR, ρ = 0.3": tsd.processes.AR(0.3),
    "AR, ρ = 0.9": tsd.processes.AR(0.9),
    "Threshold": tsd.processes.ThresholdAR(0.8, -0.5),
    "ARCH": tsd.processes.ARCH(omega=0.3, alpha=0.7),
}
SELECTORS = ("plugin", "pilot", "cv_ls", "cv_ml")
MODELS = {
    **{f"`{m}`, `{s}`": tsd.TransitionDensity(method=m, bandwidth=s) for m in ("nw", "ll", "wnw") for s in SELECTORS},
    "`nw`, `plugin_roussas`": tsd.TransitionDensity(bandwidth="plugin_roussas"),
    **{f"`nw` sheared, `{s}`": tsd.TransitionDensity(bandwidth=s, shear="auto") for s in ("plugin", "cv_ls", "cv_ml")},
}


def errors(process, seed, y, z, truth):
    x = process.simulate(N + 1, rng=seed)
    with warnings.catch_warnings(action="ignore", category=tsd.TsdensityWarning):
        estimates = np.array([model.fit(x).given(z).pdf(y) for model in MODELS.values()])
    return np.trapezoid((estimates - truth) ** 2, y).mean(axis=1)


def column(process, replications):
    long = np.asarray(process.simulate(100_000, rng=0))
    y, z = long.mean() + long.std() * np.linspace(-6, 6, 301), np.quantile(long, np.linspace(0.05, 0.95, 19))
    truth = process.transition_pdf(y, z[:, None])
    table = 1000 * np.array(Parallel(-1)(delayed(errors)(process, 1 + k, y, z, truth) for k in range(replications)))
    means, mcse = table.mean(axis=0), table.std(axis=0, ddof=1) / np.sqrt(replications)
    return [
        ("**{:.1f}** ({:.1f})" if m == means.min() else "{:.1f} ({:.1f})").format(m, e)
        for m, e in zip(means, mcse, strict=True)
    ]


if __name__ == "__main__":
    columns = [column(process, int(sys.argv[1]) if sys.argv[1:] else 30) for process in PROCESSES.values()]
    print_table(["Method, selector", *PROCESSES], zip(MODELS, *columns, strict=True))
