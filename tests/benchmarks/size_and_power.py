"""How often each test rejects at the 5% level: its size under correct forecasts, and its power against wrong ones.

python -m tests.benchmarks.size_and_power
"""

import numpy as np
import pandas as pd
from scipy import stats

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tests.support import autoregression

REPLICATIONS = {"Correct, 250": 1000, "Correct": 1000, "Correct, ten-step sums": 500}
REPLICATIONS_FOR_POWER = 200


def _clustered(rng, n):
    volatility = np.exp(0.1 * autoregression(n, 0.97, rng))
    return volatility * rng.standard_normal(n) / np.exp(0.01 / (1 - 0.97**2))


def _sums(rng, n, steps=10):
    return np.convolve(rng.standard_normal(n + steps - 1), np.ones(steps), "valid") / np.sqrt(steps)


CASES = {
    "Correct, 250": (lambda rng: rng.standard_normal(250), 1),
    "Correct": (lambda rng: rng.standard_normal(1000), 1),
    "Correct, ten-step sums": (lambda rng: _sums(rng, 2500), 10),
    "Narrow": (lambda rng: 1.2 * rng.standard_normal(1000), 1),
    "Fat tails": (lambda rng: rng.standard_t(4, 1000) / np.sqrt(2), 1),
    "Autocorrelated": (lambda rng: autoregression(1000, 0.3, rng) * np.sqrt(1 - 0.3**2), 1),
    "Clustered": (lambda rng: _clustered(rng, 1000), 1),
    "Narrow, ten-step sums": (lambda rng: 1.4 * _sums(rng, 2500), 10),
}
"""Outcomes, for which the forecast is always N(0, 1), and the horizon."""


def pvalues(y, horizon, levels):
    found = tsd.pit_test(stats.norm.cdf(y), horizon=horizon)["pvalue"].to_dict()
    for level in levels:
        q = stats.norm.ppf(level)
        for table in tsd.var_test(y, q, level, horizon), tsd.es_test(y, q, -stats.norm.pdf(q) / level, level, horizon):
            found |= {f"{test} {level:.0%}": pvalue for test, pvalue in table["pvalue"].items()}
    # Two forecasts of the squared outcome, which are equally good if the variance is 1.
    rivals = ((y**2 - variance) ** 2 for variance in (0.5, 1.5))
    return found | {"diebold_mariano": tsd.diebold_mariano(*rivals, horizon).pvalue}


def rejection_rates(case, replications, levels=(0.01, 0.05)):
    """An undefined test does not reject."""
    (draw, horizon), rng = CASES[case], np.random.default_rng(0)
    return (pd.DataFrame([pvalues(draw(rng), horizon, levels) for _ in range(replications)]) < 0.05).mean()


if __name__ == "__main__":
    rates = pd.DataFrame(
        {case: rejection_rates(case, REPLICATIONS.get(case, REPLICATIONS_FOR_POWER)) for case in CASES}
    )
    print_table(
        ["Test", *rates], [[f"`{test}`", *(f"{100 * rate:.1f}" for rate in row)] for test, row in rates.iterrows()]
    )
