import pytest

import tsdensity as tsd


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.tsd"


@pytest.fixture
def reloaded(path):
    def save_and_load(fit):
        fit.save(path)
        return tsd.load(path)

    return save_and_load
