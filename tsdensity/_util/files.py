"""Files that are written whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tsdensity._util.errors import InputError

_OPEN_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)")


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path with the same suffix, which takes the place of `path` once the block has succeeded."""
    try:
        if _OPEN_STREAM.fullmatch(os.fspath(path)) or (Path(path).exists() and not Path(path).is_file()):
            # A device, a pipe or a stream that the shell has opened cannot be replaced, only written to.
            yield Path(path)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file, whole or not at all."""
    with whole_file(path) as draft, draft.open("ab") as file:
        file.write(content)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    write_bytes(path, text.encode())
