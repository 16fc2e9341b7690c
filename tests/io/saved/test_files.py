"""Files that are not what `save` wrote, and places where it cannot write."""

import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tsdensity as tsd
from tests.io.saved.cases import INDEXES, assert_same, series
from tsdensity.io.saved.records import VERSION

FIT = tsd.RiskMetrics().fit(series(INDEXES["utc"][0][:5]))


@pytest.fixture
def content(path):
    FIT.save(path)
    return path.read_bytes()


def rewrite(path, edit=lambda document: None, members=(), compression=zipfile.ZIP_STORED):
    """Save an edited fit as a sound archive."""
    FIT.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()} | dict(members)
    document = json.loads(parts["tsdensity.json"])
    edit(document)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, part in (parts | {"tsdensity.json": json.dumps(document)}).items():
            archive.writestr(name, part)


def assert_refused(path, message):
    with pytest.raises(tsd.InputError, match=message) as caught:
        tsd.load(path)
    assert str(path) in str(caught.value)


def test_a_file_cut_at_any_byte_is_reported(path, content):
    for length in range(len(content)):
        path.write_bytes(content[:length])
        assert_refused(path, "cut short or damaged")


def test_a_changed_byte_is_reported_or_changes_nothing(path, content):
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        try:
            loaded = tsd.load(path)
        except tsd.InputError:
            continue
        assert_same(loaded, FIT)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(b"date,x\n2020-01-01,1\n"),
        lambda file: pickle.dump(FIT, file),
        lambda file: np.savez(file, x=[1]),
    ],
)
def test_a_foreign_file(write, path):
    with path.open("wb") as file:
        write(file)
    assert_refused(path, "is not a saved fit")


def test_a_newer_file_asks_for_an_upgrade_whatever_it_holds(path):
    rewrite(path, lambda document: document.update(version=VERSION + 1, release="9.1", fit=None, arrays=None))
    assert_refused(path, f"format {VERSION + 1}, from the release '9.1'.*Upgrade tsdensity")


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document.pop("version"),
        lambda document: document.update(fit=document["fit"]["history"]),
        lambda document: document["fit"].pop("decay"),
        lambda document: document["fit"].update(extra=1),
        lambda document: document["fit"].update(type="this.s"),
        lambda document: document["fit"].update(mean={"type": "number", "dtype": "object", "value": 1}),
    ],
)
def test_only_what_the_format_names_is_built(edit, path):
    rewrite(path)
    assert_same(tsd.load(path), FIT)
    rewrite(path, edit)
    assert_refused(path, "damaged")
    assert "this" not in sys.modules


def test_a_zone_is_never_read_as_a_path(path):
    rewrite(path, lambda document: document["fit"]["history"]["index"].update(zone="dateutil/Europe/London"))
    assert_refused(path, "does not know the time zone")


class Marker:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickled_array_is_not_unpickled(path):
    array = io.BytesIO()
    np.save(array, np.array([Marker(path.with_name("ran"))]))
    rewrite(path, members={"arrays/0.npy": array.getvalue()})
    assert_refused(path, "damaged")
    assert not path.with_name("ran").exists()


def test_nothing_unpacks_to_more_than_the_file(path):
    rewrite(path, members={"padding": bytes(10**6)}, compression=zipfile.ZIP_DEFLATED)
    assert_refused(path, "damaged")


def test_bad_paths(tmp_path):
    assert_refused(tmp_path / "absent.tsd", "Cannot read")
    assert_refused(tmp_path, "Cannot read")
    for target in (tmp_path / "absent" / "fit.tsd", tmp_path):
        with pytest.raises(tsd.InputError, match="Cannot write"):
            FIT.save(target)
    for call in (FIT.save, tsd.load):
        with pytest.raises(tsd.InputError, match="must be a file's name"):
            call(io.BytesIO())


def test_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    FIT.save("~/fit.tsd")
    assert (tmp_path / "fit.tsd").exists()
    assert_same(tsd.load("~/fit.tsd"), FIT)


def test_a_write_that_fails_midway_keeps_the_old_file(path, content):
    resource = pytest.importorskip("resource")
    larger, limits = tsd.RiskMetrics().fit(np.arange(10_000)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(tsd.InputError, match="Cannot write"):
            larger.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [content]


def test_saving_a_loaded_fit_gives_the_same_bytes(path, content):
    tsd.load(path).save(path)
    assert path.read_bytes() == content


def test_an_array_that_declares_more_than_it_holds_is_not_allocated(path):
    array = io.BytesIO()
    np.lib.format.write_array_header_1_0(array, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    rewrite(path, members={"arrays/0.npy": array.getvalue() + bytes(40)})
    assert_refused(path, "damaged")


def test_an_array_past_the_plain_zip_limit_is_saved(path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 4000)
    monkeypatch.setattr("tsdensity.io.saved.files._LARGE", 2000)
    fit = tsd.RiskMetrics().fit(np.arange(1000.0))
    fit.save(path)
    assert_same(tsd.load(path), fit)
