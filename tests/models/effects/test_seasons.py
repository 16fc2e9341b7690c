import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd
from tests.support import autoregression, garch


def seasons(x):
    return tsd.RandomWalkDensity().fit(x).seasons


def pattern(period, n, seed):
    return np.resize(np.random.default_rng(seed).standard_normal(period), n)


@pytest.mark.parametrize("period", [4, 7, 12, 17, 60])
def test_a_period_is_found_without_dates(period):
    assert seasons(2 * pattern(period, 900, period) + autoregression(900, 0.7, 1)) == (period,)


def test_short_random_walks_seldom_seem_to_repeat():
    walks = np.random.default_rng(0).standard_normal((100, 40)).cumsum(axis=1)
    years = pd.period_range("1950", periods=40, freq="Y")
    assert sum(bool(seasons(pd.Series(walk, years))) for walk in walks) <= 3


def test_a_day_and_a_week_are_found():
    day = 4 * np.sin(np.arange(3000) * np.pi / 12) + pattern(24, 3000, 0)
    weekend = np.resize(np.repeat([0, -4], [120, 48]), 3000)
    assert seasons(day + weekend + 0.5 * autoregression(3000, 0.5, 2)) == (24, 168)


def test_a_period_need_not_be_whole():
    (found,) = seasons(2 * np.sin(2 * np.pi * np.arange(1500) / 29.53) + autoregression(1500, 0, 3))
    assert found == pytest.approx(29.53, abs=0.03)


def test_seasons_are_rarely_found_where_there_are_none():
    series = [
        make(seed)
        for seed in range(15)
        for make in (lambda seed: garch(600, seed)[0], lambda seed: autoregression(600, 0.95, seed))
    ]
    # At a rate of 3%, more than 3 in 30 has a chance of about 1%.
    assert sum(bool(seasons(x)) for x in series) <= 3


def test_the_calendar_offers_its_periods_and_the_data_decide():
    noise, dates = autoregression(900, 0.3, 4), pd.date_range("2020-01-01", periods=900)
    weekly = pd.Series(noise + pattern(7, 900, 5), dates)
    assert tsd.ShearedDensity().fit(weekly).seasons == (7,)
    assert tsd.ShearedDensity().fit(pd.Series(noise, dates)).seasons == ()
    assert tsd.ShearedDensity(seasons=None).fit(weekly).seasons == ()
    assert tsd.ShearedDensity(seasons=[28, 7]).fit(weekly).seasons == (7, 28)


def test_a_pseudo_cycle_is_no_season():
    cycles = [autoregression(600, (1.65, -0.92), seed) for seed in range(12)]
    assert sum(bool(seasons(x)) for x in cycles) <= 1
    assert seasons(tsd.datasets.load("sunspots")) == ()


def weekly(values):
    return pd.Series(values, pd.date_range("2020-01-05", periods=len(values), freq="W"))


@pytest.mark.parametrize("count", [60, 75, 90, 100])
def test_an_outage_that_was_seen_once_is_no_season(count):
    values = np.random.default_rng(count).normal(100, 3, count)
    values[count - 50 : count - 46] = -200
    assert tsd.forecast(weekly(values), 10).median().between(90, 110).all()


def test_a_smooth_year_is_used_once_it_has_been_seen_whole():
    wave = 50 + 20 * np.sin(2 * np.pi * np.arange(79) / 52.18)
    forecast = tsd.LevelDensity().fit(weekly(wave[:66] + np.random.default_rng(0).normal(0, 2, 66))).forecast(13)
    # The last value would miss by 19.
    assert np.abs(forecast.median() - wave[66:]).max() < 5


def test_a_weekend_that_was_seen_once_is_expected_again():
    days = pd.date_range("2024-01-01", periods=12)
    values = np.where(days.day_of_week < 5, 100, 30) + np.random.default_rng(0).normal(0, 2, 12)
    assert (tsd.forecast(pd.Series(values, days), 2).median() < 50).all()
