"""Point masses, limits, cycles and shocks that the default must take from the data."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd


def dated(values, freq="D"):
    return pd.Series(values, pd.date_range("2010-01-01", periods=len(values), freq=freq), dtype=float)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def test_a_fresh_jump_is_not_compounded(rng):
    x = dated(rng.normal(20, 1, 60) * np.repeat([1, 8], [58, 2]), "MS")
    assert tsd.forecast(x, 18).median().between(15, 240).all()


@pytest.mark.parametrize("count", [20, 24, 30])
@pytest.mark.parametrize("factor", [1.3, 1.8])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_geometric_growth_is_not_taken_for_a_straight_one(count, factor, seed):
    means = 100 * factor ** np.arange(count + 5)
    x = dated(means[:count] * np.random.default_rng(seed).lognormal(0, 0.03, count))
    assert_allclose(tsd.forecast(x, 5).median(), means[count:], rtol=0.2)


@pytest.mark.parametrize("count", [20, 30, 40])
def test_a_short_geometric_decay_gets_an_interval_near_the_width_of_its_noise(count):
    means, noise, widths = 100 * 0.8 ** np.arange(count + 6), 0.05, []
    for seed in range(5):
        x = dated(means[:count] * np.random.default_rng(seed).lognormal(0, noise, count))
        widths.append(np.diff(tsd.forecast(x, 6).quantile([0.05, 0.95]))[:, 0] / means[count:])
    assert np.mean(widths) < 3 * (2 * 1.645 * noise)


@pytest.mark.parametrize(("count", "freq"), [(8, "D"), (10, "D"), (12, "D"), (14, "MS"), (18, "MS")])
def test_an_s_curve_is_not_taken_for_a_line_with_a_season(count, freq):
    x = dated(np.rint(1200 / (1 + np.exp(-16 * (np.arange(count) / count - 0.45)))), freq)
    assert tsd.forecast(x, 6).quantile(0.05).iloc[-1] < 1.05 * 1200


def test_a_first_sale_promises_a_few_more():
    assert 0.1 < tsd.forecast(dated([0] * 30 + [2], "MS"), 12).mean().sum() < 24


def test_a_payment_in_one_quarter_of_the_year(rng):
    x = dated(np.where(np.arange(61) % 4 == 1, rng.normal(500, 20, 61), 0), "QS")
    forecast = tsd.forecast(x, 4)
    assert forecast.median().iloc[0] == pytest.approx(500, abs=40)
    assert (forecast.point_mass(0).iloc[1:] > 0.9).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_ceiling_gets_its_probability_and_nothing_passes_it(rng, sign):
    forecast = tsd.forecast(sign * dated(np.minimum(rng.normal(80, 10, 500), 80)), 3)
    assert_allclose(forecast.point_mass(sign * 80), 0.5, atol=0.12)
    assert (forecast.quantile([0.001, 0.999]).abs() <= 80).all(axis=None)


def test_a_running_total_does_not_fall(rng):
    x = dated(rng.exponential(3, 150).cumsum())
    forecast = tsd.forecast(x, 10)
    assert (forecast.cdf(x.iloc[-1] - 1e-9) == 0).all()
    assert forecast.median().iloc[-1] - x.iloc[-1] == pytest.approx(30, abs=8)


def test_a_cycle_that_is_not_the_calendars(rng):
    truth = 100 - 4 * (np.arange(345) % 17)
    assert_allclose(tsd.forecast(dated(truth[:340] + rng.normal(0, 1, 340)), 5).median(), truth[340:], atol=3)


def test_the_day_after_a_shock_is_risky(rng):
    x = dated(np.append(rng.normal(0, 0.2, 800), 12), "B")
    assert tsd.AutoDensity(mean="zero").fit(x).forecast().quantile(0.01).item() < -1.5


@pytest.mark.filterwarnings("ignore::tsdensity.OutOfScaleWarning")
def test_appended_values_at_a_new_level_move_the_forecast_there(rng):
    x = dated(np.r_[rng.normal(50, 1, 900), np.linspace(48, 20, 8), rng.normal(20, 1, 300)], "h")
    assert tsd.AutoDensity().fit(x[:850]).append(x[850:]).forecast(12).median().between(18.5, 21.5).all()


def test_a_moving_feast_in_monthly_data(rng):
    months = pd.date_range("2012", "2021-12", freq="MS")
    feasts = [pd.Timestamp(year, 9 + (year % 3 == 0), 15) for year in range(2012, 2022)]
    truth = pd.Series(100 + 30 * months.to_period().isin(pd.DatetimeIndex(feasts).to_period("M")), months)
    forecast = tsd.forecast((truth + rng.normal(0, 2, 120))[:-4], 4, holidays=feasts)
    assert_allclose(forecast.median(), truth[-4:], atol=8)


def test_a_hole_in_a_regressor_widens_its_own_step_alone(rng):
    price = dated(rng.normal(0, 4, 404)).rename("price")
    x = (2 * price + rng.normal(0, 1, 404))[:400]
    price.iloc[[50, 401]] = np.nan
    assert_allclose(tsd.forecast(x, 4, known_exog=price).std(), [1, np.hypot(8, 1), 1, 1], rtol=0.4)
    record = tsd.backtest(tsd.FilteredDensity(), x[:60], start=45, horizon=2, known_exog=price)
    assert len(record) == 14


def test_known_dates_may_be_appended_again_and_revised(rng):
    x = dated(rng.normal(10, 1, 80))
    fit, revised = tsd.LevelDensity().fit(x[:70]).append(x[70:75]), x.mask(x.index == x.index[73], 12.5)
    assert fit.append(x[60:]).forecast(2).to_frame().equals(fit.append(x[75:]).forecast(2).to_frame())
    with pytest.raises(tsd.InputError, match="revise=True"):
        fit.append(revised[72:])
    expected = tsd.LevelDensity().fit(x[:70]).append(revised[70:]).forecast(2).to_frame()
    assert_allclose(fit.append(revised[72:], revise=True).forecast(2).to_frame(), expected)


def test_a_revision_of_the_sample_is_as_if_it_had_been_right(rng):
    right = dated(np.append(rng.poisson(5, 60), [-2.5, -3.5]))
    fit = tsd.AutoDensity().fit(right.clip(lower=0).round()).append(right[-3:], revise=True)
    assert fit.forecast(2).to_frame().equals(tsd.forecast(right, 2).to_frame())


def test_regressors_that_were_appended_to_a_sibling_fit_leave_no_trace(rng):
    offer = dated(rng.random(131), "MS")
    x = (8 * offer + rng.normal(0, 0.3, 131))[:130]
    used, fresh = (tsd.AutoDensity().fit(x[:100], known_exog=offer[:100]) for _ in range(2))
    used.append(x[100:], known_exog=1 - offer[100:]).forecast()
    found, expected = (fit.append(x[100:], known_exog=offer[100:]).forecast().to_frame() for fit in (used, fresh))
    assert found.equals(expected)


def test_a_missing_switch_has_its_mean_effect(rng):
    offer = dated(rng.random(302) < 0.3)
    x = (100 + 80 * offer + rng.normal(0, 5, 302))[:300]
    offer.iloc[300] = np.nan
    assert tsd.forecast(x, 2, known_exog=offer).mean().iloc[0] == pytest.approx(100 + 80 * offer.mean(), abs=8)


def test_rent_and_fortnightly_pay_come_on_their_dates(rng):
    rent = dated(1200 * (pd.date_range("2010", periods=728).day == 1))
    pay = dated(np.where(np.arange(200) % 14 == 6, rng.normal(5000, 100, 200), 0))
    assert (tsd.forecast(rent, 34).point_mass(0).iloc[[2, 33]] < 0.25).all()
    assert (tsd.forecast(pay, 17).point_mass(0).iloc[[2, 16]] < 0.25).all()


def test_two_sales_have_no_events_to_show():
    assert tsd.AutoDensity().fit(dated(np.eye(48)[9] + 3 * np.eye(48)[30], "MS")).events().empty


def test_a_few_returns_of_exactly_zero_leave_the_density_whole(rng):
    assert not tsd.AutoDensity().fit(rng.standard_normal(1200) * (rng.random(1200) > 0.02)).has_atom


@pytest.mark.parametrize("count", [5, 6, 7, 10, 16])
def test_a_typo_among_few_values_leaves_the_median_among_them(rng, count):
    values = rng.uniform(10, 12, count)
    values[2] = 1000
    forecast = tsd.forecast(values, 3)
    assert forecast.median().between(9, 13).all()
    assert forecast.interval(0.9).stack().between(0, 1000).all()


def test_a_steady_decay_of_few_values_goes_on():
    limits = tsd.forecast([900, 500, 260, 140, 75, 40], 1).interval(0.9).iloc[0]
    assert 10 < limits.iloc[0] <= 21 <= limits.iloc[1] < 40


def test_a_price_that_changed_once_is_expected_to_stay():
    forecast = tsd.forecast([9.99] * 20 + [12.99] * 10, 12)
    assert (forecast.median() == 12.99).all()
    assert forecast.point_mass(12.99).iloc[0] > 0.85


def test_a_typo_in_a_price_that_moves_in_steps_is_a_one_off_value(rng):
    values = np.repeat(100 + rng.normal(0, 1, 40).cumsum(), rng.integers(2, 7, 40))
    values[-8] *= 10
    assert np.ptp(tsd.forecast(values, 6).interval(0.9).to_numpy()) < 20


def shop(rng, count):
    return 100 * np.resize([0.5, 1, 1, 1, 1, 1.2, 0.6], count) + rng.normal(0, 3, count)


@pytest.mark.parametrize(("count", "closed", "reopened"), [(400, 10, 2), (380, 10, 2), (120, 14, 1), (200, 21, 3)])
def test_a_shop_that_has_reopened_stays_open(rng, count, closed, reopened):
    values = shop(rng, count)
    values[-closed - reopened : -reopened] = 0
    assert (tsd.forecast(dated(values), 30).median() > 40).all()


def test_a_long_closure_does_not_hide_the_opening_hours(rng):
    hours = np.arange(24 * 80)
    is_open = (hours % 24 >= 8) & (hours % 24 < 21)
    counts = rng.poisson(20 * is_open * ((hours < 24 * 20) | (hours >= 24 * 70)))
    zeros = tsd.forecast(dated(counts, "h"), 24).point_mass(0)
    assert (zeros[~is_open[:24]] > 0.9).all()
    assert (zeros[is_open[:24]] < 0.35).all()


@pytest.mark.parametrize("seasons", ["auto", 4])
@pytest.mark.parametrize("region", [None, dated(np.ones(23), "QS")], ids=["alone", "with a constant regressor"])
def test_a_typo_among_zeros_is_named_and_does_not_return_each_season(rng, seasons, region):
    values = np.resize([0, 100.0, 0, 0], 15) * rng.normal(1, 0.05, 15)
    values[5] *= 100
    fit = tsd.AutoDensity(seasons=seasons).fit(dated(values, "QS"), known_exog=region)
    assert fit.forecast(8).quantile(0.9).max() < 1500
    assert fit.events().loc["2011-04-01"].tolist() == ["one-off value", values[5]]


def test_a_single_spike_that_a_regressor_explains_is_left_whole(rng):
    offer = dated(np.isin(np.arange(101), [60, 100])).rename("offer")
    x = (100 + 900 * offer + rng.normal(0, 3, 101))[:100]
    assert tsd.FilteredDensity().fit(x, known_exog=offer).forecast().median().item() == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(("freq", "period", "count"), [("W", 20, 60), ("D", 22, 55), ("MS", 17, 51)])
def test_a_sawtooth_that_was_seen_a_few_times_goes_on(rng, freq, period, count):
    means = 160 - 120 * (np.arange(count + 12) % period) / period
    forecast = tsd.forecast(dated((means * rng.normal(1, 0.04, count + 12))[:count], freq), 12)
    assert_allclose(forecast.median(), means[count:], rtol=0.2)


def test_a_closure_that_was_seen_once_is_not_expected_a_year_later(rng):
    values = shop(rng, 550)
    values[210:230] = 0
    assert (tsd.forecast(dated(values), 45).point_mass(0) < 0.2).all()


def test_a_day_of_closure_prevails_over_a_capacity_that_is_always_reached(rng):
    values = np.minimum(np.linspace(20, 160, 700) * rng.normal(1, 0.03, 700), 140) * (np.arange(700) % 7 != 2)
    assert tsd.FilteredDensity().fit(dated(values)).forecast(3).point_mass(0).iloc[-1] > 0.95


def test_one_large_day_a_month_makes_no_other_day_special():
    days = pd.date_range("2023-01-01", periods=640)
    x = pd.Series(np.where(days.day == 1, 1000, 50) + np.random.default_rng(3).normal(0, 3, 640), days)
    fit = tsd.AutoDensity().fit(x)
    assert fit.effect_sizes().index.tolist() == ["day 1 of the month"]
    intervals = fit.forecast(90).interval(0.9)
    assert intervals.iloc[-1].between(40, 60).all()
    assert intervals.loc["2024-12-01"].between(850, 1150).all()


def test_zeros_at_night_do_not_bring_back_an_outage_that_has_ended(rng):
    hours = np.arange(24 * 83)
    is_selling = (hours % 24 >= 8) & (hours % 24 < 21) & ((hours < 24 * 20) | (hours >= 24 * 73))
    assert tsd.forecast(dated(rng.poisson(20 * is_selling), "h"), 21).median()[8:].between(15, 25).all()


def test_a_balance_that_is_refilled_on_the_first_follows_months_of_any_length(rng):
    days = pd.date_range("2022-01-03", periods=430)
    means = pd.Series(3000 - 90.0 * days.day, days)
    forecast = tsd.forecast((means + rng.normal(0, 20, 430))[:400], 30)
    assert_allclose(forecast.median(), means[400:], atol=60)


def test_a_share_that_has_come_to_rest_stays_there(rng):
    values = np.minimum(100, 2.2 * np.arange(52) + rng.normal(0, 0.5, 52)).round(1)
    assert (tsd.forecast(dated(values), 6).median() == 100).all()


@pytest.mark.parametrize("model", [tsd.AutoDensity(), tsd.DirectDensity()], ids=["default", "direct"])
def test_holes_in_a_regressors_past_leave_its_effect(rng, model):
    clearness = np.append(rng.uniform(0.15, 1, 21), [0.2, 0.95]).repeat(24)
    light = dated(clearness * np.maximum(np.sin((np.arange(552) % 24 - 6) * np.pi / 12), 0).round(6), "h")
    power = 50 * light * rng.lognormal(0, 0.04, 552)
    light[:504] = light[:504].mask(rng.random(504) < 0.1)
    medians = model.fit(power[:504], known_exog=light).forecast(48).median()
    assert_allclose(medians.iloc[[12, 36]], [10, 47.5], atol=5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("noise", "office", "has_forest"), [(1, 0, False), (1, 30, True), (0, 0, True)])
def test_only_a_series_like_a_price_does_without_the_forest(rng, noise, office, has_forest):
    hours = np.arange(600)
    values = (
        500 + (0.25 + rng.normal(0, noise, 600)).cumsum() + office * np.isin(hours % 24, [9, 10, 11, 13, 14, 15, 16])
    )
    assert ("direct" in tsd.AutoDensity().fit(dated(values, "h")).weights) == has_forest


@pytest.mark.parametrize("period", [45, 60])
def test_a_long_smooth_cycle_is_not_taken_for_the_month(rng, period):
    means = 50 + 3 * np.sin(2 * np.pi * np.arange(960) / period)
    forecast = tsd.forecast(dated(means[:900] + rng.standard_normal(900)), 60)
    assert_allclose(forecast.median(), means[900:], atol=1)


def test_a_category_that_has_occurred_once_keeps_its_effect(rng):
    kinds = dated(np.zeros(125)).astype(object)
    kinds[:] = np.resize(["m", "n"], 125)
    kinds.iloc[[60, 122]], kinds.iloc[[90, 91]] = "fair", "o"
    x = (100 + 200 * (kinds == "fair") + rng.normal(0, 3, 125))[:120]
    assert tsd.forecast(x, 5, known_exog=kinds).median().iloc[2] == pytest.approx(300, abs=30)


def test_one_odd_value_among_multiples_gives_no_point_mass_at_no_change():
    values = 6 * np.random.default_rng(0).poisson(3, 300)
    values[132] += 1
    assert "no change" not in str(tsd.AutoDensity().fit(dated(values)).summary())


@pytest.mark.parametrize(("count", "rate"), [(40, 0.175), (50, 0.14)])
@pytest.mark.parametrize("seed", range(3))
def test_growing_counts_go_on_growing(count, rate, seed):
    means = 3 * np.exp(rate * np.arange(count + 7))
    forecast = tsd.forecast(dated(np.random.default_rng(seed).poisson(means[:count])), 7)
    # The members on the plain scale hold the pool back, but it keeps over half of the rate.
    assert 0.5 * rate < np.log(forecast.median().iloc[-1] / means[count - 1]) / 7 < 1.2 * rate


@pytest.mark.parametrize("seed", range(3))
def test_heating_on_a_record_cold_day_follows_the_line_and_no_exponential(seed):
    rng = np.random.default_rng(seed)
    heat = dated(np.linspace(22, 10, 201) + rng.normal(0, 3, 201))
    heat.iloc[-1] = heat.min() - 4
    means = 20 + 8 * np.maximum(15 - heat, 0)
    with warnings.catch_warnings(action="ignore", category=tsd.ExtrapolationWarning):
        forecast = tsd.forecast((means + rng.normal(0, 2, 201))[:-1], known_exog=heat)
    assert forecast.median().item() == pytest.approx(means.iloc[-1], rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_empirical_members_do_not_flatten_a_short_epidemic(seed):
    cases = np.random.default_rng(seed).poisson(3 * np.exp(0.175 * np.arange(25)))
    assert tsd.forecast(dated(cases), 7).median().iloc[-1] > 1.4 * cases[-1]


def test_a_spike_each_hour_is_found_before_a_day_is_whole(rng):
    x = dated(np.resize([10] * 5 + [90] + [10] * 6, 192) + rng.standard_normal(192), "5min")
    assert_allclose(tsd.forecast(x, 12).median(), [10] * 5 + [90] + [10] * 6, atol=3)


@pytest.mark.parametrize("count", [300, 499])
def test_a_regressor_that_explains_steady_growth_exactly(count):
    x = dated(1e6 * np.exp(0.01 * np.arange(count + 12)))
    assert_allclose(tsd.forecast(x[:count], 12, known_exog=2 * x).median(), x[count:], rtol=0.02)
