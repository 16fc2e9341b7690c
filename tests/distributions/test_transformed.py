import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import tsdensity as tsd
from tests.distributions.cases import CASES, from_scipy, gaussian, labelled
from tsdensity.distributions.mixture import normal
from tsdensity.distributions.partitioned import Deferred

MEANS = np.array([0.0, 5.0, -2.0])
NORMALS = labelled(Deferred(lambda means: normal(means, np.ones(len(means))), MEANS, 1))


def test_operands_work_from_either_side_and_row_by_row():
    factors = pd.Series([2.0, 0, -3])
    for forecast in (factors * NORMALS + 1, np.float64(1) + NORMALS * factors, np.ones(3) - -factors * NORMALS):
        assert_allclose(forecast.mean(), factors * MEANS + 1)
        assert_allclose(
            forecast.iloc[::-1].quantile(0.9), (factors * MEANS + 1 + factors.abs() * stats.norm.ppf(0.9))[::-1]
        )
    assert_allclose((NORMALS - NORMALS.mean()).cdf(0), 0.5)
    assert_allclose((NORMALS / -2).mean(), MEANS / -2)


def test_scaled_counts_keep_their_probabilities():
    assert (from_scipy(stats.poisson(3)) / 10).point_mass(0.3).item() == pytest.approx(stats.poisson.pmf(3, 3))
    assert_array_equal((-from_scipy(stats.bernoulli(0.5))).quantile([0.5, 0.51]), [[-1, 0]])


@pytest.mark.parametrize(
    ("source", "function", "inverse", "law"),
    [
        (labelled(gaussian(0, 2.5)), np.exp, np.log, stats.lognorm(2.5)),
        (from_scipy(stats.lognorm(1)), np.log, np.exp, stats.norm()),
        (from_scipy(stats.gamma(5)), np.reciprocal, np.reciprocal, stats.invgamma(5)),
        (labelled(gaussian(7, 1)), np.square, np.sqrt, stats.ncx2(1, 49)),
    ],
)
def test_transforms_give_the_known_laws(source, function, inverse, law):
    forecast, y = source.transform(function, inverse), np.append(law.ppf([1e-4, 0.3, 0.999]), -3)
    assert_allclose([forecast.mean().item(), forecast.var().item()], law.stats(), rtol=1e-6, atol=1e-9)
    assert_allclose(forecast.pdf(y).iloc[0], law.pdf(y), rtol=1e-6)
    assert_allclose(forecast.cdf(y).iloc[0], law.cdf(y), rtol=1e-6)


def test_a_negligible_mass_outside_the_domain_is_dropped():
    logs, law = labelled(gaussian(10, 2)).transform(np.log, np.exp), stats.truncnorm(-5, 20, 10, 2)
    mean = law.expect(np.log)
    assert_allclose(
        [logs.mean().item(), logs.var().item()], [mean, law.expect(lambda x: (np.log(x) - mean) ** 2)], 1e-6
    )


def test_a_moment_that_diverges_is_infinite():
    assert from_scipy(stats.t(5)).transform(np.exp, np.log).mean().item() == np.inf


@pytest.mark.parametrize("name", ["mixture", "deferred", "scipy Normal", "quantiles"])
def test_the_upper_tail_is_as_precise_as_the_lower(name):
    forecast, share = CASES[name][0], 2.0**-36
    beyond = stats.norm.pdf(stats.norm.ppf(share)) / share
    assert_allclose(forecast.expected_shortfall([share, 1 - share]).iloc[0], [2 - beyond, 2 + beyond], rtol=1e-6)


def test_the_table_follows_the_tail_and_a_series_of_levels_may_mix_them():
    beyond = stats.norm.pdf(stats.norm.ppf(0.025)) / 0.025
    assert_allclose(NORMALS.to_frame(shortfall=0.975)["es0.975"], MEANS + beyond)
    assert_allclose(
        NORMALS.expected_shortfall(pd.Series([0.025, 0.975, 0.025])), MEANS + beyond * np.array([-1, 1, -1])
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: NORMALS - NORMALS, "Two forecasts"),
        (lambda: NORMALS / 0, "by zero"),
        (lambda: NORMALS + np.nan, "finite"),
        (lambda: NORMALS * [1, 2], "3 rows"),
        (lambda: NORMALS + pd.Series(MEANS, list("abc")), "own index"),
        (lambda: NORMALS.transform(np.square, np.sqrt), "only rise or only fall"),
        (lambda: NORMALS.transform(np.log, np.exp), "not finite"),
        (lambda: NORMALS.transform(np.exp, np.log10), "does not undo"),
        (lambda: NORMALS.transform(math.exp, math.log), "work on arrays"),
        (lambda: NORMALS.expected_shortfall(0.1, tail="left"), "lower, upper"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(tsd.InputError, match=message):
        build()
