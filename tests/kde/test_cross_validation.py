import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import KERNELS, PEERS, autoregression, naive_weights, pairs
from tsdensity.kde.selectors import SELECTORS
from tsdensity.kde.selectors.base import Problem
from tsdensity.kde.selectors.cross_validation.binned import Binned
from tsdensity.kde.selectors.cross_validation.direct import Direct
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs

LOSSES = pytest.mark.parametrize("loss", ["ls", "ml"])


def select(x, selector, **options):
    return tsd.TransitionDensity(bandwidth=selector, **options).fit(x).selection


def vector(bandwidth):
    return np.hstack([bandwidth.a, bandwidth.b])


def naive_criterion(x, lags, a, b, loss, gap, kernel="gaussian", method="nw"):
    y, z = pairs(x, lags)
    grid = np.linspace(y.min() - 7 * a, y.max() + 7 * a, 300 if kernel == "gaussian" else 20_000)
    on_grid, total = KERNELS[kernel]((grid - y[:, None]) / a) / a, 0
    for i in range(len(y)):
        rest = np.abs(np.arange(len(y)) - i) > gap
        weights = np.zeros(len(y))
        weights[rest] = naive_weights(z[i], z[rest], b, kernel, method)
        if loss == "ml":
            weights = np.maximum(weights, 0) / np.maximum(weights, 0).sum()
        density = weights @ KERNELS[kernel]((y[i] - y) / a) / a
        total += (
            -np.log(density) if loss == "ml" else (np.trapezoid((weights @ on_grid) ** 2, grid) - 2 * density) / len(y)
        )
    return total


@pytest.mark.parametrize("case", PEERS["cross_validation"], ids=lambda c: f"{c['source']} {c['dataset']} {c['method']}")
def test_criteria_and_choices_of_statsmodels_and_np(case):
    data, selector = PEERS["inputs"][case["dataset"]], tsd.CrossValidation(case["method"][-2:], gap=0, trim=0)
    fit = tsd.TransitionDensity(data["lags"], bandwidth=selector).fit(data["series"])
    found = fit.criterion([tsd.Bandwidth(a, b) for a, *b in case["bandwidths"]])
    assert_allclose(found, case["sign"] * np.array(case["objective"]), rtol=0, atol=1e-9)
    assert fit.selection.converged
    assert fit.selection.criterion == pytest.approx(fit.criterion([fit.bandwidth])[0], abs=1e-9)
    if case["selected"]:
        assert fit.selection.criterion <= case["sign"] * case["selected"]["fval"] + 1e-9
    if case["dataset"] == "ar1":
        assert_allclose(vector(fit.bandwidth), case["selected"]["bw"], rtol=0.002)


@LOSSES
@pytest.mark.parametrize("method", ["nw", "ll"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_criterion_with_a_gap_is_the_naive_one(kernel, method, loss):
    x = autoregression(50, seed=1)
    fit = tsd.TransitionDensity(2, kernel, method).fit(x)
    found = fit.criterion([tsd.Bandwidth(0.9, [1.5, 2])], tsd.CrossValidation(loss, gap=3, trim=0))[0]
    expected = naive_criterion(x, [1, 2], 0.9, [1.5, 2], loss, 3, kernel, method)
    assert found == pytest.approx(expected, rel=1e-3 if kernel == "uniform" else 1e-6)


@LOSSES
def test_weighted_criterion_is_the_naive_one(loss):
    x = autoregression(40, seed=2)
    fit = tsd.TransitionDensity(method="wnw").fit(x)
    y, z = pairs(x, [1])
    grid, losses = np.linspace(-9, 9, 400), []
    for i in range(len(y)):
        rest = np.arange(len(y)) != i
        weights = naive_weights(z[i], z[rest], 1.0, method="wnw" if z.min() < z[i] < z.max() else "nw")
        density, *curve = KERNELS["gaussian"](np.append(y[i], grid)[:, None] - y[rest]) @ weights
        losses.append(-np.log(density) * len(y) if loss == "ml" else np.trapezoid(np.square(curve), grid) - 2 * density)
    found = fit.criterion([tsd.Bandwidth(1)], tsd.CrossValidation(loss, gap=0, trim=0))[0]
    assert found == pytest.approx(np.mean(losses), rel=1e-6)


@LOSSES
@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_gradients_match_finite_differences(kernel, method, loss):
    estimator = tsd.TransitionDensity(2, kernel, method).fit(autoregression(120)).estimator
    sample = StandardisedPairs.of(Problem.of(estimator.transitions, estimator.kernel, estimator.method), trim=0.1)
    criterion, at = (
        Direct(sample, (sample.pairs,), estimator.kernel, estimator.method, loss, 1),
        np.array([0.4, 0.6, 0.9]),
    )
    differences = [(criterion(at * np.exp(h))[0] - criterion(at / np.exp(h))[0]) / 2e-6 for h in 1e-6 * np.eye(3)]
    assert_allclose(criterion(at)[1], differences, atol=2e-6)


@LOSSES
@pytest.mark.parametrize("gap", [0, 4])
def test_binned_criterion_is_close_to_the_naive_one(loss, gap):
    x = autoregression(700, 0.8, seed=5)
    selector = tsd.CrossValidation(loss, gap, trim=0)
    fit = tsd.TransitionDensity(bandwidth=selector).fit(x)
    assert "binned" in fit.selection.rule
    a, b = vector(fit.bandwidth)
    best = naive_criterion(x, [1], a, b, loss, gap)
    assert fit.selection.criterion == pytest.approx(best, rel=5e-3)
    for i, j in [(1.25, 1), (0.8, 1), (1, 1.25), (1, 0.8)]:
        assert best < naive_criterion(x, [1], a * i, b * j, loss, gap)


@LOSSES
def test_binning_is_exact_on_data_that_lie_on_the_lattice(loss):
    x = np.round(autoregression(200, seed=6) * 8) / 8
    transitions = tsd.TransitionDensity().fit(x).transitions
    binned = Binned(
        StandardisedPairs(transitions, np.ones(2), np.ones(2), np.zeros(2), None), np.full(2, 1 / 8), loss, gap=3
    )
    expected = naive_criterion(x, [1], 0.5, 0.6, loss, 3) / (199 if loss == "ml" else 1)
    assert binned(np.array([0.5, 0.6]))[0] == pytest.approx(expected, rel=1e-9)


def test_subsamples_agree_with_the_whole_sample():
    x, model = autoregression(2500, seed=7), tsd.TransitionDensity(bandwidth="cv_ml", method="ll")
    fit = model.fit(x)
    assert "subsamples" in fit.selection.rule
    estimator = fit.estimator
    sample = StandardisedPairs.of(Problem.of(estimator.transitions, estimator.kernel, estimator.method), trim=0.05)
    whole = Direct(sample, (sample.pairs,), estimator.kernel, estimator.method, "ml", 2)
    chosen = vector(fit.bandwidth) / sample.scales
    assert whole(chosen)[0] < min(whole(chosen * 1.6)[0], whole(chosen / 1.6)[0])


@LOSSES
def test_an_irrelevant_lag_is_smoothed_away(loss):
    choices = [select(autoregression(400, [0, 0.8], seed), f"cv_{loss}", lags=2).bandwidth.b for seed in range(5)]
    idle, active = np.median(choices, axis=0)
    assert idle > 2
    assert active < 0.6


@pytest.mark.parametrize("n", [300, 5000])
def test_an_outlier_barely_moves_the_least_squares_choice(n):
    x = autoregression(n, seed=8)
    spoilt = np.where(np.arange(n) == n // 2, 10_000 * x.std(), x)
    assert_allclose(vector(select(spoilt, "cv_ls").bandwidth), vector(select(x, "cv_ls").bandwidth), rtol=0.1)


@pytest.mark.parametrize("selector", ["cv_ls", "cv_ml", "pilot"])
@pytest.mark.parametrize("n", [300, 3000])
def test_ties_do_not_drive_a_bandwidth_to_zero(selector, n):
    rng = np.random.default_rng(9)
    rate = np.round(autoregression(n, 0.95) * 0.5 * 4) / 4
    assert vector(select(rate, selector).bandwidth).min() > (0.1 if selector == "pilot" else 0.1249)
    sparse = rng.standard_normal(n) * (rng.random(n) > 0.85)
    assert vector(select(sparse, selector).bandwidth).min() > 0.1 * sparse.std()


@pytest.mark.parametrize("selector", SELECTORS)
def test_short_series_give_finite_positive_bandwidths(selector):
    for seed in range(300):
        rng = np.random.default_rng(seed)
        x = [autoregression(40, 0.9, seed), rng.standard_cauchy(40), rng.poisson(2, 40)][seed % 3]
        found = vector(select(x, selector).bandwidth)
        assert np.isfinite(found).all()
        assert found.min() > 0


@pytest.mark.parametrize("selector", ["cv_ls", "cv_ml", "pilot"])
@pytest.mark.parametrize("n", [100, 2000])
def test_a_nudge_does_not_make_the_choice_jump(selector, n):
    for seed in range(10):
        x = autoregression(n, seed=seed)
        nudged = x + 0.001 * x.std() * (np.arange(n) == 7 * seed)
        assert_allclose(vector(select(nudged, selector).bandwidth), vector(select(x, selector).bandwidth), rtol=0.02)


def test_the_summary_says_how_the_search_ended():
    counts = np.random.default_rng(0).poisson(1, 400)
    fit = tsd.TransitionDensity(bandwidth="cv_ls").fit(counts)
    assert fit.selection.at_bound == ("a",)
    assert "lower bound" in str(fit.summary())
    assert "converged" in str(fit.summary())
