import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.evaluation.cases import noise

X = pd.Series(noise(200), pd.date_range("2020", periods=200), name="x")
NORMAL = tsd.Predictive.from_scipy(stats.norm(), X.index)


def test_a_backtests_own_forecasts_give_it_back():
    own = tsd.backtest(tsd.GaussianAR(1), X, 50, horizon=4, step=2)
    given = tsd.Backtest.from_forecasts(own.forecasts, X, horizon=4)
    pd.testing.assert_frame_equal(given.to_frame(), own.to_frame(), check_freq=False)
    pd.testing.assert_frame_equal(given.verdicts(), own.verdicts())
    assert tsd.compare({"own": own, "given": given})["difference"].eq(0).all()


def test_outcomes_are_matched_by_label_in_any_order():
    forecasts = (NORMAL + X).iloc[np.random.default_rng(0).permutation(200)]
    record = tsd.Backtest.from_forecasts(forecasts, X.where(X.index != X.index[7])[::-1][3:])
    assert record.observed.index.equals(X.index[:-3].delete(7))
    assert_allclose(record.pit(), 0.5)
    assert record.summary().facts["Left out"].startswith("4,")
    assert pd.isna(record.origins.iloc[0])


def test_numbered_rows_take_the_other_sides_labels():
    numbered = tsd.Predictive.from_scipy(stats.norm(), range(200))
    for pair in ((numbered, X), (NORMAL, X.to_numpy()), (NORMAL, X.reset_index(drop=True))):
        assert tsd.Backtest.from_forecasts(*pair).observed.to_dict() == X.to_dict()
    later = X.set_axis(range(100, 300))
    assert tsd.Backtest.from_forecasts(numbered, later).observed.equals(later)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, X), "must be a Predictive"),
        ((NORMAL, [1, 2]), "2 values for 200"),
        ((NORMAL, X.shift(500, "D")), "No forecast has an outcome"),
        ((NORMAL, X.tz_localize("UTC")), "No forecast has an outcome"),
        ((NORMAL.iloc[[0, 0]], X), "2020-01-01 more than once"),
        ((NORMAL, X, 0), "horizon"),
    ],
)
def test_what_cannot_be_matched_is_explained(arguments, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.Backtest.from_forecasts(*arguments)
