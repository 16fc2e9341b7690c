import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise
from tests.support import autoregression, garch


def test_a_record_runs_the_same_tests_as_plain_arrays_do():
    record = tsd.backtest(tsd.RiskMetrics(), garch(900)[0], start=100, horizon=2, cumulative=True)
    y, forecasts = record.observed, record.forecasts
    quantiles, shortfalls = forecasts.quantile(0.05), forecasts.expected_shortfall(0.05)
    plain = [tsd.var_test(y, quantiles, 0.05, 2), tsd.es_test(y, quantiles, shortfalls, 0.05, 2, forecasts.std())]
    pd.testing.assert_frame_equal(record.risk(0.05), pd.concat(plain))
    pd.testing.assert_frame_equal(record.calibration(), tsd.pit_test(record.pit(), horizon=2))
    assert record.traffic_light() == tsd.traffic_light(y, forecasts.quantile(0.01), horizon=2)
    assert record.hits(0.95).tolist() == (y > forecasts.quantile(0.95)).tolist()
    assert "overlap" in record.findings()[-1]


def test_pits_at_a_point_mass_are_randomised_and_seeded():
    record = tsd.backtest(Fixed(zero=0.6), noise(600, zero=0.6), start=2)
    pit, is_zero = record.pit(), record.observed == 0
    assert record.at_point_mass.tolist() == is_zero.tolist()
    assert pit.equals(record.pit())
    assert (pit != record.pit(rng=1)).tolist() == is_zero.tolist()
    assert stats.kstest(pit, "uniform").pvalue > 0.01
    assert_allclose(record.normal_scores(), stats.norm.ppf(pit))
    # The 30% quantile is the point mass itself. Three standard errors are 0.06.
    assert record.hits(0.3).mean() == pytest.approx(0.3, abs=0.06)
    assert record.loss("coverage", coverage=0.5).mean() == pytest.approx(0.5, abs=0.06)
    assert "point mass" in record.findings()[-1]


def test_normal_scores_are_precise_in_both_tails():
    record = tsd.backtest(Fixed(), [0, 0, -30, 30, 1e6], start=2)
    assert_allclose(record.normal_scores(), [-30, 30, 37.5], rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "x", "words"),
    [
        (Fixed(std=0.6), noise(600), ["too narrow", "1% value at risk too often", "traffic light is red"]),
        (Fixed(std=1.6), noise(600), ["too wide", "5% value at risk too seldom", "Undefined, because it needs 5 hits"]),
        (Fixed(mean=0.5), noise(600), ["too high"]),
        (Fixed(mean=-0.5), noise(600), ["too low"]),
        (Fixed(std=1.25), autoregression(600), ["One error predicts the next", "movements in the level"]),
        (Fixed(), garch(700, arch=0.2, memory=0.7)[0], ["changes in volatility"]),
    ],
)
def test_findings_name_the_fault(model, x, words):
    text = " ".join(tsd.backtest(model, x, start=2).findings())
    assert [phrase for phrase in words if phrase not in text] == []


def test_verdicts_follow_their_pvalues():
    table = tsd.backtest(Fixed(std=1.15), noise(400), start=2).verdicts(significance=0.1)
    assert set(table["result"]) == {"passed", "failed", "undefined"}
    assert (table["result"] == "failed").equals(table["pvalue"] < 0.1)
    assert (table["finding"] == "").tolist() == (table["result"] == "passed").tolist()
    defined = table.dropna(subset="pvalue")
    assert defined["holm_pvalue"].to_numpy() == pytest.approx(multipletests(defined["pvalue"], method="holm")[1])


def test_an_outcome_that_was_ruled_out_is_reported():
    x = pd.Series([*(10 + noise(200)), 50], name="<b>$x$")
    summary = tsd.backtest(tsd.TransitionDensity(kernel="uniform"), x, start=190).summary(0.01)
    assert summary.tables[0].loc["log_score"].item() == np.inf
    assert "ruled out 1 of the outcomes, the first at 200" in " ".join(summary.notes)
    assert "Fissler-Ziegel loss is undefined" in summary.notes[-1]
    assert "<b>" not in summary.as_html()


def test_outcomes_that_pile_up_on_a_bound_are_reported():
    x = np.maximum(noise(200), 0)
    findings = tsd.backtest(tsd.TransitionDensity(bounds=(0, None)), x, start=100).findings()
    assert findings[-1].startswith(f"{(x[100:] == 0).sum()} outcomes equal 0, at the edge")


@pytest.mark.parametrize(("length", "horizon"), [(3, 1), (9, 5)])
def test_the_shortest_records_have_a_summary(length, horizon):
    assert "Undefined, because" in str(tsd.backtest(Fixed(), noise(length), start=2, horizon=horizon).summary())


def test_results_are_copies():
    record = tsd.backtest(Fixed(), noise(20), start=2)
    losses, before = record.loss("crps"), record.scores()
    losses[:] = 0
    assert record.scores().equals(before)
