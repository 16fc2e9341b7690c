from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import KERNELS, PEERS, autoregression, naive_weights, pairs
from tsdensity.kde.selectors import SELECTORS
from tsdensity.kde.selectors.base import Problem
from tsdensity.kde.selectors.cross_validation.binned import Binned
from tsdensity.kde.selectors.cross_validation.cells import cells_of
from tsdensity.kde.selectors.cross_validation.direct import Direct
from tsdensity.kde.selectors.cross_validation.gathered import Gathered
from tsdensity.kde.selectors.cross_validation.search import minimise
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


@pytest.mark.parametrize("loss", ["ls", "ml", "cdf"])
@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_gradients_match_finite_differences(kernel, method, loss):
    estimator = tsd.TransitionDensity(2, kernel, method).fit(autoregression(120)).estimator
    sample = StandardisedPairs.of(Problem.of(estimator.transitions, estimator.kernel, estimator.method), trim=0.1)
    criterion, at = (
        Direct(sample, sample.pairs, estimator.kernel, estimator.method, loss, 1),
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
        StandardisedPairs(transitions, np.zeros(1), np.ones(2), np.ones(2), np.zeros(2), None),
        np.full(2, 1 / 8),
        loss,
        gap=3,
    )
    expected = naive_criterion(x, [1], 0.5, 0.6, loss, 3) / (199 if loss == "ml" else 1)
    assert binned(np.array([0.5, 0.6]))[0] == pytest.approx(expected, rel=1e-9)


@LOSSES
@pytest.mark.parametrize("method", ["ll", "wnw"])
@pytest.mark.parametrize(("gap", "tolerance"), [(0, 1e-6), (2, 1e-3)])
def test_binned_balanced_weights_are_the_direct_ones_on_the_lattice(method, loss, gap, tolerance):
    sample, estimator = standardised(autoregression(600, seed=6), 1, method)
    rounded = replace(sample.pairs, y=np.round(sample.pairs.y * 8) / 8, z=np.round(sample.pairs.z * 8) / 8)
    sample, at = replace(sample, pairs=rounded), np.array([0.3, 0.5])
    direct = Direct(sample, rounded, estimator.kernel, estimator.method, loss, gap)
    binned = Binned(sample, np.full(2, 1 / 8), loss, gap, estimator.method)
    assert binned(at)[0] == pytest.approx(direct(at)[0], rel=tolerance)


def standardised(x, lags, method):
    estimator = tsd.TransitionDensity(lags, method=method, bandwidth="plugin").fit(x).estimator
    problem = Problem.of(estimator.transitions, estimator.kernel, estimator.method)
    return StandardisedPairs.of(problem, trim=0.05), estimator


@LOSSES
@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize("lags", [1, 2])
def test_the_compiled_criterion_is_the_direct_one(lags, method, loss):
    x = autoregression(400, seed=3)
    x[[50, 200]] = np.nan, 40
    (sample, estimator), at = standardised(x, lags, method), np.array([0.4, 0.5, 0.8])[: lags + 1]
    # The values are rounded to a fifth of a for least squares, and to an eighth for the likelihood.
    pairs = replace(sample.pairs, y=np.rint(sample.pairs.y / 0.4) * 0.4)
    found = Gathered(sample, pairs, estimator.method, loss, 2, at, 400)(at)
    expected = Direct(sample, pairs, estimator.kernel, estimator.method, loss, 2)(at)
    assert_allclose(np.append(*found), np.append(*expected), atol=1e-3 if method == "wnw" else 2e-4)


@pytest.mark.parametrize("loss", ["ls", "ml", "cdf"])
@pytest.mark.parametrize(("method", "gap"), [("nw", 0), ("nw", 3), ("nw", 30), ("ll", 0), ("wnw", 0)])
def test_transitions_that_share_a_state_share_a_cell_without_error(method, gap, loss):
    sample, estimator = standardised(autoregression(600, seed=3), 2, method)
    at = np.array([0.4, 0.5, 0.8])
    # Sixty states, far enough apart to have a cell each. On a lattice some would lie exactly on the others' hull.
    grid = np.stack(np.meshgrid(np.arange(-5, 5) * 0.5, np.arange(-3, 3) * 0.8), axis=-1).reshape(-1, 2)
    states = grid + np.random.default_rng(0).uniform(-0.1, 0.1, grid.shape)
    nearest = ((sample.pairs.z[:, None] - states) ** 2).sum(axis=2).argmin(axis=1)
    pairs = replace(sample.pairs, y=np.rint(sample.pairs.y / 0.4) * 0.4, z=states[nearest])
    assert (cells_of(pairs, at[1:], gap, 0).max() < 100) == (gap < 30)
    found = Gathered(sample, pairs, estimator.method, loss, gap, at, 0)(at)
    expected = Direct(sample, pairs, estimator.kernel, estimator.method, loss, gap)(at)
    assert_allclose(np.append(*found), np.append(*expected), atol=1e-3 if method == "wnw" else 2e-4)


@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize(("loss", "trim"), [("cdf", 0.05), ("ml", 0), ("ls", 0.05)])
@pytest.mark.parametrize("has_categories", [False, True])
def test_the_compiled_criterion_takes_every_loss_and_categorical_states(has_categories, loss, trim, method):
    rng = np.random.default_rng(0)
    columns = {
        "kind": rng.choice(list("abc"), 500),
        "number": rng.standard_normal(500),
        "grade": pd.Categorical(rng.choice([1, 2, 5], 500), ordered=True),
    }
    x = autoregression(500, seed=3)
    x[200] = 9
    exog = pd.DataFrame(columns)[list(columns) if has_categories else ["number"]]
    estimator = tsd.TransitionDensity(method=method, bandwidth="plugin").fit(x, exog=exog).estimator
    sample = StandardisedPairs.of(Problem.of(estimator.transitions, estimator.kernel, estimator.method), trim)
    at = np.array([0.4, 0.5, 0.6, 0.9, 0.7])[: len(sample.start)]
    pairs = replace(sample.pairs, y=np.rint(sample.pairs.y / 0.4) * 0.4)
    found = Gathered(sample, pairs, estimator.method, loss, 1, at, 500)(at)
    expected = Direct(sample, pairs, estimator.kernel, estimator.method, loss, 1)(at)
    assert_allclose(np.append(*found), np.append(*expected), atol=1e-3 if method == "wnw" else 2e-4)


@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
def test_the_compiled_criterion_is_finite_where_every_state_is_lonely(method):
    sample, estimator = standardised(np.random.default_rng(0).standard_cauchy(700), 2, method)
    for loss in ("ls", "ml"):
        criterion = Gathered(sample, sample.pairs, estimator.method, loss, 2, sample.start, 700)
        for at in ([0.1, 1e6, 0.005], [0.005, 0.005, 0.005], [30, 1e6, 1e6]):
            assert np.isfinite(np.append(*criterion(np.array(at)))).all()


@pytest.mark.parametrize(("most", "tolerance"), [(36_000_000, 0.05), (500_000, 0.25)])
def test_the_search_ends_near_the_whole_criterions_minimum(monkeypatch, most, tolerance):
    monkeypatch.setattr("tsdensity.kde.selectors.cross_validation.selector._MOST_PAIRS", most)
    x = autoregression(1500, (0.6, -0.3), seed=7)
    selection, (sample, estimator) = select(x, "cv_ml", lags=2), standardised(x, 2, "nw")
    assert ("subsample" in selection.rule) == (most < 1e6)
    whole = Direct(sample, sample.pairs, estimator.kernel, estimator.method, "ml", 2)
    best = minimise(whole, sample.start, sample.floor, 1500).bandwidths
    assert_allclose(vector(selection.bandwidth) / sample.scales, best, rtol=tolerance)


def test_the_distribution_functions_criterion_is_the_naive_one():
    x = autoregression(80, seed=4)
    (y, z), fit = pairs(x, [1]), tsd.TransitionDensity(bandwidth=tsd.CrossValidation("cdf", gap=0, trim=0)).fit(x)

    def naive(a, b):
        grid, weights = np.quantile(y, np.arange(0.01, 1, 0.02)), KERNELS["gaussian"]((z - z.T) / b) * (1 - np.eye(79))
        estimates = weights @ stats.norm.cdf((grid - y[:, None]) / a) / weights.sum(axis=1, keepdims=True)
        return np.mean((estimates - (y[:, None] <= grid)) ** 2)

    a, b = vector(fit.bandwidth)
    assert fit.selection.criterion == pytest.approx(naive(a, b), rel=1e-9)
    assert naive(a, b) < min(naive(a * i, b * j) for i, j in [(1.1, 1), (0.9, 1), (1, 1.1), (1, 0.9)])


def test_a_users_weight_multiplies_each_loss():
    x = 10 + 3 * autoregression(60, seed=5)
    (y, z), selector = pairs(x, [1]), tsd.CrossValidation("ml", gap=0, trim=0, weight=lambda z: (z > 10) * z)
    weights = KERNELS["gaussian"]((z - z.T) / 2) * (1 - np.eye(59))
    density = (weights * KERNELS["gaussian"](y - y[:, None])).sum(axis=1) / weights.sum(axis=1)
    found = tsd.TransitionDensity(bandwidth=selector).fit(x).criterion([tsd.Bandwidth(1, 2)])
    assert_allclose(found, -((z > 10) * z)[:, 0] @ np.log(density))
    for weight, message in [(lambda z: -z, "not negative"), (lambda z: z > 99, "zero at every")]:
        with pytest.raises(tsd.InputError, match=message):
            select(x, tsd.CrossValidation(weight=weight))


@pytest.mark.parametrize("selector", ["auto", "cv_ls", "cv_ml", "pilot"])
@pytest.mark.parametrize("n", [200, 1500])
def test_the_order_of_pairs_changes_nothing(selector, n):
    z, noise = np.random.default_rng(0).standard_normal((2, n))
    y, model = np.round(np.sin(2 * z) + 0.3 * noise, 2), tsd.TransitionDensity(bandwidth=selector)
    given, by_y = model.fit_pairs(y, z), model.fit_pairs(np.sort(y), z[np.argsort(y)])
    assert given.bandwidth == by_y.bandwidth
    assert_allclose(given.inference(0, 0), by_y.inference(0, 0))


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
    for seed in range(300 if selector in ("cv_ls", "cv_ml", "pilot") else 30):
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


def test_the_search_converges_on_a_series_that_spans_many_orders_of_magnitude():
    assert select(np.exp(3 * autoregression(2500, (0.8,))), "cv_ml", lags=2).converged


@LOSSES
def test_a_long_series_criterion_is_the_naive_one_over_a_wide_range_of_bandwidths(loss):
    x = autoregression(1200)
    fit, widths = tsd.TransitionDensity(2, bandwidth="plugin").fit(x), [0.05, 0.3, 5.0]
    found = fit.criterion([tsd.Bandwidth(a, 0.6) for a in widths], tsd.CrossValidation(loss, gap=0, trim=0))
    y, z = x[2:], np.column_stack([x[1:-1], x[:-2]])
    weights = np.exp(-((z[:, None] - z) ** 2).sum(axis=2) / (2 * 0.6**2)) * (1 - np.eye(len(y)))
    weights /= weights.sum(axis=1, keepdims=True)
    for a, value in zip(widths, found, strict=True):
        own, overlaps = (stats.norm.pdf(y[:, None] - y, scale=scale) for scale in (a, a * np.sqrt(2)))
        densities = (weights * own).sum(axis=1)
        squares = np.mean(((weights @ overlaps) * weights).sum(axis=1) - 2 * densities)
        assert value == pytest.approx(squares if loss == "ls" else -np.log(densities).sum(), rel=0.005)
