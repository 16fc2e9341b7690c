import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import tsdensity as tsd
from tests.benchmarks.coverage import CASES, samples

PLUGIN = tsd.TransitionDensity(bandwidth="plugin")


@pytest.fixture(scope="module")
def rate():
    return PLUGIN.fit(tsd.processes.CoxIngersollRoss(0.5, 1, 0.4, 1 / 12).simulate(20_000, rng=0))


def holds(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def test_intervals_and_bands_cover_a_nonlinear_mean_and_variance():
    chain, z = CASES["Cosine map"], np.array([-1.8, -1, 0, 1, 1.8])
    fits = [PLUGIN.fit(x) for (x,) in samples("Cosine map", 1000, 150)[:80]]
    tolerance = 3 * np.sqrt(0.95 * 0.05 / len(fits))
    for name, truth in (("conditional_mean", chain.mean(z)), ("conditional_variance", chain.scale(z) ** 2)):
        assert np.mean([holds(getattr(fit, name)(z), truth) for fit in fits]) == pytest.approx(0.95, abs=tolerance / 2)
        assert np.mean([holds(getattr(fit, name)(z, band=True), truth).all() for fit in fits]) > 0.95 - tolerance


def test_the_variance_is_without_the_kernels_own():
    fit = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(1)).fit(tsd.processes.AR(0.8).simulate(5000, rng=0))
    assert fit.given(0).var().item() > 2
    assert holds(fit.conditional_variance([-1, 0, 1], 0.999), 1).all()


def test_drift_and_diffusion_are_those_of_the_process(rate):
    z = np.array([0.6, 1, 1.5])
    assert holds(rate.drift(z, 1 / 12, coverage=0.999), 0.5 * (1 - z)).all()
    diffusion = rate.diffusion(z, 1 / 12)
    assert_allclose(diffusion["diffusion"], 0.4 * np.sqrt(z), rtol=0.06)
    assert_allclose(diffusion["upper"] - diffusion["lower"], 2 * 1.96 * diffusion["std_error"], rtol=0.05)


@pytest.mark.parametrize(
    ("plot", "method"),
    [
        ("mean", "conditional_mean"),
        ("variance", "conditional_variance"),
        ("drift", "drift"),
        ("diffusion", "diffusion"),
    ],
)
def test_a_plot_shows_its_table(rate, plot, method):
    ax = getattr(rate, f"plot_{plot}")(Figure().subplots(), z=[0.8, 1.2])
    table = getattr(rate, method)([0.8, 1.2], band=True)
    assert_allclose(ax.lines[0].get_ydata(), table.iloc[:, 0])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(table["upper"].max())


def test_bad_arguments_are_refused(rate):
    with pytest.raises(tsd.InputError, match="positive number"):
        rate.drift(step=0)
    seasonal = tsd.TransitionDensity([2, 3], bandwidth="plugin").fit(rate.history.values)
    with pytest.raises(tsd.InputError, match="lag 1"):
        seasonal.diffusion([1, 1])
    with pytest.raises(tsd.InputError, match="Give the states"):
        seasonal.conditional_mean()
    with pytest.warns(tsd.UndefinedEstimateWarning, match="effective"):
        assert rate.conditional_variance([1, 50], band=True)["upper"].isna().tolist() == [False, True]


@pytest.mark.filterwarnings("ignore::tsdensity.DependenceWarning")
def test_the_drift_under_clustered_volatility_is_as_steady_as_a_plain_kernel_regression():
    own, plain, z = [], [], np.array([5.0, 6.0, 7.0])
    for seed in range(100, 120):
        shocks, moves = np.random.default_rng(seed).standard_normal((2, 7600))
        x = 6 + lfilter([1], [1, 0.5 / 252 - 1], np.exp(lfilter([0.1], [1, -0.99], moves)) * shocks / 252**0.5)
        weights = np.exp(-(((z[:, None] - x[:-1]) / (1.06 * x.std() * 7600**-0.2)) ** 2) / 2)
        plain.append(252 * weights @ np.diff(x) / weights.sum(axis=1))
        own.append(tsd.TransitionDensity(bandwidth="plugin").fit(x).drift(z, step=1 / 252)["drift"])
    assert np.mean((np.array(own) - (6 - z) / 2) ** 2) < np.mean((np.array(plain) - (6 - z) / 2) ** 2)


def test_a_given_bandwidth_gives_that_local_quadratic():
    x = tsd.processes.ThresholdAR().simulate(800, rng=0)
    fit, gaps = tsd.TransitionDensity().fit(x), x[:-1] - 0.2
    expected = np.polyfit(gaps, x[1:], 2, w=np.exp(-((gaps / 0.8) ** 2) / 4))[-1]
    assert fit.conditional_mean(0.2, bandwidth=0.8)["mean"].item() == pytest.approx(expected, abs=1e-5)
    for method in (fit.inference, fit.cdf_inference, fit.quantile_inference):
        narrow, wide = (method(0.5, 0.2, bandwidth=tsd.Bandwidth(0.4, b))["std_error"].item() for b in (0.05, 1))
        assert narrow > 1.5 * wide


@pytest.mark.filterwarnings("ignore::tsdensity.DependenceWarning")
def test_a_tail_quantile_of_a_short_series_has_finite_limits_that_cover():
    process, hits = tsd.processes.VAR(), []
    for seed in range(150):
        x = process.simulate(175, rng=seed)
        table = tsd.TransitionDensity(bandwidth="plugin").fit(x[:, 0], x[:, 1]).quantile_inference([0.05, 0.95], [0, 0])
        assert np.isfinite(table).all(axis=None)
        hits.append((table["lower"] <= [-1.645, 1.645]) & (table["upper"] >= [-1.645, 1.645]))
    assert np.mean(hits) > 0.91


def test_the_wide_window_of_a_persistent_series_stops_short_of_its_wiggles():
    def mean(z):
        return 0.98 * z + 0.06 * np.sin(4 * z)

    process, z = (
        tsd.processes.Recursion(lambda z, rng: mean(z) + 0.25 * rng.standard_normal(len(z))),
        np.array([-1, 0.4, 1.2]),
    )
    paths = process.paths(5000, 25, np.random.default_rng(0)).T
    tables = [tsd.TransitionDensity(bandwidth="plugin").fit(x).conditional_mean(z) for x in paths]
    assert np.mean([(table["lower"] <= mean(z)) & (mean(z) <= table["upper"]) for table in tables]) > 0.85
