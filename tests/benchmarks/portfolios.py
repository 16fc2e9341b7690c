"""One joint fit against GJR with skewed t errors, fitted to each portfolio's own returns.

python -m tests.benchmarks.portfolios RETURNS.csv [MEAN]

The file has dates and a column of daily percent log returns for each asset. Both models are refitted every 250 of the
last 1,500 days. Ten-day forecasts start on every tenth day. MEAN is that of `AutoDensity`.
"""

import sys

import numpy as np
import pandas as pd
from arch import arch_model

import tsdensity as tsd
from tests.benchmarks.measure import print_table

DAYS, REFIT, HORIZON = 1500, 250, 10
GRID = (np.arange(200) + 0.5) / 200
LEVELS = np.append([0.01, 0.025], GRID)


def portfolios(names):
    count = len(names)
    return {
        "equal": pd.Series(1 / count, names),
        "long-short": pd.Series(np.resize([2, -2], count) / count, names),
        "concentrated": pd.Series([0.6, 0.25] + [0.15 / (count - 2)] * (count - 2), names),
    }


def peer(x, stop, horizon):
    """Quantiles of the sums from each origin of a block."""
    fit = arch_model(x[: stop + REFIT], o=1, dist="skewt", rescale=False).fit(last_obs=stop, disp="off")
    if horizon == 1:
        ahead = fit.forecast(start=stop - 1)
        standard = fit.model.distribution.ppf(LEVELS, fit.params[-2:].to_numpy())
        return (ahead.mean.to_numpy() + ahead.variance.to_numpy() ** 0.5 * standard)[:-1]
    rows = []
    for end in range(stop, stop + REFIT, horizon):
        model = arch_model(x[:end], o=1, dist="skewt", rescale=False)
        model.distribution = type(model.distribution)(seed=end)
        paths = model.fix(fit.params).forecast(horizon=horizon, method="simulation", simulations=10_000).simulations
        rows.append(np.quantile(paths.values[-1].sum(axis=1), LEVELS))
    return np.array(rows)


def ours(fit, later, horizon, weights):
    """The same for each portfolio."""
    if horizon == 1:
        origins = len(fit.history) - 1 + np.arange(REFIT)
        sums = np.array([weights @ draws for draws in fit.next_draws(fit.append(later).history, origins)])
        return [tsd.Predictive.from_samples(draws).quantile(LEVELS).to_numpy() for draws in sums.swapaxes(0, 1)]
    rows = []
    for first in range(0, REFIT, horizon):
        sums = weights @ fit.forecast(horizon, cumulative=True, steps=[horizon]).draws[-1]
        rows.append(tsd.Predictive.from_samples(sums).quantile(LEVELS).to_numpy())
        fit = fit.append(later[first : first + horizon])
    return list(np.swapaxes(rows, 0, 1))


def crps(y, quantiles):
    errors = y[:, None] - quantiles[:, 2:]
    return 2 * np.mean(errors * (GRID - (errors < 0)))


def hits(y, quantiles):
    tests = (tsd.var_test(y, quantiles[:, k], LEVELS[k]).loc["kupiec", "pvalue"] for k in (0, 1))
    return [f"{np.sum(y < quantiles[:, k])} (p {pvalue:.2f})" for k, pvalue in enumerate(tests)]


def compare(frame, fits, horizon):
    held, stops = portfolios(frame.columns), [len(fit.history) for fit in fits]
    weights = np.array(list(held.values()))
    blocks = [ours(fit, frame[stop : stop + REFIT], horizon, weights) for fit, stop in zip(fits, stops, strict=True)]
    for name, x, own in zip(held, weights @ frame.to_numpy().T, np.concatenate(blocks, axis=1), strict=True):
        y, theirs = x[-DAYS:].reshape(-1, horizon).sum(axis=1), np.vstack([peer(x, stop, horizon) for stop in stops])
        yield [horizon, name, f"{crps(y, own) / crps(y, theirs):.4f}", *hits(y, own), *hits(y, theirs)]


def main(path, mean="auto"):
    frame, model = pd.read_csv(path, index_col=0, parse_dates=True), tsd.JointDensity(tsd.AutoDensity(mean=mean))
    fits = [model.fit(frame[:stop]) for stop in range(len(frame) - DAYS, len(frame), REFIT)]
    header = ["Days", "Portfolio", "CRPS over GJR's", "Hits at 1%", "At 2.5%", "GJR's at 1%", "At 2.5%"]
    print_table(header, [row for horizon in (1, HORIZON) for row in compare(frame, fits, horizon)])


if __name__ == "__main__":
    main(*sys.argv[1:])
