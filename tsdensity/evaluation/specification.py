"""A test of a parametric model against the kernel estimate."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_REPLICATIONS, check_count
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings
from tsdensity._util.parallel import check_jobs, parallel_map
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.evaluation.resampled import BootstrapTest, bootstrap_pvalues
from tsdensity.kde.inference.uncertainty import as_seed
from tsdensity.kde.neighbourhood import log_closeness, normalise
from tsdensity.kde.transitions import Transitions, lagged
from tsdensity.models.base import Fit, Model
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.series.history import as_history

_LEVELS = np.array([0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99])
_WIDTHS = {"all states together": np.inf, "broad ranges of the state": 0.2, "narrow ranges of the state": 0.05}
"""Bandwidths in the states' ranks, which run from 0 to 1, for one variable and 1,000 transitions."""
_STATES = 100
_FEWEST = 30
_BATCH = 20


def _transitions(values: Floats, lags: tuple[int, ...]) -> Transitions:
    """Those whose origin is observed, even if it is not among the lags."""
    pairs = Transitions.complete(values[1:], lagged(values, lags)[:-1], first=1)
    return pairs.take(~np.isnan(values[pairs.time - 1]))


def _distances(fit: Fit, lags: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """For each of `_WIDTHS`, how far the kernel estimate is from the model, on the model's scale of probability."""
    values = fit.history.values
    pairs = _transitions(values, lags)
    (n, q), y = pairs.z.shape, pairs.y[:, None]
    if n < _FEWEST:
        raise InputError(f"The series gives {n} complete transition(s), and the test needs {_FEWEST}. Give more.")
    if not fit.is_replayable:
        raise InputError("The test needs forecasts within the fit's own sample, so the fit must set is_replayable.")
    forecasts = fit.forecast_from(pairs.time - 1)
    # A value on a point mass is spread evenly over the probability of that mass.
    pits = forecasts.cdf(y) - rng.random((n, 1)) * forecasts.point_mass(y)
    errors = ((pits <= _LEVELS) - _LEVELS) / np.sqrt(_LEVELS * (1 - _LEVELS))
    ranks = scipy.stats.rankdata(pairs.z, axis=0) / n
    states = ranks[np.argsort(ranks[:, 0], kind="stable")[((np.arange(_STATES) + 0.5) * n / _STATES).astype(int)]]
    distances = np.zeros(len(_WIDTHS))
    for slot, width in enumerate(_WIDTHS.values()):
        widths = np.full(q, width ** (1 / np.sqrt(q)) * (1000 / n) ** (1 / (4 + q)))
        for part in chunks(_STATES, n):
            weights = normalise(log_closeness(GAUSSIAN, states[part, None], ranks, widths))[0]
            distances[slot] += (((weights @ errors) ** 2).mean(axis=1) / np.vecdot(weights, weights)).sum() / _STATES
    return distances


def _resample(model: Model, fit: Fit, lags: tuple[int, ...], seed: int, numbers: range) -> Floats:
    """The distances on series that the fit simulates. They have the gaps of its own series."""
    rng, values = np.random.default_rng([seed, numbers.start]), fit.history.values
    paths = np.where(np.isnan(values), np.nan, fit.simulate(len(values), len(numbers), rng).to_numpy().T)
    # What the model would say of a simulated series is no news about the user's.
    with held_warnings():
        return np.array([_distances(model.fit(path), lags, rng) for path in paths])


def specification_test(
    x: Any,
    model: Model,
    lags: int | Sequence[int] = 1,
    *,
    draws: int = 199,
    rng: Seed = 0,
    freq: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> BootstrapTest:
    """Test that a parametric model's transition distribution F(y|z) is the true one, against the kernel estimate.

    The two are compared at the model's quantiles, where smoothing over the state biases neither (Härdle and Mammen,
    1993). With Uᵢ = F(Yᵢ|past) and Nadaraya-Watson weights wᵢ(z), the distance is a mean over states z and levels p:

        (Σ wᵢ(z) 1(Uᵢ ≤ p) − p)² / (p (1 − p) Σ wᵢ(z)²)

    It is taken at three bandwidths, and the statistic is the largest, once each logarithm is standardised (Horowitz and
    Spokoiny, 2001). The p-value comes from series that the fitted model simulates, on each of which it is fitted again.

    Args:
        x: A stationary series, as `Model.fit` takes it.
        model: The model under test, such as `GaussianAR(1)`.
        lags: The state of the kernel estimate, as in `TransitionDensity`.
        draws: The number of bootstrap samples. Each costs a fit.
        rng: Seeds them.
        freq: The calendar, where it cannot be read from the index.
        n_jobs: How many workers; -1 is all cores.
        progress: Whether to draw a bar on standard error. None draws it on a terminal.

    Examples:
        >>> import tsdensity as tsd
        >>> x = tsd.processes.ThresholdAR().simulate(500, rng=0)
        >>> specification_test(x, tsd.GaussianAR(1), draws=99).pvalue
        0.01
    """
    if not isinstance(model, Model) or isinstance(model, TransitionDensity):
        raise InputError(f"model must be a Model with parameters, such as tsd.GaussianAR(1), not {model!r:.60}.")
    check_count("draws", draws, MAX_REPLICATIONS, least=19)
    check_jobs(n_jobs)
    state, seed = TransitionDensity(lags).lag_list, as_seed(rng)
    # Without its dates the fit can simulate any number of steps, and treats the series as it will the simulated ones.
    fit = model.fit(as_history(x, None, freq).values)
    observed = _distances(fit, state, np.random.default_rng(seed))
    batches = [range(draws)[part] for part in chunks(draws, 1, _BATCH)]
    resampled = parallel_map(partial(_resample, model, fit, state, seed), batches, n_jobs, progress, "Resampling")
    logs = np.log(np.vstack([observed, *resampled]))
    scores = (logs - logs.mean(axis=0)) / logs.std(axis=0)
    parts = pd.DataFrame(
        {"distance": observed, "statistic": scores[0], "pvalue": bootstrap_pvalues(scores[0], scores[1:])},
        pd.Index(list(_WIDTHS), name="The model's errors in"),
    )
    nobs = len(_transitions(fit.history.values, state))
    return BootstrapTest("Specification test", f"The series follows {model!r}", parts, nobs, draws)
