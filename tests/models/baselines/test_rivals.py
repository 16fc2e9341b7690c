"""Quantile regression, regressors in the linear models, and the short-rate models."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize

import tsdensity as tsd

TABLE = pd.DataFrame(tsd.processes.VAR([[0.4, 0.6], [0, 0.8]], mean=[20, -5]).simulate(1500, rng=0), columns=["x", "w"])
X, W = TABLE["x"], TABLE[["w"]]
DESIGN = sm.add_constant(TABLE.to_numpy())


def test_quantile_regression_is_statsmodels():
    expected = sm.QuantReg(X[1:].to_numpy(), DESIGN[:-1]).fit(0.05).params
    fit = tsd.QuantileRegression().fit(X, W)
    assert_allclose(fit.coefficients.loc[0.05], expected, rtol=2e-3)
    assert fit.forecast().quantile(0.05).item() == pytest.approx(DESIGN[-1] @ expected, abs=1e-3)


@pytest.mark.parametrize("model", [tsd.GaussianAR(1), tsd.HAR(lags=[1], log=False)])
def test_regressors_enter_by_least_squares(model):
    peer, fit = sm.OLS(X[1:].to_numpy(), DESIGN[:-1]).fit(), model.fit(X, W)
    assert_allclose([fit.intercept, *fit.slopes, *fit.exog_slopes, fit.scale**2], [*peer.params, peer.scale])
    first = DESIGN[-1] @ peer.params
    assert_allclose(fit.forecast(2, exog=[3.0]).mean(), [first, peer.params @ [1, first, 3]])


@pytest.mark.parametrize("model", [tsd.GaussianAR(1), tsd.HAR(lags=[1], log=True), tsd.QuantileRegression()])
def test_an_unknown_future_of_the_regressor_widens_the_forecast(model):
    assert model.fit(X, W).forecast(25).std().iloc[-1] == pytest.approx(X.std(), rel=0.12)
    with_regressor, alone = (tsd.backtest(model, X, exog=exog, start=1200).loss("crps").mean() for exog in (W, None))
    assert with_regressor < 0.9 * alone


def test_vasicek_is_the_autoregression():
    peer, fit = sm.OLS(X[1:].to_numpy(), DESIGN[:-1, :2]).fit(), tsd.Vasicek(step=0.25).fit(X)
    constant, slope = peer.params
    assert_allclose([fit.speed, fit.mean], [-4 * np.log(slope), constant / (1 - slope)])
    assert fit.forecast().std().item() == pytest.approx(peer.resid.std())


@pytest.mark.parametrize("step", [1, 1 / 252])
def test_cir_maximises_the_likelihood(step):
    x = tsd.processes.CoxIngersollRoss(0.8, 5, 0.6, step).simulate(1500, rng=0)

    def loss(logs):
        return -np.log(tsd.processes.CoxIngersollRoss(*np.exp(logs), step).transition_pdf(x[1:], x[:-1])).sum()

    fit = tsd.CIR(step).fit(x)
    best = optimize.minimize(loss, np.log([0.8, 5, 0.6]), method="Nelder-Mead")
    assert loss(np.log([fit.speed, fit.mean, fit.volatility])) < best.fun + 0.01
    assert fit.forecast(3).mean().iloc[-1] == pytest.approx(
        fit.mean + (x[-1] - fit.mean) * np.exp(-3 * step * fit.speed)
    )


def test_the_specification_test_tells_the_two_apart():
    x = tsd.processes.CoxIngersollRoss(0.5, 1, 0.6, 0.25).simulate(800, rng=0)
    right, wrong = (tsd.specification_test(x, model, draws=39).pvalue for model in (tsd.CIR(), tsd.Vasicek()))
    assert wrong < 0.05 < right


def test_cir_refuses_a_rate_of_zero():
    with pytest.raises(tsd.InputError, match="positive"):
        tsd.CIR().fit([1.0, 0.0, 1.0, 2.0, 3.0, 1.0])
