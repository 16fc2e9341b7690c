import pytest

import tsdensity as tsd
from tests.dataset_sources import SOURCES


@pytest.mark.parametrize("name", SOURCES)
def test_a_data_set_is_what_its_source_package_gives(name):
    series, source = tsd.datasets.load(name), SOURCES[name]()
    assert series.name == name
    assert list(series.index) == list(source.index)
    assert series.tolist() == source.tolist()
    assert tsd.read_series(tsd.datasets.path(name), quiet=True).tolist() == source.tolist()


def test_the_catalogue_gives_each_calendar_source_and_licence():
    catalogue = tsd.datasets.catalogue()
    assert list(catalogue.index) == list(SOURCES)
    assert list(catalogue["calendar"]) == ["trading days", "yearly", "monthly", *["quarterly"] * 2, *["every day"] * 2]
    assert catalogue["licence"].str.startswith("Public domain").all()
    assert catalogue["source"].str.endswith(" package").all()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(tsd.InputError, match="wti, sunspots"):
        tsd.datasets.load("oil")
