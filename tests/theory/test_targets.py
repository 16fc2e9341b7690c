import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tsdensity import processes, theory

AR, R = processes.AR(0.5), 1 / (2 * np.sqrt(np.pi))


def test_the_distribution_functions_theory_on_independent_normals():
    y, a, b = np.array([-1.0, 0.5]), 0.2, 0.3
    below, g, widths = stats.norm.cdf(y), stats.norm.pdf(y), tsd.Bandwidth(a, b)
    variance = R * (below * (1 - below) - a * g / np.sqrt(np.pi)) / (1000 * b * stats.norm.pdf(0.7))
    for target, at, bias, scale in (("cdf", y, -(a**2) * y * g / 2, 1), ("quantile", below, a**2 * y / 2, g**2)):
        assert_allclose(theory.bias(processes.IID(), at, 0.7, widths, target=target), bias, rtol=1e-3)
        assert_allclose(
            theory.variance(processes.IID(), at, 0.7, 1000, widths, target=target), variance / scale, rtol=1e-3
        )


@pytest.mark.parametrize(("target", "points"), [("cdf", [(-0.5, 1), (1.2, 1)]), ("quantile", [(0.2, 1), (0.8, 1)])])
def test_a_study_bears_out_the_theory(target, points):
    study = tsd.monte_carlo(AR, None, 2000, points, 300, target=target, intervals=100, integrated=False)
    table, pair, truth = study.table, study.correlations().iloc[0], stats.norm(0.5)
    assert_allclose(table["truth"], truth.cdf(table["y"]) if target == "cdf" else truth.ppf(table["p"]), atol=1e-5)
    for name in ("bias", "variance", "coverage"):
        allowance = 3 * table[f"{name}_mcse"] + 0.1 * table[f"{name}_theory"].abs() * (name != "coverage")
        assert ((table[name] - table[f"{name}_theory"]).abs() < allowance).all()
    assert pair["correlation"] == pytest.approx(pair["correlation_theory"], abs=3 * pair["correlation_mcse"])


@pytest.mark.parametrize("target", ["cdf", "quantile"])
def test_the_integrated_error_is_the_naive_one(target):
    study, truth = tsd.monte_carlo(AR, None, 300, [(0.5, 1)], 3, target=target), stats.norm(0.5)
    y, p, fits = np.linspace(-6, 7, 1301), np.linspace(0.05, 0.95, 10), [study.replay(300, k) for k in range(3)]
    errors = [
        np.trapezoid((f.cdf(y, 1) - truth.cdf(y)) ** 2, y)
        if target == "cdf"
        else np.mean((f.quantile(p, 1) - truth.ppf(p)) ** 2)
        for f in fits
    ]
    assert study.table["mise"].item() == pytest.approx(np.mean(errors), rel=0.01)


@pytest.mark.parametrize("target", ["density", "cdf"])
def test_separate_bandwidths_minimise_the_error(target):
    process, options = processes.AR([0.5, 0.2]), {"lags": 2, "target": target}
    best = theory.optimal_bandwidth(process, [0.3, 0], 1000, separate=True, **options)

    def error(widths):
        return theory.aimse(process, [0.3, 0], 1000, tsd.Bandwidth(widths[0], widths[1:]), target == "cdf", **options)

    widths = np.append(best.a, best.b)
    assert error(widths) < min(error(widths * np.exp(step)) for step in 0.03 * np.vstack([np.eye(3), -np.eye(3)]))
    with pytest.raises(tsd.InputError, match="adds no bias"):
        theory.optimal_bandwidth(processes.IID(), 0, 1000, separate=True, target=target)


def test_the_common_bandwidth_for_the_distribution_function():
    best = theory.optimal_bandwidth(AR, 1, 1000, y=1.5, target="cdf").a
    errors = [theory.amse(AR, 1.5, 1, 1000, best * k, target="cdf") for k in (1, 0.97, 1.03)]
    assert np.argmin(errors) == 0
