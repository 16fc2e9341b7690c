"""Size and power of Acerbi and Székely's tests and the model confidence set, and how often each light shows.

python -m tests.benchmarks.shortfall_and_sets
"""

import numpy as np
import pandas as pd
from scipy import stats

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tests.benchmarks.size_and_power import CASES, REPLICATIONS, REPLICATIONS_FOR_POWER
from tsdensity.evaluation.acerbi_szekely import _simulated, _tail_ratios

EQUALS, SETS = 4, 400


def events(y, horizon):
    record = tsd.Backtest.from_forecasts(tsd.Predictive.from_scipy(stats.norm(), range(len(y))), y, horizon)
    zone = record.traffic_light().zone
    rejected = record.acerbi_szekely()["pvalue"] < 0.05
    return {f"`{test} 2.5%`": each for test, each in rejected.items()} | {
        "Yellow or red": zone in ("yellow", "red"),
        "Red": zone == "red",
    }


def rates(case, replications):
    (draw, horizon), rng = CASES[case], np.random.default_rng(0)
    return pd.DataFrame([events(draw(rng), horizon) for _ in range(replications)]).mean()


def sizes(replications=20_000, count=1000, p=0.025):
    """Correct records share one null distribution, so many can be judged at once against its 5% points."""
    record = tsd.Backtest.from_forecasts(tsd.Predictive.from_scipy(stats.norm(), range(count)), np.zeros(count))
    null_sums, null_hits = _simulated(_tail_ratios(record._measures, p), p)
    y, quantile = np.random.default_rng(0).standard_normal((replications, count)), stats.norm.ppf(p)
    sums, hits = (y * (y < quantile)).sum(axis=1) * -p / stats.norm.pdf(quantile), (y < quantile).sum(axis=1)
    rejected = {"z1": sums / hits > np.quantile(null_sums / null_hits, 0.95), "z2": sums > np.quantile(null_sums, 0.95)}
    return pd.DataFrame(rejected).mean().to_frame("Correct")


def exclusions(case, replications):
    """Among equally good forecasts of independent series and one that is biased, who leaves the 90% set."""
    (draw, horizon), rng, found = CASES[case], np.random.default_rng(0), []
    for _ in range(replications):
        errors = np.column_stack([draw(rng) for _ in range(EQUALS + 1)])
        errors[:, -1] += 0.5
        is_out = tsd.model_confidence_set(errors**2, horizon).to_numpy() < 0.1
        found.append({"Some best model is out": is_out[:-1].any(), "The biased one is out": is_out[-1]})
    return pd.DataFrame(found).mean()


def show(table):
    print_table(["", *table], [[name, *(f"{100 * rate:.1f}" for rate in row)] for name, row in table.iterrows()])


if __name__ == "__main__":
    show(pd.DataFrame({case: rates(case, REPLICATIONS.get(case, REPLICATIONS_FOR_POWER) // 2) for case in CASES}))
    show(sizes())
    show(pd.DataFrame({case: exclusions(case, SETS) for case in REPLICATIONS}))
