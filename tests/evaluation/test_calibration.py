import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA

import tsdensity as tsd
from tests.evaluation.cases import RETURNS, RUGARCH, SIGMA

Z = RETURNS / SIGMA
PIT = stats.norm.cdf(Z)


def test_berkowitz_is_the_exact_likelihood_ratio():
    ratio = 2 * (ARIMA(Z, order=(1, 0, 0)).fit().llf - stats.norm.logpdf(Z).sum())
    row = tsd.pit_test(PIT).loc["berkowitz"]
    assert (row["statistic"], row["pvalue"]) == pytest.approx((ratio, stats.chi2.sf(ratio, 3)), rel=1e-5)
    # rugarch drops the first value and does not maximise the likelihood.
    assert row["statistic"] == pytest.approx(RUGARCH["berkowitz.LR"], rel=0.05)


@pytest.mark.parametrize("tail", [0.01, 0.05])
def test_the_tail_tests_match_rugarch(tail):
    expected = pytest.approx(RUGARCH["levels"][str(tail)]["tail.LR"], rel=1e-6)
    assert tsd.pit_test(PIT, tail).loc["berkowitz_lower_tail", "statistic"] == expected
    assert tsd.pit_test(1 - PIT, tail).loc["berkowitz_upper_tail", "statistic"] == expected


def test_uniformity_and_ljung_box_match_their_peers():
    pvalues = tsd.pit_test(PIT)["pvalue"]
    assert pvalues["uniformity"] == pytest.approx(stats.kstest(PIT, "uniform").pvalue)
    assert pvalues["ljung_box"] == pytest.approx(acorr_ljungbox(Z, [10])["lb_pvalue"].item())
    assert pvalues["ljung_box_squares"] == pytest.approx(acorr_ljungbox(Z**2, [10])["lb_pvalue"].item())


@pytest.mark.parametrize(
    "pit",
    [[0.3], [0.5] * 50, [0.0] * 50, [1.0] * 50, [0, 1] * 25, np.linspace(0.2, 0.8, 50), [*PIT[:99], 0], [*PIT] * 50],
    ids=["one", "constant", "zeros", "ones", "both ends", "no tails", "one zero", "50,000"],
)
def test_every_record_is_finite_or_says_why_not(pit):
    table = tsd.pit_test(pit)
    is_finite = np.isfinite(table["statistic"]) & table["pvalue"].between(0, 1)
    assert table["note"].str.match(r"undefined: \w+").tolist() == (~is_finite).tolist()


def test_bad_arguments_are_explained():
    with pytest.raises(tsd.InputError, match="from 0 to 1"):
        tsd.pit_test(Z)
    with pytest.raises(tsd.InputError, match=r"Try 0\.05"):
        tsd.pit_test(PIT, tail=0.95)
