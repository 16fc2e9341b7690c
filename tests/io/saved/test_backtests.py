import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise

X = pd.Series(noise(140), pd.date_range("2020", periods=140, tz="Asia/Tokyo"), name="x")
COUNTS = (3 * X.abs()).round()
LEVELS = [0.003, 0.4, 0.97]


def given(forecasts, observed=X):
    return tsd.Backtest.from_forecasts(forecasts, observed)


def law(frozen):
    return tsd.Predictive.from_scipy(frozen, X.index)


WHOLE = {
    "kernel": lambda: tsd.backtest(tsd.TransitionDensity(bounds=(0, None)), X.abs(), 100, 30),
    "counts": lambda: tsd.backtest(tsd.FilteredDensity(), COUNTS, 120),
    "own": lambda: tsd.backtest(Fixed(zero=0.2), X, 100),
    "horizons": lambda: tsd.backtest(tsd.FilteredHistoricalSimulation(), X, 120, horizon=2, all_horizons=True),
    "pool": lambda: tsd.backtest(tsd.Pool([tsd.GaussianAR(), tsd.RiskMetrics()], [1, 1]), X, 120),
    "slice": lambda: tsd.backtest(tsd.HistoricalSimulation(), X, 50, step=2).loc["2020-04"],
    "scipy": lambda: given(1 - 2 * law(stats.gumbel_r())),
    "scipy counts": lambda: given(law(stats.poisson(2)) / 2, COUNTS / 2),
    "quantiles": lambda: given(tsd.Predictive.from_quantiles(law(stats.norm()).quantile(LEVELS))),
}


def reloaded(record, folder):
    record.save(folder / "backtest.tsd")
    return tsd.load(folder / "backtest.tsd")


@pytest.mark.parametrize("name", WHOLE)
def test_a_backtest_comes_back_whole(name, tmp_path):
    record = WHOLE[name]()
    loaded = reloaded(record, tmp_path)
    assert loaded.summary([0.05]).as_text() == record.summary([0.05]).as_text()
    assert loaded.scores_by_horizon().equals(record.scores_by_horizon())
    assert loaded.model == (None if name == "own" else record.model)
    pd.testing.assert_frame_equal(loaded.to_frame(LEVELS), record.to_frame(LEVELS), check_freq=False, rtol=1e-8)


def test_forecasts_that_hold_code_are_kept_as_quantiles_with_exact_scores(tmp_path):
    record = given(law(stats.t(8, scale=0.3)).transform(lambda x: np.sinh(x), np.arcsinh))
    loaded = reloaded(record, tmp_path)
    assert loaded.losses().equals(record.losses())
    assert_allclose(loaded.forecasts.quantile(LEVELS), record.forecasts.quantile(LEVELS), rtol=1e-3)


def test_the_fits_that_failed_are_kept(tmp_path):
    with pytest.warns(tsd.FailedFitWarning):
        record = tsd.backtest(tsd.GaussianAR(1), X.where(X.index > X.index[25], 0), 20, 40)
    assert reloaded(record, tmp_path).errors == record.errors != {}
