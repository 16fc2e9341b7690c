"""Scores over all steps, and those that are scaled or made for variances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression

X = pd.Series(30 + autoregression(90, 0.8), pd.date_range("2015", periods=90, freq="MS"))
MODEL = tsd.GaussianAR(1)


@pytest.fixture(scope="module")
def record():
    return tsd.backtest(MODEL, X, start=60, refit=None, horizon=3, step=4)


def test_each_origin_is_scored_on_all_its_steps(record):
    fit, expected = MODEL.fit(X[:60]), []
    for origin in record.positions:
        forecast = (fit.append(X[60 : origin + 1]) if origin >= 60 else fit).forecast(3)
        expected.append(np.abs(forecast.median() - X[origin + 1 : origin + 4]).mean())
    assert_allclose(2 * record.over_all_steps().loss("pinball", 0.5), expected)


def test_a_blunder_at_an_early_step_decides_a_comparison(record):
    class WrongAtFirst:
        def fit(self, x):
            return self

        append = fit

        def forecast(self, horizon):
            return tsd.Predictive.from_scipy(stats.norm(np.where(np.arange(horizon), 30, 1e8), 2))

    wrong = tsd.backtest(WrongAtFirst(), X, start=60, horizon=3, step=4)
    assert wrong.scores()["crps"] < 5 < 1e7 < wrong.over_all_steps().scores()["crps"]
    assert tsd.compare({"wrong": wrong.over_all_steps(), "ar": record.over_all_steps()}).index[0] == "ar"


def test_it_is_saved_as_such(record, tmp_path):
    record.over_all_steps().save(tmp_path / "record.tsd")
    assert_allclose(tsd.load(tmp_path / "record.tsd").scores(), record.over_all_steps().scores())


def test_the_scores_are_their_definitions(record):
    y, forecasts, losses = record.observed, record.forecasts, record.losses([0.1, 0.9])
    scale = X.diff(12).abs().expanding().mean().to_numpy()[record.positions]
    errors, ratio = y.to_numpy()[:, None] - forecasts.quantile([0.1, 0.9]).to_numpy(), y / forecasts.mean()
    pinball = np.maximum([0.1, 0.9] * errors, [-0.9, -0.1] * errors).mean(axis=1)
    weighted = (y - forecasts.median()).abs() / 2
    for alpha in (0.02, 0.05, *np.arange(1, 10) / 10):
        lower, upper = forecasts.interval(1 - alpha).to_numpy().T
        weighted += alpha / 2 * (upper - lower) + np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    expected = {
        "pinball": pinball,
        "scaled_pinball": pinball / scale,
        "mase": (y - forecasts.median()).abs() / scale,
        "bias": forecasts.mean() - y,
        "qlike": ratio - np.log(ratio) - 1,
        "weighted_interval_score": weighted / 11.5,
    }
    assert_allclose(losses[list(expected)], pd.DataFrame(expected), rtol=1e-6)


def test_the_fans_show_every_step(record):
    from matplotlib.figure import Figure

    ax = record.plot_fans(Figure().subplots(), coverage=0.9, fans=2)
    heights = np.concatenate([each.get_paths()[0].vertices[:, 1] for each in ax.collections])
    for end in record.forecasts.interval(0.9).to_numpy()[-2:].ravel():
        assert np.abs(heights - end).min() < 1e-6


def test_a_missing_last_outcome_hides_no_other_step():
    x = X.copy()
    x.iloc[64], x.iloc[66] = 1e4, np.nan
    record = tsd.backtest(MODEL, x, start=60, refit=None, horizon=3, step=4).over_all_steps()
    assert record.loss("crps").max() > 1e3
