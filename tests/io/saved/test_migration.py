"""Pools of another method are estimated again from what the user gave."""

import json
import zipfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tests.io.saved.cases import assert_same, series
from tests.io.saved.samples import FOLDER


def loaded(path):
    with pytest.warns(tsd.RefitWarning, match="estimated again from the same sample"):
        return tsd.load(path)


def test_a_version_1_pool_keeps_all_that_the_user_gave():
    """The release saved this pool, fitted on 150 months with a regressor, after three more were appended."""
    fit = loaded(FOLDER / "release" / "pool_appended.tsd")
    common = {"seasons": 12, "bounds": (0, 50)}
    members = [tsd.FilteredDensity(log=True, max_order=3, **common), tsd.PlainDensity(**common)]
    assert fit.model == tsd.Pool(members, weights=[3, 1], **common)
    x, exog = fit.history.to_pandas(0, 153)[0], fit.history.to_pandas(0, 153)[1]["exog"]
    assert (len(fit.history), x.name, str(x.index[-1].date()), list(exog)) == (153, "level", "2013-09-30", ["wind"])
    again = fit.model.fit(x[:150], exog[:150]).append(x[150:], exog[150:])
    assert_frame_equal(fit.forecast(2).to_frame(), again.forecast(2).to_frame())


def test_a_version_1_member_stays_that_member():
    assert loaded(FOLDER / "release" / "sheared.tsd").model == tsd.ShearedDensity(seasons=None)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("auto_seasonal", tsd.AutoDensity(seasons=12)),
        ("auto_zeros", tsd.AutoDensity(seasons=None, bounds=(0, None))),
        ("auto_returns", tsd.AutoDensity(seasons=None)),
        ("auto_with_exog", tsd.AutoDensity(seasons=None)),
    ],
)
def test_the_version_1_default_keeps_its_data_seasons_and_bounds(name, model):
    fit = loaded(FOLDER / "v1" / f"{name}.tsd")
    with zipfile.ZipFile(FOLDER / "v1" / f"{name}.tsd") as archive:
        history = json.loads(archive.read("tsdensity.json"))["fit"]["history"]
        for field in ("values", "exog"):
            stored = np.load(archive.open(f"arrays/{history[field]['number']}.npy"))
            np.testing.assert_array_equal(getattr(fit.history, field), stored)
    assert fit.model == model
    assert_same(fit, model.fit(fit.history))


def test_estimates_of_another_method_are_not_read(path):
    fit = tsd.AutoDensity().fit(series()[:-2]).append(series()[-2:])
    fit.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(parts["tsdensity.json"])
    document["fit"].update(method=99, estimates={"type": "estimate", "class": "Unknown"})
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in (parts | {"tsdensity.json": json.dumps(document)}).items():
            archive.writestr(name, part)
    assert_same(loaded(path), fit)


def test_the_holidays_that_were_saved_as_ose_stay_osakas(tmp_path):
    tsd.LevelDensity(holidays="JPX").fit(tsd.datasets.load("seattle_wind")[:90]).save(tmp_path / "new.tsd")
    with zipfile.ZipFile(tmp_path / "new.tsd") as new, zipfile.ZipFile(tmp_path / "old.tsd", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b'"JPX"', b'"OSE"'))
    assert tsd.load(tmp_path / "old.tsd").model.holidays == ("JPX",)
