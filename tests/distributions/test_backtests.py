"""Every kind of forecast can be scored, tested and reported."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.distributions.cases import CASES, from_scipy
from tsdensity.report.forecast import _outlook

FORECASTS = {name: CASES[name][0] for name in ("constant", "inflated", "inflated counts", "scipy poisson")}
FORECASTS["cauchy"] = from_scipy(stats.cauchy())


@dataclass(frozen=True)
class Always:
    name: str

    def fit(self, x):
        return self

    def append(self, new):
        return self

    def forecast(self, horizon):
        return FORECASTS[self.name]


@pytest.mark.parametrize("name", FORECASTS)
def test_the_true_model_is_calibrated(name):
    forecast = FORECASTS[name]
    x = forecast.sample(70, rng=0).to_numpy()[0]
    record = tsd.backtest(Always(name), x, start=10)
    assert stats.kstest(record.pit(), "uniform").pvalue > 0.001
    assert_allclose(record.loss("crps"), forecast.crps(x[10:]).iloc[0])
    assert np.isfinite(record.loss("log_score")).all()
    assert "expected_shortfall" in str(record.summary(levels=0.2))
    assert "median" in _outlook(forecast)


def test_a_backtests_forecasts_take_arithmetic_and_have_its_upper_shortfall():
    record = tsd.backtest(tsd.TransitionDensity(), np.random.default_rng(0).standard_t(5, 160), start=140)
    upper = record.forecasts.expected_shortfall(0.975)
    assert_allclose(upper, record._measures.tail_mean(0.975))
    assert_allclose((record.observed - record.forecasts).expected_shortfall(0.025), record.observed - upper)
