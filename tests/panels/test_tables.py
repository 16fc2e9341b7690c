import pandas as pd
import pytest
from numpy.testing import assert_allclose
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import tsdensity as tsd
from tests.panels.frames import LONG, WIDE

MODEL = tsd.GaussianAR(1)


def test_nixtlas_columns_are_in_its_order():
    panel = tsd.forecast_panel(LONG, 2, MODEL)
    table = panel.to_nixtla([0.975, 0.57], name="m")
    assert table.columns.tolist() == ["unique_id", "ds", "m", "m-lo-97.5", "m-lo-57", "m-hi-57", "m-hi-97.5"]
    assert_allclose(table[["m-lo-57", "m-hi-57"]][-2:], panel["a"].interval(0.57))
    with pytest.raises(tsd.InputError, match=r"0\.9 for 90%"):
        panel.to_nixtla(90)
    with pytest.raises(tsd.InputError, match="no other column"):
        panel.to_nixtla(name="ds")


def test_utilsforecast_scores_a_forecast():
    panel = tsd.forecast_panel(LONG[LONG["ds"] < "2019"], 12, MODEL)
    table = panel.to_nixtla(0.8).merge(LONG, on=["unique_id", "ds"], validate="1:1")
    scores = evaluate(table, [losses.mae, losses.coverage], level=[80]).set_index(["unique_id", "metric"])["GaussianAR"]
    for name, forecast in panel.items():
        y = LONG[LONG["unique_id"] == name].set_index("ds")["y"][forecast.index]
        assert scores[name, "mae"] == pytest.approx((y - forecast.mean()).abs().mean())
        assert scores[name, "coverage_level80"] == pytest.approx(forecast.cdf(y).between(0.1, 0.9).mean())


@pytest.mark.parametrize("cumulative", [False, True])
def test_a_backtest_has_a_row_for_every_observed_step_from_each_cutoff(cumulative):
    x = WIDE["a"].mask(WIDE.index == WIDE.index[114])
    panel = tsd.backtest_panel({"a": x}, 3, MODEL, start=108, refit=1, cumulative=cumulative)
    table = panel.to_nixtla(name="m")
    assert table["cutoff"].unique().tolist() == panel["a"].origins.tolist()
    for cutoff, rows in table.groupby("cutoff"):
        means = MODEL.fit(x[:cutoff]).forecast(3, cumulative).mean()
        outcomes = (x[means.index].cumsum() if cumulative else x[means.index]).dropna()
        assert rows["ds"].tolist() == outcomes.index.tolist()
        assert_allclose(rows[["y", "m"]], pd.concat([outcomes, means[outcomes.index]], axis=1))
    scores = evaluate(table, [losses.rmse, losses.mae], models=["m"]).groupby("metric")["m"].mean()
    assert scores["rmse"] > scores["mae"]


def test_utilsforecast_scores_a_backtest_as_we_do():
    panel = tsd.backtest_panel(LONG, 2, MODEL, start=100)
    table = panel.to_nixtla(name="m")
    assert table.columns.tolist() == ["unique_id", "ds", "cutoff", "y", "m", "m-lo-90", "m-hi-90"]
    table = table[table["cutoff"] + pd.DateOffset(months=2) == table["ds"]]
    scores = evaluate(table, [losses.coverage, losses.quantile_loss], models=["m"], level=[90])
    theirs, ours = scores.groupby(["metric", "unique_id"])["m"].mean(), panel.scores(0.05).sort_index()
    assert_allclose(theirs["coverage_level90"], ours["coverage"])
    assert_allclose(theirs["quantile_loss_q0.05"], ours["pinball"])
