import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import tsdensity as tsd
from tests.io.files import DAYS, VALUES, lines, with_line
from tsdensity.cli import main

CLEAN = lines("date,x")


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prices.csv").write_text(CLEAN)
    return Path("prices.csv")


def forecast(arguments, text=None):
    return CliRunner().invoke(main, ["forecast", "--model", "kernel", *arguments.split()], text, catch_exceptions=False)


def test_a_data_set_gives_a_dated_table_and_notes_apart():
    result = forecast("--dataset wti --returns --horizon 2")
    assert [row.split()[0] for row in result.stdout.splitlines()] == ["date", "2019-01-04", "2019-01-07"]
    assert result.stdout.split()[1:7] == ["mean", "std", "q0.05", "q0.5", "q0.95", "es0.05"]
    assert "Read 'wti': 8,321 values, 1986-01-02 to 2019-01-03, trading days, no gaps." in result.stderr


@pytest.mark.parametrize(
    ("option", "by_pandas"),
    [("", pd.Series.copy), ("--returns", lambda x: 100 * np.log(x).diff()), ("--differences", pd.Series.diff)],
)
def test_the_numbers_are_those_of_python(option, by_pandas):
    table = pd.read_csv(io.StringIO(forecast(f"prices.csv {option} -n 2 -q 0.1 --format csv").stdout))
    expected = tsd.TransitionDensity().fit(by_pandas(pd.Series(VALUES, DAYS))).forecast(2)
    np.testing.assert_allclose(table["q0.1"], expected.quantile(0.1), rtol=1e-6)


def test_standard_input_with_every_hint_equals_the_clean_file():
    text = lines("a~day~x", "{other}~{t:%Y/%j}~{c}", footer="1~2023/045~shut")
    hints = "--delimiter ~ --date-column day --date-format %Y/%j --decimal , --missing shut --column x --freq trading"
    result = forecast(f"- {hints}", text)
    assert result.stdout == forecast("prices.csv").stdout != ""
    assert "Forecast from 2023-02-13" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        ("-", "", "empty"),
        ("-", "x\n1\n2\n", "short"),
        ("-", lines("date,x", "{t:%Y-%m-%d},high"), "not a number"),
        ("-", with_line(CLEAN, 3, "2023-01-04,inf"), "infinite"),
        ("-", with_line(CLEAN, 3, "2023-01-03,7"), "repeated"),
        ("-", "d,x\n01/02/2024,1\n02/02/2024,2\n", "--day-first"),
        ("- --returns", with_line(CLEAN, 3, "2023-01-04,0"), "2023-01-04 is 0. Take differences"),
        ("absent.csv", None, "No such file"),
        ("--dataset oil", None, "wti, sunspots"),
        ("prices.csv --column y", None, "Choose one of: 'x'"),
        ("prices.csv --quantiles 95", None, "Write 0.95"),
        ("prices.csv --horizon 0", None, "at least 1"),
        ("prices.csv --horizon 1000000000", None, "above the limit"),
        ("prices.csv --freq often", None, "Unknown frequency"),
        ("prices.csv --output absent/out.csv", None, "no folder"),
        ("prices.csv --output out.xlsx", None, "Name a .csv"),
        ("prices.csv --returns --differences", None, "not both"),
        ("", None, "Give one input"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_bad_input_ends_with_one_message(arguments, text, cause):
    result = forecast(arguments, text)
    assert result.exit_code != 0
    assert not result.stdout
    assert result.stderr.count("Error: ") == 1
    assert cause in result.stderr.splitlines()[-1]


def test_the_suffix_chooses_the_format():
    assert not forecast("prices.csv -n 2 --output out.json").stdout
    rows = json.loads(Path("out.json").read_text(), parse_constant=pytest.fail)
    assert [row["date"] for row in rows] == ["2023-02-14", "2023-02-15"]


@pytest.mark.parametrize("output", ["prices.csv", "./prices.csv", "soft.csv", "hard.csv"])
def test_the_input_is_never_written_over(prices, output):
    Path("soft.csv").symlink_to(prices)
    Path("hard.csv").hardlink_to(prices)
    assert "is the input" in forecast(f"prices.csv --output {output}").stderr
    assert prices.read_text() == CLEAN


def test_a_failed_run_leaves_the_old_output():
    Path("out.csv").write_text("old")
    assert forecast("- --output out.csv", "x\n1\n").exit_code == 1
    assert Path("out.csv").read_text() == "old"


def test_a_name_like_a_formula_stays_text():
    text = lines("date,=1+1,b", "{t:%Y-%m-%d},{v},{other}")
    assert forecast("- --panel --format csv", text).stdout.splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize(
    ("option", "words"),
    [("", "the value was 8."), ("--differences", "the change was 4."), ("--returns", "the return was 69.314718%.")],
)
def test_the_note_says_what_the_last_value_is(option, words):
    assert words in forecast(f"- {option}", "x\n5\n3\n6\n2\n7\n9\n4\n8\n").stderr


def test_repeated_dates_suggest_a_panel():
    text = "unique_id,ds,y\n" + "".join(
        f"{name},2024-01-0{day},{day * k}\n" for k, name in enumerate("ab") for day in (1, 2, 3)
    )
    assert "add --panel" in forecast("-", text).stderr
