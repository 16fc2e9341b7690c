import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.copulas import market
from tsdensity.cli import main

RETURNS = market(520, 3, correlation=0.6).returns
PRICES = 50 * np.exp(RETURNS.cumsum() / 100)
SHORT = PRICES[:150]
HELD = "-p a=1e6,B=-400000"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHORT.to_csv("prices.csv")
    Path("held.csv").write_text('Ticker,Market value\na,"700,000.00"\nb,-400000\na,300000\nTotal,600000\n')


def run(arguments):
    return CliRunner().invoke(main, ["risk", *arguments.split()], catch_exceptions=False)


def results(arguments):
    result = run(f"{arguments} --format csv")
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), index_col=[0, 1])


def test_the_table_is_the_joint_forecast_in_money():
    table = results(f"prices.csv {HELD}")
    fit = tsd.JointDensity(tsd.AutoDensity(mean="zero", seasons=None)).fit(RETURNS[["a", "b"]][1:150])
    sums = np.array([1e6, -4e5]) @ np.exp(fit.forecast(10, cumulative=True).draws[[0, 9]] / 100) - 6e5
    total = table.xs("portfolio", level="position")
    assert total.index.tolist() == [1, 10]
    assert_allclose(total["value_at_risk"], np.quantile(sums, 0.01, axis=1), rtol=0.03)
    assert_allclose(total["expected_shortfall"], np.sort(sums)[:, :256].mean(axis=1), rtol=0.03)
    parts = table.drop("portfolio", level="position")
    assert_allclose(parts["contribution"].groupby("horizon").sum(), total["expected_shortfall"])
    assert table.loc[1, "value"].tolist() == [6e5, 1e6, -4e5]


def test_every_form_of_the_same_portfolio_gives_the_same_result():
    SHORT.melt(var_name="ticker", value_name="close", ignore_index=False).to_csv("long.csv")
    SHORT[::-1].to_csv("german.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    RETURNS[1:150].to_csv("returns.csv")
    Path("bare.csv").write_text("a,1000000\nb,-400000\n")
    expected, shares = results(f"prices.csv {HELD} -n 1"), [1e6, -4e5] / SHORT.iloc[-1, :2]
    for arguments in [
        "prices.csv -p held.csv",
        "prices.csv -p bare.csv",
        f"prices.csv -p a={shares['a']} -p b={shares['b']} --shares",
        "long.csv -p held.csv --id-column ticker",
        f"german.csv {HELD} --level 0.99 --shortfall 0.975",
        f"returns.csv {HELD} --from-returns",
    ]:
        pd.testing.assert_frame_equal(results(f"{arguments} -n 1"), expected, rtol=1e-3, obj=arguments)


def test_a_weekend_falls_into_mondays_return():
    every_day = SHORT.reindex(pd.date_range(SHORT.index[0], SHORT.index[-1], name="date"))
    every_day.assign(a=every_day["a"].interpolate()).to_csv("mixed.csv")
    pd.testing.assert_frame_equal(results(f"mixed.csv {HELD} -n 2"), results(f"prices.csv {HELD} -n 2"), rtol=1e-6)


def test_a_split_is_pointed_out():
    SHORT.assign(a=SHORT["a"] / np.where(np.arange(150) < 100, 1, 2)).to_csv("split.csv")
    assert re.search(r"'a' moves by -\d\d% on 2010-05-24", run(f"split.csv {HELD} -n 1").stderr)


def test_the_report_states_the_tables_numbers_and_the_track_record():
    holidays = PRICES.assign(b=PRICES["b"].drop(PRICES.index[300::50]))
    holidays.rename(columns={"a": "<b>$a$"}).to_csv("long.csv")
    table = results("long.csv -p <b>$a$=1e6,b=-4e5 --report risk.html")
    page = Path("risk.html").read_text("utf-8")
    loss = round(-table.loc[(1, "portfolio"), "value_at_risk"], -2)
    assert f"Over 1 day, there is a 1% chance of losing more than {loss:,.0f}." in page
    hits, zone = re.search(r"on (\d) of the last 250 days, against 2.5 expected. .* light is (\w+)", page).groups()
    assert zone == ("green" if int(hits) <= 4 else "yellow")
    assert "&lt;b&gt;$a$ falls" in page
    assert "<b>" not in page


def test_a_short_record_gets_no_traffic_light():
    run("prices.csv -p a=-5 --report risk.html")
    page = Path("risk.html").read_text("utf-8")
    assert "has not been tested" in page
    assert "green" not in re.sub("base64,[^>]*", "", page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("prices.csv -p z=1", "no column of values 'z'. Choose one of: 'a', 'b', 'c'"),
        ("prices.csv -p a=1,000", "none inside a number"),
        ("prices.csv -p hold.csv", "no such file"),
        ("prices.csv -p blank.csv", "'a' has no amount"),
        ("prices.csv -p a=5,a=-5", "all zero"),
        ("prices.csv -p prices.csv", "No one column holds the positions"),
        ("prices.csv -p held.csv -o held.csv", "would destroy them"),
        ("returns.csv -p a=1", "add --from-returns"),
        ("long.csv -p value=1", "add --id-column"),
        ("apart.csv -p a=1,b=1", "no dates in common"),
        ("prices.csv -p a=1 --level 99", "Write 0.99"),
    ],
)
def test_mistakes_end_with_their_cause(arguments, message):
    RETURNS.to_csv("returns.csv")
    Path("blank.csv").write_text("name,amount\na,\nb,100\nc,200\n")
    SHORT.melt(ignore_index=False).to_csv("long.csv")
    SHORT.assign(a=SHORT["a"][:70], b=SHORT["b"][70:]).to_csv("apart.csv")
    result = run(arguments)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
