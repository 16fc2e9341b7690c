import numpy as np
import pytest
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression

N, RHO = 20_000, 0.5
R, W = 1 / (2 * np.sqrt(np.pi)), 1 - RHO**2


def constants(selector, **options):
    """a n^(1/6) on several series of variance 1."""
    model = tsd.TransitionDensity(bandwidth=selector, **options)
    return np.array([model.fit(np.sqrt(W) * autoregression(N, RHO, seed)).bandwidth.a for seed in range(6)]) * N ** (
        1 / 6
    )


def assert_near(found, expected):
    # The pilot's own smoothing leaves a bias of order n^(-1/4), about 8% here.
    assert abs(found.mean() / expected - 1) < 0.08 + 3 * stats.sem(found) / expected


@pytest.mark.parametrize(("case", "expected"), [("equal", 0.915267), ("roussas", 0.906685)])
def test_rule_for_one_state_estimates_the_gaussian_one(case, expected):
    assert_near(constants(tsd.PilotPlugIn(case, z=0)), expected)


@pytest.mark.parametrize("case", ["equal", "roussas"])
def test_pointwise_rule_at_the_mode(case):
    g, f = stats.norm.pdf(0, scale=np.sqrt(W)), stats.norm.pdf(0)
    b1, b2 = -g / W, -g / 2
    variance, bias = (R**2 * g / f, b1 - b2) if case == "equal" else ((R * g + R**2) * g / f, b1)
    assert_near(constants(tsd.PilotPlugIn(case, z=0, y=0)), (variance / (2 * bias**2)) ** (1 / 6))


def test_balanced_weights_have_no_design_bias():
    # Away from the mean only Nadaraya-Watson pays for the slope of f(z); local linear's bias is the same at any z.
    expected = 0.915267 * (stats.norm.pdf(0) / stats.norm.pdf(1.5)) ** (1 / 6)
    balanced = constants(tsd.PilotPlugIn(z=1.5), method="ll")
    assert_near(balanced, expected)
    assert (constants(tsd.PilotPlugIn(z=1.5)) < balanced).mean() > 0.8


@pytest.mark.parametrize(("y", "z"), [(np.sqrt(W), 0), (50, 0), (0, 500)], ids=["inflection", "far y", "far z"])
def test_a_vanishing_bias_is_guarded(y, z):
    assert constants(tsd.PilotPlugIn(z=z, y=y)).max() < 3.1 * 0.915267
