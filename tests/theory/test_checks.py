import numpy as np
import pytest

import tsdensity as tsd
from tsdensity import processes, theory


@pytest.fixture(scope="module")
def checks():
    return theory.check_theory(n=[500, 5000], replications=1000)


def test_the_theory_passes_and_every_control_is_rejected(checks):
    verdicts = checks.verdicts
    # At this size the Roussas variance, whose remainder shrinks slowest, is too blunt a check.
    assert verdicts["result"][~verdicts["control"]].tolist() == ["passed"] * 5 + ["inconclusive"] + ["passed"] * 2
    assert verdicts["result"][verdicts["control"]].tolist() == ["failed"] * 4
    assert checks.findings()[0].startswith("7 of 8 checks of the theory passed and 0 failed. 4 of 4 controls")
    assert verdicts["statistic"]["Control: doubled variance"] == pytest.approx(-np.log(2), abs=0.25)


def test_a_claim_of_the_users_own_is_judged(checks):
    study = checks.studies["equal optimal"]
    assert theory.check_bias(study, 1.5 * study.table["bias_theory"]).result == "failed"
    assert theory.check_bias(study, 0).result == "failed"
    assert "cannot tell" in theory.check_variance(study, 1.03 * study.table["variance_theory"]).finding
    assert theory.check_variance(study, study.table["variance_theory"] / 2).result == "failed"
    with pytest.raises(tsd.InputError, match="one for each of the 10 rows"):
        theory.check_bias(study, [1, 2])


def test_a_blunt_check_does_not_pass():
    def results(**settings):
        return set(
            tsd.monte_carlo(processes.IID(), points=[(0, 0), (1, 0)], intervals=0, **settings).verdicts()["result"]
        )

    assert results(n=[100, 200], replications=100) == {"inconclusive", "not applicable"}
    assert results(n=[100, 200], replications=10) == {"undefined"}
    fixed = tsd.monte_carlo(processes.IID(), tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.3)), [100, 400], None, 100)
    assert "shrinks" in theory.check_bias(fixed).finding


def test_long_memory_breaks_the_variance():
    study = tsd.monte_carlo(
        processes.FractionalGaussianNoise(0.95), None, [500, 5000], [(1, 0)], 400, intervals=0, integrated=False
    )
    assert (study.table["variance"] / study.table["variance_theory"]).iloc[-1] > 1.5
    assert theory.check_variance(study).result == "failed"
    assert "mixing assumptions" in theory.check_variance(study).finding


def test_the_default_study_fails_nothing_that_is_true():
    verdicts = tsd.monte_carlo(processes.AR(0.5), n=[500, 5000], intervals=0, integrated=False).verdicts()
    assert verdicts["result"].tolist() == ["passed", "passed", "not applicable", "passed"]
    assert "n^(−0.17)" in verdicts["finding"]["Theorem 3"]


def test_a_persistent_process_fails_no_claim_and_passes_no_control(monkeypatch):
    monkeypatch.setattr("tsdensity.theory.studies.checks._INTERVALS", 0)
    verdicts = theory.check_theory(processes.AR(0.95), n=[500, 5000], replications=600).verdicts
    assert "failed" not in set(verdicts["result"][~verdicts["control"]])
    assert "passed" not in set(verdicts["result"][verdicts["control"]])


def test_the_printed_rule_loses_about_70_percent():
    models = (tsd.TransitionDensity(bandwidth=tsd.PlugIn(printed=printed)) for printed in (False, True))
    right, wrong = (
        tsd.monte_carlo(processes.IID(), model, 500, [(0, 0)], 1000, intervals=0).table["mise"][0] for model in models
    )
    assert 1.55 < wrong / right < 1.85
