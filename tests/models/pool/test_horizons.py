"""Ordinary situations whose future is known, far ahead and after breaks."""

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression, garch

AUTO = tsd.AutoDensity()


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def dated(values, freq):
    return pd.Series(values, pd.date_range(end="2024-06-03", periods=len(values), freq=freq), dtype=float)


def test_a_random_walk_is_not_taken_to_revert():
    covered = []
    for seed in range(16):
        x = 100 + noise(150, seed).cumsum()
        band = tsd.forecast(x, 100).iloc[-1].interval(0.9).to_numpy()[0]
        covered.append(np.diff(stats.norm.cdf(band, x[-1], 10)))
    # One series' coverage has a standard deviation of about 0.1.
    assert np.mean(covered) == pytest.approx(0.9, abs=0.1)


def test_a_reverting_level_is_not_taken_to_wander():
    widths = [np.ptp(tsd.forecast(autoregression(400, 0.7, seed), 60).interval(0.9).iloc[-1]) for seed in range(4)]
    # A random walk's band would be six times as wide. One series' width has a standard deviation of about 12%.
    assert np.mean(widths) == pytest.approx(3.29 * 1.4, rel=0.2)


def test_a_trend_carries_a_positive_series_through_zero():
    forecast = tsd.forecast(dated(100 - 1.5 * np.arange(60) + 2 * noise(60), "MS"), 24)
    assert forecast.median().iloc[-1] == pytest.approx(-24.5, abs=5)


def test_a_yield_that_has_turned_negative_is_forecast_there():
    fit = AUTO.fit(3 + 0.03 * noise(600, 2).cumsum())
    later = fit.append(np.linspace(fit.history.values[-1], -1.88, 200) + 0.01 * noise(200)).forecast()
    assert_allclose(later.quantile([0.05, 0.95]), -1.89, atol=0.15)


def test_seasonal_growth_goes_on():
    pattern = np.resize(np.log([0.9, 0.85, 1, 1, 0.95, 1.1, 1.25, 1.2, 1.05, 0.9, 0.8, 0.9]), 120)
    truth = 500 * np.exp(0.011 * np.arange(120) + pattern)
    assert_allclose(
        tsd.forecast(dated(truth[:96] * np.exp(0.02 * noise(96)), "MS"), 24).median(), truth[96:], rtol=0.08
    )


def test_a_bad_half_year_does_not_become_the_mean_of_returns():
    returns = garch(2000, 3)[0] - 0.2 * (np.arange(2000) >= 1880)
    # The sum of 250 has a standard deviation of 16, and 250 times the sample mean one of 5.6.
    assert tsd.forecast(returns, 250, cumulative=True).median().iloc[-1] == pytest.approx(250 * returns.mean(), abs=6)


def test_prices_and_their_summed_returns_agree():
    returns = 0.015 * garch(2500, 4)[0]
    prices, levels = 100 * np.exp(returns.cumsum()), [0.01, 0.5, 0.99]
    direct = np.log(tsd.forecast(prices, 60).quantile(levels).iloc[-1] / prices[-1])
    summed = tsd.forecast(returns, 60, cumulative=True).quantile(levels).iloc[-1]
    assert_allclose(direct, summed, atol=0.22 * np.ptp(summed))


def test_value_at_risk_follows_a_shock():
    ratios = []
    for seed in range(4):
        returns, volatility = garch(3000, seed)
        variance = 0.03 + (0.05 + 0.1 * (returns[-1] < 0)) * returns[-1] ** 2 + 0.87 * volatility[-1] ** 2
        truth = stats.t.ppf(0.01, 8) * np.sqrt(6 / 8 * (0.03 + (0.15 * 25 + 0.87) * variance))
        ratios.append(tsd.forecast(np.append(returns, -5 * np.sqrt(variance))).quantile(0.01).item() / truth)
    # One series' ratio has a standard deviation of about 0.15.
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def test_nonlinear_dynamics_with_little_noise():
    x = 0.004 * noise(1500, 6)
    for t in range(2, 1500):
        x[t] += 1 - 1.3 * x[t - 1] ** 2 + 0.3 * x[t - 2]
    forecast = tsd.forecast(x)
    assert forecast.mean().item() == pytest.approx(1 - 1.3 * x[-1] ** 2 + 0.3 * x[-2], abs=0.004)
    assert forecast.std().item() < 0.008


@pytest.mark.parametrize("size", [30, -12])
@pytest.mark.parametrize("appended", [False, True])
@pytest.mark.filterwarnings("ignore::tsdensity.OutOfScaleWarning")
def test_a_level_shift_lasts_and_is_named(size, appended):
    x = dated(100 + 2 * noise(314) + size * (np.arange(314) >= 300), "D")
    fit = AUTO.fit(x[:290]).append(x[290:]) if appended else AUTO.fit(x)
    assert_allclose(fit.forecast(28).interval(0.9).iloc[-1], 100 + size + np.array([-3.3, 3.3]), atol=2.5)
    assert f"level shift at {x.index[300].date()}" in " ".join(str(fit.summary()).split())


def test_a_typo_is_named_and_leaves_the_mean_and_the_season_alone():
    truth = 100 + 10 * np.sin(np.arange(212) * np.pi / 6)
    x = dated(truth[:200] + 3 * noise(200), "MS")
    x.iloc[40] *= 1000
    fit = AUTO.fit(x)
    assert_allclose(fit.forecast(12).mean(), truth[200:], atol=3)
    assert fit.events().to_dict("index") == {x.index[40]: {"event": "one-off value", "value": x.iloc[40]}}


def test_a_launch_and_a_discontinuation():
    launched = AUTO.fit(np.append(np.zeros(100), 50 + 5 * noise(20)))
    assert launched.forecast(10).median().between(44, 56).all()
    ended = AUTO.fit(np.append(50 + 5 * noise(1000), np.zeros(45)))
    assert (ended.forecast(5).point_mass(0) > 0.85).all()
    assert [fit.events()["event"].to_dict() for fit in (launched, ended)] == [
        {100: "launch"},
        {1000: "discontinuation"},
    ]


def test_a_jump_to_a_record_is_not_extrapolated():
    logs = 0.12 * autoregression(100, (1.53, -0.558), 7)
    x = 40 * np.exp(np.append(logs, logs[-1] + np.log([1.5, 9])))
    last = tsd.forecast(x, 20).iloc[-1]
    assert x[-2] < last.median().item() < last.mean().item() < 2 * x[-1]


def test_a_rate_that_moves_in_steps_mostly_stays():
    rng = np.random.default_rng(8)
    moves = (rng.random(2000) < 0.01) * rng.choice([-0.25, 0.25], 2000)
    fit, stays = AUTO.fit(5 + moves.cumsum()), np.mean(moves == 0)
    assert_allclose(fit.forecast(10).point_mass(5 + moves.sum()), stays ** np.arange(1, 11), atol=0.03)
    assert (fit.simulate(10, 1000, rng=0).diff().iloc[1:] == 0).mean(axis=None) == pytest.approx(stays, abs=0.006)


@pytest.mark.parametrize("mean", [1.5, 12])
def test_counts_get_their_probabilities(mean):
    forecast = tsd.forecast(np.random.default_rng(9).poisson(mean, 1500), 3)
    counts = np.arange(-1, 40)
    # The Dvoretzky-Kiefer-Wolfowitz bound at a level of 1e-3 is 0.05 for 1,500 values.
    assert np.abs(forecast.cdf(counts) - stats.poisson.cdf(counts, mean)).max(axis=None) < 0.05
    assert_allclose(forecast.pdf(np.arange(200)).sum(axis=1), 1, atol=1e-5)
    assert (forecast.pdf(2.5) == 0).all()


def test_a_change_of_slope_goes_on_and_is_named():
    fit = AUTO.fit(dated(100 + 2 * np.maximum(np.arange(-64, 36), 0) + 2 * noise(100), "MS"))
    assert fit.forecast(12).median().iloc[-1] == pytest.approx(194, abs=6)
    assert list(fit.events()["event"]) == ["change of slope"]


def test_a_drop_in_proportion_shrinks_the_week_and_is_no_change_of_slope():
    truth = np.resize([100, 110, 112, 108, 120, 150, 60], 314) * np.where(np.arange(314) < 288, 1, 0.4)
    fit = AUTO.fit(dated(truth[:300] * np.exp(0.03 * noise(300, 1)), "D"))
    assert_allclose(fit.forecast(14).median(), truth[300:], rtol=0.06)
    assert list(fit.events()["event"]) == ["level shift"]


@pytest.mark.parametrize(
    ("rows", "factor"), [([10, 40, 75, 110], 100), (slice(80, 86), 0.3)], ids=["four typos", "an old dip"]
)
def test_passing_values_leave_the_band_alone(rows, factor):
    x = 100 + 2 * noise(120, 1)
    x[rows] *= factor
    # The dip was 5% of the past, so a wider band may allow for another.
    assert_allclose(tsd.forecast(dated(x, "MS"), 12).interval(0.8).iloc[-1], [97.4, 102.6], atol=2)


def test_a_long_gap_in_a_trend_is_no_event():
    x = 300 + 2 * np.arange(-120, 0) + 2 * noise(120, 1)
    x[-40:-3] = np.nan
    fit = AUTO.fit(dated(x, "MS"))
    assert fit.forecast(12).median().iloc[-1] == pytest.approx(322, abs=4)
    assert fit.events().empty


def test_a_switch_is_never_forecast_above_one():
    x = np.random.default_rng(0).random(400) < 0.8
    chances = tsd.forecast(x.astype(float), 5).pdf([0, 1]).to_numpy()
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances[:, 1], 0.8, atol=3 * np.sqrt(0.16 / 400))


def test_a_negative_series_is_forecast_as_its_mirror():
    x = dated(300 * 1.01 ** np.arange(60) * np.exp(0.02 * noise(60)), "MS")
    assert_allclose(tsd.forecast(-x, 24).median(), -tsd.forecast(x, 24).median(), rtol=0.02)


def test_a_monthly_peak_follows_easter_into_march():
    months = pd.period_range(end="2024-04", periods=144, freq="M")
    truth = pd.Series([100 + 30 * (each.month == easter(each.year).month) for each in months], months)
    assert_allclose(tsd.forecast(truth[:-4] + 2 * noise(140), 4).median(), [100, 100, 130, 100], atol=4)


@pytest.mark.parametrize("week", [[9.99] * 5 + [11.99] * 2, [100, 105, 106, 104, 110, 125, 80]])
def test_an_exact_schedule_goes_on(week):
    assert_allclose(tsd.forecast(dated(np.resize(week, 140), "D"), 7).median(), week, atol=0.2)


@pytest.mark.parametrize("x", [[3, np.nan, 4, 5], [3, np.nan, 5.5, np.nan, np.nan, 4.2]])
def test_three_values_with_gaps_get_a_wide_forecast(x):
    lower, upper = tsd.forecast(x, 2).interval(0.9).iloc[0]
    assert lower <= x[-1] <= upper
    assert 2 <= upper - lower < 20


def test_a_series_that_lacks_every_second_value():
    x = np.where(np.arange(299) % 2, np.nan, 50 + 2 * noise(299))
    assert_allclose(tsd.forecast(x, 2).interval(0.9).iloc[-1], [46.7, 53.3], atol=1.5)
