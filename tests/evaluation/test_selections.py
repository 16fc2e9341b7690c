"""Parts of a backtest: every so many origins, slices and shorter horizons."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise

X = pd.Series(noise(120, zero=0.2), pd.date_range("2007-11-01", periods=120))
GAPPED = X.mask(np.isin(np.arange(120), [104, 111]))


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_freq=False)
    assert_allclose(found.losses(), expected.losses(), rtol=1e-9)


@pytest.mark.parametrize("model", [tsd.GaussianAR(1), Fixed()])
@pytest.mark.parametrize(("horizon", "step", "overlap"), [(1, 7, 1), (10, 5, 2), (10, 3, 4), (2, 7, 1)])
def test_a_step_keeps_every_so_many_origins_of_the_same_fits(model, horizon, step, overlap):
    whole, some = (tsd.backtest(model, GAPPED, 40, 4, horizon, step=each) for each in (1, step))
    assert_same(some, whole.loc[whole.origins.isin(X.index[39::step])])
    assert some.overlap == overlap
    assert ("sets" in some.calibration().loc["uniformity", "note"]) == (overlap > 1)


def test_a_panel_passes_the_options_on():
    settings = {"horizon": 2, "step": 9, "all_horizons": True}
    found = tsd.backtest_panel({"x": X}, model=tsd.GaussianAR(1), **settings)["x"]
    assert found.scores_by_horizon().equals(tsd.backtest(tsd.GaussianAR(1), X, **settings).scores_by_horizon())


def test_a_slice_keeps_its_pits_and_is_judged_alone():
    whole = tsd.backtest(Fixed(zero=0.2), X, 2)
    part = whole.loc["2008"]
    assert part.pit().equals(whole.pit()["2008":])
    assert_allclose(part.scores(), whole.losses().loc["2008"].mean())
    assert "Left out" not in part.summary().facts
    assert len(part.loc["2008-02":].iloc[:5]) == 5
    for key in ("2010", slice("2010", None)):
        with pytest.raises(tsd.InputError, match="2007-11-03 to 2008-02-28"):
            whole.loc[key]


@pytest.mark.parametrize("model", [tsd.FilteredHistoricalSimulation(), tsd.GaussianAR(1), Fixed()])
@pytest.mark.parametrize("cumulative", [False, True])
def test_one_run_gives_each_horizons_own_backtest(model, cumulative):
    settings = {"start": 100, "refit": 9, "cumulative": cumulative}
    record = tsd.backtest(model, GAPPED, horizon=3, all_horizons=True, **settings)
    for horizon in (1, 2, 3):
        alone = tsd.backtest(model, GAPPED, horizon=horizon, **settings)
        assert_same(record.at_horizon(horizon), alone)
        assert_allclose(record.scores_by_horizon().loc[horizon], [len(alone), *alone.scores()])
    part = record.iloc[:3]
    assert part.at_horizon(1).origins.isin(part.origins).all()
    with pytest.raises(tsd.InputError, match="all_horizons=True"):
        alone.at_horizon(1)
