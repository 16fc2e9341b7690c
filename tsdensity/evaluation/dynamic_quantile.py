"""Engle and Manganelli's (2004) test that nothing known in advance predicts a hit."""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from tsdensity._util.arrays import Bools, Floats
from tsdensity.evaluation.outcomes import Outcome, chi_squared, undefined

LAGS = 4
_FEWEST = 20
_PAIRS_FOR_CHI_SQUARED = 10
"""The χ² limit needs many hits on consecutive days. With fewer expected, it rejects correct models too often."""


def _statistics(hits: Any, regressor: Floats, p: float) -> Floats:
    """h′X(X′X)⁻X′h / (p(1 − p)) with h = hit − p, for each row of a sparse table of hits.

    X holds a constant, the regressor and the lagged hits.
    """
    count = hits.shape[1]
    shared = np.column_stack([np.ones(count - LAGS), regressor[LAGS:]])
    shifted = [hits[:, LAGS - lag : count - lag] for lag in range(LAGS + 1)]
    # Cross products of (1, regressor, hit, its lags).
    products = np.empty((hits.shape[0], LAGS + 3, LAGS + 3))
    products[:, :2, :2] = shared.T @ shared
    for i, j in combinations_with_replacement(range(LAGS + 1), 2):
        products[:, i + 2, j + 2] = products[:, j + 2, i + 2] = shifted[i].multiply(shifted[j]).sum(axis=1)
    for i, table in enumerate(shifted):
        products[:, i + 2, :2] = products[:, :2, i + 2] = table @ shared
    design = np.delete(products, 2, axis=1)
    moments = design[..., 2] - p * design[..., 0]
    inverses = np.linalg.pinv(np.delete(design, 2, axis=2), rtol=1e-11, hermitian=True)
    return np.einsum("ri,rij,rj->r", moments, inverses, moments) / (p * (1 - p))


@lru_cache(maxsize=32)
def _simulated(count: int, p: float, varies: bool) -> Floats:
    """The statistic under independent hits, with a normal regressor standing for a quantile that varies."""
    from scipy.sparse import csr_array

    rng, draws = np.random.default_rng(0), int(np.clip(1e6 / (count * p), 2_000, 20_000))
    places = rng.choice(draws * count, rng.binomial(draws * count, p), replace=False)
    hits = csr_array((np.ones(len(places)), np.divmod(places, count)), (draws, count))
    return _statistics(hits, varies * rng.standard_normal(count), p)


def dynamic_quantile(hits: Bools, quantiles: Floats, p: float) -> Outcome:
    """Regress hit − p on a constant, four lagged hits and the quantile."""
    from scipy.sparse import csr_array

    if len(hits) < _FEWEST:
        return undefined(f"it needs {_FEWEST} forecasts that do not overlap")
    used = quantiles[LAGS:]
    varies = bool(np.ptp(used) > 1e-13 * np.abs(used).max())
    regressor = (quantiles - used.mean()) / used.std() if varies else np.zeros(len(hits))
    statistic = _statistics(csr_array(hits[None].astype(float)), regressor, p).item()
    if len(hits) * p**2 >= _PAIRS_FOR_CHI_SQUARED:
        return chi_squared(statistic, LAGS + 1 + varies)
    null = _simulated(len(hits), p, varies)
    return Outcome(statistic, (1 + np.count_nonzero(null >= statistic * (1 - 1e-9))) / (1 + len(null)))
