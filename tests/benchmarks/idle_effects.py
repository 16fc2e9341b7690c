"""What it costs to look for effects that are not there: one-step CRPS over that of a model that does not look.

python -m tests.benchmarks.idle_effects
"""

import warnings

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tests.support import autoregression, garch

SIZE, FITTED, SEEDS = 1400, 1000, 6
DAYS = pd.date_range("2019-01-01", periods=SIZE)
PROCESSES = {
    "AR(0.7)": lambda seed: autoregression(SIZE, 0.7, seed),
    "Random walk": lambda seed: autoregression(SIZE, 0, seed).cumsum(),
    "GARCH": lambda seed: garch(SIZE, seed)[0],
}


def crps(model, x, **regressors):
    record = tsd.backtest(model, x, start=FITTED, refit=None, **regressors)
    return record.forecasts.crps(record.observed).mean()


def excess_losses(draw, seed):
    x, blind = pd.Series(draw(seed), DAYS), tsd.AutoDensity(seasons=None)
    idle = pd.DataFrame(np.random.default_rng([seed, 1]).standard_normal((SIZE, 5)), DAYS)
    return (
        np.array([crps(tsd.AutoDensity(), x), crps(blind, x, exog=idle), crps(blind, x, known_exog=idle)])
        / crps(blind, x)
        - 1
    )


def main():
    warnings.simplefilter("ignore")
    rows = []
    for name, draw in PROCESSES.items():
        excess = np.array([excess_losses(draw, seed) for seed in range(SEEDS)])
        errors = excess.std(axis=0, ddof=1) / np.sqrt(SEEDS)
        rows.append(
            [name, *(f"{mean:+.2%} ({error:.2%})" for mean, error in zip(excess.mean(axis=0), errors, strict=True))]
        )
    print_table(["Process", "The calendar", "Five `exog`", "Five `known_exog`"], rows)


if __name__ == "__main__":
    main()
