"""Calendar effects and regressors, on series whose means are known."""

import warnings

import holidays
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression, garch
from tsdensity.models.effects.kinks import find_kink
from tsdensity.models.effects.terms import Steps

AUTO = tsd.AutoDensity()


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def errors(dates, means, sd, horizon, model=AUTO):
    """The medians' errors, in standard deviations of the noise."""
    means = np.asarray(means, float)
    forecast = model.fit(pd.Series(means + sd * noise(len(dates)), dates)[:-horizon]).forecast(horizon)
    assert forecast.index.equals(dates[-horizon:])
    return (forecast.median().to_numpy() - means[-horizon:]) / sd


def test_office_hours_follow_the_local_clock():
    hours = pd.date_range("2023-09-25", "2023-10-29 23:00", freq="h", tz="Europe/Berlin")
    assert np.abs(errors(hours, 20 + 80 * ((hours.hour >= 8) & (hours.hour < 17)), 2, 30)).max() < 1.5


@pytest.mark.parametrize("day", ["is_month_start", "is_month_end"])
def test_a_day_of_the_month_from_either_end(day):
    days = pd.date_range("2022-01-01", "2024-03-03")
    assert np.abs(errors(days, 100 + 100 * getattr(days, day), 5, 7)).max() < 1.5


def test_christmas_in_daily_and_weekly_data():
    days = pd.date_range("2018-01-01", "2023-12-28")
    usual = 1000 - 200 * (days.day_of_week >= 5)
    assert np.abs(errors(days, np.where((days.month == 12) & days.day.isin([25, 26]), 700, usual), 25, 7)).max() < 2.5
    weeks = pd.date_range("2019-01-06", "2025-01-19", freq="W")
    assert np.abs(errors(weeks, 100 + 100 * ((weeks.month == 12) & (weeks.day >= 25)), 4, 8)).max() < 2


def test_two_years_show_a_december_peak_and_january_is_not_spoilt():
    months = pd.date_range("2023-01-01", periods=36, freq="MS")
    assert np.abs(errors(months, 100 + 100 * (months.month == 12), 3, 12)).max() < 3


def test_a_moving_feast_needs_its_holidays():
    days = pd.date_range("2019-01-01", "2024-02-15")
    means = 100 - 40 * np.array([day in holidays.country_holidays("SG", years=day.year) for day in days])
    assert np.abs(errors(days, means, 3, 10, tsd.AutoDensity(holidays="SG"))).max() < 2.5
    assert np.abs(errors(days, means, 3, 10)).max() > 10


def test_an_unusual_day_does_not_spoil_the_days_after_it():
    days = pd.date_range("2020-01-01", "2023-12-01")
    level = 100 + 0.5 * noise(len(days), 1).cumsum()
    x = pd.Series(level + days.is_month_start * (40 + 8 * noise(len(days), 2)), days)
    x.iloc[-1] = level[-1] + 56
    assert_allclose(tsd.forecast(x, 3).median(), level[-1], atol=1.5)


def test_effects_scale_with_the_level_and_move_the_spread():
    days = pd.date_range("2022-01-03", periods=707)
    weekend = days.day_of_week >= 5
    means = np.exp(4 + 0.003 * np.arange(707) + 0.5 * weekend)
    fit = AUTO.fit(pd.Series(means * np.exp(np.where(weekend, 0.09, 0.03) * noise(707)), days)[:700])
    forecast = fit.forecast(7)
    assert_allclose(forecast.median(), means[700:], rtol=0.05)
    assert_allclose(forecast.std() / means[700:], np.where(weekend[700:], 0.09, 0.03), rtol=0.35)
    assert np.ptp(fit.effect_sizes().loc["day of the week"]) == pytest.approx(means[698] - means[697], rel=0.2)


def test_no_effects_are_found_in_most_series_without_any():
    days = pd.date_range("2019-01-01", periods=1200)
    found = [
        tsd.RandomWalkDensity().fit(pd.Series(autoregression(1200, 0.8, seed), days)).effect_sizes()
        for seed in range(10)
    ]
    # At a rate of 10%, more than 3 in 10 has a chance of about 1%.
    assert sum(not sizes.empty for sizes in found) <= 3


def test_known_regressors_of_every_kind():
    rng, days = np.random.default_rng(3), pd.date_range("2022-01-01", periods=610)
    known = pd.DataFrame(
        {
            "degrees": rng.uniform(0, 30, 610),
            "offer": rng.choice(["none", "small", "big"], 610),
            "open": rng.random(610) < 0.8,
        },
        days,
    )
    means = (
        200
        + 0.3 * (known["degrees"] - 17) ** 2
        + known["offer"].map({"none": 0, "small": 10, "big": 30})
        + 20 * known["open"]
    )
    x = (means + 2 * noise(610))[:600]
    assert_allclose(tsd.forecast(x, 10, known_exog=known).median(), means[600:], atol=3)
    fit = AUTO.fit(x, known_exog=known[:600])
    assert list(fit.effects()) == ["degrees", "offer", "open"]
    with pytest.warns(tsd.ExtrapolationWarning, match="'offer' has a category"):
        fit.forecast(2, known_exog=known[600:602].assign(offer="new"))


@pytest.mark.parametrize("role", ["exog", "known_exog"])
def test_a_clear_effect_on_the_scale_carries_on(role):
    stress = np.random.default_rng(4).uniform(0.5, 2, 3001)
    x = noise(3000) * (np.append(1, stress[:2999]) if role == "exog" else stress[:3000])
    fit = tsd.FilteredDensity().fit(x, **{role: stress[:3000]})
    for value in (4, 8):
        with pytest.warns(tsd.ExtrapolationWarning, match="Its effect is clear"):
            ahead = fit.append([0.0], exog=[value]).forecast() if role == "exog" else fit.forecast(known_exog=[value])
        assert ahead.std().item() == pytest.approx(value, rel=0.25)


def test_a_clear_effect_on_the_mean_carries_on():
    z = np.random.default_rng(5).uniform(0, 1, 300)
    with pytest.warns(tsd.ExtrapolationWarning, match="Its effect is clear"):
        forecast = AUTO.fit(10 * z + noise(300), known_exog=z).forecast(known_exog=[3.0])
    assert forecast.median().item() == pytest.approx(30, abs=3)


@pytest.mark.parametrize("role", ["exog", "known_exog"])
@pytest.mark.parametrize("seed", range(3))
def test_an_idle_regressor_far_out_only_widens_the_forecast(role, seed):
    x, z = 60 + 5 * noise(21, seed), 0.5 + 0.002 * noise(21, seed + 10)
    regressor = np.append(z[:-1], 0.9) if role == "exog" else np.append(z, 0.9)
    with warnings.catch_warnings(action="ignore", category=tsd.TsdensityWarning):
        low, high = AUTO.fit(x, **{role: regressor}).forecast().interval(0.9).to_numpy()[0]
    assert 20 < low < 55
    assert 65 < high < 110


def test_exog_is_forecast_with_the_series():
    returns, volatility = garch(2500, 6)
    fit = AUTO.fit(returns[:-1], exog=volatility[1:]).append(returns[-1:], exog=[2.5])
    # The variance reverts to 1 by 0.97 a step.
    assert_allclose(fit.forecast(10).std(), np.sqrt(1 + 5.25 * 0.97 ** np.arange(10)), rtol=0.2)


def test_one_high_saturday_does_not_make_its_date_special():
    days = pd.date_range("2022-01-01", "2025-04-13")
    x = pd.Series(100 + 40 * (days.day_of_week == 5) + 10 * noise(len(days)), days)
    x["2024-10-05"] += 55
    assert list(AUTO.fit(x).effect_sizes().index) == ["day of the week"]


def test_two_crashes_a_year_apart_do_not_make_their_date_special():
    days = pd.bdate_range("2018-01-01", "2019-12-31")
    x = pd.Series(noise(len(days)), days)
    x[["2018-03-22", "2019-03-22"]] = -4
    assert AUTO.fit(x).effect_sizes().empty


def test_heavy_tailed_returns_seldom_get_a_special_day():
    days = pd.bdate_range("2018-01-01", periods=750)
    series = (pd.Series(np.random.default_rng(seed).standard_t(4, 750), days) for seed in range(60))
    found = sum(not tsd.RandomWalkDensity().fit(x.cumsum()).effect_sizes().empty for x in series)
    # At a rate of 3%, more than 5 in 60 has a chance of about 1%.
    assert found <= 5


def test_a_random_walk_has_no_change_of_slope():
    steps, rng = Steps(np.arange(2000), None, np.empty((2000, 0))), np.random.default_rng(0)
    assert not any(find_kink(rng.standard_t(4, 2000).cumsum(), steps) for _ in range(400))
