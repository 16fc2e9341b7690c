"""The file: an uncompressed ZIP archive of one JSON document and some .npy arrays."""

import io
import json
import math
import os
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity._util.files import write_bytes
from tsdensity.io.saved.migration import migrate
from tsdensity.io.saved.records import VERSION
from tsdensity.io.saved.tree import Decoder, Encoder
from tsdensity.models.base import Saveable

_DOCUMENT = "tsdensity.json"
_ZIP_MARK = b"PK\x03\x04"
_FIRST_NAME = slice(30, 30 + len(_DOCUMENT))
"""Where a ZIP archive names its first member. This tells a fit that was cut short from any other file."""

_LARGE = 2**30
"""A member that may pass 2 GiB must be declared as such before it is written."""


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, such as 'fit.tsd', not of the type {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def save(fit: Saveable, path: str | os.PathLike[str]) -> None:
    """Write a fit, whole or not at all."""
    path = _as_path(path)
    encode = Encoder()
    tree = encode(fit)
    arrays = encode.arrays
    document = {"version": encode.version, "release": version("tsdensity"), "arrays": len(arrays), "fit": tree}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same fit always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_array_name(number)), "w", force_zip64=array.nbytes > _LARGE) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    write_bytes(path, content.getvalue())


def load(path: str | os.PathLike[str]) -> Any:
    """The fit that `fit.save(path)` wrote, in this release or an earlier one. Loading runs no code from the file.

    A fit of `AutoDensity`, a member or a `Pool` that another version of their method made is estimated again from
    the same sample, with a `RefitWarning`.

    Raises:
        InputError: The file is missing, is not a saved fit, is cut short or damaged, or is of a newer format.
    """
    path = _as_path(path)
    content = _read(path)
    try:
        return _unpack(content)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, json, numpy and pandas each have several errors for bad bytes
        raise InputError(f"{path} is cut short or damaged. Copy it again, or fit and save again.") from error


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(_FIRST_NAME.stop)
            if _ZIP_MARK.startswith(start[: len(_ZIP_MARK)]) and _DOCUMENT.encode().startswith(start[_FIRST_NAME]):
                return start + file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the name.") from None
    raise InputError(f"{path} is not a saved fit. Name a file that fit.save wrote; read_series reads tables of data.")


def _unpack(content: bytes) -> Saveable:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(content):
            raise ValueError("the members are larger than the file")
        document = json.loads(archive.read(_DOCUMENT))
        _check_version(document)
        # Reading a member to its end is what checks its CRC.
        arrays = [_array(archive.read(_array_name(number))) for number in range(document["arrays"])]
    fit = Decoder(arrays)(migrate(document["fit"], document["version"], arrays))
    if not isinstance(fit, Saveable):
        raise ValueError("it holds no fit")
    return fit


def _array(content: bytes) -> np.ndarray:
    """numpy allocates what the header declares before it reads, so that is checked against the bytes first."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * max(dtype.itemsize, 1) > len(content):
        raise ValueError("an array is larger than its member")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def _check_version(document: dict[str, Any]) -> None:
    found = document["version"]
    if type(found) is not int or found < 1:
        raise ValueError("it has no version")
    if found > VERSION:
        raise InputError(
            f"It is in format {found}, from the release {document.get('release')!r}, and this release reads formats "
            f"up to {VERSION}. Upgrade tsdensity."
        )
