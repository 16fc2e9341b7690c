"""Series that are put together at random, with many true futures. No forecast may fail or be absurd."""

import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd

LEVELS, FUTURES, HORIZON = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]), 200, 12


def draw(seed):
    """A history, its futures (paths, steps), and its season. Each choice among the ingredients is even."""
    rng = np.random.default_rng(seed)
    freq, season = [("D", 7), ("MS", 12), ("QS", 4), ("h", 24)][seed % 4]
    count = int(season * rng.uniform(3, 15))
    age, phase = np.arange(count + HORIZON) / count, np.arange(count + HORIZON) % season

    def shared(table):
        table[:, :count] = table[0, :count]
        return table

    def one_of(*options):
        return options[rng.integers(len(options))]

    normal, uniform = (shared(make((FUTURES, len(age)))) for make in (rng.standard_normal, rng.random))
    walk = shared(rng.normal(0, 0.6 / count**0.5, normal.shape)).cumsum(axis=1)
    level = one_of(1, np.exp(walk), np.exp(2 * age), np.exp(-3 * age), 1 + 2 * age, 1 + 4 * (age > 0.8))
    mean = level * one_of(1, 1.2 + np.sin(2 * np.pi * phase / season), 1 + 5 * (phase == 1), phase < season / 2)
    mean = mean * np.ones_like(normal)
    counts, rare = shared(rng.poisson(4 * mean)), np.ceil(mean * np.exp(normal / 2)) * (uniform < 0.2)
    values = one_of(50 * mean * (1 + 0.05 * normal), mean * np.exp(0.7 * normal), counts, rare) * 1.0
    cap = np.quantile(values[0, :count], 0.8) or np.inf
    values = one_of(values, values, -values, values.cumsum(axis=1), np.minimum(values, cap))
    history, flawed = values[0, :count].copy(), rng.integers(2, count // 2)
    history[flawed] *= one_of(1, 1, 100, 0, np.nan)
    return pd.Series(history, pd.date_range("2015", periods=count, freq=freq)), values[:, count:], season


def pinball(futures, quantiles):
    errors = futures[..., None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def best_simple_loss(x, futures, season):
    """Of recent values, and of the last value or cycle plus past changes, whichever is best in hindsight."""
    steps, losses = np.arange(1, HORIZON + 1), [pinball(futures, np.quantile(x[-100:], LEVELS))]
    for period in (1, season):
        lags = period * -(-steps // period)
        changes = [np.quantile(x[lag:] - x[:-lag], LEVELS) for lag in np.minimum(lags, len(x) // 2)]
        losses.append(pinball(futures, x[steps - lags - 1, None] + changes))
    return min(losses) + 0.01 * np.abs(np.diff(x)).mean()


@pytest.mark.filterwarnings("ignore::tsdensity.TsdensityWarning")
@pytest.mark.parametrize("seeds", [range(first, first + 20) for first in (0, 20, 40)], ids=str)
def test_no_forecast_fails_and_none_is_absurd(seeds):
    ratios = []
    for x, futures, season in map(draw, seeds):
        if x.min() < x.max():
            forecast, span = tsd.forecast(x, HORIZON), x.max() - x.min()
            quantiles = forecast.quantile(LEVELS).to_numpy()
            assert forecast.mean().between(quantiles[:, 0] - span, quantiles[:, -1] + span).all()
            ratios.append(pinball(futures, quantiles) / best_simple_loss(x.ffill().to_numpy(), futures, season))
    assert max(ratios) < 5
    assert np.mean(np.log(ratios)) < 0
