import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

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
