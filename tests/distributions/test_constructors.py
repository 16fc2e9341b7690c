import pickle

import numpy as np
import pandas as pd
import pytest
import scoringrules
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import tsdensity as tsd
from tsdensity import Predictive


def test_parameters_may_differ_by_row_and_bring_their_index():
    loc, scale = pd.Series([0.0, 5, -2], list("abc")), np.array([1, 2, 0.5])
    forecast = Predictive.from_scipy(stats.t(4, loc, scale=scale))
    assert forecast.index.tolist() == list("abc")
    assert_allclose(forecast.crps(1), scoringrules.crps_t(1.0, 4, loc.to_numpy(), scale))
    assert_allclose(forecast.loc[["c", "a"]].quantile(0.1), stats.t.ppf(0.1, 4, [-2, 0], [0.5, 1]))
    assert Predictive.from_scipy(stats.poisson(3), ["x", "y"]).mean().to_dict() == {"x": 3, "y": 3}
    assert Predictive.from_scipy(stats.Uniform(a=0, b=[2, 4])).iloc[[1, 1, 0]].cdf(1).tolist() == [0.25, 0.25, 0.5]


def test_heavy_tails_have_honest_moments_and_finite_scores():
    student, cauchy = Predictive.from_scipy(stats.t(2)), Predictive.from_scipy(stats.cauchy())
    assert student.var().item() == np.inf
    assert student.expected_shortfall(0.99).item() == pytest.approx(np.sqrt(2 * 0.99 / 0.01))
    assert np.isnan(cauchy.mean().item())
    assert cauchy.expected_shortfall([0.05, 0.95]).iloc[0].tolist() == [-np.inf, np.inf]
    assert cauchy.crps(0).item() == pytest.approx(2 * np.log(2) / np.pi)
    assert Predictive.from_scipy(stats.pareto(1.1)).expected_shortfall(0.9).item() == pytest.approx(
        11 * 10 ** (1 / 1.1)
    )
    beyond_one = (special.zeta(1.5) - 1) / special.zeta(2.5) + (0.5 - stats.zipf.sf(1, 2.5))
    assert Predictive.from_scipy(stats.zipf(2.5)).expected_shortfall(0.5, "upper").item() == pytest.approx(
        2 * beyond_one
    )


def test_poles_are_modes():
    assert_allclose(Predictive.from_scipy(stats.beta(0.5, 0.5)).modes()["mode"], [0, 1], atol=1e-12)


def test_pickling_never_changes_a_random_variable_silently():
    forecast = Predictive.from_scipy(stats.Mixture([stats.Normal(mu=3), stats.Normal(mu=9)]))
    try:
        restored = pickle.loads(pickle.dumps(forecast))
    except tsd.InputError:
        restored = forecast
    assert restored.median().item() == pytest.approx(6)


def test_draws_keep_their_moments_and_shape():
    draws = pd.DataFrame(stats.gamma([[2], [9]]).rvs((2, 4000), random_state=0), ["a", "b"])
    forecast = Predictive.from_samples(draws)
    assert_allclose(forecast.mean(), draws.mean(axis=1))
    assert_allclose(forecast.std(), draws.std(axis=1, ddof=0), rtol=1e-3)
    for level in (0.05, 0.5, 0.95):
        assert_allclose(forecast.cdf(draws.quantile(level, axis=1)), level, atol=0.01)
    assert Predictive.from_samples(draws, bounds=(0, None)).cdf(0).tolist() == [0, 0]


def test_ties_among_draws_are_kept():
    rng = np.random.default_rng(1)
    rain = rng.exponential(size=2000) * (np.arange(2000) >= 60)
    sales, resampled = rng.poisson(2, 2000), rng.choice(rng.normal(size=500), 2000)
    forecast = Predictive.from_samples([rain, sales, resampled, np.full(2000, 1.5)])
    assert (forecast.point_mass(0)[0], forecast.cdf(-1e-9)[0]) == (0.03, 0)
    assert_allclose(
        forecast.pdf([-1, 0, 0.5, 1, 4]).loc[1], [np.mean(sales == k) for k in (-1, 0, 0.5, 1, 4)], atol=2e-3
    )
    assert np.isfinite(forecast.logpdf(sales.max() + 3)[1])
    assert not forecast.point_mass(resampled).loc[2].any()
    assert forecast.interval().loc[3].tolist() == [1.5, 1.5]


def test_quantiles_come_back_and_equal_ones_are_a_point_mass():
    rows = [[1, 2.5, 3, 7, 20], [0, 0, 0, 1, 4], [0, 1, 2, 2, 2], [0, 1, 1, 2, 2], [5] * 5]
    table = pd.DataFrame(rows, list("abcde"), [0.05, 0.3, 0.5, 0.7, 0.95])
    forecast = Predictive.from_quantiles(table.iloc[:, ::-1].add_prefix("q"))
    assert_allclose(forecast.quantile(table.columns), table, rtol=1e-14)
    assert_array_equal(forecast.quantile(table.columns).iloc[[0, 2, 3, 4]], table.iloc[[0, 2, 3, 4]])
    assert_allclose(forecast.point_mass(pd.Series([3, 0, 2, 1, 5], table.index)), [0, 0.5, 0.5, 0.2, 1])
    assert 20 < forecast.quantile(0.999)["a"] < 40


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Predictive(stats.norm(), pd.RangeIndex(1)), "from_scipy"),
        (lambda: Predictive.from_scipy(stats.t), "with its parameters"),
        (lambda: Predictive.from_scipy(stats.multivariate_normal([0, 0])), "univariate"),
        (lambda: Predictive.from_scipy(stats.norm([0, 0], [1, 0])), "row 1"),
        (lambda: Predictive.from_scipy(stats.norm([0, 0]), list("abc")), "3 labels"),
        (lambda: Predictive.from_scipy(stats.norm(np.zeros((2, 2)))), "flat array"),
        (lambda: Predictive.from_scipy(stats.norm(pd.Series([0], [1]), pd.Series([1], [2]))), "different indexes"),
        (lambda: Predictive.from_samples([[1, 2], [np.nan, 3]]), "row 1 has nan"),
        (lambda: Predictive.from_samples([[1], [2]]), "two draws"),
        (lambda: Predictive.from_samples([["a", "b"]]), "table of numbers"),
        (lambda: Predictive.from_samples([[-1, 2]], (0, None)), "outside the bounds"),
        (lambda: Predictive.from_quantiles({0.1: [1, 3], 0.9: [2, 2]}), "row 1 cross"),
        (lambda: Predictive.from_quantiles({5: [1], 95: [2]}), r"Write 0\.05"),
        (lambda: Predictive.from_quantiles({"mean": [1], 0.9: [2]}), "by its level"),
        (lambda: Predictive.from_quantiles({0.9: [1], "0.9": [2]}), "only one column"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(tsd.InputError, match=message):
        build()


@pytest.mark.parametrize(
    "laws",
    [
        [stats.t(3), stats.t(9, 2)],
        [stats.poisson(3), stats.poisson(9)],
        [stats.t(3), stats.gamma(3), stats.poisson(3)],
        [stats.rv_histogram(([1, 3], edges), density=True) for edges in ([0, 1, 2], [4, 5, 6])],
    ],
)
def test_stacked_rows_keep_their_own_laws(laws):
    parts = [Predictive.from_scipy(law) for law in laws]
    assert_allclose(Predictive.concat(parts).quantile(0.3), [law.ppf(0.3) for law in laws])
