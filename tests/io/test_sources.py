import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

import tsdensity as tsd
from tests.io.files import assert_clean, lines, read
from tsdensity.io import sources

CLEAN = lines("date,x").encode()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"prices": data}),
    "zip of a folder": lambda data: zipped({"a/": "", "a/x.csv": data, "a/README.txt": "", "__MACOSX/._x.csv": ""}),
}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_compressed_file_is_unpacked_unless_it_is_cut_short(pack):
    assert_clean(read(pack(CLEAN)))
    with pytest.raises(tsd.InputError, match="cannot be opened"):
        read(pack(CLEAN)[:100])


def test_an_archive_of_several_tables_names_them():
    with pytest.raises(tsd.InputError, match=r"a\.csv, b\.csv"):
        read(zipped({"a.csv": CLEAN, "b.csv": CLEAN}))


def test_the_limit_holds_for_what_is_unpacked(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(tsd.InputError, match="larger than the limit"):
        read(gzip.compress(b"1\n" * 1000))


def test_a_huge_file_is_refused_by_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 100)
    monkeypatch.setattr(sources, "_read_stream", lambda stream: pytest.fail("The file was read."))
    (tmp_path / "big.csv").write_text(lines("date,x"))
    with pytest.raises(tsd.InputError, match="larger than the limit"):
        tsd.read_series(tmp_path / "big.csv")
