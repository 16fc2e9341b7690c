import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.datasets import sunspots

import tsdensity as tsd
from tests.support import autoregression

SUNSPOTS = sunspots.load_pandas().data["SUNACTIVITY"]
X = autoregression(200)


def test_sunspots():
    fit = tsd.TransitionDensity(bandwidth="plugin").fit(SUNSPOTS)
    assert_allclose([fit.sigma, fit.rho, fit.nobs, fit.bandwidth.a], [40.452595, 0.820201, 308, 9.151643], atol=5e-7)
    assert_allclose(fit.forecast().quantile([0.05, 0.5, 0.95]), [[-7.526700, 12.664848, 45.473176]], atol=5e-7)
    for figure in ("308", "40.452595", "0.820201", "9.151643", "(3.12)"):
        assert figure in str(fit.summary())


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("options", [{}, {"lags": 2}, {"shear": "auto"}, {"kernel": "epanechnikov"}])
def test_bounds_leave_no_mass_outside(options, cumulative):
    fit = tsd.TransitionDensity(bounds=(0, None), **options).fit(SUNSPOTS)
    forecast = fit.forecast(3, cumulative)
    assert (forecast.cdf(0) == 0).all()
    assert (forecast.quantile(1e-4) > 0).all()
    assert fit.simulate(3, rng=0).min(axis=None) >= 0


def test_forecast_spread_of_a_long_autoregression():
    fit = tsd.TransitionDensity().fit(autoregression(50_000, 0.8))
    assert_allclose(fit.forecast(10).std(), np.sqrt(np.cumsum(0.64 ** np.arange(10))), rtol=0.06)
    responses = np.cumsum(0.8 ** np.arange(10))
    assert_allclose(fit.forecast(10, cumulative=True).std(), np.sqrt(np.cumsum(responses**2)), rtol=0.06)


def test_two_steps_are_the_chapman_kolmogorov_integral():
    """Of the chain, whose transitions are moved along the line and shrunk to make room for the kernel's noise."""
    fit = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.5, 2.5), shear="auto").fit(X)
    z, y = np.linspace(-6, 6, 600), np.linspace(-3, 3, 20)
    line = np.polyfit(X[:-1], X[1:], 1)
    residuals = X[1:] - np.polyval(line, X[:-1])
    shrinkage, weights = residuals.std() / np.hypot(residuals.std(), 0.5), stats.norm.pdf(z[:, None], X[:-1], 2.5)
    kernels = stats.norm.pdf(y[:, None, None], np.polyval(line, z)[:, None] + shrinkage * residuals, shrinkage * 0.5)
    transition = (kernels * weights).sum(axis=2) / weights.sum(axis=1)
    expected = np.trapezoid(fit.forecast().pdf(z).to_numpy() * transition, z)
    assert_allclose(fit.forecast(2).pdf(y).iloc[1], expected, atol=2e-3 * expected.max())


def test_simulated_forecasts_match_quadrature_if_the_second_lag_is_idle():
    one, two = (
        tsd.TransitionDensity(lags, bandwidth=tsd.Bandwidth(0.4, [0.4, 1e6][:lags]), shear=[0.5, 0][:lags])
        for lags in (1, 2)
    )
    y = np.linspace(-3, 3, 13)
    assert_allclose(two.fit(X).forecast(3).cdf(y), one.fit(X[1:]).forecast(3).cdf(y), atol=4 * 0.5 / np.sqrt(20_000))


def test_append_adds_transitions_and_keeps_the_bandwidth():
    first = tsd.TransitionDensity().fit(X[:150])
    longer, direct = first.append(X[150:]), tsd.TransitionDensity(bandwidth=first.bandwidth).fit(X)
    assert (first.nobs, longer.nobs, longer.bandwidth) == (149, 199, first.bandwidth)
    assert longer.forecast().median().item() == pytest.approx(direct.forecast().median().item())


def test_no_transition_crosses_a_gap():
    x = pd.Series(X[:100], pd.date_range("2000-01-01", periods=100, freq="MS"))
    fit = tsd.TransitionDensity().fit(x.drop(x.index[40]))
    assert fit.nobs == 97
    assert fit.forecast(2).index.strftime("%Y-%m-%d").tolist() == ["2008-05-01", "2008-06-01"]


def test_exogenous_columns_condition_the_next_value():
    rng = np.random.default_rng(0)
    signal = pd.DataFrame({"signal": 100 * rng.choice([-1.0, 1.0], 600)})
    signal.iloc[-1] = 100
    x = signal["signal"].shift(fill_value=0) / 20 + rng.standard_normal(600)
    fit = tsd.TransitionDensity().fit(x, exog=signal)
    error = 4 * stats.sem(rng.standard_normal(50))
    assert_allclose(fit.forecast(3, exog=[-100, 100]).mean(), [5, -5, 5], atol=error)
    dated = pd.DataFrame({"signal": [100, -100]}, index=[601, 600])
    assert_allclose(fit.forecast(3, exog=dated).mean(), [5, -5, 5], atol=error)
    # With no future signal, the second value is about ±5.
    unknown = fit.forecast(2).iloc[-1]
    assert_allclose([unknown.mean().item(), unknown.std().item()], [0, 5], atol=1.5)
    with pytest.raises(tsd.InputError, match="missing"):
        fit.forecast(3, exog=[100])


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([], "empty"),
        ([3.0] * 50, "constant"),
        ([1.0], "too short"),
        ([1.0, 2.0, 4.0], "too short"),
        (["a", "b", "c"] * 9, "number"),
        ([*X, np.inf], "infinite"),
    ],
)
def test_bad_series_name_their_fault(x, cause):
    with pytest.raises(tsd.InputError, match=cause):
        tsd.TransitionDensity().fit(x)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "normal"}, "gaussian, epanechnikov"),
        ({"bandwidth": "cv"}, "plugin, plugin_roussas"),
        ({"bandwidth": 0.3}, "tsd.Bandwidth"),
        ({"method": "loess"}, "nw, ll, wnw"),
        ({"lags": 0}, "at least 1"),
        ({"lags": [1, 1]}, "repeats"),
        ({"lags": 5000}, "limit"),
        ({"bounds": (1, 0)}, "lower bound"),
        ({"bounds": (0, None)}, "outside the bounds"),
        ({"lags": 2, "bandwidth": "plugin_roussas"}, "one conditioning variable"),
        ({"method": "ll", "bandwidth": "plugin_roussas"}, "c = b"),
        ({"bandwidth": tsd.Bandwidth(1, [1, 2])}, "has 2 values"),
    ],
)
def test_bad_options_name_their_remedy(options, cause):
    with pytest.raises(tsd.InputError, match=cause):
        tsd.TransitionDensity(**options).fit(X)
