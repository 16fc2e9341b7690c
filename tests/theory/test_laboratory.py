"""Studies of one's own processes and estimators, and of several models."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import tsdensity as tsd
from tsdensity import processes

AR, POINTS = processes.AR(0.5), [(0, 0), (1, 0.5)]
PLUGIN = tsd.TransitionDensity(bandwidth="plugin")
CHECKPOINTS = Path(__file__).parent.parent / "data" / "checkpoints" / "v1"


def two_lags(z, rng):
    return np.sin(z[:, 0]) - 0.4 * z[:, 1] + 0.5 * rng.standard_normal(len(z))


def least_squares(x, y, z):
    slope, intercept = np.polyfit(x[:-1], x[1:], 1)
    return stats.norm(intercept + slope * z, np.std(x[1:] - slope * x[:-1], ddof=2)).pdf(y)


def test_a_recursion_follows_its_step_newest_lag_first():
    process = processes.Recursion(lambda z, rng: 2 * z[:, 0] + z[:, 1], lags=2, start=[1, 0], burn_in=1)
    assert process.simulate(3).tolist() == [5, 12, 29]
    with pytest.raises(tsd.InputError, match="infinite"):
        process.simulate(2000)
    with pytest.raises(tsd.InputError, match="separate random number"):
        tsd.monte_carlo(processes.Recursion(lambda z, rng: z / 2 + rng.normal()), points=[(0, 0)])


@pytest.mark.parametrize(("target", "method"), [("density", "pdf"), ("cdf", "cdf"), ("quantile", "ppf")])
def test_a_recursions_truth_is_simulated(target, method):
    points = [(0.2, [0.5, 0.3]), (0.9, [0.5, 0.3])]
    study = tsd.monte_carlo(processes.Recursion(two_lags, 2), None, 300, points, 2, target=target)
    assert_allclose(study.table["truth"], getattr(stats.norm(np.sin(0.5) - 0.12, 0.5), method)([0.2, 0.9]), atol=0.004)
    assert study.table["bias_theory"].isna().all()
    assert study.table[["mise", "coverage"]].notna().all(axis=None)


def test_a_process_that_only_simulates_gets_its_truth_from_a_long_path():
    class Opaque:
        simulate = staticmethod(processes.ARMA().simulate)

    table = tsd.monte_carlo(Opaque(), None, 100, [(0, 0.5), (1.5, 0.5)], 2).table
    assert_allclose(table["truth"], processes.ARMA().transition_pdf(table["y"], 0.5), atol=0.01)


@pytest.fixture(scope="module")
def rivals():
    return tsd.monte_carlo(AR, {"kernel": PLUGIN, "ar": tsd.GaussianAR(1), "mine": least_squares}, 300, POINTS, 30)


def test_a_function_is_studied_as_the_model_that_it_copies(rivals):
    assert rivals.table["model"].tolist() == ["kernel"] * 2 + ["ar"] * 2 + ["mine"] * 2
    assert_allclose(rivals["mine"].estimates(), rivals["ar"].estimates())
    assert_allclose(rivals["mine"].table["mise"], rivals["ar"].table["mise"])
    assert_frame_equal(
        rivals["kernel"].table.iloc[:, 1:], tsd.monte_carlo(AR, None, 300, POINTS, 30).table.iloc[:, 1:], rtol=0.01
    )
    with pytest.raises(tsd.InputError, match=r"study\['kernel'\]"):
        rivals.estimates()


def test_comparisons_are_paired_and_averaged_over_the_stationary_law(rivals):
    truth, table = AR.transition_pdf(*np.transpose(POINTS)), rivals.compare("ar").set_index("model")
    kernel, parametric = (((rivals[name].estimates() - truth) ** 2).mean(axis=1) for name in ("kernel", "ar"))
    expected = [(kernel - parametric).mean(), stats.sem(kernel - parametric), kernel.mean() / parametric.mean()]
    assert_allclose(table.loc["kernel", ["mse_difference", "mse_difference_mcse", "mse_ratio"]].tolist(), expected)
    y, z = np.linspace(-7, 7, 281), stats.norm(0, 0.75**-0.5).ppf((np.arange(9)[:, None] + 0.5) / 9)
    errors = [(rivals["kernel"].replay(300, k).pdf(y, z) - AR.transition_pdf(y, z)) ** 2 for k in range(30)]
    assert table["mise"]["kernel"] == pytest.approx(np.trapezoid(errors, y).mean(), rel=0.05)


def test_several_models_are_reported(rivals):
    assert "mise_ratio" in str(rivals.summary())
    assert rivals.to_latex(table="compare").splitlines()[2].startswith("Model & $n$ & MSE")
    assert rivals.verdicts().index[4] == "ar: Lemma 1"
    assert len(tsd.plots.plot_study(rivals, Figure()).axes[0].containers) == 6


@pytest.mark.parametrize("points", [None, [(0, 0), (1, 1)]])
def test_the_right_model_ranks_first_on_a_second_order_process(points):
    process, models = processes.AR([0.5, 0.3]), {2: tsd.GaussianAR(2), 1: tsd.GaussianAR(1), "kernel": PLUGIN}
    study = tsd.monte_carlo(process, models, 1000, points, 8)
    errors, table = study.compare()["mise"], study.table
    assert errors[0] < errors[1:].min() / 5
    assert_allclose(table["truth"], stats.norm.pdf(table["y"] - 0.5 * table["z"] - 0.3 * table["z2"]))
    assert tsd.monte_carlo(process, models[2], 1000, points, 8).table["mise"].max() < 0.002


def test_a_study_of_several_models_resumes(tmp_path):
    settings = {"model": {"kernel": PLUGIN, "mine": least_squares}, "n": [80, 99], "points": POINTS}
    tsd.monte_carlo(AR, replications=3, checkpoint=tmp_path / "study", **settings)
    resumed = tsd.monte_carlo(AR, replications=5, checkpoint=tmp_path / "study", **settings)
    assert_frame_equal(resumed.table, tsd.monte_carlo(AR, replications=5, **settings).table)


RELEASED = {
    "default": (AR, None, [100, 300], None, {}),
    "default_bandwidth": (AR, tsd.TransitionDensity(), 200, POINTS, {}),
    "cv_ml": (processes.ARCH(), tsd.TransitionDensity(bandwidth="cv_ml"), [200, 2500], POINTS, {}),
    "power_law": (
        AR,
        tsd.TransitionDensity(bandwidth=tsd.PowerLaw(rate=0.25, case="roussas")),
        200,
        POINTS,
        {"interval": "plain"},
    ),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_checkpoint_of_the_first_release_resumes(tmp_path, name):
    *arguments, options = RELEASED[name]
    path = shutil.copy(CHECKPOINTS / f"{name}.npz", tmp_path)
    for replications in (7, 8):
        study = tsd.monte_carlo(*arguments, replications, checkpoint=path, **options)
    fresh = tsd.monte_carlo(arguments[0], study.plan.model, *arguments[2:], 8, **options)
    with np.load(CHECKPOINTS / f"{name}.npz") as archive:
        for n in study.sizes:
            stored, now, anew = (
                study.plan.columns(r) for r in (archive[str(n)], study._results[n].rows, fresh._results[n].rows)
            )
            assert (now.estimate[: len(stored.estimate)] == stored.estimate).all()
            assert_allclose(now.estimate, anew.estimate, rtol=0.01)
            assert_allclose([now.lower, now.upper], [anew.lower, anew.upper])


def test_a_released_study_with_too_few_lags_resumes_and_says_so(tmp_path):
    path = shutil.copy(CHECKPOINTS / "gaussian_ar.npz", tmp_path)
    with pytest.warns(tsd.TsdensityWarning, match="fewer lags"):
        assert (
            tsd.monte_carlo(processes.AR([0.5, 0.3]), tsd.GaussianAR(2), 200, None, 8, checkpoint=path).replications
            == 8
        )


@pytest.mark.parametrize("model", [tsd.TransitionDensity(bandwidth="cv_ls"), tsd.TransitionDensity(kernel="uniform")])
def test_a_released_checkpoint_is_still_refused_to_another_model(tmp_path, model):
    with pytest.raises(tsd.InputError, match="differs in model"):
        tsd.monte_carlo(AR, model, 200, POINTS, checkpoint=shutil.copy(CHECKPOINTS / "default_bandwidth.npz", tmp_path))
