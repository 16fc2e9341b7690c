"""A backtest shows each forecast `exog` up to its origin and `known_exog` up to its target, and uses no more."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.own_models import DuckEcho, Echo, SteppedEchoFit
from tests.support import autoregression

pytestmark = pytest.mark.parametrize(
    "model", [Echo(), Echo(SteppedEchoFit), DuckEcho()], ids=["replayed", "stepped", "duck"]
)
DAYS = pd.bdate_range("2024-10-21", periods=56).drop(pd.to_datetime(["2024-12-25", "2025-01-01"]))
X = pd.Series(autoregression(54), DAYS)
ROWS = pd.Series(np.arange(54.0), DAYS)


@pytest.mark.parametrize(("horizon", "window"), [(1, None), (4, None), (3, 20)])
def test_a_forecast_has_the_exog_of_its_origin_and_the_known_exog_of_its_target(model, horizon, window):
    record = tsd.backtest(model, X, 40, 6, horizon, window, exog=1000 * ROWS, known_exog=ROWS)
    origins = np.arange(39, 54 - horizon)
    assert_allclose(record.forecasts.mean(), 1000 * origins + origins + horizon)


def test_later_regressors_change_no_forecast(model):
    offers = pd.Series(np.random.default_rng(0).choice(["none", "tv", "web"], 54), DAYS)

    def means(exog, known):
        return tsd.backtest(model, X, start=40, refit=6, horizon=3, exog=exog, known_exog=known).forecasts.mean()

    # The new category sorts first, so codes in alphabetical order would all move.
    changed = means(ROWS.mask(ROWS > 43, 1e9), offers.mask(ROWS > 46, "app"))
    assert_allclose(changed[: DAYS[46]], means(ROWS, offers)[: DAYS[46]])
    assert changed.iloc[-1] > 1e9


def test_a_forecast_that_lacks_a_known_value_is_left_out(model):
    record = tsd.backtest(model, X, start=40, horizon=2, known_exog=ROWS.drop(DAYS[45]))
    assert record.positions.tolist() == [39, 40, 41, 42, *range(45, 52)]
    assert_allclose(record.forecasts.mean(), record.positions + 2)
    assert record.summary().facts["Left out"] == "2, for gaps at the origin or the target or in known_exog"
