"""The decorator of every compiled loop."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops use vector instructions. NaN keeps its meaning: it marks a gap.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# No loop is passed around as a value, so that wrapper would only lengthen the compilation.
_OPTIONS["no_cfunc_wrapper"] = True


class _Notice(event.Listener):
    """Says once why the first forecast is slow. Loading from the cache is no compilation, and says nothing."""

    has_spoken = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.has_spoken and compilation.data["dispatcher"].py_func.__module__.startswith("tsdensity."):
            self.has_spoken = True
            logging.getLogger("tsdensity").warning("tsdensity is compiling its loops. This takes some seconds, once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the installation nor the user's cache folder can be written to
        return cast(Function, numba.njit(**_OPTIONS)(function))
