import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import tsdensity as tsd
from tests.benchmarks.coverage import fitted, samples
from tests.support import autoregression
from tsdensity import processes
from tsdensity.kde.inference.intervals import INTERVALS_FOR
from tsdensity.kde.inference.memory import doubt_about
from tsdensity.kde.inference.uncertainty import Request

Y = np.array([-1.0, 0.3, 1.5])
PLUGIN = tsd.TransitionDensity(bandwidth="plugin")


@pytest.fixture(scope="module")
def fit():
    return tsd.TransitionDensity().fit(autoregression(2000))


def holds(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def assert_covers(held):
    assert np.mean(held) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / len(held)))


def test_the_correction_is_a_local_quadratic_of_the_fourth_order_kernel(fit):
    x, table, local = autoregression(2000), fit.inference(Y, 0.5), fit._localiser.at(np.array([0.5]))
    u, v = (x[local.rows] - 0.5) / local.regression.widths, (local.values[:, None] - Y) / local.a
    root, responses = np.sqrt(stats.norm.pdf(u)), (3 - v**2) / 2 * stats.norm.pdf(v) / local.a
    weights = np.linalg.pinv(np.vander(u, 3) * root[:, None])[-1] * root
    corrected = weights @ responses
    assert list(table.columns) == ["density", "bias", "std_error", "lower", "upper"]
    assert_allclose(table["density"], fit.pdf(Y, 0.5))
    assert_allclose(table["density"] - table["bias"], corrected)
    assert (table["std_error"] / np.sqrt(weights**2 @ (responses - corrected) ** 2)).between(1, 1.3).all()
    # Each value is moved to the state along the true line, up to the error in that line.
    assert np.std(local.values - (x[local.rows + 1] - 0.6 * (x[local.rows] - 0.5))) < 0.1


@pytest.mark.parametrize("c", [0.3, 0.09])
def test_the_plain_interval_is_theorem_3s(c):
    x, r = autoregression(2000), 1 / (2 * np.sqrt(np.pi))
    table = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.3, c=c)).fit(x).inference(Y, 0, 0.9, interval="plain")
    g, f = table["density"], stats.norm(0, 0.3).pdf(x[:-1]).mean()
    error = np.sqrt(g * r * (r + g * (c != 0.3)) / (f * 1999 * 0.09))
    assert_allclose(table[["lower", "upper"]].T, stats.norm(g, error).interval(0.9))


@pytest.mark.parametrize(
    ("name", "z"), [("Logistic map", 8), ("Sine pairs", 0.5), ("Cosine map", 0), ("ARCH(1)", 1.7), ("Threshold AR", 0)]
)
@pytest.mark.filterwarnings("ignore::tsdensity.DependenceWarning")
def test_the_default_intervals_cover(name, z):
    centre, scale = {"Logistic map": (14.72, 0.4), "Sine pairs": (2, 0.5), "Cosine map": (2, 0.3)}.get(name, (0, 1))
    truth = stats.norm(centre, np.sqrt(0.5 + 0.5 * z**2) if name == "ARCH(1)" else scale)
    y, request, held = np.array([centre]), Request(), []
    for sample in samples(name, 1000, 150):
        local, at = fitted(PLUGIN, sample)._localiser, np.array([[z]], dtype=float)
        cases = {"density": (y, truth.pdf(y)), "cdf": (y, 0.5), "quantile": (np.array([0.5]), centre)}
        limits = [INTERVALS_FOR[target](local, point, at, y, request)[2:] for target, (point, _) in cases.items()]
        held.append([(low <= true) & (true <= up) for (low, up), (_, true) in zip(limits, cases.values(), strict=True)])
    for column in np.transpose(held)[0]:
        assert_covers(column)


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "uniform"},
        {"kernel": "gaussian4"},
        {"method": "wnw"},
        {"shear": "auto"},
        {"bandwidth": "plugin_roussas"},
        {"bandwidth": tsd.Bandwidth(2, 50)},
    ],
    ids=str,
)
def test_an_interval_does_not_depend_on_the_fits_smoothing(fit, settings):
    table, usual = tsd.TransitionDensity(**settings).fit(autoregression(2000)).inference(Y, 0.5), fit.inference(Y, 0.5)
    assert_allclose(table[["std_error", "lower", "upper"]], usual[["std_error", "lower", "upper"]])
    assert_allclose(table["density"] - table["bias"], usual["density"] - usual["bias"])


def test_the_interval_covers_with_two_lags():
    model = tsd.TransitionDensity(2, bandwidth="plugin")
    tables = [model.fit(autoregression(1500, seed=seed)).inference(Y, [0.5, 0.2]) for seed in range(100)]
    assert_covers([holds(table, stats.norm(0.3).pdf(Y)) for table in tables])
    corrected = np.array([table["density"] - table["bias"] for table in tables])
    assert_allclose(np.mean([table["std_error"] for table in tables], axis=0), corrected.std(axis=0), rtol=0.25)


def test_a_point_mass_is_not_smeared():
    z, noise = np.random.default_rng(0).standard_normal((2, 4000))
    table = PLUGIN.fit_pairs(np.maximum(z + noise, 0), z).cdf_inference(0, 0.5, 0.99)
    assert holds(table, stats.norm.cdf(-0.5)).all()


def test_one_wild_value_does_not_move_the_interval(fit):
    x = autoregression(2000)
    x[np.abs(x[:-1] - 0.5).argmin() + 1] = 1e9
    assert_allclose(PLUGIN.fit(x).inference(Y, 0.5).iloc[:, 3:], fit.inference(Y, 0.5).iloc[:, 3:], atol=0.01)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (autoregression(1000, 1.0), "non-stationary"),
        (processes.FractionalGaussianNoise(0.85).simulate(3000, rng=0), "long memory"),
        (autoregression(1000, 0.3) + 2 * (np.arange(1000) > 400), "shift in level"),
    ],
    ids=["random walk", "fractional noise", "break"],
)
def test_a_series_that_breaks_the_assumptions_is_named(x, message):
    fit = PLUGIN.fit(x)
    for call in (fit.inference, fit.cdf_inference, lambda _, z: fit.conditional_mean(z)):
        with pytest.warns(tsd.DependenceWarning, match=message):
            call(np.median(x), np.median(x))


def test_short_memory_raises_no_doubt():
    kinds = processes.AR(0.95), processes.AR([0.5, 0.3]), processes.ARMA(), processes.StochasticVolatility(0.95, 0.4)
    assert [doubt_about(process.simulate(2000, seed)) for process in kinds for seed in range(5)] == [None] * 20


def test_the_interval_covers_although_heavy_tails_inflate_the_bandwidth():
    row = tsd.monte_carlo(processes.GaussianCopula(0.5, 2), None, 2000, [(0, 0)], 300, integrated=False).table.iloc[0]
    assert row["bias"] < -row["truth"] / 4
    assert row["inference_coverage"] == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 300))


def test_the_interval_covers_at_a_bound_and_is_zero_beyond():
    model, y, rng = (
        tsd.TransitionDensity(bandwidth="plugin", bounds=(0, None)),
        np.array([0, 0.2, 1]),
        np.random.default_rng(0),
    )
    fits = [model.fit(rng.exponential(size=2000)) for _ in range(80)]
    for z in (0, 1):
        assert_covers([holds(each.inference(y, z), np.exp(-y)) for each in fits])
    assert not fits[0].inference(-1, 1).to_numpy().any()
    assert fits[0].cdf_inference(-1, 1)["upper"].item() == 0
    assert fits[0].quantile_inference(0.001, 1)["lower"].item() == 0


def test_intervals_and_bands_for_the_distribution_and_quantiles_cover():
    fits = [PLUGIN.fit(autoregression(1000, seed=seed)) for seed in range(100)]
    truth, p, grid = stats.norm(0.3), np.array([0.1, 0.5, 0.9]), np.linspace(-1.2, 1.8, 9)
    assert_covers([holds(each.cdf_inference(Y, 0.5), truth.cdf(Y)) for each in fits])
    assert_covers([holds(each.quantile_inference(p, 0.5), truth.ppf(p)) for each in fits])
    assert_covers([holds(each.inference(grid, 0.5, band=True), truth.pdf(grid)).all() for each in fits])
    assert np.mean([holds(each.inference(grid, 0.5), truth.pdf(grid)).all() for each in fits]) < 0.85


def test_the_bootstrap_agrees_on_a_markov_chain_and_sees_dependence_elsewhere(fit):
    resampled = fit.inference(Y, 0.5, interval="bootstrap")
    assert_allclose(resampled["std_error"], fit.inference(Y, 0.5)["std_error"], rtol=0.2)
    assert_frame_equal(resampled, fit.inference(Y, 0.5, interval="bootstrap"))
    # Each pair comes four times in a row, which doubles the standard error.
    y, z = np.random.default_rng(0).standard_normal((2, 1000)).repeat(4, axis=1)
    pairs = tsd.TransitionDensity().fit_pairs(y, z)
    ratio = pairs.inference(Y, 0, interval="bootstrap", block=40)["std_error"] / pairs.inference(Y, 0)["std_error"]
    assert_allclose(ratio.mean(), 2, rtol=0.15)


def test_results_follow_the_units(fit):
    moved = tsd.TransitionDensity().fit(5 + 1e-4 * autoregression(2000))
    assert_allclose(1e-4 * moved.inference(5 + 1e-4 * Y, 5), fit.inference(Y, 0), rtol=1e-6)
    assert_allclose(moved.cdf_inference(5 + 1e-4 * Y, 5), fit.cdf_inference(Y, 0), rtol=1e-6)


def test_arguments_broadcast(fit):
    table = fit.inference(Y, [[0], [1]])
    assert table.index.tolist() == [(y, z) for z in (0, 1) for y in Y]
    assert_allclose(table.iloc[3:], fit.inference(Y, 1))
    assert fit.inference([], 0).empty


def test_what_cannot_be_trusted_is_nan_with_its_reason(fit):
    with pytest.warns(tsd.UndefinedEstimateWarning, match="effective transitions"):
        assert fit.inference(0, [0, 9])["lower"].isna().tolist() == [False, True]
    x = processes.CoxIngersollRoss().simulate(2000, rng=0)
    sheared = tsd.TransitionDensity(bounds=(0, None), shear="auto").fit(x)
    with pytest.raises(tsd.InputError, match="bound"):
        sheared.inference(0.05, 1, interval="plain")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.inference(0, 0, 95), "fraction"),
        (lambda fit: fit.inference(np.nan, 0), "finite"),
        (lambda fit: fit.inference(0, 0, interval="wald"), "corrected, bootstrap, plain"),
        (lambda fit: fit.inference(0, 0, interval="plain", band=True), "pointwise"),
        (lambda fit: fit.inference(0, 0, block=5), "bootstrap"),
        (lambda fit: fit.inference(0, 0, interval="bootstrap", block=1500), "half"),
        (lambda fit: fit.cdf_inference(0, 0, interval="plain"), "density only"),
        (lambda fit: fit.quantile_inference(5, 0), "fraction"),
    ],
)
def test_bad_arguments_are_refused(fit, call, message):
    with pytest.raises(tsd.InputError, match=message):
        call(fit)


def test_the_limits_of_a_quantile_do_not_hang_on_rounding():
    x = np.array(processes.AR(0.5).simulate(600, rng=0))
    x[5:500:7] = np.nan
    first, *others = (PLUGIN.fit(x * (1 + k * 1e-13)).quantile_inference([0.25, 0.5, 0.75], z=0) for k in range(5))
    for other in others:
        assert_frame_equal(other, first, rtol=1e-6)


def test_a_panel_of_two_series_has_intervals():
    fit = PLUGIN.fit_panel({number: processes.AR(0.5).simulate(300, rng=number) for number in range(2)})
    assert holds(fit.conditional_mean(1.0), 0.5).all()
