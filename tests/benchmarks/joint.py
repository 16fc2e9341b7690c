"""`JointDensity` on simulated returns: its 1% quantiles against the truth, and its cost against the margins' own.

python -m tests.benchmarks.joint
"""

import numpy as np

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds, seconds_and_megabytes
from tests.copulas import market

START, DAYS, SEEDS = 2000, 600, 3
PORTFOLIOS = {"equal": [0.25, 0.25, 0.25, 0.25], "long-short": [1, -1, 0, 0], "concentrated": [0.7, 0.1, 0.1, 0.1]}


def ratios(seed):
    """Days by portfolios: the 1% quantile over the true one, from one fit before the first day."""
    process, weights = market(START + DAYS, 4, seed), np.array(list(PORTFOLIOS.values()))
    fit, origins = tsd.JointDensity().fit(process.returns[:START]), np.arange(START - 1, START + DAYS - 1, 3)
    draws = fit.next_draws(fit.append(process.returns[START:]).history, origins)
    found = [tsd.Predictive.from_samples(weights @ each).quantile(0.01) for each in draws]
    return np.array(found) / np.transpose([process.quantile(each, 0.01)[origins + 1] for each in weights])


def accuracy():
    errors = np.vstack([ratios(seed) for seed in range(SEEDS)]).T - 1
    rows = [[name, f"{e.mean():+.1%}", f"{np.abs(e).mean():.1%}"] for name, e in zip(PORTFOLIOS, errors, strict=True)]
    print_table(["Portfolio", "Mean error of the 1% quantile", "Mean absolute error"], rows)


def margins(frame):
    for name in frame:
        tsd.AutoDensity().fit(frame[name]).forecast(10, cumulative=True)


def jointly(frame):
    return tsd.JointDensity().fit(frame).forecast(10, cumulative=True)


def compared(frame, results):
    """In a fresh process, after a small fit that loads the compiled loops."""
    jointly(frame.iloc[:300, :2])
    alone = seconds(lambda: margins(frame), repeats=1)
    together = seconds(lambda: results.append(jointly(frame)), repeats=1)
    further = seconds(lambda: results[0].portfolio(dict.fromkeys(frame, 0.01)).quantile(0.01))
    header = ["Margins alone, CPU seconds", "Jointly", "Times as long", "A further portfolio"]
    print_table(header, [[f"{alone:.1f}", f"{together:.1f}", f"{together / alone:.2f}", f"{further:.3f}"]])


if __name__ == "__main__":
    print(f"Peak MB: {seconds_and_megabytes(compared, market(2500, 100).returns, [])[1]:.0f}")
    accuracy()
