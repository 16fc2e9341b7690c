"""Judged on draws from a known multivariate normal or t."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tsdensity.series.history import as_history

COVARIANCE = np.array([[4, 1.2, -0.4], [1.2, 1, 0], [-0.4, 0, 1]])
NAMES, VECTOR = ("a", r"$\b$", "c"), np.array([1, -0.5, 2])
WEIGHTS = dict(zip(NAMES, VECTOR, strict=True))


def forecast_of(draws):
    origin = as_history([0.0, 0.0]).origin(2, cumulative=True)
    return tsd.JointForecast(
        np.array([draws.T, 2 * draws.T]), pd.RangeIndex(2, 4), NAMES, replace(origin, values=np.zeros((2, 3)))
    )


NORMAL = forecast_of(np.random.default_rng(0).multivariate_normal(np.zeros(3), COVARIANCE, 40_000))


def test_a_portfolio_is_the_weighted_sum():
    truth = stats.norm.ppf(0.01) * np.sqrt(VECTOR @ COVARIANCE @ VECTOR)
    assert_allclose(NORMAL.portfolio(pd.Series(WEIGHTS)[::-1]).quantile(0.01), [truth, 2 * truth], rtol=0.03)
    assert_allclose(NORMAL.covariance(1), COVARIANCE, atol=0.08)
    assert_allclose(NORMAL.correlation().iloc[0], [1, 0.6, -0.2], atol=0.02)


@pytest.mark.parametrize(("level", "sign"), [(0.025, -1), (0.975, 1)])
def test_contributions_are_eulers_and_add_up(level, sign):
    found = NORMAL.contributions(WEIGHTS, level)
    betas = VECTOR * (COVARIANCE @ VECTOR) / np.sqrt(VECTOR @ COVARIANCE @ VECTOR)
    assert_allclose(found.iloc[0], sign * betas * stats.norm.pdf(stats.norm.ppf(0.025)) / 0.025, atol=0.15)
    assert_allclose(found.sum(axis=1), NORMAL.portfolio(WEIGHTS).expected_shortfall(level), rtol=1e-12)


def test_given_and_covar_are_the_normals_conditionals():
    stressed = NORMAL.given({"a": -5})
    assert_allclose(stressed[NAMES[1]].mean(), -1.5, atol=0.12)
    assert_allclose(stressed[NAMES[1]].std(), [0.8, 1.6], rtol=0.1)
    assert_allclose(stressed["a"].quantile(0.3), -5)
    assert_allclose(NORMAL.given({"a": -2, "c": 1})[NAMES[1]].mean(), -0.5, atol=0.1)
    assert_allclose(NORMAL.covar(NAMES[1], "a").iloc[0], stats.norm.ppf(0.05) * (0.6 + 0.8), rtol=0.06)
    with pytest.warns(tsd.ExtrapolationWarning, match="-30 for 'a' lies beyond"):
        assert_allclose(NORMAL.given({"a": -30})[NAMES[1]].mean(), -9, rtol=0.2)


def test_given_a_crash_a_student_t_scatters_more():
    joint = forecast_of(stats.multivariate_t(shape=COVARIANCE, df=5, seed=0).rvs(40_000))
    # Given x, it is a t with 6 degrees of freedom and the scale 0.8 √((5 + x²/4)/6).
    truth = stats.t(6, -8 * 0.3, 0.8 * np.sqrt(21 / 6)).ppf([0.1, 0.5, 0.9])
    assert_allclose(joint.given({"a": -8})[NAMES[1]].quantile([0.1, 0.5, 0.9]).iloc[0], truth, atol=0.3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": 1, "z": 0}, "no column 'z', which is named in weights. The columns are 'a'"),
        (pd.Series([1, 2], ["a", "a"]), "'a' is named twice"),
        ({"a": np.nan}, "'a' has nan"),
        ({"a": "1"}, "'a' has '1'"),
        ({"a": 0}, "nothing but zero"),
        ([1, 2, 3], "a dict or a Series by column"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(weights, message):
    for method in (NORMAL.portfolio, NORMAL.contributions):
        with pytest.raises(tsd.InputError, match=message):
            method(weights)


def test_the_plots_show_the_numbers_and_names_as_text():
    left, right = (figure := Figure()).subplots(1, 2)
    NORMAL.plot_contributions(left, WEIGHTS)
    NORMAL.plot_correlation(right)
    figure.draw_without_rendering()
    expected = NORMAL.contributions(WEIGHTS).iloc[-1].sort_values()
    assert_allclose([bar.get_width() for bar in left.patches], expected)
    assert [tick.get_text() for tick in left.get_yticklabels()] == list(expected.index)
    assert_allclose(right.images[0].get_array(), NORMAL.correlation())
