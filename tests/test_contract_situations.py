"""The contract, and the absence of look-ahead, where point masses, bounds, regressors and other models come in."""

import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.situations import SITUATIONS, SIZE

pytestmark = [
    pytest.mark.parametrize("name", SITUATIONS),
    pytest.mark.filterwarnings("ignore::tsdensity.ExtrapolationWarning"),
]
LEVELS = np.array([1e-4, 0.01, 0.1, 0.3, 0.5, 0.8, 0.99, 1 - 1e-4])


@cache
def fitted(name):
    model, x, regressors = SITUATIONS[name]
    return model.fit(x, **regressors)


@pytest.mark.parametrize("cumulative", [False, True])
def test_forecasts_are_proper_and_consistent(name, cumulative):
    forecast = fitted(name).forecast(3, cumulative=cumulative)
    quantiles = forecast.quantile(LEVELS)
    assert (np.diff(quantiles, axis=1) >= 0).all()
    for level in LEVELS:
        below, mass = forecast.cdf(quantiles[level]), forecast.point_mass(quantiles[level])
        assert (below - mass - 1e-7 <= level).all()
        assert (level <= below + 1e-7).all()
        assert_allclose(forecast.sf(quantiles[level]), 1 - below, atol=1e-9)
    # The mean and the CRPS are integrals of the quantile function.
    grid = (np.arange(2000) + 0.5) / 2000
    fine, outcome = forecast.quantile(grid).to_numpy(), quantiles[0.8]
    assert_allclose((fine.mean(axis=1) - forecast.mean()) / forecast.std(), 0, atol=0.02)
    errors = outcome.to_numpy()[:, None] - fine
    assert_allclose(2 * ((grid - (errors < 0)) * errors).mean(axis=1), forecast.crps(outcome), rtol=0.01)
    assert np.isfinite(forecast.logpdf(quantiles[0.5])).all()
    assert set(forecast.hdr(0.9).index) == set(forecast.index)


def test_paths_match_the_forecast_and_keep_to_its_support(name):
    fit = fitted(name)
    paths = fit.simulate(3, paths=2000, rng=1)
    for forecast, draws in ((fit.forecast(3), paths), (fit.forecast(3, True), paths.cumsum())):
        for date, values in draws.iterrows():
            points = np.sort(values)[49::100]
            # The Dvoretzky-Kiefer-Wolfowitz bound at a level of 1e-4 is 0.05 for 2,000 draws.
            shares = (values.to_numpy()[:, None] <= points).mean(axis=0)
            assert np.abs(forecast.loc[date].cdf(points).to_numpy()[0] - shares).max() < 0.05
    lower, upper = (fit.model.bounds or (None, None))[0], (fit.model.bounds or (None, None))[1]
    assert paths.stack().between(-np.inf if lower is None else lower, np.inf if upper is None else upper).all()
    assert lower is None or (fit.forecast(3).cdf(lower - 1e-9) == 0).all()


def test_fits_are_repeatable_immutable_and_picklable(name):
    fit, (_, x, regressors) = fitted(name), SITUATIONS[name]
    table = fit.forecast(3).to_frame()
    longer = fit.append(x.to_numpy()[-2:], exog=[0.1, 0.2] if "exog" in regressors else None)
    assert longer.forecast().index[0] == table.index[2]
    pd.testing.assert_frame_equal(fit.forecast(3).to_frame(), table, check_exact=True)
    pd.testing.assert_frame_equal(fit.forecast(2).to_frame(), table.iloc[:2])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).forecast(3).to_frame(), table)
    assert str(fit.summary())


@pytest.mark.parametrize("horizon", [1, 2])
def test_a_backtest_gives_what_a_fit_that_has_seen_no_more_gives(name, horizon):
    model, x, regressors = SITUATIONS[name]
    start = SIZE - (16 if horizon == 1 else 5)

    def until(first, stop):
        return {role: rows[first:stop] if role == "exog" else rows[first:] for role, rows in regressors.items()}

    record = tsd.backtest(model, x, start=x.index[start], refit=None, horizon=horizon, **regressors)
    fit, expected = model.fit(x[:start], **until(0, start)), []
    for origin in x.index.get_indexer(record.origins):
        with warnings.catch_warnings(action="ignore", category=tsd.OutOfScaleWarning):
            grown = fit.append(x[start : origin + 1], **until(start, origin + 1)) if origin >= start else fit
        expected.append(grown.forecast(horizon).to_frame([0.01, 0.5, 0.95]).iloc[-1])
    assert_allclose(record.forecasts.to_frame([0.01, 0.5, 0.95]), expected, rtol=1e-5, atol=1e-7)
