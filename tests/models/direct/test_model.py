import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression

DIRECT = tsd.DirectDensity()


def test_an_autoregression_gets_its_mean_and_spread_at_each_step():
    x, steps = np.append(autoregression(3000, 0.7, seed=1), 2), np.arange(1, 9)
    forecast = DIRECT.fit(x).forecast(8)
    assert_allclose(forecast.mean(), 2 * 0.7**steps, atol=0.5)
    # Its unit is the scale of the last few dozen values, which errs by about 12%.
    deviations = np.ptp(forecast.interval(0.8).to_numpy(), axis=1) / 2.563
    assert_allclose(deviations, np.cumsum(0.49 ** (steps - 1)) ** 0.5, rtol=0.4)


def test_an_offer_that_works_only_at_weekends():
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-06", periods=1414)
    offer = pd.Series(rng.random(len(days)) < 0.4, days, name="offer")
    offer.iloc[-14:] = np.arange(14) >= 7
    means = 50 + 40 * (offer & (days.day_of_week > 4))
    fit = DIRECT.fit((means + rng.normal(0, 3, len(days)))[:-14], known_exog=offer)
    medians = fit.forecast(14).median().to_numpy()
    # Effects that add up would give 61 on a weekday with an offer, 66 at a weekend without, and 73 with both.
    assert_allclose(medians[:12], 50, atol=4)
    assert (medians[12:] > 74).all()
    assert "offer (" in " ".join(str(fit.summary()).split())


def test_past_days_are_corrected_for_their_own_weather():
    rng, hours = np.random.default_rng(3), pd.date_range("2020-01-06", periods=24 * 207, freq="h")
    heat = pd.Series(autoregression(len(hours), 0.98, seed=4) / 5, hours, name="heat")
    means = 100 + 15 * np.sin(2 * np.pi * hours.hour / 24).to_numpy() + 20 * heat.rolling(6, 1).mean().abs()
    fit = DIRECT.fit((means + rng.normal(0, 1, len(hours)))[:-168], known_exog=heat)
    # The weather moves the series with a standard deviation of 12.
    assert np.abs(fit.forecast(168).median() - means[-168:]).mean() < 1.5


def test_a_past_regressor_that_leads_the_series():
    rng = np.random.default_rng(1)
    leader = np.append(rng.standard_normal(1499), 1.5)
    x = 2 * np.roll(leader, 1) + rng.normal(0, 0.5, 1500)
    assert DIRECT.fit(x, exog=leader).forecast().median().item() == pytest.approx(3, abs=0.8)
    with pytest.raises(tsd.InputError, match="known_exog"):
        DIRECT.fit(x[:99], exog=leader[:99]).forecast(2, exog=[1])


def test_counts_and_their_zeros_follow_the_season():
    rates = np.resize([0.1, 6, 6, 6, 6, 6, 6], 1407)
    x = pd.Series(np.random.default_rng(2).poisson(rates[:1400]), pd.date_range("2020", periods=1400))
    forecast = DIRECT.fit(x).forecast(7)
    assert_allclose(forecast.point_mass(0), np.exp(-rates[1400:]), atol=0.12)
    assert (forecast.pdf(2.5) == 0).all()


def test_a_backtest_is_a_loop_of_append_and_forecast():
    x = pd.Series(autoregression(220, 0.8, seed=3))
    record, fit = tsd.backtest(DIRECT, x, start=200, refit=None, horizon=3, step=6), DIRECT.fit(x[:200])
    fits = [fit, fit.append(x[200:206]), fit.append(x[200:212])]
    assert_allclose(record.forecasts.median(), [each.forecast(3).median().iloc[-1] for each in fits])


def test_a_short_series_is_refused():
    with pytest.raises(tsd.InputError, match="too short"):
        DIRECT.fit([1, 3, 2, 5, 4])


def test_a_season_of_near_silence_does_not_blow_up_what_follows():
    steps = np.arange(110)
    values = 1e-3 + 100 * np.exp(-(((steps - 70) / 6) ** 2)) + np.random.default_rng(0).uniform(0, 0.01, 110)
    assert tsd.DirectDensity().fit(values[:80]).forecast(12).quantile(0.95).max() < 10 * values.max()
