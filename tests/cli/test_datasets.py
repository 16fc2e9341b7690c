import json

from click.testing import CliRunner

from tests.dataset_sources import SOURCES
from tsdensity.cli import main


def datasets(*arguments):
    return CliRunner().invoke(main, ["datasets", *arguments], catch_exceptions=False)


def test_the_list_names_every_data_set():
    assert [row.split()[0] for row in datasets().stdout.splitlines()[1:]] == list(SOURCES)


def test_json_holds_the_sources_and_licences():
    sunspots = json.loads(datasets("--format", "json").stdout)[1]
    assert (sunspots["values"], sunspots["first"], sunspots["licence"]) == (309, "1700-01-01", "Public domain")


def test_one_data_set_is_printed_with_its_source_apart():
    result = datasets("sunspots", "--format", "csv")
    assert result.stdout.startswith("date,sunspots\n1700-01-01,5.0\n")
    assert "Source: NOAA" in result.stderr


def test_an_unknown_name_is_one_message():
    result = datasets("oil")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
