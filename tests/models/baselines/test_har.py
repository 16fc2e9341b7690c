import numpy as np
import pytest
from arch.univariate import HARX
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression

Y = 0.5 * autoregression(600, [0.5, 0.2, 0.2])


@pytest.mark.parametrize("log", [False, True])
def test_it_is_archs_har_on_the_scale_that_fits(log):
    fit = tsd.HAR().fit(np.exp(Y) if log else Y)
    peer = HARX(Y, lags=[1, 5, 22], rescale=False).fit(disp="off")
    assert fit.log == log
    assert_allclose([fit.intercept, *fit.slopes], peer.params[:4], atol=1e-10)
    theirs = peer.forecast(horizon=30)
    expected = theirs.mean.iloc[-1] + 1.959963985 * np.sqrt(theirs.variance.iloc[-1] * 578 / 574)
    assert_allclose(fit.forecast(30).quantile(0.975), np.exp(expected) if log else expected, rtol=1e-7)


def test_the_mean_of_a_lognormal_sum_is_the_sum_of_the_means():
    fit = tsd.HAR(log=True).fit(np.exp(Y))
    assert_allclose(fit.forecast(4, cumulative=True).mean(), fit.forecast(4).mean().cumsum(), rtol=0.03)


def test_a_later_zero_enters_as_the_least_value():
    fit = tsd.HAR(log=True).fit(np.exp(Y))
    assert fit.append([0]).forecast().median().item() == fit.append([np.exp(Y).min()]).forecast().median().item()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tsd.HAR(22), "lengths of the means"),
        (lambda: tsd.HAR(log=True).fit(Y), "positive values"),
        (lambda: tsd.HAR().fit(Y[:25]), "too short"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(tsd.InputError, match=message):
        call()
