"""Where the `tsdensity` command and `python -m tsdensity` start."""

import os
import signal
from types import FrameType

from tsdensity._util.terminal import INTERRUPTED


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
    from tsdensity.cli import main

    main(prog_name="tsdensity")


if __name__ == "__main__":
    run()
