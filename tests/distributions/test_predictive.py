import numpy as np
import pandas as pd
import pytest
import scoringrules
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture, normal
from tsdensity.distributions.pooled import Pooled

MEANS, STDS = np.array([0.0, 5.0, -2.0]), np.array([1.0, 2.0, 0.5])
NORMALS = tsd.Predictive(normal(MEANS, STDS), pd.Index(list("abc")))


def labelled(distribution):
    return tsd.Predictive(distribution, pd.RangeIndex(len(distribution)))


def test_normal_distributions_match_scipy():
    law = stats.norm(MEANS, STDS)
    assert_allclose(NORMALS.logpdf(200), law.logpdf(200))
    assert_allclose(NORMALS.sf(12), law.sf(12))
    for level in (1e-200, 1e-12, 0.3, 1 - 1e-13):
        assert_allclose(NORMALS.quantile(level), law.ppf(level), rtol=1e-11)
    assert_allclose(NORMALS.expected_shortfall(0.025), MEANS - STDS * stats.norm.pdf(stats.norm.ppf(0.025)) / 0.025)
    assert_allclose(NORMALS.hdr(0.9), np.transpose(law.interval(0.9)), atol=1e-3)
    assert_allclose(NORMALS.modes()["mode"], MEANS, atol=1e-6)
    assert_allclose(NORMALS.cdf([-np.inf, np.inf]), [[0, 1]] * 3)
    assert NORMALS.logpdf(np.nan).isna().all()


def test_the_argument_decides_the_shape():
    assert NORMALS.cdf(0).index.tolist() == list("abc")
    assert NORMALS.cdf([0, 1]).columns.tolist() == [0, 1]
    assert NORMALS.cdf(pd.Series(MEANS, list("abc"))).tolist() == [0.5] * 3
    with pytest.raises(tsd.InputError, match="row by row"):
        NORMALS.cdf(pd.Series(MEANS))
    with pytest.raises(tsd.InputError, match=r"Write 0\.95"):
        NORMALS.interval(95)


def test_rows_are_selected_as_in_pandas():
    both = tsd.Predictive.concat([NORMALS.iloc[1:], NORMALS.loc["a"]])
    assert both.mean().to_dict() == {"b": 5, "c": -2, "a": 0}
    assert both.iloc[[2, 0, 2]].mean().tolist() == [0, 5, 0]
    assert both.loc[both.mean() < 1].index.tolist() == ["c", "a"]
    assert both.iloc[:0].to_frame().empty
    assert "3 distributions" in repr(both)


@pytest.mark.parametrize("count", [5, 2000], ids=["direct", "condensed"])
def test_crps_matches_scoringrules(count):
    rng = np.random.default_rng(0)
    weights, centres = rng.dirichlet(np.ones(count)), rng.standard_t(4, count)
    scales = rng.uniform(0.2, 1, count) if count == 5 else np.array([0.4])
    mixture = Mixture(GAUSSIAN, weights[None], centres[None], scales[None])
    expected = scoringrules.crps_mixnorm(0.7, centres, np.broadcast_to(scales, count), weights)
    assert labelled(mixture).crps(0.7).item() == pytest.approx(float(expected), rel=1e-10)
    assert (mixture.condensed() is mixture) == (count == 5)
    y = np.linspace(-8, 8, 33)[None]
    assert_allclose(mixture.condensed().cdf(y)[0], stats.norm.cdf(y.T, centres, scales) @ weights, atol=1e-12)


def test_two_humps_give_two_modes_and_two_intervals():
    humps = labelled(
        Pooled((normal(np.array([-10.0]), np.ones(1)), normal(np.array([10.0]), np.ones(1))), np.full((1, 2), 0.5))
    )
    assert_allclose(humps.modes()["mode"], [-10, 10], atol=1e-5)
    assert_allclose(humps.hdr(0.95), [[-11.96, -8.04], [8.04, 11.96]], atol=1e-3)
    assert humps.var().item() == pytest.approx(101)


def test_one_bound_gives_the_folded_normal():
    folded, law = labelled(Bounds(0).confine(normal(np.array([1.0]), np.array([2.0])))), stats.foldnorm(0.5, scale=2)
    y = np.array([-1, 0, 0.5, 4])
    assert_allclose(folded.pdf(y).iloc[0], law.pdf(y))
    assert_allclose(folded.cdf(y).iloc[0], law.cdf(y))
    assert_allclose([folded.mean().item(), folded.var().item()], law.stats())
    assert folded.expected_shortfall(0.2).item() == pytest.approx(law.expect(ub=law.ppf(0.2), conditional=True))
    assert folded.modes()["mode"].tolist() == [0]


def test_two_bounds_keep_all_mass_of_a_wide_kernel():
    boxed = labelled(Bounds(0, 1).confine(normal(np.array([0.2]), np.array([0.6]))))
    y = np.linspace(0, 1, 2001)
    assert np.trapezoid(boxed.pdf(y).iloc[0], y) == pytest.approx(1)
    assert stats.kstest(boxed.sample(3000, rng=0).iloc[0], lambda y: boxed.cdf(y).to_numpy()[0]).pvalue > 0.001


def test_a_point_mass_at_zero():
    mixed = labelled(Inflated(normal(np.array([3.0]), np.array([1.0])), np.array([[0.4]]), np.zeros((1, 1))))
    assert mixed.point_mass([0, 1]).iloc[0].tolist() == [0.4, 0]
    assert_allclose(mixed.quantile([0.2, 0.7]).iloc[0], [0, 3])
    assert (mixed.mean().item(), mixed.var().item()) == pytest.approx((1.8, 0.6 * 10 - 1.8**2))
    assert_allclose(mixed.hdr(0.7), [[0, 0], stats.norm.interval(0.5, 3)], atol=1e-3)
    expected = scoringrules.crps_mixnorm(1.0, np.array([0, 3.0]), np.array([1e-9, 1]), np.array([0.4, 0.6]))
    assert mixed.crps(1).item() == pytest.approx(float(expected))
    assert mixed.expected_shortfall(0.7, "lower").item() == pytest.approx(0.6 * (1.5 - stats.norm.pdf(0)) / 0.7)
    assert (mixed.sample(4000, rng=0) == 0).mean(axis=None) == pytest.approx(0.4, abs=4 * np.sqrt(0.24 / 4000))
