"""Acerbi and Székely's (2014) tests of expected shortfall."""

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.evaluation.arguments import lower_tail
from tsdensity.evaluation.measures import Measures
from tsdensity.evaluation.outcomes import Outcome, run_tests, undefined

_DEPTHS = np.array([0, 0.5, 1, 2, 3, 4.5, 6, 8])
"""A forecast's tail is drawn from its quantiles at the levels p·exp(−depth). The depth of a hit is exponential."""
_MOST_DRAWS, _FEWEST_DRAWS, _HITS_IN_ALL = 9_999, 999, 2_000_000


def _tail_ratios(measures: Measures, level: float) -> Floats:
    """Quantiles over the expected shortfall at each depth, stretched so that lines through them have the mean 1."""
    sign, p = lower_tail(level)
    deeper = p * np.exp(-_DEPTHS[1:])
    ratios = measures.quantiles(level, *(deeper if sign > 0 else 1 - deeper)) / measures.tail_mean(level)[:, None]
    first, beyond = ratios[:, :1], np.append(np.exp(-_DEPTHS[:-1]), 0)
    excess = (np.diff(ratios) / np.diff(_DEPTHS) @ -np.diff(beyond))[:, None]
    return first + (ratios - first) * np.divide(1 - first, excess, out=np.zeros(first.shape), where=excess > 0)


def _simulated(ratios: Floats, p: float) -> tuple[Floats, Ints]:
    """In records drawn from the forecasts themselves: the sum of outcome over shortfall on hits, and their number."""
    rng, count = np.random.default_rng(0), len(ratios)
    draws = int(np.clip(_HITS_IN_ALL / (count * p), _FEWEST_DRAWS, _MOST_DRAWS))
    records, rows = np.divmod(rng.choice(draws * count, rng.binomial(draws * count, p), replace=False), count)
    depths = rng.standard_exponential(len(rows))
    piece = np.searchsorted(_DEPTHS[1:-1], depths)
    values = ratios[rows, piece] + (depths - _DEPTHS[piece]) * (np.diff(ratios) / np.diff(_DEPTHS))[rows, piece]
    return np.bincount(records, values, draws).astype(float), np.bincount(records, minlength=draws)


def _one_sided(statistic: float, null: Floats) -> Outcome:
    return Outcome(float(statistic), (1 + np.count_nonzero(null <= statistic + 1e-12)) / (1 + len(null)))


def acerbi_szekely_tests(measures: Measures, hits: Bools, level: float, sets: list[Ints]) -> pd.DataFrame:
    """Z₁ and Z₂, as `Backtest.acerbi_szekely` describes them."""
    (sign, p), shortfalls = lower_tail(level), measures.tail_mean(level)
    if not (np.isfinite(shortfalls) & (sign * shortfalls < 0)).all():
        outcome = undefined("an expected shortfall is not a finite loss")
        return run_tests(dict.fromkeys(["z1", "z2"], lambda rows: outcome), sets)
    ratios, seen = _tail_ratios(measures, level), hits * measures.observed / shortfalls
    nulls = {rows[0]: _simulated(ratios[rows], p) for rows in sets}

    def z1(rows: Ints) -> Outcome:
        if not hits[rows].any():
            return undefined("it needs a hit")
        sums, counts = nulls[rows[0]]
        return _one_sided(1 - seen[rows].sum() / hits[rows].sum(), 1 - sums[counts > 0] / counts[counts > 0])

    def z2(rows: Ints) -> Outcome:
        return _one_sided(1 - seen[rows].mean() / p, 1 - nulls[rows[0]][0] / (len(rows) * p))

    return run_tests({"z1": z1, "z2": z2}, sets)
