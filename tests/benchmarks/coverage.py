"""The default intervals' coverage and width, and the default bandwidth's integrated error, on hard and easy processes.

python -m tests.benchmarks.coverage coverage|error|kept [REPLICATIONS] [PART OF A PROCESS'S NAME ...]

It uses only what the first release had, so running it on that release's package gives the figures to compare with.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import integrate, stats

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tsdensity import processes

SIZES, LEVELS = (1_000, 5_000), np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Chain:
    """X′ = mean(X) + scale(X) ε. Paths that leave the limits are drawn again."""

    mean: Callable
    scale: Callable
    start: float = 0.0
    limits: tuple = (-np.inf, np.inf)

    def paths(self, n, count, rng):
        kept = np.empty((0, n))
        while len(kept) < count:
            table = np.full((n + 100, 2 * count), self.start)
            for t in range(1, len(table)):
                last = table[t - 1].clip(*self.limits)
                table[t] = self.mean(last) + self.scale(last) * rng.standard_normal(2 * count)
            kept = np.vstack([kept, table[100:, (table == table.clip(*self.limits)).all(axis=0)].T])
        return kept[:count]

    def transition_pdf(self, y, z):
        return stats.norm.pdf(y, self.mean(z), self.scale(z))


class SinePairs:
    """Independent pairs with y = 2 sin(πz) + 0.5ε."""

    def transition_pdf(self, y, z):
        return stats.norm.pdf(y, 2 * np.sin(np.pi * z), 0.5)


CASES = {
    "Logistic map": Chain(lambda x: 0.23 * x * (16 - x), lambda x: 0.4, 8.0, (0, 16)),
    "Sine pairs": SinePairs(),
    "Exponential AR": Chain(lambda x: (0.5 - 3 * np.exp(-(x**2))) * x, lambda x: 0.4),
    "Cosine map": Chain(lambda x: 2 * np.cos(1.5 * x), lambda x: 0.3 + 0.1 * x**2 / (1 + x**2)),
    "Double well": Chain(lambda x: 1.5 * np.tanh(2 * x), lambda x: 0.7),
    "Stochastic volatility (0.95, 0.4)": processes.StochasticVolatility(0.95, 0.4),
    "Stochastic volatility": processes.StochasticVolatility(),
    "AR(1), ρ = 0.5": processes.AR(0.5),
    "AR(1), ρ = 0.9": processes.AR(0.9),
    "ARCH(1)": processes.ARCH(),
    "Copula chain, t(3) margins": processes.GaussianCopula(0.5, 3),
    "Threshold AR": processes.ThresholdAR(),
    "Threshold AR, at the threshold": processes.ThresholdAR(),
}


@cache
def samples(name, n, count):
    """Each is (y, z), or a series alone."""
    process, rng = CASES[name], np.random.default_rng(n)
    if isinstance(process, SinePairs):
        return [(2 * np.sin(np.pi * z) + 0.5 * rng.standard_normal(n), z) for z in rng.standard_normal((count, n))]
    if isinstance(process, Chain):
        return [(x,) for x in process.paths(n + 1, count, rng)]
    return [(process.simulate(n + 1, rng),) for _ in range(count)]


def fitted(model, sample):
    return model.fit(*sample) if len(sample) == 1 else model.fit_pairs(*sample)


def state_quantiles(name, levels, count):
    return np.quantile([sample[-1] for sample in samples(name, SIZES[0], count)], levels)


def truth(name, count):
    """States, and at each the true quantiles and the density there."""
    z = np.zeros(1) if name.endswith("threshold") else state_quantiles(name, [0.1, 0.3, 0.5, 0.9], count)
    grid = np.sinh(np.linspace(-5, 5, 20_001))
    below = integrate.cumulative_trapezoid(CASES[name].transition_pdf(grid, z[:, None]), grid, initial=0)
    y = np.array([np.interp(LEVELS, row, grid) for row in below])
    return z[:, None], y, CASES[name].transition_pdf(y, z[:, None])


def coverage(names, count):
    rows = []
    for name in names:
        z, y, density = truth(name, count)
        true = np.array([density.ravel(), np.tile(LEVELS, len(z)), y.ravel()])
        for n in SIZES:
            # The intervals do not depend on the fit's bandwidths, so the quickest rule serves.
            fits = (fitted(tsd.TransitionDensity(bandwidth="plugin"), sample) for sample in samples(name, n, count))
            tables = [(f.inference(y, z), f.cdf_inference(y, z), f.quantile_inference(LEVELS, z)) for f in fits]
            lower, upper = np.array([[table.to_numpy()[:, -2:].T for table in row] for row in tables]).transpose(
                2, 0, 1, 3
            )
            held = 100 * ((lower <= true) & (true <= upper)).mean(axis=0)
            widths = np.nanmedian(upper - lower, axis=0).mean(axis=1)
            cells = [f"{h.mean():.1f} ({h.min():.1f} to {h.max():.1f})" for h in held]
            rows.append([name, f"{n:,}", *cells, ", ".join(f"{width:.3f}" for width in widths)])
    print(f"Coverage in %: the mean over points, and the range. A point's s.e. is {100 * (0.0475 / count) ** 0.5:.1f}.")
    print_table(["Process", "n", "Density", "Distribution function", "Quantile", "Their widths"], rows)


def error(names, count):
    rows, models = [], [tsd.TransitionDensity(), *(tsd.TransitionDensity(bandwidth=b) for b in ("plugin", "cv_ml"))]
    for name in (name for name in names if not name.endswith("threshold")):
        z = state_quantiles(name, np.linspace(0.05, 0.95, 10), count)[:, None]
        grid = np.linspace(-0.5, 0.5, 300) * (np.ptp(z) + 12) + z.mean()
        density = CASES[name].transition_pdf(grid, z)
        for n in SIZES:
            fits = [[fitted(model, sample) for model in models] for sample in samples(name, n, count)]
            errors = np.array(
                [[np.trapezoid((f.pdf(grid, z) - density) ** 2, grid).mean() for f in row] for row in fits]
            )
            means, kept = errors.mean(axis=0), np.mean([row[0].bandwidth == row[1].bandwidth for row in fits])
            rows.append(
                [name, f"{n:,}", *(f"{1e3 * m:.2f}" for m in means), f"{means[0] / means[1:].min():.2f}", f"{kept:.0%}"]
            )
    print_table(["Process", "n", "Default, × 1,000", "`plugin`", "`cv_ml`", "Over the better", "Plug-in kept"], rows)


def kept(_, count):
    rows, plugin = [], tsd.TransitionDensity(bandwidth="plugin")
    for rho in (0, 0.5, 0.9, 0.99):
        series = ([processes.AR(rho).simulate(n + 1, seed) for seed in range(count)] for n in (100, *SIZES))
        same = ([tsd.TransitionDensity().fit(x).bandwidth == plugin.fit(x).bandwidth for x in row] for row in series)
        rows.append([rho, *(f"{np.mean(row):.1%}" for row in same)])
    print_table(["ρ", *(f"n = {n:,}" for n in (100, *SIZES))], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", tsd.TsdensityWarning)
    chosen = [name for name in CASES if any(part in name for part in sys.argv[3:] or [""])]
    {"coverage": coverage, "error": error, "kept": kept}[sys.argv[1]](chosen, int(sys.argv[2]) if sys.argv[2:] else 400)
