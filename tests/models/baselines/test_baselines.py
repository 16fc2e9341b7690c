import numpy as np
import pytest
from arch.univariate import EWMAVariance, ZeroMean
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

import tsdensity as tsd
from tests.support import autoregression, garch

X = 3 + autoregression(600, [0.5, 0.3])


def test_the_autoregression_is_statsmodels():
    fit, peer = tsd.GaussianAR().fit(X), AutoReg(X, ar_select_order(X, 12, ic="aic").ar_lags).fit()
    assert_allclose([fit.intercept, *fit.slopes], peer.params)
    forecast, prediction = fit.forecast(6), peer.get_prediction(600, 605)
    assert_allclose(forecast.mean(), prediction.predicted_mean)
    assert_allclose(forecast.var(), prediction.var_pred_mean * peer.nobs / (peer.nobs - len(peer.params)))


def test_sums_of_an_autoregression_allow_for_its_memory():
    fit = tsd.GaussianAR(1).fit(X)
    sums = fit.forecast(2, cumulative=True)
    assert_allclose(sums.mean(), fit.forecast(2).mean().cumsum())
    assert sums.var().iloc[1] == pytest.approx(fit.scale**2 * (1 + (1 + fit.slopes[0]) ** 2))


def test_an_autoregression_without_lags_is_the_sample_normal():
    assert_allclose(tsd.GaussianAR(0).fit(X).forecast(2).to_frame()[["mean", "std"]], [[X.mean(), X.std(ddof=1)]] * 2)


def test_riskmetrics_is_archs_ewma():
    x = garch(600)[0]
    peer = ZeroMean(x, volatility=EWMAVariance(0.94)).fit(disp="off").forecast(horizon=3).variance.iloc[-1]
    assert_allclose(tsd.RiskMetrics(mean=0).fit(x).forecast(3).var(), peer)


def test_historical_simulation_smooths_the_latest_values():
    fit = tsd.HistoricalSimulation(100).fit(X[:500]).append(X[500:])
    assert fit.bandwidth == pytest.approx(X[400:500].std() * 100 ** (-1 / 3), rel=0.05)
    assert_allclose(fit.forecast(3).cdf(2), stats.norm.cdf(2, X[-100:], fit.bandwidth).mean())
    assert tsd.HistoricalSimulation(None).fit(X).forecast().mean().item() == pytest.approx(X.mean())


@pytest.mark.parametrize("model", [tsd.GaussianAR(), tsd.RiskMetrics(mean=0), tsd.HistoricalSimulation()], ids=repr)
@pytest.mark.parametrize("x", [np.arange(50), [1, 2, *[0] * 20_000]], ids=["line", "stuck"])
def test_series_without_noise_still_get_a_density(model, x):
    table = model.fit(x).forecast(2).to_frame()
    assert np.isfinite(table).all(axis=None)
    assert (table["std"] > 0).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tsd.GaussianAR(-1), "lags"),
        (lambda: tsd.GaussianAR(5).fit(X[:9]), "too short"),
        (lambda: tsd.GaussianAR(1).fit(1.5 ** np.arange(30)).forecast(5000), "explosive"),
        (lambda: tsd.RiskMetrics(94), r"0\.94"),
        (lambda: tsd.RiskMetrics(mean=np.inf), "finite"),
        (lambda: tsd.HistoricalSimulation(1), "window"),
        (lambda: tsd.RiskMetrics().fit(X, exog=X), "Leave out exog"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises(tsd.InputError, match=message):
        call()
