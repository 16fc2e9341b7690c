"""What must hold for every model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from tests.every_model import MODELS
from tests.support import autoregression, garch

pytestmark = [
    pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS)),
    pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning"),
]
LEVELS = np.array([1e-6, 0.01, 0.1, 0.3, 0.5, 0.5 + 1e-12, 0.8, 0.99, 1 - 1e-6])
SHAPES = {
    "gaussian": lambda n, seed: autoregression(n, 0.6, seed),
    "volatile": lambda n, seed: garch(n, seed)[0],
    "skewed": lambda n, seed: np.exp(0.5 * autoregression(n, 0.5, seed)) - 1.2,
    "two regimes": lambda n, seed: 3 * np.sign(autoregression(n, 0.5, seed)) + autoregression(n, 0, seed + 1),
}
series = st.builds(
    lambda shape, n, seed: pd.Series(SHAPES[shape](n, seed), pd.date_range("2001-01-01", periods=n, freq="MS")),
    st.sampled_from(list(SHAPES)),
    st.integers(40, 200),
    st.integers(0, 10_000),
)
few = settings(max_examples=5)


@few
@given(series, st.booleans())
def test_forecasts_are_proper_and_consistent(model, x, cumulative):
    forecast = model.fit(x).forecast(2, cumulative=cumulative)
    quantiles = forecast.quantile(LEVELS)
    assert (np.diff(quantiles, axis=1) >= 0).all()
    assert (forecast.expected_shortfall(LEVELS[:-1], tail="lower") < quantiles.iloc[:, :-1]).all(axis=None)
    for level in LEVELS:
        assert_allclose(forecast.cdf(quantiles[level]), level, rtol=1e-6, atol=1e-11)
        assert_allclose(forecast.sf(quantiles[level]), 1 - level, rtol=1e-6, atol=1e-11)
    for row in (forecast.iloc[0], forecast.iloc[1]):
        edges = row.quantile(stats.norm.cdf(np.linspace(-6, 6, 41))).to_numpy()[0]
        y = np.interp(np.linspace(0, 40, 6001), range(41), edges)
        density, below = row.pdf(y).to_numpy()[0], row.cdf(y).to_numpy()[0]
        assert density.min() >= 0
        assert np.trapezoid(density, y) == pytest.approx(1, abs=2e-3)
        mean, std = row.mean().item(), row.std().item()
        assert np.trapezoid(density * (y - mean), y) == pytest.approx(0, abs=3e-3 * std)
        assert np.trapezoid(density * (y - mean) ** 2, y) == pytest.approx(std**2, rel=0.01)
        middle = y[3000]
        crps = np.trapezoid(below[:3001] ** 2, y[:3001]) + np.trapezoid((1 - below[3000:]) ** 2, y[3000:])
        assert row.crps(middle).item() == pytest.approx(crps, rel=1e-3)
        assert row.logpdf(y[2000]).item() == pytest.approx(np.log(density[2000]))


@few
@given(series, st.sampled_from([0.5, 0.9, 0.99]))
def test_highest_density_regions(model, x, coverage):
    forecast = model.fit(x).forecast(2)
    regions = forecast.hdr(coverage)
    for date in forecast.index:
        ends = regions.loc[[date]].to_numpy().ravel()
        assert (np.diff(ends) > 0).all()
        below = forecast.loc[date].cdf(ends).to_numpy()[0]
        assert (below[1::2] - below[::2]).sum() == pytest.approx(coverage, abs=1e-6)
        central = np.ptp(forecast.loc[date].interval(coverage).to_numpy())
        assert (ends[1::2] - ends[::2]).sum() <= central * 1.01


@few
@given(series)
def test_draws_and_paths_match_the_forecast(model, x):
    fit = model.fit(x)
    forecast, paths = fit.forecast(3), fit.simulate(3, paths=2000, rng=1)
    assert paths.index.equals(forecast.index)
    cases = [(forecast, forecast.sample(2000, rng=0)), (forecast, paths), (fit.forecast(3, True), paths.cumsum())]
    for predictive, draws in cases:
        for date, values in draws.iterrows():
            # The Dvoretzky-Kiefer-Wolfowitz bound at a level of 1e-4 is 0.05 for 2,000 draws. A filter's exact first
            # step is stretched for its parameters' error where its paths draw it, which adds 0.03 with two modes.
            below = predictive.loc[date].cdf(np.sort(values)[49::100]).to_numpy()[0]
            assert np.abs(below - np.arange(50, 2000, 100) / 2000).max() < 0.08


@settings(max_examples=3)
@given(x=series)
@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_units_do_not_matter(model, x, factor, offset):
    plain, moved = model.fit(x).forecast(3), model.fit(factor * x + offset).forecast(3)
    levels, tolerance = [0.05, 0.5, 0.95], 1e-4 * x.std()
    assert_allclose((moved.quantile(levels) - offset) / factor, plain.quantile(levels), atol=tolerance)
    assert_allclose((moved.expected_shortfall(0.1) - offset) / factor, plain.expected_shortfall(0.1), atol=tolerance)
    assert_allclose(moved.std() / factor, plain.std(), rtol=1e-3)
    assert_allclose(moved.crps(offset) / factor, plain.crps(0), atol=tolerance)
    point = plain.quantile(0.37)
    assert_allclose(moved.pdf(factor * point + offset) * factor, plain.pdf(point), rtol=1e-3)


@settings(max_examples=2)
@given(series)
def test_fits_are_repeatable_immutable_and_picklable(model, x):
    original = x.copy()
    fit = model.fit(x)
    table = fit.forecast(3).to_frame()
    longer = fit.append([0.1, -0.2])
    assert longer.forecast().index[0] == table.index[2]
    pd.testing.assert_series_equal(x, original)
    x.iloc[-1] = 1000
    pd.testing.assert_frame_equal(fit.forecast(3).to_frame(), table, check_exact=True)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).forecast(3).to_frame(), table)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit.forecast(3))).to_frame(), table)
    assert str(fit.summary())


def test_forecasts_from_past_origins_equal_those_of_a_growing_fit(model):
    x = autoregression(120, 0.5, seed=3)
    fit = model.fit(x[:100])
    for horizon, cumulative in [(1, False), (2, False), (2, True)]:
        together = fit.append(x[100:]).forecast_from(np.array([104, 111]), horizon, cumulative)
        apart = [fit.append(x[100:end]).forecast(horizon, cumulative).quantile(0.2).iloc[-1] for end in (105, 112)]
        assert_allclose(together.quantile(np.array([[0.2]]))[:, 0], apart, rtol=1e-8)


def test_a_gap_just_before_the_origin_still_gives_a_forecast(model):
    x = autoregression(150, 0.5, seed=4)
    x[[70, 148]] = np.nan
    table = model.fit(x).forecast(3).to_frame()
    assert np.isfinite(table).all(axis=None)
    assert table["std"].between(0.4, 2.5).all()
