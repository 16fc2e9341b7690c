import io
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import tsdensity as tsd
from tsdensity import processes

AR = processes.AR(0.5, 0.75**0.5)
POINTS = [(0.0, 0.0), (1.0, 0.0), (0.5, 1.0)]


class Noise:
    """A user's process. It counts its calls, and can go wrong."""

    def __init__(self, scale=1.0, stop_after=np.inf, fails=False):
        self.scale, self.stop_after, self.fails, self.calls = scale, stop_after, fails, 0

    def simulate(self, n, rng):
        self.calls += 1
        if self.calls > self.stop_after:
            raise KeyboardInterrupt
        x = self.scale * rng.standard_normal(n)
        if self.fails and n < 1000 and x[0] > 1:
            raise RuntimeError("out of luck")
        return x

    def transition_pdf(self, y, z):
        return stats.norm.pdf(y)


@pytest.fixture(scope="module")
def study():
    rule = tsd.PowerLaw(0.915267, scale=1)  # (3.12) at the true σ and ρ
    return tsd.monte_carlo(AR, tsd.TransitionDensity(bandwidth=rule), [500, 5000], POINTS, 2000, intervals=0)


def test_the_reference_simulations_are_reproduced(study):
    rows = study.table.query("y == 0")
    assert (abs(rows["bias"] - [-0.0365, -0.0180]) < 3 * rows["bias_mcse"]).all()
    assert (abs(rows["variance"] - [9.5e-4, 2.5e-4]) < 3 * rows["variance_mcse"]).all()
    assert_allclose(rows["variance_leading"] / rows["variance"], [1.8, 1.5], rtol=0.1)
    assert_allclose(study.table["mise"], study.table["mise_theory"], rtol=0.2)


@pytest.mark.parametrize("process", [AR, processes.ARMA(0.5, 0.4)], ids=repr)
def test_the_ratios_to_the_theory_move_towards_one(process):
    table = tsd.monte_carlo(process, None, [100, 5000], [(0, 0)], 2000, intervals=0, integrated=False).table
    for simulated, theory in (("bias", "bias_theory"), ("variance", "variance_theory")):
        early, late = abs(table[simulated] / table[theory] - 1)
        assert late < min(early, 0.15)


def test_the_statistics_are_those_of_the_estimates(study):
    rows, estimates = study.table.query("n == 500"), study.estimates(500).to_numpy()
    errors = estimates - stats.norm([0, 0, 0.5], 0.75**0.5).pdf([0, 1, 0.5])
    expected = [errors.mean(axis=0), stats.sem(errors), errors.var(axis=0, ddof=1), (errors**2).mean(axis=0)]
    assert_allclose(rows[["bias", "bias_mcse", "variance", "mse"]].T, expected)
    shape, scores = study.normality().query("n == 500"), errors / np.sqrt(rows["variance_lemma"].to_numpy())
    assert_allclose(shape[["skewness", "excess_kurtosis"]].T, [stats.skew(errors), stats.kurtosis(errors)])
    assert_allclose(shape["jarque_bera_pvalue"], stats.jarque_bera(errors, axis=0).pvalue)
    assert_allclose(shape["distance"], [stats.kstest(column, "norm").statistic for column in scores.T])
    pairs = study.correlations().query("n == 500")
    assert_allclose(pairs["correlation"], np.corrcoef(errors.T)[np.triu_indices(3, 1)])


def test_the_standard_errors_match_a_bootstrap(study):
    x = study.estimates(500).to_numpy()[np.random.default_rng(0).integers(2000, size=(500, 2000))]
    row, shape, pair = study.table.iloc[0], study.normality().iloc[0], study.correlations().iloc[0]
    correlation = stats.pearsonr(x[..., 0], x[..., 1], axis=1).statistic
    draws = [x[..., 0].var(axis=1), stats.skew(x[..., 0], axis=1), stats.kurtosis(x[..., 0], axis=1), correlation]
    stated = [row["variance_mcse"], shape["skewness_mcse"], shape["excess_kurtosis_mcse"], pair["correlation_mcse"]]
    assert_allclose(stated, np.std(draws, axis=1), rtol=0.15)


def test_the_rates(study):
    rates, rows = study.rates().query("y == 0").set_index("quantity"), study.table.query("y == 0")
    assert rates["rate"]["variance"] == pytest.approx(np.log10(rows["variance"].iloc[1] / rows["variance"].iloc[0]))
    error = np.linalg.norm(rows["variance_mcse"] / rows["variance"]) / np.log(10)
    assert rates["upper"]["variance"] - rates["lower"]["variance"] == pytest.approx(2 * 1.96 * error, rel=1e-3)
    assert_allclose(rates["rate"], [-1 / 3, -2 / 3, -2 / 3, -2 / 3], atol=0.12)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"bandwidth": "plugin_roussas"},
        {"bandwidth": tsd.Bandwidth(0.3, 0.2)},
        {"bandwidth": tsd.Bandwidth(1.0, 2.0)},
        {"bandwidth": tsd.Bandwidth(0.3, shear=0.5)},
        {"bandwidth": tsd.PowerLaw(rate=0.25)},
        {"bandwidth": "cv_ls"},
        {"method": "ll", "kernel": "epanechnikov"},
        {"shear": "auto", "lags": [2]},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::tsdensity.UndefinedEstimateWarning")
def test_a_replayed_fit_gives_the_replications_results(settings):
    process, model = processes.AR(0.5, mean=100), tsd.TransitionDensity(**settings)
    (y, z), grid = np.transpose([*POINTS, (1, 2.2)]) + 100, np.linspace(90, 110, 2001)
    study = tsd.monte_carlo(process, model, 300, list(zip(y, z, strict=True)), 4)
    stored, fits = study.plan.columns(study._results[300].rows), [study.replay(300, number) for number in range(4)]
    assert fits[0].nobs == 300
    tables = np.array([fit.inference(y, z)[["density", "lower", "upper"]] for fit in fits])
    assert_allclose(np.stack(stored[:3], axis=-1), tables, rtol=1e-8)
    truth = stats.norm(100, np.sqrt(1.25) if "lags" in settings else 1).pdf(grid)
    errors = [np.trapezoid((fit.pdf(grid, 100) - truth) ** 2, grid) for fit in fits]
    assert_allclose(stored.squared_error[:, 0], errors, rtol=0.04)


@pytest.mark.parametrize(("integrated", "count"), [(None, 210), (True, 250), (False, 0)])
def test_how_many_errors_are_integrated(integrated, count):
    study = tsd.monte_carlo(AR, None, 300, [(0, 0)], 250, intervals=0, integrated=integrated)
    errors = pd.Series(study.plan.columns(study._results[300].rows).squared_error[:, 0])
    assert errors.count() == count
    assert_allclose(study.table["mise_mcse"], errors.sem())


def test_any_model_can_be_studied():
    study = tsd.monte_carlo(AR, tsd.GaussianAR(1), [200, 800], POINTS, 100)
    assert (abs(study.table["bias"]) < 4 * study.table["bias_mcse"] + 2e-3).all()
    assert study.table[["bias_theory", "inference_coverage"]].isna().all(axis=None)
    assert_allclose(study.rates().query("quantity == 'mise'")["rate"], -1, atol=0.35)
    assert set(study.verdicts()["result"]) == {"undefined"}


def test_several_lags_and_default_points():
    table = tsd.monte_carlo(processes.AR([0.5, 0.2]), tsd.TransitionDensity(2), 2000, None, 60, integrated=False).table
    assert_allclose(table["truth"], stats.norm.pdf(table["y"] - 0.5 * table["z"] - 0.2 * table["z2"]))
    assert (abs(table["bias"] - table["bias_theory"]) < 4 * table["bias_mcse"] + 0.15 * abs(table["bias"])).all()


def test_results_depend_on_neither_the_workers_nor_the_rest_of_the_study():
    one, two = (tsd.monte_carlo(AR, None, [100, 12_000], POINTS, 50, rng=7, n_jobs=jobs) for jobs in (1, 2))
    assert_frame_equal(one.table, two.table, check_exact=True)
    assert_array_equal(tsd.monte_carlo(AR, None, 100, POINTS, 20, rng=7).estimates(), one.estimates(100)[:20])
    assert not np.isin(tsd.monte_carlo(AR, None, 100, POINTS, 20, rng=8).estimates(), one.estimates(100)).any()


def test_failed_replications_are_counted_and_shown():
    with pytest.warns(tsd.TsdensityWarning, match="out of luck"):
        study = tsd.monte_carlo(Noise(fails=True), None, 100, POINTS, 60)
    sound = tsd.monte_carlo(Noise(), None, 100, POINTS, 60)
    unlucky = [number for number in range(60) if sound.series(100, number)[0] > 1]
    assert study.failures["replication"].tolist() == unlucky
    assert (study.table["failed"] == len(unlucky)).all()
    assert_allclose(study.table["variance"], sound.estimates().drop(unlucky).var())
    assert f"{len(unlucky)} of 60 replications failed" in study.summary().as_text()


def test_undefined_estimates_are_counted_and_a_study_that_wholly_fails_still_reports():
    with pytest.warns(tsd.TsdensityWarning, match="undefined"):
        study = tsd.monte_carlo(AR, tsd.TransitionDensity(kernel="uniform"), 100, [(0, 0), (0, 9)], 5)
    assert study.table["failed"].tolist() == [0, 5]
    with pytest.warns(tsd.TsdensityWarning, match="outside the bounds"):
        study = tsd.monte_carlo(AR, tsd.TransitionDensity(bounds=(0, None)), [50, 99], POINTS, 3)
    assert study.rates()["rate"].isna().all()
    assert study.normality()["distance"].isna().all()
    assert "6 of 6 replications failed" in study.findings()[-1]


def test_an_interrupted_study_resumes(tmp_path):
    path, settings = tmp_path / "study.npz", {"n": [60, 80], "points": POINTS, "replications": 250, "intervals": 3}
    with pytest.raises(KeyboardInterrupt):
        tsd.monte_carlo(Noise(stop_after=380), checkpoint=path, **settings)
    process = Noise()
    resumed = tsd.monte_carlo(process, checkpoint=path, **settings)
    assert 150 <= process.calls < 160
    assert_frame_equal(resumed.table, tsd.monte_carlo(Noise(), **settings).table, check_exact=True)
    tsd.monte_carlo(Noise(), None, 60, POINTS, 10, intervals=3, checkpoint=path)
    with np.load(path, allow_pickle=False) as archive:
        assert len(archive["60"]) == len(archive["80"]) == 250
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rng": 1}, "differs in rng"),
        ({"points": [(0, 0)]}, "differs in points"),
        ({"model": tsd.TransitionDensity(method="ll")}, "differs in model"),
        ({"process": AR}, "differs in process"),
        ({"process": Noise(scale=2)}, "no longer gives"),
    ],
)
def test_another_studys_checkpoint_is_refused_and_kept(tmp_path, change, message):
    settings = {"process": Noise(), "n": 60, "points": POINTS, "replications": 3, "checkpoint": tmp_path / "study"}
    tsd.monte_carlo(**settings)
    before = settings["checkpoint"].read_bytes()
    with pytest.raises(tsd.InputError, match=message):
        tsd.monte_carlo(**settings | change)
    assert settings["checkpoint"].read_bytes() == before


def test_a_file_that_is_no_checkpoint_of_this_version_is_refused(tmp_path):
    header = json.dumps({"kind": "tsdensity monte carlo", "version": 2}).encode()
    np.savez(tmp_path / "later.npz", header=np.frombuffer(header, np.uint8))
    np.savez(tmp_path / "objects.npz", header=np.array([{}], dtype=object))
    (tmp_path / "notes.txt").write_text("my notes")
    cases = {"later.npz": "version 2", "objects.npz": "cannot be read", "notes.txt": "cannot be read", "no/x": "write"}
    for name, message in cases.items():
        with pytest.raises(tsd.InputError, match=message):
            tsd.monte_carlo(AR, replications=2, checkpoint=tmp_path / name)
    assert (tmp_path / "notes.txt").read_text() == "my notes"


def test_memory_grows_only_by_the_results():
    def peak(replications):
        tracemalloc.start()
        tsd.monte_carlo(AR, None, 1000, POINTS, replications, intervals=0)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    few = peak(200)
    assert peak(1200) - few < 1000 * 1000 * 8 / 10


def test_exports(study, tmp_path):
    assert_frame_equal(pd.read_csv(io.StringIO(study.to_csv(tmp_path / "t.csv"))), study.table)
    assert (tmp_path / "t.csv").read_text() == study.to_csv()
    assert_frame_equal(pickle.loads(pickle.dumps(study)).normality(), study.normality())
    lines = study.to_latex(columns=["n", "truth", "bias_theory"]).splitlines()
    assert lines[:3] == [r"\begin{tabular}{rrr}", r"\hline", r"n & truth & bias\_theory \\"]
    assert lines[4].startswith("$500$ & $0.4607$ & $-0.04")
    assert study.to_latex(table="verdicts").isascii()


def test_the_default_latex_table_is_fit_for_a_paper(study):
    header, _, first = (line.removesuffix(r" \\").split(" & ") for line in study.to_latex().splitlines()[2:5])
    row = study.table.iloc[0]
    assert header[:5] == ["$n$", "$y$", "$z$", "Truth", "Bias"]
    assert header[5:8] == [rf"{name} $\times 10^{{3}}$" for name in ("Variance", "MSE", "MISE")]
    assert first[4] == f"${row.bias:.4f}$ (${row.bias_mcse:.4f}$)"
    assert first[5] == f"${1e3 * row.variance:.3f}$ (${1e3 * row.variance_mcse:.3f}$)"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"process": processes.AR}, "not a process"),
        ({"model": "kernel"}, "must be a model"),
        ({"n": []}, "empty"),
        ({"n": 2.5}, "whole number"),
        ({"points": (0, 0)}, "list of finite pairs"),
        ({"points": [(0, np.nan)]}, "list of finite pairs"),
        ({"points": [(0, 0), (0, 0)]}, "distinct"),
        ({"points": [(0, [0, 1])]}, "1 lag"),
        ({"replications": 10**9}, "limit"),
        ({"coverage": 95}, "fraction"),
        ({"rng": "seed"}, "rng"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_refused(settings, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.monte_carlo(**{"process": AR} | settings)
