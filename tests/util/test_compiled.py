"""The cache of machine code, in a copy of the package that can be edited as an upgrade would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tsdensity

LOOP = """
from tsdensity._util.compiled import compiled
from tsdensity.constant import DRAWS

@compiled
def draws():
    return DRAWS
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "tsdensity"
    shutil.copytree(Path(tsdensity.__file__).parent / "_util", copy / "_util", ignore=shutil.ignore_patterns("__py*"))
    for name, text in {"__init__.py": "", "constant.py": "DRAWS = 64", "loop.py": LOOP}.items():
        (copy / name).write_text(text)
    return copy


def run(package, more=""):
    """The loop's result in a new process, and whether it had to be compiled."""
    program = f"from tsdensity.loop import draws; print(draws())\n{more}"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd=package.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), "compiling" in done.stderr


def test_a_change_in_another_file_is_compiled_again(package):
    assert [run(package), run(package)] == [(64, True), (64, False)]
    (package / "constant.py").write_text("DRAWS = 32")
    assert run(package) == (32, True)
    assert len(list(package.rglob("*.loop"))) == 1


def test_damaged_machine_code_is_compiled_again(package):
    run(package)
    (file,) = package.rglob("*.loop")
    whole = file.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:300] + bytes(500) + whole[800:]):
        file.write_bytes(damaged)
        assert run(package) == (64, True)
    assert run(package) == (64, False)


def test_a_warm_cache_leaves_the_users_own_numba_code_alone(package):
    own = """
import numba
@numba.experimental.jitclass([("x", numba.int64)])
class Box:
    def __init__(self, x):
        self.x = x
assert Box(1).x == 1
"""
    run(package)
    assert run(package, own) == (64, False)
