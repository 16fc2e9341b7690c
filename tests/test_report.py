import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.report import backtest, page, study
from tsdensity.report.forecast import _outlook, forecast_page


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    """The command line's tests draw them."""
    monkeypatch.setattr(page, "render", lambda *_: b"")


def test_a_table_is_rounded_marked_and_cut():
    frame = pd.DataFrame({"weight": np.arange(199) / 4, "<i>": "<b>"})
    html = page.table(frame, frame.index == 198)
    assert " ".join(re.findall(r">([^<>\n]+)<", html)[:9]) == "step weight &lt;i&gt; 0 0.0 &lt;b&gt; 2 0.5 &lt;b&gt;"
    assert '<tr class="marked"><td class="number">198<' in html
    assert "100 of 199 rows" in html


def test_a_forecasts_verdict_gives_its_last_step():
    fit = tsd.GaussianAR(1).fit(1000 + autoregression(100))
    forecast = fit.forecast(3, cumulative=True)
    low, median, high = (f"{value:,.2f}" for value in forecast.quantile([0.05, 0.5, 0.95]).iloc[-1])
    verdict = forecast_page(fit, forecast, forecast.to_frame()).verdict
    assert verdict == f"For the sum up to step 102 the median is {median}, and the 90% interval is {low} to {high}."


def test_a_backtests_verdict_tells_a_right_model_from_a_wrong_one():
    x = autoregression(700, 0.8)
    records = {"right": tsd.backtest(tsd.GaussianAR(1), x), "wrong": tsd.backtest(tsd.HistoricalSimulation(), x)}
    right, wrong = (backtest.backtest_page(name, records, [0.05], "crps") for name in records)
    assert (right.tone, wrong.tone) == ("plain", "fault")
    assert right.verdict == "The forecasts of right pass every test of calibration. On crps it ranks 1 of 2."
    assert wrong.verdict.endswith("by more than chance. On crps it ranks 2 of 2.")


def test_tests_that_could_not_run_are_not_a_pass():
    record = tsd.backtest(tsd.GaussianAR(1), autoregression(100), start=97)
    report = backtest.backtest_page("ar", {"ar": record}, [0.05], "crps")
    assert (report.tone, "could be run" in report.verdict) == ("doubt", True)
    report = study.study_page(tsd.monte_carlo(tsd.processes.AR(0.5), None, 100, [(0, 0)], 5))
    assert (report.tone, report.verdict) == ("doubt", "Of 4 checks of the theory, 4 could not be run.")


def test_a_studys_verdict_explains_a_failure_and_an_unmet_condition():
    process = tsd.processes.FractionalGaussianNoise(0.95)
    report = study.study_page(tsd.monte_carlo(process, None, [500, 5000], [(1, 0)], 400, intervals=0, integrated=False))
    assert (report.tone, "1 did not apply" in report.verdict) == ("fault", True)
    assert report.reasons[0].startswith("Lemma 2: failed.")
    assert "needs a bandwidth" in report.reasons[1]


@pytest.mark.parametrize(
    ("forecast", "ending"),
    [
        (
            tsd.Predictive.from_scipy(stats.poisson(2)),
            "is 2, and the 90% interval is 0 to 5. Exactly zero has a probability of 14%.",
        ),
        (
            tsd.Predictive.from_samples([[4.25] * 600 + [4.5] * 200 + list(4 + autoregression(200))]),
            "Exactly 4.25 has a probability of 60%. Exactly 4.5 has a probability of 20%.",
        ),
    ],
)
def test_the_outlook_names_point_masses_and_prints_counts_whole(forecast, ending):
    assert _outlook(forecast).endswith(ending)
