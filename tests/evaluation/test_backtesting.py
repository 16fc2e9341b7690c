import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise
from tests.support import autoregression
from tsdensity._util.errors import FailedFitWarning

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
X = pd.Series(autoregression(400), pd.date_range("2020-01-01", periods=400), name="x")
KERNEL, LEVELS = tsd.TransitionDensity(), [0.01, 0.5, 0.9]


def assert_rows_equal(record, forecasts):
    """The backtest has the last row of each forecast."""
    rows = tsd.Predictive.concat([forecast.iloc[-1] for forecast in forecasts])
    assert record.forecasts.index.equals(rows.index)
    assert_allclose(record.forecasts.to_frame(LEVELS), rows.to_frame(LEVELS), rtol=1e-9, atol=1e-11)
    assert_allclose(record.pit(), rows.cdf(record.observed), rtol=1e-9)
    assert_allclose(record.loss("log_score"), -rows.logpdf(record.observed), rtol=1e-9)
    assert_allclose(record.loss("crps"), rows.crps(record.observed), rtol=1e-9)


@pytest.mark.parametrize("model", [KERNEL, tsd.GaussianAR(), tsd.RiskMetrics(), tsd.HistoricalSimulation(50)], ids=repr)
@pytest.mark.parametrize(
    ("horizon", "cumulative", "window"), [(1, False, None), (1, False, 90), (3, False, None), (3, True, 90)]
)
def test_refitting_at_each_step_is_a_plain_loop(model, horizon, cumulative, window):
    record = tsd.backtest(model, X, start=394, refit=1, horizon=horizon, window=window, cumulative=cumulative)
    ends = range(394, 401 - horizon)
    fits = [model.fit(X.iloc[end - (window or end) : end]) for end in ends]
    assert_rows_equal(record, [fit.forecast(horizon, cumulative) for fit in fits])
    assert record.origins.tolist() == [X.index[end - 1] for end in ends]
    ahead = [X.iloc[end : end + horizon] for end in ends]
    assert_allclose(record.observed, [part.sum() if cumulative else part.iloc[-1] for part in ahead])


@pytest.mark.parametrize("refit", [4, None])
def test_between_refits_the_history_grows(refit):
    fitted = [390 + (end - 390) // 4 * 4 if refit else 390 for end in range(390, 400)]
    fits = [KERNEL.fit(X.iloc[:stop]).append(X.iloc[stop:end]) for end, stop in enumerate(fitted, 390)]
    assert_rows_equal(tsd.backtest(KERNEL, X, start=390, refit=refit), [fit.forecast() for fit in fits])


def test_exogenous_columns_follow_their_rows():
    exog = pd.DataFrame({"other": noise(400, 1)}, X.index)
    fits = [KERNEL.fit(X.iloc[:end], exog.iloc[:end]) for end in range(397, 400)]
    assert_rows_equal(tsd.backtest(KERNEL, X, start=397, refit=1, exog=exog), [fit.forecast() for fit in fits])
    two_ahead = tsd.backtest(KERNEL, X, start=397, refit=1, horizon=2, exog=exog)
    assert_allclose(two_ahead.forecasts.median(), [fit.forecast(2).median().iloc[-1] for fit in fits[:2]], atol=0.1)


def test_a_model_with_only_the_public_methods_gives_the_same():
    class Wrapped:
        fit = staticmethod(KERNEL.fit)

    own, wrapped = (tsd.backtest(model, X, start=380, refit=7, window=200) for model in (KERNEL, Wrapped()))
    pd.testing.assert_frame_equal(own.to_frame(), wrapped.to_frame())


@pytest.mark.parametrize("start", ["2020-12-01", pd.Timestamp("2020-12-01"), pd.Period("2020-12"), np.int64(335)])
@pytest.mark.parametrize("x", [X, X.tz_localize("Asia/Tokyo"), X.to_period()], ids=["dates", "zoned", "periods"])
def test_start_may_be_a_date(x, start):
    assert tsd.backtest(tsd.RiskMetrics(), x, start).observed.index.equals(x.index[335:])


def test_no_forecast_starts_or_ends_in_a_gap():
    x = noise(12)
    x[7] = np.nan
    assert tsd.backtest(Fixed(), x, start=5, horizon=2).origins.to_dict() == {6: 4, 8: 6, 10: 8, 11: 9}
    summed = tsd.backtest(Fixed(), x, start=5, horizon=2, cumulative=True)
    assert summed.origins.to_dict() == {6: 4, 10: 8, 11: 9}
    assert summed.summary().facts["Left out"].startswith("3,")


@pytest.mark.parametrize("horizon", [1, 2])
def test_a_window_that_cannot_be_fitted_costs_only_its_own_forecasts(horizon):
    x, model = X[:100].where(X.index[:100] >= X.index[35], 0), tsd.GaussianAR(1)
    with pytest.warns(FailedFitWarning, match="Left out 20 forecast.*2 of 8 fits.*to 2020-01-20 failed.*constant"):
        record = tsd.backtest(model, x, start=20, refit=10, horizon=horizon)
    pd.testing.assert_frame_equal(record.to_frame(), tsd.backtest(model, x, 40, 10, horizon).to_frame())
    assert list(record.errors) == [X.index[19], X.index[29]]
    assert record.summary().facts["Left out"] == "20, for 2 fit(s) that failed"


def test_a_singular_window_is_left_out_but_a_fault_in_the_model_is_raised():
    class Failing:
        def __init__(self, error):
            self.error = error

        def fit(self, x):
            if len(x) == 390:
                raise self.error
            return KERNEL.fit(x)

    with pytest.warns(FailedFitWarning, match="LinAlgError: Singular"):
        assert len(tsd.backtest(Failing(np.linalg.LinAlgError("Singular")), X, start=385, refit=5)) == 10
    with pytest.raises(AttributeError):
        tsd.backtest(Failing(AttributeError()), X, start=385, refit=5)


def test_workers_change_nothing():
    serial, parallel = (tsd.backtest(KERNEL, X, start=300, refit=30, n_jobs=jobs) for jobs in (None, 2))
    pd.testing.assert_frame_equal(serial.losses(), parallel.losses(), rtol=1e-12)


def test_a_record_survives_pickling_and_holds_no_table_of_forecasts_by_observations():
    record = tsd.backtest(tsd.TransitionDensity(kernel="biweight"), autoregression(3000), start=2000)
    pit, stored = record.pit(), pickle.dumps(record)
    assert len(stored) < 8 * 1000 * 2000 / 20
    assert_allclose(pickle.loads(stored).forecasts.cdf(record.observed), pit)


def test_warnings_are_given_once_with_a_count():
    x = X.copy()
    x.iloc[[310, 350, 390]] = 50, -80, 200
    with pytest.warns(tsd.SparseStateWarning, match="2 more like this") as caught:
        tsd.backtest(KERNEL, x, start=300, refit=40).scores()
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": tsd.TransitionDensity}, "not the class"),
        ({"model": X}, "must be a model"),
        ({"start": 400}, "Nothing is left"),
        ({"start": 0.5}, "whole number"),
        ({"start": "soon"}, "a date such as"),
        ({"start": "1990"}, "later start"),
        ({"start": "2020", "x": X.to_numpy()}, "has no dates"),
        ({"start": 3, "refit": None}, "from 2020-01-01 to 2020-01-03 failed"),
        ({"refit": 0}, "refit"),
        ({"window": 1}, "window"),
        ({"horizon": 10**9}, "limit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.backtest(**{"model": KERNEL, "x": X} | arguments)
