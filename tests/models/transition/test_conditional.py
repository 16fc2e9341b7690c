import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import KERNELS, PEERS, autoregression, naive_weights, pairs

X = autoregression(150, [0.5, 0.2])


def fit_of(case):
    data = PEERS["inputs"][case["dataset"]]
    kernel, method = case.get("kernel", "gaussian"), case.get("method", "nw")
    fit = tsd.TransitionDensity(data["lags"], kernel, method, tsd.Bandwidth(case["h_y"], case["h_z"])).fit(
        data["series"]
    )
    return fit, np.squeeze(case["z"])


@pytest.mark.parametrize(
    "case", PEERS["densities"], ids=lambda c: f"{c['source']} {c['dataset']} {c['kernel']} {c['method']}"
)
def test_values_of_statsmodels_and_np(case):
    fit, z = fit_of(case)
    defined = ~np.array(case.get("empty_window", [False] * len(z)))
    y = np.array(case["y"])[defined]
    assert_allclose(fit.pdf(y, z[defined]), np.array(case["pdf"])[defined], rtol=0, atol=1e-9)
    # np's approximate erf is off by 1.1e-7 where local linear weights are large, hence the relative term.
    relative = 1e-7 if case["method"] == "ll" else 0
    assert_allclose(fit.cdf(y, z[defined]), np.array(case["cdf"])[defined], rtol=relative, atol=1e-7)


@pytest.mark.parametrize("case", PEERS["quantiles"], ids=lambda c: c["dataset"])
def test_quantiles_of_np_and_roots_beyond_the_sample(case):
    fit, z = fit_of(case)
    levels = np.array(case["tau"])[:, None]
    found, inside = fit.quantile(levels, z), ~np.array(case["true_root_outside_sample_range"])
    assert_allclose(found[inside], np.array(case["quantile"])[inside], atol=1e-5)
    assert_allclose(fit.cdf(found, z), np.broadcast_to(levels, found.shape), atol=1e-12)
    assert fit.quantile(1e-9, z[0]) < fit.history.values.min()


@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_chosen_lags_against_the_definition(kernel, method):
    fit = tsd.TransitionDensity([1, 3], kernel, method, tsd.Bandwidth(0.4, [0.6, 0.9])).fit(X)
    (values, past), z, y = pairs(X, [1, 3]), np.array([0.8, -0.2]), np.linspace(-2, 2, 9)
    expected = KERNELS[kernel]((y[:, None] - values) / 0.4) / 0.4 @ naive_weights(z, past, [0.6, 0.9], kernel, method)
    assert_allclose(fit.pdf(y, z), expected, atol=1e-6 if method == "wnw" else 1e-12)
    assert fit.cdf(fit.quantile(0.3, z), z) == pytest.approx(0.3)


def test_three_separate_bandwidths_and_the_roussas_mass():
    fit = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.4, 0.9, 0.2)).fit(X)
    top, bottom = stats.norm.pdf(0.1, X[:-1], 0.9), stats.norm.pdf(0.1, X[:-1], 0.2).sum()
    assert fit.pdf(0.5, 0.1) == pytest.approx(stats.norm.pdf(0.5, X[1:], 0.4) @ top / bottom)
    assert fit.cdf(np.inf, 0.1) == pytest.approx(top.sum() / bottom)
    assert top.sum() / bottom < 0.95
    assert fit.cdf(fit.quantile(0.5, 0.1), 0.1) == pytest.approx(0.5)
    with pytest.warns(tsd.UndefinedEstimateWarning, match="above the estimate's total mass"):
        assert np.isnan(fit.quantile(0.99, 0.1))
    assert fit.given(0.1).cdf(np.inf).item() == pytest.approx(1)


def test_a_bandwidth_matrix_is_a_bivariate_normal_kernel():
    matrix = np.array([[0.5, 0.2], [0.2, 0.3]])
    fit = tsd.TransitionDensity(bandwidth=tsd.Bandwidth.from_matrix(matrix)).fit(X)
    joint = stats.multivariate_normal([0.7, -0.4], matrix).pdf(np.column_stack([X[1:], X[:-1]])).mean()
    assert fit.pdf(0.7, -0.4) == pytest.approx(joint / stats.norm.pdf(-0.4, X[:-1], np.sqrt(0.3)).mean())


def test_the_automatic_shear_is_the_least_squares_slope():
    fit = tsd.TransitionDensity(shear="auto").fit(X)
    line = stats.linregress(X[:-1], X[1:])
    assert fit.bandwidth.shear == pytest.approx(line.slope)
    adjusted, (a, b) = X[1:] + line.slope * (1 - X[:-1]), (fit.bandwidth.a, fit.bandwidth.b)
    assert fit.pdf(0.2, 1) == pytest.approx(stats.norm.pdf(0.2, adjusted, a) @ naive_weights(1, X[:-1, None], b))


def test_grids_and_scattered_pairs_agree_with_single_points():
    fit = tsd.TransitionDensity().fit(X)
    y, z = np.random.default_rng(0).normal(size=(2, 40))
    single = np.array([fit.pdf(*pair) for pair in zip(y, z, strict=True)])
    assert_allclose(fit.pdf(y, z), single)
    assert_allclose(np.diag(fit.pdf(y[:, None], z)), single)
    assert_allclose(np.diag(fit.pdf(*np.meshgrid(y, z))), single)
    assert isinstance(fit.pdf(0, 0), float)


def test_a_value_far_out_has_a_finite_log_density():
    fit = tsd.TransitionDensity().fit(X)
    assert -1e6 < fit.forecast().logpdf(60 * X.std()).item() < -1000


@pytest.mark.parametrize("method", ["nw", "ll", "wnw"])
@pytest.mark.parametrize(("kernel", "distance"), [("gaussian", 60), ("epanechnikov", 6)])
def test_a_far_state_is_extrapolated_with_a_wide_spread(kernel, distance, method):
    fit = tsd.TransitionDensity(kernel=kernel, method=method).fit(X)
    with warnings.catch_warnings(action="ignore", category=tsd.OutOfScaleWarning):
        longer = fit.append(distance * X.std())
    with pytest.warns(tsd.SparseStateWarning) as caught:
        table = longer.forecast(3).to_frame()
    assert len(caught) == 1
    assert caught[0].filename == __file__
    # Both the line and the nearest values' own level are within two standard deviations.
    mean, std = table[["mean", "std"]].iloc[0]
    assert mean == pytest.approx(np.polyfit(X[:-1], X[1:], 1)[0] * distance * X.std(), rel=0.2)
    assert mean - 2.1 * std < X.max()
    assert np.isfinite(table).all(axis=None)


def test_undefined_estimates_are_nan_with_their_cause():
    with pytest.warns(tsd.UndefinedEstimateWarning, match="empty window"):
        density = tsd.TransitionDensity(kernel="biweight").fit(X).pdf(0, [0, 50])
    assert np.isnan(density).tolist() == [False, True]
    weighted, beyond = tsd.TransitionDensity(method="wnw").fit(X), X.max() + 0.1
    with pytest.warns(tsd.UndefinedEstimateWarning, match="hull"):
        assert np.isnan(weighted.pdf(0, beyond))
    assert weighted.given(beyond).pdf(1).item() == pytest.approx(
        tsd.TransitionDensity().fit(X).given(beyond).pdf(1).item()
    )


def test_forecasts_drop_negative_local_linear_weights():
    fit, edge = tsd.TransitionDensity(method="ll", bandwidth=tsd.Bandwidth(2.5)).fit(X), np.array([X.max()])
    weights = naive_weights(edge, X[:-1, None], fit.bandwidth.b, method="ll")
    assert weights.min() < -0.001
    assert fit.given(edge).mean().item() == pytest.approx(np.average(X[1:], weights=np.maximum(weights, 0)))


def test_general_pairs_are_matched_by_label_and_scaled_by_column():
    rng = np.random.default_rng(0)
    z = pd.DataFrame({"age": rng.normal(40, 10, 300), "rate": rng.normal(0, 0.01, 300)})
    y = z["age"] / 10 + rng.normal(size=300)
    fit = tsd.TransitionDensity(bandwidth="plugin").fit_pairs(y.iloc[::-1], z)
    assert fit.bandwidth.b[0] / fit.bandwidth.b[1] == pytest.approx(z["age"].std() / z["rate"].std())
    expected = naive_weights(np.array([45, 0]), z.to_numpy(), fit.bandwidth.b) @ y
    assert fit.given(pd.DataFrame({"rate": [0], "age": [45]})).mean().item() == pytest.approx(expected)
    assert "age" in str(fit.summary())
