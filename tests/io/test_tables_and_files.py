import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd
from tsdensity._util.files import whole_file, write_text
from tsdensity.io.table_formats import as_csv, as_json, as_table

FRAME = pd.DataFrame({"x": [0.1 + 0.2, np.nan, -np.inf]}, pd.date_range("2024-01-01", periods=3))


def test_json_has_no_bare_nan():
    rows = json.loads(as_json(FRAME), parse_constant=pytest.fail)
    assert rows == [
        {"date": "2024-01-01", "x": 0.1 + 0.2},
        {"date": "2024-01-02", "x": None},
        {"date": "2024-01-03", "x": None},
    ]


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"])
def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(name):
    rows = list(csv.reader(io.StringIO(as_csv(pd.DataFrame({name: [-1.5]}, pd.Index([name], name="series"))))))
    assert rows == [["series", f"'{name}"], [f"'{name}", "-1.5"]]


def test_a_table_tells_close_values_apart_and_prints_no_control_characters():
    table = as_table(pd.DataFrame({"a\x1b[2J": [1_000_000.25, 1_000_000.5]}))
    assert "\x1b" not in table
    assert table.split()[-3::2] == ["1000000.25", "1000000.50"]


def write_half(path):
    with whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    write_text(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_stream_that_is_open_for_appending_keeps_what_it_holds(tmp_path):
    path = tmp_path / "log"
    path.write_text("old ")
    with path.open("a") as stream:
        write_text(f"/dev/fd/{stream.fileno()}", "new")
    assert path.read_text() == "old new"


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(tsd.InputError, match=r"Cannot write .*out\.csv"):
        write_text(tmp_path / "absent" / "out.csv", "new")
