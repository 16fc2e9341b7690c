"""The decorator of every compiled loop, and the cache of their machine code."""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

from tsdensity._util.errors import InputError
from tsdensity._util.files import write_bytes

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops use vector instructions. NaN keeps its meaning: it marks a gap.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# No loop is passed around as a value, so that wrapper would only lengthen the compilation.
_OPTIONS["no_cfunc_wrapper"] = True


def _source_digest() -> bytes:
    """A digest of the whole package: a loop's machine code holds the callees and constants of other files too."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        with suppress(OSError):  # An editor's lock file may be a link to nothing.
            digest.update(path.read_bytes())
    return digest.digest()


# Taken at import, so that a process that outlives an upgrade does not store its old code as the new.
_SOURCE_DIGEST = _source_digest()


@cache
def _announce_compilation() -> None:
    logging.getLogger("tsdensity").warning("tsdensity is compiling its loops. This takes some seconds, once.")


class _CheckedCache(caching.FunctionCache):
    """A file for each signature, headed by a checksum of the source and of the machine code that follows.

    numba's own files are checked only against the loop's own module, and damaged machine code aborts the process.
    Here a stale file and a damaged one both fail the checksum, and are compiled again.
    """

    def _file(self, signature: Any, codegen: Any) -> Path:
        target = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        name = f"{self._py_func.__module__.rpartition('.')[2]}.{self._py_func.__qualname__}"
        return Path(self.cache_path, f"{name}.{sys.implementation.cache_tag}.{target}.loop")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            checksum, _, code = self._file(signature, context.codegen()).read_bytes().partition(b"\n")
            if checksum == _checksum(code):
                return self._impl.rebuild(context, pickle.loads(code))
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            code = serialize.dumps(self._impl.reduce(result))
            with suppress(InputError):  # A full disk costs only the next run's time.
                write_bytes(self._file(signature, result.codegen), _checksum(code) + b"\n" + code)


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(_SOURCE_DIGEST + code).hexdigest().encode()


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    loop: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the installation nor the user's cache folder can be written to.
        loop._cache = _CheckedCache(function)
    return cast(Function, loop)
