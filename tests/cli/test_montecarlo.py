import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tsdensity.cli import main
from tsdensity.cli.montecarlo import PROCESSES

SMALL = "--n 200,800 -r 100"


def run(options, *arguments):
    return CliRunner().invoke(main, ["montecarlo", *options.split(), *map(str, arguments)], catch_exceptions=False)


def test_the_report_has_a_verdict_on_each_result_in_both_cases(tmp_path):
    text = " ".join(run(SMALL, "--checkpoint", tmp_path / "work").stdout.split())
    verdicts = json.loads(run(SMALL, "--checkpoint", tmp_path / "work", "--format", "json").stdout)["verdicts"]
    names = {f"{claim}, {case} case" for claim in ("Lemma 1", "Lemma 2", "Theorem 3") for case in ("equal", "Roussas")}
    assert names < {verdict["check"] for verdict in verdicts}
    assert all(f"{verdict['check']}: {verdict['result']}." in text for verdict in verdicts)
    assert len(list((tmp_path / "work").iterdir())) == 4


def test_one_estimators_table_is_that_of_the_library():
    options = "--process arch --parameters 1,0.3 --bandwidth 0.4 --point 0,0 --point -1,0.5 --seed 3 --format csv"
    model = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.4))
    study = tsd.monte_carlo(tsd.processes.ARCH(1, 0.3), model, [200, 800], [(0, 0), (-1, 0.5)], 100, rng=3)
    assert_frame_equal(pd.read_csv(io.StringIO(run(f"{SMALL} {options}").stdout)), study.table)


@pytest.mark.parametrize("process", PROCESSES)
def test_every_process_can_be_named(process):
    result = run(f"--process {process} --bandwidth plugin --n 300 -r 3")
    assert result.exit_code == 0
    assert "bias_theory" in result.stdout


def test_latex_follows_the_suffix(tmp_path):
    run(f"{SMALL} --method nw --table rates -o", tmp_path / "rates.tex")
    assert r"rate\_mcse" in (tmp_path / "rates.tex").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--parameters 1.0", "not stationary"),
        ("--process iid --parameters 1", "too many"),
        ("--bandwidth plugn", "plugin"),
        ("--point 1", "pairs"),
        ("-r 1", "--replications"),
        ("--n 500 --table rates", "two sample sizes"),
    ],
)
def test_bad_options_end_with_a_message(options, message):
    result = run(options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
