"""What must hold for every kind of distribution, as it is and after arithmetic or a transform."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdensity as tsd
from tests.distributions.cases import CASES, Law

LEVELS = np.array([0.001, 0.03, 0.27, 0.5001, 0.81, 0.999])


def _falling(x):
    return -np.arcsinh(x / 8)


def _undo_falling(y):
    return -8 * np.sinh(y)


CHANGES = {
    "plain": (lambda f: f, lambda x: x),
    "linear": (lambda f: 3 - f * 2 / 10, lambda x: 3 - x * 2 / 10),
    "transformed": (lambda f: (f + 1).transform(_falling, _undo_falling), lambda x: _falling(x + 1)),
}


def _law_of(forecast):
    """Smoothed draws have no law but their own, so their summaries are held to their own cdf."""
    low, high = forecast.quantile([1e-13, 1 - 1e-13]).iloc[0]
    points = np.arange(np.ceil(low), high + 1) + 0.0
    masses = forecast.point_mass(points).to_numpy()[0]
    edges = np.linspace(low, high, 100_001)
    cells = np.diff(forecast.cdf(edges).to_numpy()[0] - (points <= edges[:, None]) @ masses)
    density = () if masses.sum() > 1 - 1e-9 else ((edges[1:] + edges[:-1]) / 2, cells)
    return Law(points[masses > 0], masses[masses > 0], *density)


_rng = np.random.default_rng(0)
DRAWS = {
    "draws": _rng.gamma(4, size=2000),
    "many draws": _rng.gamma(4, size=20_000),
    "many draws with zeros": _rng.gamma(2, size=20_000) * (_rng.random(20_000) < 0.6),
    "draws with zeros": _rng.gamma(2, size=2000) * (_rng.random(2000) < 0.6),
    "whole draws": _rng.poisson(3, 2000),
}


@pytest.fixture(scope="module", params=[*CASES, *DRAWS])
def source(request):
    if request.param in CASES:
        return CASES[request.param]
    forecast = tsd.Predictive.from_samples(DRAWS[request.param])
    return forecast, _law_of(forecast)


@pytest.fixture(scope="module", params=CHANGES)
def case(source, request):
    change, function = CHANGES[request.param]
    law = source[1].mapped(function)
    return change(source[0]), law, *law.table()


def row(frame):
    return frame.to_numpy()[0]


def test_moments_and_scores_are_those_of_the_law(case):
    forecast, _, values, masses = case
    mean = masses @ values
    std, below = np.sqrt(masses @ (values - mean) ** 2), masses.cumsum()
    close = {"rtol": 1e-6, "atol": 1e-6 * std + 1e-12}
    assert_allclose([forecast.mean().item(), forecast.std().item()], [mean, std], **close)
    spread = np.diff(values) @ (below * (1 - below))[:-1]
    assert_allclose(forecast.distribution.spread(), spread, **close)
    y = np.append(mean + (std or 1) * np.array([-30, -1, 0.1, 2, 300]), row(forecast.median().to_frame()))
    assert_allclose(row(forecast.crps(y)), np.abs(values - y[:, None]) @ masses - spread, **close)
    assert_allclose(forecast.distribution.shortfall(y[None])[0], np.maximum(y[:, None] - values, 0) @ masses, **close)


def test_expected_shortfalls_are_the_means_of_the_tails(case):
    forecast, _, values, masses = case
    in_lower = np.diff(np.minimum(masses.cumsum(), LEVELS[:, None]), prepend=0)
    lower, upper = in_lower @ values / LEVELS, (masses - in_lower) @ values / (1 - LEVELS)
    close = {"rtol": 1e-4, "atol": 1e-5 * forecast.std().item() + 1e-9}
    assert_allclose(row(forecast.expected_shortfall(LEVELS, tail="lower")), lower, **close)
    assert_allclose(row(forecast.expected_shortfall(LEVELS, tail="upper")), upper, **close)
    assert_allclose(row(forecast.expected_shortfall(LEVELS)), np.where(LEVELS > 0.5, upper, lower), **close)


def test_probabilities_and_quantiles_are_those_of_the_law(case):
    forecast, law, values, masses = case
    quantiles = row(forecast.quantile(LEVELS))
    below, jumps = row(forecast.cdf(quantiles)), row(forecast.point_mass(quantiles))
    assert_allclose(below, (values <= quantiles[:, None]) @ masses, atol=law.cells.max(initial=0) + 1e-12)
    assert_allclose(jumps, (law.points == quantiles[:, None]) @ law.masses, atol=1e-12)
    assert_allclose(row(forecast.sf(quantiles)), 1 - below, atol=1e-12)
    assert (below >= LEVELS - 1e-9).all()
    assert (below - jumps <= LEVELS + 1e-9).all()
    assert not np.signbit(quantiles[quantiles == 0]).any()
    assert_allclose(row(forecast.cdf([-np.inf, np.inf])), [0, 1], atol=1e-12)
    assert_array_equal(row(forecast.pdf([-np.inf, np.inf])), 0)
    assert np.isnan([forecast.cdf(np.nan), forecast.logpdf(np.nan), forecast.crps(np.nan)]).all()


def test_the_density_is_the_slope_of_the_cdf_or_the_probability(case):
    forecast = case[0]
    y, step = row(forecast.quantile(LEVELS)), 1e-6 * (forecast.std().item() or 1)
    jumps, slopes = row(forecast.point_mass(y)), (row(forecast.cdf(y + step)) - row(forecast.cdf(y - step))) / step / 2
    assert_allclose(row(forecast.pdf(y)), np.where(jumps > 0, jumps, slopes), rtol=1e-4)
    assert_allclose(row(forecast.logpdf(y)), np.log(row(forecast.pdf(y))), atol=1e-12)


def test_regions_hold_their_mass_and_the_highest_mode(case):
    forecast, law, values, masses = case
    lower, upper = forecast.hdr(0.85).to_numpy().T
    assert (upper >= lower).all()
    assert (lower[1:] > upper[:-1]).all()
    held = masses[((lower[:, None] <= values) & (values <= upper[:, None])).any(axis=0)].sum()
    if law.cells.size:
        assert held == pytest.approx(max(0.85, law.masses.sum()), abs=3 * law.cells.max())
    else:
        ranked = pd.Series(masses).groupby(values).sum().sort_values(ascending=False).cumsum()
        assert held == pytest.approx(ranked[ranked >= 0.85].iloc[0], abs=2e-3)
    modes = forecast.modes()
    top = modes["mode"].iloc[modes["density"].argmax()]
    assert modes["density"].max() >= 0.999 * row(forecast.pdf(row(forecast.quantile(LEVELS)))).max()
    assert ((lower <= top) & (top <= upper)).any() or np.ptp(row(forecast.pdf(values[[9, -9]]))) < 1e-9


def test_draws_follow_the_law(case):
    forecast, law, *_ = case
    draws, quantiles = row(forecast.sample(2000, rng=0)), row(forecast.quantile(LEVELS))
    # The Dvoretzky-Kiefer-Wolfowitz bound at a level of 1e-4 is 0.05 for 2,000 draws.
    assert_allclose((draws <= quantiles[:, None]).mean(axis=1), row(forecast.cdf(quantiles)), atol=0.05)
    assert np.isin(draws, law.points).mean() == pytest.approx(law.masses.sum(), abs=0.05)


def test_rows_survive_selection_stacking_and_pickling(case):
    forecast = case[0]
    table = forecast.to_frame().to_numpy()
    thrice = pickle.loads(pickle.dumps(tsd.Predictive.concat([forecast.iloc[[0, 0]], forecast])))
    assert_allclose(thrice.to_frame(), table.repeat(3, axis=0), rtol=1e-9, atol=1e-12)
