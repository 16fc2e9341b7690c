import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import tsdensity as tsd
from tsdensity import processes as P

PROCESSES = [
    P.IID(stats.t(5)),
    P.AR(0),
    P.AR(0.8, scale=2, mean=5),
    P.AR([0.5, -0.3]),
    P.AR(0.5, df=5),
    P.AR([0.4, 0.2], df=6),
    P.ARMA(0.5, 0.4),
    P.ThresholdAR(0.5, -0.7, 0.3, (0.5, 0)),
    P.ARCH(),
    P.GARCH(0.1, 0.2, 0.7),
    P.StochasticVolatility(),
    P.CoxIngersollRoss(),
    P.GaussianCopula(0.6, 4),
    P.FractionalGaussianNoise(0.8),
]


@pytest.mark.parametrize("process", PROCESSES, ids=repr)
def test_the_first_two_values_of_a_path_follow_the_stated_densities(process):
    rng, count = np.random.default_rng(0), 4_000
    z, y = np.transpose([process.simulate(2, rng) for _ in range(count)])
    edges = np.quantile(z, [0.01, 0.2, 0.5, 0.8, 0.99]) * 1.001
    nodes, weights = np.polynomial.legendre.leggauss(12)
    half = np.diff(edges)[:, None] / 2
    x, dx = (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()
    joint = process.transition_pdf(x[:, None], x) * process.marginal_pdf(x) * np.outer(dx, dx)
    expected = count * joint.reshape(4, 12, 4, 12).sum(axis=(1, 3))
    observed = np.histogram2d(y, z, [edges, edges])[0]
    assert ((observed - expected) ** 2 / expected).sum() < stats.chi2(16).isf(1e-3)


@pytest.mark.parametrize("process", PROCESSES, ids=repr)
def test_a_step_keeps_the_mass_and_the_stationary_density(process):
    path = process.simulate(2_000, rng=1)
    y = np.quantile(path, [0.1, 0.5, 0.9])
    z = y[1] + path.std() * np.sinh(np.linspace(-3.7, 3.7, 1501))
    moved = np.nan_to_num(process.transition_pdf(y[:, None], z) * process.marginal_pdf(z))
    assert_allclose(
        integrate.simpson(moved, x=z), process.marginal_pdf(y), rtol=2e-3 if "Thresh" in repr(process) else 1e-4
    )
    assert_allclose(integrate.simpson(process.transition_pdf(z, y[:, None]), x=z), 1, atol=1e-4)
    assert process.truth_error < 1e-5
    assert_array_equal(path, process.simulate(2_000, rng=1))


def test_closed_forms():
    assert_allclose(P.AR(0.5, 2).transition_pdf([0, 1], 3), stats.norm(1.5, 2).pdf([0, 1]))
    assert_allclose(P.AR(0.6).marginal_pdf(1), stats.norm(0, 1.25).pdf(1))
    assert_allclose(P.AR(0, df=4).marginal_pdf([0, 2]), stats.t(4, scale=0.5**0.5).pdf([0, 2]), atol=1e-6)
    assert_allclose(P.ARCH(1, 0.5).transition_pdf(1, 4), stats.norm(0, 3).pdf(1))
    assert_allclose(P.ThresholdAR().transition_pdf(0, [-1, 1]), stats.norm.pdf([0.6, 0.4]))
    # With the slopes ρ and −ρ the stationary law is skew normal.
    assert_allclose(P.ThresholdAR(0.6, -0.6).marginal_pdf([-1, 1]), stats.skewnorm(-0.75, 0, 1.25).pdf([-1, 1]))


def test_fractional_noise_has_the_variance_of_fractional_brownian_motion():
    sums = [P.FractionalGaussianNoise(0.9).simulate(100, seed).sum() for seed in range(1_000)]
    assert np.mean(np.square(sums)) / 100**1.8 == pytest.approx(1, abs=4 * np.sqrt(2 / 1_000))


def test_each_says_which_assumption_it_meets():
    assert [each().mixing for each in (P.IID, P.AR, P.ARCH, P.ThresholdAR, P.CoxIngersollRoss)] == ["beta"] * 5
    assert [each().mixing for each in (P.ARMA, P.GARCH, P.StochasticVolatility)] == ["alpha"] * 3
    assert P.FractionalGaussianNoise().mixing is None


@pytest.mark.parametrize(
    "build",
    [
        lambda: P.AR(1.0),
        lambda: P.AR([0.6, 0.5]),
        lambda: P.ARMA(-1.2, 0.3),
        lambda: P.ThresholdAR(1.0, 0.2),
        lambda: P.ThresholdAR(-2, -0.6),
        lambda: P.ARCH(1, 1),
        lambda: P.GARCH(0.1, 0.3, 0.7),
        lambda: P.StochasticVolatility(1),
        lambda: P.CoxIngersollRoss(speed=0),
        lambda: P.GaussianCopula(1),
        lambda: P.FractionalGaussianNoise(1),
    ],
)
def test_non_stationary_parameters_are_refused(build):
    with pytest.raises(tsd.InputError, match="stationary"):
        build()


@pytest.mark.parametrize(
    "build",
    [lambda: P.AR(np.nan), lambda: P.AR(0.5, 0), lambda: P.AR(df=2), lambda: P.IID(3), lambda: P.AR().simulate(0)],
)
def test_other_bad_arguments_are_refused(build):
    with pytest.raises(tsd.InputError, match="must be"):
        build()
