"""The sktime forecaster, against sktime's conformance suite and the models used directly."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdensity as tsd
from tests.every_model import MODELS
from tests.own_models import Echo, LastValue
from tests.support import autoregression

pytest.importorskip("sktime")
pytest.importorskip("skpro")

from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting.probabilistic import CRPS
from sktime.split import ExpandingWindowSplitter
from sktime.utils.estimator_checks import check_estimator

from tsdensity.adapters.sktime import DensityForecaster

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")

Y = pd.Series(np.exp(autoregression(72) / 2), pd.period_range("2001-01", periods=72, freq="M"), name="sales")
KERNEL = tsd.TransitionDensity()
LEVELS = [0.05, 0.5, 0.95]


def assert_forecasts(forecaster, fit):
    found, expected = forecaster.predict_quantiles([1], alpha=LEVELS), fit.forecast().quantile(LEVELS)
    assert found.index.equals(expected.index)
    assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore::tsdensity.ExtrapolationWarning")  # its regressors are random
def test_check_estimator():
    assert set(check_estimator(DensityForecaster, raise_exceptions=True, verbose=False).values()) == {"PASSED"}


@pytest.mark.parametrize("model", [None, *MODELS.values()], ids=["default", *MODELS])
def test_every_prediction_is_the_models_own(model):
    forecaster, fh = DensityForecaster(model).fit(Y), [1, 3]
    expected = (model or tsd.AutoDensity()).fit(Y).forecast(3).iloc[[0, 2]]
    assert forecaster.predict(fh).equals(expected.mean())
    assert_allclose(forecaster.predict_var(fh)["sales"], expected.var())
    assert_allclose(forecaster.predict_interval(fh, coverage=0.9), expected.interval(0.9))
    assert_allclose(forecaster.predict_proba(fh).cdf(0.7)["sales"], expected.cdf(0.7))


def test_update_keeps_or_renews_the_parameters():
    fit = KERNEL.fit(Y[:50])
    assert_forecasts(DensityForecaster(KERNEL).fit(Y[:50]).update(Y[50:], update_params=False), fit.append(Y[50:]))
    assert_forecasts(DensityForecaster(KERNEL).fit(Y[:50]).update(Y[50:]), KERNEL.fit(Y))


def test_update_may_revise_values_or_go_back():
    revised = Y.where(Y.index != Y.index[48], 2.0)
    assert_forecasts(DensityForecaster(KERNEL).fit(Y[:50]).update(revised[45:]), KERNEL.fit(revised))
    assert_forecasts(DensityForecaster(KERNEL).fit(Y).update(Y[30:40]), KERNEL.fit(Y[:40]))


def test_update_checks_the_bounds():
    forecaster = DensityForecaster(tsd.TransitionDensity(bounds=(0, None))).fit(Y[:50])
    with pytest.raises(tsd.InputError, match="outside the bounds"):
        forecaster.update(-Y[50:], update_params=False)


def test_missing_values_at_the_end_lengthen_the_horizon():
    model = tsd.GaussianAR(1)
    forecaster = DensityForecaster(model).fit(Y.where(Y.index < Y.index[-2]))
    assert forecaster.predict([1]).equals(model.fit(Y[:-2]).forecast(3).mean()[2:])


@pytest.mark.parametrize("freq", ["B", "W-WED", "ME", "h", "2D", "QS-FEB"])
def test_dates(freq):
    index = pd.date_range("2021-03-25", periods=75, freq=freq, tz="Europe/London")
    forecaster = DensityForecaster(tsd.GaussianAR(1)).fit(Y.set_axis(index[:72]))
    expected = tsd.GaussianAR(1).fit(Y).forecast(3).mean().set_axis(index[72:])
    assert forecaster.predict(ForecastingHorizon(index[73:], is_relative=False)).equals(expected[1:])


def test_exog_explains_the_value_of_its_own_date_also_after_an_update():
    exog = pd.DataFrame({"offer": np.r_[np.random.default_rng(0).choice([0.0, 1.0], 70), 1, 0]}, Y.index)
    y = Y + 20 * exog["offer"]
    forecaster = DensityForecaster(KERNEL).fit(y[:60], exog[:60]).update(y[60:70], exog[60:70], update_params=False)
    assert_allclose(forecaster.predict([1, 2], exog[70:]), [21, 1], atol=1.5)
    with pytest.raises(tsd.InputError, match="Pass its new rows"):
        forecaster.update(y[70:])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(0, 750, 10),
        pd.Index(np.arange(1650, 2025, 5)),
        pd.date_range(end="2024-04-02", periods=75, tz="Europe/London"),
        pd.DatetimeIndex(pd.date_range(end="2024-11-04 09:00", periods=75, tz="America/New_York"), freq=None),
    ],
    ids=["range", "integers", "into summer time", "into winter time"],
)
def test_a_step_ahead_is_one_of_the_indexs_own(index):
    forecaster = DensityForecaster(tsd.GaussianAR(1)).fit(Y.set_axis(index[:72]))
    expected = tsd.GaussianAR(1).fit(Y).forecast(3).mean().to_numpy()[[0, 2]]
    for found in (
        forecaster.predict([1, 3]),
        forecaster.predict_quantiles([1, 3], alpha=0.5),
        forecaster.predict_proba([1, 3]).mean(),
    ):
        assert list(found.index) == list(index[[72, 74]])
        assert_allclose(found.to_numpy().ravel(), expected)


@pytest.mark.parametrize(
    "index", [Y.index, pd.RangeIndex(72), pd.RangeIndex(0, 720, 10)], ids=["periods", "rows", "tens"]
)
def test_a_model_that_takes_known_exog_gets_x_as_that_with_its_categories(index):
    y, exog = Y.set_axis(index), pd.DataFrame({"price": np.arange(72.0), "offer": ["none", "tv"] * 36}, index)
    forecaster = DensityForecaster(Echo()).fit(y.iloc[:60], exog.iloc[:60])
    forecaster.update(y.iloc[60:70], exog.iloc[60:70], update_params=False)
    assert forecaster.fit_.history.known_levels == (None, ("none", "tv"))
    assert_allclose(forecaster.predict([1, 2], exog.iloc[70:]), [70, 72])


def test_an_update_reaches_a_fit_that_keeps_a_state():
    forecaster = DensityForecaster(LastValue()).fit(Y[:50])
    assert_allclose(forecaster.update(Y[50:60], update_params=False).predict([1]), Y.iloc[59])
    assert_allclose(forecaster.update(Y[30:40], update_params=False).predict([1]), Y.iloc[39])


def test_sktimes_evaluation_gives_the_exact_crps():
    folds = ExpandingWindowSplitter(fh=1, initial_window=66)
    table = evaluate(DensityForecaster(KERNEL), folds, Y, scoring=CRPS(), error_score="raise")
    expected = [KERNEL.fit(Y[:end]).forecast().crps(Y.iloc[end]).item() for end in range(66, 72)]
    assert_allclose(table["test_CRPS"], expected)


def test_a_model_must_be_one_of_ours():
    with pytest.raises(tsd.InputError, match="model must be a tsdensity model"):
        DensityForecaster(tsd.AutoDensity).fit(Y)
