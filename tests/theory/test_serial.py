"""The variance with its serial terms, and the laboratory's further targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import tsdensity as tsd
from tsdensity import processes, theory

FIXED = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.4))


def test_independent_draws_have_the_variance_of_a_formula():
    """No two transitions covary, since ψ has mean zero given its state."""
    y, z, a, n = 1.0, 0.0, 0.5, 1e6

    def moments(at):
        return norm.pdf(at, 0, np.hypot(1, a)), norm.pdf(at, 0, np.hypot(1, a / 2**0.5)) / (2 * np.pi**0.5 * a)

    (mean, square), (marginal, marginal_square) = moments(y), moments(z)
    found = theory.variance(processes.AR(0), y, z, n, a, serial=True)
    assert found == pytest.approx((square - mean**2) * marginal_square / marginal**2 / n, rel=1e-4)


@pytest.mark.parametrize(
    ("process", "target"),
    [(processes.AR(0.9, 0.19**0.5), target) for target in ("density", "cdf", "quantile", "mean", "shortfall")]
    + [
        (processes.ARCH(0.3, 0.7), "density"),
        (processes.VAR(), "density"),
        (processes.FractionalGaussianNoise(0.8), "cdf"),
    ],
)
def test_the_theory_is_the_simulated_variance(process, target):
    points = {"quantile": [(0.2, 0)], "shortfall": [(0.1, 0), (0.9, 0)]}.get(target, [(0.5, 0)])
    points = [(0.5, [0, 0])] if isinstance(process, processes.VAR) else points
    table = tsd.monte_carlo(process, FIXED, 2000, points, 400, target=target, intervals=0, integrated=False).table
    assert (
        abs(table["variance"] - table["variance_theory"]) < 3 * table["variance_mcse"] + 0.1 * table["variance"]
    ).all()


def test_the_exact_sums_agree_with_the_simulated_ones():
    y, z, wide = [0, 1, 0.5], [0, 0, 1], tsd.Bandwidth(0.3, 0.4, 0.3, shear=0.4)
    exact, simulated = (
        theory.covariance(processes.AR(0.7, df=df), y, z, 20_000, wide, serial=True) for df in (None, 1e4)
    )
    assert_allclose(simulated, exact, atol=0.05 * exact.max())


def test_under_long_memory_the_limit_has_rank_one():
    def share(process, n):
        values = np.linalg.eigvalsh(
            theory.covariance(process, [-1, 0.5, 1.5], [0, 0, 0.5], n, n ** (-1 / 6), serial=True)
        )
        return values[-1] / values.sum()

    long = processes.FractionalGaussianNoise(0.9)
    assert share(processes.AR(0.5), 1e6) < 0.6 < share(long, 1e3) < 0.97 < share(long, 1e6)


def test_coverage_follows_each_models_bias():
    models = {
        "narrow": tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.15)),
        "wide": tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.9)),
    }
    table = tsd.monte_carlo(processes.AR(0.5), models, points=[(0, 0)], replications=300, intervals=60).table
    assert_allclose(table["coverage"], [0.95, 0], atol=0.04)
    assert_allclose(table["coverage_theory"], [0.95, 0], atol=0.01)
    assert table["inference_coverage"].iloc[0] > 0.85
    assert table["inference_coverage"].count() == 1


def test_theoretical_correlations_are_correlations():
    table = tsd.monte_carlo(processes.ARCH(0.3, 0.7), n=250, replications=20, intervals=0).correlations()
    assert table.filter(like="correlation_").abs().max(axis=None) <= 1
    assert table["correlation_theory"].notna().all()


@pytest.mark.parametrize("model", [tsd.TransitionDensity(), tsd.GaussianAR(1)])
@pytest.mark.parametrize(("target", "score"), [("mean", 0), ("shortfall", -norm.pdf(norm.ppf(0.1)) / 0.1)])
def test_targets_some_steps_ahead(model, target, score):
    study = tsd.monte_carlo(processes.AR(0.5), model, 2000, [(0.1, 1)], 10, target=target, horizon=3, integrated=False)
    assert study.table["truth"].item() == pytest.approx(0.125 + score * (1 + 0.25 + 0.0625) ** 0.5, abs=1e-4)
    assert abs(study.table["bias"].item()) < 0.08


def test_the_bias_of_the_mean_is_the_design_bias():
    """Nadaraya-Watson's is b² m′(z) f′(z)/f(z) for a straight line."""
    assert theory.bias(processes.AR(0.6, 0.8), 0, 1.0, 0.1, target="mean") == pytest.approx(-0.01 * 0.6, rel=1e-3)


def test_a_vector_autoregression_has_its_covariances():
    process = processes.VAR([[0.5, 0.3], [-0.2, 0.7]], [[1, 0.5], [0.5, 2]], [1, -1])
    x = process.simulate(200_000, rng=0) - [1, -1]
    assert_allclose([x.T @ x / len(x), x[2:].T @ x[:-2] / len(x)], process.autocovariances(3)[[0, 2]], atol=0.06)
    study = tsd.monte_carlo(process, {"kernel": FIXED, "linear": tsd.GaussianAR(1)}, 500, [(1.5, [2, -1])], 10)
    assert_allclose(study.table["truth"], norm.pdf(0))
    assert abs(study.table["bias"].iloc[1]) < 0.02
