import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression, garch
from tsdensity.models.baselines.choice import BASELINES, suitable_baselines
from tsdensity.series.history import as_history

NOISE = autoregression(1000, 0)
DAYS = pd.date_range("2020", periods=1000)


@pytest.mark.parametrize(
    ("values", "horizon", "names"),
    [
        (garch(1000)[0], 1, "historical riskmetrics filtered_historical"),
        (NOISE.cumsum(), 1, "naive"),
        (np.arange(1000) + NOISE, 10, "naive"),
        (autoregression(1000, 0.8), 1, "historical naive"),
        (autoregression(1000, 0.8), 20, "historical"),
        (3 * (DAYS.day_of_week > 4) + NOISE, 1, "historical seasonal_naive"),
        (np.exp(0.4 * autoregression(1000, 0.85)), 1, "historical naive har"),
    ],
)
def test_baselines_suit_the_series(values, horizon, names):
    assert set(suitable_baselines(as_history(pd.Series(values, DAYS)), horizon, 500)) == {"gaussian_ar", *names.split()}


@pytest.mark.parametrize("name", ["filtered_historical", "har", "seasonal_naive"])
def test_a_baseline_is_saved_and_pooled(name, tmp_path):
    x = pd.Series(np.exp(0.4 * autoregression(300, 0.5)), DAYS[:300])
    fit = BASELINES[name].fit(x)
    fit.save(tmp_path / "fit.tsd")
    assert tsd.load(tmp_path / "fit.tsd").forecast(3).to_frame().equals(fit.forecast(3).to_frame())
    pool = tsd.Pool([BASELINES[name], tsd.GaussianAR()], weights=[1, 1]).fit(x)
    means = (fit.forecast(3).mean() + tsd.GaussianAR().fit(x).forecast(3).mean()) / 2
    assert_allclose(pool.forecast(3).mean(), means, rtol=0.06)
    assert tsd.Pool([BASELINES[name], tsd.GaussianAR()]).fit(x).weights.sum() == pytest.approx(1)
