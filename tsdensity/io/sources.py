"""The bytes of a path, an open file or standard input, unpacked."""

import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from typing import IO, Any, TypeAlias

import pyarrow as pa

from tsdensity._util.errors import InputError

File: TypeAlias = str | os.PathLike[str] | IO[Any]

MAX_BYTES = 8_000_000_000
_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_BYTES / 1e9:g} GB. Keep fewer rows or columns.")


def _read_stream(stream: Any) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(2**24):
        whole.write(block.encode() if isinstance(block, str) else block)
        _check_size(whole.tell())
    return whole.getvalue()


def _unzipped(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX|$)", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):  # A workbook is itself a zip archive.
        return data
    tables = [name for name in names if re.search(r"(?i)\.([ct]sv|xls.?|ods|parquet)$", name)] or names
    if len(tables) != 1:
        raise InputError(f"The archive holds {len(tables)} files ({', '.join(tables):.200}). Unpack the one to read.")
    return _read_stream(archive.open(tables[0]))


def _unpacked(data: bytes) -> bytes:
    try:
        if codec := next((codec for start, codec in _CODECS.items() if re.match(start, data)), None):
            return _read_stream(pa.input_stream(io.BytesIO(data), compression=codec))
        if data.startswith(b"\xfd7zXZ"):
            return _read_stream(lzma.open(io.BytesIO(data)))
        return _unzipped(data) if data.startswith(b"PK\x03\x04") else data
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"The compressed file or workbook cannot be opened ({error}). Save it again.") from None


def read_bytes(file: File) -> bytes:
    """What the file holds, or what is packed in it."""
    if hasattr(file, "read"):
        return _unpacked(_read_stream(file))
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"Expected a path or an open file, not a {type(file).__name__}.")
    if file == "-":
        return read_bytes(getattr(sys.stdin, "buffer", sys.stdin))
    try:
        with open(os.path.expanduser(file), "rb") as stream:
            _check_size(os.fstat(stream.fileno()).st_size)
            return read_bytes(stream)
    except OSError as error:
        remedy = "Download it first." if "://" in str(file) else "Check the path."
        raise InputError(f"Cannot read {file!s:.200}: {error.strerror}. {remedy}") from None
