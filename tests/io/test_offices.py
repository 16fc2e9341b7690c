"""The layouts of statistical offices and of dashboards' exports."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import tsdensity as tsd
from tests.io.files import MONTHS, QUARTERS, VALUES, YEARS, assert_clean, lines, read
from tsdensity.cli import main

ACROSS = pd.DataFrame([VALUES + 7, VALUES], pd.Index(["Atlantis", "Mu"], name="Country"), YEARS.year)


def with_years(text, row):
    """The file with a row for the year after every twelfth month."""
    rows = text.splitlines()
    for year in (2020, 2019):
        rows.insert(1 + 12 * (year - 2018), row.format(year))
    return "\n".join(rows)


@pytest.mark.parametrize(
    "text",
    [
        ACROSS.to_csv(),
        'Source,"Made up"\n\nUpdated,2024-01-25\n\n' + ACROSS.to_csv() + "\nNotes: none\n",
        ACROSS.iloc[:, ::-1].to_csv(sep=";", decimal=","),
        ACROSS.rename(columns="{0} [YR{0}]".format).to_csv(sep="\t"),
        ACROSS.assign(unit="t").set_index("unit", append=True).swaplevel().to_csv(),
    ],
    ids=["plain", "titles", "newest first", "decorated", "constant label"],
)
def test_years_along_a_row(text):
    assert_clean(read(text, "mu"), YEARS)


def test_one_row_of_months_needs_no_column():
    assert_clean(read(pd.DataFrame([VALUES], ["sales"], MONTHS.strftime("%b %Y")).to_csv()), MONTHS)


def test_months_down_and_years_across_are_one_series():
    table = pd.DataFrame(np.arange(36.0).reshape(3, 12).T, MONTHS[:12].strftime("%b"), [2019, 2020, 2021])
    assert read(table.rename_axis("Month").to_csv()).tolist() == list(range(36))


def test_a_workbook_keeps_its_stored_numbers_when_it_is_turned():
    book = io.BytesIO()
    pd.DataFrame([[1.155, 980, 992, 912]], ["x"], range(2020, 2024)).to_excel(book)
    assert read(book.getvalue()).tolist() == [1.155, 980, 992, 912]


def test_a_spoilt_value_along_a_row_names_its_column():
    with pytest.raises(tsd.InputError, match=r"'oops' \(column 4, 'Mu'\)"):
        read(ACROSS.to_csv().replace(f",{VALUES[2]},", ",oops,"), "Mu")


def test_years_that_name_columns_beside_dates_stay_columns():
    assert_clean(read(lines("date,2025,2026,2027", "{t:%Y-%m-%d},{other},{v},{other}"), "2026"))


@pytest.mark.parametrize(
    "text",
    [
        with_years(lines("id\tyear\tperiod\tvalue", "ZZ\t{t:%Y}\tM{t:%m}\t{v}", MONTHS), "ZZ\t{}\tM13\t9.5"),
        with_years(lines("year,month,value", "{t:%Y},{t:%b},{v}", MONTHS), "{},Annual,9.5"),
        with_years(lines("period,value", "{t:%Y-%m},{v}", MONTHS), "{},9.5"),
        with_years(lines("period,value", "{t:%Y%m},{v}", MONTHS), "{},9.5"),
        lines("CDID,D7G7\n2019,1.5\n2019 Q1,2.5", "{t:%Y %b},{v}", MONTHS),
    ],
)
def test_longer_periods_among_months_are_left_out_and_counted(text, capsys):
    assert_clean(read(text, quiet=False), MONTHS)
    assert "Left out 2 " in capsys.readouterr().err


def test_each_series_of_a_panel_keeps_its_own_shortest_period(tmp_path):
    rows = [f"m,{t:%Y-%m},{v}" for t, v in zip(MONTHS, VALUES, strict=True)] + ["m,2019,5"]
    rows += [f"q,{t},{v}" for t, v in zip(QUARTERS.to_period(), VALUES, strict=True)]
    (tmp_path / "long.csv").write_text("\n".join(["name,period,value", *rows]))
    arguments = f"forecast {tmp_path / 'long.csv'} --id-column name --model kernel --format csv"
    result = pd.read_csv(io.StringIO(CliRunner().invoke(main, arguments.split()).stdout))
    assert result["ds"].tolist() == ["2021-07-01", "2017-07-01"]


@pytest.mark.parametrize("row", ["{i:04},{v}", "{t:%Y-%m-%d},{v}"])
@pytest.mark.parametrize("title", ["\n", "\n# Start date: 20250301\n"])
def test_the_first_of_two_tables_is_read(row, title, capsys):
    text = lines("# Snapshot\nNth day,Active", row) + title + lines("Nth day,New", row.replace("{v}", "{other}"))
    assert read(text, "Active", quiet=False).tolist() == VALUES.tolist()
    assert "second table" in capsys.readouterr().err


@pytest.mark.parametrize(
    "heading",
    [
        "# date,open,close",
        "#date,open,close",
        "# From the bank\n# date,open,close\n# ----------",
        "# Columns: date, open, close\n#",
        "# date open close",
    ],
)
def test_a_heading_inside_comments(heading):
    series = read(lines(heading, "{t:%Y-%m-%d},{other},{v}"))
    assert series.name == "close"
    assert_clean(series)


def test_a_spaced_heading_above_further_comments():
    text = lines("# Made up\n# date open close\n# All in US dollars, as quoted\n#", "{t:%Y-%m-%d} {other} {v}")
    assert_clean(read(text))


def test_a_year_above_its_months_dates_them():
    years = ["" if t.month > 1 else str(t.year) for t in MONTHS]
    rows = [["", *years], ["", *MONTHS.strftime("%B")], ["Index", *map(str, VALUES)]]
    assert_clean(read("\n".join(map(",".join, rows))), MONTHS)


def test_a_second_table_along_rows_does_not_take_the_firsts_years(capsys):
    text = ACROSS[1:].to_csv() + "\n" + ACROSS[:1].rename(columns=lambda year: year - 20).to_csv()
    assert_clean(read(text, quiet=False), YEARS)
    assert "second table, which begins on line 4" in capsys.readouterr().err


def test_a_few_shorter_periods_displace_nothing():
    assert_clean(read(lines("year,x", "{t:%Y},{v}", YEARS, footer="\nMarch 2024\n")), YEARS)
