"""How the program behaves as a process: its imports, its pipes and its signals."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.io.files import lines

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has other pipes and signals")


def start(*arguments, flags=(), **streams):
    command = [sys.executable, *flags, "-m", "tsdensity", *arguments]
    return subprocess.Popen(command, cwd=ROOT, text=True, **{"stdout": PIPE, "stderr": PIPE} | streams)


def heed_ctrl_c():
    """A shell's background jobs, and so perhaps these tests, inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_help_imports_no_numerical_library():
    out, imports = start("--help", flags=["-X", "importtime"]).communicate()
    assert "forecast" in out
    assert "click" in imports
    assert not {"numpy", "pandas", "scipy", "matplotlib"} & {
        line.split()[-1].split(".")[0] for line in imports.splitlines()
    }


@posix_only
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("datasets", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == ""


@posix_only
def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(tmp_path / "slow.csv")
    process = start("forecast", tmp_path / "slow.csv", preexec_fn=heed_ctrl_c)
    # Opening the pipe waits until the command has opened it too.
    with open(tmp_path / "slow.csv", "w"):
        process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 130


@posix_only
@pytest.mark.parametrize("library", ["click", "numpy", "pandas"])
def test_ctrl_c_during_an_import_ends_quietly(library):
    # The command would wait for its input, so it cannot finish before the signal comes.
    with start("forecast", "-", flags=["-X", "importtime"], stdin=PIPE, preexec_fn=heed_ctrl_c) as process:
        next(line for line in process.stderr if f" {library}." in line)
        process.send_signal(signal.SIGINT)
        assert [line for line in process.stderr if not line.startswith("import time:")] == []
    assert process.returncode == 130


def test_the_file_behind_standard_input_is_never_written_over(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text(lines("date,x"))
    with path.open() as file:
        process = start("forecast", "-", "--output", path, stdin=file)
        assert (
            process.communicate()[1]
            == f"Error: {path} is the input, and writing there would destroy it. Choose another name.\n"
        )
    assert (process.returncode, path.read_text()) == (1, lines("date,x"))
