"""The format changes only on purpose, and the files of every format so far still open."""

import dataclasses
import inspect
import json
import re
import zipfile
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.io.saved.cases import NAMES, assert_same
from tests.io.saved.samples import FOLDER, LEVELS, behaviour, present_format
from tsdensity._util.storable import STORABLE
from tsdensity.io.saved.records import RECORDS, VERSION
from tsdensity.kde.selectors.base import Selector
from tsdensity.kde.selectors.function import FunctionSelector
from tsdensity.models.base import Saveable
from tsdensity.models.effects.terms import Term
from tsdensity.models.location_scale.members import Member
from tsdensity.models.mean import Mean, MeanFilter
from tsdensity.models.protocol.estimated import METHOD
from tsdensity.models.volatility import Volatility
from tsdensity.series.calendars import Calendar

FOLDERS = [FOLDER / f"v{version}" for version in range(1, VERSION + 1)]
SAMPLES = {
    f"{path.parent.name}/{name}": expected
    for path in FOLDER.glob("*/expected.json")
    for name, expected in json.loads(path.read_text()).items()
}
HOW = "This changes the file format: see 'Changing the format' in docs/architecture.md."


@pytest.mark.parametrize("name", sorted(RECORDS.keys() - {"backtest"}))
def test_a_stored_class_has_the_fields_that_the_format_gives_it(name):
    cls = RECORDS[name].type
    fields = cls._fields if issubclass(cls, tuple) else [field.name for field in dataclasses.fields(cls)]
    assert sorted(fields) == sorted(RECORDS[name].fields), HOW


def test_the_format_is_the_one_recorded_for_its_version():
    assert present_format() == json.loads((FOLDERS[-1] / "format.json").read_text()), HOW


def descendants(cls):
    return {found for child in cls.__subclasses__() for found in (child, *descendants(child))}


def test_every_fit_model_calendar_and_selector_has_a_name():
    classes = set().union(*map(descendants, (Saveable, Calendar, Selector, Mean, MeanFilter, Volatility, Member, Term)))
    ours = (cls for cls in classes if cls.__module__.startswith("tsdensity.") and ".adapters." not in cls.__module__)
    concrete = {cls for cls in ours if not inspect.isabstract(cls) and not cls.__name__.startswith("_")}
    assert concrete - {FunctionSelector} <= {kind.type for kind in RECORDS.values()} | set(STORABLE.values())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_samples_use_every_name_of_their_format(folder):
    used = set()
    for name in json.loads((folder / "expected.json").read_text()):
        with zipfile.ZipFile(folder / name) as archive:
            used |= set(re.findall(r'"type": "([^"]+)"', archive.read("tsdensity.json").decode()))
    assert used - {"estimate", "same", "class", "dict"} == {"array", *json.loads((folder / "format.json").read_text())}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_forecasts_as_it_did_when_it_was_saved(name):
    """If this fails for the default forecaster, stored estimates have changed their meaning: raise `METHOD`."""
    with zipfile.ZipFile(FOLDER / name) as archive:
        tree = json.loads(archive.read("tsdensity.json"))["fit"]
    is_outdated = tree["type"] == "fit.pool" or tree.get("method", METHOD) != METHOD
    with pytest.warns(tsd.RefitWarning) if is_outdated else nullcontext():
        found, expected = behaviour(tsd.load(FOLDER / name)), SAMPLES[name]
    assert found["labels"] == expected["labels"]
    if is_outdated:
        # Another method on the same sample: the quantiles move by a part of their range, or by half to a point mass.
        low, _, high = expected["exact"][0]
        assert_allclose(found["exact"][0], expected["exact"][0], rtol=0, atol=0.55 * (high - low))
        return
    if tree["type"] in ("fit.kernel", "fit.pairs") and name.startswith(("v1/", "v2/")):
        # The estimate is the same. Those releases forecast with it as it stands, even from a few transitions.
        fit = tsd.load(FOLDER / name)
        state = (
            10
            if tree["type"] == "fit.pairs"
            else [*fit.history.values[-np.array(fit.model.lag_list)], *fit.history.exog[-1]]
        )
        found["exact"][0], found["exact"][1:] = np.ravel(fit.quantile(LEVELS, state)), expected["exact"][1:]
        expected.pop("simulated", None)
    # The default forecaster's sums are in single precision, whose last digits differ between processors.
    tolerance = 1e-4 if "method" in tree else 1e-8
    assert_allclose(found["exact"], expected["exact"], rtol=tolerance, atol=tolerance / 10)
    if "simulated" in expected:
        # numpy may change its random streams. These quantiles of 10,000 paths err by about 1% of their range.
        low, _, high = expected["simulated"]
        assert_allclose(found["simulated"], expected["simulated"], rtol=0, atol=0.05 * (high - low))


def test_the_names_of_version_1():
    assert_same(tsd.load(FOLDER / "v1" / "names.tsd").history.name, NAMES)
