import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from tests.distributions.cases import cell, gaussian, labelled
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.mixture import Mixture, normal
from tsdensity.distributions.quadrature import gauss_rule
from tsdensity.distributions.rounded import Rounded


@pytest.mark.parametrize("count", [1, 3, 5, 6, 40])
def test_the_rule_for_sums_is_exact_to_degree_nine(count):
    (nodes,), (weights,) = gauss_rule(np.array([float(count)]))
    midpoints, powers = (np.arange(count) + 0.5) / count, np.arange(10)[:, None]
    assert_allclose((nodes + 0.5) ** powers @ weights, (midpoints**powers).mean(axis=1))


def test_large_counts_follow_sheppard_at_no_greater_cost(monkeypatch):
    sizes, total = [], Mixture.total
    monkeypatch.setattr(Mixture, "total", lambda self, term, y: sizes.append(y.size) or total(self, term, y))
    costs = []
    for std in (1e2, 1e8):
        counts = Rounded(gaussian(7 * std + 0.3, std))
        assert_allclose([counts.mean().item(), counts.var().item()], [7 * std + 0.3, std**2 + 1 / 12], rtol=1e-8)
        costs.append(sum(sizes))
        sizes.clear()
    assert costs[1] < 1.5 * costs[0]


def test_unlike_rows_do_not_disturb_each_other():
    together = labelled(Rounded(normal(np.array([0.2, 30, 1e7]), np.array([0.1, 9, 1e5]))))
    for row in range(3):
        assert_allclose(together.to_frame().iloc[[row]], together.iloc[row].to_frame(), rtol=1e-8)
        assert together.crps(31).iloc[row] == pytest.approx(together.iloc[row].crps(31).item())


def test_log_probabilities_are_finite_far_out_and_precise_when_wide():
    narrow = labelled(Rounded(gaussian(0, 1)))
    assert_allclose(narrow.logpdf([-500, 60]).iloc[0], special.log_ndtr([-499.5, -59.5]), rtol=1e-5)
    assert narrow.pdf(0.5).item() == 0
    assert labelled(Rounded(gaussian(0, 1e12))).logpdf(3).item() == pytest.approx(stats.norm.logpdf(3, scale=1e12))


@pytest.mark.parametrize("least", [0, 1])
def test_nothing_lies_below_a_fold(least):
    counts = labelled(Rounded(Bounds(least - 0.5).confine(gaussian(1, 2))))
    assert counts.quantile(1e-300).item() == counts.expected_shortfall(0.01).item() == least
    assert counts.pdf(least - 1).item() == 0


@pytest.mark.parametrize("probability", [0, 0.3])
def test_the_quantile_of_a_counts_cdf_is_the_count(probability):
    counts, values = labelled(Inflated(Rounded(gaussian(3, 2)), cell(probability), cell(2))), np.arange(-3, 10)
    assert_array_equal(counts.quantile(counts.cdf(values).to_numpy()[0]).iloc[0], values)
