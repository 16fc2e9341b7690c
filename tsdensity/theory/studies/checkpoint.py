"""A study's finished replications on disk: a NumPy archive of numbers and JSON, with nothing in it to execute."""

import json
import os
import re
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tsdensity._util.errors import InputError
from tsdensity._util.files import whole_file
from tsdensity.theory.studies.plan import Plan, Results
from tsdensity.theory.studies.replication import Batch, replicate

_KIND, _VERSION = "tsdensity monte carlo", 1
_PAUSE = 2.0
"""The least time between writes, in seconds."""
_REMEDY = "Give another path, or delete the file to start again."


def describe(thing: object) -> str:
    """A `repr` without memory addresses, which differ from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing))


def _identity(plan: Plan) -> dict[str, Any]:
    return {
        "process": describe(plan.process),
        "model": describe(plan.model),
        "points": np.column_stack([plan.y, plan.z]).tolist(),
        "interval": plan.request.interval,
        "coverage": float(plan.request.coverage),
        "integrated": plan.integrated,
        "rng": plan.seed,
    }


@dataclass(eq=False)
class Checkpoint:
    """The first replications at each n. With no path it holds them in memory only."""

    path: Path | None
    identity: dict[str, Any] = field(default_factory=dict)
    stored: dict[int, Results] = field(default_factory=dict)
    _due: float = 0.0

    @classmethod
    def read(cls, path: str | os.PathLike[str] | None) -> "Checkpoint":
        if path is not None and not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r}.")
        file = None if path is None else Path(path).expanduser()
        if file is None or not file.exists() or (file.is_file() and not file.stat().st_size):
            return cls(file)
        try:
            with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["kind"] != _KIND:
                    raise ValueError
                if header["version"] == _VERSION:
                    stored = {
                        int(n): Results(archive[n].astype(float), {int(k): str(why) for k, why in failures.items()})
                        for n, failures in header["failures"].items()
                    }
                    return cls(file, {**header["study"], "rng": int(header["study"]["rng"])}, stored)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{file} cannot be read as a study's checkpoint. {_REMEDY}") from None
        raise InputError(f"{file} has the format version {header['version']}, not {_VERSION}. {_REMEDY}")

    def claim(self, plan: Plan) -> None:
        """Refuse results that belong to another study."""
        if self.path is None:
            return
        identity = _identity(plan)
        differing = [name for name in identity if self.identity and self.identity.get(name) != identity[name]]
        if differing:
            raise InputError(f"{self.path} belongs to another study: it differs in {', '.join(differing)}. {_REMEDY}")
        if not all(_reproduces(plan, n, results) for n, results in self.stored.items()):
            raise InputError(
                f"{self.path} belongs to another study: the process or the model no longer gives its results. {_REMEDY}"
            )
        self.identity = identity

    def write(self, finished: dict[int, Results]) -> None:
        """Replace the file, whole or not at all. What it held for other n, or for more replications, is kept."""
        if self.path is None:
            return
        start = time.monotonic()
        self.stored |= {n: new for n, new in finished.items() if len(new.rows) > self.count(n)}
        failures = {n: results.failures for n, results in self.stored.items()}
        header = json.dumps({"kind": _KIND, "version": _VERSION, "study": self.identity, "failures": failures})
        arrays: dict[str, Any] = {str(n): results.rows for n, results in self.stored.items()}
        with whole_file(self.path) as draft, draft.open("wb") as stream:
            np.savez(stream, header=np.frombuffer(header.encode(), np.uint8), **arrays)
        self._due = time.monotonic() + max(_PAUSE, 20 * (time.monotonic() - start))

    def count(self, n: int) -> int:
        return len(self.stored[n].rows) if n in self.stored else 0

    @property
    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self._due


def _reproduces(plan: Plan, n: int, results: Results) -> bool:
    """A name can stay while the code or the parameters behind it change, so one stored replication is run again."""
    if results.rows.shape[1:] != (plan.width,) or not len(results.rows):
        return False
    number = next((number for number in range(len(results.rows)) if number not in results.failures), 0)
    again = replicate(plan, Batch(n, range(number, number + 1))).rows[0]
    return np.allclose(again, results.rows[number], rtol=1e-6, atol=0, equal_nan=True)
