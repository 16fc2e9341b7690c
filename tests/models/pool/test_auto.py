import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression, garch

AUTO = tsd.AutoDensity()


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def test_forecasts_of_a_gaussian_autoregression_are_the_true_ones():
    x = autoregression(4000, 0.8, seed=1)
    forecast, steps = AUTO.fit(x).forecast(10), np.arange(1, 11)
    truth = np.std(x[1:] - 0.8 * x[:-1]) * np.sqrt(np.cumsum(0.64 ** (steps - 1)))
    # The direct member scales by the latest values, which are calm here by chance.
    assert_allclose(forecast.std(), truth, rtol=0.12)
    assert_allclose(forecast.mean(), x[-1] * 0.8**steps, atol=0.15 * x.std())


def test_a_threshold_process_is_forecast_nearly_as_well_as_by_the_truth():
    def mean(x):
        return np.where(x < 0, 1 + 0.7 * x, -1.5 + 0.5 * x)

    x = noise(2000, seed=2) * 0.5
    for t in range(1, 2000):
        x[t] += mean(x[t - 1])
    ours = tsd.backtest(AUTO, x, start=1500, refit=None)
    linear = tsd.backtest(tsd.GaussianAR(), x, start=1500, refit=None)
    loss, linear_loss = (-run.forecasts.logpdf(run.observed).mean() for run in (ours, linear))
    least = -stats.norm.logpdf(x[1500:], mean(x[1499:-1]), 0.5).mean()
    assert loss - least < (linear_loss - least) / 2


def test_volatility_is_carried_along_each_path():
    fit = AUTO.fit(garch(3000, seed=3)[0])
    first, second = np.abs(fit.simulate(2, 20_000, rng=0).to_numpy())
    assert np.corrcoef(first, second)[0, 1] > 5 / np.sqrt(20_000)
    after_shock = fit.append([6, -6]).forecast(60).std()
    assert after_shock.iloc[0] > 1.3 * after_shock.iloc[-1]


def test_a_price_at_its_record_high_stays_there():
    price = 100 * np.exp(np.cumsum(0.001 + 0.01 * noise(1500)))
    price[-1] = 1.01 * price.max()
    assert tsd.forecast(price).median().item() == pytest.approx(price[-1], rel=0.004)


def test_a_season_is_forecast_through_many_gaps():
    wave = 3 * np.sin(np.arange(612) * np.pi / 6)
    x = pd.Series(wave[:600] + 0.3 * noise(600), pd.period_range("1970-01", periods=600, freq="M"))
    holed = x.mask((noise(600, 1) > 0.8) & (np.arange(600) % 599 > 0))
    forecast = tsd.forecast(holed, 12)
    assert_allclose(forecast.mean(), wave[600:], atol=0.15)
    pd.testing.assert_frame_equal(tsd.forecast(holed.dropna(), 12).to_frame(), forecast.to_frame())


def test_exogenous_columns_move_the_location_and_the_scale():
    exog = pd.DataFrame({"push": noise(1500, 1), "storm": 1.0 * (noise(1500, 2) > 0)})
    x = (exog["push"].shift() + (0.5 + exog["storm"].shift()) * noise(1500)).fillna(0)
    fit = AUTO.fit(x, exog=exog)
    forecast = fit.forecast(3, exog=pd.DataFrame({"push": [1, -1], "storm": [0, 1]})).iloc[1:]
    assert_allclose(forecast.mean(), [1, -1], atol=0.2)
    assert_allclose(forecast.std(), [0.5, 1.5], rtol=0.25)
    # Left to be forecast, the regressors add their own variance: 1 from push, and (0.5² + 1.5²)/2 in all from storm.
    assert_allclose(fit.forecast(3).std().iloc[1:], np.sqrt(1 + 1.25), rtol=0.12)


@pytest.mark.parametrize("name", ["sunspots", "tbill"])
def test_a_series_that_was_never_negative_stays_so_and_keeps_sane_moments(name):
    x = tsd.datasets.load(name)
    forecast = tsd.forecast(x, 10)
    assert (forecast.cdf(-1e-12) < 0.025).all()
    assert np.isfinite(forecast.logpdf(-1.0)).all()
    assert forecast.mean().between(0, x.max()).all()
    assert forecast.std().between(0, x.max()).all()


def test_bounds_leave_nothing_outside():
    fit = tsd.AutoDensity(bounds=np.array([0, 1])).fit(stats.norm.cdf(1.5 * autoregression(200, 0.7, seed=4)))
    forecast = fit.forecast(3)
    assert (forecast.cdf(-1e-12) == 0).all()
    assert (forecast.sf(1) == 0).all()
    assert fit.simulate(3, 500, rng=0).stack().between(0, 1).all()


def test_the_first_negative_value_lifts_the_floor():
    fit = AUTO.fit(np.abs(noise(100)))
    assert fit.forecast().cdf(0).item() < 0.005 < fit.append([-1, -2]).forecast().cdf(0).item()


def test_frequent_zeros_get_their_probability():
    rng, wet = np.random.default_rng(5), np.zeros(1500, bool)
    for t in range(1, 1500):
        wet[t] = rng.random() < (0.7 if wet[t - 1] else 0.2)
    rain = wet * rng.gamma(1, 5, 1500)
    run = tsd.backtest(AUTO, rain, start=1000, refit=None)
    dry = run.forecasts.point_mass(0).to_numpy()
    assert_allclose([dry[wet[999:-1]].mean(), dry[~wet[999:-1]].mean()], [0.3, 0.8], atol=0.07)
    assert stats.kstest(run.pit(), "uniform").pvalue > 0.001
    assert tsd.forecast(rain[:1000], 15).point_mass(0).iloc[-1] == pytest.approx(0.6, abs=0.07)


def test_seasonal_zeros_get_neither_a_wild_mean_nor_a_lost_point_mass():
    sun = np.maximum(100 * np.sin(2 * np.pi * (np.arange(720) - 6) / 24), 0)
    output = sun * np.random.default_rng(0).uniform(0.5, 1, 30).repeat(24) * (1 + 0.05 * noise(720))
    night = tsd.forecast(pd.Series(output, pd.date_range("2020-01-06", periods=720, freq="h")), 3)
    assert (night.mean() < 1).all()
    assert (night.point_mass(0) > 0.95).all()


@pytest.mark.parametrize("demands", [{2: 4, 7: 2, 11: 6, 15: 3, 30: 5}, {0: 5}, {20: 5}])
def test_rare_demand_keeps_its_point_mass(demands):
    forecast = tsd.forecast(pd.Series(demands, dtype=float).reindex(range(36), fill_value=0), 2)
    assert forecast.point_mass(0).between(0.75, 0.999).all()


@pytest.mark.filterwarnings("ignore::tsdensity.OutOfScaleWarning")
def test_a_price_that_turns_negative_keeps_sane_moments():
    fit = AUTO.fit(tsd.datasets.load("wti").iloc[-1500:]).append([*np.linspace(46, 18, 40), -37])
    for later in (fit, fit.append(9)):
        assert (later.forecast(5).mean().abs() < 200).all()


@pytest.mark.parametrize(("n", "seed"), [(10, 0), (18, 7), (25, 1)])
def test_a_spike_at_the_end_of_a_short_series_is_not_taken_for_its_level(n, seed):
    x = np.append(100 + 10 * noise(n - 1, seed), 1000)
    forecast = tsd.forecast(x, 6)
    assert forecast.median().between(70, 500).all()
    assert forecast.median().iloc[-1] == pytest.approx(100, abs=30)


@pytest.mark.parametrize("n", [30, 36])
def test_a_december_peak_is_found_in_a_few_years(n):
    x = pd.Series(50 + 50 * (np.arange(n) % 12 == 11) + noise(n), pd.date_range("2020-01", periods=n, freq="MS"))
    median = tsd.forecast(x, 12).median()
    assert_allclose(median, np.where(median.index.month == 12, 100, 50), rtol=0.15)


def test_a_missing_exogenous_value_widens_the_forecast():
    z = noise(300, 1)
    x, z[-1] = np.append(0, 2 * z[:-1]) + 0.3 * noise(300), np.nan
    assert AUTO.fit(x, exog=z).forecast().std().item() == pytest.approx(np.hypot(2, 0.3), rel=0.2)


AWKWARD = {
    "ten values": noise(10),
    "ten with zeros": np.array([0, 0, 3, 0, 0, 0, 1, 0, 0, 2.0]),
    "a line": np.arange(10.0),
    "alternating": np.tile([1.0, 2], 30),
    "one spike": np.eye(50)[20],
    "binary": 1.0 * (noise(300) > 0.5),
    "frozen": np.append(noise(100), np.full(100, 0.5)),
    "lognormal": np.exp(2 * noise(300)),
}


@pytest.mark.parametrize("x", AWKWARD.values(), ids=list(AWKWARD))
def test_short_and_awkward_series_get_proper_forecasts(x):
    forecast = tsd.forecast(x, 8)
    assert np.isfinite(forecast.to_frame()).all(axis=None)
    assert (forecast.std() > 0).all()
    assert ((forecast.mean() - x[-1]).abs() < 1.5 * np.ptp(x)).all()


def test_intervals_from_ten_values_are_not_overconfident():
    samples = noise(11 * 150, seed=6).reshape(150, 11)
    pits = np.array([tsd.forecast(x[:10]).cdf(x[10]).item() for x in samples])
    assert np.mean(np.abs(pits - 0.5) < 0.45) == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 150))


@pytest.mark.parametrize("x", [[10, 12.5, 11], [1.0, 2, 3], [5.5, 5.5, 6], [3, 1.5, 4, 1]])
def test_three_values_get_a_forecast_as_wide_as_their_changes(x):
    forecast = tsd.forecast(x, 3)
    assert np.isfinite(forecast.to_frame()).all(axis=None)
    widths = forecast.interval(0.9).diff(axis=1)["upper"] / np.abs(np.diff(x)).mean()
    assert widths.between(1.5, 40).all()


def test_a_constant_series_is_forecast_as_that_constant_until_it_moves():
    with pytest.warns(tsd.ConstantSeriesWarning, match="every value is 7"):
        fit = AUTO.fit(np.full(30, 7.0))
    assert (fit.forecast(3).quantile([0.001, 0.999]) == 7).all(axis=None)
    assert fit.forecast(3, cumulative=True).mean().tolist() == [7, 14, 21]
    later = fit.append(20 + noise(30)).forecast()
    assert later.median().item() == pytest.approx(20, abs=2)
    assert later.std().item() > 0.5


def test_the_mean_of_returns_can_be_given():
    x = 0.3 + garch(1000, seed=8)[0]
    zero, constant = (tsd.AutoDensity(mean=mean).fit(x).forecast(20, cumulative=True) for mean in ("zero", "constant"))
    assert zero.mean().iloc[-1] == pytest.approx(0, abs=0.3)
    # The mean's standard error is 20/√1000.
    assert constant.mean().iloc[-1] == pytest.approx(6, abs=3 * 0.63)


def test_the_summary_says_what_was_chosen():
    text = " ".join(str(AUTO.fit(tsd.datasets.load("elnino").iloc[-240:]).summary()).split())
    assert "Seasons: 12 steps" in text
    assert "season of 12 steps" in text
    assert "Filtered (log). Mean: autoregression" in text or "Filtered. Mean: autoregression" in text


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: AUTO.fit([1, 2]), "too short"),
        (lambda: tsd.AutoDensity(seasons="weekly"), "seasons"),
        (lambda: tsd.AutoDensity(seasons=[2, 4, 8]), "one or two periods"),
        (lambda: tsd.AutoDensity(seasons=52).fit(noise(60)), "too short for a season of 52"),
        (lambda: tsd.AutoDensity(bounds=(0, None)).fit(noise(60)), "outside the bounds"),
        (lambda: tsd.FilteredDensity(log=True).fit(noise(60)), "a series of one sign"),
        (lambda: tsd.AutoDensity(mean="none"), "Unknown mean"),
        (lambda: tsd.AutoDensity(holidays="DE").fit(noise(60)), "holidays needs a series with dates"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(tsd.InputError, match=message):
        act()
