import numpy as np
from arch import arch_model
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import garch

X = 0.1 + 2 * garch(1500, seed=1)[0]


def test_the_filter_is_archs_gjr_and_the_errors_are_its_residuals():
    fit, peer = tsd.FilteredHistoricalSimulation().fit(X), arch_model(X - X.mean(), mean="Zero", o=1).fit(disp="off")
    # The two start their recursions differently.
    assert_allclose([fit.omega, fit.alpha, fit.gamma, fit.beta], peer.params, atol=0.01)
    levels, volatility = [0.025, 0.5, 0.9], peer.forecast().variance.iloc[-1].item() ** 0.5
    expected = X.mean() + volatility * np.quantile(peer.std_resid, levels)
    assert_allclose(fit.forecast().quantile(levels).iloc[0], expected, atol=0.04 * volatility)


def test_a_record_outcome_does_not_decide_the_log_score():
    fit = tsd.FilteredHistoricalSimulation().fit(X)
    forecast = fit.forecast()
    assert forecast.logpdf(1.5 * fit.residuals.min() * forecast.std()).item() > -20


def test_a_fall_raises_the_variance_by_the_recursion():
    fit = tsd.FilteredHistoricalSimulation(window=500).fit(X)
    before, after = (each.forecast().var().item() / fit.residuals.var() for each in (fit, fit.append([fit.mean - 9])))
    assert len(fit.residuals) == 500
    assert_allclose(after, fit.omega + (fit.alpha + fit.gamma) * 81 + fit.beta * before)
