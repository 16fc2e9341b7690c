"""Exogenous rows dated at the value they explain, and forecasts picked by label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tsdensity.adapters.timeline import forecast_at, history_with_leads

DAYS = pd.date_range("2020-01-01", periods=203)
NOISE = np.random.default_rng(0).standard_normal(203)
X = pd.DataFrame({"offer": np.r_[np.random.default_rng(1).choice([0, 1], 200), 1, 0, 1]}, DAYS)
Y = (10 * X["offer"] + NOISE)[:200]


@pytest.mark.parametrize("model", [tsd.TransitionDensity(), tsd.AutoDensity()])
def test_a_row_explains_the_value_of_its_own_date(model):
    fit = model.fit(history_with_leads(Y, X, None))
    assert_allclose(forecast_at(fit, DAYS[200:], X).mean(), [10, 0, 10], atol=1)
    assert_allclose(forecast_at(fit, DAYS[200:], 1 - X).mean(), [0, 10, 0], atol=1)


@pytest.mark.parametrize("exog", [None, X[:201], X[201:]])
def test_every_step_up_to_the_last_needs_its_row(exog):
    fit = tsd.TransitionDensity().fit(history_with_leads(Y, X, None))
    with pytest.raises(tsd.InputError, match="every step from 2020-07-19 to 2020-07-21"):
        forecast_at(fit, DAYS[202:], exog)


def test_labels_pick_their_own_steps():
    fit = tsd.GaussianAR(1).fit(pd.Series(NOISE[:50].cumsum(), range(0, 500, 10)))
    assert forecast_at(fit, pd.Index([510, 560]), None).var().equals(fit.forecast(7).var().iloc[[1, 6]])
    with pytest.raises(tsd.InputError, match="505 is not among"):
        forecast_at(fit, pd.Index([505]), None)


def test_irregular_times_have_no_future_labels():
    with pytest.raises(tsd.InputError, match="no regular step"):
        forecast_at(tsd.RiskMetrics().fit(Y, freq="irregular"), DAYS[200:], None)
