"""The default forecaster against arch's GJR model with skewed t errors.

python -m tests.benchmarks.auto_speed
"""

import numpy as np
from arch import arch_model

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds

PRICES = tsd.datasets.load("wti")[-5001:]
RETURNS = tsd.returns(PRICES)
ORIGINS = 500


def gjr(**options):
    return arch_model(RETURNS, o=1, dist="skewt").fit(disp="off", **options)


def simulated(fit, horizon, paths, **options):
    return fit.forecast(
        horizon=horizon, method="simulation", simulations=paths, reindex=False, **options
    ).simulations.values


def peer_backtest():
    for first in (len(RETURNS) - ORIGINS, len(RETURNS) - ORIGINS // 2):
        model = arch_model(RETURNS[: first + ORIGINS // 2], o=1, dist="skewt")
        np.quantile(simulated(model.fit(disp="off", last_obs=first), 10, 2000, start=first).sum(axis=2), 0.01, axis=1)


def own_backtest():
    record = tsd.backtest(tsd.AutoDensity(), RETURNS, start=len(RETURNS) - ORIGINS - 9, horizon=10, cumulative=True)
    record.forecasts.quantile(0.01)


def ten_steps(x):
    tsd.forecast(x, 10).quantile([0.05, 0.5, 0.95])


def main():
    theirs, on_returns, on_prices = gjr(), tsd.AutoDensity().fit(RETURNS), tsd.AutoDensity().fit(PRICES)
    work = {
        "Fit and 10 steps": (lambda: simulated(gjr(), 10, 10_000), lambda: ten_steps(RETURNS)),
        "10,000 paths of 250 steps": (lambda: simulated(theirs, 250, 10_000), lambda: on_returns.simulate(250, 10_000)),
        "The same for the prices": (lambda: simulated(theirs, 250, 10_000), lambda: on_prices.simulate(250, 10_000)),
        "Ten-day backtest, 500 origins": (peer_backtest, own_backtest),
    }
    rows = []
    for name, pair in work.items():
        peer, own = (seconds(each, 1 if "backtest" in name else 3) for each in pair)
        rows.append([name, f"{peer:.2f}", f"{own:.2f}", f"{own / peer:.1f}"])
    print_table(["Work", "`arch`, CPU seconds", "tsdensity", "Times as long"], rows)


if __name__ == "__main__":
    main()
