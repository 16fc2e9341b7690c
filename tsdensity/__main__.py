"""Where the `tsdensity` command and `python -m tsdensity` start."""

import gc
import os
import signal
from types import FrameType

from tsdensity._util.terminal import INTERRUPTED

_OBJECTS_A_COLLECTION = 1_000_000
"""At Python's usual rate, looking for garbage among the libraries' objects takes a fifth of a short run."""


def _interrupt(_: int, frame: FrameType | None) -> None:
    """End at once during an import, where libraries turn a KeyboardInterrupt into an ImportError or swallow it."""
    while frame is not None:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def run() -> None:
    """Take charge of Ctrl-C, and only then load the command line."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    from tsdensity.cli import main

    try:
        main(prog_name="tsdensity")
    finally:
        gc.freeze()  # The process is ending, so a last collection would gain nothing.


if __name__ == "__main__":
    run()
