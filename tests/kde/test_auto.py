import numpy as np
import pytest
from scipy import stats

import tsdensity as tsd
from tests.benchmarks.coverage import CASES, samples
from tests.support import autoregression

PLUGIN = tsd.TransitionDensity(bandwidth="plugin")


@pytest.mark.parametrize("rho", [0, 0.5, 0.95])
def test_a_gaussian_autoregression_keeps_the_plug_in(rho):
    series = [autoregression(600, rho, seed) for seed in range(40)]
    assert np.mean([tsd.TransitionDensity().fit(x).bandwidth == PLUGIN.fit(x).bandwidth for x in series]) >= 0.9


def test_a_nonlinear_map_is_cross_validated_and_the_summary_says_so():
    ((x,),), y, z = samples("Logistic map", 1000, 1), np.linspace(0, 17, 300), np.array([[5], [9], [14]])
    fit, rule = tsd.TransitionDensity().fit(x), PLUGIN.fit(x)
    errors = [np.sum((each.pdf(y, z) - CASES["Logistic map"].transition_pdf(y, z)) ** 2) for each in (fit, rule)]
    assert errors[0] < errors[1] / 4
    assert fit.bandwidth == tsd.TransitionDensity(bandwidth="cv_ml").fit(x).bandwidth
    for fact in (f"{rule.bandwidth.a:.7g}, not taken", "likelihood cross-validation", f"{fit.rho:.6f}"):
        assert fact in str(fit.summary())


@pytest.mark.parametrize("n", [100, 3000])
def test_one_wild_value_does_not_widen_the_forecast(n):
    x = np.random.default_rng(0).standard_normal(n + 1)
    x[50] = 1e6
    np.testing.assert_allclose(tsd.TransitionDensity().fit(x).forecast().interval(0.9), [[-1.64, 1.64]], atol=0.5)


def test_a_persistent_heavy_tailed_rate_is_not_blurred():
    x = 5 + np.cumsum(0.05 * stats.t(4).rvs(5000, random_state=0))
    fit = tsd.TransitionDensity().fit(x)
    assert fit.given(np.median(x)).std().item() == pytest.approx(np.diff(x).std(), rel=0.12)
    assert tsd.TransitionDensity(shear=0).fit(x[:1000]).bandwidth.shear == 0


def test_a_function_is_a_rule():
    x = autoregression(100)
    fit = tsd.TransitionDensity(2, bandwidth=lambda y, z: tsd.Bandwidth(y.std(), z.std(axis=0))).fit(x)
    np.testing.assert_allclose([fit.bandwidth.a, *fit.bandwidth.b], [x[2:].std(), x[1:-1].std(), x[:-2].std()])
    assert tsd.TransitionDensity(bandwidth=lambda y, z: z.ndim / 4).fit(x).bandwidth == tsd.Bandwidth(0.25)
    with pytest.raises(tsd.InputError, match="must return"):
        tsd.TransitionDensity(bandwidth=lambda y, z: "wide").fit(x)
