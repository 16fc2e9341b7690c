import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import tsdensity as tsd
from tests.evaluation.cases import RETURNS, RUGARCH, SIGMA, noise


def assert_matches_rugarch(table, expected):
    for test, key in [("kupiec", "uc"), ("conditional_coverage", "cc")]:
        assert table.loc[test, "statistic"] == pytest.approx(expected[f"{key}.LRstat"], rel=1e-9)
        assert table.loc[test, "pvalue"] == pytest.approx(expected[f"{key}.LRp"], rel=1e-9)
    assert table.loc["independence", "statistic"] == pytest.approx(expected["cc.LRstat"] - expected["uc.LRstat"])


@pytest.mark.parametrize("level", [0.01, 0.05])
def test_coverage_tests_match_rugarch(level):
    table = tsd.var_test(RETURNS, SIGMA * stats.norm.ppf(level), level)
    assert_matches_rugarch(table, RUGARCH["levels"][str(level)])


def test_long_records_match_rugarch_until_it_underflows():
    def tiled(times):
        return tsd.var_test(np.tile(RETURNS, times), np.tile(SIGMA, times) * stats.norm.ppf(0.05), 0.05)

    assert_matches_rugarch(tiled(4), RUGARCH["tiled_4000"])
    table = tiled(50)
    assert np.isfinite(table[["statistic", "pvalue"]]).all(axis=None)
    assert table.loc["kupiec", "statistic"] == pytest.approx(50 * RUGARCH["levels"]["0.05"]["uc.LRstat"])


@pytest.mark.parametrize("level", [0.01, 0.05])
def test_the_unscaled_shortfall_statistic_is_rugarchs(level):
    z = stats.norm.ppf(level)
    table = tsd.es_test(RETURNS, SIGMA * z, -SIGMA * stats.norm.pdf(z) / level, level, scale=1)
    assert stats.norm.sf(table["statistic"].item()) == pytest.approx(RUGARCH["levels"][str(level)]["es.p"], rel=1e-7)


def test_the_shortfall_test_standardises_its_residuals():
    quantiles, shortfalls = -1.645 * SIGMA, -2.063 * SIGMA
    expected = stats.ttest_1samp(((shortfalls - RETURNS) / SIGMA)[quantiles > RETURNS], 0).statistic
    for scale in (SIGMA, None):
        table = tsd.es_test(RETURNS, quantiles, shortfalls, 0.05, scale=scale)
        assert table["statistic"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("hits", "kupiec", "reason"),
    [
        (np.zeros(250), -500 * np.log(0.99), "no forecast follows a hit"),
        (np.eye(250)[-1], 2 * (np.log(0.4) + 249 * np.log(0.996 / 0.99)), "no forecast follows a hit"),
        (np.ones(250), -500 * np.log(0.01), "every forecast follows a hit"),
    ],
    ids=["none", "last day", "all"],
)
def test_extreme_records_are_finite_or_say_why_not(hits, kupiec, reason):
    table = pd.concat([tsd.var_test(-3 * hits, -2.33), tsd.es_test(-3 * hits, -2.33, -2.67)])
    assert table.loc["kupiec", "statistic"] == pytest.approx(kupiec)
    assert table.loc["independence", "note"] == f"undefined: {reason}"
    is_finite = np.isfinite(table[["statistic", "pvalue"]]).all(axis=1)
    assert is_finite.tolist() == [True, False, True, True, False]
    assert table["note"].str.match(r"undefined: \w+").equals(~is_finite)


def test_the_dynamic_quantile_statistic_is_that_of_its_regression():
    sigma = np.tile(SIGMA, 5)
    y, quantiles = sigma * noise(5000), sigma * stats.norm.ppf(0.05)
    hit = (y < quantiles) - 0.05
    design = np.column_stack([np.ones(4996), quantiles[4:], *(hit[4 - lag : -lag] for lag in range(1, 5))])
    expected = (sm.OLS(hit[4:], design).fit().fittedvalues ** 2).sum() / (0.05 * 0.95)
    row = tsd.var_test(y, quantiles, 0.05).loc["dynamic_quantile"]
    assert (row["statistic"], row["pvalue"]) == pytest.approx((expected, stats.chi2.sf(expected, 6)))


def test_the_upper_tail_mirrors_the_lower():
    lower, upper = tsd.var_test(RETURNS, -1.645 * SIGMA, 0.05), tsd.var_test(-RETURNS, 1.645 * SIGMA, 0.95)
    pd.testing.assert_frame_equal(lower.iloc[:3], upper.iloc[:3])
    assert lower["statistic"].iloc[3] == pytest.approx(upper["statistic"].iloc[3])
    pd.testing.assert_frame_equal(
        tsd.es_test(RETURNS, -1.645 * SIGMA, -2 * SIGMA, 0.05), tsd.es_test(-RETURNS, 1.645 * SIGMA, 2 * SIGMA, 0.95)
    )


def test_overlapping_forecasts_are_tested_in_sets_that_do_not_overlap():
    sums = np.convolve(noise(2004), np.ones(5), "valid") / np.sqrt(5)
    apart = [tsd.var_test(sums[first::5], -1.645, 0.05)["pvalue"] for first in range(5)]
    table = tsd.var_test(sums, -1.645, 0.05, horizon=5)
    np.testing.assert_allclose(table["pvalue"], np.minimum(1, 5 * np.min(apart, axis=0)))
    assert tsd.var_test(sums, -1.645, 0.05).loc["independence", "pvalue"] < 1e-10 < table["pvalue"].min()
    assert tsd.traffic_light(sums, -2.33, horizon=5, days=None).days == len(sums)


@pytest.mark.parametrize(
    ("hits", "zone", "probability", "plus"),
    # Table 2 of the Basel Committee's supervisory framework of 1996.
    [
        (0, "green", 0.0811, 0),
        (4, "green", 0.8922, 0),
        (5, "yellow", 0.9588, 0.4),
        (9, "yellow", 0.9997, 0.85),
        (10, "red", 0.9999, 1),
    ],
)
def test_the_traffic_light_is_basels(hits, zone, probability, plus):
    light = tsd.traffic_light([-3] * 50 + [0] * (250 - hits) + [-3] * hits, -2.33)
    assert light == (zone, hits, 250, pytest.approx(probability, abs=6e-5), plus)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tsd.var_test([1, 2, 3], [0, 0]), "2 values for 3"),
        (lambda: tsd.var_test([1, np.nan], 0), "missing at position 1"),
        (lambda: tsd.var_test([], 0), "empty"),
        (lambda: tsd.var_test([1, 2], 0, 5), "0.05 for 5%"),
        (lambda: tsd.var_test(pd.Series([1, 2]), pd.Series([0, 0], [1, 2])), "indexes"),
        (lambda: tsd.var_test([1, 2], 0, horizon=0), "horizon"),
        (lambda: tsd.es_test([1, 2], 2.33, 2.67), "own sign"),
        (lambda: tsd.es_test([1, 2], -2, -3, scale=0), "positive"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises(tsd.InputError, match=message):
        call()
